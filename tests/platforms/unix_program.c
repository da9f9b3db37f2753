// The journeys call git, tar and cp. Copied to git.exe, this runs the machine's own git from under Wine.
//
// Wine can start a Unix program, but gives no way to wait for it or to read its output. So a shell script
// leaves the output and the exit status in files.

#include <fcntl.h>
#include <io.h>
#include <stdio.h>
#include <windows.h>

static char *(*unix_path)(const wchar_t *);

// Writes one word for the shell. A path that starts with a drive becomes the Unix path of that file.
static void write_word(FILE *script, const wchar_t *word) {
    static char utf8[1 << 17];
    WideCharToMultiByte(CP_UTF8, 0, word, -1, utf8, sizeof utf8, NULL, NULL);
    const char *text = word[0] && wcsncmp(word + 1, L":\\", 2) == 0 ? unix_path(word) : utf8;
    fputs(" '", script);
    for (; *text; text++) {
        if (*text == '\'') fputs("'\\''", script);
        else fputc(*text, script);
    }
    fputc('\'', script);
}

static void pass_on(const char *name, FILE *stream) {
    FILE *file = fopen(name, "rb");
    _setmode(_fileno(stream), _O_BINARY);
    for (int byte; (byte = fgetc(file)) != EOF;) fputc(byte, stream);
    fclose(file);
    remove(name);
}

int wmain(int count, wchar_t **words) {
    unix_path = (void *)GetProcAddress(GetModuleHandleW(L"kernel32"), "wine_get_unix_file_name");
    wchar_t program[MAX_PATH], name[MAX_PATH], start[MAX_PATH], home[MAX_PATH], scratch[MAX_PATH];
    GetModuleFileNameW(NULL, program, MAX_PATH);
    _wsplitpath(program, NULL, NULL, name, NULL);
    GetCurrentDirectoryW(MAX_PATH, start);
    if (!GetEnvironmentVariableW(L"USERPROFILE", home, MAX_PATH)) return 127;
    swprintf(scratch, MAX_PATH, L"C:\\windows\\temp\\%lu-%llu", GetCurrentProcessId(), GetTickCount64());
    if (!CreateDirectoryW(scratch, NULL) || !SetCurrentDirectoryW(scratch)) return 127;

    FILE *script = fopen("run", "wb");
    fputs("(cd", script);
    write_word(script, start);
    fputs(" && export PATH=/usr/local/bin:/usr/bin:/bin && home=$(printf %s", script);
    write_word(script, home);
    fputs(") && HOME=$home", script);
    write_word(script, name);
    for (int at = 1; at < count; at++) write_word(script, words[at]);
    fputs(") >out 2>err </dev/null; echo $? >ending; /bin/mv ending status\n", script);
    fclose(script);

    STARTUPINFOW startup = {.cb = sizeof startup};
    PROCESS_INFORMATION process;
    wchar_t line[] = L"sh run";
    if (!CreateProcessW(L"Z:\\bin\\sh", line, NULL, NULL, FALSE, 0, NULL, NULL, &startup, &process)) return 127;
    FILE *ending;
    while (!(ending = fopen("status", "rb"))) Sleep(5);
    int status = 127;
    fscanf(ending, "%d", &status);
    fclose(ending);
    pass_on("out", stdout);
    pass_on("err", stderr);
    remove("status");
    remove("run");
    SetCurrentDirectoryW(L"..");
    RemoveDirectoryW(scratch);
    return status;
}

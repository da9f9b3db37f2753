//! Splits a command line into its commands and says what each one does.
//!
//! The commands of PowerShell and cmd get the quoting of a POSIX shell, so all later steps read them alike.

mod cmd;
mod cmdlets;
mod nested;
mod powershell;

use std::path::{Path, PathBuf};

use brush_parser::{Token, TokenizerOptions, uncached_tokenize_str};

use crate::model::journal::ActionClass;

pub const MAX_LINE_BYTES: usize = 32 << 10;
/// The tokenizer recurses into each `$(` and `${`.
const MAX_SUBSTITUTIONS: usize = 100;
/// How many shells deep a script is followed.
const MAX_SHELLS: usize = 8;
const WINDOWS_ENDINGS: [&str; 4] = ["exe", "cmd", "bat", "ps1"];

/// Words that only run the command after them.
const WRAPPERS: [&str; 22] = [
    "sudo", "time", "env", "nice", "nohup", "timeout", "command", "exec", "npx", "bunx", "uvx", "pnpx",
    "xvfb-run", "if", "then", "else", "elif", "while", "do", "!", "{", "}",
];
const RUNNERS: [&str; 9] = [
    "uv run",
    "poetry run",
    "pipenv run",
    "pdm run",
    "hatch run",
    "bundle exec",
    "pnpm exec",
    "pnpm dlx",
    "npm exec",
];
const WRAPPER_FLAGS_WITH_VALUE: [&str; 6] = ["--extra", "--with", "--group", "--python", "--package", "-u"];
const INTERPRETERS: [&str; 10] = ["python", "py", "node", "ruby", "php", "bash", "sh", "zsh", "tsx", "perl"];
const FLAGS_WITH_VALUE: [&str; 12] = [
    "-c",
    "-C",
    "-f",
    "-m",
    "-n",
    "-p",
    "-F",
    "--filter",
    "--prefix",
    "--namespace",
    "--context",
    "--manifest-path",
];

/// The language of a command line.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Syntax {
    Posix,
    PowerShell,
    Cmd,
    /// The host does not say which shell its user has chosen on Windows, and Git Bash is the usual other one.
    LikelyPowerShell,
}

/// What one of PowerShell's or cmd's own commands does. Its paths have forward slashes.
#[derive(Clone, Debug)]
enum Builtin {
    Reads,
    Enters(String),
    /// It enters a folder, and `Returns` comes back from there.
    Visits(String),
    Returns,
    /// It puts text into this file.
    Writes(String),
    Changes(Vec<String>),
}

impl Builtin {
    fn renames(file: &str, name: Option<&String>) -> Self {
        let renamed = name.map(|name| slashed(&Path::new(file).with_file_name(name).to_string_lossy()));
        Self::Changes([file.to_owned()].into_iter().chain(renamed).collect())
    }
}

#[derive(Clone, Debug, Default)]
pub struct Command {
    /// The words as they were typed, with their quotes and without redirections.
    pub typed: Vec<String>,
    /// The file that its output is redirected to.
    pub writes: Option<String>,
    pub here_document: Option<String>,
    /// A pipe, `;` or `||` follows this command, so the line's exit code says nothing about it.
    pub is_masked: bool,
    builtin: Option<Builtin>,
    /// The script that a cmdlet runs.
    runs: Option<(String, Syntax)>,
}

/// The folder of a shell as it runs a line's commands, from the folder in which it starts.
#[derive(Default)]
pub struct Whereabouts {
    pub folder: PathBuf,
    to_return_to: Vec<PathBuf>,
}

impl Whereabouts {
    pub fn follow(&mut self, command: &Command) {
        match &command.builtin {
            Some(Builtin::Enters(folder)) => self.folder.push(folder),
            Some(Builtin::Visits(folder)) => {
                self.to_return_to.push(self.folder.clone());
                self.folder.push(folder);
            }
            Some(Builtin::Returns) => self.folder = self.to_return_to.pop().unwrap_or_default(),
            Some(_) => {}
            None => self.folder.extend(command.new_folder()),
        }
    }
}

pub fn parse(line: &str) -> Vec<Command> {
    parse_as(line, Syntax::Posix)
}

pub fn parse_as(line: &str, syntax: Syntax) -> Vec<Command> {
    parse_nested(super::head(line, MAX_LINE_BYTES), syntax, 1)
}

fn parse_nested(line: &str, syntax: Syntax, depth: usize) -> Vec<Command> {
    let commands = match syntax {
        Syntax::Posix => parse_posix(line),
        Syntax::Cmd => cmd::parse(line),
        Syntax::PowerShell => powershell::parse(line)
            .unwrap_or_else(|| vec![Command { builtin: Some(Builtin::Reads), ..Command::of_broken(line) }]),
        Syntax::LikelyPowerShell if has_posix_escapes(line) => parse_posix(line),
        Syntax::LikelyPowerShell => powershell::parse(line).unwrap_or_else(|| parse_posix(line)),
    };
    if depth == MAX_SHELLS {
        return commands;
    }
    commands.into_iter().flat_map(|command| command.opened(depth)).collect()
}

/// Whether a backslash escapes something, and does not merely end a path of Windows.
fn has_posix_escapes(line: &str) -> bool {
    let has_path = line.contains(":\\") || line.contains(".\\");
    line.contains("\\\n") || (!has_path && (line.contains("\\\"") || line.contains("\\'")))
}

fn parse_posix(line: &str) -> Vec<Command> {
    let is_shallow = line.matches("$(").count() + line.matches("${").count() <= MAX_SUBSTITUTIONS;
    let tokens =
        if is_shallow { uncached_tokenize_str(line, &TokenizerOptions::default()).ok() } else { None };
    let Some(tokens) = tokens else { return vec![Command::of_broken(line)] };
    let mut commands: Vec<Command> = Vec::new();
    let mut current = Command::default();
    let mut masked_so_far = 0;
    let mut tokens = tokens.iter();
    while let Some(token) = tokens.next() {
        let mut next_word = || tokens.next().map(|token| token.to_str().to_owned());
        match (token, token.to_str()) {
            (Token::Word(..), word) => {
                for earlier in commands.iter_mut().take(masked_so_far) {
                    earlier.is_masked = true;
                }
                current.typed.push(word.to_owned());
            }
            (_, "<<" | "<<-") => current.here_document = [next_word(), next_word(), next_word()][1].take(),
            (_, operator) if operator.contains(['<', '>']) => {
                let stream = current.typed.pop_if(|word| word == "1" || word == "2");
                let target = next_word().map(|word| unquote(&word));
                if matches!(operator, ">" | ">>" | ">|") && stream.as_deref() != Some("2") {
                    current.writes = target;
                }
            }
            (_, operator) => {
                current.is_masked = matches!(operator, "|" | "|&" | "&");
                let finished = std::mem::take(&mut current);
                let was_empty = finished.typed.is_empty();
                if !was_empty {
                    commands.push(finished);
                }
                if matches!(operator, ";" | "||") || (operator == "\n" && !was_empty) {
                    masked_so_far = commands.len();
                }
            }
        }
    }
    if !current.typed.is_empty() {
        commands.push(current);
    }
    commands
}

fn unquote(word: &str) -> String {
    shlex::split(word).map_or_else(|| word.to_owned(), |parts| parts.join(" "))
}

/// Another shell's word as it was typed, if a POSIX shell would give it the same value, or else quoted anew.
fn respelled(typed: &str, value: &str) -> String {
    if shlex::split(typed).is_some_and(|words| words == [value]) {
        typed.to_owned()
    } else {
        format!("'{}'", value.replace('\'', r"'\''"))
    }
}

fn slashed(path: &str) -> String {
    path.replace('\\', "/")
}

/// `npm.cmd` and `npm.exe` are `npm`.
fn without_ending(program: &str) -> &str {
    let is_known = |ending: &str| WINDOWS_ENDINGS.iter().any(|known| ending.eq_ignore_ascii_case(known));
    program.rsplit_once('.').filter(|(_, ending)| is_known(ending)).map_or(program, |(name, _)| name)
}

/// A program's name, without its folder and without an ending of Windows.
pub fn program_of(path: &str) -> &str {
    without_ending(path.rsplit(['/', '\\']).next().unwrap_or(path))
}

pub fn file_name(word: &str) -> &str {
    Path::new(word).file_name().and_then(|name| name.to_str()).unwrap_or(word)
}

pub fn is_interpreter(program: &str) -> bool {
    INTERPRETERS.contains(&program.trim_end_matches(|c: char| c == '.' || c.is_ascii_digit()))
}

impl Command {
    fn of_broken(line: &str) -> Self {
        Self { typed: line.split_whitespace().map(str::to_owned).collect(), ..Self::default() }
    }

    /// The commands inside `bash -c '…'` and its like, or else this one.
    fn opened(mut self, depth: usize) -> Vec<Self> {
        let of_shell = || if self.builtin.is_some() { None } else { nested::script(&self.words()) };
        let Some((script, syntax)) = self.runs.clone().or_else(of_shell) else { return vec![self] };
        let mut inner = parse_nested(&script, syntax, depth + 1);
        for command in &mut inner {
            command.is_masked |= self.is_masked;
        }
        if let Some(last) = inner.last_mut() {
            last.writes = last.writes.take().or(self.writes.take());
        }
        inner
    }

    /// The same command with `npm` in place of `npm.cmd`, if it names a program in that way.
    pub fn without_ending(&self) -> Option<Self> {
        let program = unquote(self.typed.first()?);
        let plain = Some(without_ending(&program)).filter(|plain| *plain != program)?;
        let mut command = self.clone();
        command.typed[0] = respelled(plain, plain);
        Some(command)
    }

    pub fn unquoted(&self) -> Vec<String> {
        self.typed.iter().map(|word| unquote(word)).collect()
    }

    /// The folder that the command changes to, if it is a `cd` of a POSIX shell.
    pub fn new_folder(&self) -> Option<String> {
        let [program, target] = <[String; 2]>::try_from(self.words()).ok()?;
        (program == "cd").then_some(target)
    }

    /// Whether it is one of the ways in which PowerShell and cmd change the folder.
    pub fn is_builtin_move(&self) -> bool {
        matches!(self.builtin, Some(Builtin::Enters(_) | Builtin::Visits(_) | Builtin::Returns))
    }

    /// Whether the command changes the folder or the variables of those after it.
    pub fn prepares_shell(&self) -> bool {
        self.typed.first().is_some_and(|first| ["cd", "export", "source", "."].contains(&first.as_str()))
    }

    /// The files that the command writes, moves or removes.
    pub fn changed_files(&self) -> Vec<String> {
        let mut changed = match &self.builtin {
            Some(Builtin::Writes(file)) => vec![file.clone()],
            Some(Builtin::Changes(files)) => files.clone(),
            Some(_) => Vec::new(),
            None => self.files_changed_by_program(),
        };
        changed.extend(self.writes.clone().filter(|file| !file.starts_with("/dev/")));
        changed
    }

    fn files_changed_by_program(&self) -> Vec<String> {
        let words = self.words();
        let is_git = words.first().is_some_and(|program| without_ending(program) == "git");
        let words = &words[usize::from(is_git)..];
        let mut files = words.iter().skip(1).filter(|word| !word.starts_with('-')).cloned();
        match words.first().map(|program| without_ending(program)) {
            Some("rm" | "mv" | "rmdir" | "tee" | "truncate") => files.collect(),
            Some("find") if words.iter().any(|word| word == "-delete") => files.take(1).collect(),
            Some("cp") => files.next_back().into_iter().collect(),
            Some("clang-format") if words.iter().any(|word| word == "-i") => files.collect(),
            Some("sed" | "perl" | "yq")
                if words.iter().any(|word| word.starts_with("-i") || word == "-pi") =>
            {
                files.skip(1).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The unquoted words, starting at the program that does the work. Wrappers such as `sudo` are skipped.
    pub fn words(&self) -> Vec<String> {
        let mut rest = self.typed.as_slice();
        loop {
            rest = match rest {
                [first, second, after @ ..]
                    if RUNNERS.contains(&format!("{} {second}", without_ending(first)).as_str()) =>
                {
                    after
                }
                [flag, _, after @ ..] if WRAPPER_FLAGS_WITH_VALUE.contains(&flag.as_str()) => after,
                [first, ..]
                    if first.starts_with("docker") && rest.iter().take(3).any(|word| word == "exec") =>
                {
                    let inside = rest
                        .iter()
                        .skip_while(|word| *word != "exec")
                        .skip(1)
                        .skip_while(|word| word.starts_with('-'));
                    &rest[rest.len() - inside.skip(1).count()..]
                }
                [first, after @ ..]
                    if WRAPPERS.contains(&without_ending(first))
                        || first.contains('=')
                        || first.starts_with(|c: char| c == '-' || c.is_ascii_digit()) =>
                {
                    after
                }
                _ => return rest.iter().map(|word| unquote(word)).collect(),
            };
        }
    }

    pub fn class(&self) -> ActionClass {
        match self.builtin {
            Some(Builtin::Writes(_) | Builtin::Changes(_)) => return ActionClass::Other,
            Some(_) => return ActionClass::Read,
            None => {}
        }
        let words = self.words();
        let Some((path, arguments)) = words.split_first() else { return ActionClass::Read };
        let only_tells = ["--help", "--version", "--dry-run", "--collect-only", "--listTests"];
        let looks_up =
            self.typed.windows(2).any(|pair| pair[0] == "command" && pair[1].eq_ignore_ascii_case("-v"));
        if looks_up || arguments.iter().any(|word| only_tells.contains(&&**word)) {
            return ActionClass::Read;
        }
        let mut plain = plain_arguments(arguments);
        let mut program = program_of(path);
        let is_absolute = path.starts_with('/') || path.get(1..2) == Some(":");
        let mut is_script = path.contains(['/', '\\']) && !is_absolute;
        if is_interpreter(program) {
            let module = arguments.iter().skip_while(|word| *word != "-m").nth(1);
            program = match module {
                _ if arguments.iter().any(|word| word == "--test") => return ActionClass::Test,
                Some(module) => module,
                None if plain.is_empty() => return ActionClass::Other,
                None => file_name(plain.remove(0)),
            };
            is_script = module.is_none();
        }
        plain.truncate(if program == "git" { 1 } else { 3 });
        if is_script {
            plain.push(program);
        }
        class_by_rules(program, is_script, &plain)
    }

    /// The file that the command edits, for `… > file`, `tee file` and `sed -i … file`.
    pub fn edited_file(&self) -> Option<String> {
        let words = self.words();
        let file = match words.first()?.as_str() {
            _ if self.builtin.is_some() => match &self.builtin {
                Some(Builtin::Writes(file)) => Some(file.clone()),
                _ => self.writes.clone(),
            },
            "cat" | "echo" | "printf" => self.writes.clone(),
            "tee" if self.here_document.is_some() => words[1..].last().cloned(),
            "sed" if words.iter().any(|word| word.starts_with("-i")) => words.last().cloned(),
            _ => None,
        };
        file.filter(|file| !file.starts_with("/dev/"))
    }

    /// The first line of the message after `-m`, also when it is given as `"$(cat <<EOF …)"`.
    pub fn commit_message(&self) -> Option<String> {
        let words = self.words();
        let is_flag = |word: &str| {
            word == "--message" || (word.len() <= 4 && word.starts_with('-') && word.ends_with('m'))
        };
        let message = (words.iter().skip_while(|word| !is_flag(word)).nth(1).map(String::as_str))
            .or_else(|| words.iter().find_map(|word| word.strip_prefix("--message=")))
            .or(self.here_document.as_deref())?;
        let mut lines = message.lines().skip(usize::from(message.starts_with("$(cat")));
        lines.find(|line| !line.trim().is_empty()).map(|line| line.trim().to_owned())
    }
}

/// Guesses whether a flag takes a value, without knowing the program.
pub fn takes_value(flag: &str) -> bool {
    FLAGS_WITH_VALUE.contains(&flag) || (flag.len() == 2 && flag.starts_with('-'))
}

/// The arguments that are neither flags nor the values of known flags.
pub fn plain_arguments(arguments: &[String]) -> Vec<&str> {
    let follows_flag = |n: usize| n > 0 && FLAGS_WITH_VALUE.contains(&arguments[n - 1].as_str());
    let plain = arguments.iter().enumerate().filter(|(n, word)| !word.starts_with('-') && !follows_flag(*n));
    plain.map(|(_, word)| word.as_str()).collect()
}

fn class_by_rules(program: &str, is_script: bool, arguments: &[&str]) -> ActionClass {
    let occurs = |word: &str| match word.strip_suffix('$') {
        Some(whole) => arguments.contains(&whole),
        None => arguments.iter().any(|argument| {
            super::analyze::words(argument)
                .any(|part| part.starts_with(word) || (part.ends_with(word) && part != "latest"))
        }),
    };
    let class = super::rule_lines(include_str!("../../../rules/actions.txt")).find_map(|line| {
        let (class, rule) = line.split_once(": ")?;
        let mut fields = rule.split(' ');
        let is_program = fields.next()?.split('|').any(|name| name == program || (name == "*" && is_script));
        (is_program && fields.all(|choices| choices.split('|').any(occurs))).then_some(class)
    });
    class.and_then(|class| class.parse().ok()).unwrap_or(ActionClass::Other)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn classes(line: &str) -> String {
        let classes = parse(line)
            .into_iter()
            .map(|command| format!("{}{}", command.class(), if command.is_masked { "?" } else { "" }));
        classes.collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn commands_are_found_and_classified() {
        for (line, expected) in [
            ("ls -la", "read"),
            ("grep -r 'cargo test && x' src", "read"),
            ("cd api && CI=1 pnpm run test:unit 2>&1 | tail -5", "read test? read"),
            ("python3 -B -m unittest", "test"),
            ("uv run pytest -q; echo done", "test? read"),
            ("cargo nextest run\n", "test"),
            ("(cd web && npx tsc --noEmit) || true", "read? build? read"),
            ("git add -A && git -c user.name=x commit -m 'test: log'", "other commit"),
            ("git log --grep commit", "read"),
            ("bash -lc 'make deploy'", "deploy"),
            ("python manage.py migrate", "migration"),
            ("timeout 60 ./scripts/run-tests.sh", "test"),
            ("npm install jest@latest", "install"),
            ("cat > a.sh <<'EOF'\nnpm test\nEOF\ngo build ./...", "read? build"),
            ("echo 'unclosed", "read"),
            ("uv run --extra dev pytest && yarn jest && pnpm tsc --noEmit", "test test build"),
            ("docker compose exec -T web pytest && cargo test deploy", "test test"),
            ("alembic current && kubectl rollout status deploy/api && gh issue create", "read read other"),
        ] {
            assert_eq!(classes(line), expected, "{line}");
        }
    }

    fn read_as(syntax: Syntax, line: &str) -> String {
        let describe = |command: Command| {
            let (mask, files) = (if command.is_masked { "?" } else { "" }, command.changed_files());
            [vec![format!("{}{mask}", command.class())], files].concat().join(":")
        };
        parse_as(line, syntax).into_iter().map(describe).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn the_commands_of_windows_are_found_and_classified() {
        use Syntax::{Cmd, LikelyPowerShell, Posix, PowerShell};
        for (syntax, line, expected) in [
            (PowerShell, r"cd C:\src\web\; npm.cmd test 2>&1 | Select-Object -Last 5", "read? test? read"),
            (PowerShell, r"$env:CI = '1'; & 'C:\Program Files\dotnet\dotnet.exe' test", "read? test"),
            (PowerShell, r".\gradlew.bat build && .\scripts\run-tests.ps1", "build test"),
            (PowerShell, r".venv\Scripts\python.exe -m pytest; py -m pytest", "test? test"),
            (PowerShell, r"Move-Item a\b, c -Dest d; ren a\b c", "other?:a/b:c:d other:a/b:a/c"),
            (PowerShell, "npm test 'unclosed", "read"),
            (Cmd, r"cd /d C:\web && npm test > out\log 2>&1", "read test:out/log"),
            (Cmd, r#"if exist a del /q "a b" & (echo x ^& npm test) & rem & npm test"#, "other?:a b read?"),
            (Cmd, "echo 'a && call npm.cmd ci >nul", "read install"),
            (Posix, "cmd //c 'npm test' && pwsh -NoProfile -c 'Remove-Item a'", "test other:a"),
            (
                Posix,
                "powershell -ExecutionPolicy Bypass npm test && pwsh -File a.ps1 -c 'npm test'",
                "test other",
            ),
            (LikelyPowerShell, r#"cd "C:\web\"; npm test"#, "read? test"),
            (LikelyPowerShell, r#"echo "a \"; npm test; \"""#, "read"),
            (LikelyPowerShell, "cat > a <<EOF\nnpm test\nEOF", "read:a"),
        ] {
            assert_eq!(read_as(syntax, line), expected, "{line}");
        }
    }

    #[test]
    fn any_line_of_windows_can_be_read_and_its_words_survive_the_journal() {
        let pieces: Vec<&str> =
            "rm |-Path|:|'|\"|$(|(|)|{|}|@'\n|\n'@|\n|&|;|,|`|\\|é|’|^|>|2|<#|#>|--% |cmd /c |iex |$a=| "
                .split('|')
                .collect();
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..5000 {
            let line: String =
                (0..random.usize(..12)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            for command in powershell::parse(&line).into_iter().flatten().chain(cmd::parse(&line)) {
                let again = shlex::split(&command.typed.join(" "));
                assert_eq!(again, Some(command.unquoted()), "{line:?}");
            }
            for syntax in [Syntax::PowerShell, Syntax::LikelyPowerShell, Syntax::Cmd] {
                assert!(!read_as(syntax, &line).contains("test"), "{line:?}");
            }
        }
        for opening in ["cmd /c ", "(", "\"$(", "pwsh -c "] {
            assert!(
                !read_as(Syntax::PowerShell, &format!("{}npm test", opening.repeat(3000))).contains("test")
            );
        }
    }

    #[test]
    fn a_commit_message_is_read_from_a_here_document() {
        let line = "git commit -m \"$(cat <<'EOF'\nFix the rounding\n\nMore.\nEOF\n)\"";
        assert_eq!(parse(line)[0].commit_message().as_deref(), Some("Fix the rounding"));
    }

    #[test]
    fn any_line_can_be_read() {
        let pieces = [
            "git ", "-m ", "'", "\"", "$(", ")", "<<", "EOF", "\n", "&&", "|", "\\", "é", "sh -c ", ">", "2",
        ];
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..5000 {
            let line: String =
                (0..random.usize(..12)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            for command in parse(&line) {
                assert!(!command.typed.is_empty() || line.trim().is_empty(), "{line:?}");
                assert_ne!(command.class(), ActionClass::Test, "{line:?}");
            }
        }
    }
}

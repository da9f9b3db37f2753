//! Reads and spells single words of a command: programs, flags and paths.

use std::path::Path;

const WINDOWS_ENDINGS: [&str; 4] = ["exe", "cmd", "bat", "ps1"];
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

pub(super) fn unquote(word: &str) -> String {
    shlex::split(word).map_or_else(|| word.to_owned(), |parts| parts.join(" "))
}

/// Another shell's word as it was typed, if a POSIX shell would give it the same value, or else quoted anew.
pub(super) fn respelled(typed: &str, value: &str) -> String {
    if shlex::split(typed).is_some_and(|words| words == [value]) {
        typed.to_owned()
    } else {
        format!("'{}'", value.replace('\'', r"'\''"))
    }
}

pub(super) fn slashed(path: &str) -> String {
    path.replace('\\', "/")
}

/// `npm.cmd` and `npm.exe` are `npm`.
pub(super) fn without_ending(program: &str) -> &str {
    let is_known = |ending: &str| WINDOWS_ENDINGS.iter().any(|known| ending.eq_ignore_ascii_case(known));
    program.rsplit_once('.').filter(|(_, ending)| is_known(ending)).map_or(program, |(name, _)| name)
}

/// A program's name, without its folder and without an ending of Windows.
pub fn program_of(path: &str) -> &str {
    without_ending(without_folder(path))
}

/// A command may come from Windows wherever pmb runs, so both separators count.
pub fn without_folder(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

pub fn file_name(word: &str) -> &str {
    Path::new(word).file_name().and_then(|name| name.to_str()).unwrap_or(word)
}

pub fn is_interpreter(program: &str) -> bool {
    INTERPRETERS.contains(&program.trim_end_matches(|c: char| c == '.' || c.is_ascii_digit()))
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

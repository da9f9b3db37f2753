//! Finds the script that a command hands to another shell.

use super::command::Syntax;
use super::words::program_of;

/// PowerShell's own parameters that take a value.
const WITH_VALUE: [&str; 6] =
    ["-executionpolicy", "-windowstyle", "-inputformat", "-outputformat", "-version", "-ep"];

/// `words` start at the program.
pub fn script(words: &[String]) -> Option<(String, Syntax)> {
    let (program, arguments) = words.split_first()?;
    match (program_of(program).to_lowercase().as_str(), arguments) {
        ("bash" | "sh" | "zsh", [flag, script, ..]) if ["-c", "-lc", "-ec"].contains(&flag.as_str()) => {
            Some((script.clone(), Syntax::Posix))
        }
        ("pwsh", _) => Some((powershell_script(arguments, false)?, Syntax::PowerShell)),
        ("powershell", _) => Some((powershell_script(arguments, true)?, Syntax::PowerShell)),
        ("cmd", _) => Some((cmd_line(arguments)?, Syntax::Cmd)),
        _ => None,
    }
}

/// Windows PowerShell takes an argument without a flag for a command, and PowerShell 7 for a file.
fn powershell_script(mut arguments: &[String], is_command_by_default: bool) -> Option<String> {
    while let [first, rest @ ..] = arguments {
        let flag = first.to_lowercase();
        if !flag.starts_with('-') {
            return is_command_by_default.then(|| arguments.join(" "));
        } else if flag.len() > 1 && "-command".starts_with(&flag) {
            return Some(rest.join(" "));
        } else if flag.len() > 2 && WITH_VALUE.iter().any(|known| known.starts_with(&flag)) {
            arguments = rest.get(1..)?;
        } else if flag.starts_with("-no") {
            arguments = rest;
        } else {
            break;
        }
    }
    None
}

/// Git Bash needs the slashes of cmd's flags doubled.
fn cmd_line(arguments: &[String]) -> Option<String> {
    let mut flags = arguments.iter().take_while(|word| word.starts_with('/'));
    let at = flags.position(|flag| ["c", "C", "k", "K"].contains(&flag.trim_start_matches('/')))?;
    let quoted = |word: &String| if word.contains(' ') { format!("\"{word}\"") } else { word.clone() };
    Some(match &arguments[at + 1..] {
        [line] => line.clone(),
        words => words.iter().map(quoted).collect::<Vec<_>>().join(" "),
    })
}

//! One command of a line, and what it does.

use std::path::{Path, PathBuf};

use super::words::{
    file_name, is_interpreter, plain_arguments, program_of, respelled, slashed, unquote, without_ending,
};
use crate::model::journal::ActionClass;
use crate::text::{analyze, rule_lines};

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
pub(super) enum Builtin {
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
    pub(super) fn renames(file: &str, name: Option<&String>) -> Self {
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
    pub(super) builtin: Option<Builtin>,
    /// The script that a cmdlet runs.
    pub(super) runs: Option<(String, Syntax)>,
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

impl Command {
    pub(super) fn of_broken(line: &str) -> Self {
        Self { typed: line.split_whitespace().map(str::to_owned).collect(), ..Self::default() }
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

fn class_by_rules(program: &str, is_script: bool, arguments: &[&str]) -> ActionClass {
    let occurs = |word: &str| match word.strip_suffix('$') {
        Some(whole) => arguments.contains(&whole),
        None => arguments.iter().any(|argument| {
            analyze::words(argument)
                .any(|part| part.starts_with(word) || (part.ends_with(word) && part != "latest"))
        }),
    };
    let class = rule_lines(include_str!("../../../rules/actions.txt")).find_map(|line| {
        let (class, rule) = line.split_once(": ")?;
        let mut fields = rule.split(' ');
        let is_program = fields.next()?.split('|').any(|name| name == program || (name == "*" && is_script));
        (is_program && fields.all(|choices| choices.split('|').any(occurs))).then_some(class)
    });
    class.and_then(|class| class.parse().ok()).unwrap_or(ActionClass::Other)
}

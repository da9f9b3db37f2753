//! What a command is for and how general it is, so that the usual way to do something can be found.

use super::analyze::{stem, words};
use super::sentence::Sentence;
use super::shell::{self, Command};
use super::{rule_section, rule_section_lines};
use crate::model::journal::ActionClass;

const RULES: &str = include_str!("../../rules/habits.txt");

fn is_listed(section: &'static str, word: &str) -> bool {
    rule_section(RULES, section).any(|listed| listed == word)
}

/// Each purpose in a section of the rules, with the words for it.
fn purposes_in(section: &'static str) -> impl Iterator<Item = (&'static str, &'static str)> {
    rule_section_lines(RULES, section).filter_map(|line| line.split_once(": "))
}

/// The names of all purposes, such as "test" and "deploy".
pub fn purposes() -> impl Iterator<Item = &'static str> {
    purposes_in("commands").map(|(purpose, _)| purpose)
}

/// The commands that someone asks for.
#[derive(Debug, PartialEq)]
pub struct Wanted {
    pub purposes: Vec<&'static str>,
    /// A command must have all of these words. Without a purpose, they name its tool.
    pub words: Vec<String>,
}

impl Wanted {
    /// Reads a name that is given by itself, such as "tests", "make" or "scripts/seed.py".
    pub fn named(name: &str) -> Self {
        let mut sentence = Sentence::new(name);
        let purposes = Self::take_purposes(&mut sentence);
        if !purposes.is_empty() {
            sentence.take(["run", "the"].into_iter());
        }
        Self { purposes, words: sentence.words().map(str::to_owned).collect() }
    }

    pub fn take_purposes(sentence: &mut Sentence) -> Vec<&'static str> {
        let mut purposes = Vec::new();
        for (purpose, phrases) in purposes_in("questions") {
            if sentence.take(phrases.split(' ')) {
                purposes.push(purpose);
            }
        }
        // "Start the tests" and "check the formatting" ask for one thing.
        if purposes.len() > 1 {
            purposes.retain(|purpose| !["serve", "check"].contains(purpose));
        }
        purposes
    }

    pub fn has_words_in(&self, line: &str, shape: &Shape) -> bool {
        let has =
            |text: &str, wanted: &str| words(&text.to_lowercase()).any(|word| stem(word) == stem(wanted));
        let names_tool = !self.purposes.is_empty() || self.words.iter().any(|word| has(&shape.opening, word));
        names_tool && self.words.iter().all(|word| has(line, word))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Breadth {
    Whole,
    /// The command names a file, a package or another target.
    Part,
    OneTest,
}

/// The parts of a command line such as `cd web && npm run test:unit -- cart.test.ts`.
pub struct Shape {
    /// The folder of the line's `cd`, or an empty text.
    pub folder: String,
    pub program: String,
    /// What the program is told to do, such as `test:unit`. It may be empty.
    pub task: String,
    pub purpose: Option<&'static str>,
    pub breadth: Breadth,
    /// The command up to its task, with any wrapper such as `uv run`.
    opening: String,
}

impl Shape {
    pub fn of(line: &str) -> Option<Self> {
        let mut commands = shell::parse(line);
        let command = commands.pop()?;
        let folder = commands.iter().find_map(Command::new_folder).unwrap_or_default();
        let all = command.words();
        let (program, arguments) = program_and_arguments(&all)?;
        let mut plain = shell::plain_arguments(arguments);
        let lead = plain.iter().take_while(|word| is_listed("before-task", word)).count();
        plain.drain(..lead);
        let has_task = plain.first().is_some_and(|first| lead > 0 || !first.contains(['/', '.']));
        let task = if has_task { plain.remove(0).to_owned() } else { String::new() };

        let is_one_test = |word: &String| {
            word.contains("::") || is_listed("one-test", word.split('=').next().unwrap_or_default())
        };
        let purpose = purpose_of(&command, &format!("{program} {task}"));
        let breadth = if purpose == Some("test") && arguments.iter().any(is_one_test) {
            Breadth::OneTest
        } else if plain
            .iter()
            .all(|word| is_listed("everything", word.trim_end_matches('/')) || word.parse::<u32>().is_ok())
        {
            Breadth::Whole
        } else {
            Breadth::Part
        };
        let wrappers = &command.typed[..command.typed.len() - arguments.len()];
        let leading = arguments.iter().filter(|word| is_listed("before-task", word));
        let opening: Vec<&str> = wrappers.iter().chain(leading).chain([&task]).map(String::as_str).collect();
        Some(Self { folder, program: program.to_owned(), opening: opening.join(" "), task, purpose, breadth })
    }

    /// Whether this command has the same program do the same task, in the same folder or at the root.
    pub fn covers(&self, other: &Self) -> bool {
        (self.folder == other.folder || self.folder.is_empty())
            && self.program == other.program
            && self.task == other.task
    }
}

/// An interpreter's script or module counts as the program. Code that is given inline has none.
fn program_and_arguments(words: &[String]) -> Option<(&str, &[String])> {
    let (program, arguments) = words.split_first()?;
    if !shell::is_interpreter(shell::file_name(program)) || arguments.iter().any(|word| word == "--test") {
        return Some((shell::file_name(program), arguments));
    }
    let at = arguments.iter().position(|word| !word.starts_with('-'))?;
    let is_inline =
        arguments[..at].iter().any(|flag| ["-c", "-e", "-p", "--eval", "-"].contains(&flag.as_str()));
    (!is_inline).then(|| (shell::file_name(&arguments[at]), &arguments[at + 1..]))
}

/// A command's name counts for more than its class, which its targets can mislead: `go vet ./tests` is no test.
fn purpose_of(command: &Command, name: &str) -> Option<&'static str> {
    let by_class = match command.class() {
        ActionClass::Install => return Some("install"),
        ActionClass::Test => Some("test"),
        ActionClass::Build => Some("build"),
        ActionClass::Deploy => return Some("deploy"),
        ActionClass::Migration => Some("migrate"),
        _ => None,
    };
    let name = Sentence::new(name);
    let by_name = purposes_in("commands").find(|(_, words)| name.has(words.split(' ')));
    match by_name {
        // `goose up` starts no server.
        Some(("serve", _)) if by_class.is_some() => by_class,
        Some((purpose, _)) => Some(purpose),
        None => by_class,
    }
}

/// The command as someone would type it again, or `None` if it served only its moment.
pub fn repeatable(command: &Command) -> Option<String> {
    let all = command.words();
    let (program, _) = program_and_arguments(&all)?;
    let typed = match command.typed.as_slice() {
        [first, rest @ ..] if first == "time" => rest,
        [first, length, rest @ ..] if first == "timeout" && !length.starts_with('-') => rest,
        typed => typed,
    };
    let is_in_construct =
        ["if", "then", "else", "elif", "while", "do", "!", "{"].contains(&typed.first()?.as_str());
    let line = typed.join(" ");
    (!is_in_construct && !is_listed("incidental", program) && stands_alone(&line)).then_some(line)
}

/// Whether a line is whole, and needs no scratch file and no variable of the shell in which it ran.
pub fn stands_alone(line: &str) -> bool {
    let has_local_variable =
        line.split('$').skip(1).any(|after| after.starts_with(|c: char| c == '(' || c.is_lowercase()));
    !has_local_variable
        && !line.contains(['\n', '…', '`'])
        && !line.contains("/tmp/")
        && !line.contains("/var/folders/")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_has_a_purpose_and_a_breadth() {
        use Breadth::{OneTest, Part, Whole};
        for (line, purpose, breadth) in [
            ("cd web && CI=1 npm run test:unit", "test", Whole),
            ("uv run pytest -q tests/", "test", Whole),
            ("python -m pytest tests/test_cart.py", "test", Part),
            ("go test ./... -run TestCart", "test", OneTest),
            ("go vet ./integration_test", "lint", Part),
            ("go build ./cmd/server", "build", Part),
            ("mise run fmt", "format", Whole),
            ("ruff format .", "format", Whole),
            ("just check --fast", "check", Whole),
            ("docker compose up -d", "serve", Whole),
            ("python manage.py migrate", "migrate", Whole),
            ("npm install jest", "install", Part),
            ("./scripts/seed.sh", "", Whole),
        ] {
            let shape = Shape::of(line).unwrap();
            assert_eq!((shape.purpose.unwrap_or_default(), shape.breadth), (purpose, breadth), "{line}");
        }
    }
}

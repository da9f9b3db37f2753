//! One command of a command line, as the guard compares it with rules.

use super::reading::*;
use crate::model::journal::ActionClass;
use crate::text::analyze::fold;
use crate::text::shell::{self, Command};
use crate::text::word_lists::Roles;

/// The git verbs that rules also name in prose, each with the role that such words have.
pub const GIT_VERBS: [(&str, Roles); 5] =
    [("rebase", REBASE), ("commit", COMMIT), ("push", PUSH), ("merge", MERGE), ("tag", TAG)];

const ADDS: [&str; 5] = ["add", "install", "i", "get", "require"];

#[derive(Default)]
pub struct Call {
    /// The command's words in folded form, without flags and quoted prose. A program's folder is dropped.
    pub words: Vec<String>,
    pub flags: Vec<String>,
    /// The indexes in `words` of the programs. There may be several, because one program can run another.
    pub programs: Vec<usize>,
    installs: bool,
    /// The call with `npm` in place of `npm.cmd`, if its program has such an ending.
    plain: Option<Box<Call>>,
}

/// A program's name without its folder, with `pip3`, `python3` and `py` read as `pip` and `python`.
pub fn program_name(word: &str) -> String {
    let name = shell::without_folder(word);
    let name = if name == "py" { "python" } else { name };
    name.strip_suffix('3').filter(|name| ["pip", "python"].contains(name)).unwrap_or(name).to_owned()
}

/// The words on the line that lists `word` in a section of `rules/guard.txt`.
pub fn lines_of(section: &'static str, word: &str) -> std::str::Split<'static, char> {
    let line = crate::text::rule_section_lines(RULES, section)
        .find(|line| line.split(' ').any(|known| known == word));
    line.unwrap_or_default().split(' ')
}

impl Call {
    pub fn new(command: &Command) -> Self {
        Self {
            plain: command.without_ending().map(|plain| Box::new(Self::as_typed(&plain))),
            ..Self::as_typed(command)
        }
    }

    /// A rule that names a program with an ending, as in "use npm.cmd, never npm", tells its spellings apart.
    pub fn for_rule(&self, rule: &Reading) -> &Self {
        let Some(plain) = &self.plain else { return self };
        let has_ending = |word: &Word| {
            let name = shell::program_of(&word.text);
            plain.words.first().is_some_and(|program| *program == program_name(name))
                && !word.text.ends_with(name)
        };
        if rule.words.iter().any(has_ending) { self } else { plain }
    }

    fn as_typed(command: &Command) -> Self {
        let mut call = Self::default();
        let mut typed = command.unquoted();
        let main = typed.len() - command.words().len();
        // A word with a space counts as prose, but a program may be in `C:\Program Files`.
        if let Some(program) = typed.get_mut(main) {
            *program = shell::without_folder(program).to_owned();
        }
        for (n, word) in typed.iter().enumerate().take(100) {
            let follows_flag = n > main && shell::takes_value(&typed[n - 1]);
            let has_verb = call.words.iter().any(|word| has_role(word, VERB));
            let is_value = follows_flag && !has_verb && !has_role(word, VERB) && typed[n - 1] != "-m";
            if is_flag(word) {
                // `CFLAGS=-O2` passes a flag on.
                call.flags
                    .extend(word.split(['=', ' ']).skip(1).filter(|inner| is_flag(inner)).map(str::to_owned));
                call.flags.push(word.clone());
            } else if !is_value && !word.contains(' ') && !word.is_empty() {
                let is_launched =
                    call.words.last().is_none_or(|last| has_role(last, LAUNCHER) && call.words.len() < 6);
                if n == main || is_launched {
                    call.programs.push(call.words.len());
                    call.words.extend(program_name(&fold(word)).split(':').map(str::to_owned));
                } else if call.git_verb() == Some("push") {
                    // In `+source:target`, the plus forces the push, and only the target is pushed to.
                    if word.starts_with('+') {
                        call.flags.push("--force".to_owned());
                    }
                    call.words.extend(fold(word).rsplit([':', '+']).next().map(str::to_owned));
                } else {
                    call.words.extend(fold(word).replace('\\', "/").split(':').map(str::to_owned));
                }
            }
        }
        if call.git_verb() == Some("commit") && call.has_flag("-n") {
            call.flags.push("--no-verify".to_owned());
        }
        let adds = call.words.iter().take(5).any(|word| ADDS.contains(&&**word));
        call.installs = adds
            && call.words[0] != "git"
            && matches!(command.class(), ActionClass::Install | ActionClass::Other);
        call
    }

    /// Whether the call has this flag or a synonym, alone or bundled as in `-rf`.
    pub fn has_flag(&self, flag: &str) -> bool {
        let (name, value) = flag.split_once('=').map_or((flag, None), |(name, value)| (name, Some(value)));
        self.flags.iter().any(|own| {
            let (own, own_value) =
                own.split_once('=').map_or((&**own, None), |(name, value)| (name, Some(value)));
            let is_bundled = |short: &str| {
                short.len() == 2
                    && own.starts_with('-')
                    && own.len() <= 5
                    && !own.starts_with("--")
                    && own.contains(&short[1..])
            };
            let is_same = |name: &str| {
                name == own
                    || is_bundled(name)
                    || (name.len() == own.len() && name.len() <= 4 && name.chars().all(|c| own.contains(c)))
            };
            (is_same(name) || lines_of("same-flags", name).any(is_same))
                && (value.is_none() || own_value.is_none() || value == own_value)
        })
    }

    /// Whether the call contains a word of a rule, whole or as part of a path or flag.
    pub fn has(&self, word: &Word) -> bool {
        let mut parts =
            self.words.iter().chain(&self.flags).flat_map(|own| own.split(['/', '=', '.']).chain([&**own]));
        (word.is_flag() && self.has_flag(&word.text))
            || (word.is(FORCE) && self.has_flag("--force"))
            || parts.any(|part| part == word.text)
    }

    /// The packages that the call installs, without versions. Each is also listed without its scope or host.
    pub fn packages(&self) -> Vec<&str> {
        if !self.installs {
            return Vec::new();
        }
        let given = self.words.iter().skip_while(|word| !ADDS.contains(&word.as_str())).skip(1);
        let names = given.flat_map(|word| {
            let name = word
                .get(1..)
                .and_then(|rest| rest.find(['@', '[', '<', '>', '~', '=']))
                .map_or(&**word, |at| &word[..=at]);
            [name, name.rsplit('/').next().unwrap_or(name)]
        });
        names.filter(|name| name.len() > 2 && *name != "package").collect()
    }

    pub fn git_verb(&self) -> Option<&str> {
        match self.words.as_slice() {
            [program, verb, ..] if program == "git" => Some(verb),
            _ => None,
        }
    }

    /// The words to search the store for, in order to find the rules about this call.
    pub fn needles(&self) -> Vec<String> {
        let rivals = self.programs.iter().flat_map(|at| lines_of("rivals", &self.words[*at]));
        let in_prose = GIT_VERBS.iter().filter(|(verb, _)| self.git_verb() == Some(verb));
        let in_prose = in_prose
            .flat_map(|(verb, _)| crate::text::rule_section(RULES, verb))
            .map(|word| word.trim_end_matches('*'));
        let own =
            self.words.iter().chain(&self.flags).flat_map(|word| word.split(['/', '@', '=', '[', '>', '<']));
        own.map(|word| word.strip_suffix(".sh").unwrap_or(word).to_owned())
            .chain(rivals.chain(in_prose).map(str::to_owned))
            .chain(self.plain.iter().flat_map(|plain| plain.needles()))
            .collect()
    }
}

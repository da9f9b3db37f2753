//! Says what a rule would deny. Acts are made up from the rule's own words, and only those that the guard
//! really denies are kept.

use super::call::{GIT_VERBS, lines_of};
use super::literal::Literal;
use super::reading::{CONDITION, FORCE, HUB, LAUNCHER, Reading, VERB, Word, has_role, is_flag};
use super::{Act, beside_call, beside_file};
use crate::text::analyze::{fold, is_stop_word};
use crate::text::shell::Syntax;

const MAX_EXAMPLES: usize = 4;
const MAX_COMMAND_WORDS: usize = 4;

/// Examples of what a rule denies once it is enforced. There are none if it can deny nothing.
#[derive(Default, serde::Serialize)]
pub struct Denials {
    pub commands: Vec<String>,
    /// A change to one of these paths is denied.
    pub paths: Vec<String>,
    /// Words that read as prose. An act that had them all would be denied, but hardly any does.
    pub phrases: Vec<String>,
}

impl Denials {
    pub fn of(text: &str) -> Self {
        let rule = Reading::new(text);
        let literal = Literal::new(&rule);
        let denies_command = |line: &String| {
            let calls = Act::shell(line, Syntax::Posix).calls;
            calls.iter().any(|call| beside_call(&rule, call).is_some_and(|pair| pair.is_forbidden))
        };
        let (mut denials, mut lines) = (Self::default(), Vec::new());
        // No real command spells out a condition such as "unless I say so".
        for words in
            literal.suspects().into_iter().filter(|words| !words.iter().any(|word| word.is(CONDITION)))
        {
            let names = words.iter().filter(|word| literal.may_name_file(word));
            let names: Vec<&str> = names.map(|word| word.text.trim_end_matches('/')).collect();
            if beside_file(&rule, &names.join("/").replace('*', "x")).is_some_and(|pair| pair.is_forbidden) {
                add(
                    if names.len() == 1 { &mut denials.paths } else { &mut denials.phrases },
                    names.join(" "),
                );
            } else {
                lines.extend(spellings(&words).into_iter().find(denies_command));
            }
        }
        lines.extend(literal.rivals().into_iter().filter(denies_command));
        for line in lines {
            add(if is_command(&line, text) { &mut denials.commands } else { &mut denials.phrases }, line);
        }
        denials
    }

    /// Whether there is no example of a real command or path.
    pub fn is_empty(&self) -> bool {
        self.commands.is_empty() && self.paths.is_empty()
    }
}

impl std::fmt::Display for Denials {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        if self.is_empty() {
            return match self.phrases.first() {
                Some(phrase) => write!(
                    out,
                    "It will hardly deny anything, because a command or path would need all the words “{phrase}”."
                ),
                None => write!(out, "It can deny nothing, because it bans no command or file outright."),
            };
        }
        let quoted =
            |items: &[String]| items.iter().map(|item| format!("`{item}`")).collect::<Vec<_>>().join(", ");
        let mut parts = Vec::new();
        if !self.commands.is_empty() {
            parts.push(format!("commands such as {}", quoted(&self.commands)));
        }
        if !self.paths.is_empty() {
            parts.push(format!("changes to {}", quoted(&self.paths)));
        }
        write!(out, "It denies only {}.", parts.join(", and "))
    }
}

fn add(examples: &mut Vec<String>, example: String) {
    if examples.len() < MAX_EXAMPLES && !examples.contains(&example) {
        examples.push(example);
    }
}

/// Whether a line reads as a command and not as prose. The rule may have quoted it as one.
fn is_command(line: &str, rule: &str) -> bool {
    let words: Vec<&str> = line.split(' ').filter(|word| *word != "…").collect();
    let is_program =
        has_role(words[0], HUB | LAUNCHER) || lines_of("rivals", words[0]).any(|one| one == words[0]);
    let has_shape = match words[1..] {
        [] => !is_stop_word(words[0]),
        [second, ..] => is_flag(second) || has_role(second, VERB) || (is_program && words.len() == 2),
    };
    let is_quoted = fold(rule).contains(&format!("`{}", fold(&words.join(" "))));
    is_quoted || (has_shape && words.len() <= MAX_COMMAND_WORDS)
}

/// The commands that these words may describe, the likeliest first.
fn spellings(words: &[&Word]) -> Vec<String> {
    let line = |words: Vec<&str>| words.join(" ");
    let mut lines = Vec::new();
    if let Some((verb, role)) = GIT_VERBS.iter().find(|(_, role)| words.iter().any(|word| word.is(*role))) {
        let force = words.iter().any(|word| word.is(FORCE)).then_some("--force");
        let rest = words.iter().filter(|word| !word.is(role | FORCE) && word.text != "git");
        lines
            .push(line(["git", verb].into_iter().chain(force).chain(rest.map(|word| &*word.text)).collect()));
    }
    let (flags, names): (Vec<&Word>, Vec<&Word>) = words.iter().partition(|word| word.is_flag());
    let program = names.is_empty().then_some("ANY-COMMAND");
    lines.push(line(program.into_iter().chain(words.iter().map(|word| &*word.text)).collect()));
    lines.push(line(names.iter().chain(&flags).map(|word| &*word.text).collect()));
    // A program such as `npx` only starts another, so it is no command without more words.
    let launching = [" …", " … …"].map(|rest| format!("{}{rest}", lines[lines.len() - 1]));
    lines.extend(launching);
    lines
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    #[test]
    fn a_rule_is_told_by_what_it_denies() {
        for (rule, expected) in [
            ("Use pnpm, never npm.", "It denies only commands such as `npm`, `yarn`, `bun`."),
            ("Never force-push to main.", "It denies only commands such as `git push --force main`."),
            ("Never edit migrations/.", "It denies only changes to `migrations`."),
            ("Never use --no-verify.", "It denies only commands such as `ANY-COMMAND --no-verify`."),
            (
                "Never run terraform apply without --target.",
                "It denies only commands such as `terraform apply`.",
            ),
            ("Always run pytest with -x", "It denies only commands such as `pytest`."),
            (
                "**Never** run `make distclean docs`.",
                "It denies only commands such as `make distclean docs`.",
            ),
            ("**Don't edit dist/**, ever**", "It denies only changes to `dist/**`."),
            ("Never read or write secrets.yaml.", "It denies only changes to `secrets.yaml`."),
            (
                "Don't swallow errors silently.",
                "It will hardly deny anything, because a command or path would need all the words “swallow errors silently”.",
            ),
            (
                "Never run docker prune unless I say so",
                "It can deny nothing, because it bans no command or file outright.",
            ),
            (
                "Run the whole test suite before each commit.",
                "It can deny nothing, because it bans no command or file outright.",
            ),
        ] {
            assert_eq!(Denials::of(rule).to_string(), expected);
        }
    }

    #[test]
    fn no_rule_that_denies_a_call_is_said_to_deny_nothing() {
        let sets = [
            include_str!("../../fixtures/guard/training.jsonl"),
            include_str!("../../fixtures/guard/held-out.jsonl"),
        ];
        let lines: Vec<Value> =
            sets.concat().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        let field = |name: &'static str| lines.iter().filter_map(move |line| line[name].as_str());
        let calls: Vec<_> = field("command").flat_map(|line| Act::shell(line, Syntax::Posix).calls).collect();
        let (mut denying, mut untold) = (0, Vec::new());
        for text in field("text") {
            let rule = Reading::new(text);
            let literal = Literal::new(&rule);
            let denies_file = |file: &str| literal.forbids_change(&file.split('/').collect::<Vec<_>>());
            if calls.iter().any(|call| literal.forbids_call(call)) || field("edit").any(denies_file) {
                denying += 1;
                let denials = Denials::of(text);
                untold.extend((denials.is_empty() && denials.phrases.is_empty()).then_some(text));
            }
        }
        assert!(denying > 20 && untold.is_empty(), "of {denying}: {untold:#?}");
    }
}

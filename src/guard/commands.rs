//! Whether a rule is about a command that is to be run.

use super::Concern;
use super::call::{Call, lines_of, program_name};
use super::flags::by_flags;
use super::mentions::{Mention, broken_at, git_mentions, mentions};
use super::reading::*;

fn by_git_prose(rule: &Reading, call: &Call, line: &[Call]) -> Option<Concern> {
    git_mentions(rule, call).find_map(|at| {
        let clause = &rule.words[rule.clause(at)];
        let targets: Vec<_> = clause.iter().filter(|word| word.is(TARGET) || word.is_path()).collect();
        let is_forced = call.has_flag("--force");
        if clause.iter().any(|word| word.is(BEFORE)) {
            let is_done = |other: &Call| {
                !std::ptr::eq(other, call)
                    && other.git_verb().is_none()
                    && other.words.iter().all(|word| rule.words.iter().any(|own| own.text == *word))
            };
            (!line.iter().any(is_done)).then_some(Concern::Touched)
        } else if rule.stance(at..at + 1) != Stance::Against && !rule.words[at].is(BAN) {
            None
        } else if clause.iter().any(|word| word.is(FORCE)) {
            is_forced.then(|| broken_at(rule, call, at)).flatten()
        } else if targets.is_empty() {
            (clause.len() <= 5 && clause.iter().any(|word| word.is(BAN))).then_some(Concern::Touched)
        } else {
            targets.iter().any(|target| call.words.contains(&target.text)).then_some(Concern::Broken)
        }
    })
}

fn by_packages(rule: &Reading, call: &Call) -> Option<Concern> {
    let packages = call
        .words
        .iter()
        .skip_while(|word| !has_role(word, VERB) && *word != "i" && *word != "require")
        .filter(|word| !has_role(word, VERB));
    let names = packages.flat_map(|word| {
        let name = word
            .get(1..)
            .and_then(|rest| rest.find(['@', '[', '<', '>', '~', '=']))
            .map_or(&**word, |at| &word[..=at]);
        [name, name.rsplit('/').next().unwrap_or(name)]
    });
    let names: Vec<&str> = names.filter(|name| name.len() > 2).collect();
    let is_banned = |at: &usize| {
        rule.stance(*at..at + 1) == Stance::Against
            || (*at == 0
                && rule.stance(0..1) == Stance::Neutral
                && rule.words.get(1..4).is_some_and(|next| {
                    next.iter().any(|word| word.text.starts_with(|c: char| c.is_ascii_digit()))
                }))
    };
    let first = (0..rule.words.len()).find(|at| names.contains(&&*rule.words[*at].text));
    first.filter(|at| call.installs && is_banned(at)).map(|_| Concern::Broken)
}

fn by_rivals(rule: &Reading, call: &Call) -> Option<Concern> {
    let program = call.words.first()?;
    let is_chosen = |at: usize| {
        let word = &rule.words[at];
        lines_of("rivals", program).any(|rival| rival == program_name(&word.text))
            && rule.stance(at..at + 1) == Stance::For
    };
    let is_named = (0..rule.words.len()).any(|at| {
        program_name(&rule.words[at].text) == *program && rule.stance(at..at + 1) != Stance::Against
    });
    (!is_named && (0..rule.words.len()).any(is_chosen)).then_some(Concern::Broken)
}

/// `line` holds every command of the command line.
pub fn concern(rule: &Reading, call: &Call, line: &[Call]) -> Option<Concern> {
    let mentions = mentions(rule, call);
    if let Some(concern) = by_packages(rule, call) {
        return Some(concern);
    } else if let Some(decided) = by_flags(rule, call, &mentions) {
        return decided.or_else(|| by_git_prose(rule, call, line).filter(|_| rule.has(BEFORE)));
    }
    let stance = |mention: &Mention| rule.stance(mention.span.clone());
    // `uv pip install` has the `pip install` that it replaces, and `fvm flutter` the `flutter`.
    let is_run_through = |at: usize| {
        rule.words[at].is(LAUNCHER)
            && rule.stance(at..at + 1) == Stance::For
            && rule.words[at].text == call.words[0]
    };
    let is_against = |mention: &&Mention| {
        let (at, clause) = (mention.span.start, rule.clause(mention.span.start));
        let is_subject = rule.words[at].clause == 0
            || !rule.words[..clause.start]
                .iter()
                .any(|word| word.is(HUB | LAUNCHER | BAN | HARM | VERB) || word.is_path() || word.is_flag());
        let follows_choice = (0..clause.start).any(|earlier| {
            rule.words[earlier].is(LAUNCHER) && rule.stance(earlier..earlier + 1) == Stance::For
        });
        let is_direct = rule.words[clause].iter().any(|word| word.is(BAN));
        // "Comes out of X", "from X": the rule is about something else that X is used for.
        let is_aside = rule.beside(at, at.wrapping_sub(1)).is_some_and(|word| word.is(ASIDE));
        let names_subcommand = rule.words.iter().any(|word| {
            word.is(VERB) && word.text != "run" && !word.is(NEEDS) && !call.words.contains(&word.text)
        });
        match stance(mention) {
            _ if is_aside && mention.span.len() == 1 => false,
            _ if mention.span.len() == 1
                && mention.is_task
                && call.words.iter().any(|word| word == "remove" || word == "uninstall") =>
            {
                false
            }
            Stance::Against if mention.is_task => {
                (is_direct && rule.clause(at).len() <= 6 && rule.words[at].text.len() > 3)
                    || rule.words[at].text.len() > 7
            }
            Stance::Against if !is_direct && mention.span.len() == 1 && !is_subject => follows_choice,
            Stance::Against => is_direct || !mention.is_broad || !names_subcommand,
            Stance::Neutral
                if mention.span.len() == 1 && rule.words[at].text.chars().all(char::is_alphabetic) =>
            {
                !mention.is_task
                    && if at == 0 {
                        rule.words.iter().any(|word| word.clause > 0 && word.is(PREFER))
                            && !mention.is_broad
                            && call.words.len() < 4
                    } else {
                        follows_choice && rule.has(BAN | HARM)
                    }
            }
            Stance::Neutral => is_subject && !rule.has(BEFORE),
            Stance::For => false,
        }
    };
    let has_other_launcher = |at: usize| {
        rule.beside(at, at.wrapping_sub(1))
            .is_some_and(|word| word.is(LAUNCHER) && word.text != "run" && !call.words.contains(&word.text))
    };
    let is_as_asked = |against: &Mention| {
        let is_longer = |asked: &Mention| {
            stance(asked) == Stance::For
                && !has_other_launcher(asked.span.start)
                && asked.span.start < against.span.start
                && asked.span.len() >= against.span.len()
                && !asked.is_broad
                && !asked.is_task
        };
        mentions.iter().any(is_longer)
            || (program_name(&rule.words[against.span.start].text) != call.words[0]
                && (0..rule.words.len()).any(is_run_through))
    };
    let is_before = |mention: &Mention| {
        let is_just_before = rule.words[rule.clause(mention.span.start).start..mention.span.start]
            .iter()
            .rev()
            .take(3)
            .any(|word| word.is(BEFORE) && !word.text.contains('前'));
        let is_just_after = rule
            .beside(mention.span.start, mention.span.end)
            .is_some_and(|word| word.is(BEFORE) && word.text.contains('前'));
        !mention.is_broad && !mention.is_task && (is_just_before || is_just_after)
    };
    if mentions.iter().any(is_before) {
        return Some(Concern::Touched);
    }
    match mentions.iter().filter(is_against).max_by_key(|mention| mention.span.len()) {
        Some(against) if is_as_asked(against) => None,
        Some(against) if stance(against) == Stance::Neutral && !rule.has(BAN | HARM) => {
            Some(Concern::Touched)
        }
        Some(against) => broken_at(rule, call, against.span.start),
        None => by_git_prose(rule, call, line).or_else(|| by_rivals(rule, call)),
    }
}

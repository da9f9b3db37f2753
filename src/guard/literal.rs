//! Decides whether an act does, word for word, what a rule forbids. Only such a match may deny a call, so the
//! act must show every word of the ban.

use std::ops::Range;
use std::sync::LazyLock;

use super::call::{Call, GIT_VERBS, lines_of, program_name};
use super::hits;
use super::reading::{
    ALTERNATIVE, ASIDE, CONDITION, FROZEN, PREFER, RULES, Reading, Stance, TARGET, WITH, Word,
};
use crate::text::word_lists::{Roles, WordLists};

const NEVER: Roles = 1;
const OUTLAWED: Roles = 2;
const EMPTY: Roles = 4;
const NARROWS: Roles = 8;
const EDIT: Roles = 16;
const LACKING: Roles = 32;
const ALWAYS: Roles = 64;

static WORD_LISTS: LazyLock<WordLists> = LazyLock::new(|| {
    WordLists::new(RULES, &["never", "outlawed", "empty", "narrows", "edit", "lacking", "always"])
});

/// A rule, with the role that each of its words has in an outright ban.
pub struct Literal<'a> {
    rule: &'a Reading,
    roles: Vec<Roles>,
}

impl<'a> Literal<'a> {
    pub fn new(rule: &'a Reading) -> Self {
        Self { rule, roles: WORD_LISTS.mark(&rule.words.iter().map(|word| &word.text).collect::<Vec<_>>()) }
    }

    fn is(&self, at: usize, roles: Roles) -> bool {
        self.roles[at] & roles != 0
    }

    /// The indexes of the words in `span` that carry content, unlike "never" or "with".
    fn telling(&self, span: Range<usize>) -> Vec<usize> {
        span.filter(|at| !self.is(*at, NEVER | OUTLAWED | EMPTY | ALWAYS) && !self.rule.words[*at].is(WITH))
            .collect()
    }

    fn clauses(&self) -> impl Iterator<Item = Range<usize>> {
        (0..self.roles.len())
            .map(|at| (at, self.rule.clause(at)))
            .filter(|(at, clause)| *at == clause.start)
            .map(|(_, clause)| clause)
    }

    /// The words of the clauses that open with a word such as "unless" or "in".
    fn conditions(&self) -> impl Iterator<Item = usize> {
        self.clauses().filter(|clause| self.is(clause.start, NARROWS)).flat_map(|clause| {
            let end = clause.clone().find(|at| self.is(*at, NEVER)).unwrap_or(clause.end);
            self.telling(clause.start + 1..end)
        })
    }

    /// Whether the rule sets a condition that the act does not show.
    fn is_narrowed(&self, is_held: &impl Fn(usize) -> bool) -> bool {
        !self.conditions().all(is_held)
    }

    /// The words of each act that might break the rule: what it bans, and what it demands a flag of.
    pub fn suspects(&self) -> Vec<Vec<&'a Word>> {
        let words = &self.rule.words;
        let mut suspects = self.bans();
        for ban in &mut suspects {
            ban.truncate(ban.iter().position(|at| self.is(*at, LACKING)).unwrap_or(ban.len()));
        }
        for clause in self.clauses().filter(|clause| clause.clone().any(|at| self.is(at, ALWAYS))) {
            let telling = self.telling(clause);
            for flag in telling.iter().filter(|at| words[**at].is_flag()) {
                suspects.push(telling.iter().copied().filter(|at| at != flag).collect());
            }
        }
        suspects.retain(|suspect| !suspect.is_empty());
        let whole =
            |suspect: Vec<usize>| suspect.into_iter().chain(self.conditions()).map(|at| &words[at]).collect();
        suspects.into_iter().map(whole).collect()
    }

    /// The commands that run a rival of a tool which the rule names.
    pub fn rivals(&self) -> Vec<String> {
        let conditions: String =
            self.conditions().map(|at| format!(" {}", self.rule.words[at].text)).collect();
        let rivals = self.rule.words.iter().flat_map(|word| lines_of("rivals", &word.text));
        rivals.filter(|rival| !rival.is_empty()).map(|rival| format!("{rival}{conditions}")).collect()
    }

    /// Whether a word of a ban is more than one such as "edit" or "generated".
    pub fn may_name_file(&self, word: &Word) -> bool {
        word.is_path() || (WORD_LISTS.mark(&[&word.text])[0] & EDIT == 0 && !word.is(FROZEN))
    }

    /// Lists each thing that the rule bans, as the indexes of its words.
    fn bans(&self) -> Vec<Vec<usize>> {
        let object = |clause: Range<usize>| match [NEVER, OUTLAWED]
            .map(|role| clause.clone().find(|at| self.is(*at, role)))
        {
            [Some(never), None] => Some(self.telling(never..clause.end)),
            [None, Some(_)] => Some(self.telling(clause)),
            _ => None,
        };
        let choices = |object: Vec<usize>| {
            object.split(|at| self.rule.words[*at].is(ALTERNATIVE)).map(<[usize]>::to_vec).collect::<Vec<_>>()
        };
        self.clauses().filter_map(object).flat_map(choices).collect()
    }

    /// What each ban names before a word such as "from" or "unless" starts its condition.
    fn bans_without_conditions(&self) -> Vec<Vec<usize>> {
        let starts_condition =
            |at: &usize| self.is(*at, NARROWS) || self.rule.words[*at].is(CONDITION | ASIDE);
        let mut bans = self.bans();
        bans.retain(|ban| !ban.is_empty());
        for ban in &mut bans {
            // "Without --flag" is a condition that the call itself shows.
            let is_shown =
                ban.iter().any(|at| self.is(*at, LACKING)) && self.rule.words[ban[ban.len() - 1]].is_flag();
            if !is_shown && let Some(end) = (ban[0] + 1..self.rule.clause(ban[0]).end).find(starts_condition)
            {
                // A ban that names another branch or environment than the call does is not about the call.
                ban.retain(|at| *at < end || self.rule.words[*at].is(TARGET));
            }
        }
        bans
    }

    pub fn forbids_call(&self, call: &Call) -> bool {
        self.matches_call(call, false)
    }

    /// Like [`Self::forbids_call`], but takes the rule's conditions to hold. That is enough for advice.
    pub fn may_forbid_call(&self, call: &Call) -> bool {
        self.matches_call(call, true)
    }

    fn matches_call(&self, call: &Call, assumes_conditions: bool) -> bool {
        let words = &self.rule.words;
        let git_role =
            GIT_VERBS.iter().find(|(verb, _)| call.git_verb() == Some(verb)).map_or(0, |(_, role)| *role);
        let is_program =
            |at: usize| call.programs.iter().any(|place| call.words[*place] == program_name(&words[at].text));
        let is_act = |at: usize| {
            is_program(at) || call.packages().contains(&&*words[at].text) || words[at].is(git_role)
        };
        let is_held = |at: usize| {
            let is_forced = !words[at].text.starts_with("force-") || call.has_flag("--force");
            let is_spelled = words[at].text.split(':').all(|part| call.words.iter().any(|own| own == part));
            (is_act(at) && is_forced) || is_spelled || (call.has(&words[at]) && is_forced)
        };
        let is_done = |object: &[usize]| {
            let is_long_flag = |at: &usize| words[*at].text.starts_with("--");
            object.iter().all(|at| is_held(*at)) && object.iter().any(|at| is_act(*at) || is_long_flag(at))
        };
        // `uv pip install` is what "use uv, never pip" asks for.
        let starts_as_asked = || {
            hits::in_call(self.rule, call)
                .iter()
                .any(|hit| hit.manner == "first" && self.rule.stance(hit.span.clone()) == Stance::For)
        };
        let is_launched = |object: &[usize]| words[object[0]].text != call.words[0] && is_program(object[0]);
        let is_missing = |at: &usize| words[*at].is_flag() && !call.has_flag(&words[*at].text);
        let breaks_ban = |object: Vec<usize>| match object.iter().position(|at| self.is(*at, LACKING)) {
            Some(cut) => is_done(&object[..cut]) && matches!(&object[cut + 1..], [flag] if is_missing(flag)),
            None => is_done(&object) && !(is_launched(&object) && starts_as_asked()),
        };
        let breaks_demand = |clause: Range<usize>| {
            let (missing, rest): (Vec<_>, Vec<_>) =
                self.telling(clause.clone()).into_iter().partition(is_missing);
            let is_rival =
                |at: &usize| lines_of("rivals", &call.words[0]).any(|rival| rival == words[*at].text);
            let is_unnamed = || words.iter().all(|word| word.text != call.words[0]);
            let asks = clause.clone().any(|at| words[at].is(PREFER))
                && !clause.clone().any(|at| self.is(at, NEVER | OUTLAWED));
            match (missing.len(), rest.as_slice()) {
                (0, [tool]) => asks && is_rival(tool) && is_unnamed(),
                (1, _) => asks && clause.clone().any(|at| self.is(at, ALWAYS)) && is_done(&rest),
                _ => false,
            }
        };
        if assumes_conditions {
            return self.bans_without_conditions().into_iter().any(breaks_ban);
        }
        !self.is_narrowed(&is_held)
            && (self.bans().into_iter().any(breaks_ban) || self.clauses().any(breaks_demand))
    }

    /// Whether the rule forbids changing a file. `parts` are the components of the file's folded path.
    pub fn forbids_change(&self, parts: &[&str]) -> bool {
        self.matches_change(parts, false)
    }

    /// Like [`Self::forbids_change`], but takes the rule's conditions to hold.
    pub fn may_forbid_change(&self, parts: &[&str]) -> bool {
        self.matches_change(parts, true)
    }

    fn matches_change(&self, parts: &[&str], assumes_conditions: bool) -> bool {
        let hits = hits::in_path(self.rule, parts);
        let is_held = |at: usize| hits.iter().any(|hit| hit.span.start == at && hit.manner != "name");
        let is_banned = |object: &Vec<usize>| {
            object.iter().any(|at| is_held(*at))
                && self.rule.clause(object[0]).any(|at| self.is(at, EDIT))
                && object
                    .iter()
                    .all(|at| is_held(*at) || self.is(*at, EDIT) || self.rule.words[*at].is(FROZEN))
        };
        if assumes_conditions {
            return self.bans_without_conditions().iter().any(is_banned);
        }
        !self.is_narrowed(&is_held) && self.bans().iter().any(is_banned)
    }
}

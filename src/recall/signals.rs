//! The gate's signals, and the logistic model that weighs them.
//!
//! The weights are in `rules/gate.txt`, and `benches/gate.py` fits them.

use std::rc::Rc;
use std::sync::LazyLock;

use crate::embed::granite_similarity;
use crate::model::given::Closeness;
use crate::model::{Memory, named_enum};

named_enum! {
    /// One measurement of a prompt and a candidate. docs/recall.md explains each signal.
    Signal "signal" {
        Bias = "bias",
        Cosine = "cosine",
        CosineGap = "cosine_gap",
        CosineLead = "cosine_lead",
        LeadGap = "lead_gap",
        Hubness = "hubness",
        TokensShare = "tokens_share",
        TokensLead = "tokens_lead",
        TokensGap = "tokens_gap",
        TokensPeak = "tokens_peak",
        CueCosine = "cue_cosine",
        CueMean = "cue_mean",
        CueGap = "cue_gap",
        CueTokens = "cue_tokens",
        CueHubness = "cue_hubness",
        CueWords = "cue_words",
        CueCover = "cue_cover",
        CosineFloor = "cosine_floor",
        Words = "words",
        WordsCover = "words_cover",
        WordsGap = "words_gap",
        Phrase = "phrase",
        Concept = "concept",
        AnyWord = "any_word",
        Personal = "personal",
        Global = "global",
        Bulk = "bulk",
        Applies = "applies",
        Length = "length",
        Passages = "passages",
        Crowd = "crowd",
        Few = "few",
        Pasted = "pasted",
        Generic = "generic",
        NoteLength = "note_length",
        Known = "known",
        Margin = "margin",
        Opening = "opening",
    }
}

named_enum! {
    /// Which column of weights applies.
    Judge "judge" {
        /// The built-in model.
        Multilingual = "multilingual",
        /// The built-in model, for a note with cues.
        Cued = "cued",
        /// Any other model, whose cosines are on an unknown scale.
        Custom = "custom",
        /// No vector is at hand, so words alone decide.
        Words = "words",
        /// A second opinion under the built-in model, for the one note that stands out for a short prompt.
        /// These weights find a note that is asked for in other words or in another language.
        Standout = "standout",
    }
}

const TABLE: &str = include_str!("../../rules/gate.txt");

type Signals = [f32; Signal::ALL.len()];

static WEIGHTS: LazyLock<[Signals; Judge::ALL.len()]> = LazyLock::new(|| {
    let mut weights = [[0.0; Signal::ALL.len()]; Judge::ALL.len()];
    for line in crate::text::rule_lines(TABLE) {
        let mut fields = line.split_whitespace();
        let signal: Signal =
            fields.next().unwrap_or_default().parse().expect("the table names only known signals");
        for (column, weight) in weights.iter_mut().zip(fields) {
            column[signal as usize] = weight.parse().expect("the table holds numbers");
        }
    }
    weights
});

fn chance(signals: &Signals, judge: Judge) -> f32 {
    let odds: f32 = signals.iter().zip(&WEIGHTS[judge as usize]).map(|(value, weight)| value * weight).sum();
    1.0 / (1.0 + (-odds).exp())
}

/// A candidate, with the chance that it bears on the prompt.
pub struct Judged {
    pub memory: Rc<Memory>,
    pub chance: f32,
    pub judge: Judge,
    signals: Signals,
}

impl Judged {
    pub(super) fn new(memory: Rc<Memory>, judge: Judge, values: &[(Signal, f32)]) -> Self {
        let mut signals = [0.0; Signal::ALL.len()];
        for (signal, value) in values {
            signals[*signal as usize] = *value;
        }
        Self { memory, chance: chance(&signals, judge), judge, signals }
    }

    pub(super) fn chance_as_standout(&self) -> f32 {
        if self.judge == Judge::Multilingual { chance(&self.signals, Judge::Standout) } else { 0.0 }
    }

    /// Takes the chance that [`Judge::Standout`] gives, if that chance is higher.
    pub(super) fn count_as_standout(&mut self) {
        if self.chance_as_standout() > self.chance {
            self.chance = self.chance_as_standout();
            self.judge = Judge::Standout;
        }
    }

    pub fn signals(&self) -> impl Iterator<Item = (Signal, f32)> {
        Signal::ALL.iter().copied().zip(self.signals)
    }

    pub fn closeness(&self) -> Option<Closeness> {
        let value = |signal: Signal| self.signals[signal as usize];
        let cosine = value(Signal::Cosine).max(value(Signal::CueCosine));
        let similarity = if self.judge == Judge::Custom { cosine } else { granite_similarity(cosine) };
        match Closeness::of(value(Signal::CosineLead), similarity) {
            _ if self.judge == Judge::Words => None,
            Closeness::Close if value(Signal::CueCosine) > value(Signal::Cosine) => Some(Closeness::Cue),
            closeness => Some(closeness),
        }
    }

    /// Names the signals that moved the candidate's log odds most, as in "cosine +3.1, global -0.8".
    pub fn reasons(&self) -> String {
        let effects = self
            .signals()
            .zip(WEIGHTS[self.judge as usize])
            .map(|((signal, value), weight)| (signal, value * weight));
        // The bias and the floor are the same for every candidate of a prompt, so they explain nothing.
        let mut effects: Vec<_> =
            effects.filter(|(signal, _)| !matches!(signal, Signal::Bias | Signal::CosineFloor)).collect();
        effects.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
        effects
            .iter()
            .take(4)
            .map(|(signal, effect)| format!("{signal} {effect:+.1}"))
            .collect::<Vec<_>>()
            .join(", ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Kind, Origin};

    fn judged(judge: Judge, values: &[(Signal, f32)]) -> Judged {
        Judged::new(Rc::new(Memory::new(Kind::Fact, "", Origin::User)), judge, values)
    }

    #[test]
    fn the_table_has_one_row_for_every_signal() {
        let mut rows: Vec<Signal> = crate::text::rule_lines(TABLE)
            .map(|line| line.split_whitespace().next().unwrap().parse().unwrap())
            .collect();
        rows.sort();
        assert_eq!(rows, Signal::ALL);
    }

    #[test]
    fn the_table_has_a_column_for_every_judge_in_their_order() {
        let header = TABLE.lines().find_map(|line| line.strip_prefix("# signal")).unwrap();
        let judges: Vec<_> = Judge::ALL.iter().map(|judge| judge.name()).collect();
        assert_eq!(header.split_whitespace().collect::<Vec<_>>(), judges);
        for line in crate::text::rule_lines(TABLE) {
            let weights: Vec<f32> =
                line.split_whitespace().skip(1).map(|field| field.parse().unwrap()).collect();
            assert_eq!(weights.len(), judges.len(), "{line}");
            assert!(weights.iter().all(|weight| weight.is_finite()), "{line}");
        }
    }

    #[test]
    fn every_judge_needs_evidence_and_counts_shared_words() {
        for &judge in Judge::ALL {
            let without = judged(judge, &[(Signal::Bias, 1.0)]).chance;
            let with = judged(judge, &[(Signal::Bias, 1.0), (Signal::WordsCover, 1.0)]).chance;
            assert!(without < 0.05 && without < with, "{judge}: {without}, {with}");
        }
    }

    #[test]
    fn the_second_opinion_only_raises_and_only_under_the_built_in_model() {
        let standing_out = [(Signal::Bias, 1.0), (Signal::Cosine, 0.5), (Signal::Margin, 0.5)];
        for (judge, values, expected) in [
            (Judge::Multilingual, &standing_out[..], Judge::Standout),
            (Judge::Multilingual, &standing_out[..1], Judge::Multilingual),
            (Judge::Custom, &standing_out[..], Judge::Custom),
        ] {
            let mut candidate = judged(judge, values);
            let before = candidate.chance;
            candidate.count_as_standout();
            assert_eq!(candidate.judge, expected);
            assert!(candidate.chance >= before);
        }
    }

    #[test]
    fn the_reasons_lead_with_the_largest_effect_and_leave_out_the_bias() {
        let values = [(Signal::Bias, 1.0), (Signal::Global, 1.0), (Signal::Cosine, 0.8)];
        let reasons = judged(Judge::Multilingual, &values).reasons();
        assert!(reasons.starts_with("cosine +") && reasons.contains(", global -"), "{reasons}");
        assert!(!reasons.contains("bias"), "{reasons}");
    }
}

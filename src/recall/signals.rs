//! The gate's signals, and the logistic model that weighs them.
//!
//! The weights are in `rules/gate.txt`, and `benches/gate.py` fits them.

use std::rc::Rc;
use std::sync::LazyLock;

use crate::model::{Memory, named_enum};

named_enum! {
    /// docs/recall.md explains each.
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
        Words = "words",
        /// A second opinion under the built-in model, for the one note that stands out for a short prompt.
        /// It finds what is asked for in other words or in another language.
        Standout = "standout",
    }
}

type Signals = [f32; Signal::ALL.len()];

static WEIGHTS: LazyLock<[Signals; Judge::ALL.len()]> = LazyLock::new(|| {
    let mut weights = [[0.0; Signal::ALL.len()]; Judge::ALL.len()];
    for line in crate::text::rule_lines(include_str!("../../rules/gate.txt")) {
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

pub struct Judged {
    pub memory: Rc<Memory>,
    pub chance: f32,
    pub judge: Judge,
    signals: Signals,
}

impl Judged {
    pub(super) fn new(memory: Rc<Memory>, judge: Judge, values: &[(Signal, f32)]) -> Self {
        let mut signals = [0.0; Signal::ALL.len()];
        values.iter().for_each(|(signal, value)| signals[*signal as usize] = *value);
        Self { memory, chance: chance(&signals, judge), judge, signals }
    }

    pub(super) fn chance_as_standout(&self) -> f32 {
        if self.judge == Judge::Multilingual { chance(&self.signals, Judge::Standout) } else { 0.0 }
    }

    /// Takes the second opinion where that is the higher one.
    pub(super) fn count_as_standout(&mut self) {
        if self.chance_as_standout() > self.chance {
            (self.chance, self.judge) = (self.chance_as_standout(), Judge::Standout);
        }
    }

    pub fn signals(&self) -> impl Iterator<Item = (Signal, f32)> {
        Signal::ALL.iter().copied().zip(self.signals)
    }

    /// The signals that moved its log odds most, as in "cosine +3.1, global -0.8".
    pub fn reasons(&self) -> String {
        let effects = self
            .signals()
            .zip(WEIGHTS[self.judge as usize])
            .map(|((signal, value), weight)| (signal, value * weight));
        // These two are the same for every candidate of a prompt.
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

//! The gate's signals that come from the model.

use std::collections::HashMap;
use std::rc::Rc;

use super::corpus::Class;
use super::meaning::{CueNearness, Meaning, Nearness};
use super::signals::{Judge, Signal};
use crate::embed::Model;
use crate::model::Memory;
use crate::model::memory::MemoryId;

/// How near each candidate of a passage is to that passage, by the embedding model.
pub struct View<'a> {
    meaning: Meaning<'a>,
    nearness: HashMap<MemoryId, (Nearness, Option<CueNearness>)>,
    /// For each [`Class`], the cosines of the candidates' texts, best first.
    cosines: [Vec<f32>; 2],
    /// The best cosine of a cue.
    best_cue: f32,
    /// The best token match among the notes.
    best_tokens: f32,
    /// The prompt's best cosine with sentences such as "Fix the bug", which have no topic.
    generic: f32,
}

impl<'a> View<'a> {
    pub fn new(meaning: Meaning<'a>, memories: &[Rc<Memory>]) -> Self {
        let anchors = meaning.lens.encoder.anchors();
        let generic = anchors.map(|(_, anchor)| anchor.cosine(&meaning.query)).fold(0.0, f32::max);
        let mut nearness = HashMap::new();
        let mut cosines = [Vec::new(), Vec::new()];
        let mut best_cue = 0.0_f32;
        let mut best_tokens = 0.0_f32;
        for memory in memories {
            let Some(near) = meaning.nearness(memory.id) else { continue };
            let class = Class::of(memory);
            let cues = meaning.cue_nearness(memory.id);
            cosines[class as usize].push(near.cosine);
            best_cue = best_cue.max(cues.as_ref().map_or(0.0, |cues| cues.best_cosine));
            if class == Class::Notes {
                best_tokens = best_tokens.max(near.tokens);
            }
            nearness.insert(memory.id, (near, cues));
        }
        for cosines in &mut cosines {
            cosines.sort_by(|a, b| b.total_cmp(a));
        }
        Self { meaning, nearness, cosines, best_cue, best_tokens, generic }
    }

    /// The best cosine of the other candidates. A note is never measured against the bulk, which could
    /// drown it.
    fn rival(&self, class: Class, own: f32) -> f32 {
        let in_class = &self.cosines[class as usize];
        let next = in_class.get(usize::from(in_class.first() == Some(&own)));
        let best_note = if class == Class::Bulk { self.cosines[Class::Notes as usize].first() } else { None };
        // A small store may have no rival, so the best cosine to expect from unrelated memories is the floor.
        next.into_iter().chain(best_note).copied().fold(self.meaning.cosines.usual_best(), f32::max)
    }

    /// Adds the model's signals for a candidate, and returns the judge that should weigh them. Returns `None`
    /// if the memory has no vector yet.
    pub fn add_signals(&self, memory: &Memory, signals: &mut Vec<(Signal, f32)>) -> Option<Judge> {
        let meaning = &self.meaning;
        let (near, cues) = self.nearness.get(&memory.id)?;
        let margin = near.cosine - self.rival(Class::of(memory), near.cosine);
        let best = near.cosine - margin.min(0.0);
        let nearest = cues.as_ref().map_or(near.cosine, |cues| cues.best_cosine.max(near.cosine));
        let lead = meaning.cosines.standard(nearest);
        let tokens_lead = meaning.tokens.standard(near.tokens);
        signals.extend([
            (Signal::Cosine, near.cosine),
            (Signal::CosineGap, margin.min(0.0)),
            (Signal::Margin, margin.max(0.0)),
            (Signal::CosineFloor, meaning.cosines.mean),
            (Signal::CosineLead, lead),
            (Signal::LeadGap, lead - meaning.cosines.standard(best.max(self.best_cue))),
            (Signal::Generic, self.generic),
            (Signal::Hubness, near.hubness),
            (Signal::TokensLead, tokens_lead),
            (Signal::TokensGap, (tokens_lead - meaning.tokens.standard(self.best_tokens)).min(0.0)),
            (Signal::TokensShare, near.share),
            (Signal::TokensPeak, near.peak),
        ]);
        if meaning.lens.model != Model::Granite {
            return Some(Judge::Custom);
        }
        let Some(cues) = cues else { return Some(Judge::Multilingual) };
        signals.extend([
            (Signal::CueCosine, cues.best_cosine),
            (Signal::CueMean, cues.mean_cosine),
            (Signal::CueGap, cues.best_cosine - self.best_cue),
            (Signal::CueTokens, meaning.tokens.standard(cues.tokens)),
            (Signal::CueHubness, cues.hubness),
        ]);
        Some(Judge::Cued)
    }
}

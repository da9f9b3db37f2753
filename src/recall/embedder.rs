//! Embeds queries on other threads, while the caller opens the store and the indexes.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::{Arc, mpsc};

use crate::embed::{Encoded, Encoder, Model};
use crate::engine::Engine;
use crate::text::analyze;

pub struct Embedder<'e> {
    engine: &'e Engine,
    running: RefCell<HashMap<(Model, String), mpsc::Receiver<Encoded>>>,
    finished: RefCell<HashMap<(Model, String), Option<Encoded>>>,
}

impl<'e> Embedder<'e> {
    pub fn new(engine: &'e Engine) -> Self {
        Self { engine, running: RefCell::default(), finished: RefCell::default() }
    }

    /// The model that reads `text` best, of those installed.
    pub fn model_for(&self, text: &str) -> Option<Model> {
        let encoders = self.engine.encoders();
        let reads = |model: &&Model| match encoders.get(**model) {
            Some(encoder) if **model == Model::English => {
                analyze::is_english(text) && !is_unknown_language(encoder, text)
            }
            encoder => encoder.is_some(),
        };
        encoders.chosen().iter().find(reads).copied()
    }

    pub fn start(&self, model: Model, text: &str) {
        self.running.borrow_mut().entry((model, text.to_owned())).or_insert_with(|| {
            let (encoders, text) = (Arc::clone(self.engine.encoders()), text.to_owned());
            let (sender, receiver) = mpsc::channel();
            let embed =
                move || encoders.get(model).and_then(|encoder| sender.send(encoder.embed(&text).ok()?).ok());
            drop(std::thread::Builder::new().spawn(embed));
            receiver
        });
    }

    /// `None` at the deadline, or if the model is damaged: words alone then decide.
    pub fn finish(&self, model: Model, text: &str) -> Option<Encoded> {
        let wait = || {
            self.start(model, text);
            let receiver = self.running.borrow_mut().remove(&(model, text.to_owned()))?;
            receiver.recv_timeout(self.engine.deadline.left()).ok()
        };
        self.finished.borrow_mut().entry((model, text.to_owned())).or_insert_with(wait).clone()
    }
}

/// Plain words in the Latin alphabet, of which the English model knows almost none whole.
fn is_unknown_language(english: &Encoder, text: &str) -> bool {
    let words: Vec<&str> = analyze::words(text).take(40).collect();
    let is_whole = |word: &&&str| {
        english.mapped().and_then(|model| model.tokens(word).ok()).is_some_and(|(ids, _)| ids.len() == 3)
    };
    let is_prose = text.chars().all(|c| c.is_alphabetic() || " ,.!?".contains(c));
    let is_small = |word: &&str| word.len() > 2 && analyze::is_stop_word(&word.to_lowercase());
    is_prose
        && words.len() > 1
        && !words.iter().any(is_small)
        && 2 * words.iter().filter(is_whole).count() < words.len()
}

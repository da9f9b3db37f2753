//! Embeds queries on other threads, while the caller opens the store and the indexes.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::{Arc, mpsc};

use crate::embed::{Encoded, Model};
use crate::engine::Engine;
use crate::text::analyze;

pub struct Embedder<'e> {
    engine: &'e Engine,
    running: RefCell<HashMap<(Model, String), mpsc::Receiver<Encoded>>>,
}

impl<'e> Embedder<'e> {
    pub fn new(engine: &'e Engine) -> Self {
        Self { engine, running: RefCell::default() }
    }

    /// The model that reads `text` best, of those installed.
    pub fn model_for(&self, text: &str) -> Option<Model> {
        let choices = [analyze::is_english(text).then_some(Model::English), Some(Model::Multilingual)];
        choices.into_iter().flatten().find(|model| self.engine.encoders().get(*model).is_some())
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
        self.start(model, text);
        let receiver = self.running.borrow_mut().remove(&(model, text.to_owned()))?;
        receiver.recv_timeout(self.engine.deadline.left()).ok()
    }
}

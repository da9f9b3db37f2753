//! Embeds queries on other threads, while the caller opens the store and the indexes.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::{Arc, mpsc};

use crate::embed::Encoded;
use crate::engine::Engine;

pub struct Embedder<'e> {
    engine: &'e Engine,
    running: RefCell<HashMap<String, mpsc::Receiver<Encoded>>>,
    finished: RefCell<HashMap<String, Option<Encoded>>>,
}

impl<'e> Embedder<'e> {
    pub fn new(engine: &'e Engine) -> Self {
        Self { engine, running: RefCell::default(), finished: RefCell::default() }
    }

    pub fn start(&self, text: &str) {
        self.running.borrow_mut().entry(text.to_owned()).or_insert_with(|| {
            let (encoders, text) = (Arc::clone(self.engine.encoders()), text.to_owned());
            let (sender, receiver) = mpsc::channel();
            let embed = move || sender.send(encoders.in_use()?.1.embed(&text).ok()?).ok();
            drop(std::thread::Builder::new().spawn(embed));
            receiver
        });
    }

    /// `None` at the deadline, or if the model is missing or damaged: words alone then decide.
    pub fn finish(&self, text: &str) -> Option<Encoded> {
        let wait = || {
            self.start(text);
            let receiver = self.running.borrow_mut().remove(text)?;
            receiver.recv_timeout(self.engine.deadline.left()).ok()
        };
        self.finished.borrow_mut().entry(text.to_owned()).or_insert_with(wait).clone()
    }
}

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

    /// Starts to embed a text on a new thread, unless a thread for that text is running already.
    pub fn start(&self, text: &str) {
        let mut running = self.running.borrow_mut();
        if running.contains_key(text) {
            return;
        }
        let (sender, receiver) = mpsc::channel();
        running.insert(text.to_owned(), receiver);
        let encoders = Arc::clone(self.engine.encoders());
        let text = text.to_owned();
        // Any failure drops the sender, which `finish` sees as a missing embedding.
        let _ = std::thread::Builder::new().spawn(move || {
            if let Some((_, encoder)) = encoders.in_use()
                && let Ok(encoded) = encoder.embed(&text)
            {
                let _ = sender.send(encoded);
            }
        });
    }

    /// Waits for a text's embedding. Returns `None` at the deadline or if the model is missing or damaged,
    /// and the caller then goes by words alone.
    pub fn finish(&self, text: &str) -> Option<Encoded> {
        let wait = || {
            self.start(text);
            let receiver = self.running.borrow_mut().remove(text)?;
            receiver.recv_timeout(self.engine.deadline.left()).ok()
        };
        self.finished.borrow_mut().entry(text.to_owned()).or_insert_with(wait).clone()
    }
}

//! Reads all of a repository's files into one set of notes.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Result, ensure};

use super::find::{Form, Found};
use super::note::Note;
use super::{decision, rules};
use crate::engine::Engine;
use crate::sys::files;
use crate::text::{published, with_unix_lines};

const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_NOTES: usize = 5000;

#[derive(Default)]
pub struct Reading {
    /// Each note with its key, in the order of the files.
    pub notes: Vec<(String, Note)>,
    /// The name of each file that could not be read, with the reason.
    pub unread: Vec<(String, anyhow::Error)>,
    places: HashMap<String, usize>,
}

fn text_of(engine: &Engine, file: &Path) -> Result<String> {
    ensure!(files::size(file) <= MAX_FILE_BYTES, "it is over the limit of 1 MB; split it up");
    let text = with_unix_lines(&files::read_text(file)?.unwrap_or_default());
    ensure!(!text.contains('\0'), "it is not a text file");
    published::check_is_merged(&text)?;
    // A secret may span several lines, which would become several notes.
    Ok(engine.redactor()?.clean(&text))
}

impl Reading {
    pub fn of(engine: &Engine, found: &[Found]) -> Self {
        let mut reading = Self::default();
        let mut accepted = Vec::new();
        let mut superseded = Vec::new();
        for file in found {
            let read = text_of(engine, &file.path).and_then(|text| {
                if file.form == Form::Rules {
                    return reading.add_all(rules::read(engine.store()?, &file.name, &text)?);
                }
                let record = decision::read(&file.name, &text, engine.zone())?;
                superseded.extend(record.supersedes.iter().map(|number| (file.path.parent(), *number)));
                accepted.extend(record.note.map(|note| (file, note)));
                Ok(())
            });
            if let Err(error) = read {
                reading.unread.push((file.name.clone(), error));
            }
        }
        // A record's status is not always changed when a later one replaces it.
        for (file, note) in accepted {
            let number = decision::number_in(&file.path.file_name().unwrap_or_default().to_string_lossy());
            if number.is_none_or(|number| !superseded.contains(&(file.path.parent(), number)))
                && let Err(error) = reading.add_all(vec![note])
            {
                reading.unread.push((file.name.clone(), error));
            }
        }
        reading
    }

    fn add_all(&mut self, notes: Vec<Note>) -> Result<()> {
        ensure!(
            self.notes.len() + notes.len() <= MAX_NOTES,
            "with it, the repository is over the limit of {MAX_NOTES} notes"
        );
        for note in notes {
            let mut key = note.key();
            if let Some(place) = self.places.get(&key) {
                if self.notes[*place].1.absorb(&note) {
                    continue;
                }
                key += &format!("-{:x}", crate::model::stable_hash(&note.files[0]));
            }
            if !self.places.contains_key(&key) {
                self.places.insert(key.clone(), self.notes.len());
                self.notes.push((key, note));
            }
        }
        Ok(())
    }
}

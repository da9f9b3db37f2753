//! A model of the user's choice, run in a child process.
//!
//! While a library loads, glibc blocks every thread that first uses a thread-local, so a stalled ONNX
//! Runtime in this process would stop a hook's watchdog too.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;

use anyhow::{Context, Result, anyhow, ensure};

use super::Encoded;
use crate::model::stable_hash;
use crate::sys::files;

/// The files that a model's repository must have. [`POOLING_FILE`] is optional.
pub const FILES: [&str; 5] =
    ["tokenizer.json", "config.json", "special_tokens_map.json", "tokenizer_config.json", "onnx/model.onnx"];
pub const POOLING_FILE: &str = "1_Pooling/config.json";
pub(super) const MAX_TOKENS: usize = 256;

pub(super) fn weights_file(folder: &Path) -> PathBuf {
    let file = folder.join("model.onnx");
    if file.exists() { file } else { folder.join("onnx/model.onnx") }
}

/// The base name of the model's files. New weights in the same folder give a new name, since they are another
/// model.
pub fn stem(name: &str) -> String {
    // This text is hashed into the names of stored files, so its spelling must never change.
    let mut version = "None".to_owned();
    if Path::new(name).is_absolute() {
        let file = weights_file(Path::new(name));
        let modified = files::modified(&file).map_or("None".to_owned(), |at| format!("Some(Time({}))", at.0));
        version = format!("Some(({}, {modified}))", files::size(&file));
    }
    format!("onnx-{:016x}.1", stable_hash(&format!("{name} {version}")))
}

pub struct Onnx {
    pub(super) folder: PathBuf,
    runtime: Option<PathBuf>,
    references: Option<memmap2::Mmap>,
    worker: Mutex<Option<Worker>>,
}

impl Onnx {
    /// `name` is a folder, or a Hugging Face repository whose files are kept under `models`.
    pub(super) fn new(name: &str, models: &Path, runtime: Option<PathBuf>) -> Self {
        let folder = if Path::new(name).is_absolute() { name.into() } else { models.join(stem(name)) };
        Self { folder, runtime, references: None, worker: Mutex::new(None) }
    }

    pub(super) fn with_references(self, file: &Path) -> Result<Self> {
        Ok(Self { references: Some(files::map(file)?), ..self })
    }

    pub(super) fn references(&self) -> &[u8] {
        self.references.as_deref().unwrap_or_default()
    }

    pub(super) fn embed(&self, text: &str) -> Result<Encoded> {
        let mut worker = self.worker.lock().map_err(|_| anyhow!("ONNX Runtime has failed"))?;
        let mut running = match worker.take() {
            Some(running) => running,
            None => Worker::start(self)?,
        };
        let vector = running.ask(crate::text::head(text, 64 * MAX_TOKENS))?;
        *worker = Some(running);
        ensure!(!vector.is_empty(), "the model gave no usable vector");
        Ok(Encoded::from_vector(&vector, &[]))
    }
}

struct Worker(Child);

impl Worker {
    fn start(model: &Onnx) -> Result<Self> {
        let mut command = Command::new(crate::sys::process::own_program()?);
        command.arg("onnx-worker").arg(&model.folder).args(&model.runtime);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        Ok(Self(command.spawn().context("cannot start the process that runs the model")?))
    }

    fn ask(&mut self, text: &str) -> Result<Vec<f32>> {
        let (input, output) = self.0.stdin.as_mut().zip(self.0.stdout.as_mut()).context("it has no pipes")?;
        let mut reply = String::new();
        writeln!(input, "{}", serde_json::to_string(text)?)?;
        BufReader::new(output).read_line(&mut reply)?;
        let reply: Result<Vec<f32>, String> =
            serde_json::from_str(&reply).context("ONNX Runtime has failed")?;
        reply.map_err(anyhow::Error::msg)
    }
}

impl Drop for Worker {
    /// Waiting closes the child's input, which makes the child exit.
    fn drop(&mut self) {
        let _ = self.0.wait();
    }
}

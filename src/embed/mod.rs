//! Sentence encoders: built-in ones that a cold process maps and runs in a few milliseconds, and
//! any ONNX model through fastembed.

mod bert;
mod embedding;
mod install;
mod kernel;
mod mapped;
mod math;
mod onnx;
pub mod onnx_worker;
mod pack;
mod packed;
#[cfg(test)]
mod parity;
pub mod provider;
mod tokenizer;

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

pub use embedding::{Embedding, Encoded, Signs};
pub use kernel::Kernel;
pub use mapped::Mapped;

use crate::config::{Config, Paths, keys};
use crate::text::intent::{self, Intent};
use onnx::Onnx;
use provider::Service;

crate::model::named_enum! {
    Model "model" {
        Granite = "granite-embedding-107m-multilingual",
        /// The first release's model. It stands in until `pmb warmup` has fetched Granite.
        Former = "paraphrase-multilingual-MiniLM-L12-v2",
        Reranker = "ms-marco-MiniLM-L6-v2",
        /// Whichever `embedding.model` names.
        Custom = "custom",
    }
}

/// Granite's cosines start at about this, where those of most models start at 0.
const GRANITE_FLOOR: f32 = 0.4;

pub fn granite_similarity(cosine: f32) -> f32 {
    (cosine - GRANITE_FLOOR) / (1.0 - GRANITE_FLOOR)
}

fn background_notes() -> impl Iterator<Item = &'static str> {
    crate::text::rule_lines(include_str!("../../rules/background.txt"))
}

/// The *references* are embedded once, when a model is installed: first the background notes, then the
/// intents' anchors.
fn reference_texts() -> impl Iterator<Item = &'static str> {
    background_notes().chain(intent::anchors().map(|(_, sentence)| sentence))
}

fn embed_references(embed: impl Fn(&str) -> Result<Encoded>) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for text in reference_texts() {
        bytes.extend_from_slice(embed(text)?.bytes());
    }
    Ok(bytes)
}

pub enum Encoder {
    Mapped(Mapped),
    Onnx(Onnx),
    /// A provider, with the mapped embeddings of the reference texts.
    Remote(Arc<Service>, memmap2::Mmap),
}

impl Encoder {
    pub fn embed(&self, text: &str) -> Result<Encoded> {
        match self {
            Self::Mapped(model) => model.embed(text, Kernel::best()),
            Self::Onnx(model) => model.embed(text),
            Self::Remote(service, _) => service.embed_query(text),
        }
    }

    /// Embeds memories. A provider is told that these are documents, and not queries.
    pub fn embed_all(&self, texts: &[&str]) -> Result<Vec<Encoded>> {
        match self {
            Self::Remote(service, _) => service.embed_all(texts),
            _ => texts.par_iter().map(|text| self.embed(text)).collect(),
        }
    }

    /// Whether a hook can afford to wait for this encoder.
    pub fn is_quick(&self) -> bool {
        matches!(self, Self::Mapped(_))
    }

    pub fn mapped(&self) -> Option<&Mapped> {
        match self {
            Self::Mapped(model) => Some(model),
            _ => None,
        }
    }

    pub fn is_granite(&self) -> bool {
        self.mapped().is_some_and(|mapped| mapped.model == Model::Granite)
    }

    /// Puts a cosine on the scale of the settings, which starts at 0 whatever the model.
    pub fn similarity(&self, cosine: f32) -> f32 {
        if self.is_granite() { granite_similarity(cosine) } else { cosine }
    }

    /// The point that is subtracted from a vector before its signs are taken. Granite's vectors have so much
    /// in common that their own signs would mostly agree. The centre is empty for the other models.
    pub fn centre(&self) -> Vec<f32> {
        if self.is_granite() { embedding::mean(self.references()) } else { Vec::new() }
    }

    fn references(&self) -> impl Iterator<Item = Embedding<'_>> {
        Embedding::read_all(match self {
            Self::Mapped(model) => model.references(),
            Self::Onnx(model) => model.references(),
            Self::Remote(_, references) => references,
        })
    }

    /// Built-in notes on unrelated topics, which a small store's memories are measured against.
    pub fn background(&self) -> impl Iterator<Item = Embedding<'_>> {
        self.references().take(background_notes().count())
    }

    pub fn anchors(&self) -> impl Iterator<Item = (Intent, Embedding<'_>)> {
        intent::anchors().map(|(intent, _)| intent).zip(self.references().skip(background_notes().count()))
    }
}

/// The models, each opened on first use. Without one, recall is by words alone.
pub struct Encoders {
    folder: PathBuf,
    is_custom: bool,
    service: Option<Arc<Service>>,
    model_name: String,
    runtime: Option<PathBuf>,
    opened: [OnceLock<Option<Encoder>>; Model::ALL.len()],
}

impl Encoders {
    pub fn new(paths: &Paths, config: &Config) -> Self {
        let runtime = config.get(keys::ONNX_RUNTIME);
        let name = config.get(keys::EMBEDDING_MODEL);
        Self {
            folder: paths.models.clone(),
            is_custom: !["builtin", "sentence-transformers"].contains(&&*config.get(keys::EMBEDDING_BACKEND)),
            service: Service::for_embedding(config).map(Arc::new),
            model_name: if name.starts_with('~') { paths.expand(&name).display().to_string() } else { name },
            runtime: (!runtime.is_empty()).then(|| paths.expand(&runtime)),
            opened: Default::default(),
        }
    }

    /// The model that the settings choose for embedding memories.
    pub fn chosen(&self) -> Model {
        if self.is_custom {
            Model::Custom
        } else if self.model_name.ends_with(Model::Former.name()) {
            Model::Former
        } else {
            Model::Granite
        }
    }

    /// The chosen model, or the former one on an upgraded install that has nothing else yet.
    pub fn in_use(&self) -> Option<(Model, &Encoder)> {
        let chosen = self.chosen();
        match self.get(chosen) {
            Some(encoder) => Some((chosen, encoder)),
            None if chosen == Model::Granite => Some((Model::Former, self.get(Model::Former)?)),
            None => None,
        }
    }

    pub fn check_settings(&self) -> Result<()> {
        let name = &self.model_name;
        ensure!(
            self.is_custom || name.ends_with(self.chosen().name()),
            "the built-in back end cannot run {name}; set embedding.backend to fastembed, or reset embedding.model"
        );
        Ok(())
    }

    pub fn name(&self, model: Model) -> &str {
        if model == Model::Custom {
            self.service.as_ref().map_or(&self.model_name, |service| &service.model)
        } else {
            model.name()
        }
    }

    pub fn service(&self) -> Option<&Service> {
        self.service.as_deref()
    }

    /// Names a model's files and its vectors, so that those of two models never meet.
    /// Raise the number when a built-in model's vectors change.
    pub fn stem(&self, model: Model) -> String {
        match (model, &self.service) {
            (Model::Custom, Some(service)) => {
                format!("remote-{:016x}.1", crate::model::stable_hash(&service.identity()))
            }
            (Model::Custom, None) => onnx::stem(&self.model_name),
            _ => format!("{model}.1"),
        }
    }

    pub fn file(&self, model: Model) -> PathBuf {
        self.folder.join(format!("{}.pmb", self.stem(model)))
    }

    pub fn open(&self, model: Model) -> Result<Encoder> {
        let open = || -> Result<Encoder> {
            let encoder = match model {
                Model::Custom if let Some(service) = &self.service => {
                    Encoder::Remote(service.clone(), crate::sys::files::map(&self.file(model))?)
                }
                Model::Custom => Encoder::Onnx(self.onnx().with_references(&self.file(model))?),
                _ => Encoder::Mapped(Mapped::open(model, &self.file(model))?),
            };
            let expected = if model == Model::Reranker {
                0
            } else {
                background_notes().count() + intent::anchors().count()
            };
            ensure!(
                encoder.references().count() == expected,
                "it is cut short, damaged or from another version"
            );
            Ok(encoder)
        };
        open().with_context(|| format!("cannot use the model {}", self.file(model).display()))
    }

    fn onnx(&self) -> Onnx {
        Onnx::new(&self.model_name, &self.folder, self.runtime.clone())
    }

    pub fn get(&self, model: Model) -> Option<&Encoder> {
        self.opened[model as usize].get_or_init(|| self.open(model).ok()).as_ref()
    }
}

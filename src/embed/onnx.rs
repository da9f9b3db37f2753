//! A model of the user's choice, run by fastembed on an ONNX Runtime that is loaded only then.

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result, anyhow, ensure};
use fastembed::{InitOptionsUserDefined, Pooling, TextEmbedding, TokenizerFiles, UserDefinedEmbeddingModel};
use ort::environment::Environment;

use super::Encoded;
use crate::model::stable_hash;
use crate::sys::files;

/// What a hub must have, and what it may have.
pub const FILES: [&str; 5] =
    ["tokenizer.json", "config.json", "special_tokens_map.json", "tokenizer_config.json", "onnx/model.onnx"];
pub const POOLING_FILE: &str = "1_Pooling/config.json";
const MAX_TOKENS: usize = 256;

fn weights_file(folder: &Path) -> PathBuf {
    Some(folder.join("model.onnx"))
        .filter(|file| file.exists())
        .unwrap_or_else(|| folder.join("onnx/model.onnx"))
}

/// Other weights in the same folder are another model.
pub fn stem(name: &str) -> String {
    let weights = Path::new(name).is_absolute().then(|| weights_file(Path::new(name)));
    let version = weights.map(|file| (files::size(&file), files::modified(&file)));
    format!("onnx-{:016x}.1", stable_hash(&format!("{name} {version:?}")))
}

pub struct Onnx {
    pub(super) folder: PathBuf,
    runtime: Option<PathBuf>,
    references: Option<memmap2::Mmap>,
    session: Mutex<Option<Box<TextEmbedding>>>,
}

impl Onnx {
    /// `name` is a folder, or a repository of the hub that is kept under `models`.
    pub(super) fn new(name: &str, models: &Path, runtime: Option<PathBuf>) -> Self {
        let folder = if Path::new(name).is_absolute() { name.into() } else { models.join(stem(name)) };
        Self { folder, runtime, references: None, session: Mutex::new(None) }
    }

    pub(super) fn with_references(self, file: &Path) -> Result<Self> {
        Ok(Self { references: Some(files::map(file)?), ..self })
    }

    pub(super) fn references(&self) -> &[u8] {
        self.references.as_deref().unwrap_or_default()
    }

    /// ONNX Runtime allows one in a process.
    fn environment(&self) -> Result<Environment> {
        static SHARED: Mutex<Option<Environment>> = Mutex::new(None);
        let mut shared = SHARED.lock().map_err(|_| anyhow!("ONNX Runtime has failed"))?;
        if let Some(environment) = &*shared {
            return Ok(environment.clone());
        }
        let usual = format!("{}onnxruntime{}", std::env::consts::DLL_PREFIX, std::env::consts::DLL_SUFFIX);
        let runtime = self.runtime.clone().or_else(|| std::env::var_os("ORT_DYLIB_PATH").map(PathBuf::from));
        let builder =
            ort::init_from(runtime.unwrap_or(usual.into())).map_err(|error| anyhow!("{error}")).context(
                "cannot load ONNX Runtime; install it and set embedding.onnx_runtime to its library file",
            )?;
        Ok(shared.insert(builder.with_telemetry(false).build()?).clone())
    }

    fn load(&self) -> Result<TextEmbedding> {
        let environment = self.environment()?;
        let read =
            |file: PathBuf| std::fs::read(&file).with_context(|| format!("cannot read {}", file.display()));
        let [tokenizer, config, special, tokenizer_config, _] = FILES.map(|name| self.folder.join(name));
        let tokenizer = TokenizerFiles {
            tokenizer_file: read(tokenizer)?,
            config_file: read(config)?,
            special_tokens_map_file: read(special)?,
            tokenizer_config_file: read(tokenizer_config)?,
        };
        let pooling: serde_json::Value =
            serde_json::from_slice(&read(self.folder.join(POOLING_FILE)).unwrap_or_default())
                .unwrap_or_default();
        let pooling = if pooling["pooling_mode_cls_token"] == true { Pooling::Cls } else { Pooling::Mean };
        let model = UserDefinedEmbeddingModel::new(read(weights_file(&self.folder))?, tokenizer)
            .with_pooling(pooling);
        Ok(TextEmbedding::try_new_from_user_defined(
            model,
            InitOptionsUserDefined::new().with_environment(environment).with_max_length(MAX_TOKENS),
        )?)
    }

    pub(super) fn embed(&self, text: &str) -> Result<Encoded> {
        let mut session = self.session.lock().map_err(|_| anyhow!("ONNX Runtime has failed"))?;
        let model = match &mut *session {
            Some(model) => model,
            none => none.insert(Box::new(self.load()?)),
        };
        let vector = model.embed([crate::text::head(text, 64 * MAX_TOKENS)], None)?.pop().unwrap_or_default();
        ensure!(
            !vector.is_empty() && vector.iter().all(|value| value.is_finite()),
            "the model gave no usable vector"
        );
        Ok(Encoded::from_vector(&vector, &[]))
    }
}

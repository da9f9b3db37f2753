//! Gets the published files of a model and packs them.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{Encoder, Model, pack};
use crate::net;
use crate::sys::{deadline::Deadline, files, lock};

/// Told the bytes of a download so far, and in all.
pub type Progress<'a> = &'a dyn Fn(u64, u64);

pub(super) struct Published {
    pub name: &'static str,
    size: u64,
    sha256: &'static str,
}

/// The pinned revision, its tokenizer and its weights.
pub(super) fn published(model: Model) -> (&'static str, [Published; 2]) {
    let files = |tokenizer: (u64, &'static str), weights: (u64, &'static str)| {
        [("tokenizer.json", tokenizer), ("model.safetensors", weights)]
            .map(|(name, (size, sha256))| Published { name, size, sha256 })
    };
    match model {
        Model::Multilingual => (
            "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
            files(
                (9_081_518, "2c3387be76557bd40970cec13153b3bbf80407865484b209e655e5e4729076b8"),
                (470_641_600, "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b"),
            ),
        ),
        Model::English => (
            "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
            files(
                (466_247, "be50c3628f2bf5bb5e3a7f17b1f74611b2561a3a27eeab05e5aa30f411572037"),
                (90_868_376, "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db"),
            ),
        ),
    }
}

impl Published {
    pub(super) fn fetch(&self, model: Model, folder: &Path, progress: Progress) -> Result<PathBuf> {
        let hub = std::env::var("HF_ENDPOINT").ok().filter(|hub| !hub.is_empty());
        let hub = hub.as_deref().unwrap_or("https://huggingface.co").trim_end_matches('/');
        let url = format!("{hub}/sentence-transformers/{model}/resolve/{}/{}", published(model).0, self.name);
        let target = folder.join(self.name);
        net::download(&url, &target, self.size, self.sha256, &|done| progress(done, self.size))?;
        Ok(target)
    }
}

/// `from`, or its subfolder named after the model, if that holds this model's weights.
fn local_copy(model: Model, from: &Path) -> Option<PathBuf> {
    let [_, weights] = published(model).1;
    let folders = [from.join(model.name()), from.to_owned()];
    folders.into_iter().find(|folder| files::size(&folder.join(weights.name)) == weights.size)
}

/// Makes sure that the packed model is in `folder`. False if `from` is given and lacks it.
pub fn install(model: Model, folder: &Path, from: Option<&Path>, progress: Progress) -> Result<bool> {
    let is_ready = || Encoder::open(model, folder).is_ok();
    if is_ready() {
        return Ok(true);
    }
    let _lock = lock::acquire(&folder.join(".lock"), Deadline::NONE)?;
    if is_ready() {
        return Ok(true);
    }
    let (sources, downloads) = (published(model).1, folder.join(format!("{model}.download")));
    let source = match from.map(|from| local_copy(model, from)) {
        Some(None) => return Ok(false),
        Some(Some(local)) => {
            sources.iter().try_for_each(|file| net::verify(&local.join(file.name), file.sha256))?;
            local
        }
        None => {
            (sources.iter().try_for_each(|file| file.fetch(model, &downloads, progress).map(drop)))
                .with_context(|| {
                    format!(
                        "cannot get {model}; run `pmb warmup` again to resume, or use `pmb warmup --from DIR`"
                    )
                })?;
            downloads.clone()
        }
    };
    pack::pack(&source.join(sources[0].name), &source.join(sources[1].name), &model.file(folder))?;
    files::remove_if_present(&downloads)?;
    Ok(true)
}

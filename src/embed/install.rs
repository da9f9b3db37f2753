//! Gets the published files of a model and makes it ready for use.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::{Encoders, Mapped, Model, onnx, pack};
use crate::net::{self, Expected};
use crate::sys::{deadline::Deadline, files, lock};

/// A callback that is given the bytes downloaded so far, and the total.
pub type Progress<'a> = &'a dyn Fn(u64, u64);

const FILES: [&str; 2] = ["tokenizer.json", "model.safetensors"];

/// A built-in model at a pinned revision, with the size and checksum of each of [`FILES`].
pub(super) struct Published {
    pub(super) model: Model,
    owner: &'static str,
    revision: &'static str,
    files: [(u64, &'static str); 2],
}

pub(super) const PUBLISHED: [Published; 3] = [
    Published {
        model: Model::Former,
        owner: "sentence-transformers",
        revision: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
        files: [
            (9_081_518, "2c3387be76557bd40970cec13153b3bbf80407865484b209e655e5e4729076b8"),
            (470_641_600, "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b"),
        ],
    },
    Published {
        model: Model::Granite,
        owner: "ibm-granite",
        revision: "d6cffd338414d6a1c1f5decfad5fec62eebc90d5",
        files: [
            (9_081_382, "7fc9e475f2ac473f070052d92b0c46ec2b91d9cd672935feb6fd837a65d33f78"),
            (214_000_232, "ae6f20cc5dc433041118c900b652d87532e1335dade78c37765f0b94d1161283"),
        ],
    },
    Published {
        model: Model::Reranker,
        owner: "cross-encoder",
        revision: "233902d25c440f23af6f7d6e94d2946bac0bee0a",
        files: [
            (711_396, "d241a60d5e8f04cc1b2b3e9ef7a4921b27bf526d9f6050ab90f9267a1f9e5c66"),
            (90_870_598, "821d1aa69520101d6e0737f78a042ae25b19e5cb9160701909d10434f4aeb0ae"),
        ],
    },
];

fn address(repository: &str, revision: &str, file: &str) -> String {
    let hub = std::env::var("HF_ENDPOINT").ok().filter(|hub| !hub.is_empty());
    let hub = hub.as_deref().unwrap_or("https://huggingface.co").trim_end_matches('/');
    format!("{hub}/{repository}/resolve/{revision}/{file}")
}

impl Published {
    /// Downloads one of [`FILES`].
    pub(super) fn fetch(&self, file: usize, folder: &Path, progress: Progress) -> Result<PathBuf> {
        let url = address(&format!("{}/{}", self.owner, self.model), self.revision, FILES[file]);
        let ((size, sha256), target) = (self.files[file], folder.join(FILES[file]));
        net::download(&url, &target, &Expected { size, sha256: Some(sha256.to_owned()) }, &|done| {
            progress(done, size)
        })?;
        Ok(target)
    }

    /// Downloads all of [`FILES`], with one count of the progress.
    fn fetch_all(&self, folder: &Path, progress: Progress) -> Result<()> {
        let total = self.files.iter().map(|(size, _)| size).sum();
        let mut finished = 0;
        for (file, (size, _)) in self.files.iter().enumerate() {
            progress(finished, total);
            self.fetch(file, folder, &|done, _| progress(finished + done, total))?;
            finished += size;
        }
        Ok(())
    }

    /// `from`, or its subfolder named after the model, if that holds this model's weights.
    fn local_copy(&self, from: &Path) -> Option<PathBuf> {
        let folders = [from.join(self.model.name()), from.to_owned()];
        folders.into_iter().find(|folder| files::size(&folder.join(FILES[1])) == self.files[1].0)
    }
}

impl Encoders {
    /// Makes sure that a model is ready. Returns false if `from` is given and lacks the model.
    pub fn install(&self, model: Model, from: Option<&Path>, progress: Progress) -> Result<bool> {
        let is_there = self.provide(model, from, progress)?;
        if is_there && model != Model::Custom {
            Mapped::warm(&self.file(model))?;
        }
        Ok(is_there)
    }

    fn provide(&self, model: Model, from: Option<&Path>, progress: Progress) -> Result<bool> {
        if self.open(model).is_ok() {
            return Ok(true);
        }
        let _lock = lock::acquire(&self.folder.join(".lock"), Deadline::NONE)?;
        if self.open(model).is_ok() {
            return Ok(true);
        }
        let Some(published) = PUBLISHED.iter().find(|published| published.model == model) else {
            ensure!(from.is_none(), "--from is for the built-in models; set embedding.model to the folder");
            self.install_custom(progress).with_context(|| format!("cannot install {}", self.name(model)))?;
            return Ok(true);
        };
        let downloads = self.folder.join(format!("{model}.download"));
        let source = if let Some(from) = from {
            let Some(local) = published.local_copy(from) else { return Ok(false) };
            for (name, (_, sha256)) in FILES.iter().zip(published.files) {
                net::verify(&local.join(name), sha256)?;
            }
            local
        } else {
            published.fetch_all(&downloads, progress).with_context(|| {
                format!("cannot get {model}; run `pmb warmup` to resume, or `pmb warmup --from DIR` without a network")
            })?;
            downloads.clone()
        };
        // What an interrupted packing leaves behind goes with the downloads next time.
        let packed = downloads.join("packed");
        pack::pack(model, &source.join(FILES[0]), &source.join(FILES[1]), &packed)?;
        let file = self.file(model);
        std::fs::rename(packed, &file).with_context(|| format!("cannot write {}", file.display()))?;
        files::remove_if_present(&downloads)?;
        Ok(true)
    }

    /// Embedding the references also proves that the model runs.
    fn install_custom(&self, progress: Progress) -> Result<()> {
        if let Some(service) = self.service() {
            let references = service.embed_all(&super::reference_texts().collect::<Vec<_>>())?;
            return files::write_atomic(
                &self.file(Model::Custom),
                &references.iter().flat_map(|encoded| encoded.bytes()).copied().collect::<Vec<_>>(),
            );
        }
        let model = self.onnx();
        if !Path::new(&self.model_name).is_absolute() {
            self.download_onnx(&model.folder, progress)?;
        }
        files::write_atomic(&self.file(Model::Custom), &super::embed_references(|text| model.embed(text))?)
    }

    fn download_onnx(&self, folder: &Path, progress: Progress) -> Result<()> {
        for name in onnx::FILES.into_iter().chain([onnx::POOLING_FILE]) {
            let target = folder.join(name);
            if target.exists() {
                continue;
            }
            let url = address(&self.model_name, "main", name);
            if let Some(expected) = net::inquire(&url)? {
                net::download(&url, &target, &expected, &|done| progress(done, expected.size))?;
            } else {
                ensure!(
                    name == onnx::POOLING_FILE,
                    "there is no {url}; name a repository with an ONNX export"
                );
            }
        }
        Ok(())
    }
}

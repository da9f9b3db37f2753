//! `export`.

use std::io::{BufWriter, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::App;
use crate::backup::export::{self, Format};
use crate::config::own_files;
use crate::model::{Kind, Scope};
use crate::store::Access;
use crate::sys::files;

#[derive(Args)]
pub struct Export {
    /// jsonl (which import reads back whole), json or markdown [default: markdown]
    #[arg(short, long)]
    format: Option<Format>,
    /// Write to this file, not to stdout. Only an earlier export is replaced
    #[arg(short, long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Only these kinds, with commas
    #[arg(long = "kind", visible_alias = "type", value_name = "KIND", value_delimiter = ',')]
    kinds: Vec<Kind>,
    /// Only this project's memories, by its name or folder
    #[arg(long)]
    project: Option<String>,
    /// Add the turns of the conversations. This writes jsonl
    #[arg(long)]
    conversations: bool,
}

impl Export {
    pub fn run(self, app: &App) -> Result<()> {
        let context = app.context(Access::Read)?;
        let scope = match &self.project {
            Some(name) => {
                let place = context.place(name)?;
                let is_known = match place.project_id() {
                    Some(id) => context.engine.store()?.project(&id)?.is_some(),
                    None => true,
                };
                ensure!(is_known, "there is no project {name:?}; `pmb projects` lists them");
                place.scope()
            }
            None => Scope::All,
        };
        let by_ending = self.out.as_ref().and_then(|out| out.extension()?.to_str()?.parse().ok());
        let usual = if app.json { Format::Json } else { Format::Markdown };
        let format =
            self.format.or(by_ending).unwrap_or(if self.conversations { Format::Jsonl } else { usual });
        ensure!(
            !self.conversations || format == Format::Jsonl,
            "conversations cannot be written as {format}; add --format jsonl"
        );
        let write = |out: &mut dyn Write| {
            let mut out = BufWriter::new(out);
            export::export(&context.engine, format, &scope, &self.kinds, &mut out)?;
            if self.conversations {
                export::export_turns(&context.engine, &scope, &mut out)?;
            }
            Ok(out.flush()?)
        };
        let Some(path) = &self.out else { return write(&mut std::io::stdout().lock()) };
        let target = files::resolve(path);
        let store = files::resolve(&app.paths.store());
        ensure!(
            !target.to_string_lossy().starts_with(&*store.to_string_lossy()),
            "that is the store itself; choose another file"
        );
        ensure!(
            !own_files::is_reserved(&files::resolve(&app.paths.home), &target),
            "pmb needs {} for something else; choose another file",
            path.display()
        );
        ensure!(
            !path.is_file() || export::may_be_replaced(path),
            "{} is not an earlier export, so it was left alone; choose another file, or delete it first",
            path.display()
        );
        if path.exists() && !path.is_file() {
            return write(
                &mut std::fs::File::create(path)
                    .with_context(|| format!("cannot write {}", path.display()))?,
            );
        }
        files::replace(path, |file| write(file))
    }
}

//! A project's source files and commits as memories.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use anyhow::Result;
use serde::Serialize;
use serde_json::json;
use tree_sitter_tags::{TagsConfiguration, TagsContext};

use super::sink::{Ready, Report, Sink};
use crate::engine::{Engine, Place};
use crate::model::{Kind, Memory, Origin, Time, stable_hash};
use crate::record::{self, Checked};
use crate::session::topics::language;
use crate::sys::{files, tree};
use crate::text::{safe, shorten};

/// Larger source files are generated.
const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_NAMED: usize = 300;

#[derive(Default)]
struct Grammars([OnceCell<Option<TagsConfiguration>>; 6]);

impl Grammars {
    fn get(&self, language: &str, path: &str) -> Option<&TagsConfiguration> {
        let both = || [tree_sitter_typescript::TAGS_QUERY, tree_sitter_javascript::TAGS_QUERY].concat();
        let (slot, grammar, query) = match language {
            "rust" => (0, tree_sitter_rust::LANGUAGE, tree_sitter_rust::TAGS_QUERY.to_owned()),
            "python" => (1, tree_sitter_python::LANGUAGE, tree_sitter_python::TAGS_QUERY.to_owned()),
            "go" => (2, tree_sitter_go::LANGUAGE, tree_sitter_go::TAGS_QUERY.to_owned()),
            "javascript" => {
                (3, tree_sitter_javascript::LANGUAGE, tree_sitter_javascript::TAGS_QUERY.to_owned())
            }
            "typescript" if path.ends_with('x') => (4, tree_sitter_typescript::LANGUAGE_TSX, both()),
            "typescript" => (5, tree_sitter_typescript::LANGUAGE_TYPESCRIPT, both()),
            _ => return None,
        };
        self.0[slot].get_or_init(|| TagsConfiguration::new(grammar.into(), &query, "").ok()).as_ref()
    }

    /// Each name that the file defines, with its line.
    fn symbols(&self, language: &str, path: &str, source: &str) -> Vec<String> {
        let mut context = TagsContext::new();
        let tags = self
            .get(language, path)
            .and_then(|grammar| context.generate_tags(grammar, source.as_bytes(), None).ok());
        let defined = tags.into_iter().flat_map(|(tags, _)| tags).flatten().filter(|tag| tag.is_definition);
        defined
            .filter_map(|tag| {
                Some(format!("{} (line {})", source.get(tag.name_range)?, tag.span.start.row + 1))
            })
            .take(MAX_NAMED)
            .collect()
    }
}

/// The first line of the comment or heading that a file starts with.
fn purpose(source: &str) -> Option<String> {
    let first = source.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with("#!"))?;
    let text = ["//!", "///", "//", "# ", "\"\"\"", "/**", "/*", "-- "]
        .iter()
        .find_map(|mark| first.strip_prefix(mark))?;
    Some(shorten(&safe::one_line(text.trim_end_matches(['"', '*', '/'])), 160))
        .filter(|text| !text.is_empty())
}

fn describe(grammars: &Grammars, path: &str, language: &str, source: &str) -> Memory {
    let (symbols, purpose, lines) =
        (grammars.symbols(language, path, source), purpose(source), source.lines().count());
    let imports = source
        .lines()
        .filter(|line| ["use ", "import ", "from ", "#include "].iter().any(|word| line.starts_with(word)));
    let imports: Vec<String> =
        imports.take(20).map(|line| shorten(line.trim_end_matches(';'), 100)).collect();
    let mut parts = vec![format!("{path} ({language}, {lines} lines)")];
    parts.extend(purpose.clone());
    parts.extend((!symbols.is_empty()).then(|| format!("Defines {}", symbols.join(", "))));
    parts.extend((!imports.is_empty()).then(|| imports.join("; ")));
    let mut memory = Memory::new(Kind::Code, parts.join("\n"), Origin::Import);
    let facts = json!({"files": [path], "language": language, "loc": lines, "symbols": symbols.len(), "purpose": purpose, "version": stable_hash(source) >> 11});
    memory.metadata = facts.as_object().cloned().unwrap_or_default();
    memory
}

#[derive(Default, Serialize)]
pub struct Indexed {
    pub n_files_seen: usize,
    pub n_indexed: usize,
    /// Unchanged since the last run.
    pub n_skipped: usize,
    /// Empty, too large or not text.
    pub n_low_signal_skipped: usize,
    pub n_retired: usize,
    pub by_language: BTreeMap<&'static str, usize>,
    pub sample_files: Vec<String>,
}

pub struct Options {
    pub force: bool,
    pub dry_run: bool,
    pub max_files: usize,
    pub importance: f64,
}

/// `folder` lies in the project.
pub fn index(engine: &Engine, place: &Place, folder: &Path, options: &Options) -> Result<Indexed> {
    let start = format!("code:{:08x}:", stable_hash(&place.project_id().unwrap_or_default()) as u32);
    let known = engine.store()?.memories_with_ref_start(&start)?.into_iter();
    let mut known: HashMap<String, Memory> = known
        .filter_map(|memory| Some((memory.reference.as_ref()?[start.len()..].to_owned(), memory)))
        .collect();
    let (mut sink, mut done, grammars) =
        (Sink::new(engine, options.dry_run)?, Indexed::default(), Grammars::default());
    for entry in tree::walk(folder).filter(|entry| {
        entry.file_type().is_some_and(|kind| kind.is_file())
            && !engine.config.excludes(&engine.paths, entry.path())
    }) {
        let path = entry
            .path()
            .strip_prefix(&place.top)
            .unwrap_or(entry.path())
            .to_string_lossy()
            .replace('\\', "/");
        let Some(language) = language(&path) else { continue };
        let old = known.remove(&path);
        if done.n_files_seen >= options.max_files {
            continue;
        }
        done.n_files_seen += 1;
        let source = (files::size(entry.path()) <= MAX_FILE_BYTES)
            .then(|| files::read_text(entry.path()).ok()?)
            .flatten();
        let Some(source) = source.filter(|source| !source.trim().is_empty()) else {
            done.n_low_signal_skipped += 1;
            continue;
        };
        *done.by_language.entry(language).or_default() += 1;
        if !options.force
            && old.is_some_and(|old| old.metadata.get("version") == Some(&json!(stable_hash(&source) >> 11)))
        {
            done.n_skipped += 1;
            continue;
        }
        let mut memory = describe(&grammars, &path, language, &crate::text::redact::strip_private(&source));
        memory.metadata.insert("version".to_owned(), json!(stable_hash(&source) >> 11));
        (memory.reference, memory.project, memory.importance) =
            (Some(format!("{start}{path}")), place.project_id(), options.importance);
        memory.provenance.source = Some("project".to_owned());
        sink.add(Ready::new(Checked::new(engine, memory)?))?;
        done.n_indexed += 1;
        done.sample_files.extend((done.n_indexed <= 10).then_some(path));
    }
    sink.finish()?;
    for (_, gone) in known.iter().filter(|(path, _)| place.top.join(path).starts_with(folder)) {
        done.n_retired += 1;
        (!options.dry_run).then(|| record::retire(engine, gone)).transpose()?;
    }
    Ok(done)
}

/// The latest `most` commits after `since`.
pub fn index_history(
    engine: &Engine,
    place: &Place,
    tree: &tree::Tree,
    since: Option<Time>,
    most: usize,
) -> Result<Report> {
    let mut sink = Sink::new(engine, false)?;
    for commit in tree.history().take_while(|commit| Some(commit.at) > since).take(most) {
        let files = &commit.files[..commit.files.len().min(100)];
        let text = format!(
            "Committed: {} {}. Changed {}.",
            &commit.id[..7],
            commit.subject,
            shorten(&files.join(", "), 400)
        );
        let mut memory = Memory::new(Kind::Activity, text, Origin::Import);
        (memory.reference, memory.project, memory.created_at) =
            (Some(format!("git:{}", commit.id)), place.project_id(), commit.at);
        (memory.provenance.source, memory.provenance.author) = (Some("git".to_owned()), Some(commit.author));
        memory.metadata.extend(
            [("files", json!(files)), ("sha", json!(commit.id[..7])), ("subject", json!(commit.subject))]
                .map(|(name, value)| (name.to_owned(), value)),
        );
        sink.add(Ready { has_date: true, ..Ready::new(Checked::new(engine, memory)?) })?;
    }
    sink.finish()
}

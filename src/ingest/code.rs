//! A project's files: a memory for each file, and for each symbol or passage in it.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::path::Path;

use anyhow::Result;
use serde_json::json;

use super::symbols::{self, Symbol};
use super::tracker::{Options, Tracked, Tracker, cited, file_stamp};
use crate::engine::{Engine, Place};
use crate::model::{Kind, Memory};
use crate::session::topics::language;
use crate::sys::{files, tree};
use crate::text::{passage, redact, safe, shorten};

/// The source of the memory that describes a whole file.
pub const FILE_SOURCE: &str = "project";
/// A file that is larger, or has longer lines on average, is taken to be generated.
const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_MEAN_LINE_BYTES: usize = 400;
const MAX_PASSAGES: usize = 100;
const DATA_ENDINGS: [&str; 10] =
    [".lock", "-lock.json", "-lock.yaml", ".sum", ".jsonl", ".csv", ".tsv", ".svg", ".map", ".snap"];

fn outline(path: &str, language: &str, source: &str, symbols: &[Symbol]) -> Memory {
    let first = source.lines().find(|line| !line.trim().is_empty() && !line.starts_with("#!"));
    let purpose = first.and_then(symbols::uncommented).filter(|text| !text.is_empty());
    let purpose = purpose.map(|text| shorten(&safe::one_line(text), 160));
    let lines = source.lines().count();
    let is_import = |line: &&str| {
        ["use ", "import ", "from ", "#include "].iter().any(|word| line.starts_with(word))
            || line.contains(" = require(")
            || (language == "go" && line.starts_with("\t\"") && line.ends_with('"'))
    };
    let imports =
        source.lines().filter(is_import).take(20).map(|line| shorten(line.trim().trim_end_matches(';'), 100));
    let names: Vec<&str> = symbols.iter().take(30).map(|symbol| &*symbol.name).collect();
    let mut parts = vec![format!("{path} ({language}, {lines} lines)")];
    parts.extend(purpose.clone());
    if !symbols.is_empty() {
        parts.push(format!("Has {}", names.join(", ")));
        parts.extend(imports);
    }
    let mut memory = cited(Kind::Code, parts.join("\n"), path);
    let facts = json!({
        "files": [path],
        "language": language,
        "loc": lines,
        "symbols": symbols.len(),
        "purpose": purpose,
    });
    memory.metadata.extend(facts.as_object().cloned().unwrap_or_default());
    memory.reference = Some(String::new());
    memory.provenance.source = Some(FILE_SOURCE.to_owned());
    memory
}

fn memories(engine: &Engine, file: &Path, path: &str) -> Result<Vec<Memory>> {
    let is_binary = |error: &anyhow::Error| {
        error.downcast_ref().is_some_and(|error: &io::Error| error.kind() == io::ErrorKind::InvalidData)
    };
    let source = match files::read_text(file) {
        Err(error) if is_binary(&error) => return Ok(Vec::new()),
        text => text?.unwrap_or_default().replace("\r\n", "\n"),
    };
    if source.contains('\0')
        || source.trim().is_empty()
        || source.len() > MAX_MEAN_LINE_BYTES * source.lines().count()
    {
        return Ok(Vec::new());
    }
    let language = language(path).unwrap_or("text");
    let symbols = symbols::of(language, path, &redact::strip_private(&source)).unwrap_or_default();
    let mut memories = vec![outline(path, language, &redact::strip_private(&source), &symbols)];
    let mut namesakes: HashMap<&str, usize> = HashMap::new();
    for Symbol { name, line, signature, documentation } in &symbols {
        let text = format!("`{name}` in {path}: {signature}\n{documentation}");
        let mut memory = cited(Kind::Code, text, format!("{path}:{line}"));
        memory.metadata.insert("symbol".to_owned(), name.clone().into());
        memory.reference =
            Some(format!("{name} {}", namesakes.entry(name).and_modify(|n| *n += 1).or_default()));
        memories.push(memory);
    }
    if symbols.is_empty() {
        // The file is redacted before it is split, because a cut could leave half a secret.
        let source = engine.redactor()?.clean(&source);
        let passages = passage::split(&source).into_iter().take(MAX_PASSAGES);
        memories.extend(passages.map(|(line, text)| cited(Kind::Code, text, format!("{path}:{line}"))));
    }
    Ok(memories)
}

#[derive(Default)]
pub struct Indexed {
    pub tracked: Tracked,
    /// The number of files that hold data or secrets, are too large, or come after the limit on files.
    pub left_out: usize,
    pub by_language: BTreeMap<&'static str, usize>,
    pub sample: Vec<String>,
}

/// Indexes at most `most` files of `folder`, which lies in the project at `place`.
pub fn index(
    engine: &Engine,
    place: &Place,
    folder: &Path,
    most: usize,
    options: &Options,
) -> Result<Indexed> {
    let mut tracker = Tracker::open(engine, "code", &place.project_id().unwrap_or_default(), options)?;
    let mut done = Indexed::default();
    for entry in tree::walk(folder).filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file())) {
        let file = entry.path();
        let path = file.strip_prefix(&place.top).unwrap_or(file).to_string_lossy().replace('\\', "/");
        let is_data = DATA_ENDINGS.iter().any(|ending| path.ends_with(ending));
        let is_secret = language(&path).is_none_or(|language| ["json", "yaml", "toml"].contains(&language))
            && redact::is_secrets_file(file);
        if is_data
            || is_secret
            || files::size(file) > MAX_FILE_BYTES
            || engine.config.excludes(&engine.paths, file)
        {
            done.left_out += 1;
        } else if done.by_language.values().sum::<usize>() >= most {
            done.left_out += 1;
            tracker.leave(&path);
        } else {
            *done.by_language.entry(language(&path).unwrap_or("text")).or_default() += 1;
            tracker.part(&path, &file_stamp(file), || memories(engine, file, &path))?;
            if done.sample.len() < 10 {
                done.sample.push(path);
            }
        }
    }
    Ok(Indexed { tracked: tracker.finish(|path| place.top.join(path).starts_with(folder))?, ..done })
}

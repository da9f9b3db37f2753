//! The names that a source file defines, by tree-sitter.

use std::sync::OnceLock;

use tree_sitter_tags::{TagsConfiguration, TagsContext};

use crate::text::{safe, shorten};

const MAX_SYMBOLS: usize = 2000;
/// These queries find the definitions that the grammars' own tag queries leave out.
const MORE_RUST: &str = "(const_item name: (identifier) @name) @definition.constant
    (static_item name: (identifier) @name) @definition.constant
    (function_signature_item name: (identifier) @name) @definition.method";
const MORE_GO: &str =
    "(source_file (const_declaration (const_spec name: (identifier) @name) @definition.constant))";
const MORE_JAVASCRIPT: &str = "(export_statement (lexical_declaration
    (variable_declarator name: (identifier) @name) @definition.constant))";
const MORE_TYPESCRIPT: &str = "(type_alias_declaration name: (type_identifier) @name) @definition.type
    (enum_declaration name: (identifier) @name) @definition.type";

pub struct Symbol {
    pub name: String,
    /// Lines are counted from 1.
    pub line: usize,
    /// The text of the line that defines the symbol.
    pub signature: String,
    pub documentation: String,
}

/// Each grammar is compiled on first use, because that takes longer than reading most projects' files.
fn grammar(language: &str, path: &str) -> Option<&'static TagsConfiguration> {
    static GRAMMARS: [OnceLock<Option<TagsConfiguration>>; 6] = [const { OnceLock::new() }; 6];
    let javascript = [tree_sitter_javascript::TAGS_QUERY, MORE_JAVASCRIPT];
    let typescript = [tree_sitter_typescript::TAGS_QUERY, MORE_TYPESCRIPT, javascript[0], javascript[1]];
    let (slot, grammar, queries): (_, _, &[&str]) = match language {
        "rust" => (0, tree_sitter_rust::LANGUAGE, &[tree_sitter_rust::TAGS_QUERY, MORE_RUST]),
        "python" => (1, tree_sitter_python::LANGUAGE, &[tree_sitter_python::TAGS_QUERY]),
        "go" => (2, tree_sitter_go::LANGUAGE, &[tree_sitter_go::TAGS_QUERY, MORE_GO]),
        "javascript" => (3, tree_sitter_javascript::LANGUAGE, &javascript),
        "typescript" if path.ends_with('x') => (4, tree_sitter_typescript::LANGUAGE_TSX, &typescript),
        "typescript" => (5, tree_sitter_typescript::LANGUAGE_TYPESCRIPT, &typescript),
        _ => return None,
    };
    GRAMMARS[slot]
        .get_or_init(|| TagsConfiguration::new(grammar.into(), &queries.join("\n"), "").ok())
        .as_ref()
}

/// The words of a comment's line.
pub fn uncommented(line: &str) -> Option<&str> {
    let marks = ["//!", "///", "//", "# ", "\"\"\"", "/**", "/*", "*/", "* ", "-- "];
    let line = line.trim();
    let text =
        marks.iter().find_map(|mark| line.strip_prefix(mark)).or(["*", "#"].contains(&line).then_some(""))?;
    Some(text.trim_end_matches(['"', '*', '/']).trim())
}

/// The comment above a line, or the docstring below it.
fn documentation(lines: &[&str], at: usize) -> String {
    let is_attribute = |line: &&&str| ["#[", "@"].iter().any(|mark| line.trim_start().starts_with(mark));
    let above =
        lines[..at].iter().rev().filter(|line| !is_attribute(line)).map_while(|line| uncommented(line));
    let mut found: Vec<&str> = above.take(200).collect();
    found.reverse();
    let body =
        lines[at..].iter().take(20).position(|line| line.trim_end().ends_with(':')).map(|n| at + n + 1);
    if let Some(body) =
        body.filter(|body| lines.get(*body).is_some_and(|line| line.trim_start().starts_with("\"\"\"")))
    {
        let text = lines[body..lines.len().min(body + 12)].join(" ");
        return text.split("\"\"\"").nth(1).unwrap_or_default().to_owned();
    }
    found.join(" ")
}

/// Returns `None` for a language that pmb has no grammar for.
pub fn of(language: &str, path: &str, source: &str) -> Option<Vec<Symbol>> {
    let mut context = TagsContext::new();
    let lines: Vec<&str> = source.lines().collect();
    let (tags, _) = context.generate_tags(grammar(language, path)?, source.as_bytes(), None).ok()?;
    let symbols = tags.flatten().filter(|tag| tag.is_definition).filter_map(|tag| {
        let at = tag.span.start.row;
        let signature = lines.get(at)?.trim().trim_end_matches(['{', ' ']);
        let name = source.get(tag.name_range)?;
        // `mod name;` only points to a file.
        if signature.ends_with(&format!("mod {name};")) {
            return None;
        }
        Some(Symbol {
            name: name.to_owned(),
            line: at + 1,
            signature: shorten(signature, 200),
            documentation: shorten(&safe::one_line(&documentation(&lines, at)), 400),
        })
    });
    Some(symbols.take(MAX_SYMBOLS).collect())
}

//! A tool's arguments, under every name that some host's tools give them.

use std::collections::HashSet;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;

use super::tolerant::{Text, Tolerant, wire};
use crate::hosts::editor_paths;
use crate::hosts::payload::{ToolCall, patched_files};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ToolInput {
    /// A shell's command line, or Codex's patch.
    pub command: Text,
    /// A patch.
    input: Text,
    patch: Text,
    file_path: Text,
    #[serde(rename = "filePath")]
    file_path_in_camel_case: Text,
    path: Text,
    notebook_path: Text,
    /// Several replacements in one file.
    #[serde(alias = "changes")]
    edits: Tolerant<Vec<Tolerant<ToolInput>>>,
    /// Several replacements, each with its own file.
    replacements: Tolerant<Vec<Tolerant<ToolInput>>>,
    new_string: Text,
    new_str: Text,
    #[serde(rename = "newString")]
    new_string_in_camel_case: Text,
    #[serde(rename = "newText")]
    new_text: Text,
    #[serde(rename = "newCode")]
    new_code: Text,
    code: Text,
    contents: Text,
    content: Text,
    file_text: Text,
    new_source: Text,
    old_string: Text,
    old_str: Text,
    #[serde(rename = "oldString")]
    old_string_in_camel_case: Text,
    #[serde(rename = "oldText")]
    old_text: Text,
    /// A subagent's task.
    prompt: Text,
    message: Text,
}

fn first_given<'a>(fields: &[&'a Text]) -> Option<&'a str> {
    fields.iter().filter_map(|field| field.0.as_deref()).find(|text| !text.is_empty())
}

impl ToolInput {
    /// A tool that takes a patch may get it as a plain string in place of an object.
    pub fn read(arguments: &Value) -> Self {
        match arguments {
            Value::String(patch) => Self { input: Tolerant(Some(patch.clone())), ..Self::default() },
            Value::Object(_) => wire(arguments),
            _ => Self::default(),
        }
    }

    pub fn task(&self) -> Option<String> {
        first_given(&[&self.prompt, &self.message]).map(str::to_owned)
    }

    pub fn into_edit(self) -> Option<ToolCall> {
        // Copilot's `str_replace_editor` also reads files.
        if self.command.is("view") {
            return None;
        }
        let files = match &self.replacements.0 {
            Some(replacements) => {
                replacements.iter().filter_map(|one| one.0.as_ref()?.edited_file()).collect()
            }
            None => match self.edited_file() {
                Some(file) => vec![file],
                None => patched_files(first_given(&[&self.command, &self.input, &self.patch])?),
            },
        };
        Some(ToolCall::Edit(files))
    }

    fn edited_file(&self) -> Option<(PathBuf, String)> {
        let names = [&self.file_path, &self.file_path_in_camel_case, &self.path, &self.notebook_path];
        let file = editor_paths::of_path(first_given(&names)?);
        let added = match &self.edits.0 {
            Some(edits) => edits.iter().filter_map(|edit| edit.0.as_ref()).map(Self::added_text).collect(),
            None => self.added_text(),
        };
        Some((file, added))
    }

    /// The lines that an edit brought in.
    fn added_text(&self) -> String {
        let new = first_given(&[
            &self.new_string,
            &self.new_str,
            &self.new_string_in_camel_case,
            &self.new_text,
            &self.new_code,
            &self.code,
            &self.contents,
            &self.content,
            &self.file_text,
            &self.new_source,
        ]);
        let old =
            first_given(&[&self.old_string, &self.old_str, &self.old_string_in_camel_case, &self.old_text]);
        let old_lines: HashSet<&str> = old.unwrap_or_default().lines().collect();
        // A `<private>` tag must stay even on an unchanged line, or the text that it hides would show.
        let is_kept = |line: &&str| !old_lines.contains(line) || line.to_lowercase().contains("private>");
        new.unwrap_or_default().lines().filter(is_kept).flat_map(|line| [line, "\n"]).collect()
    }
}

//! The checks that a setting's text must pass.

use anyhow::{Result, ensure};

fn one_of(text: &str, choices: &str) -> Result<()> {
    ensure!(choices.split(", ").any(|choice| choice == text), "it takes one of {choices}, not {text:?}");
    Ok(())
}

pub fn check_signal(name: &str) -> Result<()> {
    one_of(
        name,
        "typos, tokens, concept, neighbours, session, author, date, importance, recency, crowding, distinct",
    )
}

pub fn check_backend(name: &str) -> Result<()> {
    // This is pmb-ai's name for the built-in model's back end.
    if name == "sentence-transformers" {
        Ok(())
    } else {
        one_of(name, "builtin, fastembed, openai, azure, jina, gemini")
    }
}

pub fn check_reranker(name: &str) -> Result<()> {
    one_of(name, "local, jina, cohere, pinecone")
}

pub fn check_names(list: &str) -> Result<()> {
    ensure!(
        list.len() <= 2000 && !list.contains(char::is_control),
        "it takes names with commas, on one line of at most 2000 bytes"
    );
    Ok(())
}

pub fn check_zone(name: &str) -> Result<()> {
    ensure!(
        name.is_empty() || crate::sys::zone::named(name).is_some(),
        "{name:?} is not a time zone such as Europe/Warsaw"
    );
    Ok(())
}

pub fn check_model(name: &str) -> Result<()> {
    let is_plain = |part: &str| {
        part.starts_with(char::is_alphanumeric)
            && part.chars().all(|c| c.is_alphanumeric() || "-_.:".contains(c))
    };
    let is_repository = name.split_once('/').is_some_and(|(owner, model)| is_plain(owner) && is_plain(model));
    ensure!(
        is_repository || is_plain(name) || check_folder(name).is_ok(),
        "{name:?} is neither a model's name nor an absolute path"
    );
    Ok(())
}

pub fn check_optional_path(path: &str) -> Result<()> {
    if path.is_empty() { Ok(()) } else { check_folder(path) }
}

pub fn check_folder(folder: &str) -> Result<()> {
    let is_absolute = folder.starts_with('~') || std::path::Path::new(folder).is_absolute();
    ensure!(is_absolute, "{folder:?} must be an absolute path or start with ~");
    Ok(())
}

pub fn check_pattern(pattern: &str) -> Result<()> {
    let regex = regex::Regex::new(pattern)?;
    ensure!(!regex.is_match(""), "{pattern:?} matches empty text");
    Ok(())
}

pub fn check_llm(name: &str) -> Result<()> {
    let is_off = ["none", "rules", "template", "regex"].contains(&name);
    if is_off { Ok(()) } else { one_of(name, "none, llm:ollama, llm:claude, llm:codex, llm:openai") }
}

pub fn check_url(url: &str) -> Result<()> {
    let is_url = url.starts_with("http://") || url.starts_with("https://");
    ensure!(
        url.is_empty() || (is_url && !url.contains(['@', ' '])),
        "it takes an http or https address, without a password"
    );
    Ok(())
}

pub fn check_variable(name: &str) -> Result<()> {
    let is_name =
        name.len() <= 64 && name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
    ensure!(is_name, "it takes the name of an environment variable in capitals, not the key itself");
    Ok(())
}

pub fn check_command(line: &str) -> Result<()> {
    ensure!(
        line.len() <= 4000 && shlex::split(line).is_some(),
        "it takes a program and its arguments, quoted as in a shell"
    );
    Ok(())
}

pub fn check_category(line: &str) -> Result<()> {
    let is_whole =
        line.split_once(':').is_some_and(|(name, cues)| !name.trim().is_empty() && !cues.trim().is_empty());
    ensure!(is_whole, "it takes a name and its words, like \"billing: invoice refund\"");
    check_names(line)
}

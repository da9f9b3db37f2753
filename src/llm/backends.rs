//! Sends one prompt to a language model, over HTTP or through an agent's own program.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::Backend;
use crate::config::{Config, keys};
use crate::net;
use crate::sys::child;

const MAX_REPLY_TOKENS: u32 = 500;
/// These flags run Claude Code with no tools, hooks, servers or saved session.
const CLAUDE_FLAGS: [&str; 6] =
    ["-p", "--safe-mode", "--tools", "", "--strict-mcp-config", "--no-session-persistence"];
const CODEX_FLAGS: &str = "exec --ephemeral --ignore-user-config --skip-git-repo-check --sandbox read-only --color never \
    -c features.hooks=false -c features.shell_tool=false -c notify=[] -c web_search=\"disabled\" -c project_doc_max_bytes=0";

/// Returns the setting or, if that is blank, the first of the environment variables that is not.
fn first(setting: &str, variables: &[&str]) -> Option<String> {
    let values = variables.iter().filter_map(|name| std::env::var(name).ok());
    [setting.to_owned()].into_iter().chain(values).find(|value| !value.trim().is_empty())
}

/// Runs an agent's program in an empty folder. The setting `llm.command` takes the place of `words`.
fn run(
    config: &Config,
    mut words: Vec<String>,
    flags: Vec<&str>,
    prompt: &str,
    allowed: Duration,
) -> Result<String> {
    if let Some(own) = crate::sys::process::words_of(&config.get(keys::LLM_COMMAND))
        && !own.is_empty()
    {
        words = own;
    }
    let empty_folder = tempfile::tempdir()?;
    let mut command = crate::sys::process::command(words.first().context("the command is empty")?);
    command
        .args(&words[1..])
        .args(flags)
        .current_dir(&empty_folder)
        .env("PMB_INTERNAL_LLM", "1")
        .env_remove("CLAUDECODE");
    let printed = child::output(&mut command, prompt.into(), allowed, "install it, or set llm.command")?;
    Ok(String::from_utf8_lossy(&printed).into_owned())
}

/// Returns the back end's reply to a prompt. An empty `model` leaves the choice to the environment.
pub fn complete(backend: Backend, config: &Config, model: &str, prompt: &str) -> Result<String> {
    let allowed = Duration::from_secs(config.get(keys::LLM_SECONDS));
    let url = config.get(keys::LLM_URL);
    let text = |value: &Value| value.as_str().map(str::to_owned).context("its reply has no text");
    match backend {
        Backend::Claude => {
            let model = first(model, &["PMB_CLAUDE_MODEL"]).unwrap_or_else(|| "haiku".to_owned());
            let program = first("", &["PMB_CLAUDE_CMD"]).unwrap_or_else(|| "claude".to_owned());
            run(config, vec![program], [&CLAUDE_FLAGS[..], &["--model", &model]].concat(), prompt, allowed)
        }
        Backend::Codex => {
            let mut flags: Vec<&str> = CODEX_FLAGS.split_whitespace().collect();
            if !model.is_empty() {
                flags.extend(["--model", model]);
            }
            flags.push("-");
            run(config, vec!["codex".to_owned()], flags, prompt, allowed)
        }
        Backend::Ollama => {
            let host =
                first(&url, &["PMB_OLLAMA_URL", "OLLAMA_HOST"]).unwrap_or_else(|| "127.0.0.1".to_owned());
            let port = if host.contains(':') { "" } else { ":11434" };
            let base = if host.contains("://") { host } else { format!("http://{host}{port}") };
            let model =
                first(model, &["PMB_OLLAMA_MODEL"]).context("set llm.model to a model that Ollama has")?;
            let options = json!({"temperature": 0, "num_predict": MAX_REPLY_TOKENS});
            let body = json!({"model": model, "prompt": prompt, "stream": false, "options": options});
            let reply =
                net::post_json(&format!("{}/api/generate", base.trim_end_matches('/')), &[], &body, allowed)?;
            ensure!(reply["error"].is_null(), "{}", reply["error"]);
            text(&reply["response"])
        }
        Backend::OpenAi => {
            let base =
                first(&url, &["OPENAI_BASE_URL"]).unwrap_or_else(|| "https://api.openai.com/v1".to_owned());
            let model = first(model, &["PMB_OPENAI_MODEL"])
                .context("set llm.model to a model that the server has")?;
            let key = first("", &[&config.get(keys::LLM_KEY_VARIABLE)])
                .map(|key| ("Authorization", format!("Bearer {}", key.trim())));
            let mut body = json!({"model": model, "messages": [{"role": "user", "content": prompt}]});
            // OpenAI's newer models refuse these two parameters.
            if !base.contains("api.openai.com") {
                body["max_tokens"] = MAX_REPLY_TOKENS.into();
                body["temperature"] = 0.into();
            }
            let reply = net::post_json(
                &format!("{}/chat/completions", base.trim_end_matches('/')),
                key.as_slice(),
                &body,
                allowed,
            )?;
            text(&reply["choices"][0]["message"]["content"])
        }
    }
}

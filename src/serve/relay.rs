//! Calls to a team server. Its token lives in pmb's home, so no agent's settings file holds it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde_json::Value;

use super::team::PROJECT_HEADER;
use crate::config::Paths;
use crate::engine::Engine;
use crate::model::stable_hash;
use crate::net;
use crate::store::Access;
use crate::sys::files;

#[derive(Clone)]
pub struct Relay {
    pub url: String,
    /// This token wins over PMB_TOKEN, and over the token that is kept in pmb's home.
    pub token: Option<String>,
}

impl Relay {
    pub fn new(url: &str, token: Option<String>) -> Result<Self> {
        crate::config::checks::check_url(url)?;
        Ok(Self { url: url.trim_end_matches('/').trim_end_matches("/mcp").to_owned(), token })
    }

    fn token_file(&self, paths: &Paths) -> PathBuf {
        paths.home.join(".tokens").join(format!("{:016x}", stable_hash(&self.url)))
    }

    fn given_token(&self) -> Option<String> {
        self.token.clone().or(std::env::var("PMB_TOKEN").ok()).filter(|token| !token.is_empty())
    }

    pub fn keep_token(&self, paths: &Paths) -> Result<()> {
        match self.given_token() {
            Some(token) => files::write_atomic(&self.token_file(paths), token.as_bytes()),
            None => Ok(()),
        }
    }

    /// The request names the project of `folder` by its repository, or else by its name.
    pub fn call(&self, paths: &Paths, tool: &str, arguments: &Value, folder: Option<&Path>) -> Result<Value> {
        let engine = Engine::new(paths.clone(), Access::Read)?;
        let token = self.given_token().or(files::read_text(&self.token_file(paths))?);
        let mut headers =
            Vec::from_iter(token.map(|token| ("authorization", format!("Bearer {}", token.trim()))));
        if let Some(folder) = folder {
            anyhow::ensure!(engine.why_off(folder).is_none(), "pmb is off here; carry on without it");
            if let Some(project) = engine.place(folder)?.project {
                let name = Some(engine.identity(&project.id)?)
                    .filter(|identity| identity.starts_with("git:"))
                    .unwrap_or(project.name);
                headers.push((
                    PROJECT_HEADER,
                    percent_encoding::utf8_percent_encode(&name, percent_encoding::NON_ALPHANUMERIC)
                        .to_string(),
                ));
            }
        }
        let mut arguments = arguments.clone();
        engine.redactor()?.clean_json("", &mut arguments);
        net::post_json(&format!("{}/api/{tool}", self.url), &headers, &arguments, Duration::from_secs(30))
    }
}

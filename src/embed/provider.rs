//! Embeddings and reranking from a server that the user has chosen.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::Encoded;
use crate::config::{Config, keys};
use crate::net::{self, ErrorStatus};
use crate::text::{head, redact::Redactor};

/// This stays within the smallest of the providers' limits, 2,048 tokens, for all but the densest text.
const MAX_TEXT_BYTES: usize = 4000;
const MAX_WIDTH: usize = 8192;
/// A query gets less time than a batch for the index, because someone is waiting for it.
const QUERY_TIME: Duration = Duration::from_secs(5);
const BATCH_TIME: Duration = Duration::from_secs(180);

crate::model::named_enum! {
    Provider "provider" {
        OpenAi = "openai",
        Azure = "azure",
        Jina = "jina",
        Gemini = "gemini",
        Cohere = "cohere",
        Pinecone = "pinecone",
    }
}

pub struct Service {
    provider: Provider,
    url: String,
    pub model: String,
    variable: String,
    dimensions: u32,
    own_patterns: Vec<String>,
}

impl Service {
    fn new(
        provider: Provider,
        [url, model, variable]: [String; 3],
        usual_model: &str,
        config: &Config,
    ) -> Self {
        let (usual_url, usual_variable) = match provider {
            Provider::OpenAi => ("https://api.openai.com/v1", "OPENAI_API_KEY"),
            Provider::Azure => ("", "AZURE_OPENAI_API_KEY"),
            Provider::Jina => ("https://api.jina.ai/v1", "JINA_API_KEY"),
            Provider::Gemini => ("https://generativelanguage.googleapis.com/v1beta", "GEMINI_API_KEY"),
            Provider::Cohere => ("https://api.cohere.com/v2", "COHERE_API_KEY"),
            Provider::Pinecone => ("https://api.pinecone.io", "PINECONE_API_KEY"),
        };
        let or = |own: String, usual: &str| if own.is_empty() { usual.to_owned() } else { own };
        let (url, model, variable) =
            (or(url, usual_url), or(model, usual_model), or(variable, usual_variable));
        Self {
            provider,
            url,
            model,
            variable,
            dimensions: config.get(keys::EMBEDDING_DIMENSIONS),
            own_patterns: config.get(keys::REDACT_PATTERNS),
        }
    }

    pub fn for_embedding(config: &Config) -> Option<Self> {
        let provider = config.get(keys::EMBEDDING_BACKEND).parse().ok()?;
        // The setting's default names a built-in model, which no provider has.
        let is_set = config.source(keys::EMBEDDING_MODEL.0).is_some();
        let model = if is_set { config.get(keys::EMBEDDING_MODEL) } else { String::new() };
        let usual = match provider {
            Provider::Jina => "jina-embeddings-v3",
            Provider::Gemini => "gemini-embedding-001",
            _ => "text-embedding-3-small",
        };
        Some(Self::new(
            provider,
            [config.get(keys::EMBEDDING_URL), model, config.get(keys::EMBEDDING_KEY_VARIABLE)],
            usual,
            config,
        ))
    }

    pub fn for_reranking(config: &Config) -> Option<Self> {
        let provider = config.get(keys::RERANK_BACKEND).parse().ok()?;
        let usual = match provider {
            Provider::Jina => "jina-reranker-v3",
            Provider::Cohere => "rerank-v3.5",
            _ => "bge-reranker-v2-m3",
        };
        Some(Self::new(
            provider,
            [keys::RERANK_URL, keys::RERANK_MODEL, keys::RERANK_KEY_VARIABLE].map(|key| config.get(key)),
            usual,
            config,
        ))
    }

    /// A string that differs between any two services whose vectors may differ.
    pub fn identity(&self) -> String {
        format!("{} {} {} {}", self.provider, self.url, self.model, self.dimensions)
    }

    fn post(&self, path: &str, body: &Value, allowed: Duration) -> Result<Value> {
        ensure!(!self.url.is_empty(), "set embedding.url to your Azure deployment's address");
        let key =
            std::env::var(&self.variable).ok().map(|key| key.trim().to_owned()).filter(|key| !key.is_empty());
        // The user's own server may need no key.
        ensure!(
            key.is_some() || (self.provider == Provider::OpenAi && !self.url.contains("api.openai.com")),
            "{} has no key: set {}",
            self.provider,
            self.variable
        );
        let mut headers = Vec::new();
        if let Some(key) = key {
            headers.push(match self.provider {
                Provider::Azure | Provider::Pinecone => ("api-key", key),
                Provider::Gemini => ("x-goog-api-key", key),
                _ => ("authorization", format!("Bearer {key}")),
            });
        }
        if self.provider == Provider::Pinecone {
            headers.push(("x-pinecone-api-version", "2025-10".to_owned()));
        }
        // Azure's address may end in its api-version.
        let (base, query) = self.url.split_at(self.url.find('?').unwrap_or(self.url.len()));
        let base = base.trim_end_matches('/').trim_end_matches(path);
        net::post_json(&format!("{base}{path}{query}"), &headers, body, allowed)
            .with_context(|| format!("{} failed", self.provider))
    }

    fn cleaned(&self, texts: &[&str]) -> Result<Vec<String>> {
        let redactor = Redactor::new(&self.own_patterns)?;
        let clean =
            |text: &&str| head(&redactor.clean_and_shorten(text, MAX_TEXT_BYTES), MAX_TEXT_BYTES).to_owned();
        Ok(texts.iter().map(clean).map(|text| if text.is_empty() { "-".to_owned() } else { text }).collect())
    }

    /// The value under `field` of each item, in the order of the request.
    fn in_order<'a>(&self, items: &'a Value, field: &str, count: usize) -> Result<Vec<&'a Value>> {
        let mut found: Vec<_> = (0..)
            .zip(items.as_array().into_iter().flatten())
            .map(|(n, item)| (item["index"].as_u64().unwrap_or(n), &item[field]))
            .collect();
        found.sort_by_key(|(index, _)| *index);
        ensure!(
            found.iter().map(|(index, _)| *index).eq(0..count as u64),
            "{} gave {} results for {count} texts",
            self.provider,
            found.len()
        );
        Ok(found.into_iter().map(|(_, value)| value).collect())
    }

    fn embed_batch(&self, texts: &[String], is_query: bool) -> Result<Vec<Encoded>> {
        let allowed = if is_query { QUERY_TIME } else { BATCH_TIME };
        let sized = |mut body: Value, name: &str| {
            if self.dimensions > 0 {
                body[name] = self.dimensions.into();
            }
            body
        };
        let (reply, list, field) = if self.provider == Provider::Gemini {
            let model = format!("models/{}", self.model);
            let task = if is_query { "RETRIEVAL_QUERY" } else { "RETRIEVAL_DOCUMENT" };
            let request = |text| {
                sized(
                    json!({"model": model, "content": {"parts": [{"text": text}]}, "taskType": task}),
                    "outputDimensionality",
                )
            };
            let body = json!({"requests": texts.iter().map(request).collect::<Vec<_>>()});
            (self.post(&format!("/{model}:batchEmbedContents"), &body, allowed), "embeddings", "values")
        } else {
            let mut body = sized(json!({"model": self.model, "input": texts}), "dimensions");
            if self.provider == Provider::Jina {
                body["task"] = if is_query { "retrieval.query" } else { "retrieval.passage" }.into();
                body["truncate"] = true.into();
            }
            (self.post("/embeddings", &body, allowed), "data", "embedding")
        };
        let reply = match reply {
            Err(error)
                if texts.len() > 1
                    && error
                        .downcast_ref::<ErrorStatus>()
                        .is_some_and(|refusal| matches!(refusal.status, 400 | 413)) =>
            {
                let (first, second) = texts.split_at(texts.len() / 2);
                return Ok([self.embed_batch(first, is_query)?, self.embed_batch(second, is_query)?].concat());
            }
            reply => reply?,
        };
        let vectors = self.in_order(&reply[list], field, texts.len())?;
        let encode = |vector: &&Value| {
            let values: Vec<f32> = serde_json::from_value((*vector).clone()).unwrap_or_default();
            let is_sound =
                values.iter().all(|value| value.is_finite()) && values.iter().any(|value| *value != 0.0);
            let is_as_wide =
                Some(values.len()) == vectors[0].as_array().map(Vec::len) && values.len() <= MAX_WIDTH;
            ensure!(is_sound && is_as_wide, "{} gave an unusable vector", self.provider);
            Ok(Encoded::from_vector(&values, &[]))
        };
        vectors.iter().map(encode).collect()
    }

    pub fn embed(&self, texts: &[&str], is_query: bool) -> Result<Vec<Encoded>> {
        // Gemini takes 100 texts a request. At 4,000 bytes a text, that is also within OpenAI's 300,000
        // tokens.
        let mut encoded = Vec::new();
        for batch in self.cleaned(texts)?.chunks(100) {
            encoded.extend(self.embed_batch(batch, is_query)?);
        }
        Ok(encoded)
    }

    /// Each text's relevance, from 0 to 1.
    pub fn rerank(&self, query: &str, texts: &[&str]) -> Result<Vec<f32>> {
        let documents = self.cleaned(texts)?;
        let query = &self.cleaned(&[query])?[0];
        let mut body =
            json!({"model": self.model, "query": query, "documents": documents, "top_n": texts.len()});
        if self.provider != Provider::Cohere {
            body["return_documents"] = false.into();
        }
        let (list, field) = if self.provider == Provider::Pinecone {
            ("data", "score")
        } else {
            ("results", "relevance_score")
        };
        if self.provider == Provider::Pinecone {
            body["documents"] = documents.iter().map(|text| json!({"text": text})).collect();
            body["parameters"] = json!({"truncate": "END"});
        }
        let reply = self.post("/rerank", &body, QUERY_TIME)?;
        let scores = self.in_order(&reply[list], field, texts.len())?.into_iter();
        scores
            .map(|score| Ok(score.as_f64().context("a result has no score")?.clamp(-1.0, 1.0) as f32))
            .collect()
    }
}

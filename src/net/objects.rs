//! Named, immutable objects, in a folder or an S3-compatible bucket.

use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use rusty_s3::actions::ListObjectsV2;
use rusty_s3::{Bucket, Credentials, S3Action, UrlStyle};
use serde::{Deserialize, Serialize};

use super::client::CLIENT;
use crate::sys::files;

const MAX_OBJECT_BYTES: u64 = 256 << 20;
const SIGNED_FOR: Duration = Duration::from_secs(900);
const TRIES: u32 = 4;
const IF_NONE_MATCH: &str = "if-none-match";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Objects {
    Folder(PathBuf),
    Bucket(S3),
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct S3 {
    endpoint: String,
    region: String,
    bucket: String,
    /// The prefix is empty or ends with a slash.
    prefix: String,
    /// The access key and its secret, for background syncs, which do not get the user's environment.
    keys: Option<(String, String)>,
}

fn variable(names: &[&str]) -> Option<String> {
    names.iter().find_map(|name| std::env::var(name).ok().filter(|value| !value.is_empty()))
}

fn credentials_in_profile() -> Option<Credentials> {
    let file = variable(&["AWS_SHARED_CREDENTIALS_FILE"])
        .map(PathBuf::from)
        .or(Some(std::env::home_dir()?.join(".aws/credentials")))?;
    let text = files::read_text(&file).ok()??;
    let heading = format!("[{}]", variable(&["AWS_PROFILE"]).unwrap_or_else(|| "default".to_owned()));
    let section = || {
        text.lines()
            .map(str::trim)
            .skip_while(|line| *line != heading)
            .skip(1)
            .take_while(|line| !line.starts_with('['))
    };
    let value = |name: &str| {
        section()
            .filter_map(|line| line.split_once('='))
            .find(|(key, _)| key.trim() == name)
            .map(|(_, value)| value.trim())
    };
    let (key, secret) = (value("aws_access_key_id")?, value("aws_secret_access_key")?);
    Some(match value("aws_session_token") {
        Some(token) => Credentials::new_with_token(key, secret, token),
        None => Credentials::new(key, secret),
    })
}

impl S3 {
    fn open(&self) -> Result<(Bucket, Credentials)> {
        let kept = self.keys.clone().map(|(key, secret)| Credentials::new(key, secret));
        let credentials = kept.or_else(Credentials::from_env).or_else(credentials_in_profile);
        let is_aws = self.endpoint.ends_with(".amazonaws.com") && !self.bucket.contains('.');
        let style = if is_aws { UrlStyle::VirtualHost } else { UrlStyle::Path };
        let bucket = Bucket::new(self.endpoint.parse()?, style, self.bucket.clone(), self.region.clone())?;
        Ok((bucket, credentials.context("no credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")?))
    }

    /// Returns the status and the body. With `only_new`, the server must not replace an object. Errors leave out
    /// the URL, because it holds a signature.
    fn request(&self, method: &str, url: &str, body: &[u8], only_new: bool) -> Result<(u16, Vec<u8>)> {
        let attempt = || -> Result<(u16, Vec<u8>)> {
            let mut request = ureq::http::Request::builder().method(method).uri(url);
            if only_new {
                request = request.header(IF_NONE_MATCH, "*");
            }
            let request = request.body(body)?;
            let request = CLIENT
                .configure_request(request)
                .http_status_as_error(false)
                .timeout_global(Some(Duration::from_secs(300)));
            let mut response = CLIENT.run(request.build())?;
            Ok((
                response.status().as_u16(),
                response.body_mut().with_config().limit(MAX_OBJECT_BYTES).read_to_vec()?,
            ))
        };
        let mut outcome = attempt();
        for pause in (1..TRIES).map(|tries| Duration::from_millis(100 << tries)) {
            // A server answers 409 while another conditional write is under way.
            if matches!(outcome, Err(_) | Ok((409 | 429 | 500.., _))) {
                std::thread::sleep(pause);
                outcome = attempt();
            }
        }
        outcome.with_context(|| format!("cannot reach {}", self.endpoint))
    }

    /// Returns `None` if there is no such object.
    fn send(&self, method: &str, url: &str, body: &[u8]) -> Result<Option<Vec<u8>>> {
        self.read_reply(self.request(method, url, body, false)?)
    }

    fn read_reply(&self, (status, bytes): (u16, Vec<u8>)) -> Result<Option<Vec<u8>>> {
        let reply = String::from_utf8_lossy(if status < 300 { &[] } else { &bytes });
        let code =
            reply.split_once("<Code>").and_then(|(_, rest)| rest.split('<').next()).unwrap_or_default();
        match status {
            200..300 => Ok(Some(bytes)),
            404 if code != "NoSuchBucket" => Ok(None),
            404 => bail!("{} has no bucket {}; create it first", self.endpoint, self.bucket),
            _ => bail!(
                "{} answered {status} {code}; check the credentials, the region and the clock",
                self.endpoint
            ),
        }
    }
}

impl Objects {
    /// Reads an address: `s3://bucket/prefix`, `https://server/bucket/prefix`, or a folder.
    pub fn at(address: &str, expand: impl FnOnce(&str) -> PathBuf) -> Result<Self> {
        let region =
            variable(&["AWS_REGION", "AWS_DEFAULT_REGION"]).unwrap_or_else(|| "us-east-1".to_owned());
        let (endpoint, path) = match address.split_once("://") {
            None => return Ok(Self::Folder(expand(address))),
            Some(("file", folder)) => return Ok(Self::Folder(expand(folder))),
            Some(("s3", path)) => (
                variable(&["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"])
                    .unwrap_or(format!("https://s3.{region}.amazonaws.com")),
                path,
            ),
            Some((scheme @ ("http" | "https"), rest)) if !rest.contains('@') => {
                let (host, path) = rest.split_once('/').unwrap_or((rest, ""));
                (format!("{scheme}://{host}"), path)
            }
            _ => bail!(
                "give a folder, s3://bucket/prefix, or https://server/bucket/prefix, with no password in it"
            ),
        };
        let (bucket, prefix) = path.split_once('/').unwrap_or((path, ""));
        ensure!(!bucket.is_empty(), "the address names no bucket");
        let lasting = Credentials::from_env().filter(|credentials| credentials.token().is_none());
        let keys = lasting.map(|credentials| (credentials.key().to_owned(), credentials.secret().to_owned()));
        let prefix =
            prefix.split('/').filter(|part| !part.is_empty()).map(|part| format!("{part}/")).collect();
        Ok(Self::Bucket(S3 {
            endpoint: endpoint.trim_end_matches('/').to_owned(),
            region,
            bucket: bucket.to_owned(),
            prefix,
            keys,
        }))
    }

    pub fn get(&self, name: &str) -> Result<Option<Vec<u8>>> {
        match self {
            Self::Folder(folder) => {
                let file = folder.join(name);
                ensure!(files::size(&file) <= MAX_OBJECT_BYTES, "{name} is over the limit of 256 MB");
                match std::fs::read(&file) {
                    Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
                    bytes => bytes.map(Some).with_context(|| format!("cannot read {}", file.display())),
                }
            }
            Self::Bucket(s3) => {
                let (bucket, credentials) = s3.open()?;
                let url =
                    bucket.get_object(Some(&credentials), &format!("{}{name}", s3.prefix)).sign(SIGNED_FOR);
                s3.send("GET", url.as_str(), &[])
            }
        }
    }

    pub fn put(&self, name: &str, bytes: &[u8]) -> Result<()> {
        match self {
            Self::Folder(folder) => files::write_atomic(&folder.join(name), bytes),
            Self::Bucket(s3) => {
                let (bucket, credentials) = s3.open()?;
                let url =
                    bucket.put_object(Some(&credentials), &format!("{}{name}", s3.prefix)).sign(SIGNED_FOR);
                s3.send("PUT", url.as_str(), bytes)?.map(drop).context("the server has no such bucket")
            }
        }
    }

    /// Writes an object unless something has its name. Of two that try at once, only one writes.
    pub fn put_if_absent(&self, name: &str, bytes: &[u8]) -> Result<()> {
        match self {
            Self::Folder(folder) => match create_file(folder, name, bytes) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists && folder.is_dir() => Ok(()),
                created => created.with_context(|| format!("cannot write {}", folder.join(name).display())),
            },
            Self::Bucket(s3) => {
                let (bucket, credentials) = s3.open()?;
                let key = format!("{}{name}", s3.prefix);
                let mut action = bucket.put_object(Some(&credentials), &key);
                action.headers_mut().insert(IF_NONE_MATCH, "*");
                match s3.request("PUT", action.sign(SIGNED_FOR).as_str(), bytes, true)? {
                    (412, _) => Ok(()),
                    // This server has no conditional writes, so looking first is all that can be done.
                    (501, _) if self.get(name)?.is_some() => Ok(()),
                    (501, _) => self.put(name, bytes),
                    reply => s3.read_reply(reply)?.map(drop).context("the server has no such bucket"),
                }
            }
        }
    }

    pub fn delete(&self, name: &str) -> Result<()> {
        match self {
            Self::Folder(folder) => files::remove_if_present(&folder.join(name)),
            Self::Bucket(s3) => {
                let (bucket, credentials) = s3.open()?;
                let url = bucket
                    .delete_object(Some(&credentials), &format!("{}{name}", s3.prefix))
                    .sign(SIGNED_FOR);
                s3.send("DELETE", url.as_str(), &[]).map(drop)
            }
        }
    }

    /// The sorted names of the objects directly under `part`, such as `batches/ULID` for `batches`.
    /// Folders, unfinished files, and names with signs that pmb never uses are left out.
    pub fn list(&self, part: &str) -> Result<Vec<String>> {
        let mut names = match self {
            Self::Folder(folder) => list_folder(&folder.join(part))?,
            Self::Bucket(s3) => {
                let (bucket, credentials) = s3.open()?;
                let start = format!("{}{part}/", s3.prefix);
                let mut names = Vec::new();
                let mut next: Option<String> = None;
                loop {
                    let mut action = bucket.list_objects_v2(Some(&credentials));
                    action.with_prefix(&start);
                    if let Some(token) = next {
                        action.with_continuation_token(token);
                    }
                    let page = s3
                        .send("GET", action.sign(SIGNED_FOR).as_str(), &[])?
                        .context("the server has no such bucket")?;
                    let page = ListObjectsV2::parse_response(&String::from_utf8_lossy(&page))
                        .context("the server's listing cannot be read")?;
                    let keys = page
                        .contents
                        .iter()
                        .map(|object| percent_encoding::percent_decode_str(&object.key).decode_utf8_lossy());
                    names.extend(keys.filter_map(|key| Some(key.strip_prefix(&start)?.to_owned())));
                    next = page.next_continuation_token;
                    if next.is_none() {
                        break names;
                    }
                }
            }
        };
        names.retain(|name| {
            name.starts_with(char::is_alphanumeric)
                && name.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c))
        });
        names.sort();
        Ok(names.iter().map(|name| format!("{part}/{name}")).collect())
    }
}

/// The file appears whole where the file system can rename or link without replacing.
fn create_file(folder: &Path, name: &str, bytes: &[u8]) -> io::Result<()> {
    let fill = |mut file: &std::fs::File| file.write_all(bytes).and_then(|()| file.sync_all());
    files::create_private_dir(folder)?;
    let draft = tempfile::Builder::new().prefix(files::DRAFT).tempfile_in(folder)?;
    fill(draft.as_file())?;
    match draft.persist_noclobber(folder.join(name)) {
        Ok(_) => Ok(()),
        Err(_) => fill(&std::fs::File::create_new(folder.join(name))?),
    }
}

fn list_folder(folder: &Path) -> Result<Vec<String>> {
    if !folder.exists() {
        return Ok(Vec::new());
    }
    let entries = std::fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))?;
    Ok(entries
        .flatten()
        .filter(|entry| entry.path().is_file())
        .map(|entry| entry.file_name().to_string_lossy().into_owned())
        .collect())
}

impl std::fmt::Display for Objects {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Folder(folder) => write!(out, "{}", folder.display()),
            Self::Bucket(s3) => write!(out, "{}/{}/{}", s3.endpoint, s3.bucket, s3.prefix),
        }
    }
}

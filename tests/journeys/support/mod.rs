//! A scratch home with a cleared environment, and the ways that users and hosts call pmb in it.

pub mod agent;
pub mod bucket;
pub mod client;
pub mod dashboard;
pub mod hosts;
pub mod servers;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};
use std::{env, fs};

use serde_json::Value;

pub const PMB: &str = env!("CARGO_BIN_EXE_pmb");

pub fn in_repository(path: &str) -> PathBuf {
    // Under Wine, this adds the drive.
    std::path::absolute(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap()
}

/// The real models, downloaded once.
pub static MODELS: LazyLock<PathBuf> = LazyLock::new(|| {
    let (folder, home) = (in_repository("target/test-cache/models"), tempfile::tempdir().unwrap());
    let mut warmup = Command::new(PMB);
    succeed(
        warmup
            .args(["warmup", "--rerank"])
            .env("HOME", home.path())
            .env("USERPROFILE", home.path())
            .env("PMB_HOME", home.path())
            .env("PMB_MODEL_DIR", &folder),
    );
    folder
});

pub fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success(), "{command:?} failed:\n{stdout}\n{stderr}");
    stdout.into_owned()
}

pub fn feed(command: &mut Command, input: &[u8]) -> Output {
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let _ = child.stdin.take().unwrap().write_all(input);
    child.wait_with_output().unwrap()
}

/// For what a detached process does. The limit only ends a test that would hang.
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(60), "never happened: {what}");
        std::thread::sleep(Duration::from_millis(30));
    }
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is missing from:\n{text}");
    }
}

#[track_caller]
pub fn assert_lacks(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(!text.contains(part), "{part:?} should not be in:\n{text}");
    }
}

pub fn files_below(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    entries.flat_map(|path| if path.is_dir() { files_below(&path) } else { vec![path] }).collect()
}

pub struct Home {
    _folder: tempfile::TempDir,
    pub root: PathBuf,
    pub models: PathBuf,
    /// Where commands run: at first, a repository called shop.
    pub cwd: PathBuf,
}

impl Home {
    /// Without models.
    pub fn new() -> Self {
        let folder = tempfile::Builder::new().prefix("pmb tést ").tempdir().unwrap();
        let root = dunce::canonicalize(folder.path()).unwrap();
        let mut home = Self { _folder: folder, models: root.join("no-models"), cwd: root.clone(), root };
        home.cwd = home.repository("shop");
        // A busy test machine must not look like a missed deadline.
        home.write(".pmb/config.toml", "hooks.deadline_ms = 4000\n");
        home
    }

    pub fn with_models() -> Self {
        Self { models: MODELS.clone(), ..Self::new() }
    }

    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env_clear().current_dir(&self.cwd).stdin(Stdio::null());
        command
            .env("HOME", &self.root)
            .env("TMPDIR", &self.root)
            .env("TZ", "UTC")
            .env("PMB_MODEL_DIR", &self.models);
        command.env("PATH", env::var_os("PATH").unwrap());
        if cfg!(windows) {
            command.envs(["USERPROFILE", "TMP", "TEMP"].map(|name| (name, &self.root)));
            command.env("APPDATA", self.root.join("AppData").join("Roaming"));
            command.env("LOCALAPPDATA", self.root.join("AppData").join("Local"));
            command.env("SystemRoot", env::var_os("SystemRoot").unwrap());
        }
        command
    }

    /// Runs a line in the shell that every such system has.
    pub fn shell(&self, line: &str) -> Command {
        let mut command = self.program(if cfg!(windows) { "cmd.exe" } else { "sh" });
        #[cfg(unix)]
        command.args(["-c", line]);
        #[cfg(windows)]
        std::os::windows::process::CommandExt::raw_arg(&mut command, format!("/d /s /c \"{line}\""));
        command
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(PMB);
        command.args(args).env("PATH", "/usr/bin:/bin");
        command
    }

    pub fn run(&self, args: &[&str]) -> String {
        succeed(&mut self.command(args))
    }

    pub fn run_in(&self, folder: &Path, args: &[&str]) -> String {
        succeed(self.command(args).current_dir(folder))
    }

    /// Everything that a command which must fail printed.
    #[track_caller]
    pub fn fail(&self, args: &[&str]) -> String {
        let output = self.command(args).output().unwrap();
        let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert!(matches!(output.status.code(), Some(1 | 2)), "{args:?} gave {}:\n{printed}", output.status);
        printed
    }

    pub fn json(&self, args: &[&str]) -> Value {
        serde_json::from_str(&self.run(&[&["--json"], args].concat())).unwrap()
    }

    /// Stores a memory and returns its ULID.
    pub fn add(&self, args: &[&str]) -> String {
        self.json(args)["ulid"].as_str().unwrap().to_owned()
    }

    pub fn recall(&self, query: &str) -> Vec<String> {
        let found = self.json(&["recall", "--", query]);
        found["results"]
            .as_array()
            .unwrap()
            .iter()
            .map(|hit| hit["content"].as_str().unwrap().to_owned())
            .collect()
    }

    /// Lines without a `project` key go to the current one.
    pub fn import(&self, lines: impl IntoIterator<Item = Value>) -> Value {
        let placed = lines.into_iter().map(|mut line| {
            line.as_object_mut().unwrap().entry("project").or_insert(self.cwd.to_str().into());
            format!("{line}\n")
        });
        let output = feed(
            &mut self.command(&["import", "jsonl", "-", "--json"]),
            placed.collect::<String>().as_bytes(),
        );
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"))
    }

    pub fn export(&self) -> Vec<Value> {
        self.run(&["export", "--format", "jsonl"])
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    /// The texts of the live memories of a kind.
    pub fn texts(&self, kind: &str) -> Vec<String> {
        let live = self
            .export()
            .into_iter()
            .filter(|line| line["kind"] == kind && line["archived_at"].is_null() && line["draft"].is_null());
        live.map(|line| line["text"].as_str().unwrap().to_owned()).collect()
    }

    /// The texts of the live autowritten entries.
    pub fn entries(&self) -> Vec<String> {
        let entries = self
            .export()
            .into_iter()
            .filter(|line| line["source"] == "autowrite" && line["archived_at"].is_null());
        entries.map(|line| line["text"].as_str().unwrap().to_owned()).collect()
    }

    pub fn git(&self, folder: &Path, args: &[&str]) {
        succeed(
            self.program("git")
                .current_dir(folder)
                .args(["-c", "user.name=Dev", "-c", "user.email=dev@example.com"])
                .args(args),
        );
    }

    /// The path as the system spells it, of a name with slashes.
    fn path(&self, name: &str) -> PathBuf {
        self.root.join(name.replace('/', std::path::MAIN_SEPARATOR_STR))
    }

    pub fn folder(&self, name: &str) -> PathBuf {
        fs::create_dir_all(self.path(name)).unwrap();
        self.path(name)
    }

    pub fn repository(&self, name: &str) -> PathBuf {
        let folder = self.folder(name);
        self.git(&folder, &["init", "-q", "-b", "main"]);
        self.git(&folder, &["commit", "-q", "--allow-empty", "-m", &format!("Start {name}")]);
        folder
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.root.join(name)).unwrap_or_default()
    }

    pub fn store(&self) -> PathBuf {
        self.root.join(".pmb/default/memory.db")
    }

    /// Holds the store's write lock until it is dropped.
    pub fn lock_store(&self) -> rusqlite::Connection {
        let db = rusqlite::Connection::open(self.store()).unwrap();
        db.execute_batch("BEGIN IMMEDIATE").unwrap();
        db
    }

    /// The files of pmb's home that hold `text`, in any case.
    pub fn files_with(&self, text: &str) -> Vec<PathBuf> {
        let needle = aho_corasick::AhoCorasick::builder().ascii_case_insensitive(true).build([text]).unwrap();
        let mut files = files_below(&self.root.join(".pmb"));
        files.retain(|file| fs::read(file).is_ok_and(|bytes| needle.is_match(&bytes)));
        files
    }
}

//! Real agents from npm, run against a scripted model on loopback.

use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;

use super::{Home, in_repository, succeed};

/// A folder of the test cache, which `fill` has filled once for this `version`.
pub fn cached(name: &str, version: &str, fill: impl FnOnce(&PathBuf)) -> PathBuf {
    let folder = in_repository("target/test-cache").join(name);
    std::fs::create_dir_all(&folder).unwrap();
    let mark = folder.join("installed");
    let lock = std::fs::File::options().create(true).append(true).open(&mark).unwrap();
    lock.lock().unwrap();
    if std::fs::read_to_string(&mark).unwrap() != version {
        fill(&folder);
        std::fs::write(&mark, version).unwrap();
    }
    folder
}

pub fn from_npm(name: &str, packages: &[&str]) -> PathBuf {
    cached(name, &packages.join(" "), |folder| {
        succeed(
            Command::new("npm")
                .args(["install", "--no-audit", "--no-fund", "--prefix"])
                .arg(folder)
                .args(packages),
        );
    })
}

/// A PATH that has these packages of conda-forge.
pub fn from_conda(name: &str, packages: &[&str]) -> String {
    let folder = cached(name, &packages.join(" "), |folder| {
        succeed(
            Command::new("micromamba")
                .args(["create", "-qy", "-c", "conda-forge", "-p"])
                .arg(folder.join("env"))
                .args(packages),
        );
    });
    format!("{}/env/bin:{}", folder.display(), std::env::var("PATH").unwrap())
}

pub static PROGRAMS: LazyLock<PathBuf> = LazyLock::new(|| {
    from_npm("hosts", &["@anthropic-ai/claude-code@2.1.358", "@openai/codex@0.177.3"])
        .join("node_modules/.bin")
});

/// Where the system allows it, the hosts get a network with nothing but loopback.
static CAN_ISOLATE: LazyLock<bool> = LazyLock::new(|| {
    Command::new("unshare")
        .args(["-rn", "ip", "link", "set", "lo", "up"])
        .output()
        .is_ok_and(|probe| probe.status.success())
});

static PYTHON: LazyLock<String> = LazyLock::new(|| {
    succeed(Command::new("python3").args(["-c", "import sys; print(sys.executable, end='')"]))
});

/// A PATH with Node.js 24 or later, which several hosts need.
pub static NEW_NODE: LazyLock<String> = LazyLock::new(|| {
    if succeed(Command::new("node").args(["-p", "parseInt(process.versions.node) >= 24"])).contains("true") {
        return std::env::var("PATH").unwrap();
    }
    from_conda("node24", &["nodejs=24"])
});

pub fn isolated(home: &Home) -> Command {
    let mut command = home.program(if *CAN_ISOLATE { "unshare" } else { "env" });
    if *CAN_ISOLATE {
        command.args(["-rn", "sh", "-c", "ip link set lo up && exec \"$@\"", "sh"]);
    }
    command.env_remove("TMPDIR");
    command
}

fn driver(home: &Home, script: &str, host: &str, prompt: &str) -> Command {
    let mut command = isolated(home);
    command.arg(&*PYTHON).arg(in_repository(script)).args([host, "--prompt", prompt]);
    command.arg("--home").arg(&home.root).arg("--cwd").arg(&home.cwd);
    command
}

/// One turn of Claude Code or Codex. `tests/drive_host.py` describes the steps.
pub fn drive(home: &Home, host: &str, prompt: &str, steps: Value, flags: &[&str]) {
    succeed(&mut driving(home, host, prompt, steps, flags));
}

/// The command that [`drive`] runs.
pub fn driving(home: &Home, host: &str, prompt: &str, steps: Value, flags: &[&str]) -> Command {
    let mut command = driver(home, "tests/drive_host.py", host, prompt);
    command.arg("--script").arg(home.write("steps.json", steps.to_string())).args(flags);
    command.env("CLAUDE_BIN", PROGRAMS.join("claude")).env("CODEX_BIN", PROGRAMS.join("codex"));
    command
}

/// Runs `script` where the host would run, with its environment and arguments. Returns what the model was sent.
#[cfg(unix)]
pub fn in_place_of_host(home: &Home, host: &str, script: &str) -> String {
    let program = home
        .write("in-place", format!("#!/bin/bash\nset -e\nPATH=\"{}:$PATH\"\n{script}", PROGRAMS.display()));
    std::fs::set_permissions(&program, std::os::unix::fs::PermissionsExt::from_mode(0o700)).unwrap();
    let mut command = driver(home, "tests/drive_host.py", host, "unused");
    command
        .arg("--script")
        .arg(home.write("steps.json", "[]"))
        .arg("--log")
        .arg(home.root.join("requests.jsonl"));
    succeed(command.env(format!("{}_BIN", host.to_uppercase()), program));
    home.read("requests.jsonl")
}

/// A command of Claude Code that calls no model.
pub fn claude(home: &Home, args: &[&str]) {
    succeed(
        isolated(home)
            .arg(PROGRAMS.join("claude"))
            .args(args)
            .env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
    );
}

/// Installs a host other than Claude Code or Codex, and returns its program.
pub fn other_program(host: &str) -> PathBuf {
    let package = match host {
        "gemini" => "@google/gemini-cli@0.72.0",
        "opencode" => "opencode-ai@1.19.5",
        "copilot" => "@github/copilot@1.0.102",
        "qwen" => "@qwen-code/qwen-code@0.24.4",
        "continue" => "@continuedev/cli@1.5.47",
        "kimi" => "@moonshot-ai/kimi-code@2.1.0",
        "droid" => "@factory/cli-linux-x64@0.225.2",
        "kilo" => "@kilocode/cli-linux-x64@7.7.9",
        "cline" => "cline@3.0.76",
        _ => "@earendil-works/pi-coding-agent@1.10.0",
    };
    let program = match host {
        "continue" => ".bin/cn".to_owned(),
        "droid" => "@factory/cli-linux-x64/bin/droid".to_owned(),
        "kilo" => "@kilocode/cli-linux-x64/bin/kilo".to_owned(),
        _ => format!(".bin/{host}"),
    };
    from_npm(host, &[package]).join("node_modules").join(program)
}

/// One turn of such a host. Returns the last request of the turn that offered the model its tools.
pub fn drive_other(home: &Home, host: &str, prompt: &str, steps: &[&str]) -> String {
    let mut command = driver(home, "tests/drive_other.py", host, prompt);
    command.arg("--bin").arg(other_program(host));
    succeed(command.arg("--log").arg(home.root.join("requests.jsonl")).args(steps).env("PATH", &*NEW_NODE));
    // After a turn, Qwen Code has an agent of its own look for things to remember.
    let is_of_turn =
        |request: &&str| request.contains("\"tools\"") && !request.contains("memory extraction subagent");
    home.read("requests.jsonl").lines().rfind(is_of_turn).unwrap().to_owned()
}

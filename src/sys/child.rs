//! Runs another program to a time limit, so that a hang or a flood costs only that call.

use std::io::{ErrorKind, Read, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};

use super::deadline::Deadline;

const MAX_OUTPUT_BYTES: u64 = 256 << 20;

fn drain(pipe: Option<impl Read + Send + 'static>, most: u64) -> mpsc::Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let mut bytes = Vec::new();
        if let Some(mut pipe) = pipe {
            let _ = (&mut pipe).take(most).read_to_end(&mut bytes);
            let _ = sender.send(bytes);
            let _ = std::io::copy(&mut pipe, &mut std::io::sink());
        }
    });
    receiver
}

/// Runs the command and returns its stdout if it succeeds. `if_missing` says how to get the program.
pub fn output(command: &mut Command, input: Vec<u8>, allowed: Duration, if_missing: &str) -> Result<Vec<u8>> {
    let name = command.get_program().to_string_lossy().into_owned();
    let deadline = Deadline::after(allowed);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    #[cfg(unix)]
    let spawned = std::os::unix::process::CommandExt::process_group(command, 0).spawn();
    #[cfg(windows)]
    let job = super::windows::job::Job::new()?;
    #[cfg(windows)]
    let spawned = job.spawn(command);
    let mut child = spawned.map_err(|error| match error.kind() {
        ErrorKind::NotFound => anyhow!("{name} is not installed; {if_missing}"),
        _ => anyhow!("cannot start {name}: {error}"),
    })?;
    let mut stdin = child.stdin.take().context("it has no pipe")?;
    std::thread::spawn(move || stdin.write_all(&input));
    let printed = drain(child.stdout.take(), MAX_OUTPUT_BYTES);
    let complaint = drain(child.stderr.take(), 4096);
    let printed = printed.recv_timeout(allowed).ok().filter(|bytes| (bytes.len() as u64) < MAX_OUTPUT_BYTES);
    while printed.is_some() && child.try_wait()?.is_none() && !deadline.has_passed() {
        std::thread::sleep(Duration::from_millis(2));
    }
    let (Some(printed), Some(status)) = (printed, child.try_wait()?) else {
        #[cfg(unix)]
        // SAFETY: a plain system call on the group that our own child leads.
        unsafe {
            libc::killpg(child.id().cast_signed(), libc::SIGKILL);
        }
        #[cfg(windows)]
        job.end();
        let _ = child.kill().and_then(|()| child.wait());
        anyhow::bail!("{name} did not finish within {} seconds and 256 MB of output", allowed.as_secs())
    };
    let complaint = complaint.recv_timeout(Duration::from_millis(100)).unwrap_or_default();
    // Claude Code gives its reason on stdout.
    let is_reason_printed =
        complaint.trim_ascii().is_empty() && status.code().is_some() && printed.len() < 4096;
    let complaint = String::from_utf8_lossy(if is_reason_printed { &printed } else { &complaint });
    ensure!(
        status.success(),
        "{name} failed: {}",
        complaint.trim().lines().last().unwrap_or(&status.to_string())
    );
    Ok(printed)
}

/// Limits this process's memory, so that it fails before it takes all of the machine's.
pub fn limit_own_memory(bytes: u64) {
    #[cfg(unix)]
    // SAFETY: `setrlimit` only reads the two numbers.
    unsafe {
        libc::setrlimit(libc::RLIMIT_DATA, &libc::rlimit { rlim_cur: bytes, rlim_max: bytes });
    }
    #[cfg(windows)]
    let _ = super::windows::job::limit_own_memory(bytes as usize);
}

//! Starts a program so that all that it starts can be ended with it, also what has detached itself.

use std::io;
use std::path::Path;
use std::process::{Child, Command};

/// Dropping this ends the program and its descendants. A process has one of these at a time, and starts no
/// other child meanwhile.
pub struct Family {
    child: Child,
    strays: Strays,
}

impl Family {
    /// `home` is a folder that only this program's environment names.
    pub fn start(command: &mut Command, home: &Path) -> io::Result<Self> {
        #[cfg(unix)]
        // SAFETY: `setsid` is safe between fork and exec. It keeps the program away from the user's terminal.
        unsafe {
            std::os::unix::process::CommandExt::pre_exec(command, || {
                libc::setsid();
                Ok(())
            });
        }
        let strays = Strays::expect(home)?;
        #[cfg(unix)]
        let child = command.spawn()?;
        #[cfg(windows)]
        let child = strays.job.spawn(command)?;
        Ok(Self { child, strays })
    }

    /// Only the program itself counts here.
    pub fn is_running(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }
}

impl Drop for Family {
    fn drop(&mut self) {
        // The id of a child that has been waited for may be another's by now.
        if self.is_running() {
            #[cfg(unix)]
            kill(-self.child.id().cast_signed());
            let _ = self.child.kill().and_then(|()| self.child.wait());
        }
        self.strays.end();
    }
}

#[cfg(unix)]
fn kill(id: libc::pid_t) {
    // SAFETY: a plain system call on a process or group that descends from our own child.
    unsafe { libc::kill(id, libc::SIGKILL) };
}

/// Each round ends one generation.
#[cfg(unix)]
const MAX_ROUNDS: usize = 100;

/// Linux makes this process the parent of every descendant whose own parent has ended.
#[cfg(target_os = "linux")]
struct Strays {
    /// A shell that became this process may have left it children, which are not ours to end.
    inherited: Vec<libc::pid_t>,
}

#[cfg(target_os = "linux")]
impl Strays {
    fn expect(_home: &Path) -> io::Result<Self> {
        // SAFETY: it only sets a flag of this process.
        unsafe { libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1 as libc::c_ulong) };
        Ok(Self { inherited: Self::children() })
    }

    fn children() -> Vec<libc::pid_t> {
        let own_id = std::process::id().to_string();
        let mut children = Vec::new();
        for entry in std::fs::read_dir("/proc").into_iter().flatten().flatten() {
            let Ok(id) = entry.file_name().to_string_lossy().parse() else { continue };
            let stat = std::fs::read(entry.path().join("stat")).unwrap_or_default();
            // The state and the parent follow the name, which is in brackets and may hold anything.
            let stat = String::from_utf8_lossy(&stat);
            if stat.rsplit_once(") ").and_then(|(_, rest)| rest.split(' ').nth(1)) == Some(&own_id) {
                children.push(id);
            }
        }
        children
    }

    fn end(&self) {
        for _ in 0..MAX_ROUNDS {
            let mut strays = Self::children();
            strays.retain(|id| !self.inherited.contains(id));
            if strays.is_empty() {
                return;
            }
            for id in strays {
                kill(id);
                // SAFETY: a null pointer asks for no status.
                unsafe { libc::waitpid(id, std::ptr::null_mut(), 0) };
            }
        }
    }
}

/// On Windows, no descendant can leave the program's job.
#[cfg(windows)]
struct Strays {
    job: super::windows::job::Job,
}

#[cfg(windows)]
impl Strays {
    fn expect(_home: &Path) -> io::Result<Self> {
        Ok(Self { job: super::windows::job::Job::ending_with_this_process()? })
    }

    fn end(&self) {
        self.job.end();
    }
}

/// Elsewhere, a detached descendant is known by the home in its environment.
#[cfg(all(unix, not(target_os = "linux")))]
struct Strays {
    home: std::path::PathBuf,
}

#[cfg(all(unix, not(target_os = "linux")))]
impl Strays {
    fn expect(home: &Path) -> io::Result<Self> {
        Ok(Self { home: home.to_owned() })
    }

    fn end(&self) {
        for _ in 0..MAX_ROUNDS {
            let Ok(listed) = Command::new("ps").args(["-AEww", "-o", "pid=,command="]).output() else {
                return;
            };
            let mark = format!(" HOME={}", self.home.display());
            let listed = String::from_utf8_lossy(&listed.stdout);
            let lines = listed.lines().filter(|line| line.contains(&mark));
            let strays: Vec<_> =
                lines.filter_map(|line| line.split_whitespace().next()?.parse().ok()).collect();
            if strays.is_empty() {
                return;
            }
            strays.into_iter().for_each(kill);
        }
    }
}

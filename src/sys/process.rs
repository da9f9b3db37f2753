//! Child processes, signals and the file mode mask.

use std::io;
use std::path::PathBuf;
use std::process::{Command, Stdio};

/// Starts a child that the host will not wait for: Codex waits on any inherited stream.
pub fn spawn_detached(command: &mut Command) -> io::Result<()> {
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    #[cfg(windows)]
    {
        use std::os::windows::{io::AsRawHandle, process::CommandExt};
        use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation};
        use windows_sys::Win32::System::Threading as flags;

        for stream in
            [io::stdin().as_raw_handle(), io::stdout().as_raw_handle(), io::stderr().as_raw_handle()]
        {
            // SAFETY: it only clears a flag of this process's own handle.
            unsafe { SetHandleInformation(stream, HANDLE_FLAG_INHERIT, 0) };
        }
        command.creation_flags(
            flags::CREATE_NO_WINDOW | flags::CREATE_NEW_PROCESS_GROUP | flags::BELOW_NORMAL_PRIORITY_CLASS,
        );
    }
    let child = command.spawn()?;
    #[cfg(unix)]
    // SAFETY: a plain system call on the id of our own child.
    unsafe {
        libc::setpriority(libc::PRIO_PROCESS, child.id(), 10);
    }
    drop(child);
    Ok(())
}

/// The file mode mask that this process was started with.
#[cfg(unix)]
static USERS_MASK: std::sync::OnceLock<libc::mode_t> = std::sync::OnceLock::new();

/// Hands the terminal to a program of the user's, and ends as that program ends. Returns only if it cannot start.
pub fn replace_with(command: &mut Command) -> io::Error {
    #[cfg(unix)]
    {
        if let Some(mask) = USERS_MASK.get() {
            // SAFETY: `umask` only sets a number.
            unsafe { libc::umask(*mask) };
        }
        std::os::unix::process::CommandExt::exec(command)
    }
    #[cfg(not(unix))]
    match command.status() {
        Ok(status) => std::process::exit(status.code().unwrap_or(1)),
        Err(error) => error,
    }
}

/// Makes all that this process creates private, the files of libraries included.
pub fn keep_files_private() {
    #[cfg(unix)]
    // SAFETY: `umask` only sets a number.
    unsafe {
        let _ = USERS_MASK.set(libc::umask(0o077));
    }
}

/// Turns a write past the file size limit into an error, where it would end the process.
pub fn survive_file_size_limit() {
    #[cfg(unix)]
    // SAFETY: ignoring a signal installs no code.
    unsafe {
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
    }
}

/// Exits with 0 at once, whatever other threads are doing.
pub fn exit_now() -> ! {
    #[cfg(unix)]
    // SAFETY: `_exit` runs no further code of this process.
    unsafe {
        libc::_exit(0)
    }
    #[cfg(not(unix))]
    std::process::exit(0)
}

/// A client that is killed may leave its server's stdin open in some other process.
pub fn exit_with_parent() {
    #[cfg(unix)]
    {
        let parent = std::os::unix::process::parent_id();
        std::thread::spawn(move || {
            while std::os::unix::process::parent_id() == parent {
                std::thread::sleep(std::time::Duration::from_secs(1));
            }
            exit_now()
        });
    }
    #[cfg(windows)]
    if let Some(parent) = super::windows::parent::Parent::find() {
        std::thread::spawn(move || {
            if parent.wait_for_end() {
                exit_now()
            }
        });
    }
}

/// The name by which this program was started, which may be a link's.
pub fn own_name() -> String {
    let program = PathBuf::from(std::env::args_os().next().unwrap_or_default());
    program.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// This program's file. After an upgrade has replaced it, that is the new one.
pub fn own_program() -> io::Result<PathBuf> {
    let program = std::env::current_exe()?;
    let replaced = program.to_str().and_then(|path| path.strip_suffix(" (deleted)")).map(PathBuf::from);
    Ok(replaced.unwrap_or(program))
}

/// Every file on the PATH that starts a program of this name.
pub fn on_path(name: &str) -> impl Iterator<Item = PathBuf> {
    let endings: &[&str] = if cfg!(windows) { &[".exe", ".cmd", ".bat"] } else { &[""] };
    let folders: Vec<_> = std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect();
    let files = folders
        .into_iter()
        .flat_map(move |folder| endings.iter().map(move |ending| folder.join(format!("{name}{ending}"))));
    files.filter(|file| file.is_absolute() && file.is_file())
}

/// The words of a command line from a setting. On Windows, a backslash is part of a path.
pub fn words_of(line: &str) -> Option<Vec<String>> {
    shlex::split(&if cfg!(windows) { line.replace('\\', "/") } else { line.to_owned() })
}

/// On Windows, `Command` alone does not find the scripts that npm installs.
pub fn command(program: &str) -> Command {
    if cfg!(windows)
        && let Some(file) = on_path(program).next()
    {
        return Command::new(file);
    }
    Command::new(program)
}

//! Each test starts this test program again, to run that same test in the role of a child or a grandchild.

use std::os::windows::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, thread};

use crate::sys::deadline::Deadline;
use crate::sys::descendants::Family;
use crate::sys::{child, files, lock, process};

/// This only ends a test that would hang.
const PATIENCE: Duration = Duration::from_secs(60);
const ROLE: &str = "PMB_TEST_ROLE";
const FOLDER: &str = "PMB_TEST_FOLDER";

fn this_test_as(role: &str, folder: &Path) -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", thread::current().name().unwrap()]).env(ROLE, role).env(FOLDER, folder);
    command.stdout(Stdio::null());
    command
}

/// The grandchild holds a lock for as long as it lives. This returns only in the test's own process.
fn play_role(before_locking: fn()) {
    let Ok(role) = env::var(ROLE) else { return };
    let folder = PathBuf::from(env::var_os(FOLDER).unwrap());
    if role == "grandchild" {
        before_locking();
        let _lock = lock::try_acquire(&folder.join("lock")).unwrap().unwrap();
        files::touch(&folder.join("started")).unwrap();
        thread::sleep(2 * PATIENCE);
    } else {
        process::spawn_detached(&mut this_test_as("grandchild", &folder)).unwrap();
        if role == "lasting child" {
            thread::sleep(2 * PATIENCE);
        }
    }
    process::exit_now()
}

fn wait_until(mut holds: impl FnMut() -> bool) {
    let deadline = Deadline::after(PATIENCE);
    while !holds() {
        assert!(!deadline.has_passed());
        thread::sleep(Duration::from_millis(20));
    }
}

fn has_grandchild_started(folder: &Path) -> bool {
    folder.join("started").exists()
}

fn has_grandchild_ended(folder: &Path) -> bool {
    lock::try_acquire(&folder.join("lock")).unwrap().is_some()
}

#[test]
fn a_family_ends_with_a_grandchild_whose_parent_is_gone() {
    play_role(|| {});
    let folder = tempfile::tempdir().unwrap();
    let mut family = Family::start(&mut this_test_as("brief child", folder.path()), folder.path()).unwrap();
    wait_until(|| has_grandchild_started(folder.path()) && !family.is_running());
    assert!(!has_grandchild_ended(folder.path()));
    drop(family);
    wait_until(|| has_grandchild_ended(folder.path()));
}

#[test]
fn a_program_that_runs_out_of_time_ends_with_what_it_started() {
    play_role(|| {});
    let (folder, mut allowed) = (tempfile::tempdir().unwrap(), Duration::from_secs(1));
    while !has_grandchild_started(folder.path()) {
        assert!(allowed < PATIENCE);
        let result =
            child::output(&mut this_test_as("lasting child", folder.path()), Vec::new(), allowed, "");
        assert!(result.unwrap_err().to_string().contains("did not finish"));
        allowed *= 2;
    }
    wait_until(|| has_grandchild_ended(folder.path()));
}

#[test]
fn a_server_ends_when_its_parent_is_killed() {
    play_role(process::exit_with_parent);
    let folder = tempfile::tempdir().unwrap();
    let mut parent = this_test_as("lasting child", folder.path()).spawn().unwrap();
    wait_until(|| has_grandchild_started(folder.path()));
    assert!(!has_grandchild_ended(folder.path()));
    parent.kill().and_then(|()| parent.wait()).unwrap();
    wait_until(|| has_grandchild_ended(folder.path()));
}

fn under_memory_limit(holds: fn() -> bool) {
    if env::var_os(ROLE).is_some() {
        super::job::limit_own_memory(256 << 20).unwrap();
        assert!(holds());
    } else {
        assert!(this_test_as("limited child", Path::new("")).status().unwrap().success());
    }
}

fn can_allocate(bytes: usize) -> bool {
    std::hint::black_box(&mut Vec::<u8>::new()).try_reserve(bytes).is_ok()
}

#[test]
fn memory_below_the_limit_is_granted() {
    under_memory_limit(|| can_allocate(16 << 20));
}

#[test]
fn memory_above_the_limit_is_refused() {
    under_memory_limit(|| !can_allocate(512 << 20));
}

#[test]
fn a_written_file_is_not_marked_temporary() {
    const FILE_ATTRIBUTE_TEMPORARY: u32 = 0x100;
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("settings.json");
    files::write_atomic(&file, b"{}").unwrap();
    assert_eq!(file.metadata().unwrap().file_attributes() & FILE_ATTRIBUTE_TEMPORARY, 0);
}

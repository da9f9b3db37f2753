//! `ambient-watch` on a real repository.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::json;

use crate::support::{Home, assert_has, assert_lacks, eventually};

fn commit(home: &Home, file: &str, message: &str) {
    home.write(&format!("shop/{file}"), format!("# {message}\n"));
    home.git(&home.cwd, &["add", "."]);
    home.git(&home.cwd, &["commit", "-qm", message]);
}

fn look(home: &Home) -> usize {
    home.json(&["ambient-watch", "--once"])["entries"].as_array().unwrap().len()
}

#[test]
fn a_commit_gives_one_entry_and_gits_own_moves_give_none() {
    let home = Home::new();
    let git = |line: &str| home.git(&home.cwd, &line.split(' ').collect::<Vec<_>>());
    git("checkout -qb cart");
    commit(&home, "cart.py", "Add the cart");
    assert_eq!([look(&home), look(&home)], [1, 0]);
    assert_has(&home.entries()[0], &["Add the cart", "cart.py"]);

    git("checkout -q main");
    assert_eq!(look(&home), 0);
    commit(&home, "tax.py", "Add the tax");
    assert_eq!(look(&home), 1);
    for line in [
        "checkout -q cart",
        "rebase -q main",
        "checkout -q main",
        "pull -q --ff-only . cart",
        "reset -q HEAD~1",
    ] {
        git(line);
        assert_eq!(look(&home), 0, "{line}");
    }
    git("reflog expire --expire=now --all");
    commit(&home, "mail.py", "Add the mail");
    assert_eq!(look(&home), 1);
}

#[test]
fn edits_count_unless_they_are_ignored_or_known() {
    let home = Home::new();
    home.write("shop/.git/info/exclude", "build/\n");
    let edit = |folder: &str| {
        ["a", "b", "c", "d"].map(|name| home.write(&format!("shop/{folder}/{name}.py"), "x = 1\n".repeat(30)))
    };
    edit("build");
    assert_eq!(look(&home), 0);
    edit("src");
    assert_eq!([look(&home), look(&home)], [1, 0]);
    assert_lacks(&home.entries()[0], &["build"]);

    commit(&home, "hooked.py", "Seen by a hook");
    home.session("a").commit("Seen by a hook");
    assert_eq!(look(&home), 0);
    commit(&home, "told.py", "Told by the agent");
    home.mcp().call("record_batch", json!({"items": [{"type": "activity", "content": "Added told.py"}]}));
    assert_eq!(look(&home), 0);
    assert_has(
        &home.fail(&["ambient-watch", home.folder("plain").to_str().unwrap()]),
        &["not in a git repository"],
    );
}

#[test]
fn a_running_observer_follows_several_repositories() {
    let home = Home::new();
    let blog = home.repository("blog");
    let mut command = home.command(&["ambient-watch", ".", blog.to_str().unwrap(), "--idle", "0.5"]);
    let mut observer = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let first_line = BufReader::new(observer.stderr.take().unwrap()).lines().next();
    commit(&home, "cart.py", "Add the cart");
    home.git(&blog, &["commit", "-q", "--allow-empty", "-m", "Publish the first post"]);
    let outcome = std::panic::catch_unwind(|| eventually("both get an entry", || home.entries().len() == 2));
    observer.kill().and_then(|()| observer.wait()).unwrap();
    assert_has(&first_line.unwrap().unwrap(), &["watching"]);
    outcome.unwrap();
}

//! Clones of one repository are one project, however they spell its address.

use std::path::PathBuf;

use crate::support::{Home, assert_has};

fn home_with_aliases() -> Home {
    let home = Home::new();
    home.write(".ssh/config", "Include conf.d/*\nHost github.com-corp\n  HostName git.corp.example\n");
    home.write(".ssh/conf.d/work", "Host work job\n  HostName=ssh.github.com\n  Port 443\n");
    home.write(".gitconfig", "[url \"git@github.com:\"]\n\tinsteadOf = gh:\n");
    home
}

fn clone_of(home: &Home, name: &str, address: &str) -> PathBuf {
    let folder = home.repository(name);
    home.git(&folder, &["remote", "add", "origin", address]);
    folder
}

#[test]
fn each_repository_is_one_project_under_all_its_addresses() {
    let repositories: [&[&str]; 7] = [
        &[
            "git@work:acme/api.git",
            "https://github.com/acme/api",
            "git@github.com-work:acme/api.git",
            "ssh://git@ssh.github.com:443/Acme/api.git",
            "gh:acme/api",
        ],
        &["git@github.com-corp:acme/api.git", "https://git.corp.example/acme/api.git"],
        &[
            "https://acme@dev.azure.com/acme/My%20Shop/_git/api",
            "git@ssh.dev.azure.com:v3/acme/My%20Shop/api",
            "https://acme.visualstudio.com/DefaultCollection/My%20Shop/_git/api",
            "acme@vs-ssh.visualstudio.com:v3/acme/My%20Shop/api",
        ],
        &["https://dev.azure.com/acme/_git/api", "git@ssh.dev.azure.com:v3/acme/api/api"],
        &["https://git.example.com/scm/shop/api.git", "ssh://git@git.example.com:7999/shop/api.git"],
        &["https://gitlab.com/scm/shop/api.git"],
        &["https://gitlab.com/shop/api.git", "ssh://git@altssh.gitlab.com:443/shop/api.git"],
    ];
    let home = home_with_aliases();
    for (number, addresses) in repositories.iter().enumerate() {
        let note = format!("The marker is number{number}");
        for (spelling, address) in addresses.iter().enumerate() {
            let clone = clone_of(&home, &format!("clone-{number}-{spelling}"), address);
            if spelling == 0 {
                home.run_in(&clone, &["fact", &note]);
            }
            let found = home.run_in(&clone, &["recall", "marker"]);
            assert!(found.contains(&note) && found.matches("The marker").count() == 1, "{address}: {found}");
        }
    }
    assert_eq!(home.export()[0]["project"], "git:github.com/acme/api");
}

#[test]
fn projects_under_older_keys_become_one_and_the_synced_one_keeps_its_identity() {
    let home = home_with_aliases();
    let clones = [("one", "git:work/acme/api"), ("two", "git:github.com/acme/api")].map(|(name, key)| {
        let clone = clone_of(&home, name, &format!("https://example.com/{name}"));
        home.run_in(&clone, &["fact", &format!("The marker of clone {name} is kept")]);
        let store = rusqlite::Connection::open(home.store()).unwrap();
        let respell = "UPDATE project_keys SET key = ? WHERE key = ?";
        store.execute(respell, [key, &format!("git:example.com/{name}")]).unwrap();
        clone
    });
    let store = rusqlite::Connection::open(home.store()).unwrap();
    store.execute("INSERT INTO project_keys VALUES ('peer:a:b', 'git:example.com/one', NULL)", []).unwrap();
    for (clone, address) in clones.iter().zip(["git@work:acme/api.git", "https://github.com/acme/api"]) {
        home.git(clone, &["remote", "set-url", "origin", address]);
        home.run_in(clone, &["fact", &format!("Releases ship from {address}")]);
    }
    for clone in &clones {
        assert_has(&home.run_in(clone, &["recall", "marker"]), &["clone one", "clone two"]);
    }
    assert!(home.export().iter().all(|line| line["project"] == "git:work/acme/api"), "{:?}", home.export());
}

//! What pmb leaves alone with default settings: the network, other models and the user's files.

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Command;

use crate::support::agent::{HOOKS, reply_of};
use crate::support::client::Client;
use crate::support::{Home, feed, files_below, succeed};

/// The kernel ends it, or a child of it, at the first attempt.
fn without_sockets(home: &Home, args: &[&str]) -> Command {
    let step = |code: u32, jf: u8, k: u32| libc::sock_filter { code: code as u16, jt: 0, jf, k };
    let mut filter = [
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        step(libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K, 1, libc::SYS_socket as u32),
        step(libc::BPF_RET | libc::BPF_K, 0, libc::SECCOMP_RET_KILL_PROCESS),
        step(libc::BPF_RET | libc::BPF_K, 0, libc::SECCOMP_RET_ALLOW),
    ];
    let mut command = home.command(args);
    // SAFETY: two system calls on memory that the closure owns, which allocate nothing.
    unsafe {
        command.pre_exec(move || {
            let program = libc::sock_fprog { len: 4, filter: filter.as_mut_ptr() };
            let is_set = libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0
                && libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &program) == 0;
            if is_set { Ok(()) } else { Err(std::io::Error::last_os_error()) }
        })
    };
    command
}

#[test]
fn no_hook_and_no_read_command_opens_a_socket() {
    let home = Home::with_models();
    let listening = without_sockets(&home, &["dashboard", "--port", "0"]).output().unwrap();
    assert_eq!(listening.status.signal(), Some(libc::SIGSYS));

    let lesson = home.add(&["learn", "Use pnpm for lodash in cart.py, never npm."]);
    home.run(&["connect", "claude-code", "codex"]);
    for (host, hook) in ["claude-code", "codex"].into_iter().flat_map(|host| HOOKS.map(|hook| (host, hook))) {
        let payload = home.session(host).busy_payload();
        reply_of(&feed(&mut without_sockets(&home, &["hook", hook, "--host", host]), payload.as_bytes()));
    }
    let commands = format!(
        "catch-up; recall lodash; recall --rerank lodash; list; show {lesson}; lessons; fix error; blame cart.py; \
         sessions; timeline; guard npm; goals; projects; workspace; stats; doctor; config list; export; \
         hooks list; auto-context lodash; why lodash; graph; arcs; session-restore; reminders; ask lodash; \
         sync status; snapshot list; token list; connect --list"
    );
    for command in commands.split("; ") {
        succeed(&mut without_sockets(&home, &command.split(' ').collect::<Vec<_>>()));
    }
    Client::start(&mut without_sockets(&home, &["mcp"]))
        .call("recall", serde_json::json!({"query": "lodash"}));
}

#[test]
fn turns_start_no_other_model_and_change_none_of_the_users_files() {
    let home = Home::new();
    for name in ["claude", "codex", "ollama"] {
        let stand_in = home.write(&format!("bin/{name}"), "#!/bin/sh\necho \"$0\" >> \"$HOME/calls\"\n");
        std::fs::set_permissions(stand_in, std::os::unix::fs::PermissionsExt::from_mode(0o700)).unwrap();
    }
    home.write("shop/cart.py", "def total(): pass\n");
    home.write("shop/notes/plan.md", "# Plan\nShip [[billing]].\n");
    home.write("shop/CLAUDE.md", "# Mine\n");
    home.write("shop/vault/.obsidian/app.json", "{}");
    home.write("shop/vault/Well.md", "It is deep, see [[Pump]].\n");
    home.git(&home.cwd, &["add", "."]);
    let files = || {
        Vec::from_iter(files_below(&home.cwd).into_iter().map(|file| (std::fs::read(&file).unwrap(), file)))
    };
    let (before, path) = (files(), format!("{}:/usr/bin:/bin", home.root.join("bin").display()));
    let run = |args: &[&str], input: &str| {
        assert!(feed(home.command(args).env("PATH", &path), input.as_bytes()).status.success())
    };
    for turn in 0..100 {
        let payload = home
            .session(&(turn / 5).to_string())
            .busy_payload()
            .replace("pnpm test", &format!("git commit -m 'Step {turn}'"));
        HOOKS.iter().for_each(|hook| run(&["hook", hook], &payload));
    }
    for args in [
        &["index", "project"][..],
        &["import", "notes"],
        &["import", "vault"],
        &["consolidate"],
        &["compact"],
        &["catch-up"],
    ] {
        run(args, "");
    }
    assert_eq!(home.read("calls"), "");
    assert!(files() == before);
}

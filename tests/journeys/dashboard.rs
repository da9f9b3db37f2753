//! The dashboard in real browsers, and its server's refusals.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;

use serde_json::json;

use crate::support::hosts::{self, from_npm};
use crate::support::servers::Running;
use crate::support::{Home, PMB, assert_has, assert_lacks, in_repository, succeed};

/// Later versions of Playwright need a command that Firefox does not have yet.
fn browser_script(home: &Home, script: &str) -> Command {
    let modules = from_npm("playwright", &["playwright-core@1.64.1", "axe-core@4.14.1"]);
    let mut command = home.program("node");
    command.arg(in_repository(script)).arg(modules).arg(PMB).env_remove("TMPDIR");
    for browser in ["CHROMIUM", "FIREFOX"] {
        command.envs(std::env::var_os(browser).map(|program| (browser, program)));
    }
    command
}

#[test]
fn every_view_and_edit_works_in_a_browser() {
    succeed(&mut browser_script(&Home::with_models(), "tests/dashboard.mjs"));
}

#[test]
fn a_real_hosts_hooks_arrive_on_the_page() {
    let home = Home::with_models();
    home.run(&["setup", "claude-code"]);
    home.run(&["lessons", "enforce", &home.add(&["learn", "Use pnpm, never npm."])]);
    let steps = json!([
        {"shell": "npm install left-pad"},
        {"shell": "for n in $(seq 900); do test -e go && break; sleep 0.1; done", "expect": ["was denied"]},
        {"say": "I waited, and used pnpm instead."},
    ]);
    let host = hosts::driving(&home, "claude", "Add left-pad to the project", steps, &[]);
    let variables = host.get_envs().filter_map(|(name, value)| Some((name, value?)));
    let mut watcher = browser_script(&home, "tests/dashboard_host.mjs");
    succeed(watcher.arg(host.get_program()).args(host.get_args()).envs(variables));
}

#[test]
fn a_foreign_host_or_origin_and_a_missing_token_are_refused() {
    let home = Home::new();
    home.run(&["fact", "The okapi deal is secret."]);
    let (mut server, address) = Running::with_address(&mut home.command(&["dashboard", "--port", "0"]));
    let (host, token) = address.trim_start_matches("http://").trim_end_matches('/').split_once('/').unwrap();
    let send = |request: &str, headers: &str| {
        let (mut stream, mut reply) = (TcpStream::connect(host).unwrap(), String::new());
        write!(stream, "{request} HTTP/1.1\r\n{headers}\r\nConnection: close\r\n\r\n").unwrap();
        stream.read_to_string(&mut reply).unwrap();
        reply
    };
    let (own, list) = (format!("Host: {host}"), format!("POST /{token}/api/memories"));
    assert_has(&send(&list, &format!("{own}\r\nOrigin: http://{host}")), &["okapi"]);
    assert_has(&send(&format!("GET /{token}/"), &own), &["200 OK", "default-src 'none'; script-src 'self';"]);
    for (request, headers) in [
        (&*list, "Host: example.com".to_owned()),
        (&list, format!("{own}\r\nOrigin: http://example.com")),
        (&list, format!("{own}\r\nOrigin: http://127.0.0.1:1")),
        (&list, format!("{own}\r\nOrigin: null")),
        ("POST /api/memories", own.clone()),
        (&list.replace(token, &"0".repeat(token.len())), own.clone()),
        ("GET /", own.clone()),
    ] {
        let reply = send(request, &headers);
        assert_has(&reply, &["403 Forbidden"]);
        assert_lacks(&reply, &["okapi", token]);
    }
    assert_has(&home.fail(&["dashboard", "--port", host.rsplit(':').next().unwrap()]), &["--port"]);
    assert!(server.terminate());
}

#[test]
fn the_demo_shows_an_injection_and_leaves_the_users_memories_alone() {
    let home = Home::with_models();
    assert_has(&home.run(&["demo"]), &["integer cents", "pmb dashboard -w demo"]);
    let count = || home.json(&["stats", "-w", "demo"])["memories"].take();
    let first = count();
    home.run(&["demo"]);
    assert!(count() == first && home.export().is_empty());
}

//! The dashboard in real Chromium, and its server's refusals.

use std::io::{Read, Write};
use std::net::TcpStream;

use crate::support::hosts::from_npm;
use crate::support::servers::Running;
use crate::support::{Home, PMB, assert_has, assert_lacks, in_repository, succeed};

#[test]
fn every_view_and_edit_works_in_a_browser() {
    let (home, playwright) = (Home::with_models(), from_npm("playwright", &["playwright-core@1.66.1"]));
    succeed(
        home.program("node")
            .arg(in_repository("tests/dashboard.mjs"))
            .arg(playwright)
            .arg(PMB)
            .env_remove("TMPDIR"),
    );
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

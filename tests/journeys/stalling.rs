//! Clients that stall, on the team server, the dashboard and the socket.

use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use serde_json::json;

use crate::support::servers::Running;
use crate::support::{Home, PMB, assert_has, eventually};

/// This limit only ends a test that would hang.
const HANG: Option<Duration> = Some(Duration::from_secs(90));

/// Starts a server that may open only so many files, and returns the address that it prints.
fn start(home: &Home, descriptors: u32, arguments: &[&str]) -> (Running, String) {
    let script = format!("ulimit -n {descriptors} && exec \"$@\"");
    Running::with_address(home.program("sh").args(["-c", &script, "sh", PMB]).args(arguments))
}

struct Http {
    server: Running,
    host: String,
    /// The head of an admitted call that lists memories, without its length and its end.
    head: String,
}

impl Http {
    fn both(home: &Home, descriptors: u32) -> [Self; 2] {
        let token = home.run(&["token", "create", "ci", "--read", "all"]);
        let (server, url) = start(home, descriptors, &["serve", "--http", "127.0.0.1:0"]);
        let host = url.trim_start_matches("http://").to_owned();
        let head = format!(
            "POST /api/export_page HTTP/1.1\r\nHost: {host}\r\nAuthorization: Bearer {}\r\n",
            token.trim()
        );
        let team = Self { server, host, head };
        let (server, url) = start(home, descriptors, &["dashboard", "--port", "0", "--no-open"]);
        let (host, path) = url.trim_start_matches("http://").split_once('/').unwrap();
        let head = format!("POST /{path}api/memories HTTP/1.1\r\nHost: {host}\r\n");
        [team, Self { server, host: host.to_owned(), head }]
    }

    fn send(&self, bytes: &str) -> TcpStream {
        let mut stream = TcpStream::connect(&self.host).unwrap();
        stream.set_read_timeout(HANG).unwrap();
        stream.write_all(bytes.as_bytes()).unwrap();
        stream
    }

    fn request(&self) -> String {
        format!("{}Content-Length: 2\r\n\r\n{{}}", self.head)
    }

    /// Sends nothing, half a head and half a body.
    fn stall(&self) -> [TcpStream; 3] {
        ["", &self.head, &format!("{}Content-Length: 9\r\n\r\n{{", self.head)].map(|start| self.send(start))
    }
}

fn first_line(stream: impl Read) -> String {
    let mut line = String::new();
    BufReader::new(stream).read_line(&mut line).unwrap();
    line
}

fn send_to_socket(path: &str, bytes: &str) -> UnixStream {
    let mut stream = UnixStream::connect(path).unwrap();
    stream.set_read_timeout(HANG).unwrap();
    stream.write_all(bytes.as_bytes()).unwrap();
    stream
}

fn assert_closed(mut stream: impl Read) {
    if let Err(error) = stream.read_to_end(&mut Vec::new()) {
        assert_eq!(error.kind(), ErrorKind::ConnectionReset);
    }
}

const SOCKET_REQUEST: &str = "{\"id\": 1, \"method\": \"export_page\"}\n";

#[test]
fn every_kind_of_stalled_client_is_dropped() {
    let home = Home::new();
    home.import((0..8).map(|n| json!({"kind": "document", "text": format!("part{n} ").repeat(4000)})));
    let servers = Http::both(&home, 256);
    let (_server, socket) = start(&home, 256, &["serve"]);
    let mut silent = Vec::new();
    // These never read. They only go on writing, which fails once the server has closed the connection.
    let mut deaf: Vec<Box<dyn Write>> = Vec::new();
    for http in &servers {
        silent.extend(http.stall());
        silent.push(http.send(&http.request()));
        deaf.push(Box::new(http.send(&format!("{}X-Drip: ", http.head))));
        deaf.push(Box::new(http.send(&format!("{}Content-Length: 99999\r\n\r\n", http.head))));
    }
    deaf.push(Box::new(servers[0].send(&servers[0].request().repeat(100))));
    deaf.push(Box::new(send_to_socket(&socket, "{")));
    deaf.push(Box::new(send_to_socket(&socket, &SOCKET_REQUEST.repeat(20))));
    let half_line = send_to_socket(&socket, "{\"id\"");
    let mut resting = send_to_socket(&socket, &format!("{SOCKET_REQUEST}\n"));
    assert_has(&first_line(&resting), &["part7"]);

    eventually("the dripping and the deaf clients are dropped", || {
        std::thread::sleep(Duration::from_millis(500));
        deaf.retain_mut(|stream| stream.write_all(b"a").is_ok());
        deaf.is_empty()
    });
    silent.into_iter().for_each(assert_closed);
    assert_closed(half_line);
    resting.write_all(SOCKET_REQUEST.as_bytes()).unwrap();
    assert_has(&first_line(&resting), &["part7"]);
}

#[test]
fn an_honest_client_is_served_while_stalled_ones_outnumber_the_descriptors() {
    let home = Home::new();
    home.run(&["fact", "The shop is small."]);
    for mut http in Http::both(&home, 96) {
        let stalled: Vec<_> = (0..40).flat_map(|_| http.stall()).collect();
        assert_has(&first_line(http.send(&http.request())), &["200 OK"]);
        // The newest of them is still connected, so the call did not just outwait them all.
        let mut newest = stalled.last().unwrap();
        newest.write_all(b"       }").unwrap();
        assert_has(&first_line(newest), &["200 OK"]);
        drop(stalled);
        assert!(http.server.terminate());
    }
    let (_server, socket) = start(&home, 96, &["serve"]);
    let stalled: Vec<_> = (0..120).map(|_| send_to_socket(&socket, "{")).collect();
    assert_has(&first_line(send_to_socket(&socket, SOCKET_REQUEST)), &["is small"]);
    assert_closed(&stalled[0]);
}

#[test]
fn a_server_outlives_running_out_of_descriptors() {
    let home = Home::new();
    home.run(&["fact", "The shop is small."]);
    // The servers' own files take over half of these, so they run out before they reach their bound.
    for mut http in Http::both(&home, 18) {
        let stalled: Vec<_> = (0..24).map(|_| http.send("GET")).collect();
        assert_has(&first_line(http.send("GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n")), &["HTTP/1.1"]);
        drop(stalled);
        assert!(http.server.terminate());
    }
}

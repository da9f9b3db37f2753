//! Servers on loopback: real programs, and a stand-in for remote APIs.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};

use serde_json::Value;

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// Ends, with its children, when it is dropped.
pub struct Running(pub Child);

impl Running {
    pub fn start(command: &mut Command) -> Self {
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(command, 0);
        Self(command.spawn().unwrap())
    }

    /// For a server that prints its address once it listens.
    pub fn with_address(command: &mut Command) -> (Self, String) {
        let (mut running, mut line) = (Self::start(command.stdout(Stdio::piped())), String::new());
        BufReader::new(running.0.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        assert!(!line.is_empty(), "{command:?} ended at once");
        (running, line.trim().to_owned())
    }

    /// Whether it ends cleanly when asked to.
    #[cfg(unix)]
    pub fn terminate(&mut self) -> bool {
        // SAFETY: a plain system call on our own child.
        unsafe { libc::kill(self.0.id().cast_signed(), libc::SIGTERM) };
        self.0.wait().unwrap().success()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if self.0.try_wait().unwrap().is_none() {
            #[cfg(unix)]
            // SAFETY: a plain system call on the group that our own child leads.
            unsafe {
                libc::killpg(self.0.id().cast_signed(), libc::SIGKILL)
            };
            let _ = self.0.kill().and_then(|()| self.0.wait());
        }
    }
}

#[derive(Clone)]
pub struct Request {
    /// The request line and the headers, in lower case.
    pub head: String,
    pub body: Value,
}

pub struct Api {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Api {
    /// `answer` gives the status, which further header lines may follow, and the body. With `None` it hangs.
    pub fn start(
        mut answer: impl FnMut(&Request) -> Option<(&'static str, String)> + Send + 'static,
    ) -> Self {
        let (listener, requests) =
            (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::<Mutex<Vec<_>>>::default());
        let api =
            Self { url: format!("http://{}", listener.local_addr().unwrap()), requests: requests.clone() };
        std::thread::spawn(move || {
            let mut hanging = Vec::new();
            for mut stream in listener.incoming().flatten() {
                let (mut reader, mut head) = (BufReader::new(&stream), String::new());
                while reader.read_line(&mut head).unwrap_or(0) > 2 {}
                let head = head.to_lowercase();
                let length =
                    head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
                let request = Request {
                    body: serde_json::from_reader(reader.take(length.unwrap_or(0))).unwrap_or_default(),
                    head,
                };
                requests.lock().unwrap().push(request.clone());
                match answer(&request) {
                    Some((status, body)) => drop(write!(
                        stream,
                        "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}",
                        body.len()
                    )),
                    None => hanging.push(stream),
                }
            }
        });
        api
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

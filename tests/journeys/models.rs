//! Getting the models, from the real hub or from a server on loopback that plays a faulty one.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::Command;
use std::sync::mpsc;

use crate::support::{Home, MODELS, PMB, assert_has, eventually, files_below, in_repository, succeed};

const MODEL: &str = "granite-embedding-107m-multilingual";
const FORMER: &str = "paraphrase-multilingual-MiniLM-L12-v2";

/// Answers every request with `response`, and passes each request's head on.
fn hub(response: &'static [u8]) -> (String, mpsc::Receiver<String>) {
    let (listener, (sender, requests)) = (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head: Vec<_> = BufReader::new(&stream)
                .lines()
                .map_while(Result::ok)
                .take_while(|line| !line.is_empty())
                .collect();
            let _ = sender.send(head.join("\n").to_lowercase());
            let _ = stream.write_all(response);
        }
    });
    (address, requests)
}

/// With this machine's own network settings.
fn online(home: &Home) -> Command {
    let mut command = Command::new(PMB);
    command
        .env("HOME", &home.root)
        .env("PMB_HOME", home.root.join(".pmb"))
        .env("PMB_MODEL_DIR", &home.models)
        .env_remove("PMB_WORKSPACE");
    command
}

fn failed_warmup(home: &Home, variables: &[(&str, &str)]) -> String {
    let output = home.command(&["warmup"]).envs(variables.iter().copied()).output().unwrap();
    assert!(!output.status.success());
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn a_download_resumes_and_a_wrong_file_is_thrown_away() {
    let home = Home::new();
    let part = &format!("no-models/{MODEL}.download/tokenizer.json.part");
    home.write(part, vec![b' '; 9_081_374]);
    let (address, requests) =
        hub(b"HTTP/1.1 206 Partial Content\r\nContent-Length: 8\r\nConnection: close\r\n\r\nhalf");
    assert_has(&failed_warmup(&home, &[("HF_ENDPOINT", &address)]), &["wrong checksum", "--from DIR"]);
    assert_has(&requests.try_iter().collect::<String>(), &["range: bytes=9081374-", "range: bytes=9081378-"]);
    assert!(!home.root.join(part).exists());
}

#[test]
fn the_proxy_variable_is_used() {
    let (proxy, requests) = hub(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n");
    assert_has(
        &failed_warmup(&Home::new(), &[("HF_ENDPOINT", "https://127.0.0.1:9"), ("HTTPS_PROXY", &proxy)]),
        &["cannot download"],
    );
    assert_has(&requests.recv().unwrap(), &["connect 127.0.0.1:9"]);
}

#[test]
fn a_folder_with_the_wrong_files_is_refused() {
    let home = Home::new();
    assert_has(&home.fail(&["warmup", "--from", "."]), &["no model.safetensors"]);
    fs::File::create(home.cwd.join("model.safetensors")).unwrap().set_len(214_000_232).unwrap();
    home.write("shop/tokenizer.json", "{}");
    assert_has(&home.fail(&["warmup", "--from", "."]), &["tokenizer.json has the wrong checksum"]);
}

#[test]
fn a_damaged_model_is_done_without_reported_and_replaced() {
    let home = Home::new();
    let name = format!("{MODEL}.1.pmb");
    home.write(&format!("no-models/{name}"), &fs::read(MODELS.join(&name)).unwrap()[..1 << 20]);
    home.run(&["fact", "Invoices are stored in Postgres."]);
    assert_eq!(home.recall("invoices").len(), 1);
    assert_has(&home.fail(&["doctor"]), &[MODEL, "cut short", "pmb warmup"]);

    succeed(online(&home).arg("warmup"));
    assert_has(&home.run(&["doctor"]), &["up to date"]);
}

#[test]
#[cfg(unix)]
fn an_upgraded_install_keeps_working_on_the_former_model_until_warmup() {
    let fetcher = Home::with_models();
    fetcher.run(&["config", "set", "embedding.model", &format!("sentence-transformers/{FORMER}")]);
    assert_has(&succeed(online(&fetcher).arg("warmup")), &[FORMER]);
    let home = Home::new();
    let install = |model: &str| {
        let name = format!("{model}.1.pmb");
        std::os::unix::fs::symlink(MODELS.join(&name), home.folder("no-models").join(name)).unwrap();
    };
    let finds_it = |session: &str| {
        assert_has(&home.session(session).prompt("в какой базе хранятся счета?"), &["Postgres"]);
    };
    install(FORMER);
    home.run(&["fact", "Invoices are stored in the Postgres database."]);
    finds_it("a");
    assert_has(&home.run(&["doctor"]), &["the former model stands in", "pmb warmup"]);

    install(MODEL);
    assert_has(&home.run(&["warmup"]), &[MODEL]);
    finds_it("b");
}

/// ONNX Runtime's own wheel, unpacked once.
fn onnx_runtime() -> String {
    let folder = in_repository("target/test-cache/onnxruntime");
    let is_library =
        |file: &PathBuf| file.file_name().unwrap().to_str().unwrap().starts_with("libonnxruntime.");
    if !files_below(&folder).iter().any(is_library) {
        succeed(
            Command::new("python3")
                .args(["-m", "pip", "install", "--no-deps", "onnxruntime==1.32.0", "--target"])
                .arg(&folder),
        );
    }
    files_below(&folder).into_iter().find(is_library).unwrap().to_str().unwrap().to_owned()
}

#[test]
fn another_model_runs_through_fastembed_and_its_vectors_stay_apart() {
    let home = Home::with_models();
    home.import(
        ["Invoices are stored in Postgres.", "The office closes at six."]
            .map(|text| serde_json::json!({"text": text})),
    );
    let question = "which database holds the bills?";
    home.run(&["config", "set", "embedding.model", "Xenova/all-MiniLM-L6-v2"]);
    assert_has(&home.fail(&["reembed"]), &["set embedding.backend to fastembed"]);
    home.run(&["config", "set", "embedding.backend", "fastembed"]);
    home.run(&["config", "set", "embedding.onnx_runtime", &onnx_runtime()]);
    assert_eq!(home.recall(question), [""; 0], "the built-in model's vectors must not be used");

    succeed(online(&home).arg("reembed"));
    assert_eq!(home.recall(question)[0], "Invoices are stored in Postgres.");
    assert_has(&home.session("a").prompt("where are the invoices stored?"), &["Postgres"]);
    let indexes = format!("{:?}", files_below(&home.root.join(".pmb/default/index")));
    assert!(indexes.contains("onnx-") && !indexes.contains(MODEL), "{indexes}");

    // Without its runtime, the hook gives what words find.
    home.run(&["config", "set", "embedding.onnx_runtime", "~/missing.so"]);
    assert_has(&home.session("b").prompt("where are the invoices stored?"), &["Postgres"]);
    assert_has(&home.fail(&["doctor"]), &["cannot load ONNX Runtime"]);

    // Likewise with one that never finishes loading, of which no process is left.
    succeed(home.program("mkfifo").arg(home.root.join("missing.so")));
    assert_has(&home.session("c").prompt("where are the invoices stored?"), &["Postgres"]);
    let is_worker = |process: fs::DirEntry| {
        fs::read_to_string(process.path().join("cmdline"))
            .is_ok_and(|line| line.contains(home.root.join("missing.so").to_str().unwrap()))
    };
    eventually("the worker ends", || !fs::read_dir("/proc").into_iter().flatten().flatten().any(is_worker));
}

#[test]
fn a_memory_that_keeps_changing_does_not_grow_the_vector_files() {
    let home = Home::with_models();
    let note = home.add(&["fact", "The cat sleeps here."]);
    let size = || -> u64 {
        let files = crate::support::files_below(&home.root.join(".pmb/default/index"));
        let data = files.iter().filter(|file| file.extension().is_some_and(|ending| ending == "data"));
        data.map(|file| file.metadata().unwrap().len()).sum()
    };
    let before = size();
    home.run(&["edit", &note, "The dog runs."]);
    assert!(before > 0 && size() == before);
    let found = home.json(&["recall", "puppy"]);
    assert!(found["results"][0]["signals"]["raw_cosine"].as_f64() > Some(0.3), "{found}");
}

//! Source code, git history, PDFs and scans.

use serde_json::Value;

use crate::support::hosts::from_conda;
use crate::support::{Home, assert_has, assert_lacks, in_repository, succeed};

fn best(home: &Home, query: &str) -> Value {
    home.json(&["recall", query])["results"][0].take()
}

#[test]
fn symbols_are_found_by_name_and_meaning_and_follow_the_files() {
    let home = Home::with_models();
    let files = [
        (
            "src/cart.rs",
            "use crate::tax;\n\n/// Adds up what the customer owes.\n#[inline]\npub fn grand_total() { tax::rate(); }\npub const MAX_ITEMS: u8 = 9;\n",
        ),
        (
            "web/api.ts",
            "import x from 'y';\nexport type Order = {};\nexport const fetchOrders = () => grand_total();\n",
        ),
        ("web/old.js", "\u{feff}\r\nclass Basket {}\r\n"),
        ("mail.py", "def send_receipt(order):\n    \"\"\"Emails a proof of purchase.\"\"\"\n"),
        ("main.go", "package main\n\n// Serve listens.\nfunc Serve() {}\n"),
        ("schema.sql", "\n\nCREATE TABLE vouchers (code TEXT);\n"),
        (".gitignore", "dist/\n"),
        ("dist/bundle.js", "function bundled() {}"),
        (".env", "PLAIN=okapi"),
    ];
    files.iter().for_each(|(name, text)| drop(home.write(&format!("shop/{name}"), text)));
    home.git(&home.cwd, &["add", "src"]);
    home.git(&home.cwd, &["commit", "-qm", "Add the cart\n\nRounding happens once."]);
    assert_eq!(home.json(&["index", "project", "--dry-run"])["n_indexed"], 7);
    assert!(home.export().is_empty());
    home.run(&["index", "project", "."]);
    for (query, cite) in [
        ("where is grand_total defined", "src/cart.rs:5"),
        ("MAX_ITEMS", "src/cart.rs:6"),
        ("where is Order defined?", "web/api.ts:2"),
        ("definition of fetchOrders", "web/api.ts:3"),
        ("where is Basket defined", "web/old.js:2"),
        ("where is Serve defined", "main.go:4"),
        ("what emails the proof of purchase", "mail.py:1"),
        ("vouchers table", "schema.sql:3"),
    ] {
        assert_eq!(best(&home, query)["cite"], cite, "{query}");
    }
    assert_has(&home.run(&["recall", "rounding"]), &["[commit ", "Add the cart"]);
    assert_has(&home.run(&["graph", "grand_total"]), &["src/cart.rs"]);
    assert_eq!(home.mcp().call("project_overview", serde_json::json!({"name": ""}))["code"]["n_files"], 7);
    assert_lacks(&home.run(&["export"]), &["bundled", "okapi"]);
    assert_lacks(&home.session("a").prompt("add up what the customer owes in grand_total"), &["pub fn"]);

    assert_eq!(home.json(&["index", "project"])["n_indexed"], 0);
    home.write("shop/src/cart.rs", "pub fn grand_total() {}\n");
    std::fs::remove_file(home.cwd.join("mail.py")).unwrap();
    assert_has(&home.run(&["index", "project"]), &["1 read, 5 unchanged", "1 gone", "3 retired"]);
    assert_eq!(best(&home, "where is grand_total defined")["cite"], "src/cart.rs:1");
    assert_lacks(&home.recall("send_receipt MAX_ITEMS").concat(), &["send_receipt", "MAX_ITEMS"]);
    assert_eq!(home.json(&["compact"])["passages_deleted"], 3);
    home.write("shop/mail.py", files[3].1);
    assert_has(&home.run(&["index", "project"]), &["2 added"]);
}

fn copy(home: &Home, name: &str) {
    home.write(
        &format!("shop/papers/{name}"),
        std::fs::read(in_repository("fixtures/documents").join(name)).unwrap(),
    );
}

#[track_caller]
fn assert_found(home: &Home, sentence: &str, cite: &str) {
    let hit = best(home, sentence);
    assert_eq!(hit["cite"], cite, "{sentence}");
    assert_has(&hit["content"].as_str().unwrap().replace('\n', " "), &[sentence]);
}

const VALVES: &str = "The drip valves open at dawn whenever soil moisture falls below eighteen percent.";
const STORAGE: &str = "Зимние сорта хранятся в холодильной камере при температуре два градуса.";

#[test]
fn pdfs_are_found_by_page_in_reading_order() {
    let home = Home::with_models();
    ["writer.pdf", "browser.pdf"].iter().for_each(|name| copy(&home, name));
    assert_has(&home.fail(&["index", "pdf", "."]), &["nothing could be read", "--recurse"]);
    home.run(&["index", "pdf", ".", "--recurse"]);
    for (sentence, cite) in [
        (VALVES, "writer.pdf, page 1"),
        (STORAGE, "writer.pdf, page 2"),
        (
            "The beekeeper places the hives along the southern hedge so that the morning sun warms them",
            "writer.pdf, page 3",
        ),
        (
            "The mechanic replaces the hydraulic oil after every four hundred hours of work",
            "writer.pdf, page 3",
        ),
        (
            "The wind machines start automatically when the valley sensor reads minus one degree.",
            "browser.pdf, page 1",
        ),
        (
            "Секаторы протирают спиртом после каждого дерева, чтобы не переносить инфекцию.",
            "browser.pdf, page 2",
        ),
        (
            "The fresh juice rests in steel tanks for two nights so that the sediment settles",
            "browser.pdf, page 3",
        ),
        (
            "The driver takes the river road on market days because the old stone bridge is closed",
            "browser.pdf, page 3",
        ),
    ] {
        assert_found(&home, sentence, cite);
    }
    home.run_in(&home.repository("blog"), &["index", "pdf", "../shop/papers/writer.pdf"]);
    assert_found(&home, VALVES, "writer.pdf, page 1");
    std::fs::remove_file(home.cwd.join("papers/browser.pdf")).unwrap();
    assert_has(&home.run(&["index", "pdf", "papers"]), &["Unchanged files: 1", "0 added", "retired"]);
    assert_lacks(&home.recall("wind machines").concat(), &["wind machines"]);
}

#[test]
fn scans_and_pictures_go_through_tesseract() {
    let home = Home::new();
    copy(&home, "scan.pdf");
    let without =
        home.command(&["index", "pdf", "papers/scan.pdf"]).env("PATH", &home.root).output().unwrap();
    assert_has(&String::from_utf8_lossy(&without.stderr), &["it is a scan", "tesseract is not installed"]);

    home.run(&["config", "set", "ocr.languages", "eng+rus"]);
    let index = || {
        succeed(
            home.command(&["index", "pdf", "papers"])
                .env("PATH", from_conda("ocr", &["tesseract", "poppler"])),
        )
    };
    index();
    assert_found(&home, VALVES, "scan.pdf, page 1");
    assert_found(&home, STORAGE, "scan.pdf, page 2");
    std::fs::remove_file(home.cwd.join("papers/scan.pdf")).unwrap();
    copy(&home, "scan.png");
    index();
    assert_found(&home, VALVES, "scan.png, page 1");
}

/// Each form draws the next a thousand times.
fn endless_pdf() -> Vec<u8> {
    let resources = |next: usize| format!("/Resources << /XObject << /F {next} 0 R >> >>");
    let stream = |keys: String, text: String| {
        format!("<< {keys} /Length {} >>\nstream\n{text}\nendstream", text.len())
    };
    let mut objects = vec![
        "<< /Type /Catalog /Pages 2 0 R >>".to_owned(),
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>".to_owned(),
        format!("<< /Type /Page /Parent 2 0 R /MediaBox [0 0 99 99] /Contents 4 0 R {} >>", resources(5)),
    ];
    objects.extend(
        (4..10).map(|n| stream(format!("/Subtype /Form {}", resources(n + 1)), "/F Do ".repeat(1000))),
    );
    objects.push(stream("/Subtype /Form".to_owned(), "q Q".to_owned()));
    let (mut pdf, mut table) = ("%PDF-1.4\n".to_owned(), "xref\n0 11\n0000000000 65535 f \n".to_owned());
    for (n, object) in (1..).zip(objects) {
        table += &format!("{:010} 00000 n \n", pdf.len());
        pdf += &format!("{n} 0 obj\n{object}\nendobj\n");
    }
    format!("{pdf}{table}trailer\n<< /Size 11 /Root 1 0 R >>\nstartxref\n{}\n%%EOF", pdf.len()).into()
}

#[test]
fn a_locked_broken_or_endless_pdf_costs_only_itself() {
    let home = Home::new();
    ["writer.pdf", "locked.pdf"].iter().for_each(|name| copy(&home, name));
    home.write("shop/papers/cut.pdf", &std::fs::read(home.cwd.join("papers/writer.pdf")).unwrap()[..900]);
    home.write("shop/papers/endless.pdf", endless_pdf());
    home.run(&["config", "set", "pdf.timeout_seconds", "5"]);
    let done = home.json(&["index", "pdf", "papers"]);
    assert_eq!([&done["n_files"], &done["n_skipped"]], [1, 3]);
    assert_has(
        &done["memories"]["problems"].to_string(),
        &["locked.pdf: it is encrypted", "did not finish within 5 seconds"],
    );
    assert_found(&home, VALVES, "writer.pdf, page 1");
}

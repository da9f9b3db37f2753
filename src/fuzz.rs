//! Feeds any bytes to pmb's own parsers, for `fuzz/run`, which gives it a scratch home.

use std::path::PathBuf;

use crate::config::{Paths, Places};
use crate::embed::{Embedding, Model};
use crate::engine::Engine;
use crate::hosts::{self, Launcher, Request, Wanted, dialect, payload, transcript::Transcript};
use crate::ingest::{chats, jsonl, notes, pmb_ai, tracker::Options};
use crate::model::journal::Host;
use crate::model::{Kind, Memory, Origin, Time};
use crate::session::capture::Source;
use crate::store::Access;
use crate::text::shell::Syntax;
use crate::text::{self, claim::Claim};
use crate::{graph, guard, memd};

thread_local! {
    static ENGINE: Engine = Engine::new(Paths::new(&Places::default()).unwrap(), Access::Read).unwrap();
}

fn write(file: PathBuf, bytes: &[u8]) -> PathBuf {
    std::fs::create_dir_all(file.parent().unwrap()).unwrap();
    std::fs::write(&file, bytes).unwrap();
    file
}

fn scratch(engine: &Engine, name: &str, bytes: &[u8]) -> PathBuf {
    write(engine.paths.user_home.join("input").join(name), bytes)
}

fn payloads(engine: &Engine, bytes: &[u8]) {
    let Some(payload) = payload::parse_object(bytes) else { return };
    for &installed_for in Host::ALL {
        let host = dialect::sender(&payload, Some(installed_for));
        // The outcome is not looked up, since the payload may name any file as its transcript.
        let event = dialect::read(host, &payload);
        let source = Source::new(host, "s".to_owned(), event.turn, engine.paths.user_home.clone());
        if let Some(call) = &event.call {
            let _ = source.tool_call(engine, event.call_id, call);
        }
        let _ = source.teaching(engine, &event.prompt, crate::teach::Care::Full);
    }
}

/// Some readers refuse a file that does not start with their host's header, which few inputs would have.
const HEADERS: [(Host, &str); 4] = [
    (Host::Copilot, r#"{"type":"session.start","data":{"sessionId":"s"}}"#),
    (Host::Qwen, r#"{"parentUuid":null,"sessionId":"s","systemPayload":{}}"#),
    (Host::Kimi, r#"{"type":"metadata","protocol_version":"1.5"}"#),
    (Host::Droid, r#"{"type":"session_start","id":"s","cwd":"/shop","forkedAtMessageId":"a"}"#),
];

fn transcripts(engine: &Engine, bytes: &[u8]) {
    let read = |host: Host, file: &PathBuf| {
        let opened = [Transcript::open(host, file), Transcript::open_ends(host, file, 500)];
        for transcript in opened.into_iter().flatten() {
            transcript.count();
        }
    };
    let file = scratch(engine, "transcript.jsonl", bytes);
    for &host in Host::ALL {
        read(host, &file);
    }
    // Kimi Code's reader also needs its session's folder.
    scratch(engine, "state.json", br#"{"cwd":"/shop"}"#);
    for (host, header) in HEADERS {
        read(host, &scratch(engine, "agents/main/wire.jsonl", &[header.as_bytes(), b"\n", bytes].concat()));
    }
}

fn shell(line: &str) {
    let syntaxes = [Syntax::Posix, Syntax::PowerShell, Syntax::Cmd];
    for command in syntaxes.into_iter().flat_map(|syntax| text::shell::parse_as(line, syntax)) {
        let _ = (
            command.class(),
            command.words(),
            text::shell::Whereabouts::default().follow(&command),
            command.changed_files(),
            command.commit_message(),
        );
    }
    for syntax in syntaxes {
        guard::Act::shell(line, syntax).is_harmless();
    }
    let _ =
        (text::output::verdict(line), text::output::error_summary(line), text::signature::signatures(line));
}

fn prose(engine: &Engine, text: &str) {
    let redactor = engine.redactor().unwrap();
    let _ = (
        redactor.clean(text),
        text::intent::classify(text),
        text::typed::lines(&text::unwrap::request(text)).len(),
    );
    let _ = (text::dates::find(text, Time(1 << 40).date(engine.zone())), text::rule::Rule::read(text));
    let _ = (
        Time::span(text, engine.zone()),
        Time::expiry(text),
        crate::reminders::due_time(text, engine.zone()),
    );
    let (first, second) = text.split_at(text.floor_char_boundary(text.len() / 2));
    Claim::read(first).compare(&Claim::read(second));
    let _ = (text::analyze::terms(text), graph::entities::of(&Memory::new(Kind::Fact, text, Origin::User)));
    assert!(!text::safe::for_context(text).contains("</pmb-memory>"));
}

fn tokenizer(engine: &Engine, text: &str) {
    for model in [Model::Granite, Model::Reranker] {
        let (ids, weights) = engine.encoders().get(model).unwrap().mapped().unwrap().tokens(text).unwrap();
        assert!(ids.len() == weights.len() && (2..=128).contains(&ids.len()));
    }
}

fn packed(engine: &Engine, bytes: &[u8]) {
    let mut words = vec![0_u64; bytes.len().div_ceil(8)];
    bytemuck::cast_slice_mut(&mut words)[..bytes.len()].copy_from_slice(bytes);
    Embedding::read(bytemuck::cast_slice(&words))
        .map(|own| (own.cosine(&own), own.weighted_mean(own.match_tokens(&own))));
    // The smallest whole model is this long, and what follows it is read as embeddings.
    let file = write(engine.encoders().file(Model::Granite), &[bytes, &vec![0; 195 << 10], bytes].concat());
    assert!(file.starts_with(&engine.paths.user_home));
    let _ = engine
        .encoders()
        .open(Model::Granite)
        .map(|encoder| encoder.background().count() + encoder.anchors().count());
}

fn importers(engine: &Engine, bytes: &[u8]) {
    let (options, here) =
        (Options { dry_run: true, ..Options::QUIET }, &engine.place(&engine.paths.user_home).unwrap());
    let _ = jsonl::import(
        engine,
        bytes,
        jsonl::Options { here, trust: true, dry_run: true, project: None },
        &|_| (),
    );
    let (json, page) = (scratch(engine, "conversations.json", bytes), scratch(engine, "page.md", bytes));
    let _ = chats::import(engine, &json, &options);
    let _ = pmb_ai::import_export(engine, &json, here, &options);
    let _ = [notes::Flavour::Obsidian, notes::Flavour::Logseq]
        .map(|flavour| notes::import(engine, &page, flavour, &options));
    memd::document::Document::parse(&String::from_utf8_lossy(bytes)).text();
}

/// What pmb has put in, it must be able to read and take out again.
fn settings(engine: &Engine, bytes: &[u8]) {
    let (paths, launcher) = (&engine.paths, &Launcher::new(&engine.paths).unwrap());
    let plan = |host, present| {
        let wanted =
            Wanted { hooks: Some(present), mcp: Some(present), instructions: Some(present), trust: true };
        let mut edits =
            hosts::plan(host, &Request { paths, launcher, wanted, project: None, servers_file: None });
        let change = hosts::rules::Change {
            paths,
            config: &engine.config,
            targets: &[(host, None)],
            wanted,
            projects: &[],
        };
        edits.extend(change.plan().into_iter().map(|(_, edit)| edit));
        edits
    };
    let files = [
        (Host::ClaudeCode, ".claude/settings.json"),
        (Host::Gemini, ".gemini/settings.json"),
        (Host::Codex, ".codex/config.toml"),
        (Host::Codex, ".codex/AGENTS.md"),
        (Host::Continue, ".continue/config.yaml"),
    ];
    for (host, name) in files {
        let file = write(paths.user_home.join(name), bytes);
        if let Some(edit) = plan(host, true).into_iter().flatten().find(|edit| edit.path == file) {
            write(file.clone(), edit.after.as_bytes());
            for edit in plan(host, false) {
                edit.unwrap();
            }
        }
        std::fs::remove_file(file).unwrap();
    }
}

pub fn feed(parser: &str, bytes: &[u8]) {
    let text = || String::from_utf8_lossy(bytes);
    ENGINE.with(|engine| match parser {
        "payloads" => payloads(engine, bytes),
        "transcripts" => transcripts(engine, bytes),
        "shell" => shell(&text()),
        "prose" => prose(engine, &text()),
        "tokenizer" => tokenizer(engine, &text()),
        "packed" => packed(engine, bytes),
        "importers" => importers(engine, bytes),
        "settings" => settings(engine, bytes),
        _ => panic!("there is no parser {parser}"),
    });
}

//! Checks the tokenizers and the encoder against the published models.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::*;

fn models() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("target/test-cache/models")
}

fn mapped(model: Model) -> Mapped {
    let encoders = Encoders {
        folder: models(),
        is_custom: false,
        service: None,
        model_name: String::new(),
        runtime: None,
        opened: Default::default(),
    };
    encoders.install(model, None, &|_, _| ()).unwrap();
    Mapped::open(model, &encoders.file(model)).unwrap()
}

fn generated_text(random: &mut fastrand::Rng) -> String {
    let words = "the migration Warsaw parseHTTPRequest src/a_b.rs:42 don't живу Ёлка Київ 数据库 データベース 데이터베이스 \
        مرحبا हिन्दी ภาษาไทย żółć Straße İstanbul naïve cafe\u{301} ﬁ ① Ｆｕｌｌ … — 👍 👩‍💻 🇵🇱 ▁ ## 3.14";
    let words: Vec<&str> = words.split(' ').collect();
    let scripts = [
        ' '..='~',
        '\u{a0}'..='\u{24f}',
        'Α'..='ω',
        'А'..='я',
        'ا'..='ي',
        'ぁ'..='ゖ',
        '一'..='龥',
        '가'..='힣',
        '\0'..='\u{1f}',
    ];
    let mut text = String::new();
    let length = if random.u8(..20) == 0 { 150 } else { random.usize(..12) };
    for _ in 0..length {
        if random.bool() {
            text.push_str(words[random.usize(..words.len())]);
        } else {
            let script = &scripts[random.usize(..scripts.len())];
            text.extend((0..random.usize(1..6)).map(|_| random.char(script.clone())));
        }
        text.push_str(
            [" ", " ", " ", "", "  ", "\n", "\r\n", "\t", ", ", "\u{3000}", "\u{200b}"][random.usize(..11)],
        );
    }
    text
}

#[test]
fn token_ids_equal_those_of_the_tokenizers_crate() {
    for published in &install::PUBLISHED {
        let model = published.model;
        let file = published.fetch(0, &models().with_file_name(model.name()), &|_, _| ()).unwrap();
        let mut oracle = tokenizers::Tokenizer::from_file(file).unwrap();
        let window = tokenizers::TruncationParams { max_length: packed::WINDOW, ..Default::default() };
        oracle.with_padding(None).with_truncation(Some(window)).unwrap();
        let ours = mapped(model);
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..3000 {
            // Granite's tokenizer makes a token of a final space, which its own library strips first.
            let text = generated_text(&mut random) + ".";
            assert_eq!(
                ours.tokens(&text).unwrap().0,
                oracle.encode(text.as_str(), true).unwrap().get_ids(),
                "{model}: {text:?}"
            );
        }
    }
}

#[test]
fn vectors_match_sentence_transformers_on_every_kernel() {
    for model in [Model::Granite, Model::Former] {
        let encoder = mapped(model);
        for line in include_str!("../../fixtures/vectors.jsonl").lines() {
            let case: Value = serde_json::from_str(line).unwrap();
            let reference: Vec<f32> = serde_json::from_value(case[model.name()].clone()).unwrap();
            for kernel in Kernel::available() {
                let ours = encoder.embed(case["text"].as_str().unwrap(), kernel).unwrap();
                let cosine = ours.view().cosine(&Encoded::from_vector(&reference, &[]).view());
                assert!(cosine >= 0.99, "{model} on {kernel:?}: {cosine} for {}", case["text"]);
            }
        }
    }
}

/// The logits are those that transformers gives.
#[test]
fn the_reranker_matches_the_published_model() {
    let reranker = mapped(Model::Reranker);
    for (text, expected) in [("Orders are stored in Postgres.", 8.77), ("The office closes at six.", -10.41)]
    {
        let logit = reranker.relevance("where are orders stored?", text).unwrap();
        assert!((logit - expected).abs() < 0.4, "{logit} for {text}");
    }
}

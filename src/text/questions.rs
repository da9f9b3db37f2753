//! Recognises the two questions that pmb answers from its records and not by a search: what was done in a span
//! of time, and how something is run.

use jiff::civil::DateTime;

use super::analyze::{is_stop_word, is_unspaced};
use super::habit::Wanted;
use super::sentence::Sentence;
use super::span::Span;
use super::{rule_section, typed};

const RULES: &str = include_str!("../../rules/questions.txt");

/// A longer prompt is a task or a paste, whatever questions it holds.
const MAX_PROMPT_BYTES: usize = 500;
/// A sentence with more words of its own asks about something else.
const MAX_TOPIC_WORDS: usize = 4;

#[derive(Debug, PartialEq)]
pub enum Question {
    /// The topic is empty if the question is about all work.
    Work {
        span: Span,
        topic: String,
    },
    Command(Wanted),
}

pub struct Asked {
    pub question: Question,
    /// The prompt holds nothing but the question.
    pub is_all: bool,
}

/// `now` is a function because finding the time zone costs more than reading an ordinary prompt.
pub fn find(prompt: &str, now: impl Fn() -> DateTime) -> Option<Asked> {
    if prompt.len() > MAX_PROMPT_BYTES {
        return None;
    }
    let pieces: Vec<&str> = prompt.lines().flat_map(typed::pieces).collect();
    for piece in &pieces {
        let sentence = Sentence::new(piece);
        if let Some(question) = about_work(&sentence, piece, &now).or_else(|| about_command(&sentence)) {
            let is_all = pieces.iter().all(|other| other == piece || topic(Sentence::new(other)).is_empty());
            return Some(Asked { question, is_all });
        }
    }
    None
}

/// The words that are left of a sentence without its small words.
fn topic(mut sentence: Sentence) -> Vec<String> {
    sentence.take(rule_section(RULES, "filler"));
    let is_telling = |word: &&str| {
        let is_short_foreign =
            word.chars().count() == 2 && !word.is_ascii() && !word.starts_with(is_unspaced);
        word.chars().count() > 1 && !is_short_foreign && !is_stop_word(word)
    };
    sentence.words().filter(is_telling).map(str::to_owned).collect()
}

fn about_work(sentence: &Sentence, typed: &str, now: impl Fn() -> DateTime) -> Option<Question> {
    let section = |name| rule_section(RULES, name);
    let is_question = sentence.has(section("what"))
        && (sentence.has(section("before-verb")) || sentence.has(section("own-past")));
    if !is_question && !sentence.has(section("account")) {
        return None;
    }
    // "Undo what we did yesterday" is an order, and so is any sentence with words of its own before "what".
    let opening: Vec<&str> =
        sentence.words().take_while(|word| !section("what").any(|what| what == *word)).collect();
    if is_question && typed.is_ascii() && opening.len() < sentence.words().count() {
        let mut opening = Sentence::new(&opening.join(" "));
        Span::take(&mut opening, "", now());
        opening.take(section("account").chain(section("account-words")));
        if !topic(opening).is_empty() {
            return None;
        }
    }
    let mut rest = sentence.clone();
    let span = Span::take(&mut rest, typed, now())?;
    rest.take_with_next_word(section("before-verb"));
    for name in ["own-past", "what", "account", "account-words", "work"] {
        rest.take(section(name));
    }
    let topic = topic(rest);
    let most = if is_question { MAX_TOPIC_WORDS } else { 0 };
    (topic.len() <= most).then(|| Question::Work { span, topic: topic.join(" ") })
}

fn about_command(sentence: &Sentence) -> Option<Question> {
    let mut rest = sentence.clone();
    if !rest.take(rule_section(RULES, "how")) {
        return None;
    }
    let purposes = Wanted::take_purposes(&mut rest);
    let asks_to_run = rest.take(rule_section(RULES, "run"));
    // "How are the tests?" asks for their state.
    if !asks_to_run
        && sentence.has(["how_are", "how_is"].into_iter())
        && !sentence.has(["built", "deployed"].into_iter())
    {
        return None;
    }
    rest.take(rule_section(RULES, "what").chain(["script", "tool"]));
    let words = topic(rest);
    let names_something = !purposes.is_empty() || (asks_to_run && !words.is_empty());
    (names_something && words.len() <= MAX_TOPIC_WORDS)
        .then_some(Question::Command(Wanted { purposes, words }))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Reads a prompt on the afternoon of a Wednesday.
    fn read(prompt: &str) -> String {
        let now = || jiff::civil::date(2026, 2, 11).at(15, 0, 0, 0);
        let read = match find(prompt, now).map(|asked| asked.question) {
            Some(Question::Work { span, topic }) => format!("{span} {topic}"),
            Some(Question::Command(wanted)) => {
                format!("{} {}", wanted.purposes.join(" "), wanted.words.join(" "))
            }
            None => String::new(),
        };
        read.trim().replace("2026-", "")
    }

    fn assert_read(cases: &[(&str, &str)]) {
        let wrong = cases.iter().filter(|(prompt, expected)| read(prompt) != *expected);
        let wrong: Vec<_> = wrong.map(|(prompt, _)| format!("{prompt} -> {}", read(prompt))).collect();
        assert!(wrong.is_empty(), "{wrong:#?}");
    }

    #[test]
    fn a_question_about_work_has_a_span_and_a_topic() {
        assert_read(&[
            ("What did I do yesterday?", "Tue 02-10"),
            ("hey, remind me what we did yesterday", "Tue 02-10"),
            ("what did we ship last week?", "Mon 02-02 to Sun 02-08"),
            ("What was I working on on Friday?", "Fri 02-06"),
            ("what have we done this morning", "Wed 02-11 00:00 to 12:00"),
            ("what changed since Monday?", "Mon 02-09 to Wed 02-11"),
            ("what did I do yesterday and today?", "Tue 02-10 to Wed 02-11"),
            ("what did I do on 2026-01-05?", "Mon 01-05"),
            ("what did I get done in the last two hours?", "Wed 02-11 13:00 to 15:01"),
            ("What did we do about the invoices yesterday?", "Tue 02-10 invoices"),
            ("summarize yesterday's work", "Tue 02-10"),
        ]);
    }

    #[test]
    fn yesterday_is_asked_about_in_many_languages() {
        let prompts = [
            "Что я делал вчера?",
            "Що я робив вчора?",
            "¿Qué hice ayer?",
            "O que eu fiz ontem?",
            "Qu'est-ce que j'ai fait hier ?",
            "Was habe ich gestern gemacht?",
            "Cosa ho fatto ieri?",
            "Co robiłem wczoraj?",
            "Dün ne yaptım?",
            "我昨天做了什么？",
            "昨日は何をしましたか？",
            "어제 뭐 했지?",
        ];
        assert_read(&prompts.map(|prompt| (prompt, "Tue 02-10")));
        assert_read(&[("что мы сделали с понедельника", "Mon 02-09 to Wed 02-11")]);
    }

    #[test]
    fn a_question_about_a_command_names_its_purpose_or_its_tool() {
        assert_read(&[
            ("How do we run the tests here?", "test"),
            ("what's the command to build this project", "build"),
            ("how do I start the dev server?", "serve"),
            ("how do I run the integration tests", "test integration"),
            ("how did we run the integration tests last time?", "test integration"),
            ("how do we use terraform here?", "terraform"),
            ("Как запустить тесты?", "test"),
            ("Wie führe ich hier die Tests aus?", "test"),
            ("¿Cómo ejecuto las pruebas?", "test"),
            ("怎么运行测试？", "test"),
            ("テストはどうやって実行しますか？", "test"),
        ]);
    }

    #[test]
    fn an_order_or_a_mention_of_a_day_is_no_such_question() {
        let prompts = [
            "it worked yesterday, fix it",
            "undo what we did yesterday",
            "what should I do today?",
            "what did we do about the invoices?",
            "the build was green yesterday",
            "rebase my work from yesterday onto main",
            "run the tests",
            "how does the parser work?",
            "how are the tests?",
        ];
        assert_read(&prompts.map(|prompt| (prompt, "")));
    }
}

//! Cuts a turn of a conversation into pieces that the encoder can read whole.
//!
//! The store numbers a turn's pieces when it takes the turn in, so a change to the cutting needs a migration.

use super::passage;
use crate::model::conversation::Message;

const MAX_BYTES: usize = 480;

/// A whole message, or a part of a long one.
#[derive(Clone, Copy)]
pub struct Part<'a> {
    pub message: &'a Message,
    pub text: &'a str,
    /// An earlier part has the message's start.
    pub is_continued: bool,
}

pub type Piece<'a> = Vec<Part<'a>>;

pub fn of(messages: &[Message]) -> Vec<Piece<'_>> {
    let mut pieces: Vec<Piece> = Vec::new();
    let mut bytes = 0;
    for message in messages {
        for (number, (_, text)) in passage::split_within(&message.text, MAX_BYTES).into_iter().enumerate() {
            let part = Part { message, text, is_continued: number > 0 };
            match pieces.last_mut() {
                Some(last) if bytes + text.len() < MAX_BYTES => last.push(part),
                _ => {
                    pieces.push(vec![part]);
                    bytes = 0;
                }
            }
            bytes += text.len() + 1;
        }
    }
    pieces
}

/// The text that the indexes read, which names no speaker.
pub fn search_text(piece: &[Part]) -> String {
    piece.iter().map(|part| part.text).collect::<Vec<_>>().join("\n")
}

/// Writes parts that follow each other, with the speaker in front of each message.
pub fn render<'a>(parts: impl IntoIterator<Item = &'a Part<'a>>) -> String {
    let mut lines = Vec::new();
    for part in parts {
        lines.push(match (part.is_continued, lines.is_empty()) {
            (false, _) => format!("{}: {}", part.message.label(), part.text),
            (true, true) => format!("{}: … {}", part.message.label(), part.text),
            (true, false) => part.text.to_owned(),
        });
    }
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::conversation::Speaker;

    #[test]
    fn pieces_fit_the_encoder_and_lose_no_word() {
        let mut random = fastrand::Rng::with_seed(16);
        for _ in 0..200 {
            let mut messages = Vec::new();
            for _ in 0..random.usize(..8) {
                let words = ["слово ", "a ", "好", "end. ", "line\n"];
                let text = (0..random.usize(..300)).map(|_| *random.choice(&words).unwrap()).collect();
                messages.push(Message { speaker: Speaker::Agent, text, outcome: None });
            }
            let texts: Vec<String> = of(&messages).iter().map(|piece| search_text(piece)).collect();
            assert!(texts.iter().all(|text| !text.is_empty() && text.len() <= MAX_BYTES));
            let letters = |text: String| text.replace(['.', ' ', '\n'], "");
            let whole = messages.iter().map(|message| message.text.as_str()).collect();
            assert_eq!(letters(texts.concat()), letters(whole));
        }
    }

    #[test]
    fn a_passage_that_starts_inside_a_message_names_its_speaker() {
        let text = "One more sentence. ".repeat(60);
        let messages = [Message { speaker: Speaker::User, text, outcome: None }];
        let pieces = of(&messages);
        assert!(render(&pieces[1]).starts_with("User: … One more"));
        assert_eq!(render(pieces.iter().flatten()).matches("User:").count(), 1);
    }
}

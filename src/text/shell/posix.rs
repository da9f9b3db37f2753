//! Reads the command line of a POSIX shell.

use brush_parser::{Token, TokenizerOptions, uncached_tokenize_str};

use super::command::Command;
use super::words::unquote;

/// The tokenizer recurses into each `$(` and `${`.
const MAX_SUBSTITUTIONS: usize = 100;

pub(super) fn parse(line: &str) -> Vec<Command> {
    let is_shallow = line.matches("$(").count() + line.matches("${").count() <= MAX_SUBSTITUTIONS;
    let tokens =
        if is_shallow { uncached_tokenize_str(line, &TokenizerOptions::default()).ok() } else { None };
    let Some(tokens) = tokens else { return vec![Command::of_broken(line)] };
    let mut commands: Vec<Command> = Vec::new();
    let mut current = Command::default();
    let mut masked_so_far = 0;
    let mut tokens = tokens.iter();
    while let Some(token) = tokens.next() {
        let mut next_word = || tokens.next().map(|token| token.to_str().to_owned());
        match (token, token.to_str()) {
            (Token::Word(..), word) => {
                for earlier in commands.iter_mut().take(masked_so_far) {
                    earlier.is_masked = true;
                }
                current.typed.push(word.to_owned());
            }
            (_, "<<" | "<<-") => current.here_document = [next_word(), next_word(), next_word()][1].take(),
            (_, operator) if operator.contains(['<', '>']) => {
                let stream = current.typed.pop_if(|word| word == "1" || word == "2");
                let target = next_word().map(|word| unquote(&word));
                if matches!(operator, ">" | ">>" | ">|") && stream.as_deref() != Some("2") {
                    current.writes = target;
                }
            }
            (_, operator) => {
                current.is_masked = matches!(operator, "|" | "|&" | "&");
                let finished = std::mem::take(&mut current);
                let was_empty = finished.typed.is_empty();
                if !was_empty {
                    commands.push(finished);
                }
                if matches!(operator, ";" | "||") || (operator == "\n" && !was_empty) {
                    masked_so_far = commands.len();
                }
            }
        }
    }
    if !current.typed.is_empty() {
        commands.push(current);
    }
    commands
}

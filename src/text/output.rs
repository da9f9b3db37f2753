//! Reads how a command went from what it printed.

use super::analyze::words;
use super::{head, tail};
use crate::model::journal::Outcome;

/// Tools put their verdict at the end, and their first error near the start.
const EDGE_BYTES: usize = 16 << 10;

const ERROR_STARTS: [&str; 11] = [
    "error:",
    "error[",
    "ERROR:",
    "Error:",
    "fatal:",
    "npm ERR!",
    "npm error",
    "BUILD FAILED",
    "[ERROR]",
    "Traceback (most recent",
    "make: ***",
];
const SUCCESS_WORDS: [&str; 9] =
    ["ok", "pass", "passed", "passing", "finished", "success", "successful", "successfully", "built"];

fn lines(output: &str) -> impl Iterator<Item = &str> {
    let start = head(output, EDGE_BYTES);
    start.lines().chain(tail(&output[start.len()..], EDGE_BYTES).lines()).map(str::trim)
}

/// Whether a summary line counts some of `nouns`, as in "2 failed" or "# fail 2", but not "0 failed".
fn counts(line: &str, nouns: &[&str]) -> bool {
    let is_count = |word: &str| word.parse::<u32>().is_ok_and(|count| count > 0);
    let is_noun = |word: &str| nouns.contains(&word.trim_end_matches([',', ';', '.', ')']));
    let pieces: Vec<&str> = line.split_whitespace().collect();
    match pieces.as_slice() {
        // The name of a test that passed can say anything.
        ["✓" | "✔" | "√" | "ok", ..] => false,
        ["#" | "ℹ", noun, count] => is_noun(noun) && is_count(count),
        _ => pieces.windows(2).any(|pair| is_count(pair[0]) && is_noun(pair[1])),
    }
}

fn is_failed_test(line: &str) -> bool {
    names_test(&line) || counts(line, &["failed", "failing", "fail", "failures", "failure"])
}

fn is_passed_tests(line: &str) -> bool {
    counts(line, &["passed", "passing", "pass"])
}

fn is_failure(line: &str) -> bool {
    is_failed_test(line)
        || counts(line, &["error", "errors"])
        || ERROR_STARTS.iter().any(|start| line.starts_with(start))
        || line.contains(": error")
}

/// Judges a command whose exit code is unknown, or hidden by a pipe. A count of passed tests outweighs error
/// lines, because tests that pass may log errors.
pub fn verdict(output: &str) -> Outcome {
    let is_success = |line: &str| {
        words(line).any(|word| SUCCESS_WORDS.iter().any(|known| word.eq_ignore_ascii_case(known)))
    };
    if lines(output).any(|line| is_failed_test(line) || (is_passed_tests(line) && is_failure(line))) {
        Outcome::Failed
    } else if lines(output).any(is_passed_tests) {
        Outcome::Passed
    } else if lines(output).any(is_failure) {
        Outcome::Failed
    } else if lines(output).any(is_success) {
        Outcome::Passed
    } else {
        Outcome::Unknown
    }
}

fn names_test(line: &&str) -> bool {
    ["FAIL", "--- FAIL", "● ", "✗ ", "× "].iter().any(|start| line.starts_with(start))
        || (line.starts_with("test ") && line.ends_with("FAILED"))
}

/// Whether a test runner got as far as running or collecting tests.
pub fn shows_tests(output: &str) -> bool {
    lines(output).any(|line| {
        is_failed_test(line)
            || is_passed_tests(line)
            || line.contains("test session starts")
            || line.contains("during collection")
    })
}

/// Removes the escape sequences that colour the output.
pub fn without_colours(output: &str) -> String {
    let mut pieces = output.split("\u{1b}[");
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        if let Some((_, text)) = piece.split_once(|c: char| c.is_ascii_alphabetic()) {
            plain.push_str(text);
        }
    }
    plain
}

pub fn failed_test(output: &str) -> Option<&str> {
    // Jest names the file first, and the test later.
    lines(output)
        .find(|line| line.starts_with("● ") && *line != "● Console")
        .or_else(|| lines(output).find(names_test))
}

/// A runner or a build tool closes every failure with such a line, whatever its cause.
fn is_closing_line(line: &str) -> bool {
    let line = line.to_lowercase();
    let phrases = [
        "could not compile",
        "aborting due to",
        "test failed, to rerun",
        "process completed with",
        "elifecycle",
        "*** [",
        "a complete log of this run",
        "for more information",
    ];
    // These words are all that is left of "[lint] ERROR task failed" or "error: recipe `test` failed with
    // exit code 1" once the quoted and bracketed names are taken out.
    let verdict = "error errors err fatal fail failed failure failing task tasks job step command script recipe target \
        build lint run running process lifecycle exit exited exiting finished returned with code status non zero on line \
        to in a the of found issue issues problem problems warning warnings total npm pnpm yarn make just mise nx turbo";
    let outside_names: String =
        line.split(['[', ']', '`', '"', '\'']).step_by(2).collect::<Vec<_>>().join(" ");
    let is_verdict = |word: &str| {
        word.starts_with(|c: char| c.is_ascii_digit()) || verdict.split(' ').any(|known| known == word)
    };
    phrases.iter().any(|phrase| line.contains(phrase)) || words(&outside_names).all(is_verdict)
}

/// Whether the line has a compiler's or a linter's form: "src/a.go:12:3: what is wrong".
fn is_diagnostic(line: &str) -> bool {
    let is_position = |word: &str| {
        let parts = word.strip_suffix(':').and_then(|word| word.split_once(':'));
        parts.is_some_and(|(file, place)| {
            file.contains('.') && place.split(':').all(|part| part.parse::<u32>().is_ok())
        })
    };
    // A runner may put the task's name in front.
    line.split_whitespace().take(2).any(is_position)
        && line.split_whitespace().count() > 2
        && !line.contains("warning:")
}

/// The lines that name an error, or else the line most likely to. The list is empty if the output has only a
/// runner's closing lines.
pub fn causes(output: &str) -> Vec<&str> {
    let marks = [
        "Error:",
        "Exception:",
        "error:",
        "error[",
        "error TS",
        "fatal:",
        "panicked at",
        "ERROR:",
        "Error [",
        "panic:",
        "FATAL:",
    ];
    let informative = || lines(output).filter(|line| !is_closing_line(line));
    let mut found: Vec<&str> =
        informative().filter(|line| marks.iter().any(|mark| line.contains(mark))).take(20).collect();
    if found.is_empty() {
        found.extend(failed_test(output).filter(|line| !is_closing_line(line)));
    }
    if found.is_empty() {
        found.extend(informative().filter(|line| is_diagnostic(line)).take(20));
    }
    if found.is_empty() {
        found.extend(
            informative()
                .find(|line| is_failure(line))
                .or_else(|| informative().filter(|line| is_complaint(line)).last()),
        );
    }
    found
}

/// Whether the line says that something went wrong. Any other last line only shows where the output stopped.
fn is_complaint(line: &str) -> bool {
    let starts = "err fail fatal cannot can't couldn unable invalid illegal unknown undefined unexpected unrecogni missing \
        denied refused reject abort conflict timeout timed killed fault not no";
    let is_bad = |word: &str| {
        starts
            .split(' ')
            .any(|start| word == start || (start.len() > 2 && start != "not" && word.starts_with(start)))
    };
    words(&line.to_lowercase()).any(is_bad)
}

/// What failed and why, in at most two lines of the output.
pub fn error_summary(output: &str) -> String {
    let output = without_colours(output);
    let mut picked: Vec<&str> =
        failed_test(&output).into_iter().chain(causes(&output).into_iter().take(1)).collect();
    picked.dedup();
    picked.join("; ")
}

/// The hash and subject in git's "[main 1a2b3c4] Subject".
pub fn commit_line(output: &str) -> Option<(&str, &str)> {
    lines(output).find_map(|line| {
        let (place, subject) = line.strip_prefix('[')?.split_once("] ")?;
        let hash = place.rsplit_once(' ')?.1;
        (hash.len() >= 7 && hash.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some((hash, subject))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_verdict_is_read_from_the_summary() {
        for output in [
            "Tests: 2 failed, 10 passed",
            "FAILED (failures=1)",
            "a.ts(1,2): error TS2304: x",
            "# pass 3\n# fail 1",
            "test a ... FAILED",
        ] {
            assert_eq!(verdict(output), Outcome::Failed, "{output}");
        }
        for output in [
            "test result: ok. 3 passed; 0 failed;",
            "test error_handling ... ok",
            "0 errors",
            "✓ returns 404 error\nError: logged\n5 passed",
        ] {
            assert_ne!(verdict(output), Outcome::Failed, "{output}");
        }
    }
}

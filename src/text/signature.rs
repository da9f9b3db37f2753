//! An error's signature is what stays the same when the error comes back: its words, without paths, line
//! numbers and addresses.

use super::output;
use crate::model::stable_hash;

const MAX_WORDS: usize = 40;
const MAX_SIGNATURES: usize = 6;

/// The form in which a word enters a signature, or `None` for a word that differs from run to run.
fn stable(word: &str, before: &str) -> Option<String> {
    let bare = word.trim_matches(|c: char| !c.is_alphanumeric() && !"/@".contains(c));
    let is_quoted = word.trim_start_matches(['(', '[']).starts_with(['\'', '"', '`', '‘']);
    let has_position = bare
        .split_once([':', '('])
        .is_some_and(|(file, rest)| file.contains('.') && rest.starts_with(|c: char| c.is_ascii_digit()));
    let digits = bare.chars().filter(char::is_ascii_digit).count();
    let is_hex = bare.starts_with("0x")
        || (bare.len() >= 7 && bare.chars().all(|c| c.is_ascii_hexdigit() || c == '-'));
    let is_status = before != "line"
        && word.len() <= 4
        && bare.parse::<u16>().is_ok_and(|code| (400..600).contains(&code));
    match bare.rsplit_once(['/', '\\']) {
        _ if has_position || bare.is_empty() => None,
        // In "cannot find module './cart'", the path's last part identifies the error.
        Some((_, name)) if is_quoted && before != "File" => stable(name, ""),
        Some(_) => None,
        None if is_status => Some(bare.to_owned()),
        None if digits > 0
            && (is_hex
                || bare.starts_with(|c: char| c.is_ascii_digit())
                || (bare.starts_with("tmp") && bare.len() > 6)) =>
        {
            None
        }
        None => Some(bare.to_lowercase()),
    }
}

fn of_line(line: &str) -> Vec<String> {
    // What a runner puts in front of the error is not part of it.
    let words: Vec<&str> = line.split_whitespace().skip_while(|word| *word == "E").collect();
    let kept =
        words.iter().enumerate().filter_map(|(n, word)| stable(word, if n > 0 { words[n - 1] } else { "" }));
    kept.take(MAX_WORDS).collect()
}

/// One signature for each error in a command's output, in the order of the output.
pub fn signatures(printed: &str) -> Vec<String> {
    let printed = output::without_colours(printed);
    let test = output::failed_test(&printed).map(of_line).unwrap_or_default();
    let mut found = Vec::new();
    for cause in output::causes(&printed) {
        let mut words = of_line(cause);
        // Any test can fail an assertion, so the test's name is added to tell such errors apart.
        if words.len() < 3
            || words
                .iter()
                .any(|word| word.contains("assert") || word.starts_with("expect(") || word == "panicked")
        {
            words.extend(test.clone());
        }
        // A compiler's heading, such as "mismatched types", leaves the particulars to a later line.
        if words.len() <= 3 {
            let detail = printed
                .split_once(cause)
                .and_then(|(_, rest)| rest.lines().take(8).find_map(|line| line.split_once("^ ")));
            if let Some((_, detail)) = detail {
                words.extend(of_line(detail));
            }
        }
        let signature = format!("{:016x}", stable_hash(&words.join(" ")));
        if words.len() > 1 && !found.contains(&signature) && found.len() < MAX_SIGNATURES {
            found.push(signature);
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::signatures;

    #[test]
    fn paths_lines_and_addresses_do_not_count() {
        let mut random = fastrand::Rng::with_seed(9);
        let shapes = [
            "/home/{w}/src/a.ts({n},{n}): error TS2345: Argument of type 'string' is not assignable",
            "Error: Cannot find module '/srv/{w}/cart'\n    at load (/srv/{w}/x.js:{n}:{n})",
            "\u{1b}[31mTypeError: <Cart object at 0x7f{n}> is not callable\u{1b}[0m",
            "{w}.c:{n}:{n}: error: 'total' undeclared",
            "Error: connect ECONNREFUSED 10.0.0.{n}:5432 after {n}ms",
            "Error: request failed with status 401",
            "Error: request failed with status 500",
        ];
        let mut seen = Vec::new();
        for shape in shapes {
            let mut filled = || {
                let word: String = (0..6).map(|_| random.lowercase()).collect();
                signatures(&shape.replace("{w}", &word).replace("{n}", &random.u32(..2000).to_string()))
            };
            let first = filled();
            assert!(first.len() == 1 && !seen.contains(&first), "{shape}");
            for _ in 0..100 {
                assert_eq!(filled(), first, "{shape}");
            }
            seen.push(first);
        }
    }

    #[test]
    fn a_runners_closing_line_is_no_signature() {
        for closing in [
            "[check] ERROR task failed",
            "make: *** [Makefile:4: lint] Error 1",
            "error: Recipe `lint` failed on line 7 with exit code 1",
            "error Command failed with exit code 2.",
            " ELIFECYCLE  Command failed with exit code 1.",
            "task: Failed to run task \"lint\": exit status 1",
            "Found 2 errors.",
        ] {
            assert_eq!(
                signatures(&format!("Exit code 1\nchecking 12 files\n{closing}")),
                [""; 0],
                "{closing}"
            );
            let after = |cause: &str| signatures(&format!("{cause}\n{closing}"));
            let unused = after("app/a.py:3:1: F401 `os` imported but unused");
            assert_eq!((unused.len(), &unused), (1, &after("app/b.py:9:1: F401 `os` imported but unused")));
            assert_ne!(unused, after("app/a.py:3:1: E711 comparison to None"));
        }
    }

    #[test]
    fn assertions_of_different_tests_differ() {
        let failed = |test: &str| signatures(&format!("FAIL: {test} (tests.T)\nAssertionError: 1 != 2"));
        assert_ne!(failed("test_add"), failed("test_tax"));
        let jest = |test: &str| {
            signatures(&format!("FAIL src/a.test.js\n  ● cart › {test}\n    expect(received).toBe(expected)"))
        };
        assert_ne!(jest("adds"), jest("taxes"));
        let rustc = |found: &str| {
            signatures(&format!(
                "error[E0308]: mismatched types\n --> a.rs:1:2\n  |  ^^^ expected `u8`, found `{found}`"
            ))
        };
        assert_ne!(rustc("String"), rustc("bool"));
    }
}

//! Takes secrets and `<private>` passages out of text before it is written anywhere.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use aho_corasick::AhoCorasick;
use anyhow::Result;
use regex::bytes::{Regex, RegexBuilder};
use serde_json::Value;

const MASK_START: &str = "[redacted:";
/// Below this, searching for each trigger in turn is quicker than building the automaton.
const AUTOMATON_FROM_BYTES: usize = 16 << 10;

/// What follows `password:` in code and prose when no password does.
const NOT_VALUES: [&str; 14] = [
    "string",
    "str",
    "none",
    "null",
    "nil",
    "true",
    "false",
    "undefined",
    "required",
    "optional",
    "text",
    "via",
    "flag",
    "option",
];

/// One kind of secret, from a line of `rules/secrets.txt`. Its pattern is tried only on a text that has one
/// of its *triggers*, which are literal strings.
struct Shape {
    name: &'static str,
    check: &'static str,
    pattern: &'static str,
    /// The pattern is compiled on first use, because compiling them all would cost a hook more than all its
    /// other work.
    regex: OnceLock<Regex>,
}

struct Shapes {
    shapes: Vec<Shape>,
    triggers: Vec<Cow<'static, str>>,
    /// Each trigger's [`byte_set`].
    trigger_bytes: Vec<u128>,
    shape_of_trigger: Vec<usize>,
    automaton: OnceLock<AhoCorasick>,
}

/// One bit for each byte that occurs. A text can hold a trigger only if it has all the trigger's bits.
fn byte_set(text: &str) -> u128 {
    text.bytes().fold(0, |set, byte| set | 1 << (byte % 128))
}

impl Shapes {
    /// The shapes that have a trigger in `text`.
    fn triggered(&self, text: &str) -> Vec<&Shape> {
        let mut hits: Vec<usize> = if text.len() < AUTOMATON_FROM_BYTES {
            let lower = text.to_ascii_lowercase();
            let absent = !byte_set(&lower);
            let occurs =
                |n: &usize| self.trigger_bytes[*n] & absent == 0 && lower.contains(&*self.triggers[*n]);
            (0..self.triggers.len()).filter(occurs).collect()
        } else {
            let build = || {
                AhoCorasick::builder()
                    .ascii_case_insensitive(true)
                    .build(self.triggers.iter().map(|trigger| &**trigger))
            };
            let automaton = self.automaton.get_or_init(|| build().expect("the triggers are few and short"));
            automaton.find_overlapping_iter(text).map(|hit| hit.pattern().as_usize()).collect()
        };
        for hit in &mut hits {
            *hit = self.shape_of_trigger[*hit];
        }
        self.shapes.iter().enumerate().filter(|(n, _)| hits.contains(n)).map(|(_, shape)| shape).collect()
    }
}

static SHAPES: LazyLock<Shapes> = LazyLock::new(|| {
    let (mut shapes, mut triggers, mut shape_of_trigger) = (Vec::new(), Vec::new(), Vec::new());
    for line in super::rule_lines(include_str!("../../rules/secrets.txt")) {
        let fields: Vec<&str> = line.splitn(4, " ;; ").collect();
        let spaced = |trigger: &'static str| {
            if trigger.contains('·') { trigger.replace('·', " ").into() } else { trigger.into() }
        };
        triggers.extend(fields[2].split(' ').map(spaced));
        shape_of_trigger.resize(triggers.len(), shapes.len());
        shapes.push(Shape { name: fields[0], check: fields[1], pattern: fields[3], regex: OnceLock::new() });
    }
    let trigger_bytes = triggers.iter().map(|trigger: &Cow<str>| byte_set(trigger)).collect();
    Shapes { shapes, triggers, trigger_bytes, shape_of_trigger, automaton: OnceLock::new() }
});

impl Shape {
    fn secrets(&self, text: &str) -> Vec<Range<usize>> {
        let regex = self.regex.get_or_init(|| {
            RegexBuilder::new(self.pattern).unicode(false).build().expect("a test compiles each pattern")
        });
        let found = regex.captures_iter(text.as_bytes()).filter_map(|groups| {
            let range = groups.iter().flatten().last()?.range();
            Some(text.floor_char_boundary(range.start)..text.ceil_char_boundary(range.end))
        });
        found.filter(|range| self.accepts(&text[range.clone()])).collect()
    }

    fn accepts(&self, value: &str) -> bool {
        match self.check {
            "shape" => true,
            "value" => !is_placeholder(value),
            _ => !is_placeholder(value) && looks_made_up(value),
        }
    }
}

fn is_placeholder(value: &str) -> bool {
    let value = value.trim_end_matches([',', ';', '.']);
    let variable = value.strip_prefix('$').is_some_and(|name| {
        name.starts_with(['{', '(']) || name.chars().all(|c| c.is_ascii_uppercase() || c == '_')
    });
    let callee = value.split(['(', '[']).next().filter(|callee| callee.len() < value.len());
    let is_code = callee.is_some_and(|name| {
        name.chars().all(|c| c.is_alphabetic() || "._:".contains(c))
            && !value[name.len() + 1..].starts_with(|c: char| c.is_ascii_digit())
    });
    let is_port = |number: &str| number.len() <= 5 && number.bytes().all(|byte| byte.is_ascii_digit());
    variable
        || is_code
        || value.split(':').all(is_port)
        || super::analyze::is_stop_word(value)
        || ["{{", "process.env", "self.", "this.", "***"].iter().any(|start| value.starts_with(start))
        || (value.starts_with('<') && value.ends_with('>'))
        || NOT_VALUES.iter().any(|word| word.eq_ignore_ascii_case(value))
}

/// Tells a credential from the ordinary word, number or path that may stand in its place.
fn looks_made_up(value: &str) -> bool {
    let has = |test: fn(char) -> bool| value.chars().any(test);
    let is_phrase = value.len() < 16
        && value.rsplit_once('-').is_some_and(|(_, last)| last.len() > 3 && !last.contains(char::is_numeric));
    let is_plain = is_phrase || value.starts_with(['~', '.']) || value.contains("://");
    let mixed = has(|c| c.is_ascii_digit()) && has(|c| c.is_ascii_alphabetic());
    let upper_share = value.chars().filter(char::is_ascii_uppercase).count() * 4 >= value.len();
    let long = value.len() >= 24 && value.chars().all(|c| c.is_ascii_alphanumeric() || "+/=".contains(c));
    !is_plain
        && value.is_ascii()
        && ((mixed && value.len() >= 7) || (long && (upper_share || value.len() >= 32)))
}

/// Whether the file's name says that it exists to hold secrets.
pub fn is_secrets_file(file: &std::path::Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let marks =
        [".env", "secret", "credential", ".pem", ".key", "id_rsa", "id_ed", ".netrc", ".npmrc", ".pgpass"];
    marks.iter().any(|mark| name.contains(mark))
}

/// Drops what is between `<private>` tags. A tag that is never closed hides all the rest.
pub fn strip_private(text: &str) -> Cow<'_, str> {
    let is_tag = |at: usize, tag: &str| {
        text.as_bytes().get(at..at + tag.len()).is_some_and(|seen| seen.eq_ignore_ascii_case(tag.as_bytes()))
    };
    let last_close = text.rmatch_indices('<').map(|(at, _)| at).find(|at| is_tag(*at, "</private>"));
    let (mut kept, mut from, mut depth) = (String::new(), 0, 0_usize);
    for (at, _) in text.match_indices('<') {
        // `Key<Private>` is a type, unless a closing tag says otherwise.
        let is_type = || {
            text[..at].ends_with(char::is_alphanumeric)
                && text[at..].starts_with("<Private>")
                && last_close < Some(at)
        };
        if is_tag(at, "<private>") && !is_type() {
            if depth == 0 {
                kept.push_str(&text[from..at]);
            }
            depth += 1;
        } else if depth > 0 && is_tag(at, "</private>") {
            depth -= 1;
            from = at + "</private>".len();
        }
    }
    match (depth, from) {
        (0, 0) => text.into(),
        (0, _) => (kept + &text[from..]).into(),
        _ => kept.into(),
    }
}

#[derive(Default)]
pub struct Redactor {
    own_patterns: Vec<regex::Regex>,
}

impl Redactor {
    pub fn new(own_patterns: &[String]) -> Result<Self> {
        let compiled = own_patterns.iter().map(|pattern| regex::Regex::new(pattern));
        Ok(Self { own_patterns: compiled.collect::<Result<_, _>>()? })
    }

    pub fn clean(&self, text: &str) -> String {
        let text = strip_private(text);
        let mut secrets: Vec<(Range<usize>, &str)> = Vec::new();
        for shape in SHAPES.triggered(&text) {
            secrets.extend(shape.secrets(&text).into_iter().map(|range| (range, shape.name)));
        }
        for pattern in &self.own_patterns {
            secrets.extend(pattern.find_iter(&text).map(|found| (found.range(), "custom")));
        }
        secrets.retain(|(range, _)| !range.is_empty() && !is_in_mask(&text, range));
        secrets.sort_by_key(|(range, _)| range.start);

        let (mut clean, mut from) = (String::with_capacity(text.len()), 0);
        for (range, name) in secrets {
            if range.start >= from {
                clean.extend([&text[from..range.start], MASK_START, name, "]"]);
            }
            from = from.max(range.end);
        }
        clean + &text[from..]
    }

    /// Cleans before it cuts, because half a secret matches no shape.
    pub fn clean_and_shorten(&self, text: &str, max_chars: usize) -> String {
        const LONGEST_SECRET: usize = 2048;
        let text = strip_private(text);
        super::shorten(self.clean(super::head(&text, max_chars * 4 + LONGEST_SECRET)).trim(), max_chars)
    }

    /// Cleans a value that only its name may give away, such as that of `password`.
    pub fn clean_named(&self, name: &str, value: &str) -> String {
        let value = self.clean(value);
        let label = format!("{} = ", name.replace(' ', "_"));
        let quoted = format!("{label}\"{}\"", value.replace(['"', '\n'], " "));
        let cleaned = self.clean(&quoted);
        let gives_away = cleaned != quoted && cleaned.starts_with(&format!("{label}\"{MASK_START}"));
        if gives_away { format!("{MASK_START}secret]") } else { value }
    }

    pub fn clean_json(&self, name: &str, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.clean_named(name, text),
            Value::Array(items) => {
                for item in items {
                    self.clean_json(name, item);
                }
            }
            Value::Object(fields) => {
                for (name, mut field) in std::mem::take(fields) {
                    self.clean_json(&name, &mut field);
                    fields.insert(self.clean(&name), field);
                }
            }
            _ => {}
        }
    }
}

/// Whether the range lies in a mask from an earlier cleaning, which must stay as it is.
fn is_in_mask(text: &str, range: &Range<usize>) -> bool {
    let Some(start) = super::head(text, range.start + MASK_START.len()).rfind(MASK_START) else {
        return false;
    };
    text[start..].find(']').is_some_and(|length| length < 24 && range.end <= start + length + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn clean(text: &str) -> String {
        Redactor::default().clean(text)
    }

    #[test]
    fn every_pattern_compiles_and_ignores_empty_text() {
        assert!(SHAPES.shapes.iter().all(|shape| shape.secrets("").is_empty()));
    }

    #[test]
    fn provider_keys_are_masked_whole() {
        let mut random = fastrand::Rng::with_seed(2);
        let shapes = "sk-ant-api03-:95 sk-ant-oat01-:95 sk-proj-:124 sk-:48 sk-or-v1-:64 ghp_:36 ghr_:76 \
            github_pat_:82 glpat-:20 glptt-:40 AIza:35 ya29.:60 GOCSPX-:28 sk_live_:24 rk_test_:10 xoxb-:50 \
            xapp-:50 hooks.slack.com/services/:44 npm_:36 pypi-:65 rubygems_:48 lin_api_:40 ntn_:46 pplx-:48 \
            shpat_:32 sntryu_:64 AGE-SECRET-KEY-1:58 hf_:34 gsk_:52 cio:32 jina_:60 pcsk_:70 AKIA:16 \
            SG.aaaaaaaaaaaaaaaaaaaaaa.:43 eyJhbGciOiJI.eyJzdWIiOiIx.:43";
        for (prefix, length) in shapes.split(' ').filter_map(|shape| shape.split_once(':')) {
            for around in ["use {} here", "\"{}\"", "ключ={}", "{}", &("long ".repeat(5000) + "{}")] {
                let mut body: String = (0..length.parse().unwrap()).map(|_| random.alphanumeric()).collect();
                if prefix == "AKIA" {
                    body.make_ascii_uppercase();
                }
                let cleaned = clean(&around.replace("{}", &format!("{prefix}{body}")));
                assert!(
                    !cleaned.contains(&body[..6]) && !cleaned.contains(&body[body.len() - 6..]),
                    "{cleaned}"
                );
                assert_eq!(clean(&cleaned), cleaned);
            }
        }
    }

    #[test]
    fn secrets_without_a_shape_are_found_by_context() {
        for text in [
            "postgres://admin:hunter2x@db.example.com/shop",
            "redis://:hunter2x@localhost",
            "https://u:a@hunter2x@example.com",
            "curl -H 'Authorization: Bearer hunter2x' example.com",
            "curl -u me:hunter2x example.com",
            "-H \"X-Api-Key: hunter2x\"",
            "Cookie: session=hunter2x; theme=dark",
            "DB_PASSWORD=hunterx make run",
            "export AWS_SECRET_ACCESS_KEY='hunter x'",
            "{\"client_secret\": \"hunter2x\"}",
            "password: hunterx",
            "the password is hunter2x",
            "https://example.com/?token=hunter2x&a=1",
            "mysql -u root -phunterx shop",
            "login --password hunterx",
            "запомни: пароль от базы hunter2x",
            "la contraseña de staging es hunter2x",
            "Das Passwort für die Datenbank ist hunter2x",
            "数据库密码是hunter2x",
            "the staging login is admin / hunter2x",
            "The password for the staging box is hunter2x",
            "**Password:** hunter2x is new",
            "PASSWORD_PROD=hunter2x OPENAI_KEY=hunter2x0123456789 /a?key=hunter2x0123456789",
            "const apiKey: string = \"hunter2x\"; env[\"DB_PASSWORD\"] = \"hunterx\"",
            "postgres://app:ab/hunter+x@db.example.com/shop DB_PASSWORD=hunter(2024)x",
            "-----BEGIN RSA PRIVATE KEY-----\nhunter",
        ] {
            let cleaned = clean(text);
            assert!(!cleaned.contains("hunter"), "{cleaned}");
            assert_eq!(clean(&cleaned), cleaned);
        }
    }

    #[test]
    fn ordinary_text_is_left_alone() {
        for text in [
            "commit 9fceb02d0ae598e95dc970b74767f19372d61af8 fixed the task-runner-configuration-loader",
            "max_tokens = 4096, and the token expires after 3600 seconds",
            "GITHUB_TOKEN=$GH_TOKEN pnpm publish",
            "Never log the password: always hash it. Hash each password argon2id, never md5",
            "The access token is RS256-signed. Pass --password on stdin. MAX_TOKEN=4096",
            "docker run --name mysql -p3306:3306; render_pass = encoder.begin_render_pass",
            "Use Key<Private> here, never Key<Public>",
            "password: string; token = read_token(path)",
            "The password reset email uses git@example.com:acme/api.git on http://localhost:8080/a@b",
        ] {
            assert_eq!(clean(text), text);
        }
    }

    #[test]
    fn private_passages_vanish() {
        assert_eq!(clean("a <private>x <PRIVATE>y</private>\nz</Private>b"), "a b");
        assert_eq!(clean("a <private>x</private>b<private>never closed"), "a b");
    }
}

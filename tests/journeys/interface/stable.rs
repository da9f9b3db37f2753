//! Replaces what differs from run to run with stable names, and keeps every other value.

use std::collections::HashMap;
use std::sync::LazyLock;

use jiff::Timestamp;
use regex::{Captures, Regex};
use rusqlite::Connection;
use serde_json::{Map, Value, json};

use crate::support::{Home, PMB, in_repository};

pub const DAY_MILLIS: i64 = 86_400_000;
/// A date this near to today comes from the clock. The fixed dates of the fixtures are years away.
const NEAR_DAYS: i64 = 45;
/// The ULIDs in `memories.jsonl` start so, and need no other name.
const FIXED_ULID: &str = "01F00000";

/// The numbers under these keys are sizes or durations.
static MEASURED_KEY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"size_(before|after)|duration|elapsed|^(bytes|tokens|tokens_injected|p50|p95|p99|max)$")
        .unwrap()
});

static DATE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?<weekday>(Mon|Tue|Wed|Thu|Fri|Sat|Sun) )?(?<date>\d{4}-\d\d-\d\d)(?<time>[T ]\d\d:\d\d(:\d\d(\.\d+)?)?)?")
        .unwrap()
});

static ULID_OR_ITS_END: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\b([0-9A-Z]{26}|[0-9A-Z]{8})\b").unwrap());

static PATTERNS: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
    let patterns = [
        (r"\bat-\d{13}-", "at-<millis>-"),
        (r"\b\d{8}-\d{6}\.\d{3}", "<snapshot name>"),
        (r"(^|  )\d\d:\d\d(  |$)", "$1<hh:mm>$2"),
        (r"surface_id=\d+", "surface_id=<number>"),
        (r"\bpmb_[0-9a-f]{40}\b", "<token>"),
        (r"\b(memd:[0-9a-f]{8}):[0-9a-f]{16}", "$1:<hash of the path>"),
        (r"just now|\d+ min ago", "<moments ago>"),
        (r"\b\d+(\.\d+)? ?(B|kB|KB|MB|KiB|MiB)\b", "<size>"),
        (r"\b\d+(\.\d+)? (ms|s)\b", "<duration>"),
    ];
    patterns.into_iter().map(|(pattern, name)| (Regex::new(pattern).unwrap(), name)).collect()
});

pub struct Stable {
    /// Pairs of a text that varies and its name.
    literals: Vec<(String, String)>,
    /// The name of each ULID and of its short form. An erased memory keeps its name.
    ids: HashMap<String, String>,
    memories_seen: usize,
}

impl Stable {
    pub fn new(home: &Home) -> Self {
        let mut stable = Self { literals: Vec::new(), ids: HashMap::new(), memories_seen: 0 };
        // A hook's command line quotes the path if the checkout has a space in it.
        stable.name(&format!("'{PMB}'"), "<pmb>");
        stable.name(std::fs::canonicalize(PMB).unwrap().to_str().unwrap(), "<pmb>");
        stable.name(PMB, "<pmb>");
        stable.name(home.root.to_str().unwrap(), "<home>");
        stable.name(in_repository("fixtures").to_str().unwrap(), "<fixtures>");
        stable.learn_ids(home);
        stable
    }

    pub fn name(&mut self, varying: &str, name: &str) {
        self.literals.push((varying.to_owned(), name.to_owned()));
    }

    /// Numbers the new memories in the order in which they were stored.
    pub fn learn_ids(&mut self, home: &Home) {
        if !home.store().exists() {
            return;
        }
        let store = Connection::open(home.store()).unwrap();
        let mut query = store.prepare("SELECT ulid FROM memories ORDER BY id").unwrap();
        for ulid in query.query_map([], |row| row.get::<_, String>(0)).unwrap() {
            let ulid = ulid.unwrap();
            if !ulid.starts_with(FIXED_ULID) && !self.ids.contains_key(&ulid) {
                self.memories_seen += 1;
                self.ids.insert(ulid[18..].to_owned(), format!("<short id {}>", self.memories_seen));
                self.ids.insert(ulid, format!("<ulid {}>", self.memories_seen));
            }
        }
        let mut query = store.prepare("SELECT substr(ulid, -8) FROM turns").unwrap();
        for id in query.query_map([], |row| row.get(0)).unwrap() {
            self.ids.insert(id.unwrap(), "<short id of a turn>".to_owned());
        }
    }

    fn text(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for (varying, name) in &self.literals {
            text = text.replace(varying, name);
        }
        text = ULID_OR_ITS_END.replace_all(&text, |found: &Captures| self.id_name(&found[0])).into_owned();
        text = DATE.replace_all(&text, date_name).into_owned();
        for (pattern, name) in PATTERNS.iter() {
            text = pattern.replace_all(&text, *name).into_owned();
        }
        text
    }

    fn id_name(&self, id: &str) -> String {
        match self.ids.get(id) {
            Some(name) => name.clone(),
            // A dry run or another workspace made this one.
            None if id.len() == 26 && !id.starts_with(FIXED_ULID) => "<other ulid>".to_owned(),
            None => id.to_owned(),
        }
    }

    pub fn value(&self, value: &Value) -> Value {
        self.field(value, false)
    }

    fn field(&self, value: &Value, is_measured: bool) -> Value {
        match value {
            // JSON inside a string may gain keys like any other.
            Value::String(text) => match serde_json::from_str::<Value>(text) {
                Ok(inner) if text.starts_with(['{', '[']) => json!({"JSON text": self.value(&inner)}),
                _ => self.text(text).into(),
            },
            Value::Number(number) if is_measured => {
                json!(if number.is_f64() { "<measured fraction>" } else { "<measured integer>" })
            }
            Value::Number(number) => epoch_name(number).map_or_else(|| value.clone(), Value::from),
            Value::Array(items) => items.iter().map(|item| self.field(item, is_measured)).collect(),
            Value::Object(fields) => {
                let mut stable = Map::new();
                for (key, field) in fields {
                    if let Some(name) = varying_id_name(key, field) {
                        stable.insert(key.clone(), name.into());
                        continue;
                    }
                    stable
                        .insert(self.text(key), self.field(field, is_measured || MEASURED_KEY.is_match(key)));
                }
                stable.into()
            }
            Value::Null | Value::Bool(_) => value.clone(),
        }
    }
}

/// These ids come from the clock or from a temporary path.
fn varying_id_name(key: &str, value: &Value) -> Option<&'static str> {
    match key {
        "surface_id" if value.is_u64() => Some("<surface id>"),
        "next" | "previous" if value.as_str().is_some_and(|text| text.starts_with('[')) => Some("<cursor>"),
        "source_hash" if value.is_string() => Some("<hash of the path>"),
        _ => None,
    }
}

/// Counted in days since 1970, in UTC.
pub fn today() -> i64 {
    Timestamp::now().as_millisecond() / DAY_MILLIS
}

/// The name of a day near today, such as `today-3`.
fn near_day(epoch_millis: i64) -> Option<String> {
    let days = epoch_millis / DAY_MILLIS - today();
    match days.abs() {
        0 => Some("today".to_owned()),
        1..=NEAR_DAYS => Some(format!("today{days:+}")),
        _ => None,
    }
}

/// The name keeps the form of the date, so that a change of form is a difference.
fn date_name(found: &Captures) -> String {
    let midnight = format!("{}T00:00:00Z", &found["date"]).parse::<Timestamp>();
    let Some(day) = midnight.ok().and_then(|time| near_day(time.as_millisecond())) else {
        return found[0].to_owned();
    };
    let weekday = if found.name("weekday").is_some() { "<weekday> " } else { "" };
    let time = match found.name("time").map(|time| time.as_str()) {
        Some(time) if time.len() == " hh:mm".len() => format!("{}<hh:mm>", &time[..1]),
        Some(time) => format!("{}<hh:mm:ss>", &time[..1]),
        None => String::new(),
    };
    format!("{weekday}<{day}>{time}")
}

fn epoch_name(number: &serde_json::Number) -> Option<String> {
    for (unit, millis_in_unit) in [("seconds", 1000.0), ("milliseconds", 1.0)] {
        if let Some(day) = near_day((number.as_f64()? * millis_in_unit) as i64) {
            let form = if number.is_f64() { "fractional" } else { "whole" };
            return Some(format!("<{day} in {form} {unit}>"));
        }
    }
    None
}

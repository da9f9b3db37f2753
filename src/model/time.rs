//! Instants, as milliseconds since the epoch.

use std::str::FromStr;

use anyhow::{Context, Result};
use jiff::{Timestamp, civil, tz::TimeZone};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub const MINUTE: i64 = 60_000;
pub const HOUR: i64 = 60 * MINUTE;
pub const DAY: i64 = 24 * HOUR;

/// Read as seconds, this value is in the year 5138, so a larger epoch value must be in milliseconds.
const EPOCH_MILLIS_FROM: f64 = 1e11;

/// The milliseconds in `30d` or `12 h`. A bare number counts in `usual_unit`.
pub fn length(text: &str, usual_unit: i64) -> Option<i64> {
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let units = [
        ("", usual_unit),
        ("s", 1000),
        ("m", MINUTE),
        ("h", HOUR),
        ("d", DAY),
        ("w", 7 * DAY),
        ("mo", 30 * DAY),
        ("y", 365 * DAY),
    ];
    let (_, millis) = units.iter().find(|(name, _)| name.eq_ignore_ascii_case(unit.trim()))?;
    Some(i64::from(number.parse::<u32>().ok()?).saturating_mul(*millis).min(365_000 * DAY))
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time(pub i64);

#[cfg(test)]
thread_local! {
    /// A test sets this to give its thread a clock of its own.
    pub static TEST_CLOCK: std::cell::Cell<Option<Time>> = const { std::cell::Cell::new(None) };
}

impl Time {
    pub fn now() -> Self {
        #[cfg(test)]
        if let Some(now) = TEST_CLOCK.get() {
            return now;
        }
        Timestamp::now().into()
    }

    pub fn minus(self, millis: i64) -> Self {
        Self(self.0.saturating_sub(millis))
    }

    pub fn minutes_ago(minutes: u32) -> Self {
        Self::now().minus(i64::from(minutes) * MINUTE)
    }

    pub fn epoch_seconds(self) -> f64 {
        self.0 as f64 / 1000.0
    }

    pub fn timestamp(self) -> Timestamp {
        Timestamp::from_millisecond(self.0).unwrap_or_default()
    }

    pub fn date(self, zone: &TimeZone) -> civil::Date {
        zone.to_datetime(self.timestamp()).date()
    }

    pub fn local(self, zone: &TimeZone) -> String {
        zone.to_datetime(self.timestamp()).strftime("%a %Y-%m-%d %H:%M").to_string()
    }

    fn from_epoch(value: f64) -> Result<Self> {
        let millis = if value.abs() < EPOCH_MILLIS_FROM { value * 1000.0 } else { value };
        match Timestamp::from_millisecond(millis.round() as i64) {
            Ok(stamp) if value.is_finite() => Ok(stamp.into()),
            _ => anyhow::bail!("{value} is not an epoch time"),
        }
    }
}

impl From<Timestamp> for Time {
    fn from(stamp: Timestamp) -> Self {
        Self(stamp.as_millisecond())
    }
}

impl FromStr for Time {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text, TimeZone::system)
    }
}

impl Time {
    /// The first and last moment that `text` means: a date without a time is the whole day.
    pub fn span(text: &str, zone: &TimeZone) -> Result<(Self, Self)> {
        let start = Self::parse(text, || zone.clone())?;
        let is_day =
            !text.contains(':') && zone.to_datetime(start.timestamp()).time() == civil::Time::midnight();
        let next_day =
            || -> Result<Self> { Ok(zone.to_timestamp(start.date(zone).tomorrow()?.into())?.into()) };
        Ok((start, if is_day { next_day()?.minus(1) } else { start }))
    }

    /// Reads an expiry from `30d`, `12 h`, a number of days, or a date. `None` means never.
    pub fn expiry(text: &str) -> Result<Option<Self>> {
        let text = text.trim().to_lowercase();
        if ["never", "none", "off", "clear"].contains(&&*text) {
            return Ok(None);
        }
        match length(&text, DAY) {
            Some(millis) => Ok(Some(Self::now().minus(-millis))),
            _ => text.parse().map(Some).ok().with_context(|| {
                format!("cannot read {text:?} as an expiry: write it like 12h, 30d, 6mo, 2027-03-01 or never")
            }),
        }
    }

    /// Reads only the spellings that are unambiguous. A time without an offset is taken to be in `zone`.
    fn parse(text: &str, zone: impl FnOnce() -> TimeZone) -> Result<Self> {
        let text = text.trim();
        let with_offset = (text.replace(" UTC", "Z").replace(" +", "+").parse().ok())
            .or_else(|| Some(jiff::fmt::rfc2822::parse(text).ok()?.timestamp()));
        if let Some(stamp) = with_offset {
            return Ok(Self::from(stamp));
        }
        let spelled = ["%d %B %Y", "%d %b %Y", "%B %d, %Y", "%b %d, %Y", "%d-%b-%Y"];
        let local = text.replace('/', "-").parse::<civil::DateTime>().ok().or_else(|| {
            let date = spelled.iter().find_map(|form| civil::Date::strptime(form, text).ok());
            date.map(civil::DateTime::from)
        });
        match (local, text.parse::<f64>()) {
            (Some(local), _) => Ok(zone().to_timestamp(local)?.into()),
            (None, Ok(epoch)) if text.len() >= 9 => Self::from_epoch(epoch),
            _ => anyhow::bail!(
                "cannot read {text:?} as a time: write it like 2026-03-01 or 2026-03-01T09:30:00Z"
            ),
        }
    }
}

impl std::fmt::Display for Time {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        std::fmt::Display::fmt(&self.timestamp(), out)
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let value = serde_json::Value::deserialize(from)?;
        let time = match (value.as_f64(), value.as_str()) {
            (Some(epoch), _) => Self::from_epoch(epoch),
            (_, Some(text)) => text.parse(),
            _ => value.to_string().parse(),
        };
        time.map_err(serde::de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_instant_agree() {
        for text in [
            "2026-03-01T09:30:00Z",
            "2026-03-01 10:30:00+01:00",
            "2026-03-01 10:30:00 +0100",
            "2026-03-01 09:30:00 UTC",
            "Sun, 01 Mar 2026 09:30:00 GMT",
            "1772357400",
            "1772357400000",
        ] {
            assert_eq!(text.parse::<Time>().unwrap(), Time(1_772_357_400_000), "{text}");
        }
        let day: Time = "2026-03-01".parse().unwrap();
        for text in ["2026/03/01", "1 March 2026", "Mar 1, 2026", "20260301"] {
            assert_eq!(text.parse::<Time>().unwrap(), day, "{text}");
        }
    }

    #[test]
    fn ambiguous_dates_are_refused() {
        for text in ["01/02/2026", "1.2.26", "2026", "soon", "infinity "] {
            assert!(text.parse::<Time>().is_err(), "{text}");
        }
    }
}

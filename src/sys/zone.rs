//! Time zones. Asking jiff lists the whole zone database first, which takes longer than a hook,
//! so the zone's own file is tried first.

use jiff::tz::TimeZone;

fn from_file(path: &str) -> Option<TimeZone> {
    TimeZone::tzif("Local", &std::fs::read(path).ok()?).ok()
}

pub fn named(name: &str) -> Option<TimeZone> {
    from_file(&format!("/usr/share/zoneinfo/{name}")).or_else(|| TimeZone::get(name).ok())
}

pub fn local() -> TimeZone {
    let zone = match std::env::var("TZ") {
        Ok(name) => named(&name),
        Err(_) => from_file("/etc/localtime"),
    };
    zone.unwrap_or_else(TimeZone::system)
}

/// The name by which other programs know the zone that is `chosen`, or with an empty choice the system's.
pub fn name(chosen: &str) -> Option<String> {
    let zone = if chosen.is_empty() { TimeZone::try_system() } else { TimeZone::get(chosen) };
    zone.ok()?.iana_name().map(str::to_owned)
}

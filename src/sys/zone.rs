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
    std::env::var("TZ")
        .map_or_else(|_| from_file("/etc/localtime"), |name| named(&name))
        .unwrap_or_else(TimeZone::system)
}

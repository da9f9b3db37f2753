//! The local time zone.

use jiff::tz::TimeZone;

/// `TimeZone::system` lists the whole zone database first, which takes longer than a hook.
pub fn local() -> TimeZone {
    let named = std::env::var("TZ").ok();
    let file = named.as_ref().map_or("/etc/localtime".into(), |name| format!("/usr/share/zoneinfo/{name}"));
    let from_file = std::fs::read(file).ok().and_then(|data| TimeZone::tzif("Local", &data).ok());
    from_file.unwrap_or_else(TimeZone::system)
}

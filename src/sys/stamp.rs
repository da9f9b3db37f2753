//! How a value is spelled inside a stored hash or id.
//!
//! The first release used Rust's `Debug` output, which may change with the compiler. These functions write
//! that same text themselves, so that stored values stay valid.

use std::time::{SystemTime, UNIX_EPOCH};

const NANOS_PER_SECOND: i128 = 1_000_000_000;
/// Windows counts time in steps of 100 ns from the year 1601.
const WINDOWS_STEPS_BEFORE_1970: i128 = 116_444_736_000_000_000;

pub fn of_text(text: Option<&str>) -> String {
    let Some(text) = text else { return "None".to_owned() };
    let mut quoted = String::new();
    for c in text.chars() {
        match c {
            '\0' => quoted.push_str("\\0"),
            '\t' => quoted.push_str("\\t"),
            '\n' => quoted.push_str("\\n"),
            '\r' => quoted.push_str("\\r"),
            '"' | '\\' => quoted.extend(['\\', c]),
            ' '..='~' => quoted.push(c),
            // Unicode's tables tell which other characters are invisible or combine with their neighbour.
            _ if c.escape_debug().len() > 1 => quoted.push_str(&format!("\\u{{{:x}}}", u32::from(c))),
            _ => quoted.push(c),
        }
    }
    format!("Some(\"{quoted}\")")
}

pub fn of_time(time: Option<SystemTime>) -> String {
    let Some(time) = time else { return "None".to_owned() };
    let nanos = match time.duration_since(UNIX_EPOCH) {
        Ok(after) => after.as_nanos().cast_signed(),
        Err(before) => -before.duration().as_nanos().cast_signed(),
    };
    if cfg!(windows) {
        return format!("Some(SystemTime {{ intervals: {} }})", WINDOWS_STEPS_BEFORE_1970 + nanos / 100);
    }
    let (seconds, rest) = (nanos.div_euclid(NANOS_PER_SECOND), nanos.rem_euclid(NANOS_PER_SECOND));
    format!("Some(SystemTime {{ tv_sec: {seconds}, tv_nsec: {rest} }})")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_spelled_as_in_the_first_release() {
        assert_eq!(of_text(None), "None");
        assert_eq!(
            of_text(Some("path:C:\\Zoë's \"商店\"\t\r\n\0\u{7f}e\u{301}\u{a0}")),
            r#"Some("path:C:\\Zoë's \"商店\"\t\r\n\0\u{7f}e\u{301}\u{a0}")"#
        );
    }

    #[test]
    fn time_is_spelled_as_in_the_first_release() {
        let span = std::time::Duration::new(1_700_000_000, 500);
        let expected = if cfg!(windows) {
            ["intervals: 133444736000000005", "intervals: 99444735999999995"]
        } else {
            ["tv_sec: 1700000000, tv_nsec: 500", "tv_sec: -1700000001, tv_nsec: 999999500"]
        };
        assert_eq!(of_time(None), "None");
        for (time, fields) in [UNIX_EPOCH + span, UNIX_EPOCH - span].into_iter().zip(expected) {
            assert_eq!(of_time(Some(time)), format!("Some(SystemTime {{ {fields} }})"));
        }
    }
}

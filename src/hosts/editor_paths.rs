//! Editors name a folder by a `file:` address, or by its path, which on Windows reads `/c:/Users/…`.

use std::path::PathBuf;

use percent_encoding::percent_decode_str;

/// The result is `None` for a folder that this machine cannot reach by a path.
pub fn of_address(address: &str) -> Option<PathBuf> {
    path_of_address(address, cfg!(windows)).map(PathBuf::from)
}

pub fn of_path(path: &str) -> PathBuf {
    if cfg!(windows) { windows_path(path).into() } else { path.into() }
}

fn path_of_address(address: &str, is_windows: bool) -> Option<String> {
    let rest = percent_decode_str(address.strip_prefix("file://")?).decode_utf8().ok()?;
    let rest = rest.strip_prefix("localhost").filter(|path| path.starts_with('/')).unwrap_or(&rest);
    if !is_windows {
        return rest.starts_with('/').then(|| rest.to_owned());
    }
    let names_server = !rest.starts_with('/') && !starts_with_drive(rest);
    Some(if names_server { windows_path(&format!("//{rest}")) } else { windows_path(rest) })
}

fn starts_with_drive(path: &str) -> bool {
    matches!(path.as_bytes(), [letter, b':'] | [letter, b':', b'/' | b'\\', ..] if letter.is_ascii_alphabetic())
}

fn windows_path(path: &str) -> String {
    let path = path.strip_prefix('/').filter(|rest| starts_with_drive(rest)).unwrap_or(path);
    let mut path = path.replace('/', "\\");
    if starts_with_drive(&path) {
        path[..1].make_ascii_uppercase();
        // `C:` alone would mean the working folder on that drive.
        if path.len() == 2 {
            path.push('\\');
        }
    }
    path
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_root_gives_the_systems_own_path() {
        for (address, on_windows, on_unix) in [
            ("file:///c%3A/Users/Jos%C3%A9%20B/shop", r"C:\Users\José B\shop", Some("/c:/Users/José B/shop")),
            ("file://localhost/D:/shop", r"D:\shop", Some("/D:/shop")),
            (r"file://C:\shop", r"C:\shop", None),
            ("file:///c:", r"C:\", Some("/c:")),
            ("file://wsl.localhost/Ubuntu/shop", r"\\wsl.localhost\Ubuntu\shop", None),
        ] {
            assert_eq!(path_of_address(address, true).as_deref(), Some(on_windows));
            assert_eq!(path_of_address(address, false).as_deref(), on_unix);
        }
        assert_eq!(path_of_address("vscode-remote://ssh-remote+a/shop", true), None);
        assert_eq!(windows_path("/c:/100%25/shop"), r"C:\100%25\shop");
        assert_eq!(windows_path("src/é.rs"), r"src\é.rs");
    }
}

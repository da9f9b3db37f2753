//! Writes a hook's command line so that the host's shell runs it.
//!
//! On Windows that shell depends on what the user has installed, and editors run Claude Code's hooks in a shell of
//! their own. PowerShell takes a line that starts with a quote for a string, and only PowerShell knows `&`. So the
//! quotes go around single folders, as in `C:/Users/"Jo Smith"/pmb.exe`, which bash, PowerShell and cmd all run.

use anyhow::Result;

/// What runs a host's hooks on Windows.
#[derive(Clone, Copy, PartialEq)]
pub enum HookShell {
    PowerShellOrBash,
    Cmd,
    /// Any of the three, but cmd gets a backslash before each quote. In the program's path that only doubles a
    /// separator, but it breaks an argument. A handler can ask for PowerShell instead.
    EscapingQuotes,
}

impl HookShell {
    pub fn needs_powershell(self, words: &[String]) -> bool {
        let has_quoted_argument = words.iter().skip(1).any(|word| for_windows(word, self).contains('"'));
        self == Self::EscapingQuotes
            && (has_quoted_argument || words.iter().any(|word| word.contains(is_expanded)))
    }
}

pub fn join(words: &[String], shell: HookShell) -> Result<String> {
    if cfg!(windows) {
        Ok(join_for_windows(words, shell))
    } else {
        Ok(shlex::try_join(words.iter().map(String::as_str))?)
    }
}

pub fn join_for_windows(words: &[String], shell: HookShell) -> String {
    words.iter().map(|word| for_windows(word, shell)).collect::<Vec<_>>().join(" ")
}

/// Whether bash or PowerShell gives the character a meaning between double quotes.
fn is_expanded(c: char) -> bool {
    "$`“”„".contains(c)
}

fn for_windows(word: &str, shell: HookShell) -> String {
    let quoted = |name: &str| {
        if name.chars().all(|c| c.is_alphanumeric() || "-_.:".contains(c)) {
            return name.to_owned();
        }
        let characters: Vec<char> = name.chars().collect();
        let quote_for = |c: &char| if is_expanded(*c) && shell != HookShell::Cmd { '\'' } else { '"' };
        let mut quoted = String::new();
        for run in characters.chunk_by(|a, b| quote_for(a) == quote_for(b)) {
            quoted.push(quote_for(&run[0]));
            quoted.extend(run);
            quoted.push(quote_for(&run[0]));
        }
        quoted
    };
    let path = word.strip_prefix(r"\\?\").filter(|path| !path.starts_with("UNC")).unwrap_or(word);
    path.split(['/', '\\']).map(quoted).collect::<Vec<_>>().join("/")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_folders_that_need_them_get_quotes() {
        let line = |program: &str, shell| join_for_windows(&[program.into(), "--host".into()], shell);
        for (program, expected) in [
            (r"\\?\C:\Users\José\pmb.exe", "C:/Users/José/pmb.exe --host"),
            (r"C:\Program Files (x86)\O'Neil\pmb.exe", r#"C:/"Program Files (x86)"/"O'Neil"/pmb.exe --host"#),
            (r"C:\a$b\pmb.exe", r#"C:/"a"'$'"b"/pmb.exe --host"#),
        ] {
            assert_eq!(line(program, HookShell::PowerShellOrBash), expected);
        }
        assert_eq!(line(r"C:\a$b\pmb.exe", HookShell::Cmd), r#"C:/"a$b"/pmb.exe --host"#);
    }

    #[test]
    fn a_host_that_escapes_quotes_is_sent_to_powershell_only_where_cmd_would_fail() {
        let needs = |program: &str, home: &str| {
            HookShell::EscapingQuotes.needs_powershell(&[program.into(), home.into()])
        };
        assert!(!needs(r"C:\Jo Smith\pmb.exe", r"D:\José"));
        assert!(needs(r"C:\pmb.exe", r"D:\Jo Smith") && needs(r"C:\a$b\pmb.exe", r"D:\pmb"));
    }
}

//! Splits a command line into its commands and says what each one does.
//!
//! The commands of PowerShell and cmd get the quoting of a POSIX shell, so all later steps read them alike.

mod cmd;
mod cmdlets;
mod command;
mod nested;
mod posix;
mod powershell;
mod words;

use command::Builtin;
pub use command::{Command, Syntax, Whereabouts};
pub use words::{file_name, is_interpreter, plain_arguments, program_of, takes_value, without_folder};

pub const MAX_LINE_BYTES: usize = 32 << 10;
/// How many shells deep a script is followed.
const MAX_SHELLS: usize = 8;

pub fn parse(line: &str) -> Vec<Command> {
    parse_as(line, Syntax::Posix)
}

pub fn parse_as(line: &str, syntax: Syntax) -> Vec<Command> {
    parse_nested(super::head(line, MAX_LINE_BYTES), syntax, 1)
}

fn parse_nested(line: &str, syntax: Syntax, depth: usize) -> Vec<Command> {
    let commands = match syntax {
        Syntax::Posix => posix::parse(line),
        Syntax::Cmd => cmd::parse(line),
        Syntax::PowerShell => powershell::parse(line)
            .unwrap_or_else(|| vec![Command { builtin: Some(Builtin::Reads), ..Command::of_broken(line) }]),
        Syntax::LikelyPowerShell if has_posix_escapes(line) => posix::parse(line),
        Syntax::LikelyPowerShell => powershell::parse(line).unwrap_or_else(|| posix::parse(line)),
    };
    if depth == MAX_SHELLS {
        return commands;
    }
    commands.into_iter().flat_map(|command| opened(command, depth)).collect()
}

/// The commands inside `bash -c '…'` and its like, or else the command itself.
fn opened(mut outer: Command, depth: usize) -> Vec<Command> {
    let of_shell = || if outer.builtin.is_some() { None } else { nested::script(&outer.words()) };
    let Some((script, syntax)) = outer.runs.clone().or_else(of_shell) else { return vec![outer] };
    let mut inner = parse_nested(&script, syntax, depth + 1);
    for command in &mut inner {
        command.is_masked |= outer.is_masked;
    }
    if let Some(last) = inner.last_mut() {
        last.writes = last.writes.take().or(outer.writes.take());
    }
    inner
}

/// Whether a backslash escapes something, and does not merely end a path of Windows.
fn has_posix_escapes(line: &str) -> bool {
    let has_path = line.contains(":\\") || line.contains(".\\");
    line.contains("\\\n") || (!has_path && (line.contains("\\\"") || line.contains("\\'")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::journal::ActionClass;

    fn classes(line: &str) -> String {
        let classes = parse(line)
            .into_iter()
            .map(|command| format!("{}{}", command.class(), if command.is_masked { "?" } else { "" }));
        classes.collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn commands_are_found_and_classified() {
        for (line, expected) in [
            ("ls -la", "read"),
            ("grep -r 'cargo test && x' src", "read"),
            ("cd api && CI=1 pnpm run test:unit 2>&1 | tail -5", "read test? read"),
            ("python3 -B -m unittest", "test"),
            ("uv run pytest -q; echo done", "test? read"),
            ("cargo nextest run\n", "test"),
            ("(cd web && npx tsc --noEmit) || true", "read? build? read"),
            ("git add -A && git -c user.name=x commit -m 'test: log'", "other commit"),
            ("git log --grep commit", "read"),
            ("bash -lc 'make deploy'", "deploy"),
            ("python manage.py migrate", "migration"),
            ("timeout 60 ./scripts/run-tests.sh", "test"),
            ("npm install jest@latest", "install"),
            ("cat > a.sh <<'EOF'\nnpm test\nEOF\ngo build ./...", "read? build"),
            ("echo 'unclosed", "read"),
            ("uv run --extra dev pytest && yarn jest && pnpm tsc --noEmit", "test test build"),
            ("docker compose exec -T web pytest && cargo test deploy", "test test"),
            ("alembic current && kubectl rollout status deploy/api && gh issue create", "read read other"),
        ] {
            assert_eq!(classes(line), expected, "{line}");
        }
    }

    fn read_as(syntax: Syntax, line: &str) -> String {
        let describe = |command: Command| {
            let (mask, files) = (if command.is_masked { "?" } else { "" }, command.changed_files());
            [vec![format!("{}{mask}", command.class())], files].concat().join(":")
        };
        parse_as(line, syntax).into_iter().map(describe).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn the_commands_of_windows_are_found_and_classified() {
        use Syntax::{Cmd, LikelyPowerShell, Posix, PowerShell};
        for (syntax, line, expected) in [
            (PowerShell, r"cd C:\src\web\; npm.cmd test 2>&1 | Select-Object -Last 5", "read? test? read"),
            (PowerShell, r"$env:CI = '1'; & 'C:\Program Files\dotnet\dotnet.exe' test", "read? test"),
            (PowerShell, r".\gradlew.bat build && .\scripts\run-tests.ps1", "build test"),
            (PowerShell, r".venv\Scripts\python.exe -m pytest; py -m pytest", "test? test"),
            (PowerShell, r"Move-Item a\b, c -Dest d; ren a\b c", "other?:a/b:c:d other:a/b:a/c"),
            (PowerShell, "npm test 'unclosed", "read"),
            (Cmd, r"cd /d C:\web && npm test > out\log 2>&1", "read test:out/log"),
            (Cmd, r#"if exist a del /q "a b" & (echo x ^& npm test) & rem & npm test"#, "other?:a b read?"),
            (Cmd, "echo 'a && call npm.cmd ci >nul", "read install"),
            (Posix, "cmd //c 'npm test' && pwsh -NoProfile -c 'Remove-Item a'", "test other:a"),
            (
                Posix,
                "powershell -ExecutionPolicy Bypass npm test && pwsh -File a.ps1 -c 'npm test'",
                "test other",
            ),
            (LikelyPowerShell, r#"cd "C:\web\"; npm test"#, "read? test"),
            (LikelyPowerShell, r#"echo "a \"; npm test; \"""#, "read"),
            (LikelyPowerShell, "cat > a <<EOF\nnpm test\nEOF", "read:a"),
        ] {
            assert_eq!(read_as(syntax, line), expected, "{line}");
        }
    }

    #[test]
    fn any_line_of_windows_can_be_read_and_its_words_survive_the_journal() {
        let pieces: Vec<&str> =
            "rm |-Path|:|'|\"|$(|(|)|{|}|@'\n|\n'@|\n|&|;|,|`|\\|é|’|^|>|2|<#|#>|--% |cmd /c |iex |$a=| "
                .split('|')
                .collect();
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..5000 {
            let line: String =
                (0..random.usize(..12)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            for command in powershell::parse(&line).into_iter().flatten().chain(cmd::parse(&line)) {
                let again = shlex::split(&command.typed.join(" "));
                assert_eq!(again, Some(command.unquoted()), "{line:?}");
            }
            for syntax in [Syntax::PowerShell, Syntax::LikelyPowerShell, Syntax::Cmd] {
                assert!(!read_as(syntax, &line).contains("test"), "{line:?}");
            }
        }
        for opening in ["cmd /c ", "(", "\"$(", "pwsh -c "] {
            assert!(
                !read_as(Syntax::PowerShell, &format!("{}npm test", opening.repeat(3000))).contains("test")
            );
        }
    }

    #[test]
    fn a_commit_message_is_read_from_a_here_document() {
        let line = "git commit -m \"$(cat <<'EOF'\nFix the rounding\n\nMore.\nEOF\n)\"";
        assert_eq!(parse(line)[0].commit_message().as_deref(), Some("Fix the rounding"));
    }

    #[test]
    fn any_line_can_be_read() {
        let pieces = [
            "git ", "-m ", "'", "\"", "$(", ")", "<<", "EOF", "\n", "&&", "|", "\\", "é", "sh -c ", ">", "2",
        ];
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..5000 {
            let line: String =
                (0..random.usize(..12)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            for command in parse(&line) {
                assert!(!command.typed.is_empty() || line.trim().is_empty(), "{line:?}");
                assert_ne!(command.class(), ActionClass::Test, "{line:?}");
            }
        }
    }
}

//! The terminal UI in a real pseudo-terminal, through tmux.

use serde_json::json;

use crate::support::hosts::from_conda;
use crate::support::{Home, PMB, assert_has, assert_lacks, eventually, succeed};

struct Terminal<'a> {
    home: &'a Home,
    path: String,
}

impl<'a> Terminal<'a> {
    /// When the TUI ends, the screen says whether the terminal's modes are as they were.
    fn open(home: &'a Home) -> Self {
        let has_tmux = home.program("tmux").arg("-V").output().is_ok();
        let terminal = Self {
            home,
            path: if has_tmux { std::env::var("PATH").unwrap() } else { from_conda("tmux", &["tmux"]) },
        };
        let script = "before=$(stty -g); sh -c 'echo $$ > ~/pid; exec \"$0\" tui' \"$0\"; [ \"$(stty -g)\" = \"$before\" ] && echo restored; read _";
        terminal.tmux(&["new-session", "-d", "-x", "130", "-y", "30", "sh", "-c", script, PMB]);
        terminal.shows("Search");
        terminal
    }

    fn tmux(&self, args: &[&str]) -> String {
        succeed(
            self.home
                .program("tmux")
                .env("PATH", &self.path)
                .args(["-u", "-S"])
                .arg(self.home.root.join("tmux"))
                .args(args),
        )
    }

    fn shows(&self, text: &str) -> String {
        let screen = || self.tmux(&["capture-pane", "-p"]);
        eventually(&format!("the screen shows {text:?}"), || screen().contains(text));
        screen()
    }

    fn press(&self, keys: &[&str], then_shows: &str) -> String {
        self.tmux(&[&["send-keys"], keys].concat());
        self.shows(then_shows)
    }

    fn assert_restored(&self) {
        self.shows("restored");
        assert_eq!(
            self.tmux(&["display", "-p", "#{alternate_on} #{cursor_flag} #{==:#{pane_title},planted}"]),
            "0 1 0\n"
        );
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        self.tmux(&["kill-server"]);
    }
}

#[test]
fn memories_are_searched_browsed_and_edited() {
    let home = Home::new();
    let id = home.add(&["fact", "Заказы live in Postgres"]);
    home.run(&["learn", "Ask before pushing \u{1b}]2;planted\u{7}"]);
    home.run_in(&home.repository("blog"), &["fact", "Posts are in Markdown"]);
    let terminal = Terminal::open(&home);
    assert_lacks(&terminal.shows("Ask before pushing"), &["Markdown"]);
    terminal.press(&["postgres"], &id);
    terminal.press(&["Down", "e", "BSpace", "QL", "Enter"], "Saved.");
    terminal.press(&["p"], "Pinned.");
    terminal.press(&["t", "db, ops", "Enter"], "Tagged.");
    let shown = home.json(&["show", &id]);
    assert_eq!(
        [&shown["content"], &shown["pinned"], &shown["tags"]],
        [&json!("Заказы live in PostgreQL"), &json!(true), &json!(["db", "ops"])]
    );
    terminal.press(&["/", "C-u", "ops", "Down", "d"], "Archived.");
    assert_eq!(home.texts("fact"), ["Posts are in Markdown"]);
    terminal.press(&["u"], "Undone.");
    assert_eq!(home.texts("fact").len(), 2);

    assert_lacks(&terminal.press(&["/", "C-u", "C-k"], "shop · fact"), &["Ask before"]);
    terminal.press(&["C-p"], "Markdown");
    home.run(&["fact", "--global", "Written meanwhile"]);
    terminal.shows("Written meanwhile");
    terminal.press(&["Down", "q"], "restored");
    terminal.assert_restored();
}

#[test]
fn lessons_and_duplicates_are_reviewed_and_a_signal_restores_the_terminal() {
    let home = Home::with_models();
    home.import([json!({"kind": "lesson", "text": "Never run yarn", "draft": true})]);
    ["The cache is cleared on deploy.", "The cache is not cleared on deploy."]
        .iter()
        .for_each(|text| drop(home.run(&["fact", text])));
    let terminal = Terminal::open(&home);
    terminal.press(&["Tab"], "Never run yarn");
    terminal.press(&["y"], "Approved.");
    terminal.press(&["f"], "Enforced.");
    assert_has(&home.run(&["guard", "yarn"]), &["denies"]);
    terminal.press(&["Tab"], "conflict");
    terminal.press(&["1"], "Merged.");
    assert_eq!(home.texts("fact"), ["The cache is not cleared on deploy."]);
    terminal.press(&["u"], "Undone.");
    assert_eq!(home.texts("fact").len(), 2);

    succeed(home.program("sh").args(["-c", "kill $(cat ~/pid)"]));
    terminal.assert_restored();
    assert_has(&home.fail(&["tui"]), &["needs a terminal"]);
}

#[test]
fn conversations_are_listed_searched_and_read() {
    let home = Home::new();
    let steps: String = (1..=60).map(|number| format!("Step {number} is dull.\n")).collect();
    let turns = [
        ("a", "explain the tide tables", "They come from the harbour office.".to_owned()),
        ("a", "review the retry logic", format!("{steps}The backoff overflows.")),
        ("b", "explain the invoice numbering", "It starts anew each year.".to_owned()),
    ];
    for (session, prompt, answer) in turns {
        home.session(session).prompt(prompt);
        home.session(session).fire("stop", json!({"last_assistant_message": answer}));
    }
    let terminal = Terminal::open(&home);
    assert_has(&terminal.press(&["BTab"], "Agent: It starts anew"), &["explain the tide tables"]);
    terminal.press(&["/", "backoff"], "Turn 2 of 2");
    assert_lacks(&terminal.press(&["Down", "Enter"], "Esc back"), &["invoice", "Step 60 "]);
    terminal.press(&["PageDown"; 7], "The backoff overflows.");
    assert_has(&terminal.press(&["Left"], "Turn 1 of 2"), &["harbour office"]);
    terminal.press(&["q"], "Enter read");
    terminal.press(&["q"], "restored");
}

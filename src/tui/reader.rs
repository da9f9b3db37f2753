//! One turn of a conversation, as lines that can be scrolled. Its text goes through `safe`.

use ratatui::style::Stylize;
use ratatui::text::Line;

use crate::model::conversation::{Message, Speaker};
use crate::model::journal::Outcome;
use crate::ops::conversations::open::Opened;
use crate::text::{passage, safe};

/// The reader scrolls by lines of text, so a longer line is cut into several that each fit on a screen.
const MAX_LINE_BYTES: usize = 600;

pub struct Reader {
    pub title: String,
    pub lines: Vec<Line<'static>>,
    /// The first line on the screen.
    pub top: usize,
    pub previous: Option<String>,
    pub next: Option<String>,
}

fn speaker(message: &Message) -> Line<'static> {
    let label = format!("{}:", message.label()).bold();
    Line::from(match message.speaker {
        Speaker::User => label.cyan(),
        Speaker::Agent => label.green(),
        Speaker::Command if message.outcome != Some(Outcome::Failed) => label.dim(),
        Speaker::Command | Speaker::Error => label.red(),
    })
}

fn lines_of(text: &str) -> Vec<String> {
    let mut lines = Vec::new();
    for line in safe::printable(text).replace('\t', "  ").lines() {
        if line.len() <= MAX_LINE_BYTES {
            lines.push(line.to_owned());
        } else {
            let parts = passage::split_within(line, MAX_LINE_BYTES);
            lines.extend(parts.into_iter().map(|(_, part)| part.to_owned()));
        }
    }
    lines
}

impl Reader {
    /// `opened` has one turn. The reader starts at the message with this index.
    pub fn new(opened: Opened, first_message: usize) -> Self {
        let (mut title, mut lines, mut top) = (String::new(), Vec::new(), 0);
        if let Some(turn) = opened.turns.first() {
            title = format!("Turn {} of {} · {} · {}", turn.number, opened.total, turn.time, turn.host);
            if let Some(branch) = &turn.branch {
                title += &format!(" · {}", safe::one_line(branch));
            }
            for (index, message) in turn.messages.iter().enumerate() {
                if index == first_message {
                    top = lines.len();
                }
                let mut line = speaker(message);
                let mut texts = lines_of(&message.text).into_iter();
                line.push_span(format!(" {}", texts.next().unwrap_or_default()));
                lines.push(line);
                lines.extend(texts.map(|text| Line::from(format!("  {text}"))));
            }
            if !turn.files.is_empty() {
                lines
                    .push(vec!["Files: ".bold().dim(), safe::one_line(&turn.files.join(", ")).into()].into());
            }
        }
        Self { title, lines, top, previous: opened.previous, next: opened.next }
    }

    pub fn scroll(&mut self, by: isize) {
        self.top = self.top.saturating_add_signed(by).min(self.lines.len().saturating_sub(1));
    }
}

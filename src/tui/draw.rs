//! The screen. Stored text goes through `safe`, so none of it reaches the terminal as a control code.

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span, Text};
use ratatui::widgets::{Block, BorderType, List, Paragraph, Tabs, Wrap};

use super::keys;
use super::reader::Reader;
use super::state::{Focus, Input, Row, State, Tab};
use crate::ops::memories::show::Details;
use crate::ops::view::MemoryView;
use crate::text::{head, safe};

/// Below this many columns, the detail goes under the list.
const WIDE: u16 = 100;

fn plain(text: &str) -> String {
    safe::printable(&safe::one_line(text))
}

fn boxed(title: String, is_focused: bool) -> Block<'static> {
    let style = if is_focused { Style::new().cyan() } else { Style::new().dim() };
    Block::bordered()
        .border_type(BorderType::Rounded)
        .border_style(style)
        .title(Span::from(format!(" {title} ")).not_dim())
}

fn row(row: &Row) -> Line<'static> {
    let (label, text) = match row {
        Row::Memory(view) => (view.kind.name(), &view.content),
        Row::Waiting(waiting) => (waiting.reason.name(), &waiting.view.content),
        Row::Lesson(lesson) => (lesson.state.name(), &lesson.view.content),
        Row::Pair(pair) => (pair.state.name(), &pair.kept.content),
        Row::Conversation(conversation) => (conversation.date.as_str(), &conversation.request),
        Row::Passage(found) => (found.view.date.as_str(), &found.matched),
    };
    let mut line = Line::from(format!("{:<11} ", label.to_lowercase()).cyan());
    if let Some(view) = row.memory() {
        if view.pinned {
            line.push_span("pinned ".yellow());
        }
        if view.enforced {
            line.push_span("enforced ".yellow());
        }
    }
    line.push_span(plain(text));
    line
}

fn memory(details: &Details, row: &Row) -> Text<'static> {
    let view = &details.view;
    let content = safe::printable(head(&view.content, 20_000)).replace('\t', "  ");
    let mut text: Text = content.lines().map(str::to_owned).chain([String::new()]).collect();
    let mut fields = vec![
        ("kind", view.kind.to_string()),
        ("project", view.project.clone().unwrap_or_default()),
        ("date", view.date.clone()),
        ("origin", view.origin.to_string()),
        ("source", view.source.clone().unwrap_or_default()),
        ("cite", view.cite.clone().unwrap_or_default()),
        ("tags", view.tags.join(", ")),
    ];
    if let Row::Lesson(lesson) = row {
        let counts = [("shown", lesson.shown), ("followed", lesson.followed), ("ignored", lesson.ignored)];
        fields.extend(counts.map(|(name, count)| (name, count.to_string())));
    }
    fields.push(("ulid", view.ulid.clone()));
    for (name, value) in fields.iter().filter(|(_, value)| !value.is_empty()) {
        text.push_line(vec![format!("{name:<9}").dim(), plain(value).into()]);
    }
    for old in &details.history {
        let value = plain(old.value.as_deref().unwrap_or_default());
        text.push_line(vec![format!("{} ", old.date).dim(), value.into()]);
    }
    text
}

fn detail(state: &State) -> Text<'static> {
    match (state.selected(), state.tab) {
        (Some(Row::Pair(pair)), _) => {
            let side = |label: &str, view: &MemoryView| {
                [
                    format!("{label}  {}, from {}", view.date, view.origin).dim().into(),
                    plain(&view.content).into(),
                    Line::default(),
                ]
            };
            side("1", &pair.kept)
                .into_iter()
                .chain(side("2", &pair.other))
                .chain([plain(&pair.relation).cyan().into()])
                .collect()
        }
        (Some(row), _) => state.detail.as_ref().map(|details| memory(details, row)).unwrap_or_default(),
        (None, tab) if tab.has_search() && !state.search.text.is_empty() => {
            "Nothing found. Ctrl-P looks in other projects.".into()
        }
        (None, Tab::Memories) => {
            "Nothing here yet. Run `pmb setup` and work with your agent, or try `pmb demo`.".into()
        }
        (None, Tab::Lessons) => {
            "No lessons yet. Tell your agent \"from now on…\", or run `pmb learn`.".into()
        }
        (None, Tab::Duplicates) => "No duplicates wait for you.".into(),
        (None, Tab::Conversations) => {
            "No conversations yet. `pmb import claude-code` brings in past ones.".into()
        }
    }
}

fn input(frame: &mut Frame, area: Rect, title: String, input: &Input, is_focused: bool) {
    let shown = |text: &str| safe::printable(&text.replace(['\n', '\t'], "↵"));
    let column = Line::from(shown(&input.text[..input.cursor])).width().min(u16::MAX.into()) as u16;
    let scroll = column.saturating_sub(area.width.saturating_sub(3));
    frame.render_widget(
        Paragraph::new(shown(&input.text)).scroll((0, scroll)).block(boxed(title, is_focused)),
        area,
    );
    if is_focused {
        frame.set_cursor_position((area.x + 1 + (column - scroll), area.y + 1));
    }
}

fn turn(frame: &mut Frame, area: Rect, reader: &Reader, is_focused: bool) {
    let lines: Text = reader.lines.iter().skip(reader.top).take(area.height.into()).cloned().collect();
    let block = boxed(reader.title.clone(), is_focused);
    frame.render_widget(Paragraph::new(lines).wrap(Wrap { trim: false }).block(block), area);
}

fn list_and_detail(frame: &mut Frame, body: Rect, state: &mut State) {
    let halves = [Fill(3), Fill(2)];
    let [left, right] =
        if body.width >= WIDE { Layout::horizontal(halves) } else { Layout::vertical(halves) }.areas(body);
    let mut title = safe::printable(state.project_name());
    if state.tab == Tab::Memories {
        title += &format!(
            " · {}{}",
            state.chosen_kind().map_or("all kinds", |kind| kind.name()),
            if state.archived { " · archived" } else { "" }
        );
    }
    let list = List::new(state.rows.iter().map(row)).highlight_style(Style::new().reversed());
    frame.render_stateful_widget(list.block(boxed(title, state.focus == Focus::List)), left, &mut state.list);
    state.list.select(state.list.selected().or(Some(0)));
    if let Some(reader) = &state.reader {
        return turn(frame, right, reader, false);
    }
    frame.render_widget(
        Paragraph::new(detail(state)).wrap(Wrap { trim: false }).block(boxed("Detail".to_owned(), false)),
        right,
    );
}

pub fn all(frame: &mut Frame, state: &mut State) {
    let is_editing = matches!(state.focus, Focus::Text | Focus::Tags);
    let input_height =
        if is_editing || (state.tab.has_search() && state.focus != Focus::Reader) { 3 } else { 0 };
    let [top, field, body, bottom] =
        Layout::vertical([Length(1), Length(input_height), Fill(1), Length(1)]).areas(frame.area());
    frame.render_widget(
        Tabs::new(Tab::ALL.iter().map(|tab| tab.name()))
            .select(state.tab as usize)
            .highlight_style(Style::new().bold().cyan()),
        top,
    );
    match state.focus {
        Focus::Text => input(frame, field, "Edit".to_owned(), &state.field, true),
        Focus::Tags => input(frame, field, "Tags, with commas".to_owned(), &state.field, true),
        focus => input(frame, field, "Search".to_owned(), &state.search, focus == Focus::Search),
    }
    match &state.reader {
        Some(reader) if state.focus == Focus::Reader => turn(frame, body, reader, true),
        _ => list_and_detail(frame, body, state),
    }
    let status = if state.status.is_empty() {
        keys::help(state).dim()
    } else {
        safe::printable(&safe::one_line(&state.status)).yellow()
    };
    frame.render_widget(status, bottom);
}

//! What each key does.

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use serde_json::{Value, json};

use super::state::{Focus, Input, State, Tab};
use crate::model::Kind;

const MAX_INPUT_BYTES: usize = 1 << 20;

pub fn help(state: &State) -> &'static str {
    match (state.focus, state.tab) {
        (Focus::Text | Focus::Tags, _) => "Enter save  Esc cancel",
        (Focus::Search, _) => "type to search  ↓ list  ^P project  ^K kind  Tab view  ^C quit",
        (_, Tab::Memories) => {
            "/ search  e edit  p pin  t tags  d forget  r restore  u undo  a archive  Tab view  q quit"
        }
        (_, Tab::Lessons) => "y approve  e edit  f enforce  g global  d retire  u undo  Tab view  q quit",
        (_, Tab::Duplicates) => "1 keep first  2 keep second  b keep both  u undo merge  Tab view  q quit",
    }
}

fn type_into(input: &mut Input, key: KeyEvent) {
    let (text, at) = (&mut input.text, input.cursor);
    let (before, after) = (text.floor_char_boundary(at.saturating_sub(1)), text.ceil_char_boundary(at + 1));
    input.cursor = match key.code {
        KeyCode::Char('u') if key.modifiers == KeyModifiers::CONTROL => {
            text.drain(..at).map(|_| 0).last().unwrap_or(0)
        }
        KeyCode::Char(letter) if key.modifiers != KeyModifiers::CONTROL && text.len() < MAX_INPUT_BYTES => {
            text.insert(at, letter);
            at + letter.len_utf8()
        }
        KeyCode::Backspace | KeyCode::Delete => {
            let range = if key.code == KeyCode::Backspace { before..at } else { at..after };
            text.replace_range(range.clone(), "");
            range.start
        }
        KeyCode::Left => before,
        KeyCode::Right => after,
        KeyCode::Home => 0,
        KeyCode::End => text.len(),
        _ => at,
    };
}

fn begin_editing(state: &mut State, focus: Focus) {
    let tags = || {
        state.detail["tags"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str)
            .collect::<Vec<_>>()
            .join(", ")
    };
    let content = state.detail["value"].as_str().or(state.detail["content"].as_str()).unwrap_or_default();
    let text = if focus == Focus::Tags { tags() } else { content.to_owned() };
    (state.field, state.focus) = (Input { cursor: text.len(), text }, focus);
}

fn save(state: &mut State) {
    let (id, text) = (state.detail["ulid"].clone(), state.field.text.clone());
    let is_saved = match (state.focus, state.tab) {
        (Focus::Tags, _) => state.change(
            "edit",
            json!({"id": id, "tags": text.split(',').map(str::trim).collect::<Vec<_>>()}),
            "Tagged.",
        ),
        (_, Tab::Lessons) => {
            state.change("decide", json!({"id": id, "ruling": "reword", "text": text}), "Saved.")
        }
        _ => state.change("edit", json!({"id": id, "text": text}), "Saved."),
    };
    state.focus = if is_saved { Focus::List } else { state.focus };
}

fn act(state: &mut State, letter: char, row: &Value) {
    let (id, pair) = (&row["ulid"], &row["id"]);
    let ruling = |ruling: &str| json!({"id": id, "ruling": ruling});
    let (name, arguments, done) = match (state.tab, letter) {
        (Tab::Memories | Tab::Lessons, 'e') => return begin_editing(state, Focus::Text),
        (Tab::Memories | Tab::Lessons, 't') => return begin_editing(state, Focus::Tags),
        (Tab::Memories | Tab::Lessons, 'd') => ("forget", json!({"id": id}), "Archived. u brings it back."),
        (Tab::Memories, 'r') => ("restore", json!({"id": id}), "Restored."),
        (Tab::Memories, 'p') if row["pinned"] == true => {
            ("edit", json!({"id": id, "pinned": false}), "Unpinned.")
        }
        (Tab::Memories, 'p') => ("edit", json!({"id": id, "pinned": true}), "Pinned."),
        (Tab::Lessons, 'y') => ("decide", ruling("approve"), "Approved."),
        (Tab::Lessons, 'g') => ("decide", ruling("promote"), "It holds in every project now."),
        (Tab::Lessons, 'f') if row["enforced"] == true => ("decide", ruling("relax"), "It only advises now."),
        (Tab::Lessons, 'f') => ("decide", ruling("enforce"), "Enforced."),
        (Tab::Duplicates, '1') => {
            ("settle", json!({"id": pair, "action": "merge"}), "Merged. u takes that back.")
        }
        (Tab::Duplicates, '2') => {
            ("settle", json!({"id": pair, "action": "merge_reversed"}), "Merged. u takes that back.")
        }
        (Tab::Duplicates, 'b') => ("settle", json!({"id": pair, "action": "keep"}), "Both stay."),
        (Tab::Duplicates, 'u') => ("settle", json!({"id": pair, "action": "undo"}), "Undone."),
        _ => return,
    };
    if state.change(name, arguments, done) {
        state.undo = match (name, letter) {
            ("forget", _) => Some(("restore", json!({"id": id}))),
            ("settle", '1' | '2') => Some(("settle", json!({"id": pair, "action": "undo"}))),
            _ => None,
        };
    }
}

fn in_list(state: &mut State, code: KeyCode) {
    match code {
        KeyCode::Char('q') | KeyCode::Esc => state.has_quit = true,
        KeyCode::Char('/') => (state.tab, state.focus) = (Tab::Memories, Focus::Search),
        KeyCode::Char('a') if state.tab == Tab::Memories => state.archived ^= true,
        KeyCode::Char('u') if let Some((name, arguments)) = state.undo.take() => {
            _ = state.change(name, arguments, "Undone.")
        }
        KeyCode::Down | KeyCode::Char('j') => state.list.select_next(),
        KeyCode::Up | KeyCode::Char('k') => state.list.select_previous(),
        KeyCode::PageDown => state.list.scroll_down_by(10),
        KeyCode::PageUp => state.list.scroll_up_by(10),
        KeyCode::Char(letter) => {
            // A key typed ahead must act on the row that would be on the screen.
            state.refresh();
            state.selected().cloned().into_iter().for_each(|row| act(state, letter, &row));
        }
        _ => {}
    }
}

pub fn press(state: &mut State, key: KeyEvent) {
    let (is_control, before) = (
        key.modifiers == KeyModifiers::CONTROL,
        (state.tab, state.project, state.kind, state.archived, state.search.text.len()),
    );
    state.status.clear();
    match (state.focus, key.code) {
        (_, KeyCode::Char('c')) if is_control => state.has_quit = true,
        (Focus::Text | Focus::Tags, KeyCode::Enter) => save(state),
        (Focus::Text | Focus::Tags, KeyCode::Esc) => state.focus = Focus::List,
        (Focus::Text | Focus::Tags, _) => type_into(&mut state.field, key),
        (_, KeyCode::Char('p')) if is_control => state.next_project(),
        (_, KeyCode::Char('k')) if is_control => state.kind = (state.kind + 1) % (Kind::ALL.len() + 1),
        (_, KeyCode::Tab | KeyCode::BackTab) => {
            let steps = if key.code == KeyCode::Tab { 1 } else { Tab::ALL.len() - 1 };
            (state.tab, state.focus) = (Tab::ALL[(state.tab as usize + steps) % Tab::ALL.len()], Focus::List);
        }
        (Focus::Search, KeyCode::Down | KeyCode::Enter | KeyCode::Esc) => state.focus = Focus::List,
        (Focus::Search, _) => type_into(&mut state.search, key),
        (Focus::List, _) if is_control => {}
        (Focus::List, code) => in_list(state, code),
    }
    if before != (state.tab, state.project, state.kind, state.archived, state.search.text.len()) {
        (state.undo, state.list) = (None, ratatui::widgets::ListState::default().with_selected(Some(0)));
    }
}

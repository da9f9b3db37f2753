//! What each key does.

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::state::{Focus, Input, Row, State, Tab, Undo};
use crate::model::Kind;
use crate::ops::console::edits::EditMemory;
use crate::ops::duplicates::pairs::Dedupe;
use crate::ops::lessons::review::{Decide, Ruling};
use crate::ops::memories::forget::{Forget, Restore};

const MAX_INPUT_BYTES: usize = 1 << 20;

pub fn help(state: &State) -> &'static str {
    match (state.focus, state.tab) {
        (Focus::Text | Focus::Tags, _) => "Enter save  Esc cancel",
        (Focus::Reader, _) => "↑↓ scroll  PgUp PgDn page  ← earlier turn  → later turn  Esc back",
        (Focus::Search, Tab::Conversations) => "type to search  ↓ list  ^P project  Tab view  ^C quit",
        (_, Tab::Conversations) => "Enter read  / search  ^P project  Tab view  q quit",
        (Focus::Search, _) => "type to search  ↓ list  ^P project  ^K kind  Tab view  ^C quit",
        (_, Tab::Memories) => {
            "/ search  e edit  p pin  t tags  d forget  r restore  u undo  a archive  Tab view  q quit"
        }
        (_, Tab::Lessons) => "y approve  e edit  f enforce  g global  d retire  u undo  Tab view  q quit",
        (_, Tab::Duplicates) => "1 keep first  2 keep second  b keep both  u undo merge  Tab view  q quit",
    }
}

fn type_into(input: &mut Input, key: KeyEvent) {
    let text = &mut input.text;
    let at = input.cursor;
    let before = text.floor_char_boundary(at.saturating_sub(1));
    let after = text.ceil_char_boundary(at + 1);
    input.cursor = match key.code {
        KeyCode::Char('u') if key.modifiers == KeyModifiers::CONTROL => {
            text.replace_range(..at, "");
            0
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
    let Some(detail) = &state.detail else { return };
    let view = &detail.view;
    let text = if focus == Focus::Tags {
        view.tags.join(", ")
    } else {
        view.value.as_ref().unwrap_or(&view.content).clone()
    };
    state.field = Input { cursor: text.len(), text };
    state.focus = focus;
}

fn save(state: &mut State) {
    let Some(detail) = &state.detail else { return };
    let id = detail.view.ulid.clone();
    let text = state.field.text.clone();
    let is_saved = match (state.focus, state.tab) {
        (Focus::Tags, _) => {
            let tags = text.split(',').map(|tag| tag.trim().to_owned()).collect();
            state.change(EditMemory { id, tags: Some(tags), ..EditMemory::default() }, "Tagged.")
        }
        (_, Tab::Lessons) => state.change(Decide { id, ruling: Ruling::Reword(text) }, "Saved."),
        _ => state.change(EditMemory { id, text: Some(text), ..EditMemory::default() }, "Saved."),
    };
    if is_saved {
        state.focus = Focus::List;
    }
}

fn act_on_memory(state: &mut State, letter: char) {
    let Some(view) = state.selected().and_then(Row::memory) else { return };
    let (ulid, is_pinned, is_enforced) = (view.ulid.clone(), view.pinned, view.enforced);
    if matches!((state.tab, letter), (_, 'd') | (Tab::Lessons, 'g')) && !state.confirms(letter, &ulid) {
        return;
    }
    let pin = |pinned| EditMemory { id: ulid.clone(), pinned: Some(pinned), ..EditMemory::default() };
    let decide = |ruling| Decide { id: ulid.clone(), ruling };
    let is_changed = match (state.tab, letter) {
        (_, 'e') => return begin_editing(state, Focus::Text),
        (_, 't') => return begin_editing(state, Focus::Tags),
        (_, 'd') => state.change(Forget(vec![ulid.clone()]), "Archived. u brings it back."),
        (Tab::Memories, 'r') => state.change(Restore(vec![ulid.clone()]), "Restored."),
        (Tab::Memories, 'p') if is_pinned => state.change(pin(false), "Unpinned."),
        (Tab::Memories, 'p') => state.change(pin(true), "Pinned."),
        (Tab::Lessons, 'y') => state.change(decide(Ruling::Approve), "Approved."),
        (Tab::Lessons, 'g') => state.change(decide(Ruling::Promote), "It holds in every project now."),
        (Tab::Lessons, 'f') if is_enforced => {
            state.change(decide(Ruling::Enforce(false)), "It only advises now.")
        }
        (Tab::Lessons, 'f') => state.change(decide(Ruling::Enforce(true)), "Enforced."),
        _ => return,
    };
    if is_changed {
        state.undo = (letter == 'd').then_some(Undo::Forget { ulid });
    }
}

fn act_on_pair(state: &mut State, letter: char, pair: i64) {
    let (operation, done, undo) = match letter {
        '1' | '2' => (
            Dedupe::Merge { id: pair, reverse: letter == '2' },
            "Merged. u takes that back.",
            Some(Undo::Merge { pair }),
        ),
        'b' => (Dedupe::Keep(pair), "Both stay.", None),
        'u' => (Dedupe::Undo(Some(pair)), "Undone.", None),
        _ => return,
    };
    if state.change(operation, done) {
        state.undo = undo;
    }
}

fn in_reader(state: &mut State, code: KeyCode) {
    let Some(reader) = &mut state.reader else { return };
    let mut other_turn = None;
    match code {
        KeyCode::Char('q') | KeyCode::Esc => state.focus = Focus::List,
        KeyCode::Down | KeyCode::Char('j') => reader.scroll(1),
        KeyCode::Up | KeyCode::Char('k') => reader.scroll(-1),
        KeyCode::PageDown | KeyCode::Char(' ') => reader.scroll(10),
        KeyCode::PageUp => reader.scroll(-10),
        KeyCode::Home => reader.top = 0,
        KeyCode::Left | KeyCode::Char('h') => other_turn = reader.previous.clone(),
        KeyCode::Right | KeyCode::Char('l') => other_turn = reader.next.clone(),
        _ => {}
    }
    if let Some(id) = other_turn {
        state.read_turn(id, 0);
    }
}

fn in_list(state: &mut State, code: KeyCode) {
    match code {
        KeyCode::Char('q') | KeyCode::Esc => state.has_quit = true,
        KeyCode::Enter if state.tab == Tab::Conversations => {
            state.refresh();
            if state.reader.is_some() {
                state.focus = Focus::Reader;
            }
        }
        KeyCode::Char('/') if state.tab.has_search() => state.focus = Focus::Search,
        KeyCode::Char('/') => (state.tab, state.focus) = (Tab::Memories, Focus::Search),
        KeyCode::Char('a') if state.tab == Tab::Memories => state.archived ^= true,
        KeyCode::Char('u') if let Some(undo) = state.undo.take() => state.take_back(undo),
        KeyCode::Down | KeyCode::Char('j') => state.list.select_next(),
        KeyCode::Up | KeyCode::Char('k') => state.list.select_previous(),
        KeyCode::PageDown => state.list.scroll_down_by(10),
        KeyCode::PageUp => state.list.scroll_up_by(10),
        KeyCode::Char(letter) => {
            // A key typed ahead must act on the row that would be on the screen.
            state.refresh();
            match state.selected() {
                Some(Row::Pair(pair)) => act_on_pair(state, letter, pair.id),
                _ => act_on_memory(state, letter),
            }
        }
        _ => {}
    }
}

pub fn press(state: &mut State, key: KeyEvent) {
    let is_control = key.modifiers == KeyModifiers::CONTROL;
    let before = (state.tab, state.project, state.kind, state.archived, state.search.text.len());
    state.status.clear();
    state.warned.take_if(|(letter, _)| key.code != KeyCode::Char(*letter));
    match (state.focus, key.code) {
        (_, KeyCode::Char('c')) if is_control => state.has_quit = true,
        (Focus::Text | Focus::Tags, KeyCode::Enter) => save(state),
        (Focus::Text | Focus::Tags, KeyCode::Esc) => state.focus = Focus::List,
        (Focus::Text | Focus::Tags, _) => type_into(&mut state.field, key),
        (Focus::Reader, code) => in_reader(state, code),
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

//! Splits a PowerShell script into the commands that it surely runs.
//!
//! A string, a comment, a hash table and a block that is only defined hold no command.

use super::command::{Builtin, Command};
use super::words::respelled;
use super::{cmd, cmdlets};

/// The reader recurses into each bracket.
const MAX_DEPTH: usize = 40;
/// The statements and cmdlets that run the blocks which they are given.
const RUN_BLOCKS: &str =
    "if elseif else for foreach while do until try catch finally % foreach-object measure-command";
/// The statements that run nothing in their brackets, or whose brackets hold more than commands.
const DEFINITIONS: &str = "function filter class enum param switch trap using data";

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Form {
    #[default]
    Bare,
    Quoted,
    /// It has a part in round brackets, so only running it gives its value.
    Computed,
    Block,
}

#[derive(Default)]
pub struct Word<'a> {
    pub typed: &'a str,
    /// The word without quotes and escapes. Commas divide it into several values.
    pub values: Vec<String>,
    pub form: Form,
    /// The commands in its brackets.
    inner: Vec<Command>,
}

impl Word<'_> {
    pub fn value(&self) -> String {
        self.values.join(",")
    }

    fn starts_expression(&self) -> bool {
        let is_number = self.typed.chars().all(|c| c.is_ascii_digit() || c == '.');
        self.form == Form::Quoted || is_number || self.typed.starts_with(['$', '(', '[', '@', '{', '-', '!'])
    }
}

/// One member of a pipeline.
#[derive(Default)]
struct Statement<'a> {
    /// It starts with `&` or `.`, so its first word is a program even in quotes.
    is_call: bool,
    words: Vec<Word<'a>>,
    writes: Option<String>,
}

impl Statement<'_> {
    fn into_commands(mut self) -> Vec<Command> {
        let Some(first) = self.words.first() else { return Vec::new() };
        let is_any = |names: &str| {
            first.form != Form::Quoted && names.split(' ').any(|name| keyword_of(first) == name)
        };
        if is_any(DEFINITIONS) {
            return Vec::new();
        }
        let is_only_blocks = is_any(RUN_BLOCKS) || (self.is_call && first.form == Form::Block);
        let is_expression = !self.is_call && first.starts_expression();
        let has_no_program = is_expression || first.form == Form::Computed;

        let mut commands = Vec::new();
        for word in self.words.iter_mut().filter(|word| word.form != Form::Block || is_only_blocks) {
            commands.extend(word.inner.drain(..).map(|inner| Command { is_masked: true, ..inner }));
        }
        if is_only_blocks {
            return commands;
        }
        let builtin = if has_no_program { Some(Builtin::Reads) } else { cmdlets::effect(&self.words) };
        let typed = self.words.iter().map(|word| respelled(word.typed, &word.value())).collect();
        let mut command = Command { typed, writes: self.writes, builtin, ..Command::default() };
        if is_expression && let Some(file) = cmdlets::file_changed_by_method(&self.words) {
            command.builtin = Some(Builtin::Writes(file));
        }
        command.runs = if has_no_program { None } else { cmdlets::script_run_by(&self.words) };
        commands.push(command);
        commands
    }
}

/// No space need stand between a keyword and its bracket.
fn keyword_of(word: &Word) -> String {
    word.typed.split('(').next().unwrap_or_default().to_lowercase()
}

fn is_single_quote(c: char) -> bool {
    matches!(c, '\'' | '‘' | '’' | '‚' | '‛')
}

fn is_double_quote(c: char) -> bool {
    matches!(c, '"' | '“' | '”' | '„')
}

/// What a backtick makes of the character after it.
fn escaped(c: char) -> char {
    "0abefnrtv".find(c).map_or(c, |at| b"\0\x07\x08\x1b\x0c\n\r\t\x0b"[at].into())
}

/// The result is `None` if the script is not valid, in which case PowerShell runs none of it.
pub fn parse(script: &str) -> Option<Vec<Command>> {
    Reader { rest: &crate::text::with_unix_lines(script), depth: 0 }.commands(None)
}

struct Reader<'a> {
    rest: &'a str,
    depth: usize,
}

impl<'a> Reader<'a> {
    fn peek(&self) -> Option<char> {
        self.rest.chars().next()
    }

    fn next(&mut self) -> Option<char> {
        let next = self.peek()?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }

    fn take(&mut self, start: &str) -> bool {
        self.rest.strip_prefix(start).map(|rest| self.rest = rest).is_some()
    }

    fn take_until(&mut self, is_end: impl Fn(char) -> bool) -> &'a str {
        let (taken, rest) = self.rest.split_at(self.rest.find(is_end).unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    fn take_through(&mut self, end: &str) -> Option<&'a str> {
        let (taken, rest) = self.rest.split_once(end)?;
        self.rest = rest;
        Some(taken)
    }

    fn skip_blanks_and_comments(&mut self) -> Option<()> {
        loop {
            self.take_until(|c| c == '\n' || !c.is_whitespace());
            if self.take("<#") {
                self.take_through("#>")?;
            } else if self.take("#") {
                self.take_until(|c| c == '\n');
            } else if !self.take("`\n") {
                return Some(());
            }
        }
    }

    /// Reads up to the closing bracket, or else to the end.
    fn commands(&mut self, closer: Option<char>) -> Option<Vec<Command>> {
        if self.depth == MAX_DEPTH {
            return None;
        }
        self.depth += 1;
        let mut commands: Vec<Command> = Vec::new();
        // The commands before `ended` are masked as soon as another statement follows.
        let (mut masked, mut ended) = (0, 0);
        loop {
            let statement = self.statement()?;
            if !statement.words.is_empty() {
                commands[masked..ended].iter_mut().for_each(|earlier| earlier.is_masked = true);
                masked = ended;
            }
            commands.extend(statement.into_commands());
            if self.take("&&") {
                self.take_until(|c| !c.is_whitespace());
            } else if self.take("||") || self.take(";") || self.take("\n") {
                ended = commands.len();
            } else if self.take("|") || self.take("&") {
                commands.last_mut().into_iter().for_each(|last| last.is_masked = true);
            } else {
                self.depth -= 1;
                return (self.next() == closer).then_some(commands);
            }
        }
    }

    fn statement(&mut self) -> Option<Statement<'a>> {
        let mut statement = Statement::default();
        self.skip_blanks_and_comments()?;
        while self.take_assignment() {
            self.skip_blanks_and_comments()?;
        }
        statement.is_call = (!self.rest.starts_with("&&") && self.take("&")) || self.take(". ");
        loop {
            self.skip_blanks_and_comments()?;
            match self.peek() {
                None | Some(';' | '\n' | '|' | '&' | ')' | '}') => return Some(statement),
                Some('<') => return None,
                _ if self.take_redirection(&mut statement)? => {}
                _ if self.take("--% ") => {
                    let verbatim = self.take_until(|c| c == '\n' || c == '|');
                    let words = cmd::words(verbatim).into_iter();
                    let word = |typed: &'a str| Word {
                        typed,
                        values: vec![typed.replace('"', "")],
                        ..Word::default()
                    };
                    statement.words.extend(words.map(word));
                }
                _ => statement.words.push(self.word()?),
            }
        }
    }

    /// Skips `$name =`, after which a command may stand.
    fn take_assignment(&mut self) -> bool {
        let is_name = |c: char| c.is_alphanumeric() || "$_:.[]".contains(c);
        let after_name = self.rest.trim_start_matches(is_name).trim_start_matches([' ', '\t']);
        let value = after_name.strip_prefix('=').or(after_name.strip_prefix("+="));
        value.filter(|_| self.rest.starts_with(['$', '['])).map(|value| self.rest = value).is_some()
    }

    fn take_redirection(&mut self, statement: &mut Statement) -> Option<bool> {
        let operator = self.rest.strip_prefix(['*', '1', '2', '3', '4', '5', '6']).unwrap_or(self.rest);
        let Some(target) = operator.strip_prefix(">>").or(operator.strip_prefix('>')) else {
            return Some(false);
        };
        let is_output = self.rest.starts_with(['>', '1', '*']);
        self.rest = target;
        if !self.take("&1") {
            self.skip_blanks_and_comments()?;
            let target = self.word()?;
            if is_output {
                statement.writes = cmdlets::files(&target).pop();
            }
        }
        Some(true)
    }

    fn word(&mut self) -> Option<Word<'a>> {
        let start = self.rest;
        let mut word = Word::default();
        if self.take("{") {
            (word.inner, word.form) = (self.commands(Some('}'))?, Form::Block);
            word.values.push(start[1..start.len() - self.rest.len() - 1].to_owned());
        } else {
            loop {
                let value = self.value(&mut word)?;
                word.values.push(value);
                let Some(after) = self.rest.trim_start_matches(' ').strip_prefix(',') else { break };
                self.rest = after.trim_start();
            }
        }
        word.typed = &start[..start.len() - self.rest.len()];
        (!word.typed.is_empty()).then_some(word)
    }

    fn value(&mut self, word: &mut Word) -> Option<String> {
        let start = self.rest;
        let mut value = String::new();
        if self.take_here_string(&mut value)? || self.take_string(&mut value, word)? {
            if word.form == Form::Bare {
                word.form = Form::Quoted;
            }
            return Some(value);
        }
        while let Some(c) = self.peek().filter(|c| !c.is_whitespace() && !";|&,){}".contains(*c)) {
            let before = self.rest;
            if self.take("`") {
                value.extend(self.next().map(escaped));
                continue;
            } else if self.take_string(&mut value, word)? {
                continue;
            } else if self.take("${") {
                self.take_through("}")?;
            } else if self.take("@{") {
                self.commands(Some('}'))?;
                word.form = Form::Computed;
            } else if self.take("(") {
                let inner = self.commands(Some(')'))?;
                // After a name, the brackets hold the arguments of a method or an attribute.
                let name = &start[..start.len() - before.len()];
                if !name.starts_with(['$', '[', '(']) || name == "$" {
                    word.inner.extend(inner);
                }
                word.form = Form::Computed;
            } else {
                self.rest = &self.rest[c.len_utf8()..];
            }
            value += &before[..before.len() - self.rest.len()];
        }
        Some(value)
    }

    fn take_here_string(&mut self, value: &mut String) -> Option<bool> {
        for (opening, closing) in [("@'", "\n'@"), ("@\"", "\n\"@")] {
            if self.take(opening) {
                let (blank, text) =
                    self.take_through(closing).map(|all| all.split_once('\n').unwrap_or((all, "")))?;
                *value += text;
                return blank.trim().is_empty().then_some(true);
            }
        }
        Some(false)
    }

    fn take_string(&mut self, value: &mut String, word: &mut Word) -> Option<bool> {
        let expands = self.rest.starts_with(is_double_quote);
        let is_quote = if expands { is_double_quote } else { is_single_quote };
        if !self.rest.starts_with(is_quote) {
            return Some(false);
        }
        self.next();
        loop {
            let before = self.rest;
            match self.next()? {
                c if is_quote(c) && self.rest.starts_with(is_quote) => value.extend(self.next()),
                c if is_quote(c) => return Some(true),
                '`' if expands => value.extend(self.next().map(escaped)),
                '$' if expands && self.take("(") => {
                    self.commands(Some(')'))?;
                    *value += &before[..before.len() - self.rest.len()];
                    word.form = Form::Computed;
                }
                c => value.push(c),
            }
        }
    }
}

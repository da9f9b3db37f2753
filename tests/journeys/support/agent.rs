//! Plays a host's part in one session, with payloads in the shape of the captured ones.

use std::path::Path;
use std::process::Output;

use serde_json::{Value, json};

use super::{Home, assert_lacks, feed, in_repository};

pub const HOOKS: [&str; 7] =
    ["session-restore", "auto-recall", "guard", "track-action", "stop", "checkpoint", "session-end"];

/// A captured payload, moved into this home.
pub fn captured(home: &Home, name: &str) -> String {
    moved_into(home, &std::fs::read_to_string(in_repository("fixtures/hosts").join(name)).unwrap())
}

/// Captured JSON, with this home's folders in place of those that it names.
pub fn moved_into(home: &Home, text: &str) -> String {
    let in_json = |folder: &Path| folder.to_str().unwrap().replace('\\', "\\\\");
    text.replace("/home/dev/calc", &in_json(&home.cwd)).replace("/home/dev", &in_json(&home.root))
}

/// Checks what every hook promises, and returns its reply or null.
#[track_caller]
pub fn reply_of(output: &Output) -> Value {
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    if output.stdout.is_empty() {
        return Value::Null;
    }
    let reply: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(
        reply.as_object().unwrap().keys().all(|key| key == "hookSpecificOutput" || key == "systemMessage")
    );
    reply
}

pub fn context_of(reply: &Value) -> String {
    reply["hookSpecificOutput"]["additionalContext"].as_str().unwrap_or_default().to_owned()
}

pub struct Agent<'a> {
    pub home: &'a Home,
    pub session: &'a str,
}

impl Home {
    pub fn session<'a>(&'a self, session: &'a str) -> Agent<'a> {
        Agent { home: self, session }
    }

    /// What a hook prints, in whichever host's words.
    pub fn printed_by_hook(&self, host: &str, hook: &str, payload: &Value) -> String {
        let output = feed(&mut self.command(&["hook", hook, "--host", host]), payload.to_string().as_bytes());
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn hook(&self, host: &str, hook: &str, payload: &str) -> Value {
        reply_of(&feed(&mut self.command(&["hook", hook, "--host", host]), payload.as_bytes()))
    }
}

impl Agent<'_> {
    /// A payload that gives every hook something to do.
    pub fn busy_payload(&self) -> String {
        self.payload(json!({"prompt": "add lodash with pnpm", "source": "startup", "tool_name": "Bash", "tool_input": {"command": "pnpm test"}}))
    }

    fn payload(&self, mut fields: Value) -> String {
        fields["session_id"] = self.session.into();
        fields.as_object_mut().unwrap().entry("cwd").or_insert(self.home.cwd.to_str().into());
        fields.to_string()
    }

    pub fn fire(&self, hook: &str, fields: Value) -> String {
        let reply = self.reply(hook, fields);
        assert_lacks(&reply["systemMessage"].to_string(), &["pmb doctor"]);
        context_of(&reply)
    }

    pub fn reply(&self, hook: &str, fields: Value) -> Value {
        self.home.hook("claude-code", hook, &self.payload(fields))
    }

    /// What the user is told after typing a prompt.
    pub fn notice(&self, prompt: &str) -> String {
        self.reply("auto-recall", json!({"prompt": prompt}))["systemMessage"]
            .as_str()
            .unwrap_or_default()
            .to_owned()
    }

    pub fn guard(&self, command: &str) -> String {
        self.fire("guard", json!({"tool_name": "Bash", "tool_input": {"command": command}}))
    }

    pub fn start(&self, source: &str) -> String {
        self.fire("session-restore", json!({"source": source}))
    }

    pub fn prompt(&self, prompt: &str) -> String {
        self.fire("auto-recall", json!({"prompt": prompt}))
    }

    pub fn tool(&self, name: &str, input: Value) {
        assert_eq!(self.fire("track-action", json!({"tool_name": name, "tool_input": input})), "");
    }

    pub fn edit(&self, file: &str, text: &str) {
        self.tool(
            "Edit",
            json!({"file_path": self.home.cwd.join(file), "old_string": "", "new_string": text}),
        );
    }

    pub fn shell(&self, command: &str, output: &str) {
        self.fire("track-action", json!({"tool_name": "Bash", "tool_input": {"command": command}, "tool_response": {"stdout": output}}));
    }

    pub fn failing_shell(&self, command: &str, output: &str) -> String {
        let (input, error) = (json!({"command": command}), format!("Exit code 1\n{output}"));
        self.fire("track-action", json!({"hook_event_name": "PostToolUseFailure", "tool_name": "Bash", "tool_input": input, "error": error}))
    }

    pub fn commit(&self, message: &str) {
        self.shell(&format!("git commit -m '{message}'"), &format!("[main 1a2b3c4] {message}"));
    }

    pub fn stop(&self) {
        assert_eq!(
            self.fire("stop", json!({"stop_hook_active": false, "last_assistant_message": "Done."})),
            ""
        );
    }
}

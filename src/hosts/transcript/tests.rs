//! What the hooks need of the readers, checked on transcripts that the real hosts wrote.

use std::fs;

use serde_json::json;

use super::*;
use crate::model::journal::TodoChange;

const HOSTS: [Host; 4] = [Host::Copilot, Host::Qwen, Host::Kimi, Host::Droid];
const FIRST_TURN: [&str; 5] = [
    "asked: The cart total is off by one, please fix it",
    "Failed: python3 -B test_cart.py: AssertionError: wrong total",
    "edited cart.py: ",
    "Passed: python3 -B test_cart.py: ",
    "said: The total added a stray one. I removed it, and the test passes.",
];
const FORKS_TURN: [&str; 2] = ["asked: Describe the checkout, please", "said: The checkout has three steps."];

/// Copies a host's sessions to where it keeps them. Returns the files of the first session and of its fork.
fn place(host: Host, agents_folder: &Path) -> [PathBuf; 2] {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("fixtures/hosts/{host}-sessions"));
    let sessions = agents_folder.join(crate::hosts::agent(host).transcripts.unwrap().folders[0]);
    for file in files::walk(&fixtures) {
        let copy = sessions.join(file.strip_prefix(&fixtures).unwrap());
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        fs::copy(file, copy).unwrap();
    }
    let mut found = at(host, &sessions);
    found.sort_by_key(|file| files::size(file));
    found.try_into().unwrap()
}

fn in_words(said: Said) -> String {
    match said {
        Said::Prompt(text) => format!("asked: {text}"),
        Said::Aside(text) => format!("added: {text}"),
        Said::Answer(text) => format!("said: {text}"),
        Said::Call(_, ToolCall::Record) => "recorded".to_owned(),
        Said::Call(_, ToolCall::Shell { command, output, outcome, .. }) => {
            format!("{outcome:?}: {command}: {}", output.lines().last().unwrap_or_default())
        }
        Said::Call(_, ToolCall::Edit(files)) => {
            format!("edited {}: {}", files[0].0.file_name().unwrap().display(), files[0].1.trim())
        }
        Said::Call(_, ToolCall::Todos(TodoChange::Replace(open))) => {
            format!("to do: {}", open.into_iter().map(|item| item.text).collect::<Vec<_>>().join(", "))
        }
        Said::Call(_, ToolCall::Todos(_)) => panic!("these hosts give whole lists"),
    }
}

fn read(host: Host, file: &Path, bytes: u64) -> Vec<String> {
    Transcript::open_ends(host, file, bytes).unwrap().map(in_words).collect()
}

#[test]
fn a_session_has_what_was_typed_and_what_ran_under_the_ids_of_the_hooks() {
    for host in HOSTS {
        let folder = tempfile::tempdir().unwrap();
        let [first, fork] = place(host, folder.path());
        let mut expected = FIRST_TURN.to_vec();
        expected.extend([
            "asked: From now on, always run the cart test before committing. Write down the unit in a notes file.",
            "edited NOTES.md: Prices are in cents.",
            "recorded",
        ]);
        // Droid could not start its subagent, and ran the command itself.
        expected.extend((host == Host::Droid).then_some("Passed: echo insub: insub"));
        expected.extend((host == Host::Kimi).then_some("to do: Round the total"));
        expected.push("said: NOTES.md now says that prices are in cents.");
        let mut told = read(host, &first, u64::MAX);
        // Kimi and Droid have a text of their own for a command that printed nothing.
        told[3] = told[3]
            .replace("Command executed successfully.", "")
            .replace("Command completed successfully", "");
        assert_eq!(told, expected, "{host}");
        assert_eq!(read(host, &fork, u64::MAX), FORKS_TURN, "{host}");

        for file in [first, fork] {
            let mut transcript = Transcript::open(host, &file).unwrap();
            for said in transcript.by_ref() {
                if let Said::Call(id, _) = said {
                    assert!(id.starts_with("call_"), "{host}: {id}");
                }
            }
            let session = transcript.setting.session;
            assert!(file.iter().any(|part| Path::new(part).file_stem().unwrap_or_default() == &*session));
            assert_eq!(transcript.setting.folder, Path::new("/home/dev/shop"));
        }
    }
}

#[test]
fn a_file_that_is_cut_anywhere_gives_the_start_of_its_session() {
    let mut random = fastrand::Rng::with_seed(17);
    for host in HOSTS {
        let folder = tempfile::tempdir().unwrap();
        let [file, _] = place(host, folder.path());
        let (whole, all) = (fs::read_to_string(&file).unwrap(), read(host, &file, u64::MAX));
        for _ in 0..40 {
            let end = random.usize(whole.find('\n').unwrap()..whole.len());
            fs::write(&file, &whole.as_bytes()[..end]).unwrap();
            let told = read(host, &file, u64::MAX);
            assert!(all.starts_with(&told), "{host}, {end} bytes: {told:#?}");
        }
    }
}

#[test]
fn the_ends_of_a_file_have_its_last_answer_and_none_of_a_forks_copies() {
    let mut random = fastrand::Rng::with_seed(18);
    for host in HOSTS {
        let folder = tempfile::tempdir().unwrap();
        for file in place(host, folder.path()) {
            let all = read(host, &file, u64::MAX);
            for _ in 0..20 {
                let bytes = random.u64(4000..files::size(&file));
                let told = read(host, &file, bytes);
                assert_eq!(told.last(), all.last(), "{host}, {bytes} bytes");
                assert!(told.iter().all(|item| all.contains(item)), "{host}, {bytes} bytes: {told:#?}");
            }
        }
    }
}

#[test]
fn a_sessions_file_is_found_by_a_plain_id_only() {
    for host in [Host::Copilot, Host::Kimi] {
        let folder = tempfile::tempdir().unwrap();
        let of_session = crate::hosts::agent(host).transcripts.unwrap().of_session.unwrap();
        for file in place(host, folder.path()) {
            let id = Transcript::open(host, &file).unwrap().setting.session;
            assert_eq!(of_session(folder.path(), &id), Some(file.clone()));
            let own_folder = file.ancestors().find(|above| above.ends_with(&id)).unwrap().display();
            for odd in
                [format!("./{id}"), format!("{id}/../{id}"), own_folder.to_string(), "other".to_owned()]
            {
                assert_eq!(of_session(folder.path(), &odd), None, "{odd}");
            }
        }
    }
}

/// The lines in which a host writes down a call that succeeded.
fn call_lines(host: Host, tool: &str, input: &Value, told: &str) -> [Value; 2] {
    let at = "2027-01-01T10:00:00Z";
    match host {
        Host::Copilot => [
            ("start", json!({"toolCallId": "c", "toolName": tool, "arguments": input})),
            ("complete", json!({"toolCallId": "c", "success": true, "result": {"content": told}})),
        ]
        .map(|(step, data)| json!({"type": format!("tool.execution_{step}"), "timestamp": at, "data": data})),
        Host::Qwen => [
            ("assistant", json!({"functionCall": {"id": "c", "name": tool, "args": input}})),
            ("tool_result", json!({"functionResponse": {"id": "c", "response": {"output": told}}})),
        ]
        .map(|(kind, part)| json!({"type": kind, "message": {"parts": [part]}})),
        Host::Kimi => [
            json!({"type": "tool.call", "toolCallId": "c", "name": tool, "args": input}),
            json!({"type": "tool.result", "toolCallId": "c", "result": {"output": told}}),
        ]
        .map(|event| json!({"type": "context.append_loop_event", "time": 1, "event": event})),
        _ => [
            ("assistant", json!({"type": "tool_use", "id": "c", "name": tool, "input": input})),
            ("user", json!({"type": "tool_result", "tool_use_id": "c", "content": told})),
        ]
        .map(|(role, block)| json!({"type": "message", "id": role, "message": {"role": role, "content": [block]}})),
    }
}

#[test]
fn the_tools_that_only_some_models_and_versions_have_are_read() {
    let patch = "*** Begin Patch\n*** Update File: cart.py\n-a = 1\n+a = 2\n*** End Patch";
    let make = json!({"command": "make"});
    let report =
        "Command: make\nDirectory: (root)\nOutput: no rule\nError: (none)\nExit Code: 2\nSignal: (none)";
    let list = json!([{"content": "Fix", "status": "completed"}, {"content": "Round", "status": "pending"}]);
    for (host, tool, input, told, expected) in [
        (Host::Copilot, "apply_patch", json!(patch), "", "edited cart.py: a = 2"),
        (Host::Copilot, "update_todo", json!({"todos": "- [x] Fix\n- [ ] Round"}), "", "to do: Round"),
        (Host::Copilot, "bash", make.clone(), "no rule\n<exited with exit code 2>", "Failed: make: no rule"),
        (Host::Copilot, "bash", make.clone(), "still running", "Unknown: make: still running"),
        (Host::Qwen, "todo_write", json!({"todos": list}), "", "to do: Round"),
        (Host::Qwen, "run_shell_command", make.clone(), report, "Failed: make: no rule"),
        (Host::Kimi, "Bash", make.clone(), "task_id: 7", "Unknown: make: task_id: 7"),
        (Host::Droid, "ApplyPatch", json!({"input": patch}), "", "edited cart.py: a = 2"),
        (
            Host::Droid,
            "TodoWrite",
            json!({"todos": "1. [completed] Fix\n2. [pending] Round"}),
            "",
            "to do: Round",
        ),
        (Host::Droid, "Execute", make.clone(), "PID: 7", "Unknown: make: PID: 7"),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let [file, _] = place(host, folder.path());
        let [call, result] = call_lines(host, tool, &input, told);
        fs::write(&file, format!("{}{call}\n{result}\n", fs::read_to_string(&file).unwrap())).unwrap();
        assert_eq!(read(host, &file, u64::MAX).last().unwrap(), expected, "{host} {tool}");
    }
}

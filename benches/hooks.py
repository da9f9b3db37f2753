"""Times the installed hooks as whole cold processes, and pmb-ai's beside them in the same run.

Each figure is a median, also given as a multiple of `true` started in the same way.
Peak memory needs GNU time.
"""

import argparse
import json
import shlex
import shutil
import statistics
import subprocess
import time
import uuid
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from rig import BINARY, ROOT, SETS, Home, Json, read_lines, routine

PROJECT = "reelmill"
NOTES = [note for note in read_lines(SETS[0] / "memories.jsonl") if note["project"] in (PROJECT, None)]
HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "bench", "version": "0"}}


def turn(folder: Path, english: str, other: str) -> Iterator[tuple[str, str, Json]]:
    """The label, event and fields of each hook call in one turn."""
    yield "session start", "SessionStart", {"source": "startup"}
    yield "trivial prompt", "UserPromptSubmit", {"prompt": "ok"}
    yield "prompt, English", "UserPromptSubmit", {"prompt": english}
    yield "prompt, other language", "UserPromptSubmit", {"prompt": other}
    log = "".join(f"  at frame{n} (src/jobs/run.go:{n})\n" for n in range(500))
    yield "prompt with a pasted log", "UserPromptSubmit", {"prompt": f"what is wrong here?\n{log}{english}"}
    edit = {"file_path": str(folder / "main.go"), "old_string": "a", "new_string": "b"}
    for name, given in (("Edit", edit), ("Bash", {"command": "go test ./..."})):
        call = {"tool_name": name, "tool_input": given, "tool_response": {"stdout": "ok"}}
        yield "tool call", "PostToolUse", {**call, "tool_use_id": uuid.uuid4().hex}
    for label, command in (("guard, silent", "go vet ./..."), ("guard, with a rule", "npm install left-pad")):
        yield label, "PreToolUse", {"tool_name": "Bash", "tool_input": {"command": command}}
    build = {"tool_name": "Bash", "tool_input": {"command": "go build ./..."}}
    error = "Exit code 1\nmain.go:3:2: error: package queue is missing"
    yield "failure, with a fix", "PostToolUseFailure", {**build, "error": error}
    yield "tool call", "PostToolUse", {"tool_name": "Edit", "tool_input": edit}
    yield "pass that proves a fix", "PostToolUse", {**build, "tool_response": {"stdout": ""}}
    yield "stop", "Stop", {"stop_hook_active": False, "last_assistant_message": "Done."}


class Subject:
    """A home with one product's hooks installed, and their times."""

    def __init__(self, home: Home, server: list[str]) -> None:
        self.home, self.server, self.folder = home, server, home.project(PROJECT)
        self.hooks: Json = json.loads((home.root / ".claude/settings.json").read_text())["hooks"]
        self.times: dict[str, list[float]] = defaultdict(list)
        self.megabytes: dict[str, float] = defaultdict(float)

    def time(self, label: str, commands: list[list[str]], payload: bytes) -> None:
        start = time.perf_counter()
        for command in commands:
            subprocess.run(command, cwd=self.folder, env=self.home.env, input=payload, capture_output=True, check=True)
        self.times[label].append(1000 * (time.perf_counter() - start))

    def weigh(self, label: str, commands: list[list[str]], payload: bytes) -> None:
        for command in commands:
            measured = ["time", "-f", "%M", *command]
            done = subprocess.run(
                measured, cwd=self.folder, env=self.home.env, input=payload, capture_output=True, check=True
            )
            self.megabytes[label] = max(self.megabytes[label], int(done.stderr.split()[-1]) / 1024)

    def play(self, english: str, other: str, weigh: bool) -> None:
        session = str(uuid.uuid4())
        for label, event, fields in turn(self.folder, english, other):
            payload = json.dumps(
                {"session_id": session, "cwd": str(self.folder), "hook_event_name": event, **fields}
            ).encode()
            commands = [shlex.split(hook["command"]) for group in self.hooks.get(event, []) for hook in group["hooks"]]
            self.time("empty process", [[shutil.which("true") or "true"]], payload)
            (self.weigh if weigh else self.time)(label, commands, payload)

    def initialize(self) -> None:
        request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": HELLO}) + "\n"
        start, pipe = time.perf_counter(), subprocess.PIPE
        with subprocess.Popen(
            self.server, cwd=self.folder, env=self.home.env, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
        ) as server:
            assert server.stdin and server.stdout
            server.stdin.write(request.encode())
            server.stdin.flush()
            assert b"serverInfo" in server.stdout.readline()
            self.times["MCP initialize"].append(1000 * (time.perf_counter() - start))
            server.terminate()

    def cell(self, label: str) -> str:
        median = statistics.median(self.times[label])
        return f"{median:.1f} ms, {median / statistics.median(self.times['empty process']):.1f}x"


def sample_prompts() -> tuple[list[str], list[str]]:
    """Those in English, and the others."""
    prompts = [p for p in read_lines(SETS[0] / "prompts.jsonl") if p["class"] not in ("trivial", "long")]
    return [p["prompt"] for p in prompts if p["lang"] == "en"], [p["prompt"] for p in prompts if p["lang"] != "en"]


def stocked_home(memories: int) -> Home:
    home = Home()
    texts = [line["text"] for line in read_lines(ROOT / "fixtures/guard/training.jsonl") if "text" in line][:300]
    rules = [{"kind": "lesson", "project": PROJECT, "days_ago": 9, "text": text} for text in texts if text.isascii()]
    home.load(NOTES + rules + list(routine(NOTES, memories - len(NOTES + rules), [PROJECT])))
    home.run("hooks", "install", "claude-code")
    return home


def pmb_ai(program: Path) -> Subject:
    """With only the project's notes, and its daemon warm."""
    home = Home()
    home.env["HF_HOME"] = str(Path.home() / ".cache/huggingface")
    chat = home.root / "notes.md"
    chat.write_text("".join(f"# Note {n}\n{note['text']}\n\n" for n, note in enumerate(NOTES)))
    for args in (
        ["warmup"],
        ["import", "markdown", str(chat)],
        ["hooks", "install", "claude-code"],
        ["daemon", "start"],
    ):
        subprocess.run([program, *args], cwd=home.project(PROJECT), env=home.env, capture_output=True, check=True)
    time.sleep(45)  # Its model loads after the command has returned.
    return Subject(home, [str(program.with_name("pmb-mcp"))])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memories", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=40)
    parser.add_argument("--pmb-ai", type=Path, help="the `pmb` program of an installed pmb-ai")
    options = parser.parse_args()

    (english, other), start = sample_prompts(), time.perf_counter()
    home = stocked_home(options.memories)
    print(f"imported and indexed {options.memories / (time.perf_counter() - start):.0f} memories a second")
    ours = Subject(home, [str(BINARY), "mcp"])
    peers = [pmb_ai(options.pmb_ai)] if options.pmb_ai else []
    try:
        for n in range(options.rounds):
            # The peer is a hundred times slower, so it plays every fourth round.
            for subject in [ours, *peers * (n % 4 == 0)]:
                subject.play(english[n % len(english)], other[n % len(other)], weigh=n == 0)
                time.sleep(0.3 if subject is ours else 4)  # For what Stop leaves running.
                subject.initialize()
    finally:
        for peer in peers:
            subprocess.run([options.pmb_ai, "daemon", "stop"], env=peer.home.env, capture_output=True, check=False)
    print("| | pmb | peak memory |" + " pmb-ai |" * len(peers))
    for label in ours.times:
        memory = f"{ours.megabytes[label]:.0f} MB" if label in ours.megabytes else ""
        print("|", " | ".join([label, ours.cell(label), memory, *(peer.cell(label) for peer in peers)]), "|")


if __name__ == "__main__":
    main()

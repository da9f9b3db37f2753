"""Plays many sessions at once through the installed hooks, on one core that busy loops compete for.

It checks that every "remember:" is stored once, that every turn has its entry and every session its summary,
and that every call which breaks an enforced rule was denied or reported as missed. It needs Linux.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

from rig import Home, Json

PROJECT = "shop"
# No turn starts later than this, so that the load ends after about 30 seconds.
LAST_START_SECONDS = 20
# A loop ends by itself after this long, even if this script is killed.
LOOP_SECONDS = 45


@dataclass
class Turn:
    # A word that only this turn uses.
    name: str
    was_denied: bool
    was_reported: bool


class Host:
    """Runs the installed hooks as Claude Code does, and kills one that outlasts its timeout."""

    def __init__(self, home: Home) -> None:
        self.home, self.folder = home, home.project(PROJECT)
        self.hooks: Json = json.loads((home.root / ".claude/settings.json").read_text())["hooks"]
        self.seconds: list[float] = []
        self.killed: list[str] = []

    def fire(self, session: str, event: str, **fields: object) -> Json:
        hook = self.hooks[event][0]["hooks"][0]
        payload = json.dumps({"session_id": session, "cwd": str(self.folder), "hook_event_name": event, **fields})
        start = time.monotonic()
        try:
            printed = subprocess.run(
                shlex.split(hook["command"]),
                cwd=self.folder,
                env=self.home.env,
                input=payload,
                text=True,
                capture_output=True,
                timeout=hook["timeout"],
                check=True,
            ).stdout
        except subprocess.TimeoutExpired:
            self.killed.append(event)
            printed = ""
        self.seconds.append(time.monotonic() - start)
        reply: Json = json.loads(printed or "{}")
        return reply

    def play_turn(self, session: str, name: str) -> Turn:
        self.fire(session, "UserPromptSubmit", prompt=f"remember: service{name} lives in rack r{name}")
        reply = self.fire(session, "PreToolUse", tool_name="Bash", tool_input={"command": "npm install left-pad"})
        self.fire(
            session,
            "PostToolUse",
            tool_name="Bash",
            tool_input={"command": f"git commit -m 'Move service{name}'"},
            tool_response={"stdout": f"[main 1a2b3c4] Move service{name}"},
        )
        self.fire(session, "Stop", last_assistant_message="Done.")
        was_denied = reply.get("hookSpecificOutput", {}).get("permissionDecision") == "deny"
        return Turn(name, was_denied, "enforced rules" in reply.get("systemMessage", ""))

    def play_session(self, number: int, turns: int, last_start: float) -> list[Turn]:
        session = f"session{number}"
        self.fire(session, "SessionStart", source="startup")
        played = [self.play_turn(session, f"{number}x0x")]
        while len(played) < turns and time.monotonic() < last_start:
            played.append(self.play_turn(session, f"{number}x{len(played)}x"))
        self.fire(session, "SessionEnd")
        return played


@contextmanager
def starved_core(busy_loops: int) -> Iterator[None]:
    """Pins this process, and so all that it starts, to one core beside the loops."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    spin = f"import time\nend = time.monotonic() + {LOOP_SECONDS}\nwhile time.monotonic() < end: pass"
    loops: list[subprocess.Popen[bytes]] = []
    try:
        loops.extend(subprocess.Popen([sys.executable, "-S", "-c", spin]) for _ in range(busy_loops))
        yield
    finally:
        for loop in loops:
            loop.kill()
        for loop in loops:
            loop.wait()
        os.sched_setaffinity(0, cores)


def count_kept(home: Home, turns: list[Turn], sessions: int) -> dict[str, tuple[int, int]]:
    """For each promise, how often it was kept and how often it was due."""
    lines = [json.loads(line) for line in home.run("export", "--format", "jsonl").splitlines()]
    live = [line for line in lines if not line.get("archived_at") and not line.get("draft")]
    notes = [line["text"] for line in live if line["kind"] in ("fact", "lesson")]
    entries = [line["text"] for line in live if line.get("source") == "autowrite"]

    def named_once(texts: list[str]) -> int:
        return sum(sum(f"service{turn.name}" in text for text in texts) == 1 for turn in turns)

    return {
        '"remember:" stored once': (named_once(notes), len(turns)),
        "turns with one entry": (named_once(entries), len(turns)),
        "sessions with a summary": (sum(line["kind"] == "session" for line in live), sessions),
        "calls denied or reported as missed": (sum(t.was_denied or t.was_reported for t in turns), len(turns)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=20)
    parser.add_argument("--turns", type=int, default=3, help="at most this many in each session")
    parser.add_argument("--busy-loops", type=int, default=20)
    options = parser.parse_args()

    home = Home()
    rule = home.json("learn", "Use pnpm, never npm", project=PROJECT)["ulid"]
    home.run("lessons", "enforce", rule, project=PROJECT)
    home.run("warmup")
    home.run("hooks", "install", "claude-code")
    host = Host(home)
    with starved_core(options.busy_loops), ThreadPoolExecutor(options.sessions) as pool:
        last_start = time.monotonic() + LAST_START_SECONDS
        sessions = [pool.submit(host.play_session, n, options.turns, last_start) for n in range(options.sessions)]
        turns = [turn for session in sessions for turn in session.result()]
    # This stands for the next run of pmb, which applies what the hooks have left.
    home.run("catch-up")

    kept = count_kept(home, turns, options.sessions)
    for promise, (times, due) in kept.items():
        print(f"{promise}: {times} of {due}")
    print(f"calls denied: {sum(turn.was_denied for turn in turns)}")
    print(f"hooks: {len(host.seconds)}; the slowest took {max(host.seconds):.2f} s; killed: {len(host.killed)}")
    logs = (home.root / ".pmb/default").glob("faults*.log")
    faults = Counter(json.loads(line)["kind"] for log in logs for line in log.read_text().splitlines())
    print(f"faults logged: {dict(faults)}")
    if any(times != due for times, due in kept.values()):
        sys.exit("something was lost")


if __name__ == "__main__":
    main()

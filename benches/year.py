"""Plays a year of work through the real hooks, on a clock that runs ahead. Needs libfaketime's library.

Every week it prints the hooks' median times and the sizes of what could grow. The last week is played turn about
with a new home's first, so that the machine's load is the same for both. It is extended to ten sessions if need be.
"""

import argparse
import atexit
import json
import random
import shutil
import statistics
import subprocess
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from rig import BINARY, SETS, Home, Json, read_lines

from hooks import NOTES, PROJECT

TURNS_A_SESSION, SLOWDOWN = 25, 1.5
HOOKS = ["session-restore", "auto-recall", "track-action", "stop"]
GROWING = [["memory.db"], ["memory.db-wal"], ["index"], ["faults.log", "faults.old.log", "timings"], ["spool"]]
PROMPTS = [p["prompt"] for p in read_lines(SETS[0] / "prompts.jsonl") if p["project"] == PROJECT]


def turn(number: int, prompt: str, folder: Path) -> Iterator[tuple[str, Json]]:
    """Ten tool calls. One turn in five changes and commits something; the others look around."""
    chance = random.Random(number)
    if number % TURNS_A_SESSION == 0:
        yield "session-restore", {"source": "startup"}
    yield "auto-recall", {"prompt": prompt}
    files = [f"src/part{chance.randrange(500)}.go" for _ in range(10)]
    commands = [f"grep -n main {file}" for file in files]
    if number % 5 == 0:
        for file in files[:3]:
            edit = {"file_path": str(folder / file), "old_string": "a", "new_string": f"step{number}"}
            yield "track-action", {"tool_name": "Edit", "tool_input": edit}
        commands = [*commands[:5], "go test ./...", f"git commit -m 'Change {files[0]}, step {number}'"]
    for command in commands:
        call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_response": {"stdout": "ok\n" * 50}}
        yield "track-action", call
    yield "stop", {"last_assistant_message": "Done."}
    if (number + 1) % TURNS_A_SESSION == 0:
        yield "session-end", {}


def size(*paths: Path) -> str:
    files = [file for path in paths for file in (path.rglob("*") if path.is_dir() else [path])]
    total = 0
    for file in files:
        # Upkeep may still be running, and it removes the pieces of the index that it has merged.
        with suppress(FileNotFoundError):
            total += file.stat().st_size if file.is_file() else 0
    return f"{total / 1e6:.1f} MB"


class User:
    """A home, and the times of its hooks in the current week."""

    def __init__(self, library: Path, each_week: int) -> None:
        self.home, self.each_week = Home(), each_week
        self.home.load(NOTES)
        self.env = {**self.home.env, "DONT_FAKE_MONOTONIC": "1", "LD_PRELOAD": str(library.resolve())}
        self.times: dict[str, list[float]] = defaultdict(list)
        self.turns = 0
        self.pids: set[int] = set()
        atexit.register(self.remove_clocks)

    def remove_clocks(self) -> None:
        """A hook exits without libfaketime's clean-up, and `faketime` fails on a name that is left."""
        for pid in self.pids:
            for name in ("faketime_shm", "sem.faketime_sem"):
                Path(f"/dev/shm/{name}_{pid}").unlink(missing_ok=True)

    def time(self, label: str, command: list[str], payload: Json) -> None:
        env = {**self.env, "FAKETIME": f"+{self.turns * 7 * 86400 // self.each_week}"}
        given, start = json.dumps(payload).encode(), time.perf_counter()
        with subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            self.pids.add(process.pid)
            reply, _ = process.communicate(given)
        self.times[label].append(1000 * (time.perf_counter() - start))
        assert process.returncode == 0 and b"pmb doctor" not in reply, reply

    def play(self, prompt: str) -> None:
        folder = self.home.project(PROJECT)
        common = {"session_id": f"s{self.turns // TURNS_A_SESSION}", "cwd": str(folder)}
        self.time("true", [shutil.which("true") or "true"], common)
        for hook, fields in turn(self.turns, prompt, folder):
            self.time(hook, [str(BINARY), "hook", hook], common | fields)
        self.turns += 1

    def end_week(self) -> dict[str, float]:
        medians = {label: statistics.median(self.times.pop(label)) for label in ["true", *HOOKS]}
        sizes = [size(*(self.home.root / ".pmb/default" / name for name in names)) for names in GROWING]
        cells = [str(self.turns // self.each_week), *(f"{ms:.1f}" for ms in medians.values()), *sizes]
        print(f"| {' | '.join(cells)} |", flush=True)
        return medians


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path, help="the path of libfaketime.so.1")
    parser.add_argument("--turns", type=int, default=962, help="in a week")
    parser.add_argument("--weeks", type=int, default=52)
    options = parser.parse_args()

    veteran, newcomer = User(options.library, options.turns), User(options.library, options.turns)
    print(f"| week | true | {' | '.join(HOOKS)} | store | WAL | indexes | logs | spool |")
    for week in range(1, options.weeks + 1):
        users, turns = [veteran], options.turns
        if week == options.weeks:
            users, turns = [newcomer, veteran], max(turns, 10 * TURNS_A_SESSION)
        for _ in range(turns):
            prompt = PROMPTS[veteran.turns % len(PROMPTS)]
            for user in users:
                user.play(prompt)
        medians = [user.end_week() for user in users]
    first, last = medians
    print(", ".join(f"{hook} {last[hook] / first[hook]:.2f}x" for hook in HOOKS), "of the first week")
    print(veteran.home.json("stats")["memories"], "memories")
    assert all(last[hook] <= SLOWDOWN * first[hook] for hook in HOOKS)


if __name__ == "__main__":
    main()

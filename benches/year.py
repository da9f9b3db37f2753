"""Plays a year of work through the real hooks, on a clock that runs ahead. Needs libfaketime's library.

Every week it prints the hooks' median times and the sizes of what could grow.
"""

import argparse
import json
import random
import shutil
import statistics
import subprocess
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from rig import BINARY, SETS, Home, Json, read_lines

PROJECT, TURNS_A_SESSION, SLOWDOWN = "reelmill", 25, 1.5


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
    return f"{sum(file.stat().st_size for file in files if file.is_file()) / 1e6:.1f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path, help="the path of libfaketime.so.1")
    parser.add_argument("--turns", type=int, default=50_000, help="in the whole year")
    parser.add_argument("--weeks", type=int, default=52, help="how many of them to play")
    options = parser.parse_args()

    home, each_week = Home(), options.turns / 52
    home.load(note for note in read_lines(SETS[0] / "memories.jsonl") if note["project"] in (PROJECT, None))
    prompts = [p["prompt"] for p in read_lines(SETS[0] / "prompts.jsonl") if p["project"] == PROJECT]
    folder, workspace, weeks = home.project(PROJECT), home.root / ".pmb/default", []
    hooks, clock = ["session-restore", "auto-recall", "track-action", "stop"], {"DONT_FAKE_MONOTONIC": "1"}
    clock["LD_PRELOAD"] = str(options.library.resolve())

    def timed(command: list[str], number: int, payload: Json) -> float:
        env = {**home.env, **clock, "FAKETIME": f"+{int(number * 7 * 86400 / each_week)}"}
        start = time.perf_counter()
        reply = subprocess.check_output(command, env=env, input=json.dumps(payload).encode())
        assert b"pmb doctor" not in reply, reply
        return 1000 * (time.perf_counter() - start)

    print(f"| week | true | {' | '.join(hooks)} | store | WAL | indexes | logs | spool |")
    for week in range(options.weeks):
        times: dict[str, list[float]] = defaultdict(list)
        for number in range(round(week * each_week), round((week + 1) * each_week)):
            common = {"session_id": f"s{number // TURNS_A_SESSION}", "cwd": str(folder)}
            times["true"].append(timed([shutil.which("true") or "true"], number, common))
            for hook, fields in turn(number, prompts[number % len(prompts)], folder):
                times[hook].append(timed([str(BINARY), "hook", hook], number, common | fields))
        weeks.append({name: statistics.median(times[name]) for name in ["true", *hooks]})
        parts = [["memory.db"], ["memory.db-wal"], ["index"], ["faults.log", "faults.old.log", "timings"], ["spool"]]
        sizes = [size(*(workspace / name for name in names)) for names in parts]
        print(f"| {week + 1} | {' | '.join([*(f'{ms:.1f}' for ms in weeks[-1].values()), *sizes])} |", flush=True)
    first, last = ({hook: week[hook] / week["true"] for hook in hooks} for week in (weeks[0], weeks[-1]))
    print(", ".join(f"{hook} {last[hook] / first[hook]:.2f}x" for hook in hooks), "of the first week")
    print(home.json("stats")["memories"], "memories")
    assert all(last[hook] <= SLOWDOWN * first[hook] for hook in hooks)


if __name__ == "__main__":
    main()

"""Measures the CPU seconds of every bulk command at a usual size and at ten times that, with no model.

It fails if a command takes over 20 times as long. Arguments name the axes to run; `--skip WORD` leaves out the
commands that have that word. Needs Linux.
"""

import argparse
import contextlib
import ctypes
import json
import os
import random
import resource
import subprocess
import sys
import urllib.request
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from rig import BINARY, Home, Json

MAX_RATIO = 20
# A time under this says more about the machine than about growth, so no ratio is held against it.
NOISE_SECONDS = 0.2
# A command is stopped at this many CPU seconds, and then counts as too slow.
MAX_SECONDS = 30
PR_SET_CHILD_SUBREAPER = 36
KINDS = ["fact", "lesson", "decision", "activity", "failure", "goal", "activity", "reminder"]
WORDS = [start + end for start in "ba ce di fo gu ha ki lo mu ne".split() for end in "rant mel dox pin vat sur".split()]

READS = [
    "export --format jsonl",
    "export --format markdown",
    "list --all --limit 100000",
    "list --all --tag bulk --limit 100000",
    "recall --all service deploy",
    "stats",
    "status",
    "projects",
    "graph --all",
    "graph --all cart.py",
    "arcs",
    "timeline --all --limit 1000",
    "sessions",
    "goals",
    "remind",
    "lessons --all",
    "lessons review --all",
    "lessons backlog",
    "lessons impact",
    "blame cart.py",
    "doctor",
]
CONSOLE = ["projects", "overview", "memories", "lessons", "duplicates", "map", "entities", "arcs", "sessions"]


@dataclass
class Axis:
    name: str
    usual: int
    memories: Callable[[int], Iterator[Json]]


def memory(n: int, project: str | None, text: str) -> Json:
    created = datetime.now(UTC) - timedelta(days=200) + timedelta(minutes=10 * n)
    kind = KINDS[n % len(KINDS)]
    return {"kind": kind, "project": project, "text": text, "tags": ["bulk"], "created_at": created.isoformat()}


def sentence(n: int) -> str:
    first, second, third = random.Random(n).sample(WORDS, 3)
    return f"Use {first}{n} for the {second} service in {third}_{n}.py and cart.py, never {third}{n}."


def notes(count: int) -> Iterator[Json]:
    """A third are alike, and some are one event that recurs or the values of one key."""
    for n in range(count):
        line = memory(n, "shop", sentence(n))
        if n % 3 == 0:
            line["text"] = f"Always deploy the service to rack {n}, never by hand."
        elif n % 10 == 1:
            line |= {"kind": "activity", "text": "Ran the nightly build of cart.py."}
        elif n % 10 == 2:
            line |= {"kind": "fact", "text": f"db.size = {n}", "subject": "db", "attribute": "size", "value": str(n)}
        elif n % 10 == 4:
            line |= {"kind": "session", "session": f"s{n}"}
        yield line


def projects(count: int) -> Iterator[Json]:
    """Each project has notes of its own, one that all have, and a global one beside it."""
    for n in range(count):
        name = f"client{n}" if n else "shop"
        yield from (memory(4 * n + step, name, sentence(4 * n + step)) for step in range(3))
        yield memory(1, name, "Always deploy the service with make, never by hand.")
        yield memory(4 * n + 3, None, sentence(4 * n + 3))


def tags(count: int) -> Iterator[Json]:
    for n in range(count // 10):
        yield memory(n, "shop", sentence(n)) | {"tags": ["bulk", *(f"topic{10 * n + step}" for step in range(10))]}


AXES = [Axis("notes", 2000, notes), Axis("projects", 100, projects), Axis("tags", 2000, tags)]


def children_seconds() -> float:
    """Waits for the work that commands have left to the background, so that it counts as theirs."""
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def limit_cpu() -> None:
    resource.setrlimit(resource.RLIMIT_CPU, (MAX_SECONDS, MAX_SECONDS))


class Run:
    """The times of all commands at one size."""

    def __init__(self, skipped: list[str]) -> None:
        self.skipped = skipped
        self.seconds: dict[str, float] = {}

    def start(self, home: Home, words: list[str]) -> "subprocess.Popen[str]":
        return subprocess.Popen(
            [BINARY, *words],
            cwd=home.project("shop"),
            env=home.env,
            text=True,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            preexec_fn=limit_cpu,  # noqa: PLW1509
        )

    def time(self, home: Home, command: str, *more: str | Path, note: str = "") -> None:
        name = f"{command} {note}".strip()
        if any(word in name for word in self.skipped):
            return
        before = children_seconds()
        process = self.start(home, [*command.split(), *map(str, more)])
        _, errors = process.communicate()
        # The doctor finds fault with a home that has no model.
        if process.returncode > 0 and command != "doctor":
            sys.exit(f"pmb {name} failed: {errors}")
        self.seconds[name] = children_seconds() - before if process.returncode >= 0 else float("inf")

    def time_console(self, home: Home) -> None:
        before = children_seconds()
        with self.start(home, ["dashboard", "--port", "0", "--no-open"]) as server:
            assert server.stdout
            address = server.stdout.readline().strip()
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            try:
                for operation in CONSOLE:
                    opener.open(f"{address}api/{operation}", b"{}").read()
            finally:
                server.terminate()
        self.seconds["dashboard (every view)"] = children_seconds() - before


def new_home() -> Home:
    home = Home(None)
    home.env["PMB_SYNC_KEY"] = "a passphrase for the benchmark"
    home.run("config", "set", "sync.auto", "false")
    home.run("projects", project="shop")
    return home


def time_other_sources(run: Run, lines: list[Json]) -> None:
    home = new_home()
    folder = home.project("notes")
    chats = []
    for start in range(0, len(lines), 20):
        texts = [line["text"] for line in lines[start : start + 20]]
        (folder / f"page{start}.md").write_text("".join(f"## Part {n}\n\n{text}\n\n" for n, text in enumerate(texts)))
        messages = [{"uuid": f"m{start + n}", "sender": "human", "text": text} for n, text in enumerate(texts)]
        chats.append({"uuid": f"c{start}", "name": f"Chat {start}", "chat_messages": messages})
    (home.root / "conversations.json").write_text(json.dumps(chats))
    run.time(home, "import markdown", folder)
    run.time(home, "import claude", home.root / "conversations.json")

    home = new_home()
    entries = "".join(f"- {sentence(n)}\n" for n in range(len(lines) // 4))
    (home.project("shop") / "MEMD.md").write_text(f"## Decisions\n\n{entries}")
    run.time(home, "memd stats")
    # Both sizes are over this budget, so both have entries to take out.
    home.run("config", "set", "memd.max_bytes", "1024")
    run.time(home, "memd clean")


def time_sync(run: Run, home: Home) -> None:
    remote, other = home.root / "remote", new_home()
    remote.mkdir()
    run.time(home, "sync init", remote, note="(send)")
    run.time(other, "sync init", remote, note="(receive)")
    run.time(home, "sync")
    run.time(home, "sync compact")


def measure(axis: Axis, size: int, skipped: list[str]) -> dict[str, float]:
    run, home, lines = Run(skipped), new_home(), list(axis.memories(size))
    file = home.root / "memories.jsonl"
    file.write_text("".join(json.dumps(line) + "\n" for line in lines))
    run.time(home, "import jsonl --trust", file)
    run.time(home, "catch-up")
    run.time(home, "import jsonl", file, note="(again)")
    for command in READS:
        run.time(home, command)
    run.time_console(home)
    time_sync(run, home)
    for command in ["snapshot create", "snapshot restore latest", "dedupe --all", "consolidate", "compact"]:
        run.time(home, command)
    run.time(home, "prune --all --keep 1")
    listed = home.json("list", "--kind", "decision", "--limit", "100000", project="shop")
    home.run("note", "The other project is small.", project="other")
    run.time(home, "move --project other", *(line["ulid"][-8:] for line in listed))
    run.time(home, "projects merge shop other")
    run.time(home, "forget --all --kind goal --yes")
    run.time(home, "forget --all --tag bulk --hard --yes")
    if axis.name == "notes":
        time_other_sources(run, lines)
    children_seconds()
    return run.seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("axes", nargs="*", default=[axis.name for axis in AXES])
    parser.add_argument("--skip", action="append", default=[], metavar="WORD")
    arguments = parser.parse_args()
    # This process adopts the detached children of pmb.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    too_slow = []
    for axis in AXES:
        if axis.name not in arguments.axes:
            continue
        usual, large = (measure(axis, size, arguments.skip) for size in (axis.usual, 10 * axis.usual))
        print(f"\n| CPU seconds by {axis.name} | {axis.usual:,} | {10 * axis.usual:,} | Ratio |\n|---|---|---|---|")
        for name, seconds in large.items():
            ratio = seconds / max(usual[name], 0.001)
            print(f"| `{name}` | {usual[name]:.2f} | {seconds:.2f} | {ratio:.1f} |", flush=True)
            if seconds >= NOISE_SECONDS and not ratio <= MAX_RATIO:
                too_slow.append(f"{name} by {axis.name}")
    if too_slow:
        sys.exit(f"These grow over {MAX_RATIO} times: {'; '.join(too_slow)}")


if __name__ == "__main__":
    main()

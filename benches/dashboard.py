"""Times each view of the dashboard on a large store, by the server's own clock."""

import argparse
import json
import random
import shutil
import statistics
import subprocess
import urllib.parse
import urllib.request
from collections.abc import Iterator
from pathlib import Path

from rig import BINARY, SETS, Home, Json, read_lines, routine

VIEWS: list[tuple[str, Json]] = [
    ("projects", {}),
    ("overview", {}),
    ("timeline", {}),
    ("memories", {}),
    ("memories", {"query": "why did the upload time out"}),
    ("memories", {"archived": True}),
    ("complete", {"prefix": "re"}),
    ("map", {}),
    ("map", {"limit": 4000}),
    ("map", {"kind": "person"}),
    ("entities", {}),
    ("entity", {"name": "part1.rs"}),
    ("arcs", {}),
    ("lessons", {}),
    ("duplicates", {}),
    ("performance", {}),
    ("explain", {"query": "why did the upload time out"}),
    ("sessions", {}),
    ("session", {"session": "a83f02be"}),
    ("settings", {}),
    ("inbox", {}),
    ("week", {}),
    ("memory_page", {}),
    ("memory_page", {"query": "why did the upload time out"}),
    ("memory_page", {"query": "changed"}),
    ("lesson_page", {}),
    ("arc_page", {}),
    ("session_page", {}),
    ("story", {"session": "a83f02be"}),
]


def linked(count: int, projects: list[str]) -> Iterator[Json]:
    """Work on 5,000 files, five at a time."""
    chance = random.Random(5)
    # One view asks for this file, so each project has it however small the store is.
    for project in projects:
        yield {"kind": "activity", "project": project, "days_ago": 1, "text": "Changed src/part1.rs."}
    for n in range(count - len(projects)):
        first = chance.randrange(5000)
        files = ", ".join(f"src/part{(first + chance.randrange(40)) % 5000}.rs" for _ in range(5))
        yield {"kind": "activity", "project": projects[n % 2], "days_ago": n % 365, "text": f"Changed {files}."}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memories", type=int, default=100_000)
    parser.add_argument("--home", type=Path, help="a filled home to use, with the workspace demo")
    parser.add_argument("--keep", type=Path, help="copy the filled home here, for --home")
    options = parser.parse_args()

    home = Home()
    home.env["PMB_WORKSPACE"] = "demo"
    if options.home:
        home.env["HOME"] = str(options.home)
    else:
        notes = [note for folder in SETS for note in read_lines(folder / "memories.jsonl")]
        notes = [{**note, "ref": f"note{n}"} for n, note in enumerate(notes)]
        projects, rest = sorted({note["project"] for note in notes} - {None})[:2], options.memories - len(notes)
        home.run("demo")
        home.load([*notes, *linked(rest // 4, projects), *routine(notes, rest - rest // 4, projects)])
    if options.keep:
        shutil.copytree(home.root, options.keep)
    with subprocess.Popen([BINARY, "dashboard", "-p", "0"], env=home.env, stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout
        address = server.stdout.readline().strip()

        def call(name: str, arguments: Json, project: str) -> tuple[Json, float]:
            url = f"{address}api/{name}?project={urllib.parse.quote(project, safe='')}"
            with urllib.request.urlopen(url, json.dumps(arguments).encode()) as reply:
                return json.load(reply)["result"], float(reply.headers["server-timing"].split("=")[1])

        try:
            largest = call("projects", {}, "")[0]["projects"][0]["id"]
            print("| view | all projects | the largest |")
            for name, arguments in VIEWS:
                times = [statistics.median(call(name, arguments, p)[1] for _ in range(5)) for p in ("", largest)]
                print(f"| {name} {arguments or ''} | {times[0]:.0f} | {times[1]:.0f} |")
            drawn = call("map", {"limit": 4000}, "")[0]
            print(f"the map has {len(drawn['nodes'])} entities and {len(drawn['links'])} links")
        finally:
            server.terminate()


if __name__ == "__main__":
    main()

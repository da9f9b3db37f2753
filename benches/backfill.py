"""Imports generated transcripts of both hosts, and measures time and peak memory. Needs GNU time.

Each turn is the captured one of fixtures/hosts, with new ids, times and error, and a prompt from
fixtures/capture. A tenth of the bytes are in a single transcript.
"""

import argparse
import json
import re
import subprocess
import time
from datetime import UTC, datetime, timedelta

from rig import BINARY, ROOT, Home, read_lines

HOSTS = {
    "claude-code": ("claude/transcript.jsonl", ".claude/projects/bench"),
    "codex": ("codex/rollout.jsonl", ".codex/sessions"),
}
TURNS_A_SESSION = 25
# pmb takes a line whose id it has seen for a fork's copy, so each turn changes the end of every id.
END_OF_ID = re.compile(r'(?<=-[0-9a-f]{4}-)[0-9a-f]{12}(?=")')


def generate(home: Home, host: str, size: int) -> int:
    fixture, folder = HOSTS[host]
    template = (ROOT / "fixtures/hosts" / fixture).read_text()
    session_id = re.findall(r'"session_?[iI]d":"([^"]+)"', template)[0]
    turn_id = re.findall(r'"(?:promptId|turn_id)":"([^"]+)"', template)[0]
    prompts = [prompt["text"] for prompt in read_lines(ROOT / "fixtures/capture/training.jsonl")]
    (home.root / folder).mkdir(parents=True)
    turns = size // len(template)
    for n in range(turns):
        session = 0 if n < turns // 10 else n // TURNS_A_SESSION + 1
        hour = (datetime(2025, 1, 1, tzinfo=UTC) + timedelta(hours=n)).strftime("%Y-%m-%dT%H:")
        changes = {
            session_id: f"{host}-{session}",
            turn_id: f"turn-{n}",
            "2026-12-25T11:": hour,
            "/home/dev/calc": str(home.project(f"app{session % 20}")),
            "Fix the failing test and commit.": json.dumps(f"{prompts[n % len(prompts)]} mark{host[:3]}{n}")[1:-1],
            "test_add": f"test_case{n}",
        }
        text = template
        for old, new in changes.items():
            text = text.replace(old, new)
        # Prompts with the same parent would look like one prompt that the user has sent anew.
        text = END_OF_ID.sub(f"{n:012x}", text).replace('"parentUuid":null', f'"parentUuid":"end-of-turn-{n - 1}"')
        with (home.root / folder / f"{host}-{session}.jsonl").open("a") as file:
            file.write(text)
    return turns


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1024)
    parser.add_argument("--words-only", action="store_true", help="do not wait for the vectors")
    options = parser.parse_args()

    home = Home()
    turns = {host: generate(home, host, options.megabytes << 19) for host in HOSTS}
    start = time.perf_counter()
    for host in HOSTS:
        command = ["time", "-f", "%M", str(BINARY), "import", host]
        done = subprocess.run(command, env=home.env, capture_output=True, text=True, check=True)
        assert f"Read {turns[host]} turns" in done.stdout.replace(",", ""), done.stdout
        print(f"{host}: {done.stdout.strip()} Peak {int(done.stderr.split()[-1]) >> 10} MB.")
    for host, count in turns.items():
        mark = f"mark{host[:3]}{count - 1}"
        assert mark in home.run("recall", "--all-projects", "--json", mark).split('"results"')[1]
    print(f"searchable by words after {time.perf_counter() - start:.0f} s")
    print("a second run adds", sum(home.json("import", host)["added"] for host in HOSTS))
    if not options.words_only:
        home.run("warmup")
        print(f"with vectors after {time.perf_counter() - start:.0f} s")


if __name__ == "__main__":
    main()

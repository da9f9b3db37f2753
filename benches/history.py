"""Imports copies of real Claude Code transcripts, and times the search and the hooks with them loaded.

Each copy has ids and dates of its own, and some of its words are varied, so that the index's vocabulary grows as it
does in a real history. All copies are of one project, which is the hardest case for a search. Needs GNU time.
"""

import argparse
import fcntl
import gzip
import json
import random
import re
import statistics
import subprocess
import sys
import time
import uuid
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path

from rig import BINARY, Home

from hooks import PROJECT, Subject, sample_prompts, stocked_home

UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
CALL_ID = re.compile(r'"(toolu_|msg_)')
TIMESTAMP = re.compile(r'"timestamp": ?"(\d{4}-[^"]+)"')
# A word between spaces is prose, and never a key of the JSON.
PROSE_WORD = re.compile(r"(?<= )[a-z]{7,}(?= )")
VARIED_SHARE = 0.03
DAYS = 300


def copy_of(transcript: str, number: int, folder: Path) -> tuple[str, str]:
    """A copy's session id and text. Its last prompt is a word that only this copy has."""
    chance, space = random.Random(number), uuid.UUID(int=number)
    start = datetime.now(UTC) - timedelta(days=1 + DAYS * chance.random())
    shift = start - datetime.fromisoformat(TIMESTAMP.findall(transcript)[-1])
    variants = {
        word: word + "".join(chance.choices("bcdfgklmnprtvz", k=2))
        for word in sorted(set(PROSE_WORD.findall(transcript)))
        if chance.random() < VARIED_SHARE
    }
    text = transcript.replace(re.findall(r'"cwd": ?"([^"]+)"', transcript)[0], str(folder))
    text = UUID.sub(lambda found: str(uuid.uuid5(space, found[0])), text)
    text = CALL_ID.sub(rf'"\g<1>{number}x', text)
    text = TIMESTAMP.sub(lambda found: f'"timestamp":"{(datetime.fromisoformat(found[1]) + shift).isoformat()}"', text)
    text = PROSE_WORD.sub(lambda found: variants.get(found[0], found[0]), text)
    session = re.findall(r'"sessionId": ?"([^"]+)"', text)[-1]
    last = {
        "type": "user",
        "sessionId": session,
        "cwd": str(folder),
        "timestamp": (start + timedelta(minutes=1)).isoformat(),
        "message": {"role": "user", "content": f"look up copymark{number}x"},
    }
    return session, f"{text.rstrip()}\n{json.dumps(last, separators=(',', ':'))}\n"


def generate(home: Home, transcripts: list[str], size: int) -> int:
    """Writes copies of at least `size` bytes, and returns their number."""
    folder = home.root / ".claude/projects/bench"
    folder.mkdir(parents=True)
    written = copies = 0
    while written < size:
        session, text = copy_of(transcripts[copies % len(transcripts)], copies, home.project(PROJECT))
        written += (folder / f"{session}.jsonl").write_bytes(text.encode())
        copies += 1
    print(f"{copies} transcripts, {written >> 20} MB")
    return copies


def sample_queries(transcripts: list[str]) -> list[str]:
    """The starts of what the user typed."""
    queries = []
    for line in (json.loads(line) for text in transcripts for line in text.split("\n") if line):
        content = line.get("message", {}).get("content")
        if line.get("type") == "user" and isinstance(content, str) and content[:1].isalpha() and len(content) > 40:
            queries.append(" ".join(content.split()[:16]))
    random.Random(7).shuffle(queries)
    return queries


def backfill(home: Home, copies: int) -> None:
    start = time.perf_counter()
    command = ["time", "-f", "%M", str(BINARY), "import", "claude-code"]
    done = subprocess.run(command, env=home.env, capture_output=True, text=True, check=True)
    print(done.stdout.strip())
    while not has_all_words(home, copies):
        if time.perf_counter() - start > 3600:
            sys.exit("the words have not become searchable in an hour")
        time.sleep(1)
    peak = int(done.stderr.split()[-1]) >> 10
    print(f"searchable by words after {time.perf_counter() - start:.0f} s, with a peak of {peak} MB")


def has_all_words(home: Home, copies: int) -> bool:
    """Looks for a sample of the copies, from the first to the last."""
    marks = [f"copymark{number}x" for number in {*range(0, copies, max(copies // 10, 1)), copies - 1}]
    found = (home.json("recall", "--source", "conversation", mark, project=PROJECT)["results"] for mark in marks)
    return all(mark in json.dumps(results) for mark, results in zip(marks, found, strict=True))


def wait_for_memories(home: Home) -> None:
    """Waits until the entries and summaries of the import have their vectors."""
    subprocess.run([BINARY, "catch-up"], env=home.env, capture_output=True, check=True)
    while True:
        report = subprocess.run([BINARY, "doctor", "--json"], env=home.env, capture_output=True, check=False).stdout
        if all(finding["level"] == "ok" for finding in json.loads(report)["findings"] if finding["check"] == "indexes"):
            return
        time.sleep(5)


def print_sizes(home: Home) -> None:
    stats = home.json("stats")
    sizes = {"store": stats["bytes"]["store"], "words": 0, "vectors": 0}
    for path in (home.root / ".pmb/default/index").rglob("*"):
        if path.is_file():
            # The files of vectors are sparse until all vectors are made.
            sizes["words" if "words" in path.parent.name else "vectors"] += path.stat().st_blocks * 512
    print("on disk:", ", ".join(f"{name} {size / (1 << 20):.1f} MB" for name, size in sizes.items()))
    print("conversations:", json.dumps(stats.get("conversations")))


def time_both(subjects: list[Subject], queries: list[str], rounds: int) -> None:
    english, other = sample_prompts()
    for n in range(rounds):
        for subject in subjects:
            subject.play(english[n % len(english)], other[n % len(other)], weigh=False)
            time.sleep(0.3)  # For what Stop leaves running.
            subject.time("recall", [[str(BINARY), "recall", "--", queries[n % len(queries)]]], b"")
    without, loaded = subjects
    print("| | without the history | with it | ratio |")
    for label in loaded.times:
        ratio = statistics.median(loaded.times[label]) / statistics.median(without.times[label])
        print(f"| {label} | {without.cell(label)} | {loaded.cell(label)} | {ratio:.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("transcripts", type=Path, help="a folder with Claude Code's transcripts as *.jsonl.gz")
    parser.add_argument("--megabytes", type=int, default=1024)
    parser.add_argument("--memories", type=int, default=1000, help="how many both homes have besides the history")
    parser.add_argument("--rounds", type=int, default=40)
    parser.add_argument("--vectors", action="store_true", help="wait for the vectors before timing; this takes long")
    options = parser.parse_args()

    files = sorted(options.transcripts.rglob("*.jsonl.gz"))
    transcripts = [gzip.decompress(path.read_bytes()).decode() for path in files]
    if not transcripts:
        sys.exit(f"{options.transcripts} holds no *.jsonl.gz")
    without, loaded = stocked_home(options.memories), stocked_home(options.memories)
    copies = generate(loaded, transcripts, options.megabytes << 20)
    start = time.perf_counter()
    with ExitStack() as held:
        if not options.vectors:
            # While this lock is held no process makes the turns' vectors, which would compete with what is timed.
            fcntl.flock(held.enter_context((loaded.root / ".pmb/default/turn-embedder.lock").open("a")), fcntl.LOCK_EX)
        backfill(loaded, copies)
        if options.vectors:
            loaded.run("warmup")
            print(f"with vectors after {time.perf_counter() - start:.0f} s")
        wait_for_memories(loaded)
        print_sizes(loaded)
        time_both([Subject(without, []), Subject(loaded, [])], sample_queries(transcripts), options.rounds)


if __name__ == "__main__":
    main()

"""Lists what redaction changes in real texts, and times their import.

The folder is searched for .jsonl and .jsonl.gz files, such as notes, prompts and transcripts. Every string in them is
imported and exported again. With --most, the run fails if more texts than that were changed.
"""

import argparse
import difflib
import gzip
import json
import re
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from rig import Home

SHORTEST, LONGEST, CONTEXT = 12, 200_000, 40


def strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings(item)


def texts_in(folder: Path) -> list[str]:
    """Each distinct text, with the line ends and the trimming that pmb gives every memory."""
    texts: set[str] = set()
    for path in [*folder.rglob("*.jsonl"), *folder.rglob("*.jsonl.gz")]:
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        for line in data.splitlines():
            if line.strip():
                texts.update(text.replace("\r\n", "\n").strip() for text in strings(json.loads(line)))
    return sorted(text for text in texts if SHORTEST <= len(text) <= LONGEST)


def changes(given: str, stored: str) -> Iterator[str]:
    old, new = (re.findall(r"\S+\s*", text) for text in (given, stored))
    for action, start, end, new_start, new_end in difflib.SequenceMatcher(None, old, new).get_opcodes():
        if action != "equal":
            before = "".join(old[:start])[-CONTEXT:]
            yield f"{before!r}: {''.join(old[start:end])[:200]!r} -> {''.join(new[new_start:new_end])[:200]!r}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--most", type=int, help="the number of texts that may change")
    arguments = parser.parse_args()

    texts, home = texts_in(arguments.folder), Home(None)
    path = home.root / "texts.jsonl"
    lines = (json.dumps({"ref": str(n), "kind": "document", "text": text}) for n, text in enumerate(texts))
    path.write_text("\n".join(lines), "utf-8")
    started = time.perf_counter()
    home.run("import", "jsonl", path)
    seconds = time.perf_counter() - started
    exported = (json.loads(line) for line in home.run("export", "--format", "jsonl").split("\n") if line)
    stored = {int(line["ref"]): line["text"] for line in exported}

    changed = [n for n, text in enumerate(texts) if stored.get(n) != text]
    for n in changed:
        for change in changes(texts[n], stored.get(n, "")):
            print(change)
    megabytes = sum(len(text.encode()) for text in texts) / 1e6
    print(f"{len(changed)} of {len(texts)} texts changed; {megabytes:.1f} MB imported in {seconds:.1f} s")
    if arguments.most is not None and len(changed) > arguments.most:
        sys.exit(f"more than {arguments.most} texts changed")


if __name__ == "__main__":
    main()

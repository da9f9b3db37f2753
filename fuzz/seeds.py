"""Cuts the JSON on stdin into a corpus: seeds.py FOLDER documents|lines|strings"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path


def documents(text: str) -> Iterator[object]:
    while text := text.lstrip():
        value, end = json.JSONDecoder().raw_decode(text)
        text = text[end:]
        yield value


def strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from strings(inner)


def main() -> None:
    folder, kind = sys.argv[1:]
    values = list(documents(sys.stdin.read()))
    seeds = [json.dumps(value, separators=(",", ":")) + "\n" for value in values]
    if kind == "lines":
        seeds = ["".join(seeds[n : n + 3]) for n in range(len(seeds))]
    elif kind == "strings":
        seeds = sorted(set(strings(values)))
    for n, seed in enumerate(seeds):
        Path(folder, f"seed{n}").write_text(seed, "utf-8")


if __name__ == "__main__":
    main()

"""Times the hooks at a million distinct memories beside 10,000, and compares the cells' search with a whole scan.

Encoding a million texts takes an hour, so their vectors are estimated. Each memory joins three of some 7,000 sentences
from the fixtures: any one, one of its 100 nearest, and any other. pmb encodes the sentences and 1,000 such memories.
A memory's vector is the weighted sum of its sentences' vectors that best fits those 1,000, plus a blend of two of the
errors that the fit leaves. Its tokens are some of its sentences' tokens. This script appends those vectors to the
index; the import, the word index, the cells and the labelled notes' vectors are pmb's own work.

All but the labelled notes are in one project, and a tenth are notes. The newest 7,500 are left unsorted, which is
nearly the most that pmb allows. Needs 4 GB of disk.
"""

import argparse
import json
import sqlite3
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from rig import ROOT, SETS, Home, Json, percent, read_lines

from hooks import PROJECT, Subject, sample_prompts

Array = np.ndarray[Any, Any]

WIDTH = 384
NEIGHBOURS = 100
FITTED = 1000
UNSORTED = 7500
TOKENS_OF_SENTENCE = 5
AT_ONCE = 20_000
# The run fails if a prompt takes over this many times as long as at 10,000, or the cells find under this percentage.
MAX_GROWTH = 2
MIN_FOUND = 85
# The gate takes this many notes and this many other memories from the vectors.
BY_MEANING = {"notes": 12, "bulk": 5}
KINDS = ["fact", *["activity"] * 9]

# These are the layouts of src/index/vectors.rs and src/embed/embedding.rs.
HEADER = np.dtype([("magic", "S8"), ("seq", "<i8"), ("data_bytes", "<u8"), ("slots", "<u8")])
SLOT = np.dtype([("signs", "u1", WIDTH // 8), ("section", "<u4"), ("size", "<u4"), ("offset", "<u8")])
HEAD = [("scale", "<f4"), ("token_count", "<u2"), ("width", "<u2"), ("values", "i1", WIDTH)]
TOKEN = np.dtype("V56")
EMBEDDING = np.dtype([*HEAD, ("tokens", TOKEN, 3 * TOKENS_OF_SENTENCE)])


def index_file(home: Home, ending: str) -> Path:
    (path,) = home.root.rglob("granite*.slots")
    return path.with_suffix(ending)


def select(home: Home, sql: str, *values: Any) -> list[Any]:
    with closing(sqlite3.connect(home.root / ".pmb/default/memory.db")) as store:
        return store.execute(sql, values).fetchall()


def in_word_order(signs: Array) -> Array:
    """A word of signs has its first sign in its highest bit, and its lowest byte first."""
    return signs.reshape(len(signs), -1, 8)[:, :, ::-1].reshape(len(signs), -1)


def encode(texts: list[str]) -> tuple[Array, Array, Array]:
    """Has pmb encode some texts. Returns their vectors, their signs and some of the tokens of each."""
    home = Home()
    home.load(
        {"ref": f"t{n}", "kind": "message", "project": None, "days_ago": n, "text": text}
        for n, text in enumerate(texts)
    )
    ids = dict(select(home, "SELECT ref, id FROM memories"))
    slots = np.fromfile(index_file(home, ".slots"), SLOT)[[ids[f"t{n}"] for n in range(len(texts))]]
    data = index_file(home, ".data").read_bytes()
    vectors, tokens = [], []
    for offset in slots["offset"].tolist():
        head = np.frombuffer(data, np.dtype(HEAD), 1, offset)[0]
        vectors.append(head["values"] * head["scale"])
        tokens.append(
            np.resize(np.frombuffer(data, TOKEN, head["token_count"], offset + head.nbytes), TOKENS_OF_SENTENCE)
        )
    return np.array(vectors, np.float32), np.unpackbits(in_word_order(slots["signs"]), axis=1) > 0, np.array(tokens)


def sentences() -> list[str]:
    files = [*ROOT.glob("fixtures/capture/t*.jsonl"), *ROOT.glob("fixtures/guard/*.jsonl")]
    files += [folder / "memories.jsonl" for folder in SETS[1:]]
    texts = {line["text"] for file in files for line in read_lines(file) if "text" in line}
    return sorted(text for text in texts if 30 <= len(text) <= 200 and "\n" not in text and "<" not in text)


class Mixer:
    """Makes distinct memories from the sentences, with their estimated embeddings."""

    def __init__(self) -> None:
        self.random, self.sentences = np.random.default_rng(1), sentences()
        vectors, signs, self.tokens = encode(self.sentences)
        # Signs are taken around the model's centre, which lies between the values that have one and those that lack it.
        self.centre = (np.where(signs, vectors, 1).min(axis=0) + np.where(signs, -1, vectors).max(axis=0)) / 2
        self.parts = vectors - vectors.mean(axis=0)
        nearest = np.argpartition(-self.parts @ self.parts.T, NEIGHBOURS, axis=1)
        self.neighbours = nearest[:, :NEIGHBOURS].copy()
        recipes = self.recipes(FITTED)
        real = encode([self.text(recipe) for recipe in recipes])[0]
        self.mean = real.mean(axis=0)
        columns = self.parts[recipes].transpose(0, 2, 1).reshape(-1, 3)
        self.weights = np.linalg.lstsq(columns, (real - self.mean).ravel(), rcond=None)[0]
        self.errors = real - self.mean - self.weights @ self.parts[recipes]
        explained = 100 * (1 - self.errors.var(axis=0).sum() / real.var(axis=0).sum())
        print(f"The sum of three of {len(vectors):,} sentences explains {explained:.0f}% of a real vector's variance.")

    def recipes(self, count: int) -> Array:
        """Each row names three sentences, and no two rows are the same."""
        first, third = self.random.integers(len(self.sentences), size=(2, 2 * count))
        second = self.neighbours[first, self.random.integers(NEIGHBOURS, size=2 * count)]
        shape = (len(self.sentences),) * 3
        distinct = np.unique(np.ravel_multi_index((first, second, third), shape))
        return np.stack(np.unravel_index(self.random.permutation(distinct)[:count], shape), axis=1)

    def text(self, recipe: Array) -> str:
        return " ".join(self.sentences[n] for n in recipe.tolist())

    def embed(self, recipes: Array) -> tuple[Array, Array]:
        """Returns the embeddings and their signs, in the forms that pmb stores."""
        first, second = self.errors[self.random.integers(FITTED, size=(2, len(recipes)))]
        vectors = self.mean + self.weights @ self.parts[recipes] + (first + second) * 0.5**0.5
        values = np.rint(127 * vectors / np.abs(vectors).max(axis=1, keepdims=True))
        stored = np.zeros(len(recipes), EMBEDDING)
        stored["scale"], stored["values"] = 1 / np.linalg.norm(values, axis=1), values
        stored["token_count"], stored["width"] = 3 * TOKENS_OF_SENTENCE, WIDTH
        stored["tokens"] = self.tokens[recipes].reshape(len(recipes), -1)
        return stored, in_word_order(np.packbits(values * stored["scale"][:, None] > self.centre, axis=1))


@contextmanager
def without_model(home: Home) -> Iterator[None]:
    usual = home.env
    home.env = {**usual, "PMB_MODEL_DIR": str(home.root / "none")}
    yield
    home.env = usual


def grow(home: Home, mixer: Mixer, recipes: Array) -> None:
    """Imports a memory for each recipe, and appends their vectors to the index."""
    file, project = home.root / "mixed.jsonl", str(home.project(PROJECT))
    with file.open("w", encoding="utf-8") as lines:
        for n, recipe in enumerate(recipes):
            line = {"ref": f"mix{len(recipes)}-{n}", "kind": KINDS[n % len(KINDS)], "project": project}
            print(json.dumps({**line, "created_at": "2025-01-01T00:00:00Z", "text": mixer.text(recipe)}), file=lines)
    slots_path = index_file(home, ".slots")
    slots = np.fromfile(slots_path, SLOT)
    with without_model(home):
        home.run("import", "jsonl", file)
    file.unlink()
    sections = [slots["section"][select(home, "SELECT id FROM memories WHERE ref = ?", kind)[0][0]] for kind in KINDS]
    rows = select(home, "SELECT id, ref FROM memories WHERE id >= ? ORDER BY id", len(slots))
    assert [row[0] for row in rows] == list(range(len(slots), len(slots) + len(recipes))), "a memory is no new one"
    with slots_path.open("ab") as slots_file, index_file(home, ".data").open("ab") as data:
        for start in range(0, len(recipes), AT_ONCE):
            stored, signs = mixer.embed(recipes[start : start + AT_ONCE])
            new, steps = np.zeros(len(stored), SLOT), np.arange(len(stored))
            new["signs"], new["section"] = signs, np.array(sections)[(start + steps) % len(KINDS)]
            new["size"], new["offset"] = EMBEDDING.itemsize, data.tell() + steps * EMBEDDING.itemsize
            data.write(stored.tobytes())
            slots_file.write(new.tobytes())
        data_bytes = data.tell()
    header = np.memmap(slots_path, HEADER, "r+", shape=1)
    header["seq"] = select(home, "SELECT max(seq) FROM memories")[0][0]
    header["data_bytes"], header["slots"] = data_bytes, len(slots) + len(recipes)
    header.flush()


def stocked_home(mixer: Mixer, memories: int) -> Home:
    home = Home()
    # These two show which sections the project's notes and bulk have.
    seeds = [
        {"ref": kind, "kind": kind, "project": PROJECT, "days_ago": 9, "text": f"One {kind}."} for kind in KINDS[:2]
    ]
    labelled = read_lines(SETS[0] / "memories.jsonl") + seeds
    home.load(labelled)
    recipes = mixer.recipes(memories - len(labelled))
    for part in np.split(recipes, [len(recipes) - UNSORTED]):
        grow(home, mixer, part)
        start = time.perf_counter()
        home.run("warmup")
        print(f"`pmb warmup` took {time.perf_counter() - start:.1f} s after {len(part):,} more memories.", flush=True)
    home.run("hooks", "install", "claude-code")
    return home


def time_hooks(homes: list[Home], rounds: int) -> float:
    """Returns how many times as long a prompt takes in the last home as in the first."""
    subjects, (english, other) = [Subject(home, []) for home in homes], sample_prompts()
    for n in range(rounds):
        for subject in subjects:
            subject.play(english[n % len(english)], other[n % len(other)], weigh=False)
            time.sleep(0.3)  # For what Stop leaves running.
    for label in subjects[0].times:
        print("|", " | ".join([label, *(subject.cell(label) for subject in subjects)]), "|")
    small, large = (statistics.median(subject.times["prompt, English"]) for subject in subjects)
    return large / small


def candidates(home: Home, prompts: list[Json]) -> list[list[Json]]:
    return [home.json("why", "--", line["prompt"], project=line["project"])["candidates"] for line in prompts]


def compare_with_scan(home: Home) -> float:
    """Returns the lowest percentage that the cells find. What the words find too is left out of the count."""
    prompts = [line for line in read_lines(SETS[0] / "prompts.jsonl") if line["class"] not in ("trivial", "long")]
    by_cells, cells = candidates(home, prompts), index_file(home, ".cells")
    with without_model(home):
        by_words = candidates(home, prompts)
    hidden = cells.rename(home.root / "hidden")
    by_scan = candidates(home, prompts)
    assert not cells.exists(), "the cells were made again during the whole scans"
    hidden.rename(cells)
    found: dict[str, list[bool]] = defaultdict(list)
    wanted: dict[str, list[bool]] = defaultdict(list)
    for prompt, *lists in zip(prompts, by_scan, by_cells, by_words, strict=True):
        scanned, bounded, worded = ({one["ulid"] for one in memories} for memories in lists)
        size = "large" if prompt["project"] == PROJECT else "small"
        for name, count in BY_MEANING.items():
            own = [one for one in lists[0] if (one["kind"] == "activity") == (name == "bulk")]
            best = sorted(own, key=lambda one: -one["signals"]["cosine"])[:count]
            for rank, ulid in enumerate(one["ulid"] for one in best):
                if ulid not in worded:
                    found[f"{size} project, the {count} nearest of the {name}"].append(ulid in bounded)
                    if rank == 0:
                        found[f"{size} project, the nearest of the {name}"].append(ulid in bounded)
        for name, memories in zip(("a whole scan", "the cells"), lists, strict=False):
            wanted[name] += [any(one["ref"] == ref for one in memories) for ref in prompt["want"]]
    print("\n| Results of a whole scan | Count | Found through the cells |\n|---|---|---|")
    for label, flags in sorted(found.items()):
        print(f"| {label} | {len(flags)} | {percent(flags):.1f}% |")
    for name, flags in wanted.items():
        print(f"With {name}, {sum(flags)} of the {len(flags)} labelled notes are among their prompt's candidates.")
    return min(percent(flags) for flags in found.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memories", type=int, default=1_000_000, help="at least 110,000")
    parser.add_argument("--rounds", type=int, default=40)
    options = parser.parse_args()
    mixer = Mixer()
    homes = [stocked_home(mixer, count) for count in (10_000, options.memories)]
    found = compare_with_scan(homes[1])
    print(f"\n| | 10,000 | {options.memories:,} |\n|---|---|---|")
    growth = time_hooks(homes, options.rounds)
    if growth > MAX_GROWTH or found < MIN_FOUND:
        sys.exit(f"A prompt takes {growth:.1f} times as long, and the cells find as little as {found:.0f}%.")


if __name__ == "__main__":
    main()

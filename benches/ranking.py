"""Scores `pmb recall` with each ranking signal turned off in turn, and the model's intents.

With --locomo, a folder of LoCoMo conversations as JSON files, those are scored too.
"""

import argparse
import json
import re
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from rig import ROOT, SETS, Home, Json, percent, read_lines, routine

DATA = ROOT / "fixtures/ranking"
SIGNALS = ["typos", "tokens", "concept", "neighbours", "session", "author", "date", "importance", "recency", "crowding"]
VARIANTS = {
    "defaults": "",
    "without words": "recall.bm25_weight = 0",
    "without meaning": "recall.bm25_weight = 1",
    **{f"without {signal}": f'recall.signals_off = ["{signal}"]' for signal in SIGNALS},
    "without the keyed fact boost": "recall.keyed_fact_boost = 0",
    "without the graph": "recall.ppr_enabled = false",
    "with the reranker": "recall.rerank = true",
}


@dataclass
class Query:
    home: Home
    project: str | None
    text: str
    wanted: list[str]

    def found(self, settings: Path) -> list[str]:
        results = self.home.json("recall", "--config", str(settings), "-k", "10", "--", self.text, project=self.project)
        return [result["ref"] for result in results["results"]]


def loaded(memories: list[Json]) -> Home:
    home = Home()
    home.load(memories)
    return home


def conversation_queries(path: Path) -> Iterator[Query]:
    data, turns = json.loads(path.read_text("utf-8")), []
    for key in filter(re.compile(r"session_\d+").fullmatch, data):
        start = datetime.strptime(data[f"{key}_date_time"], "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
        for n, turn in enumerate(data[key]):
            text = turn["text"] + (f" [photo: {turn['blip_caption']}]" if turn.get("blip_caption") else "")
            age = (datetime.now(UTC) - start).total_seconds() / 86400 - n / 1440
            turns.append(
                {
                    "ref": turn["dia_id"],
                    "kind": "message",
                    "project": None,
                    "session": key,
                    "author": turn["speaker"],
                    "days_ago": age,
                    "text": text,
                }
            )
    home, refs = loaded(turns), {turn["ref"] for turn in turns}
    for question in data["qa"]:
        wanted = sorted(refs.intersection(re.findall(r"D\d+:\d+", " ".join(question["evidence"]))))
        if wanted and question["category"] != 5:
            yield Query(home, None, question["question"], wanted)


def suites(locomo: Path | None) -> dict[str, tuple[list[Query], int]]:
    """Each suite's queries, and how deep a wanted memory may be."""
    homes, english, keyed = {}, [], []
    for folder in SETS:
        notes, prompts = read_lines(folder / "memories.jsonl"), read_lines(folder / "prompts.jsonl")
        home = homes[folder.name] = loaded(notes + list(routine(notes, 150, sorted({p["project"] for p in prompts}))))
        english += [
            Query(home, p["project"], p["prompt"], p["want"])
            for p in prompts
            if p["want"] and p["lang"] == "en" and p["class"] != "long"
        ]
        keys = {note["ref"] for note in notes if "subject" in note}
        keyed += [Query(home, p["project"], p["prompt"], p["want"]) for p in prompts if keys & set(p["want"])]
    languages, unseen = (
        [Query(homes[q["set"]], q["project"], q["query"], q["want"]) for q in read_lines(DATA / name)]
        for name in ("languages.jsonl", "languages-unseen.jsonl")
    )
    home = loaded(read_lines(DATA / "hop-memories.jsonl"))
    hops = [
        Query(home, q["project"], q["query"], q["want"])
        for q in read_lines(DATA / "hop-queries.jsonl")
        if q["class"] == "hop"
    ]
    found = {
        "English, top 3": (english, 3),
        "ten languages, top 3": (languages, 3),
        "ten languages, top 10": (languages, 10),
        "unseen, top 3": (unseen, 3),
        "unseen, top 10": (unseen, 10),
        "two hops, top 3": (hops, 3),
        "keyed facts, first": (keyed, 1),
    }
    if locomo:
        found["LoCoMo, recall@10"] = (
            [query for path in sorted(locomo.glob("*.json")) for query in conversation_queries(path)],
            10,
        )
    return found


def score_intents() -> None:
    home, counts = loaded(read_lines(SETS[0] / "memories.jsonl")), Counter[tuple[str, str]]()
    for case in read_lines(DATA / "intents.jsonl"):
        counts[case["intent"], home.json("auto-context", "--", case["prompt"])["intent"]] += 1
    for (intent, taken_for), count in sorted(counts.items()):
        print(f"{intent} taken for {taken_for}: {count}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--locomo", type=Path)
    parser.add_argument("--only", default="", help="run the variants whose names match this pattern")
    options = parser.parse_args()

    score_intents()
    scratch, all_suites = Home(), suites(options.locomo)
    scratch.run("warmup", "--rerank")
    settings = scratch.root / "settings.toml"
    print("| |", " | ".join(f"{name} ({len(queries)})" for name, (queries, _) in all_suites.items()), "|")
    for name in filter(re.compile(options.only).search, VARIANTS):
        settings.write_text(VARIANTS[name])
        cells, found = [], {}
        for suite, (queries, depth) in all_suites.items():
            if id(queries) not in found:
                with ThreadPoolExecutor(2) as pool:
                    found[id(queries)] = list(pool.map(lambda query: query.found(settings), queries))
            shares = [
                len(set(q.wanted) & set(refs[:depth])) / len(q.wanted)
                for q, refs in zip(queries, found[id(queries)], strict=True)
            ]
            rate = (
                100 * sum(shares) / len(shares)
                if suite.startswith("LoCoMo")
                else percent(share > 0 for share in shares)
            )
            cells.append(f"{rate:.1f}")
        print(f"| {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()

"""Stores hard pairs of notes, runs all upkeep, and counts what left the live set and what reached the review.

The pairs in fixtures/duplicates are model-written and model-labelled. Exits with 1 if a distinct note was lost.
"""

import argparse
import json
import sys

from rig import ROOT, Home, Json, percent, read_lines


def store(home: Home, pair: Json, project: str) -> None:
    """Each command also runs the check that follows a write."""
    for text in pair["older"], pair["newer"]:
        home.run("note", "--kind", pair["kind"], "--", text, project=project)


def report(name: str, pairs: list[Json]) -> str:
    distinct = [pair for pair in pairs if not pair["duplicate"]]
    duplicates = [pair for pair in pairs if pair["duplicate"]]
    lost = sum(len(pair["lost"]) for pair in distinct)
    found = percent(pair["in_review"] or bool(pair["lost"]) for pair in duplicates)
    reviewed = percent(pair["in_review"] for pair in distinct)
    return f"{name:8} {len(distinct):8} {lost:10} {reviewed:9.0f}% {len(duplicates):10} {found:18.0f}%"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--every", type=int, default=1, help="take only every Nth pair")
    pairs = read_lines(ROOT / "fixtures/duplicates/pairs.jsonl")[:: parser.parse_args().every]
    home = Home()
    for number, pair in enumerate(pairs):
        store(home, pair, f"pair{number}")
    home.run("catch-up")
    waiting = {row["kept"]["project"] for row in home.json("dedupe", "--all-projects") if row["state"] == "pending"}
    joins = home.json("consolidate")["merged"]
    lines = [json.loads(line) for line in home.run("export", "--format", "jsonl").splitlines()]
    live = {(line.get("project_name"), line["text"]) for line in lines if not line.get("archived_at")}
    for number, pair in enumerate(pairs):
        project = f"pair{number}"
        pair["lost"] = [text for text in (pair["older"], pair["newer"]) if (project, text) not in live]
        pair["in_review"] = project in waiting

    print("language distinct notes lost  in review duplicates merged or in review")
    for language in sorted({pair["language"] for pair in pairs}):
        print(report(language, [pair for pair in pairs if pair["language"] == language]))
    print(report("all", pairs))
    print(f"consolidate proposed {len(joins)} joins")
    lost = [text for pair in pairs if not pair["duplicate"] for text in pair["lost"]]
    if lost:
        sys.exit("These distinct notes left the live set:\n" + "\n".join(lost))


if __name__ == "__main__":
    main()

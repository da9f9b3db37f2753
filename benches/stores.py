"""Runs a labelled set's prompts against stores of several shapes, and collects the gate's signals."""

import random
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from rig import MODELS, SETS, Home, Json, read_lines, routine

Case = tuple[list[Json], list[Json]]


def usual(notes: list[Json], prompts: list[Json]) -> Case:
    """The set as it is: about 55 notes in a prompt's scope."""
    return notes, prompts


def padded(notes: list[Json], prompts: list[Json]) -> Case:
    """With 1,500 entries of routine work."""
    return notes + list(routine(notes, 1500, sorted({p["project"] for p in prompts}))), prompts


def crowded(notes: list[Json], prompts: list[Json]) -> Case:
    """With the notes of nine other projects in every scope. Their being irrelevant is assumed."""
    own = {note["text"] for note in notes}
    others = [note for path in SETS for note in read_lines(path / "memories.jsonl")]
    others = [note for note in others if note["project"] and note["text"] not in own and "subject" not in note]
    projects = sorted({prompt["project"] for prompt in prompts})
    extra = [{**note, "ref": f"{p}{n}", "project": p} for p in projects for n, note in enumerate(others)]
    return notes + extra, prompts


def tiny(notes: list[Json], prompts: list[Json]) -> Case:
    """Each prompt meets one to eight notes, among which is the one that it needs."""
    chance, stored, asked = random.Random(3), [], []
    for n, prompt in enumerate(prompts):
        near = [note for note in notes if note["project"] == prompt["project"] and "subject" not in note]
        wanted = [note for note in notes if note["ref"] in prompt["want"][:1]]
        others = chance.sample([note for note in near if note not in wanted], 8)
        chosen = (wanted + others)[: chance.choice([1, 1, 3, 8])]
        stored += [{**note, "ref": f"{note['ref']}/{n}", "project": f"p{n}"} for note in chosen]
        asked.append({**prompt, "project": f"p{n}"})
    return stored, asked


SHAPES: dict[str, Callable[[list[Json], list[Json]], Case]] = {
    shape.__name__: shape for shape in (usual, padded, crowded, tiny)
}


def read_notes(folder: Path, has_cues: bool) -> list[Json]:
    """A note's cues stand in its own line, or in the set's cues.jsonl."""
    notes, file = read_lines(folder / "memories.jsonl"), folder / "cues.jsonl"
    cues = {line["ref"]: line["cues"] for line in read_lines(file)} if file.exists() else {}
    return [{**note, "cues": note.get("cues", cues.get(note["ref"], [])) if has_cues else []} for note in notes]


def collect(folder: Path, shape: str, has_model: bool, has_cues: bool) -> list[Json]:
    """Each prompt with `candidates`, as `pmb why` gives them. Empty if cues are asked for and the set has none."""
    notes = read_notes(folder, has_cues)
    if has_cues and not any(note["cues"] for note in notes):
        return []
    notes, prompts = SHAPES[shape](notes, read_lines(folder / "prompts.jsonl"))
    home = Home(MODELS if has_model else None)
    home.load(notes)

    def ask(prompt: Json) -> Json:
        candidates = home.json("why", "--", prompt["prompt"], project=prompt["project"])["candidates"]
        candidates = [
            {"ref": found["ref"].split("/")[0], **{key: found[key] for key in ("kind", "judge", "signals")}}
            for found in candidates
        ]
        run = {"set": folder.name, "shape": shape, "has_model": has_model, "has_cues": has_cues}
        return {**prompt, **run, "candidates": candidates}

    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(ask, prompts))

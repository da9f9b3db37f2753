"""Fits and scores the gate. Needs numpy.

It reads the invented sets in fixtures/injection, and the real ones under --real: a folder a project, each with
memories.jsonl and prompts.jsonl, whose prompts name their session and stand in the order in which they were typed.
Every figure is for a project that its weights were not fitted on. --write then fits on all of them and replaces
rules/gate.txt.
"""

import argparse
import json
import math
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from rig import ROOT, SETS, Json, percent
from stores import collect

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Weights = dict[str, Floats]

THRESHOLD, SHARE_OF_BEST, MOST, MOST_BULK, WHOLE_BYTES = 0.4, 0.8, 5, 2, 320


@dataclass
class Recipe:
    """How one column of weights is fitted."""

    signals: str
    # How much a real prompt counts against an invented one.
    real_share: float
    ridge: float
    # How much a related note counts as an example of what to show. At 0 it is no example at all.
    related_share: float
    # The fitted chance at which a note is shown. The bias is shifted so that it meets THRESHOLD.
    bar: float


SHARED = "bias words words_cover applies length passages pasted bulk personal global few crowd"
BY_MODEL = f"{SHARED} words_gap note_length cosine cosine_gap cosine_lead hubness generic tokens_peak tokens_share"
WITHOUT_SCALE = f"{SHARED} words_gap any_word phrase concept cue_words cue_cover opening"
RECIPES = {
    # Real projects differ so much that only few signals under a strong ridge carry over from one to the next.
    "multilingual": Recipe(BY_MODEL, 3, 300, 0.5, 0.385),
    "cued": Recipe(
        f"{BY_MODEL.replace(' crowd', '')} cue_cosine cue_mean cue_gap cue_tokens cue_hubness cue_words cue_cover",
        10,
        1500,
        1,
        0.51,
    ),
    "custom": Recipe(f"{WITHOUT_SCALE} cosine_lead lead_gap", 3, 10, 0, 0.3),
    "words": Recipe(WITHOUT_SCALE, 3, 10, 0, 0.25),
    "standout": Recipe(
        f"{SHARED} note_length cosine cosine_gap cosine_floor margin hubness generic tokens_lead tokens_gap "
        "tokens_share known concept phrase opening",
        3,
        5,
        0,
        0.28,
    ),
}
# Later in a session, most of what stands out for a prompt does so by chance, so its log odds must be this much higher.
FOLLOW_UP_PENALTY = 1.2
# A store's shape, whether it has the model and cues, and how much its prompts count in the fit.
RUNS = [
    ("usual", True, False, 1.0),
    ("usual", True, True, 1.0),
    ("usual", False, False, 1.0),
    ("usual", False, True, 0.5),
    ("padded", True, False, 0.1),
    ("padded", False, False, 0.3),
    ("crowded", True, False, 0.05),
    ("tiny", True, False, 0.3),
    ("tiny", True, True, 0.5),
    ("tiny", False, False, 0.7),
]


def run_of(prompt: Json) -> tuple[str, bool, bool]:
    return prompt["shape"], prompt["has_model"], prompt["has_cues"]


def session_of(prompt: Json) -> tuple[object, ...]:
    """A prompt that names no session has one to itself."""
    return prompt["set"], *run_of(prompt), prompt.get("session", id(prompt))


def mark_openings(prompts: list[Json]) -> None:
    """`pmb why` takes every prompt for the first of its session."""
    seen = set()
    for prompt in prompts:
        for candidate in prompt["candidates"]:
            candidate["signals"]["opening"] = float(session_of(prompt) not in seen)
        seen.add(session_of(prompt))


def logit(chance: float) -> float:
    return math.log(chance / (1 - chance))


class Data:
    """One row a candidate."""

    def __init__(self, prompts: list[Json]) -> None:
        mark_openings(prompts)
        self.prompts = prompts
        rows = [(n, p, c) for n, p in enumerate(prompts) for c in p["candidates"]]
        self.names: list[str] = list(rows[0][2]["signals"])
        self.x: Floats = np.array([list(c["signals"].values()) for _, _, c in rows])
        self.starts = np.searchsorted([n for n, _, _ in rows], range(len(prompts) + 1))
        self.wanted = np.array([c["ref"] in p["want"] for _, p, c in rows])
        self.related = np.array([c["ref"] in p["allow"] for _, p, c in rows]) & ~self.wanted
        self.judge = np.array([c["judge"].replace("standout", "multilingual") for _, _, c in rows])
        self.set = np.array([p["set"] for _, p, _ in rows])
        self.is_real = np.array([p["is_real"] for _, p, _ in rows])
        self.has_cues = np.array([p["has_cues"] for _, p, _ in rows])
        self.is_whole = np.array([len(p["prompt"].encode()) <= WHOLE_BYTES for _, p, _ in rows])
        shares = {run[:3]: run[3] for run in RUNS}
        self.share = np.array([shares[run_of(p)] for _, p, _ in rows])

    def examples(self, judge: str) -> Flags:
        """Any other model has its own scale of cosines, so it learns from the built-in one's rows without them."""
        if judge == "custom":
            return np.asarray(self.judge != "words")
        if judge in ("multilingual", "standout"):
            return np.asarray((self.judge == "multilingual") & ~self.has_cues)
        return np.asarray(self.judge == judge)

    def fit_column(self, judge: str, rows: Flags) -> Floats:
        """Ridge logistic regression by Newton's method."""
        recipe, rows = RECIPES[judge], rows & self.examples(judge)
        used = [self.names.index(name) for name in recipe.signals.split()]
        x, y = self.x[rows][:, used], (self.wanted | self.related)[rows]
        share = (
            self.share * np.where(self.is_real, recipe.real_share, 1) * np.where(self.related, recipe.related_share, 1)
        )
        share, penalty, w = share[rows], np.diag(recipe.ridge * x.var(axis=0) + 1e-6), np.zeros(len(used))
        for _ in range(10):
            p = 1 / (1 + np.exp(-x @ w))
            w += np.linalg.solve((x.T * (share * p * (1 - p))) @ x + penalty, x.T @ (share * (y - p)) - penalty @ w)
        column = np.zeros(len(self.names))
        column[used] = w
        column[0] += logit(THRESHOLD) - logit(recipe.bar)
        if judge == "standout":
            column[0] -= FOLLOW_UP_PENALTY
            column[self.names.index("opening")] += FOLLOW_UP_PENALTY
        return column

    def fit(self, rows: Flags) -> Weights:
        weights = {judge: self.fit_column(judge, rows) for judge in RECIPES}
        # No large store has cues, so those rows cannot tell what a crowd of notes does.
        crowd = self.names.index("crowd")
        weights["cued"][crowd] = weights["multilingual"][crowd]
        return weights

    def chances(self, weights: Weights) -> Floats:
        """As the gate gives them."""
        odds = np.sum([(self.x @ weights[judge]) * (self.judge == judge) for judge in RECIPES], axis=0)
        second = np.where((self.judge == "multilingual") & self.is_whole, self.x @ weights["standout"], -np.inf)
        for start, end in zip(self.starts, self.starts[1:], strict=False):
            if start < end:
                best = start + np.argmax(second[start:end])
                odds[best] = max(odds[best], second[best])
        return np.asarray(1 / (1 + np.exp(-odds)))

    def held_out(self) -> Floats:
        """Each round holds out one real project, and one invented set while there are any."""
        real, invented = (sorted(set(self.set[self.is_real == is_real])) for is_real in (True, False))
        chances = np.zeros(len(self.x))
        for n in range(max(len(real), len(invented))):
            is_held = np.isin(self.set, real[n : n + 1] + invented[n : n + 1])
            chances[is_held] = self.chances(self.fit(~is_held))[is_held]
        return chances

    def rates(self, chances: Floats, is_real: bool, run: tuple[str, bool, bool], threshold: float = THRESHOLD) -> str:
        """A note is shown once a session, and is a hit from then on."""
        hits, silences, relevant = [], [], []
        given: dict[object, set[str]] = defaultdict(set)
        for n, prompt in enumerate(self.prompts):
            if (prompt["is_real"], run_of(prompt)) == (is_real, run):
                has = given[session_of(prompt)]
                shown = set(choose(prompt["candidates"], chances[self.starts[n] : self.starts[n + 1]], threshold)) - has
                has |= shown
                good = [ref in prompt["want"] + prompt["allow"] for ref in shown]
                relevant += good
                if prompt["want"]:
                    hits.append(bool(has & set(prompt["want"])))
                else:
                    silences.append(all(good) and not (shown and prompt["class"] == "trivial"))
        return f"{percent(hits):.0f} | {percent(silences):.0f} | {percent(relevant):.0f}"


def choose(candidates: list[Json], chances: Floats, threshold: float) -> list[str]:
    """As the prompt hook chooses."""
    is_note = np.array([candidate["kind"] != "activity" for candidate in candidates], dtype=bool)
    best = np.where(is_note, chances[is_note].max(initial=0), chances.max(initial=0))
    bars = np.maximum(threshold, SHARE_OF_BEST * best)
    passing = [candidates[n] for n in np.argsort(-chances) if chances[n] >= bars[n]]
    bulk = [candidate for candidate in passing if candidate["kind"] == "activity"]
    return [candidate["ref"] for candidate in passing if candidate not in bulk[MOST_BULK:]][:MOST]


def write(data: Data, weights: Weights) -> None:
    lines = [
        "# The gate's weights, written by benches/gate.py.",
        f"# {'signal':14}" + "".join(f"{j:>14}" for j in RECIPES),
    ]
    lines += [f"{name:16}" + "".join(f"{weights[j][n]:14.3f}" for j in RECIPES) for n, name in enumerate(data.names)]
    (ROOT / "rules/gate.txt").write_text("\n".join(lines) + "\n")


def gather(real: Path | None) -> list[Json]:
    prompts = []
    for folder in SETS + sorted(file.parent for file in (real.glob("*/prompts.jsonl") if real else [])):
        for shape, has_model, has_cues, _ in RUNS:
            if folder in SETS or shape == "usual":
                prompts += [{**p, "is_real": folder not in SETS} for p in collect(folder, shape, has_model, has_cues)]
    return prompts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--real", type=Path, help="the folder of real projects")
    parser.add_argument("--cache", type=Path, help="keep the signals in this file, and reuse them")
    parser.add_argument("--write", action="store_true")
    options = parser.parse_args()
    if options.write and not options.real:
        parser.error("weights that are fitted on invented prompts alone fail on real ones; give --real")

    if options.cache and options.cache.exists():
        prompts = json.loads(options.cache.read_text())
    else:
        prompts = gather(options.real)
        if options.cache:
            options.cache.write_text(json.dumps(prompts))
    data = Data(prompts)
    chances = data.held_out()
    print("| prompts | store | model | cues | hit | silence | precision |")
    for is_real, run in sorted({(p["is_real"], run_of(p)) for p in prompts}, reverse=True):
        print(
            "|",
            "real" if is_real else "invented",
            *(f"| {part}" for part in run),
            "|",
            data.rates(chances, is_real, run),
            "|",
        )
    print("| threshold | hit | silence | precision |")
    for threshold in (0.25, 0.3, 0.35, 0.4, 0.5):
        print(f"| {threshold} | {data.rates(chances, bool(options.real), ('usual', True, False), threshold)} |")
    if options.write:
        write(data, data.fit(np.ones(len(data.x), dtype=bool)))


if __name__ == "__main__":
    main()

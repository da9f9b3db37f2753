"""Fits and scores the gate on the labelled sets in fixtures/injection. Needs numpy.

Every figure is for a set that its weights were not fitted on. --write then fits on all the sets
and replaces rules/gate.txt.
"""

import argparse
import json
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from rig import ROOT, SETS, Json, percent
from stores import collect

Floats = NDArray[np.float64]
Weights = dict[str, Floats]

JUDGES = ["english", "multilingual", "custom", "words"]
# Any other model has no token vectors and its own scale of cosines, so its weights are fitted on the
# built-in models' rows without these.
NOT_FOR_CUSTOM = (
    "cosine",
    "cosine_gap",
    "hubness",
    "tokens_floor",
    "tokens_share",
    "tokens_lead",
    "tokens_gap",
    "tokens_peak",
)
# The built-in models gain nothing from these.
ONLY_FOR_CUSTOM = ("cosine_lead", "lead_gap")
# Store shape, models, and how much those prompts count in the fit.
RUNS = [
    ("usual", "both", 1.0),
    ("padded", "both", 0.7),
    ("crowded", "both", 0.3),
    ("tiny", "both", 0.7),
    ("usual", "multilingual", 0.5),
    ("usual", "none", 1.0),
    ("padded", "none", 0.7),
    ("tiny", "none", 0.7),
]
RIDGE = 10.0
# The concept map and the sets have the same model as their author, so its weight is held back.
EXTRA_RIDGE = {"concept": 50.0}
THRESHOLD, SHARE_OF_BEST, MOST, MOST_BULK = 0.18, 0.4, 5, 2


class Data:
    """One row a candidate."""

    def __init__(self, prompts: list[Json]) -> None:
        self.prompts = prompts
        rows = [(n, p, c) for n, p in enumerate(prompts) for c in p["candidates"]]
        self.names: list[str] = list(rows[0][2]["signals"])
        self.x: Floats = np.array([list(c["signals"].values()) for _, _, c in rows])
        self.starts = np.searchsorted([n for n, _, _ in rows], range(len(prompts) + 1))
        self.wanted = np.array([c["ref"] in p["want"] for _, p, c in rows])
        self.allowed = np.array([c["ref"] in p["allow"] for _, p, c in rows])
        self.judge = np.array([c["judge"] for _, _, c in rows])
        self.set = np.array([p["set"] for _, p, _ in rows])
        shares = {(shape, models): share for shape, models, share in RUNS}
        self.share = np.array([shares.get((p["shape"], p["models"]), 0.0) for _, p, _ in rows])

    def fit(self, rows: NDArray[np.bool_], without: tuple[str, ...] = ()) -> Weights:
        """Ridge logistic regression by Newton's method. A merely allowed memory is no example."""
        weights = {}
        for judge in JUDGES:
            is_custom = judge == "custom"
            chosen = (
                rows & (self.judge != "words" if is_custom else self.judge == judge) & (self.wanted | ~self.allowed)
            )
            x, y, share = self.x[chosen], self.wanted[chosen], self.share[chosen]
            x = x * [name not in without + (NOT_FOR_CUSTOM if is_custom else ONLY_FOR_CUSTOM) for name in self.names]
            penalty = np.diag(RIDGE * x.var(axis=0) * [EXTRA_RIDGE.get(name, 1.0) for name in self.names] + 1e-6)
            w = np.zeros(x.shape[1])
            for _ in range(12):
                p = 1 / (1 + np.exp(-x @ w))
                w += np.linalg.solve((x.T * (share * p * (1 - p))) @ x + penalty, x.T @ (share * (y - p)) - penalty @ w)
            weights[judge] = w
        return weights

    def chances(self, weights: Weights) -> Floats:
        odds = sum((self.x @ weights[judge]) * (self.judge == judge) for judge in JUDGES)
        return np.asarray(1 / (1 + np.exp(-odds)))

    def held_out(self, without: tuple[str, ...] = ()) -> Floats:
        chances = np.zeros(len(self.x))
        for name in set(self.set):
            chances += self.chances(self.fit(self.set != name, without)) * (self.set == name)
        return chances

    def loss(self, chances: Floats, models: str) -> float:
        """The log loss a prompt."""
        is_run = np.repeat([p["models"] == models for p in self.prompts], np.diff(self.starts))
        losses = -np.log(np.where(self.wanted, chances, 1 - chances) + 1e-9) * self.share
        return float(
            losses[is_run & (self.wanted | ~self.allowed)].sum() / sum(p["models"] == models for p in self.prompts)
        )

    def rates(self, chances: Floats, shape: str, models: str, threshold: float = THRESHOLD) -> str:
        hits, silences, relevant = [], [], []
        for n, prompt in enumerate(self.prompts):
            if (prompt["shape"], prompt["models"]) == (shape, models):
                shown = choose(prompt["candidates"], chances[self.starts[n] : self.starts[n + 1]], threshold)
                good = [ref in prompt["want"] + prompt["allow"] for ref in shown]
                relevant += good
                if prompt["want"]:
                    hits.append(any(ref in prompt["want"] for ref in shown))
                else:
                    silences.append(all(good))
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
        f"# {'signal':14}" + "".join(f"{j:>14}" for j in JUDGES),
    ]
    lines += [f"{name:16}" + "".join(f"{weights[j][n]:14.3f}" for j in JUDGES) for n, name in enumerate(data.names)]
    (ROOT / "rules/gate.txt").write_text("\n".join(lines) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, help="keep the signals in this file, and reuse them")
    parser.add_argument("--ablate", action="store_true", help="leave out each signal in turn")
    parser.add_argument("--write", action="store_true")
    options = parser.parse_args()

    if options.cache and options.cache.exists():
        prompts = json.loads(options.cache.read_text())
    else:
        prompts = [p for folder in SETS for shape, models, _ in RUNS for p in collect(folder, shape, models)]
        if options.cache:
            options.cache.write_text(json.dumps(prompts))
    data = Data(prompts)
    chances = data.held_out()
    print("| store | models | hit | silence | precision |")
    for shape, models, _ in RUNS:
        print(f"| {shape} | {models} | {data.rates(chances, shape, models)} |")
    print("| threshold | hit | silence | precision |")
    for threshold in (0.15, 0.18, 0.25, 0.3, 0.4, 0.5):
        print(f"| {threshold} | {data.rates(chances, 'usual', 'both', threshold)} |")
    print("| chance | candidates | needed |")
    for low, high in ((0, 0.05), (0.05, 0.2), (0.2, 0.4), (0.4, 0.6), (0.6, 0.8), (0.8, 1)):
        rows = (chances >= low) & (chances < high) & (data.wanted | ~data.allowed)
        print(f"| {low} to {high} | {rows.sum()} | {data.wanted[rows].mean():.2f} |")
    if options.ablate:
        print("| without | loss | multilingual alone | words alone | hit | silence | precision |")
        for name in ["nothing", *data.names[1:]]:
            chances = data.held_out((name,))
            losses = " | ".join(f"{data.loss(chances, models):.3f}" for models in ("both", "multilingual", "none"))
            print(f"| {name} | {losses} | {data.rates(chances, 'usual', 'both')} |")
    if options.write:
        write(data, data.fit(np.ones(len(data.x), dtype=bool)))


if __name__ == "__main__":
    main()

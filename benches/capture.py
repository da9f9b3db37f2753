"""Fits and scores the classifier that finds what lasts in a prompt. Needs numpy.

It reads the invented prompts in fixtures/capture, and the real ones under --real: a folder a project, each with a
teaches.jsonl whose lines have `prompt` and `teaches`. A real project is scored by weights that were fitted without it.

--write fits on all but the held-out prompts and replaces rules/capture.bin. That file holds six signed bytes a bucket
(rule, fact and decision by words alone, then with the encoder), and then three 32-bit floats for each value of the
encoder's vector and for a constant.
"""

import argparse
import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from rig import BINARY, ROOT, Home, Json, percent, read_lines

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

DATA = ROOT / "fixtures/capture"
# The classes (none, rule, fact, decision) that a label allows. A real prompt's label does not say which of the three.
LABELS = {
    "none": [1, 0, 0, 0],
    "rule": [0, 1, 0, 0],
    "fact": [0, 0, 1, 0],
    "decision": [0, 0, 0, 1],
    "lasts": [0, 1, 1, 1],
}
BUCKETS, STEP = 1 << 15, 1 / 32
RIDGE, VECTOR_SCALE, STEPS = 6.0, 0.08, 250
# How much a real prompt counts against an invented one.
REAL_SHARE = 2.0
# As in src/teach/reading.rs.
SURE = {"plain": 0.45, "hinted": 0.78, "unmarked": 0.92}
DRAFT, WORTH_ASKING, WORTH_ASKING_IF_SETTLING = 0.8, 0.58, 0.15


def observed(prompts: list[Json]) -> list[Json]:
    home, lines = Home(), "".join(json.dumps(prompt["text"]) + "\n" for prompt in prompts)
    done = subprocess.run(
        [BINARY, "capture-signals"], env=home.env, input=lines, capture_output=True, text=True, check=True
    )
    return [{**prompt, **json.loads(line)} for prompt, line in zip(prompts, done.stdout.split("\n"), strict=False)]


class Data:
    """One row a sentence or clause. A prompt's odds are the sum of its rows' odds."""

    def __init__(self, prompts: list[Json]) -> None:
        self.prompts = prompts
        self.pieces = [piece for prompt in prompts for piece in prompt["pieces"]]
        self.owner = np.array([n for n, prompt in enumerate(prompts) for _ in prompt["pieces"]])
        self.rows = np.array([n for n, piece in enumerate(self.pieces) for _ in piece["buckets"]])
        self.buckets = np.array([bucket for piece in self.pieces for bucket in piece["buckets"]])
        vectors = np.array([piece["vector"] for piece in self.pieces])
        self.centre, self.scale = vectors.mean(0), VECTOR_SCALE / vectors.std(0)
        self.vectors = (vectors - self.centre) * self.scale
        self.allowed = np.array([LABELS[prompt["label"]] for prompt in prompts])
        for allowed, prompt in zip(self.allowed, prompts, strict=True):
            # Without a word that says so, what a real prompt teaches needs its conversation.
            if prompt["label"] == "lasts" and all(piece["wording"] == "unmarked" for piece in prompt["pieces"]):
                allowed[:] = LABELS["decision"]
        self.set = np.array([prompt["set"] for prompt in prompts])
        self.share = np.array([REAL_SHARE if prompt["is_real"] else 1.0 for prompt in prompts])

    def by_prompt(self, values: Floats) -> Floats:
        return np.bincount(self.owner, values, len(self.prompts)).astype(float)

    def odds(self, weights: Floats) -> Floats:
        by_words = np.stack([np.bincount(self.rows, weights[:, k][self.buckets]) for k in range(3)], 1)
        return np.asarray(np.exp(np.minimum(by_words + self.vectors @ weights[BUCKETS:], 30)))

    def fit(self, chosen: Flags, uses_vectors: bool) -> Floats:
        """Ridge multinomial regression by Adam. Gives each class's log odds against none."""
        weights, mean, square = np.zeros((3, BUCKETS + self.vectors.shape[1], 3))
        share = (self.share * chosen)[:, None]
        for step in range(STEPS):
            odds = self.odds(weights)
            totals = np.stack([np.ones(len(self.prompts))] + [self.by_prompt(odds[:, k]) for k in range(3)], 1)
            right = (totals * self.allowed).sum(1, keepdims=True) + 1e-30
            error = odds * (share * (1 / totals.sum(1, keepdims=True) - self.allowed[:, 1:] / right))[self.owner]
            by_words = np.stack([np.bincount(self.buckets, error[:, k][self.rows], BUCKETS) for k in range(3)], 1)
            slope = np.concatenate([by_words, uses_vectors * self.vectors.T @ error]) + RIDGE * weights
            mean, square = 0.9 * mean + 0.1 * slope, 0.99 * square + 0.01 * slope**2
            weights -= 0.05 * (1 - step / STEPS) * mean / (np.sqrt(square) + 1e-8)
        return np.asarray(weights)

    def outcomes(self, weights: Floats) -> NDArray[np.bool_]:
        """For each prompt: whether it goes live, whether it leaves only a draft, and whether the agent is asked."""
        odds = self.odds(weights)
        chances = odds / (1 + odds.sum(1, keepdims=True))
        bars = [SURE[piece["wording"]] for piece in self.pieces]
        live = self.by_prompt((chances[:, :2].sum(1) >= bars) * [piece["may_go_live"] for piece in self.pieces]) > 0
        drafted = (self.by_prompt(chances.sum(1) >= DRAFT) > 0) & ~live
        total = self.by_prompt(odds.sum(1))
        settles = self.by_prompt((chances.sum(1) >= WORTH_ASKING_IF_SETTLING) * [p["settles"] for p in self.pieces]) > 0
        return np.stack([live, drafted, live | settles | (total / (1 + total) >= WORTH_ASKING)], 1)

    def row(self, name: str, outcomes: NDArray[np.bool_], chosen: Flags) -> str:
        (live, drafted, asked), teaches = outcomes[chosen].T, self.allowed[chosen, 0] == 0
        counts = [len(live), teaches.sum(), (live & teaches).sum(), (live & ~teaches).sum(), drafted.sum(), asked.sum()]
        return f"| {name} | {' | '.join(map(str, counts))} | {percent(asked[teaches]):.0f}% |"


def write(data: Data, chosen: Flags) -> None:
    alone, both = data.fit(chosen, uses_vectors=False), data.fit(chosen, uses_vectors=True)
    table = np.clip(np.round(np.hstack([alone, both])[:BUCKETS] / STEP), -127, 127).astype("i1")
    dense = both[BUCKETS:] * data.scale[:, None]
    floats = np.vstack([dense, -data.centre @ dense]).astype("<f4")
    (ROOT / "rules/capture.bin").write_bytes(table.tobytes() + floats.tobytes())


def gather(real: Path | None) -> list[Json]:
    prompts = [
        {**line, "set": file.stem, "is_real": False} for file in DATA.glob("*.jsonl") for line in read_lines(file)
    ]
    for file in sorted(real.glob("*/teaches.jsonl")) if real else []:
        for line in read_lines(file):
            label = "lasts" if line["teaches"] else "none"
            prompts.append({"text": line["prompt"], "label": label, "set": file.parent.name, "is_real": True})
    with ThreadPoolExecutor(2) as pool:
        return [prompt for half in pool.map(observed, (prompts[::2], prompts[1::2])) for prompt in half]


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
    is_training = data.set != "held-out"
    if options.write:
        write(data, is_training)
        return
    print("| prompts | number | teaching | right live | wrong live | drafts | asked | caught |")
    for name in sorted({prompt["set"] for prompt in prompts if prompt["is_real"]}):
        print(data.row(name, data.outcomes(data.fit(is_training & (data.set != name), True)), data.set == name))
    for name, uses_vectors in (("invented", True), ("invented, no model", False)):
        print(data.row(name, data.outcomes(data.fit(is_training, uses_vectors)), ~is_training))


if __name__ == "__main__":
    main()

"""Fits and scores the classifier that finds rules and facts in prompts. Needs numpy.

--write fits on fixtures/capture/training.jsonl and replaces rules/capture.bin; build again to score it.
That file holds four signed bytes a bucket (rule and fact by words alone, then with the encoder), and
then a pair of 32-bit floats for each value of the encoder's vector and for a constant.
"""

import argparse
import json
import subprocess

import numpy as np
from numpy.typing import NDArray
from rig import BINARY, ROOT, Home, Json, percent, read_lines

Floats = NDArray[np.float64]

DATA = ROOT / "fixtures/capture"
LABELS = ["none", "rule", "fact"]
BUCKETS, STEP = 1 << 15, 1 / 32
RIDGE, VECTOR_SCALE = 2.0, 0.2


def observed(home: Home, prompts: list[Json]) -> list[Json]:
    lines = "".join(json.dumps(prompt["text"]) + "\n" for prompt in prompts)
    done = subprocess.run(
        [BINARY, "capture-signals"], env=home.env, input=lines, capture_output=True, text=True, check=True
    )
    return [{**prompt, **json.loads(line)} for prompt, line in zip(prompts, done.stdout.splitlines(), strict=True)]


def fit(prompts: list[Json], vectors: Floats) -> tuple[Floats, Floats]:
    """Ridge multinomial regression by Adam. Gives each class's log odds against none."""
    rows = np.array([n for n, prompt in enumerate(prompts) for _ in prompt["buckets"]])
    buckets = np.array([bucket for prompt in prompts for bucket in prompt["buckets"]])
    wanted = np.eye(3)[[LABELS.index(prompt["label"]) for prompt in prompts]]
    weights, mean, square = np.zeros((3, BUCKETS + vectors.shape[1], 3))
    steps = 600
    for step in range(steps):
        odds = np.stack([np.bincount(rows, weights[buckets, k]) for k in range(3)], 1) + vectors @ weights[BUCKETS:]
        chances = np.exp(odds - odds.max(1, keepdims=True))
        error = chances / chances.sum(1, keepdims=True) - wanted
        by_words = np.stack([np.bincount(buckets, error[rows, k], BUCKETS) for k in range(3)], 1)
        slope = np.concatenate([by_words, vectors.T @ error]) + RIDGE * weights
        mean, square = 0.9 * mean + 0.1 * slope, 0.99 * square + 0.01 * slope**2
        weights -= 0.03 * (1 - step / steps) * mean / (np.sqrt(square) + 1e-8)
    weights = weights[:, 1:] - weights[:, :1]
    return weights[:BUCKETS], weights[BUCKETS:]


def write(prompts: list[Json]) -> None:
    vectors = np.array([prompt["vector"] for prompt in prompts])
    centre, scale = vectors.mean(0), VECTOR_SCALE / vectors.std(0)
    alone, _ = fit(prompts, vectors[:, :0])
    words, dense = fit(prompts, (vectors - centre) * scale)
    dense = dense * scale[:, None]
    table = np.clip(np.round(np.hstack([alone, words]) / STEP), -127, 127).astype("i1")
    (ROOT / "rules/capture.bin").write_bytes(
        table.tobytes() + np.vstack([dense, -centre @ dense]).astype("<f4").tobytes()
    )


def rates(prompts: list[Json]) -> str:
    """Precision and recall of rules and facts together, then of rules alone, and the drafts."""
    cells = []
    for labels in (["rule", "fact"], ["rule"]):
        kept = [any(t["is_sure"] and (t["is_rule"] or "fact" in labels) for t in p["taught"]) for p in prompts]
        pairs = [(is_kept, prompt["label"] in labels) for is_kept, prompt in zip(kept, prompts, strict=True)]
        cells += [percent(right for got, right in pairs if got), percent(got for got, right in pairs if right)]
    cells.append(percent(any(not taught["is_sure"] for taught in prompt["taught"]) for prompt in prompts))
    return " | ".join(f"{cell:.1f}" for cell in cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true")
    parser.add_argument("--halves", nargs="+", default=["tuning", "held-out"])
    options = parser.parse_args()

    if options.write:
        write(observed(Home(), read_lines(DATA / "training.jsonl")))
        return
    print("| half | precision | recall | precision, rules | recall, rules | drafts |")
    for half in options.halves:
        for name, home in (("", Home()), (", no model", Home(None))):
            print(f"| {half}{name} | {rates(observed(home, read_lines(DATA / f'{half}.jsonl')))} |")


if __name__ == "__main__":
    main()

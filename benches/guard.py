"""Fits and scores the guard on fixtures/guard: of the rules shown for an action, which concern it.

--write fits on training.jsonl and replaces rules/guard.bin; build again to score it. That file holds a
signed byte for each sign and hidden unit, then a 32-bit float for each unit and for a constant.
"""

import argparse
import json
import subprocess
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from rig import BINARY, ROOT, Home, Json, percent, read_lines

Floats = NDArray[np.float32]

SIGNS, STEP = 4096, 1 / 128
# The hidden layer is several small networks side by side, whose log odds are averaged.
NETWORKS, UNITS, EPOCHS, BATCH, DROPOUT, DECAY = 3, 16, 30, 64, 0.15, 0.1


def loaded(name: str) -> tuple[Home, dict[str, list[Json]], list[Json]]:
    lines, home, rules = read_lines(ROOT / f"fixtures/guard/{name}.jsonl"), Home(None), defaultdict(list)
    for line in lines:
        if "text" in line:
            rules[line["project"]].append({**line, "ref": f"{line['project']}/{line['id']}", "days_ago": 1})
    home.load(rule for own in rules.values() for rule in own)
    return home, rules, [line for line in lines if "meets" in line]


@dataclass
class Pairs:
    """A row for each rule and part of an action. A rule concerns the action if any of its rows does."""

    x: Floats
    group: NDArray[np.int64]
    wanted: NDArray[np.bool_]
    fold: NDArray[np.int64]
    used: NDArray[np.int64]
    all_wanted: int


def collect() -> Pairs:
    home, rules, actions = loaded("training")
    rows, wanted, fold = [], [], []
    group: list[int] = []
    for action in actions:
        what = ["--", action["command"]] if "command" in action else ["--edit", action["edit"]]
        for ref, pairs in home.json("guard", "--signs", *what, project=action["project"]):
            for signs in pairs:
                rows.append(signs)
                group.append(group[-1] + (signs is pairs[0]) if group else 0)
                wanted.append(ref.split("/")[1] in action["meets"])
                fold.append(list(rules).index(action["project"]) % 5)
    used = np.unique(np.concatenate(rows))
    x = np.array([np.bincount(row, minlength=SIGNS)[used] for row in rows], dtype=np.float32)
    return Pairs(x, np.array(group), np.array(wanted), np.array(fold), used, sum(len(a["meets"]) for a in actions))


def is_best(odds: Floats, group: NDArray[np.int64]) -> NDArray[np.bool_]:
    best = np.full(group.max() + 1, -np.inf)
    np.maximum.at(best, group, odds)
    return np.asarray(odds >= best[group])


def fit_one(pairs: Pairs, rows: NDArray[np.bool_], seed: int) -> list[Floats]:
    """By AdamW. Of a wanted rule's rows, only the likeliest is an example."""
    chance, x, y, group = np.random.default_rng(seed), pairs.x[rows], pairs.wanted[rows], pairs.group[rows]
    weights = [
        chance.normal(0, scale, size).astype("f") for scale, size in ((0.03, (x.shape[1], UNITS)), (0.3, UNITS), (0, 1))
    ]
    means, squares = [0 * w for w in weights], [0 * w for w in weights]
    for epoch in range(EPOCHS):
        examples = ~y | (epoch < 3) | is_best(np.maximum(x @ weights[0], 0) @ weights[1], group)
        order, rate = chance.permutation(np.flatnonzero(examples)), 0.004 * (1 - epoch / EPOCHS)
        for batch in np.array_split(order, len(order) // BATCH):
            given = x[batch] * (chance.random(x[batch].shape, dtype=np.float32) > DROPOUT) / (1 - DROPOUT)
            hidden = np.maximum(given @ weights[0], 0)
            error = 1 / (1 + np.exp(-hidden @ weights[1] - weights[2])) - y[batch]
            slopes = [given.T @ (np.outer(error, weights[1]) * (hidden > 0)), hidden.T @ error, error.sum()]
            for weight, mean, square, slope in zip(weights, means, squares, slopes, strict=True):
                mean += 0.1 * (slope - mean)
                square += 0.01 * (slope**2 - square)
                weight -= rate * (mean / (np.sqrt(square) + 0.05) + DECAY * weight)
    return weights


def fit(pairs: Pairs, rows: NDArray[np.bool_]) -> tuple[Floats, Floats]:
    networks = [fit_one(pairs, rows, seed) for seed in range(NETWORKS)]
    second = np.concatenate([*(network[1] for network in networks), sum(network[2] for network in networks)])
    return np.hstack([network[0] for network in networks]), second / NETWORKS


def cross_validate(pairs: Pairs) -> None:
    odds = np.zeros(len(pairs.x), dtype=np.float32)
    for fold in set(pairs.fold):
        first, second = fit(pairs, pairs.fold != fold)
        odds += (np.maximum(pairs.x @ first, 0) @ second[:-1] + second[-1]) * (pairs.fold == fold)
    print("| least chance | precision | recall |")
    for bar in (0, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9):
        shown = 1 / (1 + np.exp(-odds)) >= bar
        right = len(set(pairs.group[shown & pairs.wanted]))
        print(f"| {bar} | {100 * right / len(set(pairs.group[shown])):.1f} | {100 * right / pairs.all_wanted:.1f} |")


def write(pairs: Pairs) -> None:
    first, second = fit(pairs, np.ones(len(pairs.x), dtype=bool))
    table = np.zeros((SIGNS, NETWORKS * UNITS), dtype="i1")
    table[pairs.used] = np.clip(np.round(first / STEP), -127, 127)
    (ROOT / "rules/guard.bin").write_bytes(table.tobytes() + second.astype("<f4").tobytes())


def score_hook() -> None:
    home, rules, actions = loaded("held-out")
    right: list[bool] = []
    found: list[bool] = []
    for session, action in enumerate(actions):
        folder = home.project(action["project"])
        if "command" in action:
            call = {"tool_name": "Bash", "tool_input": {"command": action["command"]}}
        else:
            call = {"tool_name": "Edit", "tool_input": {"file_path": str(folder / action["edit"])}}
        payload = json.dumps({"session_id": str(session), "cwd": str(folder), **call})
        done = subprocess.run(
            [BINARY, "hook", "guard"], env=home.env, input=payload, capture_output=True, text=True, check=True
        )
        context = json.loads(done.stdout or "{}").get("hookSpecificOutput", {}).get("additionalContext", "")
        shown = {rule["id"] for rule in rules[action["project"]] if rule["text"].split("<")[0][:40] in context}
        right += [rule in action["meets"] for rule in shown]
        found += [rule in shown for rule in action["meets"]]
    print(f"held out: precision {percent(right):.1f}, recall {percent(found):.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true")
    parser.add_argument("--folds", action="store_true", help="cross-validate on the training projects")
    options = parser.parse_args()

    if options.folds:
        cross_validate(collect())
    elif options.write:
        write(collect())
    else:
        score_hook()


if __name__ == "__main__":
    main()

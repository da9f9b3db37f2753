"""Compares the working tree with an earlier commit: the CPU time of a cold release build, and an import with vectors.

Both are built from nothing, one after the other. Each then gets its own default models, and they take turns at
importing the same memories. The working tree's build replaces target/release. Needs git and the network.
"""

import argparse
import resource
import subprocess
import tempfile
import time
from pathlib import Path

from rig import MODELS, ROOT, Home, routine

from hooks import NOTES, PROJECT

FIRST_RELEASE = "4f17697961c093ac6e7504eb58c25faf9aa115cb"
ROUNDS = 2


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def build(source: Path, target: Path) -> float:
    """Returns the CPU time in seconds, without that of the downloads."""
    subprocess.run(["cargo", "fetch", "--quiet", "--locked"], cwd=source, check=True)
    flags = ["--quiet", "--release", "--locked", "--target-dir", str(target)]
    subprocess.run(["cargo", "clean", *flags], cwd=source, check=True)
    before = children_cpu_seconds()
    subprocess.run(["cargo", "build", *flags], cwd=source, check=True)
    return children_cpu_seconds() - before


def import_rate(binary: Path, count: int) -> float:
    """Returns how many memories a second are stored and get their vectors."""
    home = Home(MODELS, binary)
    home.run("warmup")
    memories = NOTES + list(routine(NOTES, count - len(NOTES), [PROJECT]))
    start = time.perf_counter()
    home.load(memories)
    return count / (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--commit", default=FIRST_RELEASE)
    parser.add_argument("--memories", type=int, default=2000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        earlier, targets = Path(folder, "source"), [Path(folder, "target"), ROOT / "target"]
        earlier.mkdir()
        archive = subprocess.check_output(["git", "archive", options.commit], cwd=ROOT)
        subprocess.run(["tar", "-x"], cwd=earlier, input=archive, check=True)
        seconds = [build(source, target) for source, target in zip((earlier, ROOT), targets, strict=True)]
        print(f"| | {options.commit[:7]} | Now | Ratio |\n|---|---|---|---|")
        print(f"| CPU seconds of a cold build | {seconds[0]:.0f} | {seconds[1]:.0f} | {seconds[1] / seconds[0]:.2f} |")
        rounds = [[import_rate(target / "release/pmb", options.memories) for target in targets] for _ in range(ROUNDS)]
        before, now = (max(rates) for rates in zip(*rounds, strict=True))
        print(f"| Memories imported a second | {before:.0f} | {now:.0f} | {now / before:.2f} |")


if __name__ == "__main__":
    main()

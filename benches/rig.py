"""What the benchmarks share: a scratch home, the labelled sets and filler memories."""

import json
import os
import random
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

Json = dict[str, Any]

ROOT = Path(__file__).resolve().parent.parent
BINARY = Path(os.environ.get("PMB_BIN", ROOT / "target/release/pmb")).resolve()
MODELS = Path(os.environ.get("PMB_MODEL_DIR", ROOT / "target/test-cache/models")).resolve()
SETS = sorted(path for path in (ROOT / "fixtures/injection").iterdir() if path.is_dir())


def read_lines(path: Path) -> list[Json]:
    return [json.loads(line) for line in path.read_text("utf-8").splitlines() if line]


def percent(flags: Iterable[bool]) -> float:
    values = list(flags)
    return 100 * sum(values) / max(len(values), 1)


def routine(notes: list[Json], count: int, projects: list[str]) -> Iterator[Json]:
    """Entries of everyday work that use the notes' words and bear on no prompt."""
    chance = random.Random(7)
    words = sorted({word for note in notes for word in re.findall(r"\b[a-z]{4,11}\b", note["text"])})
    shapes = [
        "Asked: tidy the imports in {0}_{1}. Changed lib/{2}/{0}, lib/{3}/{1}. `make test` passed.",
        "Committed: {4:07x} Rename {0} to {1}. Changed {2}/{3}, {2}/{0}_{1} and 2 more.",
        "Reformatted {0}/{1} and {2}/{3}; the linter and all tests passed; pushed {4:07x}.",
        "Split the {0} {1} module in two, edited app/{2}/{3}, committed {4:07x}.",
    ]
    for n in range(count):
        text = chance.choice(shapes).format(*chance.sample(words, 4), chance.getrandbits(28))
        project = projects[n % len(projects)]
        yield {"ref": f"routine{n}", "kind": "activity", "project": project, "days_ago": n % 365, "text": text}


class Home:
    """A scratch home. With `models` None it has no model."""

    def __init__(self, models: Path | None = MODELS, binary: Path = BINARY) -> None:
        self.binary = binary
        self._folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self.root = Path(self._folder.name).resolve()
        self.has_models = models is not None
        inherited = {
            k: v for k, v in os.environ.items() if k == "PMB_KERNEL" or not k.startswith(("PMB_", "CLAUDE", "CODEX"))
        }
        self.env = {**inherited, "HOME": str(self.root), "PMB_MODEL_DIR": str(models or self.root / "none")}

    def run(self, *args: str | Path, project: str | None = None) -> str:
        folder = self.project(project) if project else self.root
        command = [self.binary, *args]
        done = subprocess.run(command, cwd=folder, env=self.env, capture_output=True, text=True, check=False)
        if done.returncode:
            sys.exit(f"pmb {args[0]} failed: {done.stderr}")
        return done.stdout

    def json(self, command: str, *args: str, project: str | None = None) -> Any:
        return json.loads(self.run(command, "--json", *args, project=project))

    def project(self, name: str) -> Path:
        folder = self.root / "code" / name
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def load(self, memories: Iterable[Json]) -> None:
        """Imports memories whose `project` is a name and whose age is `days_ago`."""
        path = self.root / "import.jsonl"
        with path.open("w", encoding="utf-8") as file:
            for memory in memories:
                line = {**memory, "project": memory["project"] and str(self.project(memory["project"]))}
                line["created_at"] = (datetime.now(UTC) - timedelta(days=line.pop("days_ago"))).isoformat()
                print(json.dumps(line), file=file)
        self.run("import", "jsonl", path)
        self.run("warmup" if self.has_models else "catch-up")

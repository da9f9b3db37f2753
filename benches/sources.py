"""Indexes source trees and asks where sampled symbols are defined; imports a large chat export beside hooks.

The large tree is the sources of four crates that pmb depends on. The symbols are sampled by a regular
expression, not by pmb's parser.
"""

import argparse
import json
import random
import re
import shutil
import subprocess
import time
import zipfile
from collections import defaultdict
from pathlib import Path

from rig import BINARY, ROOT, Home, percent, read_lines

CRATES = ("tantivy", "regex-automata", "gix", "rustls")
DEFINITION = re.compile(r"^\s*(?:pub(?:\([\w ]+\))? )?(?:const |async |unsafe )*(?:fn|struct|enum|trait) (\w+)")


def score_tree(name: str, home: Home) -> None:
    folder, places = home.project(name), defaultdict(set)
    for file in sorted(folder.rglob("*.rs")):
        for number, line in enumerate(file.read_text().splitlines(), 1):
            if found := DEFINITION.match(line):
                places[found[1]].add(f"{file.relative_to(folder)}:{number}")
    times = []
    for _ in range(2):
        start = time.perf_counter()
        done = home.json("index", "project", project=name)
        times.append(time.perf_counter() - start)
        home.run("warmup")

    def is_found(symbol: str) -> bool:
        hits = home.json("recall", "-k", "3", f"where is {symbol} defined", project=name)["results"]
        return any(hit.get("cite") in places[symbol] for hit in hits)

    share = percent(map(is_found, random.Random(1).sample(sorted(places), 50)))
    size = f"{done['n_files_seen']} files, {home.json('stats')['memories']} memories"
    print(f"{name}: {size}; top 3 {share:.0f}%; first run {times[0]:.2f} s, second {times[1]:.3f} s")


def score_trees() -> None:
    home = Home()
    subprocess.run(["git", "clone", "-q", ROOT, home.project("pmb")], check=True)
    score_tree("pmb", home)
    home, listed = Home(), subprocess.check_output(["cargo", "metadata", "--format-version=1", "--locked"], cwd=ROOT)
    for package in json.loads(listed)["packages"]:
        if package["name"] in CRATES:
            shutil.copytree(Path(package["manifest_path"]).parent, home.project("crates") / package["name"])
    score_tree("crates", home)


def write_export(file: Path, size: int) -> None:
    texts, chance = [line["text"] for line in read_lines(ROOT / "fixtures/capture/training.jsonl")], random.Random(2)
    template = json.loads((ROOT / "fixtures/imports/chatgpt.json").read_text())[0]
    with (
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("conversations.json", "w", force_zip64=True) as out,
    ):
        written = out.write(b"[")
        while written < size:
            for node in ("a-ask", "a-answer", "a-ask2", "a-second"):
                template["mapping"][node]["message"]["content"]["parts"] = [" ".join(chance.sample(texts, 20))]
            written += out.write(json.dumps({**template, "conversation_id": str(written)}).encode() + b",")
        out.write(json.dumps(template).encode() + b"]")


def time_export(megabytes: int) -> None:
    home = Home()
    home.run("learn", "Use pnpm, never npm", project="shop")
    write_export(home.root / "export.zip", megabytes << 20)
    command, start = ["time", "-f", "%M", str(BINARY), "import", str(home.root / "export.zip")], time.perf_counter()
    times: list[float] = []
    shown: list[bool] = []
    with subprocess.Popen(command, env=home.env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as importer:
        while importer.poll() is None:
            prompt = {"session_id": str(len(shown)), "cwd": str(home.project("shop")), "prompt": "add lodash with npm"}
            began = time.perf_counter()
            reply = subprocess.check_output(
                [BINARY, "hook", "auto-recall"], env=home.env, input=json.dumps(prompt).encode()
            )
            times.append(1000 * (time.perf_counter() - began))
            shown.append(b"Use pnpm" in reply)
            time.sleep(0.5)
        report, peak = importer.communicate()
    print(f"{report.strip()} {time.perf_counter() - start:.0f} s, peak {int(peak.split()[-1]) >> 10} MB")
    median = sorted(times)[len(times) // 2]
    print(
        f"{len(times)} prompts meanwhile: median {median:.0f} ms, most {max(times):.0f} ms, {percent(shown):.0f}% right"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("trees", "export"))
    parser.add_argument("--megabytes", type=int, default=1024)
    options = parser.parse_args()
    if options.only != "export":
        score_trees()
    if options.only != "trees":
        time_export(options.megabytes)


if __name__ == "__main__":
    main()

"""Writes build/hot-code.ld, so that the linker puts the functions that hooks run side by side. Needs valgrind and nm.

Run it before a release. A stale list only costs page faults.
"""

import json
import re
import subprocess
from collections import Counter
from pathlib import Path

from rig import BINARY, ROOT

from hooks import Subject, sample_prompts, stocked_home, turn

# The shortest hooks come first, since each also runs most of what those before it run.
ORDER = ["trivial", "tool call", "guard", "failure", "pass", "session start", "stop", "prompt"]
# valgrind lacks AVX-512, so it does not see those kernels.
UNSEEN = ["_ZN3pmb5embed6kernel*", "_ZN9rten_simd8dispatch*"]
# A name with more code than this under it is a generic one, of which hooks run few instances.
BROAD_BYTES = 6000
# Such a name still stands in for an instance whose hash has changed, unless it has more code than this.
USELESS_BYTES = 60_000


def without_hashes(symbol: str) -> str:
    """A pattern that outlives a change of compiler or dependencies."""
    return re.sub(r"(?<=Cs)[0-9A-Za-z]{10,11}_", "*", re.sub(r"17h[0-9a-f]{16}E.*", "17h*", symbol))


def functions_run(subject: Subject, command: str, payload: str) -> set[str]:
    trace: Path = subject.home.root / "trace"
    tool = f"valgrind --tool=callgrind --demangle=no --compress-strings=no --callgrind-out-file={trace}.%p"
    subprocess.run(
        f"{tool} {command}", shell=True, env=subject.home.env, input=payload.encode(), capture_output=True, check=True
    )
    found: set[str] = set()
    for file in trace.parent.glob("trace.*"):
        found.update(re.findall(r"^fn=([^'\n]+)", file.read_text(), re.MULTILINE))
        file.unlink()
    return found


def unlikely_functions() -> set[str]:
    """The compiler takes some functions for unlikely that every hook runs, such as those that grow a list."""
    standard = Path(subprocess.check_output(["rustc", "--print", "target-libdir"], text=True).strip())
    libraries = [*BINARY.parent.glob("deps/*.rlib"), *standard.glob("*.rlib")]
    section = re.compile(rb"\.text\.unlikely\.([\w$.]+)\0")
    return {name.decode() for library in libraries for name in section.findall(library.read_bytes())}


def main() -> None:
    home = stocked_home(2000)
    home.run("config", "set", "hooks.deadline_ms", "4000")
    subject = Subject(home, [])
    subprocess.run(["git", "init", "-q", subject.folder], check=True)
    listed = subprocess.check_output(["nm", "--size-sort", BINARY], text=True).splitlines()
    sizes = {name: int(size, 16) for size, kind, name in map(str.split, listed) if kind in "tTW"}
    breadth: Counter[str] = Counter()
    for name, size in sizes.items():
        breadth[without_hashes(name)] += size

    unlikely = unlikely_functions()
    ranked: set[tuple[int, str]] = set()
    english, other = sample_prompts()
    subject.play(english[0], other[0], weigh=False)
    # Each turn is a session of its own, so that its start is told of the one before.
    calls = [(f"session-{n}", *call) for n in (1, 2) for call in turn(subject.folder, english[n], other[n])]
    for session, label, event, fields in calls:
        rank = next(rank for rank, start in enumerate(ORDER) if label.startswith(start))
        payload = json.dumps({"session_id": session, "cwd": str(subject.folder), "hook_event_name": event, **fields})
        for name in functions_run(subject, subject.hooks[event][0]["hooks"][0]["command"], payload) & sizes.keys():
            pattern = without_hashes(name)
            prefix = ".text.unlikely." if name in unlikely else ".text."
            if breadth[pattern] <= sizes[name] + BROAD_BYTES:
                ranked.add((rank, prefix + re.sub(r"\.llvm\.\d+$", "*", pattern)))
                continue
            ranked.add((rank, prefix + re.sub(r"\.llvm\.\d+$", "", name) + "*"))
            if breadth[pattern] <= USELESS_BYTES:
                ranked.add((len(ORDER) + rank, prefix + pattern))
    ranked |= {(len(ORDER) - 1, f".text.{pattern}") for pattern in UNSEEN}
    lines = [f"*({section})\n" for section in dict.fromkeys(section for _, section in sorted(ranked))]
    head = "/* Written by benches/hot_code.py. */\nSECTIONS { .text.hooks : {\n*crt*.o(.text)\n"
    (ROOT / "build/hot-code.ld").write_text(f"{head}{''.join(lines)}}} }} INSERT BEFORE .text;\n")
    print(len(lines), "patterns")


if __name__ == "__main__":
    main()

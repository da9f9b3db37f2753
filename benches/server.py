"""Times the tools of a warm MCP server, and pmb-ai's `recall` on the same memories in the same run."""

import argparse
import json
import statistics
import subprocess
import time
from collections import defaultdict
from pathlib import Path

from rig import BINARY, SETS, Home, Json, read_lines, routine

from hooks import HELLO, NOTES, PROJECT


class Server:
    def __init__(self, command: list[str], home: Home) -> None:
        self.home, pipe, folder = home, subprocess.PIPE, home.project(PROJECT)
        self.process = subprocess.Popen(
            command, cwd=folder, env=home.env, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True
        )
        self.round_trips: dict[str, list[float]] = defaultdict(list)
        self.own_times: dict[str, list[float]] = defaultdict(list)
        self.request("initialize", HELLO)
        self.send({"method": "notifications/initialized"})

    def send(self, message: Json) -> None:
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.process.stdin, flush=True)

    def request(self, method: str, params: Json) -> Json:
        assert self.process.stdout
        self.send({"id": 1, "method": method, "params": params})
        result: Json = next(reply for reply in map(json.loads, self.process.stdout) if "id" in reply)["result"]
        return result

    def call(self, tool: str, **arguments: object) -> Json:
        start = time.perf_counter()
        result = self.request("tools/call", {"name": tool, "arguments": arguments})
        self.round_trips[tool].append(1000 * (time.perf_counter() - start))
        self.own_times[tool].append(result.get("_meta", {}).get("pmb/elapsed_ms", 0))
        assert not result.get("isError"), result
        answer: Json = result["structuredContent"]
        return answer


def pmb_ai(program: Path, memories: list[Json]) -> Server:
    home = Home()
    home.env["HF_HOME"] = str(Path.home() / ".cache/huggingface")
    notes = home.root / "notes.md"
    notes.write_text("".join(f"# Note {n}\n{memory['text']}\n\n" for n, memory in enumerate(memories)))
    for args in (["warmup"], ["import", "markdown", str(notes)], ["reindex"]):
        subprocess.run([program, *args], cwd=home.project(PROJECT), env=home.env, capture_output=True, check=True)
    server = Server([str(program.with_name("pmb-mcp"))], home)
    time.sleep(45)  # Its model loads after it has answered.
    return server


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memories", type=int, default=10_000)
    parser.add_argument("--pmb-ai", type=Path, help="the `pmb` program of an installed pmb-ai")
    options = parser.parse_args()

    memories = NOTES + list(routine(NOTES, options.memories - len(NOTES), [PROJECT]))
    prompts = [p["prompt"] for p in read_lines(SETS[0] / "prompts.jsonl") if p["class"] not in ("trivial", "long")]
    home = Home()
    home.load(memories)
    ours = Server([str(BINARY), "mcp"], home)
    peers = [pmb_ai(options.pmb_ai, memories)] if options.pmb_ai else []
    # Each query is new to both, so that neither answers from a cache.
    for prompt in prompts[:100]:
        ours.call("prepare", message=prompt)
        for server in (ours, *peers):
            server.call("recall", query=prompt)
    for server in (ours, *peers):
        print("memories:", server.call("recall", query="count")["n_total_in_workspace"])
    for n, prompt in enumerate(prompts[:100]):
        ours.call("record_batch", items=[{"type": "fact", "content": f"Question {n} was: {prompt}"}])
    print("| | in the server | round trip |")
    for name, server in zip(("pmb", "pmb-ai"), (ours, *peers), strict=False):
        server.process.terminate()
        for tool, times in server.round_trips.items():
            own, whole = (statistics.median(each) for each in (server.own_times[tool], times))
            print(f"| {name} `{tool}` | {own:.2f} | {whole:.2f} |")


if __name__ == "__main__":
    main()

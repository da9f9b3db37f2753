"""Holds clients on the team server, and times sync through a real S3 server. Needs `weed` of SeaweedFS."""

import argparse
import http.client
import json
import random
import socket
import statistics
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress

from rig import BINARY, SETS, Home, read_lines, routine

NOTES = read_lines(SETS[0] / "memories.jsonl")
PROMPTS = [prompt["prompt"][:300] for prompt in read_lines(SETS[0] / "prompts.jsonl")]
KEYS = {"PMB_SYNC_KEY": "only for this run", "AWS_ACCESS_KEY_ID": "bench", "AWS_SECRET_ACCESS_KEY": "only-for-this-run"}


@contextmanager
def running(command: list[str], home: Home) -> Iterator[subprocess.Popen[str]]:
    pipe, quiet = subprocess.PIPE, subprocess.DEVNULL
    with subprocess.Popen(command, cwd=home.root, env=home.env, stdout=pipe, stderr=quiet, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def load(clients: int, seconds: int) -> None:
    """Each client makes two calls a second: three searches to one write."""
    home = Home()
    home.load(routine(NOTES, 2000, ["shop"]))
    tokens = [home.json("token", "create", f"client{n}", "--write", "shop")["token"] for n in range(clients)]
    times: dict[str, list[float]] = {"recall": [], "record_fact": []}
    acknowledged, errors = [], []

    def work(address: str, client: int) -> None:
        connection, chance = http.client.HTTPConnection(address, timeout=30), random.Random(client)
        headers = {"authorization": f"Bearer {tokens[client]}", "x-pmb-project": "shop"}
        end = time.monotonic() + seconds
        while (start := time.monotonic()) < end:
            fact = f"Client {client} measured {chance.getrandbits(40)} requests."
            writes = chance.random() < 0.25
            tool, body = ("record_fact", {"fact": fact}) if writes else ("recall", {"query": chance.choice(PROMPTS)})
            connection.request("POST", f"/api/{tool}", json.dumps(body).encode(), headers)
            reply = connection.getresponse()
            text = reply.read()
            times[tool].append(1000 * (time.monotonic() - start))
            if reply.status != 200:
                errors.append(text)
            elif writes:
                acknowledged.append(fact)
            time.sleep(max(0, start + chance.random() - time.monotonic()))

    with running([str(BINARY), "serve", "--http", "127.0.0.1:0"], home) as server, ThreadPoolExecutor(clients) as pool:
        assert server.stdout
        address = server.stdout.readline().split("//")[1].strip().split("/")[0]
        list(pool.map(work, [address] * clients, range(clients)))
    stored = {json.loads(line).get("text") for line in home.run("export", "--format", "jsonl").splitlines()}
    for tool, each in times.items():
        marks = statistics.quantiles(each, n=100)
        print(f"{tool}: {len(each)} calls, median {marks[49]:.0f} ms, 99th percentile {marks[98]:.0f} ms")
    missing = set(acknowledged) - stored
    print(f"{len(errors)} errors; {len(missing)} of {len(acknowledged)} acknowledged writes missing after a kill")
    assert not errors and not missing, errors[:3]


@contextmanager
def bucket() -> Iterator[str]:
    with ExitStack() as stack:
        ports = [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(8)]
    names = [f"-{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
    flags = "-dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -s3 -s3.port.iceberg=0 -master.telemetry=false -volume.max=50"
    home = Home(None)
    home.env |= KEYS
    with running(["weed", "server", *flags.split(), *(f"{n}={p}" for n, p in zip(names, ports, strict=True))], home):
        for _ in range(120):
            time.sleep(0.5)
            with suppress(OSError):
                connection = http.client.HTTPConnection("127.0.0.1", ports[4])
                connection.request("POST", "/buckets/pmb/")
                socket.create_connection(("127.0.0.1", ports[6])).close()
                break
        url = f"http://127.0.0.1:{ports[6]}/pmb"
        home.run("sync", "init", f"{url}/probe")  # The first write waits for the server's volumes.
        yield url


def timed(home: Home, *args: str) -> float:
    start = time.perf_counter()
    home.run(*args)
    return time.perf_counter() - start


def sync(url: str, count: int) -> None:
    """Without models, since each device makes its own vectors afterwards."""
    first, second = Home(None), Home(None)
    for home in (first, second):
        home.env |= KEYS
        home.run("config", "set", "sync.auto", "false")
    first.load(routine(NOTES, count, ["shop"]))
    upload, download = (timed(home, "sync", "init", f"{url}/{count}") for home in (first, second))
    assert second.json("stats")["memories"] == first.json("stats")["memories"]
    second.run("catch-up")
    sends, receives = [], []
    for n in range(15):
        first.run("fact", f"Change {n}.", project="shop")
        sends.append(1000 * timed(first, "sync"))
        receives.append(1000 * timed(second, "sync"))
    send, receive = statistics.median(sends), statistics.median(receives)
    print(f"| {count} | {upload:.1f} s | {download:.1f} s | {send:.0f} ms | {receive:.0f} ms |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clients", type=int, default=50)
    parser.add_argument("--seconds", type=int, default=300)
    parser.add_argument("--memories", type=int, nargs="*", default=[1000, 100_000])
    options = parser.parse_args()

    if options.seconds:
        load(options.clients, options.seconds)
    with bucket() as url:
        print("| memories | first upload | new device | sending one change | receiving it |")
        for count in options.memories:
            sync(url, count)


if __name__ == "__main__":
    main()

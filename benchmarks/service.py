"""The fleet as a service: small files, many clients, memory, and more loaders."""

import asyncio
import itertools
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median, quantiles
from urllib.parse import urlsplit

import aiohttp
import psutil
import uvloop

from benchmarks.bench import Way
from benchmarks.results import at_most, row, versus
from loadbay.devstack.home import SERVICES
from tests.fleet import CALL_LOG

SAMPLE = (CALL_LOG / "sample/call-logs.csv").read_bytes()
NUMBERS = itertools.count(10**8)


async def upload_small_files(bench, clients, keep_going, pause_seconds=0):
    """The seconds that each receipt took. Every file has four new keys."""
    headers = {"X-Api-Key": bench.fleet.admin_key, "Content-Type": "text/csv"}
    waits = []

    async def client(session):
        while keep_going(len(waits)):
            body, started = (
                SAMPLE.replace(b"CDR-10000", b"CDR-%d" % next(NUMBERS)),
                time.perf_counter(),
            )
            async with session.post("/channels/calls", data=body) as answer:
                assert (await answer.json())["rowsAccepted"] == 4
            waits.append(time.perf_counter() - started)
            await asyncio.sleep(pause_seconds)

    async with aiohttp.ClientSession(bench.fleet.url, headers=headers) as session:
        await asyncio.gather(*(client(session) for _ in range(clients)))
    return waits


def small_files(bench):
    bench.deploy("calls")
    uvloop.run(upload_small_files(bench, 50, lambda sent: sent < 1000))  # Warms the broker's JVM.
    waits = uvloop.run(upload_small_files(bench, 1, lambda sent: sent < 200, 0.02))
    yield at_most("Receipt for four rows, median", median(waits) * 1000, 12, "ms")

    bench.fleet.query("TRUNCATE calls")
    started = time.perf_counter()
    sent = len(uvloop.run(upload_small_files(bench, 50, lambda sent: sent < 3000)))
    while bench.fleet.query("SELECT FROM loadbay.batches WHERE finished_at IS NULL"):
        time.sleep(0.02)
    rate = sent / (time.perf_counter() - started)
    assert bench.fleet.query("SELECT count(*) FROM calls")[0][0] == 4 * sent
    yield row("50 clients, four rows a file", f"{rate:.0f} batches/s", "", "", "200/s", rate >= 200)


def tenfold(bench):
    files, large = bench.files, bench.http("calls", bench.files.tenfold)
    restart(bench)
    large.is_slow = True
    took = bench.race({"1M": bench.http("calls", files.csv), "10M": large}, same_rows=False)
    growth = took["10M"] / took["1M"]
    against = f"a tenth of it, {took['1M']:.2f} s"
    yield row(
        "Ten times the rows",
        f"{took['10M']:.1f} s",
        against,
        f"{growth:.1f}×",
        "at most 12×",
        growth <= 12,
    )
    yield peak_memory(bench, "Its largest service, peak resident")

    with ThreadPoolExecutor(1) as thread:
        loading = thread.submit(large.load, large.file)
        waits = uvloop.run(upload_small_files(bench, 1, lambda _: not loading.done(), 0.05))
    loading.result()
    bench.fleet.query("TRUNCATE calls")
    slow = quantiles(waits, n=100, method="inclusive")[98] * 1000
    yield at_most("Receipt for four rows while it loads, 99th percentile", slow, 250, "ms")


def gigabytes(bench):
    for case, name, file in (
        ("1 GB of JSON, its summary at the end", "summed", bench.files.gigabyte_json),
        ("1 GB of XML", "calls", bench.files.gigabyte_xml),
    ):
        way = bench.http(name, file)
        restart(bench)
        way.load(file)
        bench.fleet.query(f"TRUNCATE {name}")
        yield peak_memory(bench, f"{case}: largest service")


def restart(bench):
    """Peak memory is counted from the start of a process."""
    bench.fleet.stack.stop(*SERVICES)
    bench.fleet.up()


def peak_megabytes(bench, service):
    status = Path(f"/proc/{bench.fleet.processes(service)[0].pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def peak_memory(bench, case):
    peak, name = max((peak_megabytes(bench, name), name) for name in SERVICES)
    return row(case, f"{peak:.0f} MB, {name}", target="400 MB", is_met=peak < 400)


def more_loaders(bench):
    fleet, port = bench.fleet, urlsplit(bench.fleet.database_url).port
    command = [sys.executable, Path(__file__).with_name("delay.py"), str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as proxy:
        try:
            url = fleet.database_url.replace(f":{port}/", f":{int(proxy.stdout.readline())}/")
            fleet.up(bench.package("distant"), env={"DISTANT_URL": url})
            one, four = (load_phase_seconds(bench, loaders) for loaders in (1, 4))
        finally:
            proxy.terminate()
            fleet.up("--loaders", 1)
    yield versus("Four loaders, the database 20 ms away: load phase", four, "one loader", one, 2.5)


def load_phase_seconds(bench, loaders):
    bench.fleet.up("--loaders", loaders)
    seconds = []

    def load(path):
        batch_id = bench.send("distant", path)
        answered = time.perf_counter()
        assert bench.fleet.wait(batch_id)["status"] == "loaded"
        seconds.append(time.perf_counter() - answered)

    bench.race({f"{loaders} loaders": Way(load, bench.files.csv, "distant")})
    return median(seconds)


def cpu(bench):
    """A table of its own: where the CPU time of one load goes."""
    way = bench.http("calls", bench.files.csv)
    before = cpu_seconds(bench)
    bench.race({"CSV": way}, same_rows=False)
    spent = {
        name: (seconds - before[name]) / bench.rounds
        for name, seconds in cpu_seconds(bench).items()
    }
    yield f"\n| | {' | '.join(spent)} |\n|---|{'--:|' * len(spent)}"
    yield f"| CPU seconds | {' | '.join(f'{seconds:.2f}' for seconds in spent.values())} |"


def cpu_seconds(bench):
    """User and system time, with that of children, both running and ended."""
    parents = {each.name: psutil.Process(each.pid) for each in bench.fleet.processes()}
    return {
        name: sum(sum(each.cpu_times()[:4]) for each in (parent, *parent.children()))
        for name, parent in parents.items()
    }

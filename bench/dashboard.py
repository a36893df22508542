"""The dashboard and the API, with a large run and a long history."""

from __future__ import annotations

import gzip
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

from harness import MUSTER, Figure, lab, seconds, timed
from workloads import run, trivial


def copies(count: int) -> list[str]:
    return ["--remote", "--quiet", "--matrix", "copy=" + ",".join(map(str, range(count))), "--env-only", "copy"]


def bench_large_run(folder: Path) -> Iterator[Figure]:
    here = trivial(folder, 10_000)
    with lab(folder / "lab", 2) as remote:
        run(here, remote.env, *copies(10))
        opening, search = remote.time_in_browser("speed.mjs")
    yield Figure("A run of 100,000 tests is usable", seconds(opening), "", "", "≤ 1 s", opening <= 1)
    yield Figure("Its slowest search", seconds(search), "", "", "≤ 100 ms", search <= 0.1)
    size = len(gzip.compress((MUSTER.parent / "embedded" / "dashboard.inc").read_bytes())) / 1024
    yield Figure("The dashboard, compressed", f"{size:.0f} KiB", "", "", "≤ 150 KiB", size <= 150)


def bench_api(folder: Path) -> Iterator[Figure]:
    here = trivial(folder, 10_000)
    with lab(folder / "lab", 2) as remote:
        for _ in range(500):
            run(here, remote.env, "--remote", "--quiet")
        get = remote.api()

        def took(path: str) -> float:
            began = time.perf_counter()
            get(path)
            return time.perf_counter() - began

        history = remote.history_path("Suite42.Test4242")
        (here / "muster.toml").write_text('[[test]]\nname = "tick"\ncommand = ["sleep", "0.01"]')
        timed([MUSTER, "run", "--remote", "--detach", "--repeat", "20000"], here, remote.env)
        paths = [
            "runs?limit=50",
            "runs/250",
            "runs/250/log",
            "runs/last/log",
            "agents",
            "tests/slow",
            "metrics",
            history,
        ]
        p95 = {path: statistics.quantiles([took(path) for _ in range(60)], n=20)[-1] for path in paths}
    worst = max(paths, key=p95.__getitem__)
    workload = "API reads at p95, with 5,000,000 results and a live run"
    yield Figure(
        workload,
        f"{seconds(p95[worst])} for the slowest, `{worst.split('?')[0]}`",
        "",
        "",
        "≤ 50 ms",
        p95[worst] <= 0.05,
    )

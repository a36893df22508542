"""GoogleTest programs, locally and through a controller."""

from __future__ import annotations

import json
import os
import random
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness import MUSTER, Figure, environment, heavy_tail, lab, medians, resident_mib, seconds, timed
from workloads import run, sleeping, trivial


def against(workload: str, ours: float, peer: str, theirs: float, at_most: float) -> Figure:
    ratio = ours / theirs
    return Figure(
        workload, seconds(ours), f"{peer} {seconds(theirs)}", f"{ratio:.3g}", f"≤ {at_most:g}", ratio <= at_most
    )


def bench_trivial(folder: Path) -> Iterator[Figure]:
    here = trivial(folder, 10_000)
    env = environment(folder / "home")
    with lab(folder / "lab", 2) as remote:
        bare, local, far = medians(
            partial(timed, ["./suite"], here),
            partial(run, here, env, "-j2"),
            partial(run, here, remote.env, "--remote"),
            rounds=7,
        )
    yield against("10,000 trivial cases, `-j2`", local, "the bare program", bare, 8)
    yield against("The same on two agents", far, "the bare program", bare, 15)


def bench_isolated(folder: Path) -> Iterator[Figure]:
    here = trivial(folder, 10_000)
    env = environment(folder / "home")
    ctest = timed(["ctest", "-j2"], here)
    yield against(
        "10,000 trivial cases, sharing processes (ctest does not)", run(here, env, "-j2"), "`ctest -j2`", ctest, 0.01
    )
    isolated = run(here, env, "-j2", "--isolate", "test")
    yield against("The same with `--isolate test`", isolated, "`ctest -j2`", ctest, 0.667)


def bench_many_agents(folder: Path) -> Iterator[Figure]:
    generator = random.Random(1)
    durations = [generator.uniform(0.5, 1.5) for _ in range(1000)]
    here = sleeping(folder, durations)
    with lab(folder / "lab", 25) as remote:
        took, ideal = run(here, remote.env, "--remote"), sum(durations) / 25
    workload = "1,000 tests of 0.5-1.5 s on 25 agents, no history"
    yield Figure(
        workload, seconds(took), f"ideal {seconds(ideal)}", f"{ideal / took:.1%}", "≥ 96%", ideal / took >= 0.96
    )


def bench_heavy_tail(folder: Path) -> Iterator[Figure]:
    here = sleeping(folder, heavy_tail())
    contenders = partial(run, here, environment(folder / "home"), "-j16"), partial(timed, ["ctest", "-j16"], here)
    medians(*contenders, rounds=1)
    ours, ctest = medians(*contenders)
    yield against("Heavy tail, 16 slots, with history", ours, "the lower bound", 3.75, 1.08)
    yield against("The same", ours, "`ctest -j16`", ctest, 1)


def bench_batching(folder: Path) -> Iterator[Figure]:
    env = environment(folder / "home")
    here = sleeping(folder, [0.04] * 400, start_up_s=0.2)
    yield against("400 tests of 40 ms, 200 ms to start, 8 slots, no history", run(here, env, "-j8"), "expected", 3, 1.1)
    here = sleeping(folder, [0.01] * 100 + [3] * 4 + [0.01] * 100)
    yield against(
        "Four 3 s tests among 200 of 10 ms, 4 slots, no history", run(here, env, "-j4"), "in one batch", 12, 0.5
    )
    yield against("The same with history", run(here, env, "-j4"), "expected", 3.6, 1.05)


def bench_latency(folder: Path) -> Iterator[Figure]:
    here = trivial(folder, 1)
    with lab(folder / "lab", 1) as remote:
        local, far = medians(
            partial(run, here, environment(folder / "home")), partial(run, here, remote.env, "--remote"), rounds=21
        )
        time.sleep(2)
        idle = resident_mib(remote.agents[0].pid)
    yield against("One trivial test, start to exit", local, "the limit", 0.05, 1)
    yield against("The same on an agent", far, "the limit", 0.1, 1)
    yield Figure("An idle agent's memory, after those runs", f"{idle:.1f} MiB", "", "", "≤ 15 MiB", idle <= 15)


def bench_large_tree(folder: Path) -> Iterator[Figure]:
    here = trivial(folder, 1)
    for number in range(20_000):
        path = here / "data" / str(number // 100) / f"{number}.bin"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(os.urandom((1 << 30) // 20_000))

    with lab(folder / "lab", 1) as remote:

        def until_first_test() -> float:
            began = time.time()
            timed([MUSTER, "run", "--remote", "suite", "--files", "data/**", "--report", "r.json"], here, remote.env)
            return float(json.loads((here / "r.json").read_text())["tests"][0]["started_at"]) - began

        first = until_first_test()
        (again,) = medians(until_first_test)
        if "Sent" in (folder / "last-output.txt").read_text():
            raise RuntimeError("content was sent again")
    workload = "20,000 unchanged files, 1 GiB: until the first test"
    yield Figure(
        workload, seconds(again), f"the first time {seconds(first)}", f"{again / first:.2g}", "≤ 1 s", again <= 1
    )

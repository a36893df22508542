"""Agents on demand, and many real ones."""

from __future__ import annotations

import random
import shutil
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

from harness import MUSTER, Figure, Lab, lab, seconds, timed
from isolation import Namespace, Nomad, pool_table
from workloads import run, sleeping


def bench_first_test(folder: Path) -> Iterator[Figure]:
    shutil.rmtree(folder)
    here, data = folder / "project", folder / "lab" / "controller"
    here.mkdir(parents=True)
    data.mkdir(parents=True)
    (here / "muster.toml").write_text(f'[[test]]\nname = "first"\ncommand = ["touch", "{folder}/started"]\n')
    space = Namespace(folder / "engine")
    try:
        nomad = Nomad(space)
        pool = {"name": "cloud", "max": 1, "idle": "100ms", "command": [str(MUSTER), "agent"], **nomad.pool_settings()}
        (data / "controller.toml").write_text(pool_table(pool))
        remote = Lab(folder / "lab", prefix=space.prefix)
        space.servers["controller"] = remote.controller

        def time_to_first_test() -> float:
            space.wait_until(lambda: not nomad.get("jobs"))
            submitted = time.time()
            timed([*space.prefix, MUSTER, "run", "--remote"], here, remote.env)
            return (folder / "started").stat().st_mtime - submitted

        times = [time_to_first_test() for _ in range(5)]
    finally:
        space.close()
    yield Figure(
        "From `muster run` to the first test, on an empty Nomad pool",
        seconds(statistics.median(times)),
        f"the slowest of five {seconds(max(times))}",
        "",
        "≤ 3 s",
        max(times) <= 3,
    )


def bench_many_agents(folder: Path) -> Iterator[Figure]:
    agents = 99
    generator = random.Random(1)
    durations = [generator.uniform(0.5, 1.5) for _ in range(40 * agents)]
    here = sleeping(folder, durations)
    with lab(folder / "lab", agents) as remote:
        took = run(here, remote.env, "--remote")
    ideal = sum(durations) / agents
    yield Figure(
        f"{len(durations):,} tests of 0.5-1.5 s on {agents} agent processes, no history",
        seconds(took),
        f"ideal {seconds(ideal)}",
        f"{ideal / took:.1%}",
        "≥ 90%",
        ideal / took >= 0.9,
    )

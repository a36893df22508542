"""Slicing modes, and the controller at size."""

from __future__ import annotations

import os
import subprocess
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness import Figure, heavy_tail, lab, medians, resident_mib, seconds
from workloads import run, sleeping, tool, trivial


def bench_slicing(folder: Path) -> Iterator[Figure]:
    modes = ("auto", "time", "count", "bucket", "assembly")
    for shuffle in (1, 2, 3):
        here = sleeping(folder, heavy_tail(shuffle))
        with lab(folder / "lab", 16) as remote:
            run(here, remote.env, "--remote")
            auto, by_time, *others = (partial(run, here, remote.env, "--remote", "--slice", mode) for mode in modes)
            # The first two are close, so they take turns.
            took = dict(zip(modes, [*medians(auto, by_time, rounds=5), *(other() for other in others)]))
        ours = took.pop("auto")
        yield Figure(
            f"Heavy tail on 16 agents, with history, shuffle {shuffle}",
            f"`auto` {seconds(ours)}",
            ", ".join(f"`{mode}` {seconds(value)}" for mode, value in took.items()),
            ", ".join(f"{ours / value:.3f}" for value in took.values()),
            "each < 1",
            ours < min(took.values()),
        )


def bench_core(folder: Path) -> Iterator[Figure]:
    cpu_s = float(subprocess.check_output([tool("core")], cwd=folder))
    yield Figure(
        "The core alone: 1,000,000 tests, 1,000 agents, 50 classes", f"{cpu_s:.2f} CPU s", "", "", "≤ 5", cpu_s <= 5
    )


def bench_million(folder: Path) -> Iterator[Figure]:
    def measure(copies: int) -> tuple[float, float]:
        here = trivial(folder, 10_000)
        matrix = "copy=" + ",".join(map(str, range(copies)))
        with lab(folder / "lab", 2) as remote:
            took = run(here, remote.env, "--remote", "--quiet", "--matrix", matrix, "--env-only", "copy")
            return took, resident_mib(remote.controller.pid, peak=True)

    (small, _), (large, peak) = measure(10), measure(100)
    rate = 1_000_000 / large
    yield Figure("Results run and committed, two agents", f"{rate:,.0f} a second", "", "", "≥ 25,000", rate >= 25_000)
    ratio = large / small
    yield Figure(
        "1,000,000 tests", seconds(large), f"100,000 tests {seconds(small)}", f"{ratio:.1f}", "≤ 12", ratio <= 12
    )
    yield Figure("The controller's peak memory for them", f"{peak:.0f} MiB", "", "", "≤ 1 GiB", peak <= 1024)


def bench_connections(folder: Path) -> Iterator[Figure]:
    trivial(folder, 1)
    with lab(folder / "lab", 0) as remote:
        command = [str(tool("crowd")), "1000", str(folder / "crowd"), remote.token("agent")]
        remote.agents.append(subprocess.Popen(command, env={"PATH": ""}))
        remote.wait_for_agents(1000)
        held = resident_mib(remote.controller.pid)
        remote.controller.kill()
        remote.controller.wait()
        began = time.monotonic()
        remote.start_controller()
        remote.wait_for_agents(1000)
        back = time.monotonic() - began
    yield Figure("A controller's memory with 1,000 agents", f"{held:.0f} MiB", "", "", "≤ 200 MiB", held <= 200)
    yield Figure("All 1,000 back after it is killed", seconds(back), "", "", "≤ 20 s", back <= 20)


def bench_endurance(folder: Path) -> Iterator[Figure]:
    here = trivial(folder, 1)
    with lab(folder / "lab", 1) as remote:

        def footprint_after(runs: int) -> tuple[float, int]:
            for _ in range(runs):
                run(here, remote.env, "--remote")
            time.sleep(2)
            pids = remote.controller.pid, remote.agents[0].pid
            return sum(map(resident_mib, pids)), sum(len(os.listdir(f"/proc/{pid}/fd")) for pid in pids)

        (early_mib, early_files), (late_mib, late_files) = footprint_after(100), footprint_after(900)
    yield Figure(
        "Controller and agent after 1,000 runs",
        f"{late_mib:.1f} MiB, {late_files} descriptors",
        f"after 100: {early_mib:.1f} MiB, {early_files}",
        f"{late_mib / early_mib:.2f}",
        "≤ 1.1, none more",
        late_mib <= 1.1 * early_mib and late_files <= early_files,
    )

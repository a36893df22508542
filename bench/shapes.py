"""Suites of awkward shapes, at a usual size and at ten times that; and a controller that is far away."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from harness import MUSTER, Figure, environment, lab, seconds, tenfold, timed
from slow_link import slow_link
from workloads import shaped


def many_sources(folder: Path, scale: int) -> Path:
    here = shaped(folder, tests=3)
    for number in range(100 * scale):
        os.link(here / "suite", here / f"suite_{number}")
    (here / "muster.toml").write_text('[[suite]]\ntarget = "suite_*"\nfiles = ["shape"]')
    return here


def many_commands(folder: Path, scale: int) -> Path:
    here = shaped(folder, tests=1)
    tests = (f'[[test]]\nname = "t{number}"\ncommand = ["true"]\n' for number in range(200 * scale))
    (here / "muster.toml").write_text("".join(tests))
    return here


def many_files(folder: Path, scale: int) -> Path:
    here = shaped(folder, tests=10)
    for number in range(1000 * scale):
        path = here / "data" / str(number // 100) / f"{number}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(os.urandom(200))
    (here / "muster.toml").write_text('[[suite]]\ntarget = "suite"\nfiles = ["shape", "data/**"]')
    return here


SHAPES: dict[str, Callable[[Path, int], Path]] = {
    "100 programs of 3 tests": many_sources,
    "200 commands": many_commands,
    "1,000 new files to ship": many_files,
    "One program of 10,000 tests": lambda folder, scale: shaped(folder, tests=10_000 * scale),
    "2,000 names of 200 characters": lambda folder, scale: shaped(folder, tests=2000, name_length=200 * scale),
    "200 tests that print 200 KB each": lambda folder, scale: shaped(folder, tests=200, lines=2000 * scale),
    "1,000 failing tests": lambda folder, scale: shaped(folder, tests=1000 * scale, failing=True),
}


def first_run(folder: Path, shape: str, scale: int, remote: bool) -> float:
    here = SHAPES[shape](folder, scale)
    command = [MUSTER, "run", "--report", "report.xml"]
    status = int("failing" in shape)
    if not remote:
        return timed([*command, "-j2"], here, environment(folder / "home"), status)
    with lab(folder / "lab", 2) as far:
        return timed([*command, "--remote"], here, far.env, status)


def bench_shapes(folder: Path) -> Iterator[Figure]:
    for shape in SHAPES:
        for remote in (False, True):
            usual, large = (first_run(folder, shape, scale, remote) for scale in (1, 10))
            yield tenfold(f"{shape}, {'on two agents' if remote else 'locally'}", usual, large)


def bench_slow_link(folder: Path) -> Iterator[Figure]:
    def run_through(shape: str, round_trip_s: float) -> float:
        here = SHAPES[shape](folder, 1)
        with lab(folder / "lab", 0) as far, slow_link(far.address, round_trip_s) as address:
            far.add_agents(2, token=far.token("agent", "--address", address))
            env = {**far.env, "MUSTER_TOKEN": far.token("user", "--address", address)}
            return timed([MUSTER, "run", "--remote"], here, env)

    for shape in list(SHAPES)[:4]:
        near, far = run_through(shape, 0), run_through(shape, 0.05)
        trips = (far - near) / 0.05
        workload = f"{shape}, 50 ms from client and agents"
        most = 30 if SHAPES[shape] is many_sources else 50
        yield Figure(
            workload, seconds(far), f"no delay {seconds(near)}", f"{trips:.0f} round trips", f"≤ {most}", trips <= most
        )

"""Runs a built project under its own runner and under Muster, and compares the two."""

from __future__ import annotations

import argparse
import ctypes
import os
import resource
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from parity.cmake import CTest
from parity.dotnet import DotnetTest
from parity.lab import lab
from parity.languages import CargoTest, GoTest, Jest, Playwright, Vitest
from parity.native import NativeRunner, Outcomes
from parity.python import Pytest

RUNNERS: list[type[NativeRunner]] = [DotnetTest, GoTest, CargoTest, Jest, Vitest, Playwright, CTest, Pytest]
MUSTER = os.environ.get("MUSTER_PROGRAM", str(Path(__file__).resolve().parents[3] / "build" / "release" / "muster"))
MOST_DIFFERENCES_SHOWN = 20
PR_SET_CHILD_SUBREAPER = 36


@dataclass
class Measurement:
    label: str
    status: int
    wall_s: float
    cpu_s: float
    outcomes: Outcomes
    output: str


def cpu_of_children_s() -> float:
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0] != 0:
            pass
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(
    label: str,
    command: Callable[[Path], list[str]],
    read: Callable[[Path], Outcomes],
    folder: Path,
    environment: dict[str, str],
) -> Measurement:
    with tempfile.TemporaryDirectory() as reports, tempfile.TemporaryFile("w+", errors="replace") as log:
        words = command(Path(reports))
        cpu_before_s, began = cpu_of_children_s(), time.perf_counter()
        status = subprocess.call(words, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        wall_s = time.perf_counter() - began
        log.seek(0)
        output = log.read()
        outcomes = read(Path(reports)) if any(Path(reports).iterdir()) else Outcomes()
    if not outcomes:
        raise SystemExit(f"{label} reported no tests, and exited with {status}:\n{output[-4000:]}")
    return Measurement(label, status, wall_s, cpu_of_children_s() - cpu_before_s, outcomes, output)


def show(run: Measurement, native: Measurement, with_cpu: bool = True) -> bool:
    """Prints a run's line and how it differs. True if it gave the native answer."""
    tests = sum(run.outcomes.values())
    cpu = f", CPU {run.cpu_s:.2f} s ({run.cpu_s / native.cpu_s:.2f}x)" if with_cpu else ""
    print(f"{run.label}: {tests} tests, exit {run.status}, {run.wall_s:.2f} s ({run.wall_s / native.wall_s:.2f}x){cpu}")
    for where, surplus in ((native.label, native.outcomes - run.outcomes), (run.label, run.outcomes - native.outcomes)):
        for (name, outcome), count in sorted(surplus.items())[:MOST_DIFFERENCES_SHOWN]:
            print(f"  only under {where}: {outcome} {name}" + (f" ({count} times)" if count > 1 else ""))
        if len(surplus) > MOST_DIFFERENCES_SHOWN:
            print(f"  and {len(surplus) - MOST_DIFFERENCES_SHOWN} more")
    same_verdict = (run.status == 0) == (native.status == 0)
    if not same_verdict:
        print(f"  the exit status differs:\n{run.output[-2000:]}")
    sys.stdout.flush()
    return same_verdict and run.outcomes == native.outcomes


def stem_of(name: str) -> str:
    return name.partition("[")[0]


def steady_names(natives: list[Measurement], runs: list[Measurement]) -> None:
    """Drops the parameters of the tests whose names differ between two native runs, as when they hold the time."""
    first, *others = ({name for name, _ in native.outcomes} for native in natives)
    changing = {stem_of(name) for other in others for name in first ^ other}
    for stem in sorted(changing):
        print(f"compared without its parameters, which change from run to run: {stem}")
    for run in (*natives, *runs):
        results = run.outcomes.elements()
        run.outcomes = Outcomes((stem_of(name) if stem_of(name) in changing else name, end) for name, end in results)


def compare(
    runner: NativeRunner, rounds: int, agents: int, far: bool, muster_options: list[str], scratch: Path
) -> bool:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("MUSTER_")}
    environment["MUSTER_HOME"] = str(scratch / "home")

    def under_muster(label: str, variables: dict[str, str], *more: str) -> Measurement:
        def command(reports: Path) -> list[str]:
            return [MUSTER, "run", *more, *runner.muster_arguments(reports), *muster_options]

        return measure(label, command, runner.muster_outcomes, runner.folder, variables)

    natives, runs = [], []
    for turn in range(rounds):
        natives.append(measure(runner.name, runner.whole_command, runner.outcomes, runner.folder, environment))
        runs.append(under_muster("Muster, repeat" if turn else "Muster, first run", environment))
    if agents > 0:
        with lab(MUSTER, agents, scratch, environment, runner.folder if far else None) as user:
            runs.append(under_muster(f"Muster, {agents} agents", user, "--remote"))
    steady_names(natives, runs)
    native = min(natives, key=lambda run: run.wall_s)
    same = [show(run, native, with_cpu=number <= rounds) for number, run in enumerate([native, *runs])]
    return all(same)


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="scripts/parity", description=__doc__, epilog="Options after -- go to Muster."
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--agents", type=int, default=0, help="also run on this many agents of one slot")
    parser.add_argument(
        "--far", action="store_true", help="hide the project's folder and this machine's ports from the agents"
    )
    parser.add_argument("--rounds", type=int, default=2, help="local runs under each runner; the default is 2")
    parser.add_argument("--runner", choices=[kind.name for kind in RUNNERS], help="for a project that has several")
    parser.add_argument("--native", default="", metavar="ARGUMENTS", help="further ones for the project's own runner")
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    options = parser.parse_args(sys.argv[1:split])
    if not options.folder.is_dir() or options.rounds < 1:
        parser.error("give a project's folder, and at least one round")
    runners = (
        kind(options.folder.resolve(), shlex.split(options.native))
        for kind in RUNNERS
        if options.runner in (None, kind.name)
    )
    runner = next((runner for runner in runners if runner.recognises()), None)
    if runner is None:
        parser.error(f"{options.folder} holds no project for {' or '.join(kind.name for kind in RUNNERS)}")
    # The CPU time of a process that outlives its parent would otherwise go uncounted.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    with tempfile.TemporaryDirectory() as scratch:
        same = compare(runner, options.rounds, options.agents, options.far, sys.argv[split + 1 :], Path(scratch))
    print("the same answer" if same else "THE ANSWERS DIFFER")
    return 0 if same else 1


sys.exit(main())

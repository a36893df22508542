"""The timeline's predictions from a run on two agents, beside real runs in a lab that grows."""

from __future__ import annotations

import json
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

from harness import MUSTER, Figure, heavy_tail, lab, seconds, timed
from workloads import sleeping

SIZES = (1, 2, 4, 8)

SLOW_SESSION = """
import time, pytest

@pytest.fixture(scope="session", autouse=True)
def database():
    time.sleep(5)

@pytest.mark.parametrize("number", range(40))
def test_it(number):
    time.sleep(0.1)
"""


def planned(here: Path, plan: str) -> Path:
    here.mkdir(parents=True, exist_ok=True)
    (here / "muster.toml").write_text(plan)
    return here


def sleepers(folder: Path, durations: list[float]) -> Path:
    return planned(sleeping(folder, durations), '[[suite]]\ntarget = "suite"\nfiles = ["times"]')


def slow_session(folder: Path) -> Path:
    here = planned(folder / "project", '[[suite]]\ntarget = "test_shop.py"')
    (here / "test_shop.py").write_text(SLOW_SESSION)
    return here


def locked_commands(folder: Path) -> Path:
    locks = ['lock = "db"'] * 6 + [""] * 18
    tests = (f'[[test]]\nname = "t{n}"\ncommand = ["sleep", "0.3"]\n{lock}\n' for n, lock in enumerate(locks))
    return planned(folder / "project", '[run]\nsetup = "sleep 1"\n' + "".join(tests))


WORKLOADS: dict[str, Callable[[Path], Path]] = {
    "pytest with a session fixture of 5 s": slow_session,
    "300 GoogleTest cases of 5 ms and one of 10 s": lambda folder: sleepers(
        folder, [0.005] * 150 + [10] + [0.005] * 150
    ),
    "Heavy tail at a fifth of its times": lambda folder: sleepers(folder, [time / 5 for time in heavy_tail()]),
    "24 commands, a set-up script and a lock": locked_commands,
}


def bench_predictions(folder: Path) -> Iterator[Figure]:
    for workload, make in WORKLOADS.items():
        shutil.rmtree(folder)
        here = make(folder / "work")
        reals = {}
        with lab(folder / "lab", 0) as remote:
            for agents in SIZES:
                remote.add_agents(agents - len(remote.agents), remote.token("agent"))
                timed([MUSTER, "run", "--remote"], here, remote.env)
                reals[agents] = json.loads(remote.api()("runs/last"))["duration_s"]
            sizes = json.loads(remote.api()(f"runs/{SIZES.index(2) + 1}/prediction"))["sizes"]
        predicted = {size["count"]: size["duration_s"] for size in sizes}
        for agents, real in reals.items():
            ratio, tolerance = predicted[agents] / real, 0.1 if agents == 2 else 0.2
            yield Figure(
                f"{workload}, predicted for {agents}",
                seconds(predicted[agents]),
                f"real {seconds(real)}",
                f"{ratio:.2f}",
                f"1 ± {tolerance}",
                abs(ratio - 1) <= tolerance,
            )

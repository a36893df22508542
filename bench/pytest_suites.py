"""pytest suites under Muster and under xdist."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

from harness import MUSTER, Figure, environment, heavy_tail, medians, seconds, timed

TOOLS = Path(os.environ.get("MUSTER_TOOLS", Path.home() / ".cache" / "muster-tools"))
PYTHONS = {"pytest 7": Path("/usr/bin/python3"), "pytest 9": TOOLS / "pytest9" / "bin" / "python"}
NETWORKX = Path("/usr/lib/python3/dist-packages/networkx")


class Project:
    """Both runners get the same interpreter, and Python's usual bytecode cache."""

    def __init__(self, folder: Path, python: Path) -> None:
        self.folder = folder / "project"
        self.folder.mkdir(exist_ok=True)
        (self.folder / "pytest.ini").write_text("[pytest]\n")
        self.python = python
        self.env = environment(folder / "home", PATH=f"{python.parent}{os.pathsep}{os.environ['PATH']}")
        self.env.pop("PYTHONDONTWRITEBYTECODE", None)
        self.env.pop("VIRTUAL_ENV", None)

    def muster(self, slots: int) -> Callable[[], float]:
        return lambda: timed([MUSTER, "run", "-j", slots], self.folder, self.env)

    def xdist(self, workers: int, mode: str = "load") -> Callable[[], float]:
        command = [self.python, "-m", "pytest", "-q", "-n", workers, "--dist", mode]
        return lambda: timed(command, self.folder, self.env)


def figure(workload: str, muster: float, peer: str, beside: float, target: float) -> Figure:
    ratio = beside / muster
    return Figure(
        workload, seconds(muster), f"{peer} {seconds(beside)}", f"{ratio:.2f}x", f"{target}x", ratio >= target
    )


def installed_pythons() -> dict[str, Path]:
    return {name: python for name, python in PYTHONS.items() if python.exists()}


def trivial(folder: Path, workers: int, target: float) -> Iterator[Figure]:
    for name, python in installed_pythons().items():
        project = Project(folder, python)
        for module in range(50):
            tests = (f"def test_{number}():\n    assert {number} + 1 > {number}\n" for number in range(100))
            (project.folder / f"test_{module}.py").write_text("\n".join(tests))
        project.muster(workers)()
        muster, xdist = medians(project.muster(workers), project.xdist(workers))
        yield figure(f"{name}, 5,000 trivial tests, {workers} workers", muster, "xdist", xdist, target)


def bench_trivial_on_2(folder: Path) -> Iterator[Figure]:
    return trivial(folder, workers=2, target=2)


def bench_trivial_on_8(folder: Path) -> Iterator[Figure]:
    return trivial(folder, workers=8, target=4)


def bench_heavy_tail(folder: Path) -> Iterator[Figure]:
    name, python = installed_pythons().popitem()
    project = Project(folder, python)
    tests = (f"def test_{number}():\n    time.sleep({length:.4f})\n" for number, length in enumerate(heavy_tail()))
    (project.folder / "test_waits.py").write_text("\n".join(["import time\n", *tests]))
    project.muster(16)()
    modes = ["load"] if name == "pytest 7" else ["load", "worksteal"]
    muster, *peers = medians(project.muster(16), *(project.xdist(16, mode) for mode in modes))
    best, mode = min(zip(peers, modes))
    yield figure(f"{name}, heavy tail, 16 workers, with history", muster, f"xdist {mode}", best, 2)


def bench_networkx(folder: Path) -> Iterator[Figure]:
    project = Project(folder, PYTHONS["pytest 7"])
    if not (project.folder / "networkx").exists():
        shutil.copytree(NETWORKX, project.folder / "networkx")
        project.muster(2)()
    muster, xdist = medians(project.muster(2), project.xdist(2), rounds=1)
    yield figure("pytest 7, networkx, 2 workers, with history", muster, "xdist", xdist, 1.25)

"""What the benchmarks share: timing commands side by side, building workloads, and a lab on loopback."""

from __future__ import annotations

import json
import os
import random
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
MUSTER = Path(os.environ.get("MUSTER_PROGRAM", ROOT / "build" / "release" / "muster"))

Command = Sequence[object]


@dataclass
class Figure:
    """One row of the table."""

    workload: str
    muster: str
    beside: str
    ratio: str
    target: str
    met: bool


def seconds(value: float) -> str:
    return f"{value * 1000:.0f} ms" if value < 1 else f"{value:.2f} s"


def environment(home: Path, **more: str) -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if not name.startswith("MUSTER_")}
    return {**kept, "MUSTER_HOME": str(home), **more}


def timed(command: Command, cwd: Path, env: Mapping[str, str] | None = None) -> float:
    """Wall seconds of a command that must succeed, with its output sent to a file."""
    log = cwd.parent / "last-output.txt"
    with log.open("wb") as output:
        began = time.perf_counter()
        code = subprocess.run(
            [str(word) for word in command], cwd=cwd, env=env, stdout=output, stderr=output
        ).returncode
        took = time.perf_counter() - began
    if code != 0:
        raise RuntimeError(f"{command} exited with {code}:\n{log.read_text(errors='replace')[-2000:]}")
    return took


def medians(*contenders: Callable[[], float], rounds: int = 3) -> list[float]:
    """The contenders take turns, so that noise falls on all alike."""
    times = [[contender() for contender in contenders] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times)]


def heavy_tail(seed: int = 1) -> list[float]:
    """400 durations, 60 s in all: 396 log-normal ones and four long ones, shuffled. On 16 slots 3.75 s is ideal."""
    generator = random.Random(seed)
    small = [generator.lognormvariate(0, 1) for _ in range(396)]
    durations = [value * 49 / sum(small) for value in small] + [3.5, 3.0, 2.5, 2.0]
    generator.shuffle(durations)
    return durations


@dataclass
class Lab:
    env: dict[str, str]
    agents: list[subprocess.Popen[bytes]]


@contextmanager
def lab(folder: Path, agents: int, slots: int = 1) -> Iterator[Lab]:
    """A controller and agents. Commands that are given the result's `env` use it."""
    folder.mkdir(parents=True, exist_ok=True)
    data = folder / "controller"
    started: list[subprocess.Popen[bytes]] = []

    def start(*arguments: object, output: int = subprocess.DEVNULL) -> subprocess.Popen[bytes]:
        command = [str(word) for word in (MUSTER, *arguments)]
        started.append(subprocess.Popen(command, stdout=output, stderr=subprocess.DEVNULL, env=environment(folder)))
        return started[-1]

    def token(role: str) -> str:
        return subprocess.check_output([MUSTER, "token", "create", "--role", role, "--data", data], text=True).strip()

    try:
        controller = start("controller", "--data", data, "--listen", "127.0.0.1:0", output=subprocess.PIPE)
        assert controller.stdout and b"listening on" in controller.stdout.readline()
        join = token("agent")
        for number in range(agents):
            start("agent", "--data", folder / f"a{number}", "--name", f"a{number}", "--slots", slots, "--join", join)
        env = environment(folder / "home", MUSTER_TOKEN=token("user"))
        deadline = time.monotonic() + 120
        while time.monotonic() < deadline:
            listed = json.loads(subprocess.check_output([MUSTER, "agents", "list", "--json"], env=env))
            if sum(agent["state"] == "ready" for agent in listed) == agents:
                break
            time.sleep(0.2)
        else:
            raise RuntimeError("the agents did not connect")
        yield Lab(env, started[1:])
    finally:
        for process in reversed(started):
            process.terminate()
            process.wait()

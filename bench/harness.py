"""What the benchmarks share: timing commands side by side, building workloads, and a lab on loopback."""

from __future__ import annotations

import http.client
import json
import os
import random
import shutil
import ssl
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlencode

ROOT = Path(__file__).resolve().parents[1]
MUSTER = Path(os.environ.get("MUSTER_PROGRAM", ROOT / "build" / "release" / "muster"))
TOOLS = Path(os.environ.get("MUSTER_TOOLS", Path.home() / ".cache" / "muster-tools"))
# Outside the repository, which a remote run would otherwise ship.
WORK = TOOLS / "bench"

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
    return f"{value * 1000:.{int(value < 0.01)}f} ms" if value < 1 else f"{value:.2f} s"


def tenfold(workload: str, usual: float, large: float) -> Figure:
    """Ten times the work may take twelve times as long, since sorting is part of it."""
    ratio = large / usual
    return Figure(workload, seconds(usual), f"tenfold {seconds(large)}", f"{ratio:.1f}", "≤ 12", ratio <= 12)


def environment(home: Path, **more: str) -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if not name.startswith("MUSTER_")}
    return {**kept, "MUSTER_HOME": str(home), **more}


def timed(command: Command, cwd: Path, env: Mapping[str, str] | None = None, status: int = 0) -> float:
    """Wall seconds of a command that must exit with `status`, with its output sent to a file."""
    log = cwd.parent / "last-output.txt"
    with log.open("wb") as output:
        began = time.perf_counter()
        code = subprocess.run(
            [str(word) for word in command], cwd=cwd, env=env, stdout=output, stderr=output
        ).returncode
        took = time.perf_counter() - began
    if code != status:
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


def resident_mib(pid: int, peak: bool = False) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split("VmHWM:" if peak else "VmRSS:")[1].split()[0]) / 1024


class Lab:
    """A controller and agents. Commands that are given its `env` use it."""

    def __init__(self, folder: Path, database: str = "", prefix: Command = ()) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.store = ["--database", database] if database else []
        self.prefix = prefix
        self.address = "127.0.0.1:0"
        self.agents: list[subprocess.Popen[bytes]] = []
        self.start_controller()
        self.env = environment(folder / "home", MUSTER_TOKEN=self.token("user"))

    def start(self, *arguments: object, output: int = subprocess.DEVNULL) -> subprocess.Popen[bytes]:
        command = [str(word) for word in (*self.prefix, MUSTER, *arguments)]
        return subprocess.Popen(command, stdout=output, stderr=subprocess.DEVNULL, env=environment(self.folder))

    def start_controller(self) -> None:
        options = "--data", self.folder / "controller", "--listen", self.address, *self.store
        self.controller = self.start("controller", *options, output=subprocess.PIPE)
        assert self.controller.stdout
        self.address = self.controller.stdout.readline().decode().split("listening on ")[1].strip()

    def token(self, role: str, *options: str) -> str:
        command = [str(MUSTER), "token", "create", "--role", role, "--data", str(self.folder / "controller")]
        return subprocess.check_output([*command, *options], text=True).strip()

    def api(self) -> Callable[[str], bytes]:
        """Gets paths of the API over one connection."""
        trust = ssl.create_default_context(cafile=self.folder / "controller" / "authority.pem")
        connection = http.client.HTTPSConnection(self.address, context=trust)
        headers = {"Authorization": "Bearer " + self.env["MUSTER_TOKEN"].split(":")[1].split("@")[0]}

        def get(path: str) -> bytes:
            connection.request("GET", f"/api/v1/{path}", headers=headers)
            reply = connection.getresponse()
            assert reply.status == 200
            return reply.read()

        return get

    def time_in_browser(self, script: str, *arguments: str) -> list[float]:
        """The seconds that a script of web/tests prints, when given this lab's dashboard."""
        with subprocess.Popen([MUSTER, "ui", "--no-open"], env=self.env, stdout=subprocess.PIPE, text=True) as relay:
            try:
                assert relay.stdout
                link = relay.stdout.readline().split()[-1]
                command = ["node", f"tests/{script}", link, str(shutil.which("chromium")), *arguments]
                return [float(word) for word in subprocess.check_output(command, cwd=ROOT / "web").split()]
            finally:
                relay.terminate()

    def history_path(self, name: str) -> str:
        """The API's path for the past results of a test of the latest run, once they are all there."""
        get = self.api()
        project = json.loads(get("runs/last"))["project"]
        path = "results?" + urlencode({"project": project, "source": "suite", "name": name})
        while not (found := json.loads(get(path)))["complete"]:
            time.sleep(0.1)
        if not found["results"]:
            raise RuntimeError(f"{name} has no results")
        return path

    def add_agents(self, count: int, token: str, slots: int = 1) -> None:
        total = len(self.agents) + count
        for name in (f"a{number}" for number in range(len(self.agents), total)):
            options = "--data", self.folder / name, "--name", name, "--slots", slots, "--join", token
            self.agents.append(self.start("agent", *options))
        self.wait_for_agents(total)

    def wait_for_agents(self, count: int) -> None:
        deadline = time.monotonic() + 120
        while time.monotonic() < deadline:
            listed = json.loads(subprocess.check_output([MUSTER, "agents", "list", "--json"], env=self.env))
            if sum(agent["state"] == "ready" for agent in listed) == count:
                return
            time.sleep(0.2)
        raise RuntimeError("the agents did not connect")


@contextmanager
def lab(folder: Path, agents: int, slots: int = 1, database: str = "") -> Iterator[Lab]:
    made = Lab(folder, database)
    try:
        made.add_agents(agents, made.token("agent"), slots)
        yield made
    finally:
        for process in [*made.agents, made.controller]:
            process.terminate()
            process.wait()

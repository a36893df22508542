"""Each command and API call, with 50 stored runs of which the last has 10,000 tests, and with ten times both."""

from __future__ import annotations

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness import MUSTER, Figure, environment, lab, medians, tenfold, timed
from workloads import shaped

IN_BOTH_PLACES = [
    "list",
    "run --dry-run",
    "run --filter Name=Test7",
    "runs",
    "runs show LARGE",
    "runs show LARGE --json",
    "runs watch LARGE",
    "runs export LARGE out.xml",
    "runs export LARGE out.trx",
    "runs export LARGE out.html",
    "runs rerun LARGE --quiet",
    "runs replay LARGE Suite0.Test7",
    "tests slow",
    "tests flaky",
]
LOCAL = ["--version", "list --shard 1/4 --timings all.json", "merge shard-1.json shard-2.json --report out.xml"]
REMOTE = [
    "agents",
    "agents show a0",
    "agents set a0 room=1",
    "agents online a0",
    "token create --role viewer",
    "token list",
    "pools",
    "audit",
    "doctor",
]
API = [
    "runs?limit=50",
    "runs/LARGE",
    "runs/LARGE/log",
    "runs/LARGE/plan",
    "tests/slow",
    "agents",
    "agents/a0",
    "pools",
    "tokens",
    "audit",
    "me",
    "about",
    "metrics",
]


def time_everything(folder: Path, scale: int) -> dict[str, float]:
    here = shaped(folder, tests=100)
    large = str(50 * scale)
    times: dict[str, float] = {}
    with lab(folder / "lab", 2) as far:
        far.env["MUSTER_TOKEN"] = far.token("admin")
        places = {"": environment(folder / "home"), " --remote": far.env}

        def muster(words: str, place: str = "") -> float:
            return timed([MUSTER, *words.replace("LARGE", large).split()], here, places[place])

        for number in range(1, 50 * scale + 1):
            (here / "shape").write_text(f"{10_000 * scale if number == 50 * scale else 100} 0 0 0")
            for place in places:
                muster(f"run --quiet --report all.json{place}", place)
        for shard in (1, 2):
            muster(f"run --quiet --shard {shard}/2 --report shard-{shard}.json")

        commands = [(words + place, place) for words in IN_BOTH_PLACES for place in places]
        for words, place in [*commands, *((words, "") for words in LOCAL), *((words, " --remote") for words in REMOTE)]:
            times[f"`muster {words}`"] = (
                muster(words, place) if scale > 1 else medians(partial(muster, words, place))[0]
            )

        api = far.api()

        def call(path: str) -> float:
            began = time.perf_counter()
            api(path.replace("LARGE", large))
            return time.perf_counter() - began

        for path in [*API, far.history_path("Suite0.Test7")]:
            (times[f"`GET {path.partition('?')[0]}`"],) = medians(partial(call, path))
    return times


def bench_every_command(folder: Path) -> Iterator[Figure]:
    usual, large = time_everything(folder, 1), time_everything(folder, 10)
    for name, took in usual.items():
        yield tenfold(name.replace("LARGE", "N"), took, large[name])

"""Every page and search of the dashboard, on a store of 10,000 runs with 500 results each."""

from __future__ import annotations

import shutil
import sqlite3
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

from harness import MUSTER, Figure, Lab, lab, medians, seconds, timed
from stores import postgresql
from workloads import shaped

RUNS = 10_000
TESTS = 500
PROJECTS = 20
DAYS = 170

TEST = "project=p0&source=suite-0&name=Suite2.Test242"
PAGES = {
    "runs": "Older runs",
    "runs?project=p0&branch=main&state=failed": "Older runs",
    f"runs/{RUNS}": "It flaked in",
    f"runs/{RUNS}?tab=tests": "It flaked in",
    f"runs/{RUNS}?tab=timeline": "On a larger or smaller scale",
    "projects": "p19",
    "projects?project=p0": "Cost the most time",
    "tests": "Cost the most time",
    "tests?q=test24": "Suite2.Test24",
    f"test?{TEST}": "in 500 attempts",
    "agents": "slots busy",
    "lab": "Time in tests",
}
SEARCHES = [
    "tests?limit=30&q=t",
    "tests?limit=30&q=suite2%20test242",
    "tests?limit=30&q=test24&project=p0",
    "tests?limit=30&q=nothing",
    "runs?limit=50&outcomes=1&project=p19&state=failed",
    "runs?limit=50&outcomes=1&project=p0&label.branch=main",
    "runs?limit=50&outcomes=1&label.branch=topic-7",
    "runs?limit=50&outcomes=1&user=nobody",
    "runs?limit=50&outcomes=1&until=1",
]


def run_originals(folder: Path, remote: Lab) -> None:
    """For each project in turn, a run that passes and one in which every test fails."""
    for project in range(PROJECTS):
        for failing in (False, True):
            here = shaped(folder / "work", TESTS, failing=failing)
            with (here / "muster.toml").open("a") as plan:
                plan.write(f'\nname = "suite-{project}"')
            timed([MUSTER, "run", "--remote", "--project", f"p{project}"], here, remote.env, status=int(failing))
    while b'"complete":false' in remote.api()("periods"):
        time.sleep(0.1)


def original_of(run: int) -> int:
    """Half of all runs are of the first project. One in seven fails, and so does the last."""
    project = 0 if run % 2 == 0 else run // 2 % PROJECTS
    return 2 * project + 1 + (run % 7 == 0 or run == RUNS)


def copy_originals(file: Path) -> None:
    """Copying rows takes a fraction of the time that running so many runs would."""
    with closing(sqlite3.connect(file)) as store, store:
        store.execute("CREATE TEMP TABLE copies (copy INTEGER PRIMARY KEY, original INTEGER)")
        numbers = range(2 * PROJECTS + 1, RUNS + 1)
        store.executemany("INSERT INTO copies VALUES (?, ?)", ((run, original_of(run)) for run in numbers))

        def copy(table: str, key: str, **changes: str) -> None:
            names = [row[1] for row in store.execute(f"PRAGMA table_info({table})")]
            values = ", ".join({key: "copy", **changes}.get(name, name) for name in names)
            store.execute(f"INSERT INTO {table} SELECT {values} FROM copies CROSS JOIN {table} ON {key} = original")

        copy("runs", "id", request_key="NULL")
        for table in ("plans", "events", "run_figures"):
            copy(table, "run")
        copy("results", "run", duration_s="0.001 * position * (1 + copy % 3)")
        store.execute("UPDATE runs SET created_at = created_at - (? - id) * ?", (RUNS, DAYS * 86400 / RUNS))
        store.execute("DELETE FROM labels")
        branch = "iif(id % 3 = 0, 'main', 'topic-' || (id / 50))"
        for name, value in {"branch": branch, "commit": "printf('%040x', id)", "dirty": "'false'"}.items():
            store.execute(f"INSERT INTO labels SELECT id, '{name}', {value} FROM runs")
        if store.execute("SELECT count(*) FROM results").fetchone()[0] != RUNS * TESTS:
            raise RuntimeError("the store lacks some results")


def measure(remote: Lab, store: str) -> Iterator[Figure]:
    def took(get: Callable[[str], bytes], path: str) -> float:
        began = time.perf_counter()
        get(path)
        return time.perf_counter() - began

    pages = remote.time_in_browser("page-speed.mjs", *(word for page in PAGES.items() for word in page))
    searches = medians(*(partial(took, remote.api(), path) for path in SEARCHES))
    for what, paths, times, limit in (("page", PAGES, pages, 1), ("search", SEARCHES, searches, 0.2)):
        for path, time_s in zip(paths, times, strict=True):
            yield Figure(
                f"{store}, the {what} `{path}`", seconds(time_s), "", "", f"≤ {seconds(limit)}", time_s <= limit
            )


def bench_pages(folder: Path) -> Iterator[Figure]:
    shutil.rmtree(folder / "lab", ignore_errors=True)
    data = folder / "lab" / "controller"
    with lab(folder / "lab", 1) as remote:
        run_originals(folder, remote)
    copy_originals(data / "muster.db")
    with lab(folder / "lab", 1) as remote:
        yield from measure(remote, "SQLite")
    with postgresql() as url:
        timed([MUSTER, "controller", "copy", "--data", data, "--database", url], folder / "work")
        subprocess.run(["psql", "-Xq", "-c", "VACUUM ANALYZE", url], check=True)
        with lab(folder / "lab", 1, database=url) as remote:
            yield from measure(remote, "PostgreSQL")
    shutil.rmtree(folder / "lab")

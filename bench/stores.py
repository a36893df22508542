"""PostgreSQL beside SQLite."""

from __future__ import annotations

import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from harness import ROOT, Figure, lab, medians
from workloads import run, trivial


@contextmanager
def postgresql() -> Iterator[str]:
    """The URL of a new server with the default settings."""
    with tempfile.TemporaryDirectory() as folder:
        server = subprocess.Popen([ROOT / "scripts/lib/postgresql", folder], stderr=subprocess.DEVNULL)
        try:
            while subprocess.run(["pg_isready", "-q", "-h", folder, "-U", "postgres"]).returncode != 0:
                if server.poll() is not None:
                    raise RuntimeError("PostgreSQL did not start")
                time.sleep(0.1)
            yield f"postgresql://postgres@/postgres?host={folder}"
        finally:
            server.send_signal(signal.SIGINT)
            server.wait()


def bench_postgresql(folder: Path) -> Iterator[Figure]:
    here = trivial(folder, 10_000)
    options = "--remote", "--quiet", "--matrix", "copy=0,1,2,3,4,5,6,7,8,9", "--env-only", "copy"
    with postgresql() as url, lab(folder / "server", 2, database=url) as server, lab(folder / "file", 2) as file:
        took = medians(*(partial(run, here, remote.env, *options) for remote in (server, file)), rounds=5)
    rate, sqlite_rate = (100_000 / value for value in took)
    yield Figure(
        "Results run and committed on PostgreSQL, runs of 100,000",
        f"{rate:,.0f} a second",
        f"SQLite {sqlite_rate:,.0f}",
        f"{rate / sqlite_rate:.2f}",
        "≥ 0.5",
        rate >= sqlite_rate / 2,
    )

"""pytest-benchmark keeps its measurements in the process that took them, and takes none in what looks like xdist's."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import pytest


def heed_xdist(config: pytest.Config) -> None:
    """Whoever passes -n is used to benchmarks that run only once."""
    if config.getoption("numprocesses", None) and hasattr(config.option, "benchmark_disable"):
        config.option.benchmark_disable, config.option.benchmark_enable = True, False


def let_measure(config: pytest.Config) -> None:
    session: Any = getattr(config, "_benchmarksession", None)
    if session:
        session.disabled = config.getoption("benchmark_disable") and not config.getoption("benchmark_enable")
        session.xdist_warning = session.xdist_benchmark_found = False


def among(config: pytest.Config, items: Iterable[pytest.Item]) -> set[pytest.Item]:
    """The tests that take measurements."""
    session: Any = getattr(config, "_benchmarksession", None)
    if not session or session.disabled or session.skip:
        return set()
    return {item for item in items if "benchmark" in getattr(item, "fixturenames", ())}

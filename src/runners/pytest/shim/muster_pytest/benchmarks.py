"""pytest-benchmark keeps its measurements in the process that took them, and takes none in what looks like xdist's."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import pytest

# Each of these is about all of a session's measurements.
WHOLE_SESSION = ("compare_fail", "compare", "json", "save", "autosave", "histogram", "only")


def take_over(config: pytest.Config, role: str) -> None:
    """Raises UsageError for what only plain pytest can do."""
    if config.getoption("numprocesses", None) and hasattr(config.option, "benchmark_disable"):
        config.option.benchmark_disable, config.option.benchmark_enable = True, False
    for name in WHOLE_SESSION:
        if role == "sole" or not config.getoption(f"benchmark_{name}", None):
            continue
        if role == "lead":
            spelling = "--benchmark-" + name.replace("_", "-")
            raise pytest.UsageError(f"Muster cannot run pytest with {spelling}, except on this machine with -j1")
        # A retry must not replace the session's results with its own.
        setattr(config.option, f"benchmark_{name}", None)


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

"""Carries the workers' reports and warnings to the lead, whose plugins then see a whole session."""

from __future__ import annotations

import contextlib
import os
import pickle
import warnings
from collections.abc import Iterator
from pathlib import Path
from pickle import dumps  # Bound now, since tests patch modules.
from typing import Any, NamedTuple

import pytest

READING_HOOKS = ("runtest_logstart", "runtest_logreport", "runtest_logfinish", "terminal_summary", "sessionfinish")
READING_OPTIONS = ("xmlpath", "durations", "hypothesis_show_statistics")
NOT_READING_PASSES = {"_pytest", "_hypothesis_pytestplugin", "muster_pytest", "pytest_cov", "syrupy", "xdist"}


def are_passes_read(config: pytest.Config) -> bool:
    """Carrying a plain pass costs a fifth as much as running it, and most sessions have no use for one."""
    values = [config.getoption(name, None) for name in READING_OPTIONS]
    if any(value is not None and value is not False for value in values):
        return True
    if set(config.getoption("reportchars", "")) & set("ApP"):
        return True
    hooks = (
        hook
        for name in (*READING_HOOKS, "unconfigure")
        for hook in getattr(config.hook, f"pytest_{name}").get_hookimpls()
    )
    return any(
        str(getattr(hook.function, "__module__", "")).partition(".")[0] not in NOT_READING_PASSES for hook in hooks
    )


def _picklable(value: Any) -> Any:
    with contextlib.suppress(Exception):
        dumps(value)
        return value
    if isinstance(value, dict):
        return {key: _picklable(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return (list if isinstance(value, list) else tuple)(map(_picklable, value))
    return str(value)


class Journal:
    """One worker's file. Each entry is written at once, so that a crash loses none."""

    def __init__(self, config: pytest.Config, folder: Path, with_passes: bool) -> None:
        self._config = config
        self.with_passes = with_passes
        cache = getattr(config, "cache", None)
        self._failed_before = set(cache.get("cache/lastfailed", {})) if cache else set()
        self._file = (folder / "journal").open("ab", buffering=0)
        self._pid, self._getpid = os.getpid(), os.getpid

    def close(self) -> None:
        self._file.close()

    def add_report(self, report: pytest.TestReport) -> None:
        if self.with_passes or not report.passed or report.nodeid in self._failed_before or hasattr(report, "wasxfail"):
            self._write("report", self._config.hook.pytest_report_to_serializable(config=self._config, report=report))

    def add_warning(self, warning: warnings.WarningMessage, nodeid: str) -> None:
        kind = (warning.category.__module__, warning.category.__name__)
        self._write("warning", (nodeid, kind, str(warning.message), warning.filename, warning.lineno))

    def _write(self, kind: str, content: object) -> None:
        if self._getpid() != self._pid:
            return  # A test's own fork.
        try:
            entry = dumps((kind, content))
        except Exception:  # A test may put anything into a property.
            entry = dumps((kind, _picklable(content)))
        self._file.write(entry)


def _entries(folder: Path) -> Iterator[tuple[str, Any]]:
    # A worker may have died before or while it wrote.
    cut_short = contextlib.suppress(FileNotFoundError, EOFError, pickle.UnpicklingError)
    with cut_short, (folder / "journal").open("rb") as file:
        while True:
            yield pickle.load(file)


def _announce(session: pytest.Session, report: pytest.TestReport) -> None:
    hooks = session.gethookproxy(session.config.rootpath / report.nodeid.partition("::")[0])
    if report.when == "setup":
        hooks.pytest_runtest_logstart(nodeid=report.nodeid, location=report.location)
    hooks.pytest_runtest_logreport(report=report)
    if report.when == "teardown":
        hooks.pytest_runtest_logfinish(nodeid=report.nodeid, location=report.location)


def replay(session: pytest.Session, folder: Path, node: Any) -> None:
    config = session.config
    for kind, content in _entries(folder):
        if kind == "report":
            report = config.hook.pytest_report_from_serializable(config=config, data=content)
            if node:
                report.node, report.worker_id = node, node.gateway.id
            _announce(session, report)
            continue
        nodeid, (module, name), text, file, line = content
        category = type(name, (Warning,), {"__module__": module})
        warning = warnings.WarningMessage(category(text), category, file, line)
        config.hook.pytest_warning_recorded.call_historic(
            kwargs={"warning_message": warning, "when": "runtest", "nodeid": nodeid, "location": None}
        )


class Place(NamedTuple):
    nodeid: str
    location: tuple[str, int | None, str]


def report_loss(session: pytest.Session, test: Place, how: str) -> None:
    """For a test that its worker did not survive."""
    text = f"the process {how} during this test"
    _announce(session, pytest.TestReport(test.nodeid, test.location, {}, "failed", text, "call"))
    _announce(session, pytest.TestReport(test.nodeid, test.location, {}, "passed", None, "teardown"))

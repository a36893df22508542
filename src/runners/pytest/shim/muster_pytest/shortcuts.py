"""Spares a worker what pytest works out again for each test, or only to draw its own progress."""

from __future__ import annotations

import contextlib
import functools
import os
import sys
from collections.abc import Iterator
from types import FunctionType, SimpleNamespace
from typing import IO, Any

import pytest

from .options import is_debugging


@contextlib.contextmanager
def shortcuts(session: pytest.Session, keeps_every_phase: bool = True) -> Iterator[None]:
    with open(os.devnull, "w", encoding="utf-8") as nowhere, pytest.MonkeyPatch.context() as patches:
        # Which conftest files apply to a path is settled by now, yet pytest asks ten times for each test.
        patches.setattr(session, "gethookproxy", functools.lru_cache(maxsize=256)(session.gethookproxy))
        terminal = session.config.pluginmanager.getplugin("terminalreporter")
        if terminal:
            _silence(terminal, session.config, patches, nowhere, keeps_every_phase)
        yield


def _silence(
    terminal: Any, config: pytest.Config, patches: pytest.MonkeyPatch, nowhere: IO[str], keeps_every_phase: bool
) -> None:
    """pytest's own progress would be taken for the tests' output. Its tally stays, since plugins read that."""
    hooks = config.hook
    if not is_debugging(config):
        patches.setattr(config.get_terminal_writer(), "_file", nowhere, raising=False)
    patches.setattr(terminal, "_show_progress_info", False, raising=False)

    def tally(report: pytest.TestReport) -> None:
        if not report.passed or hasattr(report, "wasxfail") or hasattr(report, "context"):
            terminal.pytest_runtest_logreport(report)
        elif keeps_every_phase or report.when == "call":
            terminal.stats.setdefault("passed" if report.when == "call" else "", []).append(report)

    for hook, replacement in (
        (hooks.pytest_runtest_logstart, lambda *_: None),
        (hooks.pytest_runtest_logreport, tally),
    ):
        for implementation in hook.get_hookimpls():
            if implementation.plugin is terminal:
                patches.setattr(implementation, "function", replacement)


def forget_deselected(config: pytest.Config) -> None:
    """pytest keeps these tests only to count them, and all that they hold would weigh on every sweep for garbage."""
    deselected = getattr(config.pluginmanager.getplugin("terminalreporter"), "stats", {}).get("deselected", [])
    deselected[:] = [SimpleNamespace(nodeid=getattr(item, "nodeid", "")) for item in deselected]


def spare_hypothesis(session: pytest.Session) -> None:
    """Its plugin imports the whole library for the closing summary, although a suite that never used it has none."""
    config = session.config
    if "hypothesis" in sys.modules or session.testsfailed or config.getoption("hypothesis_show_statistics", False):
        return
    implementations: list[Any] = config.hook.pytest_terminal_summary.get_hookimpls()
    for implementation in implementations:
        if getattr(implementation.plugin, "__name__", None) == "_hypothesis_pytestplugin":
            implementation.function = lambda *_: None


class Locations:
    """Finding a test's file is a tenth of what a quick test costs, and a plain function's is that of its code."""

    def __init__(self) -> None:
        self._files: dict[str, str] = {}

    def fill_in(self, item: pytest.Item) -> None:
        if type(item) is not pytest.Function or "location" in vars(item):
            return
        # Asking for `obj` could make a test class's instance before its set-up.
        function = vars(item).get("_obj")
        function = getattr(function, "__func__", function)
        if type(function) is not FunctionType or vars(function).keys() - {"pytestmark"}:
            return
        code = function.__code__
        if code.co_filename in self._files:
            vars(item)["location"] = (self._files[code.co_filename], code.co_firstlineno - 1, item.getmodpath())
        else:
            self._files[code.co_filename] = item.location[0]

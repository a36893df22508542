"""Runs the tests that the agent names, one at a time."""

from __future__ import annotations

import io
import re
import sys
import time
import warnings
from collections.abc import Generator
from copy import copy  # Bound now, since tests patch modules.
from typing import Any

import pytest

from .channel import Channel
from .journal import Journal
from .listing import skip_reason
from .output import shortened
from .shared_tear_down import SharedTearDown
from .shortcuts import Locations, shortcuts

_ONLY_SUBTESTS_FAILED = re.compile(r"contains \d+ failed subtests?")


def _section_text(title: str, text: str) -> str:
    return f"--- {title} ---\n{shortened(text).rstrip()}\n"


def _account(report: pytest.TestReport) -> str:
    """The public text has lost the indentation of its first line."""
    writer_class = getattr(sys.modules.get("_pytest._io"), "TerminalWriter", None)
    if not writer_class:
        return report.longreprtext
    account = io.StringIO()
    writer = writer_class(account)
    writer.hasmarkup = False
    report.toterminal(writer)
    return account.getvalue().strip("\n")


def _failure_text(report: pytest.TestReport) -> str:
    """One line that says what went wrong, then pytest's own account."""
    crash = getattr(report.longrepr, "reprcrash", None)
    headline = crash.message.partition("\n")[0] if crash else ""
    return shortened("\n\n".join(filter(None, [headline, _account(report)])))


class Worker:
    """A plugin while it serves."""

    def __init__(self, session: pytest.Session, channel: Channel, journal: Journal, ran: set[pytest.Item]) -> None:
        self._journal = journal
        self._ran = ran
        self._session = session
        self._channel = channel
        self._last: pytest.Item | None = None
        self._sections_sent: set[tuple[str, str]] = set()
        self._shared_seconds = {"session": 0.0, "group": 0.0}
        self._asked_to_stop = False
        self._last_phase_failed = False
        self._with_failed_subtests: set[str] = set()
        self._failures_expected = session.testsfailed
        self._locations = Locations()
        self._shared_tear_down = SharedTearDown(session, channel)
        # Libraries that freeze time replace the clock in every module, but not in objects.
        self._clock = time.perf_counter

    def serve(self, order: list[str] | None) -> list[str]:
        """Returns the first order that names no test, once every fixture has been torn down."""
        plugins = self._session.config.pluginmanager
        plugins.register(self._shared_tear_down)
        plugins.register(self)
        listed = len(self._session.items)
        with shortcuts(self._session, keeps_every_phase=self._journal.with_passes):
            if not order:
                self._channel.send("ready")
                order = self._channel.receive()
            while order[0] == "run":
                self._run(self._session.items[int(order[1])], announce=order[2] == "announce")
                order = self._channel.receive()
            self._tear_down_before(None)
        plugins.unregister(self)
        plugins.unregister(self._shared_tear_down)
        if self._session.testsfailed > self._failures_expected:
            self._channel.send("error", "a fixture or plugin counted a failure that no test reported", "")
        if len(self._session.items) != listed:
            self._channel.send("error", "a test or plugin added tests to the session, or removed some, as they ran", "")
        return order

    def _run(self, item: pytest.Item, announce: bool) -> None:
        self._tear_down_before(item)
        self._last = item
        self._ran.add(item)
        self._sections_sent.clear()
        self._shared_tear_down.test_begins()
        self._shared_seconds = {"session": 0.0, "group": 0.0}
        if announce:
            self._channel.send("started")
            self._channel.receive()  # The agent first takes the files that the last group's tear-down wrote.
        # pytest tears down whatever the next test does not need, and holding a test back to know that would leave it
        # waiting behind a long one. A copy passes for a sibling, so only the test's own fixtures go now.
        sibling = copy(item)
        self._locations.fill_in(item)
        start = self._clock()
        item.config.hook.pytest_runtest_protocol(item=item, nextitem=sibling)
        seconds = self._clock() - start
        reason = self._session.shouldfail or self._session.shouldstop
        if reason and not self._asked_to_stop:
            self._asked_to_stop = True
            self._channel.queue("error", f"a plugin told pytest to stop after {item.nodeid}: {reason}", "")
        shared = self._shared_seconds
        self._channel.send("finished", f"{seconds:.6f}", shared["group"], shared["session"])

    def _tear_down_before(self, item: pytest.Item | None) -> None:
        """Ends the classes, modules and packages of the last test that `item` is not in."""
        last = self._last
        if last is None or (item is not None and item.parent is last.parent):
            return
        failure = self._shared_tear_down.run(last, item, self._last_phase_failed)
        if failure is not None:
            self._channel.send("error", f"a shared fixture failed in tear-down after {last.nodeid}", failure)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, None, None]:
        start = self._clock()
        yield
        if fixturedef.scope != "function":
            self._shared_seconds["session" if fixturedef.scope == "session" else "group"] += self._clock() - start

    def pytest_warning_recorded(self, warning_message: warnings.WarningMessage, when: str, nodeid: str) -> None:
        # A new plugin is told of all earlier warnings too.
        if when == "runtest" and self._last:
            self._journal.add_warning(warning_message, nodeid)

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._last_phase_failed = report.failed
        if report.passed and report.nodeid in self._with_failed_subtests:
            # It is in naming a test's status that pytest fails the test for its subtests.
            self._session.config.hook.pytest_report_teststatus(report=report, config=self._session.config)
        self._journal.add_report(report)
        if report.user_properties and report.when == "teardown":
            for name, value in report.user_properties:
                self._channel.queue("property", name, shortened(str(value)))
        failed_for_subtests = report.failed and bool(_ONLY_SUBTESTS_FAILED.fullmatch(str(report.longrepr)))
        self._failures_expected += report.failed and not failed_for_subtests
        if report.passed and not report.sections and report.when != "call":
            return
        text = skip_reason(report) if report.skipped else _failure_text(report) if report.failed else ""
        if report.failed and report.when == "setup":
            self._shared_tear_down.set_up_failed(text)
        if hasattr(report, "context"):
            self._report_subtest(report, text)
            return
        # Each report repeats the output of those before it.
        printed = [section for section in report.sections if section not in self._sections_sent]
        self._sections_sent.update(printed)
        for section in printed:
            self._channel.queue("printed", _section_text(*section))

        phase: str = report.when
        if phase != "call" and report.passed and not printed:
            return
        # What matters is sent at once, in case the process dies in the next phase.
        deliver = self._channel.send if printed or report.failed else self._channel.queue
        if failed_for_subtests:
            phase = "subtests"
        deliver("report", phase, report.outcome, text)

    def _report_subtest(self, report: pytest.TestReport, text: str) -> None:
        if report.failed:
            self._with_failed_subtests.add(report.nodeid)
        name = str(report.head_line).replace(report.location[2], "", 1).strip()
        output = "".join(_section_text(*section) for section in report.sections)
        deliver = self._channel.send if report.failed else self._channel.queue
        deliver("subtest", name, report.outcome, f"{report.duration:.6f}", text, output)

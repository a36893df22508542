"""The plugin that every process started by Muster has."""

from __future__ import annotations

import gc
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from . import coverage_role, listing, options, xdist_role
from .channel import Channel
from .output import capture_to
from .worker import Worker

# Collection makes many objects and little garbage, so Python's collector would spend its time in vain.
ALLOCATIONS_BETWEEN_SWEEPS = 200_000


class Session:
    def __init__(self, channel: Channel, folder: Path) -> None:
        self.channel = channel
        self.folder = folder
        self.failures_reported = 0
        self._distribution = "no"
        self._fruitful_paths: set[Path] = set()  # Those that gave a test, a skip or an error, before any filter.
        self._usual_threshold = gc.get_threshold()[0]
        gc.set_threshold(ALLOCATIONS_BETWEEN_SWEEPS)

    def take_part(self, session: pytest.Session) -> None:
        """What this process does in place of pytest's loop over the tests."""
        raise NotImplementedError

    def conclude(self, session: pytest.Session) -> None:
        """Follows the loop and the plugins that wrap it."""

    def run_tests(self, session: pytest.Session) -> None:
        Worker(session, self.channel).serve()

    @pytest.hookimpl(tryfirst=True, specname="pytest_load_initial_conftests")
    def pytest_capture_has_started(self, early_config: pytest.Config) -> None:
        capture_to(self.folder, early_config)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, None, None]:
        self._distribution = config.getoption("dist", "no")
        if not hasattr(config.option, "numprocesses"):
            config.pluginmanager.register(xdist_role.StandIn())
        for note in options.take_over(config):
            self.channel.queue("note", note)
        yield

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        listing.queue_collector(self.channel, report)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, None]:
        outcome = yield
        if not outcome.excinfo and not outcome.get_result().passed:
            self._fruitful_paths.add(collector.path)

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self._fruitful_paths.add(item.path)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        listing.queue_empty_paths(self.channel, session.config, self._fruitful_paths)
        if self._fruitful_paths and any(map(session.config.getoption, ("keyword", "markexpr", "deselect"))):
            self.channel.queue("filtered")
        listing.queue_tests(self.channel, session.items, self._distribution)
        if gc.get_threshold()[0] == ALLOCATIONS_BETWEEN_SWEEPS:
            gc.collect()
            gc.set_threshold(self._usual_threshold)
        # Later sweeps skip what exists now, which also keeps forks from copying its pages.
        gc.freeze()
        self.take_part(session)
        self.failures_reported = session.testsfailed
        return True

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> Generator[None, None, None]:
        self.conclude(session)
        # The agent knows of these failures. Any other status is then a plugin's or a hook's own objection.
        explained = exitstatus == pytest.ExitCode.TESTS_FAILED and session.testsfailed == self.failures_reported
        if explained or exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
            session.exitstatus = pytest.ExitCode.OK
        yield
        if "workeroutput" in vars(session.config):
            xdist_role.leave_output(session.config, self.folder)
        self.channel.send("ended")


class FreshWorker(Session):
    """A worker that collects for itself."""

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Generator[None, None, None]:
        self._basetemp = xdist_role.become_worker(early_config, self.folder)
        coverage_role.keep_earlier_data(early_config)
        yield

    @pytest.hookimpl(tryfirst=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        config.option.basetemp = self._basetemp and str(self._basetemp)

    def take_part(self, session: pytest.Session) -> None:
        self.run_tests(session)

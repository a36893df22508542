"""The plugin that every process started by Muster has."""

from __future__ import annotations

from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from . import benchmarks, coverage_role, listing, options, seeds, snapshots, xdist_role
from .assignment import Assignment
from .channel import Channel
from .code_cache import stop_caching_imports
from .debugger import Console
from .exit_status import Explained, mark_when_explained
from .garbage import Garbage
from .journal import Journal, are_passes_read
from .left_out import LeftOut
from .origins import is_project_hook, is_wrapper
from .output import capture_to, shortened
from .shortcuts import forget_deselected, spare_hypothesis
from .worker import Worker


class Session:
    def __init__(self, channel: Channel, assignment: Assignment) -> None:
        self.channel = channel
        self.assignment = assignment
        self.folder = assignment.folder
        self.failures_reported = 0
        self.shows_summary = False
        self._session: pytest.Session | None = None
        self._ran: set[pytest.Item] = set()
        self._distribution = "no"
        self._failed_collectors = 0
        self.left_out = LeftOut(
            self.folder / "left-out", lambda message, hint: self.channel.queue("error", message, hint)
        )

        self._fruitful_paths: set[Path] = set()  # Those that gave a test, a skip or an error, before any filter.
        self.garbage = Garbage(is_left_alone=assignment.role == "sole")

    def take_part(self, session: pytest.Session) -> None:
        """What this process does in place of pytest's loop over the tests."""
        raise NotImplementedError

    def conclude(self, session: pytest.Session) -> None:
        """Follows the loop and the plugins that wrap it."""

    def run_tests(self, session: pytest.Session, with_passes: bool, order: list[str] | None = None) -> list[str]:
        """Returns the first order that names no test."""
        config = session.config
        if self.assignment.has_console and not self._ran:
            config.pluginmanager.register(Console(self.channel))
        journal = Journal(config, self.folder, with_passes)
        try:
            return Worker(session, self.channel, journal, self._ran).serve(order)
        finally:
            journal.close()

    def objection(self, status: int) -> int:
        """pytest's exit status, less what the agent already knows."""
        own = getattr(self._session, "exitstatus", None)
        return 0 if isinstance(own, Explained) and own == status else status

    @pytest.hookimpl(tryfirst=True, specname="pytest_load_initial_conftests")
    def pytest_capture_has_started(self, early_config: pytest.Config) -> None:
        capture_to(self.folder, early_config)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Generator[None, None, None]:
        if not self.assignment.is_first:
            coverage_role.keep_earlier_data(early_config)
        yield

    @pytest.hookimpl(hookwrapper=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, None, None]:
        self._distribution = config.getoption("dist", "no")
        if self.left_out.is_watching:
            config.pluginmanager.register(self.left_out)
        if not hasattr(config.option, "numprocesses"):
            config.pluginmanager.register(xdist_role.StandIn())
        benchmarks.heed_xdist(config)
        options.keep_to_plain_pytest(config, self.assignment.role)
        for note in options.take_over(config, self.assignment.on_agent, self.assignment.has_console):
            self.channel.queue("note", note)
        seeds.choose(config, self.assignment.seed)
        yield

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self._failed_collectors += report.failed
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
        self._session = session
        config = session.config
        stop_caching_imports()
        self._heed_project(session)
        listing.queue_empty_paths(self.channel, config, self._fruitful_paths)
        filters = (config.getoption(name, None) for name in ("keyword", "markexpr", "deselect", "lf"))
        if self._fruitful_paths and any(filters):
            self.channel.queue("filtered")
        benchmarks.let_measure(config)
        listing.queue_tests(self.channel, session, self._distribution)
        if not are_passes_read(config):
            forget_deselected(config)
        self.garbage.collection_has_ended()
        self.left_out.collection_ended()
        self.take_part(session)
        self.failures_reported = session.testsfailed
        return True

    def _heed_project(self, session: pytest.Session) -> None:
        """Does what pytest's loop and the project's own would have done before the first test."""
        if session.testsfailed > self._failed_collectors:
            self.channel.queue("error", "a hook counted a failure during collection", "")
        for hook in reversed(session.config.hook.pytest_runtestloop.get_hookimpls()):
            if hook.plugin is self or is_wrapper(hook) or not is_project_hook(hook):
                continue
            if hook.function(*(session for _ in hook.argnames)) is not None:
                message = "the project's own pytest_runtestloop takes the place of pytest's loop"
                self.channel.queue("error", message, "Run this suite as a [[test]], or with the runner junit.")

    @pytest.hookimpl(hookwrapper=True, tryfirst=True, specname="pytest_runtestloop")
    def pytest_loop_has_ended(self, session: pytest.Session) -> Generator[None, Any, None]:
        outcome = yield
        if not outcome.excinfo:
            self.conclude(session)
            mark_when_explained(session, self.failures_reported)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Generator[None, None, None]:
        config = session.config
        is_worker = "workeroutput" in vars(config)
        self.shows_summary |= snapshots.entrust(session, self._ran)
        self.shows_summary |= bool(benchmarks.among(config, self._ran))
        if self._session:
            _trim_summary(config, is_worker)
            spare_hypothesis(session)
        # A hook may object only to a session that has passed so far, and a retry may yet make this one pass.
        if is_worker and isinstance(session.exitstatus, Explained):
            session.exitstatus = Explained(pytest.ExitCode.OK)
        yield
        if is_worker:
            xdist_role.leave_output(config, self.folder)
        self.channel.send("ended")

    @pytest.hookimpl(tryfirst=True, specname="pytest_unconfigure")
    def pytest_will_unconfigure(self, config: pytest.Config) -> None:
        if self._ran:
            self.garbage.tests_have_ended(config)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_terminal_summary(self) -> Generator[None, None, None]:
        output = self.folder / "output"
        start = output.stat().st_size
        yield
        summary = output.read_bytes()[start:].decode(errors="replace").strip() if self.shows_summary else ""
        if summary:
            self.channel.send("note", f"pytest's summary\n{shortened(summary)}")


def _trim_summary(config: pytest.Config, is_worker: bool) -> None:
    """The closing summary need not repeat the failures, of which the agent has been told."""
    terminal: Any = config.pluginmanager.getplugin("terminalreporter")
    if not terminal:
        return
    config.option.tbstyle = "no"
    terminal.reportchars = "" if is_worker else terminal.reportchars.replace("f", "").replace("E", "")
    if is_worker:
        config.option.durations = None


class FreshWorker(Session):
    """A worker that collects for itself."""

    @pytest.hookimpl(hookwrapper=True, tryfirst=True, specname="pytest_load_initial_conftests")
    def pytest_conftests_will_load(self, early_config: pytest.Config) -> Generator[None, None, None]:
        self._input = xdist_role.become_worker(early_config, self.folder)
        yield

    @pytest.hookimpl(tryfirst=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        config.option.basetemp = self._input.basetemp

    def take_part(self, session: pytest.Session) -> None:
        self.run_tests(session, self._input.with_passes)

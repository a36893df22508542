"""The lead and the workers of a run in which each unit is collected in a process of its own."""

from __future__ import annotations

import os
from collections.abc import Generator
from pathlib import Path
from posix import listdir
from typing import Any

import pytest

from .. import coverage_role, journal
from ..assignment import Assignment
from ..channel import Channel
from ..lead import Lead
from ..origins import is_project_hook
from ..output import identity
from ..session import FreshWorker, Session
from . import collected, observer
from .imports import follow_pytest
from .narrowing import Narrowing
from .remarks import LISTING_TAG, Bracket, remark, take_tag
from .template import Template

UNIT_VARIABLE = "MUSTER_PYTEST_UNIT"

# Each writes a file from all the tests that run, or chooses them by what pytest remembers.
OBSTACLES = {
    "xmlpath": "--junitxml",
    "htmlpath": "--html",
    "json_report": "--json-report",
    "report_log": "--report-log",
    "lf": "--last-failed",
    "update_snapshots": "--snapshot-update",
}

SEEING_HOOKS = ("runtest_logreport", "runtest_makereport", "warning_recorded")
CLOSING_HOOKS = ("sessionfinish", "terminal_summary", "unconfigure")
WAYS_TO_OBJECT = {"exitstatus", "testsfailed", "exit", "_exit", "fail"}


def plugin_for(channel: Channel, assignment: Assignment, shared: Path) -> Session:
    return (FreshUnitWorker if assignment.role == "worker" else UnitLead)(channel, assignment, shared)


def _take_unit() -> tuple[int, list[int]]:
    """Its tag, and its tests' positions among the lead's."""
    tag, *positions = map(int, Path(os.environ.pop(UNIT_VARIABLE)).read_text().split())
    return tag, positions


def _has_limit_on_warnings(config: pytest.Config) -> bool:
    return any(limit not in (None, "") for limit in (config.option.max_warnings, config.getini("max_warnings")))


def _obstacle(config: pytest.Config) -> str | None:
    if coverage_role.worker_input(config):
        return "measures coverage"
    if hasattr(config.option, "max_warnings") and _has_limit_on_warnings(config):
        return "runs with a limit on the session's warnings"
    return next((f"runs with {option}" for name, option in OBSTACLES.items() if config.getoption(name, None)), None)


def _is_judged_with_all_others(config: pytest.Config) -> bool:
    """Whether a hook of the project's may fail the session for what it has seen, which a reused test would not show."""

    def names_in(hooks: tuple[str, ...]) -> set[str]:
        implementations = (one for hook in hooks for one in getattr(config.hook, f"pytest_{hook}").get_hookimpls())
        return {name for one in filter(is_project_hook, implementations) for name in one.function.__code__.co_names}

    closing = names_in(CLOSING_HOOKS)
    return not closing.isdisjoint(WAYS_TO_OBJECT) and ("stats" in closing or bool(names_in(SEEING_HOOKS)))


def _end_unit(config: pytest.Config) -> None:
    """xdist's manual has one worker leave a fixture's value for the rest, in the folder above their own."""
    own = getattr(getattr(config, "_tmp_path_factory", None), "_basetemp", None)
    if own and own.name.startswith("popen-"):
        with Bracket("search"):
            names = listdir(own.parent)
        if any(name != ".lock" and not name.startswith("popen-") for name in names):
            remark("obstacle may share a temporary file with other workers")
    if _is_judged_with_all_others(config):
        remark("obstacle has a hook that judges all tests together")
    observer.vouch()


class UnitLead(Lead):
    def __init__(self, channel: Channel, assignment: Assignment, shared: Path) -> None:
        super().__init__(channel, assignment)
        self._shared = shared
        self._has_started = follow_pytest()
        self._template: Template | None = None
        self._is_worker = False
        self._recalled: collected.Collected | None = None
        self._agents_channel = channel
        self._transcript = collected.Transcript(None)
        self._own_positions: dict[int, int] = {}

    @pytest.hookimpl(hookwrapper=True, trylast=True, specname="pytest_collection")
    def pytest_collection_begins(self, session: pytest.Session) -> Generator[None, None, None]:
        config = session.config
        self._has_started()
        if obstacle := _obstacle(config):
            remark(f"obstacle {obstacle}")
        elif self._make_template(config):
            tag, positions = _take_unit()
            take_tag(tag)
            self._divert_listing(is_news=False)
            narrowing = Narrowing(self._shared, positions, config)
            yield
            self._own_positions = narrowing.finish(session)
            return
        take_tag(LISTING_TAG)
        self._recalled = collected.recall(self._shared) if self._template else None
        self._divert_listing(is_news=not self._recalled)
        yield

    @pytest.hookimpl(tryfirst=True, specname="pytest_collection")
    def pytest_collection_is_recalled(self, session: pytest.Session) -> bool | None:
        if not self._recalled:
            return None
        session.items, session.testscollected = [], len(self._recalled.nodeids)
        return True

    def take_part(self, session: pytest.Session) -> None:
        self.channel = self._agents_channel
        if self._is_worker:
            self._work(session)
            return
        if self._recalled:
            for message in self._recalled.messages or []:
                self.channel.queue(*message)
        else:
            collected.save(self._shared, session, self._transcript)
        super().take_part(session)
        if self._template:
            self._template.end()

    def run_tests(self, session: pytest.Session, with_passes: bool, order: list[str] | None = None) -> list[str]:
        if not self._is_worker:
            remark("serves")
            os.environ.pop(UNIT_VARIABLE, None)
        return super().run_tests(session, with_passes, order)

    def pytest_unconfigure(self, config: pytest.Config) -> None:
        if self._is_worker:
            _end_unit(config)
        else:
            observer.vouch()

    def _place_of(self, session: pytest.Session, position: int) -> journal.Place:
        if not self._recalled:
            return super()._place_of(session, position)
        nodeid = self._recalled.nodeids[position]
        return journal.Place(nodeid, (nodeid.partition("::")[0], None, nodeid.rpartition("::")[2]))

    def _divert_listing(self, is_news: bool) -> None:
        """Until `take_part`."""
        self._agents_channel = self.channel
        self._transcript = collected.Transcript(self.channel if is_news else None)
        self.channel = self._transcript  # type: ignore[assignment]

    def _make_template(self, config: pytest.Config) -> bool:
        """Returns true in each worker that is forked from it."""
        # What a test file does at import is now each worker's own.
        self._watch.stop([])
        if self._watch.held(config) or next(self._watch.hazards(config), None) or self._watch.drawn(config):
            return False
        template = Template()
        if not template.is_inside:
            self._template = template
            self._watch._inherited.add(identity(template.connection.fileno()))
            return False
        self.channel.close()
        order = template.next_order()
        collected.load(self._shared)  # Once for all the workers.
        self.garbage.freeze()
        while not super()._fork(config, *order):
            template.answer()
            order = template.next_order()
        template.connection.close()
        self._is_worker = True
        return True

    def _fork(self, config: Any, folder: str, keeper_address: str, worker_address: str, *variables: str) -> bool:
        if not self._template:
            return super()._fork(config, folder, keeper_address, worker_address, *variables)
        self._template.ask((folder, keeper_address, worker_address, *variables))
        return False

    def _work(self, session: pytest.Session) -> None:
        receive = self.channel.receive

        def receive_with_own_position() -> list[str]:
            order = receive()
            if order[0] == "run":
                if int(order[1]) not in self._own_positions:
                    raise pytest.UsageError("this worker did not collect a test that was listed")
                order[1] = str(self._own_positions[int(order[1])])
            return order

        self.channel.receive = receive_with_own_position  # type: ignore[method-assign]
        self.run_tests(session, journal.are_passes_read(session.config))


class FreshUnitWorker(FreshWorker):
    def __init__(self, channel: Channel, assignment: Assignment, shared: Path) -> None:
        super().__init__(channel, assignment)
        self._shared = shared
        self._positions = _take_unit()[1]
        self._has_started = follow_pytest()

    @pytest.hookimpl(hookwrapper=True, trylast=True, specname="pytest_collection")
    def pytest_collection_begins(self, session: pytest.Session) -> Generator[None, None, None]:
        self._has_started()
        narrowing = Narrowing(self._shared, self._positions, session.config)
        yield
        narrowing.finish(session)

    def pytest_unconfigure(self, config: pytest.Config) -> None:
        _end_unit(config)

"""The process that collects once for an agent, makes its workers, and ends the session after them."""

from __future__ import annotations

import atexit
import importlib.util
import os
import sys
import tempfile
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import pytest

from . import coverage_role, journal, seeds, xdist_role
from .assignment import Assignment
from .channel import Channel
from .forking import sharing
from .output import capture_to, print_apart_from_parent
from .session import Session
from .shortcuts import shortcuts


class Lead(Session):
    def __init__(self, channel: Channel, assignment: Assignment) -> None:
        super().__init__(channel, assignment)
        self.forked = False
        self._combines = False
        self._is_sole = assignment.role == "sole"
        self._run_id = xdist_role.new_run_id()
        self._watch = sharing.Watch(will_fork=not self._is_sole)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection(self) -> Generator[None, None, None]:
        # xdist imports test modules only in workers, so they may count on these variables.
        if not self._is_sole:
            xdist_role.name_worker("gw0", self.assignment.slots, self._run_id)
        yield

    def take_part(self, session: pytest.Session) -> None:
        self._watch.stop(session.items)
        self._describe_collection(session.config)
        with_passes = journal.are_passes_read(session.config)
        controller = xdist_role.Controller(session.config, self._run_id, with_passes)
        order = self.channel.receive()
        while order[0] != "finish":
            kind, *details = order
            if kind in ("work", "run"):
                order = self.run_tests(session, with_passes, order if kind == "run" else None)
                continue
            if kind == "prepare":
                controller.prepare(int(details[0]), self.assignment.slots, Path(details[1]))
            elif kind == "fork" and self._fork(session.config, *details):
                session.testsfailed = 0
                self.run_tests(session, with_passes)
                return
            elif kind == "gather":
                self._gather(session, controller, details)
            elif kind == "lost":
                with shortcuts(session):
                    journal.report_loss(session, self._place_of(session, int(details[0])), details[1])
            elif kind == "share":
                coverage_role.save_for_combining(session.config, details[0], Path(details[1]))
            elif kind == "combine":
                self._combines = True
                coverage_role.take_in(session.config, details[0], details[1:])
            self.channel.send("done")
            order = self.channel.receive()
        self._finish(session, reports=order[1] == "report", artifacts=order[2])

    def conclude(self, session: pytest.Session) -> None:
        if self.forked:
            return
        if self._combines:
            coverage_role.send_files_back(session.config)
        shortfall = coverage_role.shortfall(session.config)
        if shortfall:
            self.channel.send("error", shortfall, "")
            self.failures_reported += 1

    def _place_of(self, session: pytest.Session, position: int) -> journal.Place:
        return journal.Place(session.items[position].nodeid, session.items[position].location)

    def _describe_collection(self, config: pytest.Config) -> None:
        if held := self._watch.held(config):
            self.channel.queue("hazard", held, "held")
        elif hazard := next(self._watch.hazards(config), None) or _keeper_problem():
            self.channel.queue("hazard", hazard, "shared")
        elif drawn := self._watch.drawn(config):
            self.channel.queue("hazard", *drawn)
        if (unique := self._watch.unique_draw()) is not None:
            self.channel.queue("drew", unique)
        for name, reader in self._watch.variables.items():
            self.channel.queue("read", name, reader)
        for note in seeds.notes(config):
            self.channel.queue("note", note)
        if self.assignment.on_agent:
            for name, origin in _differing_copies():
                message = f"the tests would import {name} from {origin}, which differs from the shipped src folder"
                self.channel.queue("error", message, "Uninstall it, or have the run's `setup` install the project.")
        self.channel.send("ready")

    def _fork(self, config: Any, folder: str, keeper_address: str, worker_address: str, *variables: str) -> bool:
        """Returns true in the new worker."""
        from .forking import keeper

        # Connected here, so that the agent sees them close however early the fork dies.
        keeper_channel, worker_channel = Channel(keeper_address), Channel(worker_address)
        sys.stdout.flush()
        sys.stderr.flush()
        if not keeper.fork_worker(keeper_channel, self.channel, worker_channel):
            return False

        print_apart_from_parent(self.folder, Path(folder))
        capture_to(Path(folder), config)
        keeper.print_stacks_when_stopped()
        self.channel, self.folder, self.forked = worker_channel, Path(folder), True
        atexit.register(worker_channel.close)
        _change_environment(variables)
        basetemp = xdist_role.become_worker(config, self.folder).basetemp
        if basetemp:
            config.option.basetemp = basetemp
            config._tmp_path_factory._given_basetemp = Path(basetemp)
            config._tmp_path_factory._basetemp = None
        xdist_role.dismiss_reporters(config)
        coverage_role.save_without_combining(config)
        self._watch.restore_in_fork()
        return True

    def _gather(self, session: pytest.Session, controller: xdist_role.Controller, folders: list[str]) -> None:
        os.environ.pop("PYTEST_XDIST_WORKER", None)
        with shortcuts(session):
            for folder in map(Path, folders):
                if folder != self.folder:
                    journal.replay(session, folder, controller.node(folder))
        controller.gather()

    def _finish(self, session: pytest.Session, reports: bool, artifacts: str) -> None:
        """It has nothing to report if no test ran, or if another lead is to follow."""
        os.environ["MUSTER_ARTIFACTS"] = artifacts
        self.shows_summary = reports
        if not reports:
            coverage_role.skip_report(session.config, keep_data=bool(self._ran))


def _change_environment(variables: tuple[str, ...]) -> None:
    """Each is NAME=VALUE, or NAME to remove it."""
    for variable in variables:
        name, equals, value = variable.partition("=")
        if equals:
            os.environ[name] = value
        else:
            os.environ.pop(name, None)
        if name == "TMPDIR":
            tempfile.tempdir = None


def _keeper_problem() -> str | None:
    try:
        from .forking import keeper  # noqa: F401
    except ImportError as error:
        return f"this Python cannot supervise a fork ({error})"
    return None


def _differing_copies() -> Iterator[tuple[str, Path]]:
    """The packages of the project's src folder for which other code is installed."""
    for marker in Path.cwd().glob("src/*/__init__.py"):
        shipped = marker.parent
        try:
            spec = importlib.util.find_spec(shipped.name)
        except (ImportError, ValueError):
            continue
        if not spec or not spec.origin or Path(spec.origin).resolve() == marker.resolve():
            continue
        installed = Path(spec.origin).parent
        pairs = ((file, installed / file.relative_to(shipped)) for file in shipped.rglob("*.py"))
        if any(copy.exists() and copy.read_bytes() != file.read_bytes() for file, copy in pairs):
            yield shipped.name, installed

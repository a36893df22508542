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

from . import coverage_role, sharing, xdist_role
from .channel import Channel
from .output import capture_to, print_apart_from_parent
from .session import Session


class Lead(Session):
    def __init__(self, channel: Channel, folder: Path, on_agent: bool, slots: int) -> None:
        super().__init__(channel, folder)
        self._on_agent = on_agent
        self._slots = slots
        self.forked = False
        self._run_id = xdist_role.new_run_id()
        self._watch = sharing.Watch()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection(self) -> Generator[None, None, None]:
        # xdist imports test modules only in workers, so they may count on these variables.
        xdist_role.name_worker("gw0", self._slots, self._run_id)
        yield

    def take_part(self, session: pytest.Session) -> None:
        self._watch.stop()
        self._describe_collection(session.config)
        controller = xdist_role.Controller(session.config, self._run_id)
        while True:
            order, *details = self.channel.receive()
            if order == "prepare":
                controller.prepare(int(details[0]), self._slots, Path(details[1]))
                self.channel.send("done")
            elif order == "fork":
                if self._fork(session.config, *details):
                    session.testsfailed = 0
                    self.run_tests(session)
                    return
                self.channel.send("done")
            elif order == "work":
                self.run_tests(session)
                return
            else:
                os.environ["MUSTER_ARTIFACTS"] = details[2]
                self._finish(session, controller, ran=int(details[0]), failed=int(details[1]))
                return

    def conclude(self, session: pytest.Session) -> None:
        if not self.forked and coverage_role.send_report(session.config, self.channel, self._on_agent):
            self.failures_reported += 1

    def _describe_collection(self, config: pytest.Config) -> None:
        held = self._watch.held(config)
        hazard = held or next(self._watch.hazards(config), None) or _keeper_problem()
        if hazard:
            self.channel.queue("hazard", hazard, int(bool(held)))
        for name, reader in self._watch.variables.items():
            self.channel.queue("read", name, reader)
        if self._on_agent:
            for name, origin in _differing_copies():
                message = f"the tests would import {name} from {origin}, which differs from the shipped src folder"
                self.channel.queue("error", message, "Uninstall it, or have the run's `setup` install the project.")
        self.channel.send("ready")

    def _fork(self, config: Any, folder: str, keeper_address: str, worker_address: str, *variables: str) -> bool:
        """Returns true in the new worker."""
        from . import keeper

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
        basetemp = xdist_role.become_worker(config, self.folder)
        if basetemp:
            config.option.basetemp = str(basetemp)
            config._tmp_path_factory._given_basetemp = basetemp
            config._tmp_path_factory._basetemp = None
        coverage_role.continue_after_fork(config)
        return True

    def _finish(self, session: pytest.Session, controller: xdist_role.Controller, ran: int, failed: int) -> None:
        del os.environ["PYTEST_XDIST_WORKER"]
        session.testsfailed += failed
        controller.gather()
        if not ran:
            coverage_role.skip_report(session.config)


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
        from . import keeper  # noqa: F401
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

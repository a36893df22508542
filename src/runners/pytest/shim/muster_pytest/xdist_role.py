"""Gives suites and plugins what they expect of xdist's controller and workers."""

from __future__ import annotations

import os
import pickle
import uuid
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import pytest

from . import coverage_role


class Controller:
    """Calls the hooks by which plugins pass values to workers and get values back."""

    def __init__(self, config: pytest.Config, run_id: str) -> None:
        self._config = config
        self._run_id = run_id
        self._nodes: dict[Path, SimpleNamespace] = {}

    def prepare(self, slot: int, slots: int, folder: Path) -> None:
        """Leaves a new worker's input in its folder."""
        name = f"gw{slot}"
        workerinput = {"workerid": name, "workercount": slots, "testrunuid": self._run_id, "mainargv": ["pytest"]}
        workerinput.update(coverage_role.worker_input(self._config))
        node = SimpleNamespace(config=self._config, gateway=SimpleNamespace(id=name), workerinput=workerinput)
        self._call("pytest_configure_node", node=node)
        self._nodes[folder] = node

        # Workers share files through the parent of their temporary folders.
        factory = getattr(self._config, "_tmp_path_factory", None)
        basetemp = factory.getbasetemp() / f"popen-{name}-{len(self._nodes)}" if factory else None
        (folder / "input").write_bytes(pickle.dumps((node.workerinput, basetemp)))

    def gather(self) -> None:
        for folder, node in self._nodes.items():
            if (folder / "result").exists():
                node.workeroutput = pickle.loads((folder / "result").read_bytes())
                self._call("pytest_testnodedown", node=node, error=None)

    def _call(self, hook: str, **arguments: object) -> None:
        if hasattr(self._config.hook, hook):
            left_out = [plugin for plugin in [coverage_role.plugin_of(self._config)] if plugin]
            self._config.pluginmanager.subset_hook_caller(hook, left_out)(**arguments)


def new_run_id() -> str:
    return uuid.uuid4().hex


def name_worker(name: str, slots: object, run_id: str) -> None:
    os.environ.update(PYTEST_XDIST_WORKER=name, PYTEST_XDIST_WORKER_COUNT=str(slots), PYTEST_XDIST_TESTRUNUID=run_id)


def become_worker(config: Any, folder: Path) -> Path | None:
    """Reads what `Controller.prepare` left. Returns the worker's base for temporary folders."""
    workerinput, basetemp = pickle.loads((folder / "input").read_bytes())
    config.workerinput = workerinput
    config.workeroutput = {}
    name_worker(workerinput["workerid"], workerinput["workercount"], workerinput["testrunuid"])
    return Path(basetemp) if basetemp else None


def leave_output(config: Any, folder: Path) -> None:
    (folder / "result.part").write_bytes(pickle.dumps(config.workeroutput))
    (folder / "result.part").replace(folder / "result")


class StandIn:
    """xdist's marker and fixtures, for an interpreter that does not have it."""

    def pytest_configure(self, config: pytest.Config) -> None:
        config.addinivalue_line("markers", "xdist_group(name): run the tests of one name in one worker.")

    @pytest.fixture(scope="session")
    def worker_id(self) -> str:
        return os.environ["PYTEST_XDIST_WORKER"]

    @pytest.fixture(scope="session")
    def testrun_uid(self) -> str:
        return os.environ["PYTEST_XDIST_TESTRUNUID"]

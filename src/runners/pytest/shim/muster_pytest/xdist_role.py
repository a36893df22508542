"""Gives suites and plugins what they expect of xdist's controller and workers."""

from __future__ import annotations

import os
import pickle
import sys
import uuid
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import pytest

from . import coverage_role


class Node:
    """A worker, as xdist shows one to its controller's plugins."""

    def __init__(self, config: pytest.Config, name: str, workerinput: dict[str, Any]) -> None:
        self.config = config
        self.gateway = SimpleNamespace(id=name)
        self.workerinput = workerinput
        self.workeroutput: dict[str, Any] = {}
        self.workerinfo = {
            "id": name,
            "sysplatform": sys.platform,
            "executable": sys.executable,
            "version_info": sys.version_info,
        }


class Input(NamedTuple):
    workerinput: dict[str, Any]
    options: dict[str, Any]  # The lead's.
    basetemp: str | None
    with_passes: bool


class WorkerInput(dict):  # type: ignore[type-arg]
    """Without xdist, a plugin hands nothing to workers, yet looks here for what it would have: its own option."""

    options: dict[str, Any]

    def __missing__(self, name: str) -> Any:
        return self.options[name]


class Controller:
    """Calls the hooks by which plugins pass values to workers and get values back."""

    def __init__(self, config: pytest.Config, run_id: str, with_passes: bool) -> None:
        self._config = config
        self._run_id = run_id
        self._with_passes = with_passes
        self._nodes: dict[Path, Node] = {}

    def prepare(self, slot: int, slots: int, folder: Path) -> None:
        """Leaves a new worker's input in its folder."""
        name = f"gw{slot}"
        workerinput = {"workerid": name, "workercount": slots, "testrunuid": self._run_id, "mainargv": ["pytest"]}
        workerinput.update(coverage_role.worker_input(self._config))
        node = self._nodes[folder] = Node(self._config, name, workerinput)
        self._call("pytest_configure_node", node=node)

        # Workers share files through the parent of their temporary folders.
        factory = getattr(self._config, "_tmp_path_factory", None)
        basetemp = str(factory.getbasetemp() / f"popen-{name}-{len(self._nodes)}") if factory else None
        options = {key: value for key, value in vars(self._config.option).items() if type(value) in (int, str)}
        (folder / "input").write_bytes(pickle.dumps(Input(node.workerinput, options, basetemp, self._with_passes)))

    def node(self, folder: Path) -> Node | None:
        return self._nodes.get(folder)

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


def become_worker(config: Any, folder: Path) -> Input:
    """Reads what `Controller.prepare` left."""
    given: Input = pickle.loads((folder / "input").read_bytes())
    config.workerinput = WorkerInput(given.workerinput)
    config.workerinput.options = given.options
    config.workeroutput = {}
    name_worker(*(given.workerinput[key] for key in ("workerid", "workercount", "testrunuid")))
    return given


def dismiss_reporters(config: Any) -> None:
    """In a fork. The JUnit report is the lead's to write, and it has pytest-metadata's facts already."""
    if "pytest_metadata" in sys.modules:
        config.workeroutput["metadata"] = {}
    for plugin in config.pluginmanager.get_plugins():
        if type(plugin).__module__ == "_pytest.junitxml":
            plugin.logfile = os.devnull


def leave_output(config: Any, folder: Path) -> None:
    (folder / "result.part").write_bytes(pickle.dumps(config.workeroutput))
    (folder / "result.part").replace(folder / "result")


class NodeHooks:
    @pytest.hookspec
    def pytest_configure_node(self, node: Node) -> None:
        """Before a worker starts."""

    @pytest.hookspec
    def pytest_testnodedown(self, node: Node, error: object) -> None:
        """After a worker has ended."""


class StandIn:
    """xdist's hooks, marker and fixtures, for an interpreter that does not have it."""

    def pytest_addhooks(self, pluginmanager: pytest.PytestPluginManager) -> None:
        pluginmanager.add_hookspecs(NodeHooks)

    def pytest_configure(self, config: pytest.Config) -> None:
        config.addinivalue_line("markers", "xdist_group(name): run the tests of one name in one worker.")

    @pytest.fixture(scope="session")
    def worker_id(self) -> str:
        return os.environ.get("PYTEST_XDIST_WORKER", "master")

    @pytest.fixture(scope="session")
    def testrun_uid(self) -> str:
        return os.environ.get("PYTEST_XDIST_TESTRUNUID") or new_run_id()

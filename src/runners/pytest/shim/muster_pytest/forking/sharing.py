"""Finds what collection left behind that forked workers would wrongly share."""

from __future__ import annotations

import contextlib
import os
import signal
import stat
import sys
import tempfile
import threading
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CodeType
from typing import Any

import pytest

from ..origins import is_project_code, is_test_code, module_naming
from ..output import captures, identity, open_descriptors
from .draws import Draws
from .variables import VariableReads

# Readers whose view of the worker is put right after a fork, or does not outlast the call.
HARMLESS_READERS = {
    "_pytest",
    "pytest_cov",
    "coverage",
    "xdist",
    "muster_pytest",
    "tempfile",
    "subprocess",
    "platform",
    "pytest_randomly",
    "pytest_metadata",
    "pytest_benchmark",
}
GO_BETWEENS = {"os", "collections", "_collections_abc", "posixpath"}
XDISTS_QUESTIONS = {"is_xdist_worker", "is_xdist_controller", "is_xdist_master", "get_xdist_worker_id"}
START_HOOKS = {"pytest_configure", "pytest_sessionstart"}
END_HOOKS = {"pytest_unconfigure", "pytest_sessionfinish"}


def _reader() -> CodeType | None:
    """The code that is reading a watched value, unless it is harmless."""
    frame = sys._getframe(2)
    while frame.f_back and (
        frame.f_globals.get("__name__", "").partition(".")[0] in GO_BETWEENS or frame.f_code.co_name in XDISTS_QUESTIONS
    ):
        frame = frame.f_back
    harmless = frame.f_globals.get("__name__", "").partition(".")[0] in HARMLESS_READERS
    return None if harmless else frame.f_code


class Watch:
    """Notes, from its creation until `stop`, what the suite reads and makes."""

    def __init__(self, will_fork: bool) -> None:
        self.variables: dict[str, str] = {}  # Each one that was read, with its first reader.
        self._worker_reader: CodeType | None = None
        self._temporary_paths: list[str] = []
        self._registrations: list[str] = []
        self._inherited = {identity(descriptor) for descriptor in open_descriptors()} if can_fork() else set()
        self._patches = pytest.MonkeyPatch()
        self._draws = Draws(self._patches) if will_fork and can_fork() else None
        self._reads = VariableReads(self._patches, _reader) if will_fork else None
        if will_fork:
            self._watch_mark_of_workers("workerinput")
            self._watch_mark_of_workers("workeroutput")
            self._watch_temporary_paths()
            self._watch_registrations(pytest.Config, "add_cleanup", "a clean-up for the session")
            if hasattr(os, "register_at_fork"):
                self._watch_registrations(os, "register_at_fork", "a handler for forks")

    def stop(self, items: list[pytest.Item]) -> None:
        if self._draws:
            self._draws.stop(items)
        if self._reads:
            self.variables = self._reads.readers()
        self._patches.undo()

    def drawn(self, config: pytest.Config) -> tuple[str, str] | None:
        """What was drawn, and the kind of hazard that it is."""
        if not self._draws or not self._draws.first:
            return None
        # The lead might tear down what a drawn name stands for, and no fork has the lead's process id.
        is_owned = self._draws.names_the_process or any(hooks & END_HOOKS for _, hooks in _session_hooks(config))
        kind = "parameters" if self._draws.are_parameters else "owned" if is_owned else "drawn"
        return f"{self._draws.first} before any test ran", kind

    def unique_draw(self) -> str | None:
        """Empty if all that was drawn may be mere parameters, and None if nothing was."""
        return self._draws.unique or "" if self._draws and self._draws.first else None

    def restore_in_fork(self) -> None:
        if self._draws:
            self._draws.restore_in_fork()

    def held(self, config: pytest.Config) -> str | None:
        """Something that the process holds, and that a second process may be unable to get."""
        if not can_fork():
            return None
        own = self._inherited | {identity(capture.tmpfile.fileno()) for capture in (captures(config) or {}).values()}
        for descriptor, name in open_descriptors().items():
            mode = os.fstat(descriptor).st_mode
            if identity(descriptor) not in own and not stat.S_ISCHR(mode) and not stat.S_ISDIR(mode):
                return f"collection left {'a socket' if stat.S_ISSOCK(mode) else name} open"
        with contextlib.suppress(ChildProcessError):
            os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
            return "collection left a child process"
        return None

    def hazards(self, config: pytest.Config) -> Iterator[str]:
        if not can_fork() or not self._draws:
            yield "this platform cannot fork safely"
            return
        factory = getattr(config, "_tmp_path_factory", None)
        knows_factory = (
            {"_basetemp", "_given_basetemp"} <= vars(factory).keys()
            if factory
            else not config.pluginmanager.has_plugin("tmpdir")
        )
        if captures(config) is None or not knows_factory:
            yield f"Muster does not know how to fork pytest {pytest.__version__}"
        if self._worker_reader:
            yield f"{Path(self._worker_reader.co_filename).name} asked which worker it is in before any test ran"
        if "PYTEST_XDIST_WORKER" in self.variables:
            yield f"{self.variables['PYTEST_XDIST_WORKER']} read PYTEST_XDIST_WORKER before any test ran"
        if any(os.path.lexists(path) for path in self._temporary_paths):
            yield "collection made a temporary file or folder"
        if getattr(factory, "_basetemp", None):
            yield "collection used pytest's temporary folder"
        if " rw-s " in Path("/proc/self/maps").read_text(errors="replace"):
            yield "collection left shared memory"
        if any(signal.getitimer(timer)[0] for timer in (signal.ITIMER_REAL, signal.ITIMER_VIRTUAL, signal.ITIMER_PROF)):
            yield "collection left a timer running"
        # A fork's peak starts at what it has mapped so far, and so rises with each page of code that it comes to.
        if measurer := module_naming((b"ru_maxrss",), is_test_code):
            yield f"{measurer} measures the peak of its memory"
        yield from self._registrations
        yield from _paired_hooks(config)
        if _threads_remain():
            yield "collection left a thread running"

    def _watch_mark_of_workers(self, name: str) -> None:
        watch = self

        class Absent:
            def __get__(self, config: object, owner: type) -> None:
                watch._worker_reader = watch._worker_reader or _reader()
                raise AttributeError(f"'Config' object has no attribute '{name}'")

        self._patches.setattr(pytest.Config, name, Absent(), raising=False)

    def _watch_registrations(self, owner: object, name: str, what: str) -> None:
        """Such a callback of the project's would run where a single process never calls it, or once too often."""
        register = getattr(owner, name)

        def note_and_register(*arguments: Any, **options: Any) -> Any:
            file = sys._getframe(1).f_code.co_filename
            if is_project_code(file):
                self._registrations.append(f"{Path(file).name} registered {what}")
            return register(*arguments, **options)

        self._patches.setattr(owner, name, note_and_register)

    def _watch_temporary_paths(self) -> None:
        def noting(make: Callable[..., Any]) -> Callable[..., Any]:
            def make_and_note(*arguments: Any, **options: Any) -> Any:
                made = make(*arguments, **options)
                self._temporary_paths.append(made[1] if isinstance(made, tuple) else made)
                return made

            return make_and_note

        for name in ("mkdtemp", "_mkstemp_inner"):
            self._patches.setattr(tempfile, name, noting(getattr(tempfile, name)))


def can_fork() -> bool:
    return sys.platform == "linux" and Path("/proc/self/fd").is_dir()


def _session_hooks(config: pytest.Config) -> Iterator[tuple[str, set[str]]]:
    """The file of each of the project's plugins, with its hooks for the start and the end of a session."""
    installed = [plugin for plugin, _ in config.pluginmanager.list_plugin_distinfo()]
    for name, plugin in config.pluginmanager.list_name_plugin():
        package = str(getattr(plugin, "__name__", type(plugin).__module__)).partition(".")[0]
        if package in HARMLESS_READERS or plugin in installed or not hasattr(plugin, "__file__"):
            continue
        yield Path(name).name, {hook for hook in START_HOOKS | END_HOOKS if hasattr(plugin, hook)}


def _paired_hooks(config: pytest.Config) -> Iterator[str]:
    """The first fork to finish would undo, for all the others, what such a pair of hooks had set up once."""
    for file, hooks in _session_hooks(config):
        if hooks & START_HOOKS and hooks & END_HOOKS:
            yield f"{file} has hooks for both the start and the end of a session"


def _threads_remain() -> bool:
    def count() -> int:
        return len(list(Path("/proc/self/task").iterdir()))

    if count() > 1 and threading.active_count() == 1:
        # Libraries that are ready for forks, such as NumPy's OpenBLAS, end their threads when they see one.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)
            child = os.fork()
        if child == 0:
            os._exit(0)
        os.waitpid(child, 0)
    return count() > 1

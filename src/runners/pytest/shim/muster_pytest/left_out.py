"""Notices when a suite looks for files that stayed at the desk, and so would test less here."""

from __future__ import annotations

import fnmatch
import functools
import glob
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from types import FrameType
from typing import Any

import pytest

from .origins import is_test_code

GO_BETWEENS = {"os", "pathlib", "glob"}
IMPORTERS = {"importlib", "_frozen_importlib"}
SEARCH_EVENTS = {"glob.glob", "pathlib.Path.glob", "pathlib.Path.rglob"}
PATTERN_MATCHERS = {"glob", "_glob", "_select_from", "_iterate_directories"}
# They look for modules, and test modules are shipped whatever git says.
HARMLESS_READERS = {"_pytest", "py", "importlib", "_frozen_importlib_external", "pkgutil", "coverage", "shutil"}


def _package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__", "")).partition(".")[0]


def _may_match(pattern: Sequence[str], path: Sequence[str], is_folder: bool) -> bool:
    """Whether a pattern can match a path, or something inside it."""
    if not path:
        return is_folder or all(part == "**" for part in pattern)
    if not pattern:
        return False
    if pattern[0] == "**":
        return _may_match(pattern[1:], path, is_folder) or _may_match(pattern, path[1:], is_folder)
    return fnmatch.fnmatch(path[0], pattern[0]) and _may_match(pattern[1:], path[1:], is_folder)


def _names_in(folder: Path) -> set[str]:
    try:
        return set(os.listdir(folder))
    except OSError:
        return set()


def _is_absent(name: str, names_in: Callable[[Path], set[str]]) -> bool:
    """Asking for the path itself would count as a test's search for it."""
    path = Path(os.path.abspath(name))
    return path.name not in names_in(path.parent)


def _caller() -> FrameType:
    """The code that asked for a search, which may be several calls above the watch."""
    frame = sys._getframe(1)
    while frame.f_back and _package(frame) in {*GO_BETWEENS, *IMPORTERS, __package__}:
        frame = frame.f_back
    return frame


class LeftOut:
    """A plugin. `listing` names a path on each line; a folder's ends in /.

    It is an error if collection searches for one, if a test's search finds nothing without one, or if a test is skipped
    whose file asked for one.
    """

    def __init__(self, listing: Path, report: Callable[[str, str], None]) -> None:
        self._report = report
        self._patches = pytest.MonkeyPatch()
        self._top = Path.cwd()
        self._is_collecting = True
        self._is_repeating_search = False
        self._reported: set[str] = set()
        self._asked_for: dict[Path, str] = {}  # For each file of the project, a path that it asked for in vain.
        names = os.fsdecode(listing.read_bytes()).splitlines() if listing.exists() else []
        list_once = functools.lru_cache(maxsize=None)(_names_in)
        self._paths = {name: Path(os.path.abspath(name)).parts for name in names if _is_absent(name, list_once)}
        self.is_watching = bool(self._paths)
        if not self.is_watching:
            return
        for name in ("listdir", "scandir"):
            self._watch(os, name, lambda path=".", **_: self._check_search(path, "*", lists_folder=True))
        self._watch(glob, "iglob", lambda pathname, root_dir=None, **_: self._check_search(root_dir or ".", pathname))
        self._watch(Path, "glob", lambda folder, pattern, **_: self._check_search(folder, pattern))
        self._watch(Path, "rglob", lambda folder, pattern, **_: self._check_search(folder, f"**/{pattern}"))
        for name in ("exists", "is_file", "is_dir"):
            self._watch(Path, name, self._note_probe)
            self._watch(os.path, name.replace("_", ""), self._note_probe)
        sys.meta_path.append(self)

    def collection_ended(self) -> None:
        """Tests get the real functions back."""
        self._is_collecting = False
        self._patches.undo()
        if self.is_watching:
            sys.addaudithook(self._audit)

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> None:
        """As the last finder, it is asked only for modules that are missing."""
        module = name.rpartition(".")[2]
        folders = {Path(os.path.abspath(folder)).parts for folder in path or sys.path if isinstance(folder, str)}
        for left_out, parts in self._paths.items():
            if parts[:-1] in folders and parts[-1].partition(".")[0] == module:
                self._note_request(left_out)

    def pytest_collectreport(self, report: pytest.CollectReport | pytest.TestReport) -> None:
        if not report.skipped or hasattr(report, "wasxfail"):
            return
        skipped = Path(report.nodeid.partition("::")[0]).name
        for reader, path in self._asked_for.items():
            if reader.name in (skipped, "conftest.py"):
                self._fail(f"{skipped} skips tests, and {reader.name} asks for {path}")

    pytest_runtest_logreport = pytest_collectreport

    def _watch(self, owner: Any, name: str, check: Callable[..., None]) -> None:
        original = getattr(owner, name)

        def watched(*arguments: Any, **options: Any) -> Any:
            if self._is_collecting:
                check(*arguments, **options)
            return original(*arguments, **options)

        self._patches.setattr(owner, name, watched)

    def _fail(self, what: str) -> None:
        if what not in self._reported:
            self._reported.add(what)
            hint = "Name it in the suite's `files` or with --files, or remove it."
            self._report(f"{what}, but git ignores that, so it was not shipped", hint)

    def _find(self, folder: Any, pattern: Any) -> str | None:
        """A path that the search could have met."""
        if not isinstance(folder, (str, bytes, os.PathLike)):
            return None
        whole = os.path.join(glob.escape(os.path.abspath(os.fsdecode(folder))), os.fsdecode(pattern))
        parts = Path(os.path.normpath(whole)).parts
        return next((name for name, path in self._paths.items() if _may_match(parts, path, name.endswith("/"))), None)

    def _note_probe(self, path: Any, **_: Any) -> None:
        if is_test_code(_caller().f_code.co_filename) and (left_out := self._find(path, ".")):
            self._note_request(left_out)

    def _note_request(self, left_out: str) -> None:
        frame = _caller()
        if frame.f_code.co_name == "importorskip" and frame.f_back:
            frame = frame.f_back
        self._asked_for[Path(frame.f_code.co_filename)] = left_out

    def _check_search(self, folder: Any, pattern: Any, lists_folder: bool = False) -> None:
        frame = sys._getframe(1)
        while frame.f_back and _package(frame) in {*GO_BETWEENS, __package__}:
            # The search that this listing is a step of has been judged by its pattern.
            if lists_folder and PATTERN_MATCHERS & {_package(frame), frame.f_code.co_name}:
                return
            frame = frame.f_back
        if _package(frame) in HARMLESS_READERS or not (left_out := self._find(folder, pattern)):
            return
        reader = Path(frame.f_code.co_filename)
        looks_for_packages = os.path.abspath(os.fsdecode(folder)) in map(os.path.abspath, sys.path)
        if self._top in reader.parents or not looks_for_packages:
            self._fail(f"{reader.name} looks for files among which is {left_out}")

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in SEARCH_EVENTS or self._is_repeating_search:
            return
        folder, pattern = (".", arguments[0]) if event == "glob.glob" else arguments
        pattern = f"**/{pattern}" if event.endswith("rglob") else os.fsdecode(pattern)
        reader = Path(_caller().f_code.co_filename)
        if not is_test_code(reader.name) or not (left_out := self._find(folder, pattern)):
            return
        self._is_repeating_search = True
        try:
            found = next(glob.iglob(os.path.join(glob.escape(os.fspath(folder)), pattern), recursive=True), None)
        finally:
            self._is_repeating_search = False
        if found is None:
            self._fail(f"{reader.name} finds nothing where {left_out} would be")

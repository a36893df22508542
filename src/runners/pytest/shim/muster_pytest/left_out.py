"""Notices when collection searches for files that stayed at the desk, which would give fewer tests here."""

from __future__ import annotations

import fnmatch
import glob
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from types import FrameType
from typing import Any

import pytest

GO_BETWEENS = {"os", "pathlib", "glob"}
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


class LeftOut:
    """Watches searches from its creation until `stop`. `listing` names a path on each line; a folder's ends in /."""

    def __init__(self, listing: Path) -> None:
        self.missed: dict[str, str] = {}  # For each file that searched, one path that it would have met.
        self._patches = pytest.MonkeyPatch()
        self._top = Path.cwd()
        names = os.fsdecode(listing.read_bytes()).splitlines() if listing.exists() else []
        self._paths = {name: Path(os.path.abspath(name)).parts for name in names if not os.path.lexists(name)}
        if not self._paths:
            return
        for name in ("listdir", "scandir"):
            self._watch(os, name, lambda path=".", **_: (path, "*"), lists_folder=True)
        self._watch(glob, "iglob", lambda pathname, root_dir=None, **_: (root_dir or ".", pathname))
        self._watch(Path, "glob", lambda folder, pattern, **_: (folder, pattern))
        self._watch(Path, "rglob", lambda folder, pattern, **_: (folder, f"**/{pattern}"))

    def stop(self) -> None:
        self._paths = {}
        self._patches.undo()

    def _watch(self, owner: Any, name: str, describe: Callable[..., Any], lists_folder: bool = False) -> None:
        search = getattr(owner, name)

        def watched(*arguments: Any, **options: Any) -> Any:
            if self._paths:
                folder, pattern = describe(*arguments, **options)
                if isinstance(folder, (str, bytes, os.PathLike)):
                    self._check(os.path.abspath(os.fsdecode(folder)), os.fsdecode(pattern), lists_folder)
            return search(*arguments, **options)

        self._patches.setattr(owner, name, watched)

    def _check(self, folder: str, pattern: str, lists_folder: bool) -> None:
        frame = sys._getframe(2)
        while frame.f_back and _package(frame) in GO_BETWEENS:
            # The search that this listing is a step of has been judged by its pattern.
            if lists_folder and PATTERN_MATCHERS & {_package(frame), frame.f_code.co_name}:
                return
            frame = frame.f_back
        reader = Path(frame.f_code.co_filename)
        looks_for_packages = self._top not in reader.parents and folder in map(os.path.abspath, sys.path)
        if _package(frame) in HARMLESS_READERS or looks_for_packages or reader.name in self.missed.values():
            return
        parts = Path(os.path.normpath(os.path.join(glob.escape(folder), pattern))).parts
        for name, path in self._paths.items():
            if _may_match(parts, path, name.endswith("/")):
                self.missed[name] = reader.name
                return

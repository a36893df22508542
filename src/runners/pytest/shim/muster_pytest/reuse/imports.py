"""Says which of the project's files are opened only to be run, and which names of its folders an import looks for."""

from __future__ import annotations

import contextlib
import functools
import importlib.machinery
import importlib.metadata
import importlib.util
import sys
from collections.abc import Callable, Iterator
from os.path import abspath
from pathlib import Path
from posix import scandir, stat, unlink
from typing import Any

from ..origins import INSTALLED
from .remarks import Bracket, remark


def wrap(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
    """`wrapper` gets the original first. Without the original nothing is remarked, and so more counts."""
    original = getattr(owner, name, None)
    if original:

        @functools.wraps(original)
        def wrapped(*arguments: Any, **options: Any) -> Any:
            return wrapper(original, *arguments, **options)

        setattr(owner, name, wrapped)


def drop_if_stale(bytecode: str, source: str) -> None:
    """Python misses an edit within a second that keeps the size. The old code's result must not be recorded."""
    with contextlib.suppress(OSError):
        if stat(source).st_ctime_ns >= stat(bytecode).st_mtime_ns:
            unlink(bytecode)


def search(listing: Callable[[], Any], folder: object, *patterns: str) -> Any:
    with Bracket("search"):
        found = listing()
    for pattern in patterns:
        remark(f"seek {pattern} {abspath(str(folder))}")
    return found


class Imports:
    def __init__(self, project: Path) -> None:
        self.loaded: set[str] = set()
        self._project = f"{project}/"
        self._sought: set[tuple[str, str]] = set()
        wrap(importlib.machinery.SourceFileLoader, "get_code", self._get_code)
        if hasattr(importlib.machinery.FileFinder, "_fill_cache"):
            wrap(importlib.machinery.FileFinder, "_fill_cache", self._list_modules)
            wrap(importlib.machinery.FileFinder, "find_spec", self._find_module)
        wrap(getattr(importlib.metadata, "FastPath", None), "children", self._list_distributions)

    def _is_projects(self, path: str) -> bool:
        return (abspath(path) + "/").startswith(self._project) and not any(folder in path for folder in INSTALLED)

    def _get_code(self, original: Any, loader: Any, name: str) -> Any:
        path = loader.get_filename(name)
        if not isinstance(path, str) or not path.startswith("/") or not self._is_projects(path):
            return original(loader, name)
        with Bracket(f"load {path}"):
            drop_if_stale(importlib.util.cache_from_source(path), path)
            code = original(loader, name)
        if type(loader) is importlib.machinery.SourceFileLoader and getattr(code, "co_filename", None) == path:
            self.loaded.add(path)
        else:
            # Another loader may have rewritten it, or it may be known by another name.
            Path(path).open("rb").close()
        return code

    def _list_modules(self, original: Any, finder: Any) -> Any:
        if not self._is_projects(finder.path):
            return original(finder)
        return search(lambda: original(finder), finder.path)

    def _find_module(self, original: Any, finder: Any, name: str, *rest: Any, **options: Any) -> Any:
        sought = (finder.path, name.rpartition(".")[2])
        if sought not in self._sought:
            self._sought.add(sought)
            if self._is_projects(finder.path):
                stem = sought[1].replace(" ", "?")
                for pattern in (stem, f"{stem}.*"):
                    remark(f"seek {pattern} {abspath(finder.path)}")
        return original(finder, name, *rest, **options)

    def _list_distributions(self, original: Any, path: Any) -> Any:
        return search(lambda: original(path), path.root or ".", "*-info", "*-INFO", "*.egg*")


def follow_pytest() -> Callable[[], None]:
    """Does for pytest's own importing what `Imports` does for Python's. Returns what to call once it has started."""

    def read_rewritten(original: Any, source: Path, bytecode: Path, *rest: Any) -> Any:
        drop_if_stale(str(bytecode), str(source))
        return original(source, bytecode, *rest)

    wrap(sys.modules.get("_pytest.assertion.rewrite"), "_read_pyc", read_rewritten)
    glob = Path.glob

    def glob_for_conftests(folder: Path, pattern: str, **options: Any) -> Iterator[Path]:
        if pattern != "test*" or sys._getframe(1).f_globals.get("__name__") != "_pytest.config":
            return glob(folder, pattern, **options)
        # Only folders matter, and a new test file beside them must not count for every other.
        entries = search(lambda: list(scandir(folder)), folder, "test*/")
        return (folder / entry.name for entry in entries if entry.name.startswith("test") and entry.is_dir())

    Path.glob = glob_for_conftests  # type: ignore[assignment]

    def undo() -> None:
        if vars(Path).get("glob") is glob_for_conftests:
            Path.glob = glob  # type: ignore[method-assign]

    return undo

"""Has a worker collect only the files of its unit, so that it depends on no other test file."""

from __future__ import annotations

import os
import re
import sys
from pathlib import Path
from typing import Any

import pytest

from . import collected
from .imports import search

SCANNERS = ("_pytest.pathlib", "_pytest.main", "_pytest.python")
IMPORT = re.compile(r"\s*(from|import) ")
MEMBER = re.compile(r"\b(\w+)\.(?=(\w+))")


def _without_parameters(nodeids: list[str]) -> list[str]:
    return [nodeid.partition("[")[0] for nodeid in nodeids]


def _has_no_parameters(item: pytest.Item) -> bool:
    """Whether it is what pytest puts in the place of a test whose list of parameters is empty."""
    return any("empty parameter set" in str(mark.kwargs.get("reason")) for mark in item.iter_markers())


class Narrowing:
    """A plugin while the worker collects."""

    def __init__(self, folder: Path, positions: list[int], config: pytest.Config) -> None:
        listing = collected.load(folder)
        files = {listing.paths[position] for position in positions}
        self._leads_modules = listing.modules
        self._files = files
        self._wanted = positions
        self._listed = {position: listing.nodeids[position] for file in files for position in listing.positions[file]}
        self._way = {place for file in map(Path, files) for place in (file, *file.parents)}
        self._patches = pytest.MonkeyPatch()
        self._patches.setattr(config, "args", [path for path in config.args if self._may_lead_there(path, config)])
        scanners = [sys.modules[name] for name in SCANNERS if hasattr(sys.modules.get(name), "scandir")]
        # Before 7.3 pytest has no such function of its own.
        for module in scanners or [os]:
            self._narrow_scans(module)
        config.pluginmanager.register(self)

    def finish(self, session: pytest.Session) -> dict[int, int]:
        """Returns the position among this worker's items for each of the lead's."""
        self._patches.undo()
        session.config.pluginmanager.unregister(self)
        found = self._match(session.items)
        if not found.keys() >= set(self._wanted) or self._borrows_an_import():
            # These tests exist, or work, only once other files have been imported.
            session.perform_collect()
            found = self._match(session.items)
            self._match_drawn(session.items, found)
        session.testsfailed = 0
        return found

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        return None if self._is_on_the_way(collection_path) else True

    def _borrows_an_import(self) -> bool:
        """Whether a test says `package.module`, and leaves it to another test file to import that module."""
        lines = (line for file in self._files for line in Path(file).read_text(errors="replace").splitlines())
        named = {pair for line in lines if not IMPORT.match(line) for pair in MEMBER.findall(line)}
        modules = (name for pair in named for name in self._leads_modules.get(pair, []))
        return any(name not in sys.modules and name.rpartition(".")[0] in sys.modules for name in modules)

    def _is_on_the_way(self, path: Path) -> bool:
        return path in self._way or (path.name == "__init__.py" and path.parent in self._way)

    def _may_lead_there(self, argument: str, config: pytest.Config) -> bool:
        path = Path(os.path.abspath(config.invocation_params.dir / argument.partition("::")[0]))
        return path in self._way or bool(config.getoption("pyargs"))

    def _narrow_scans(self, module: Any) -> None:
        scan = module.scandir

        def scan_the_way(folder: Any = ".", *rest: Any, **options: Any) -> Any:
            if sys._getframe(1).f_globals.get("__name__") not in SCANNERS:
                return scan(folder, *rest, **options)
            names = {path.name.replace(" ", "?") for path in self._way if path.parent == Path(folder)}
            entries = search(lambda: list(scan(folder, *rest, **options)), folder, "__init__.py", *filter(None, names))
            return [entry for entry in entries if self._is_on_the_way(Path(entry.path))]

        self._patches.setattr(module, "scandir", scan_the_way)

    def _match(self, items: list[pytest.Item]) -> dict[int, int]:
        places: dict[str, list[int]] = {}
        for index, item in enumerate(items):
            places.setdefault(item.nodeid, []).append(index)
        found = {}
        for position, nodeid in sorted(self._listed.items()):
            if places.get(nodeid):
                found[position] = places[nodeid].pop(0)
        return found

    def _match_drawn(self, items: list[pytest.Item], found: dict[int, int]) -> None:
        """Parameters that are drawn at import have other ids in each process."""
        missing = sorted(self._listed.keys() - found.keys())
        taken = set(found.values())
        spare = [index for index, item in enumerate(items) if index not in taken and str(item.path) in self._files]
        theirs = [self._listed[position] for position in missing]
        ours = [items[index].nodeid for index in spare if not _has_no_parameters(items[index])]
        if _without_parameters(theirs) == _without_parameters(ours) and len(ours) == len(spare):
            for position, index, nodeid in zip(missing, spare, theirs):
                found[position] = index
                items[index]._nodeid = nodeid

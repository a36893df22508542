"""Finds the environment variables that a suite reads before its tests, since a fork would keep the lead's values."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from pathlib import Path
from types import CodeType
from typing import Any

import pytest


def _seeks_another_prefix(code: CodeType, name: str) -> bool:
    prefixes = tuple(text for text in code.co_consts if isinstance(text, str) and text)
    return "startswith" in code.co_names and not name.startswith(prefixes)


class VariableReads:
    def __init__(self, patches: pytest.MonkeyPatch, find_reader: Callable[[], CodeType | None]) -> None:
        self._readers: dict[str, CodeType] = {}
        # What a loop over all variables only passed by, unless it has kept the value after all.
        self._passed_by: list[tuple[str, CodeType, str]] = []
        readers, passed_by = self._readers, self._passed_by

        class WatchedEnvironment(type(os.environ)):  # type: ignore[misc]
            def __getitem__(self, name: str) -> Any:
                reader = find_reader()
                if reader and sys._getframe(1).f_code.co_name == "__iter__" and _seeks_another_prefix(reader, name):
                    passed_by.append((name, reader, super().__getitem__(name)))
                    return passed_by[-1][2]
                if reader:
                    readers.setdefault(name, reader)
                return super().__getitem__(name)

        patches.setattr(os.environ, "__class__", WatchedEnvironment)

    def readers(self) -> dict[str, str]:
        """Each variable that was read, with the file of its first reader."""
        # Each look at a variable makes a new text, but for one of a single letter. The list and the call each hold it.
        kept = {entry[0]: entry[1] for entry in self._passed_by if len(entry[2]) > 1 and sys.getrefcount(entry[2]) > 2}
        return {name: Path(code.co_filename).name for name, code in {**kept, **self._readers}.items()}

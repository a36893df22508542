"""Finds the readings of the clock that a project keeps from its import, as in a name that is meant to be unique.

It looks at what was kept, because the clocks cannot be watched: `datetime.now` cannot be replaced, and libraries that
freeze time know `time.time` by its identity.
"""

from __future__ import annotations

import contextlib
import datetime
import os
import re
import time
from collections.abc import Iterator
from pathlib import Path, PurePath
from types import FunctionType, ModuleType
from typing import Any

from ..origins import is_test_code, project_modules

LONGEST_NAME = 300
MOST_MEMBERS = 100
DEEPEST_MEMBER = 3
UNITS_IN_A_SECOND = (1, 10**3, 10**6, 10**9)

# A hash of the time no longer looks like one, so an assignment at the top of a test module counts too.
ASSIGNS_THE_TIME = re.compile(
    rb"\n\w[^\s=(]*(?:: [^\n=]+)? = (?!lambda)[^\n#]*?\b(?:(?:time|monotonic|perf_counter)(?:_ns)?\(\)|(?:utc)?now\()"
)
SECONDS_SINCE_1970 = re.compile(r"(?<!\d)\d{10}")
TIME_OF_DAY = re.compile(r"(?=(\d\d)[-:_.]?(\d\d)[-:_.]?(\d\d))")


class ClockReadings:
    """Covers the time from its creation until `keeper`."""

    def __init__(self) -> None:
        # Libraries that freeze time replace these in every module, but not in objects.
        self._now, self._calendars, self._datetime = time.time, (time.localtime, time.gmtime), datetime.datetime
        self._from = int(self._now())
        self._to = self._from
        self._times_of_day: set[tuple[int, ...]] = set()
        self._variables = dict(os.environ)

    def keeper(self) -> str | None:
        """The file, or else the variable, that holds such a reading."""
        self._to = int(self._now()) + 1
        self._times_of_day = {at(second)[3:6] for second in range(self._from, self._to) for at in self._calendars}
        for module, file in project_modules():
            if self._keeps_one(module, file):
                return os.path.basename(file)
        changed = (name for name, value in os.environ.items() if self._variables.get(name) != value)
        return next((name for name in changed if self._is_reading(os.environ[name])), None)

    def _keeps_one(self, module: ModuleType, file: str) -> bool:
        if any(map(self._is_reading, _values_in(vars(module), module.__name__, DEEPEST_MEMBER))):
            return True
        with contextlib.suppress(OSError):
            return is_test_code(file) and bool(ASSIGNS_THE_TIME.search(b"\n" + Path(file).read_bytes()))
        return False

    def _is_reading(self, value: Any) -> bool:
        if type(value) in (int, float):
            return any(self._from * unit <= value <= self._to * unit for unit in UNITS_IN_A_SECOND)
        if type(value) is self._datetime:
            return value.microsecond > 0 and (value.hour, value.minute, value.second) in self._times_of_day
        text = str(value) if type(value) in (str, bytes) or issubclass(type(value), PurePath) else ""
        return 0 < len(text) <= LONGEST_NAME and (
            any(self._from <= int(digits) <= self._to for digits in SECONDS_SINCE_1970.findall(text))
            or any(tuple(map(int, parts)) in self._times_of_day for parts in TIME_OF_DAY.findall(text))
        )


def _values_in(members: Any, module: str, depth: int) -> Iterator[object]:
    """Goes by exact types, since anything else might be a proxy that acts when it is touched."""
    for name, value in list(members.items() if hasattr(members, "items") else enumerate(members)):
        if type(name) is str and name.startswith("__"):
            continue
        if type(value) in (dict, list, tuple):
            if depth and len(value) <= MOST_MEMBERS:
                yield from _values_in(value, module, depth - 1)
        elif type(value) is type:
            if depth and value.__module__ == module:
                yield from _values_in(vars(value), module, depth - 1)
        elif type(value) is not FunctionType:
            yield value

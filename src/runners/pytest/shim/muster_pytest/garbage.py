"""Spares Python's garbage collector the objects that collection made, unless the suite asks the collector anything."""

from __future__ import annotations

import gc
import sys
from typing import Any

# Collection makes many objects and little garbage, so the collector would spend its time in vain.
ALLOCATIONS_BETWEEN_SWEEPS = 200_000

# These would pass over frozen objects, and a test for leaks might then pass wrongly.
QUESTIONS = ("collect", "get_objects", "get_referrers", "get_freeze_count")


class Garbage:
    def __init__(self) -> None:
        self._usual_threshold = gc.get_threshold()[0]
        gc.set_threshold(ALLOCATIONS_BETWEEN_SWEEPS)
        # The module's `__getattr__` tells of their first use, and no wrapper shows among an object's referrers.
        self._withheld = {name: vars(gc).pop(name) for name in QUESTIONS if name in vars(gc)}
        self._is_frozen = False
        vars(gc)["__getattr__"] = self._hand_out

    def collection_has_ended(self) -> None:
        if gc.get_threshold()[0] == ALLOCATIONS_BETWEEN_SWEEPS:
            gc.collect()
            gc.set_threshold(self._usual_threshold)
        if self._withheld:
            # Later sweeps skip what exists now, which also keeps forks from copying its pages.
            gc.freeze()
            self._is_frozen = True

    def _hand_out(self, name: str) -> Any:
        if name not in self._withheld:
            raise AttributeError(f"module 'gc' has no attribute {name!r}")
        function = self._withheld[name]
        if str(sys._getframe(1).f_globals.get("__name__")).partition(".")[0] not in ("_pytest", __package__):
            vars(gc).update(self._withheld)
            self._withheld = {}
            if self._is_frozen:
                gc.unfreeze()
        return function

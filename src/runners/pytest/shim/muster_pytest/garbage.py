"""Spares Python's garbage collector the objects that collection made, except while a test asks it anything."""

from __future__ import annotations

import gc
import sys
from typing import Any

# Collection makes many objects and little garbage, so the collector would spend its time in vain.
ALLOCATIONS_BETWEEN_SWEEPS = 200_000

# These would pass over frozen objects, and a test for leaks might then pass wrongly.
QUESTIONS = ("collect", "get_objects", "get_referrers", "get_freeze_count", "freeze")


class Garbage:
    def __init__(self) -> None:
        self._usual_threshold = gc.get_threshold()[0]
        gc.set_threshold(ALLOCATIONS_BETWEEN_SWEEPS)
        self._questions = {name: vars(gc)[name] for name in QUESTIONS}
        self._usual_references = self._count_references()
        self._is_frozen = False
        self._has_thawed = False  # What tests made may have been frozen since.

    def collection_has_ended(self) -> None:
        if gc.get_threshold()[0] == ALLOCATIONS_BETWEEN_SWEEPS:
            gc.collect()
            gc.set_threshold(self._usual_threshold)
        self.freeze()

    def freeze(self) -> None:
        """Later sweeps skip what exists now, which also keeps forks from copying its pages."""
        if self._is_frozen or not self._will_see_questions():
            return
        # The module's `__getattr__` tells of their next use, and no wrapper shows among an object's referrers.
        for name in QUESTIONS:
            del vars(gc)[name]
        vars(gc)["__getattr__"] = self._hand_out
        gc.freeze()
        self._is_frozen = True

    def session_is_ending(self) -> None:
        """pytest is about to sweep, up to five times, for the errors of finalizers. One whole sweep finds them all."""
        if self._is_frozen and self._has_thawed:
            gc.unfreeze()
            gc.collect()
            gc.freeze()

    def objects_that_tests_made(self) -> list[Any]:
        """With others, perhaps."""
        if self._has_thawed:
            gc.unfreeze()
        return gc.get_objects()

    def _count_references(self) -> list[int]:
        return [sys.getrefcount(function) for function in self._questions.values()]

    def _will_see_questions(self) -> bool:
        """Not if the suite has kept or replaced one of the functions."""
        is_original = all(vars(gc).get(name) is self._questions[name] for name in QUESTIONS)
        return is_original and self._count_references() == self._usual_references

    def _hand_out(self, name: str) -> Any:
        if name not in self._questions:
            raise AttributeError(f"module 'gc' has no attribute {name!r}")
        if str(sys._getframe(1).f_globals.get("__name__")).partition(".")[0] not in ("_pytest", __package__):
            vars(gc).update({**self._questions, **vars(gc)})
            gc.unfreeze()
            self._is_frozen, self._has_thawed = False, True
        return self._questions[name]

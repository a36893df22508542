"""Spares Python's garbage collector the objects that collection made, unless the suite asks the collector anything."""

from __future__ import annotations

import functools
import gc
import sys
from collections.abc import Callable
from typing import Any

import pytest

# Collection makes many objects and little garbage, so the collector would spend its time in vain.
ALLOCATIONS_BETWEEN_SWEEPS = 200_000

# These would pass over frozen objects, and a test for leaks might then pass wrongly.
QUESTIONS = ("collect", "get_objects", "get_referrers", "get_freeze_count", "freeze")

# Python 3.12 counts a few hundred immortal objects as frozen. pytest alone makes far more than this.
MOST_FROZEN_BY_PYTHON = 5000

FIRST_PYTEST_WITH_A_LAST_SWEEP = (8, 4)


def _are_warnings_errors(config: pytest.Config) -> bool:
    filters = [*config.getini("filterwarnings"), *(config.getoption("pythonwarnings", None) or []), *sys.warnoptions]
    return any(text.strip().startswith("e") for text in filters)


class Garbage:
    def __init__(self, is_left_alone: bool) -> None:
        self._is_left_alone = is_left_alone
        self._usual_threshold = gc.get_threshold()[0]
        self._get_objects = gc.get_objects
        if not is_left_alone:
            gc.set_threshold(ALLOCATIONS_BETWEEN_SWEEPS)
            # Libraries that measure memory keep this one at import, and seldom call it.
            vars(gc)["get_objects"] = self._thawing(self._get_objects)
        self._questions = {name: vars(gc)[name] for name in QUESTIONS}
        self._usual_references = self._count_references()
        self._is_frozen = False
        self._has_frozen_what_tests_made = False

    def collection_has_ended(self) -> None:
        if self._is_left_alone:
            return
        if gc.get_threshold()[0] == ALLOCATIONS_BETWEEN_SWEEPS:
            gc.collect()
            gc.set_threshold(self._usual_threshold)
        self.freeze()

    def freeze(self) -> None:
        """Later sweeps skip what exists now, which also keeps forks from copying its pages."""
        if not self._is_frozen:
            if self._is_left_alone or not self._will_see_questions() or gc.get_freeze_count() > MOST_FROZEN_BY_PYTHON:
                return
            # The module's `__getattr__` tells of their first use, and no wrapper shows among an object's referrers.
            for name in QUESTIONS:
                del vars(gc)[name]
            vars(gc)["__getattr__"] = self._hand_out
        gc.freeze()
        self._is_frozen = True

    def tests_have_ended(self, config: pytest.Config) -> None:
        """pytest is about to sweep, up to five times, for the errors of finalizers. One whole sweep finds them all."""
        if self._is_left_alone or pytest.version_tuple < FIRST_PYTEST_WITH_A_LAST_SWEEP:
            return
        if not self._is_frozen or _are_warnings_errors(config):
            gc.unfreeze()
            gc.collect()
            gc.freeze()
            self._has_frozen_what_tests_made = True

    def objects_that_tests_made(self) -> list[Any]:
        """With others, perhaps."""
        if self._has_frozen_what_tests_made or not self._is_frozen:
            gc.unfreeze()
        return self._get_objects()

    def _count_references(self) -> list[int]:
        return [sys.getrefcount(function) for name, function in self._questions.items() if name != "get_objects"]

    def _thawing(self, question: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(question)
        def thaw_and_ask(*arguments: Any, **options: Any) -> Any:
            self._thaw()
            return question(*arguments, **options)

        return thaw_and_ask

    def _thaw(self) -> None:
        if self._is_frozen:
            vars(gc).update({**self._questions, **vars(gc)})
            gc.unfreeze()
            self._is_frozen = False

    def _will_see_questions(self) -> bool:
        """Not if the suite has kept or replaced one of the functions."""
        is_original = all(vars(gc).get(name) is self._questions[name] for name in QUESTIONS)
        return is_original and self._count_references() == self._usual_references

    def _hand_out(self, name: str) -> Any:
        if name not in self._questions:
            raise AttributeError(f"module 'gc' has no attribute {name!r}")
        asker = str(sys._getframe(1).f_globals.get("__name__"))
        if asker != "_pytest.unraisableexception" and asker.partition(".")[0] != __package__:
            self._thaw()
        return self._questions[name]

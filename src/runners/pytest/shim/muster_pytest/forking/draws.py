"""Finds the values that a project draws at import to be unique, and gives a fork the generators of a new process."""

from __future__ import annotations

import functools
import os
import random
import socket
import subprocess
import sys
import tempfile
import threading
import uuid
import weakref
from collections.abc import Callable, Iterator
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

import pytest

from ..origins import is_project_code, is_test_code, module_naming
from .clock import ClockReadings

# These packages ask on behalf of their callers.
GO_BETWEENS = {"multiprocessing", "psutil", "os", "subprocess", "plumbum", "sh"}
RANDOM_FILES = (b"/dev/urandom", b"/dev/random", b"/kernel/random/uuid")


def _package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__", "")).partition(".")[0]


def _callers() -> Iterator[FrameType]:
    """From the inside out, as far as the import or the hook that is under way."""
    frame: FrameType | None = sys._getframe(1)
    while (
        frame
        and _package(frame) not in ("_pytest", "pluggy")
        and "importlib._bootstrap" not in frame.f_code.co_filename
    ):
        if _package(frame) != "muster_pytest":
            yield frame
        frame = frame.f_back


def _function_at(place: str) -> Any:
    module, name = place.split(":")
    return getattr(sys.modules[module], name)


class _Noted:
    """Stands for a function, and equals it. It does not become a method in a class that keeps it."""

    def __init__(self, module: ModuleType, name: str, note: Callable[..., None]) -> None:
        self.__wrapped__ = getattr(module, name)
        self._place = f"{module.__name__}:{name}"
        self._note = note

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        self._note(*arguments, *options.values())
        return self.__wrapped__(*arguments, **options)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__wrapped__, name)

    def __eq__(self, other: object) -> bool:
        return other is self or other is self.__wrapped__

    def __hash__(self) -> int:
        return hash(self.__wrapped__)

    def __reduce__(self) -> Any:
        return _function_at, (self._place,)


class Draws:
    """Watches from its creation until `stop`. What a library draws for itself is the library's to keep safe."""

    def __init__(self, patches: pytest.MonkeyPatch) -> None:
        self.first: str | None = None  # Such as "conftest.py drew a UUID".
        self.unique: str | None = None  # The first that is neither a plain `random` number nor inside a `parametrize`.
        self.names_the_process = False
        self.are_parameters = False  # Each value belongs to a single test.
        self._in_test_modules: dict[str, tuple[str, set[int]]] = {}  # The first draw of each, and the lines of all.
        self._for_test_modules: dict[str, tuple[str, set[int]]] = {}  # The same, with what their helpers drew.
        self._watching = True
        self._shared_state = random.getstate()
        self._shared_is_seeded = False
        self._unseeded: weakref.WeakSet[random.Random] = weakref.WeakSet()
        self._made_by_project: list[tuple[str, random.Random, object]] = []
        self._clock = ClockReadings()
        # Projects keep `uuid.uuid4` and the like, and compare them later as Django's migrations do. So those stay as
        # they are, and what they call is watched.
        self._watch(patches, os, "urandom", self._note_random_bytes)
        self._watch(patches, os, "getrandom", self._note_random_bytes)
        self._watch(patches, random, "_urandom", self._note_random_bytes)
        self._watch(patches, tempfile, "_get_candidate_names", self._note_temporary_name)
        self._watch_uuids_of_the_time(patches)
        self._watch(patches, os, "getpid", lambda: self._note_own_id("the process id"))
        self._watch(patches, threading, "get_native_id", lambda: self._note_own_id("the thread's id"))
        self._watch(patches, random, "seed", self._note_shared_seed)
        self._watch(patches, random, "setstate", self._note_shared_seed)
        self._watch(patches, os, "system", self._note_program)
        self._watch_method(patches, subprocess.Popen, "__init__", self._note_program)
        self._watch_method(patches, socket.socket, "bind", lambda: self._note("a free port", _callers()))
        self._watch_generators(patches)

    def stop(self, items: list[pytest.Item]) -> None:
        self._check_shared()
        for file, generator, state in self._made_by_project:
            if generator in self._unseeded and generator.getstate() != state:
                self.first = self.first or f"{file} drew a random value"
        self._made_by_project.clear()
        self._watching = False
        if not self.unique and (keeper := self._clock.keeper()):
            self.unique = f"{keeper} kept the time"
        # A stand-in for `open` would be kept by every library that copies it, so this goes by the source.
        if not self.unique and (reader := module_naming(RANDOM_FILES)):
            self.unique = f"{reader} may have read a random device"
        self.first = self.first or self.unique
        if not self.unique and self._for_test_modules:
            self._judge_test_modules(items)
        self._shared_is_seeded &= random.getstate() != self._shared_state
        self._shared_state = random.getstate()

    def restore_in_fork(self) -> None:
        """Python seeds its shared generator anew in a fork, whether or not it had a seed, and no other generator."""
        if self._shared_is_seeded:
            random.setstate(self._shared_state)
        for generator in list(self._unseeded):
            generator.seed()
        numpy: Any = sys.modules.get("numpy.random")
        # Seeding NumPy's shared generator discards the sequence that it began with.
        if hasattr(numpy, "get_bit_generator") and getattr(numpy.get_bit_generator(), "_seed_seq", None):
            numpy.seed()

    def _judge_test_modules(self, items: list[pytest.Item]) -> None:
        from .drawn_parameters import are_in_tables, is_one_tests_own

        modules = self._for_test_modules.items()
        self.unique = next((draw for file, (draw, lines) in modules if not are_in_tables(file, lines)), None)
        if self.first:
            return
        for file, (draw, lines) in self._in_test_modules.items():
            self.first, self.are_parameters = draw, is_one_tests_own(file, lines, items)
            if not self.are_parameters:
                return

    def _watch(self, patches: pytest.MonkeyPatch, module: ModuleType, name: str, note: Callable[..., None]) -> None:
        if hasattr(module, name):
            patches.setattr(module, name, _Noted(module, name, note))

    def _watch_method(self, patches: pytest.MonkeyPatch, owner: type, name: str, note: Callable[[], None]) -> None:
        method = getattr(owner, name)

        @functools.wraps(method)
        def note_and_call(*arguments: Any, **options: Any) -> Any:
            note()
            return method(*arguments, **options)

        patches.setattr(owner, name, note_and_call)

    def _direct_caller(self) -> Iterator[FrameType]:
        for frame in _callers():
            if _package(frame) not in GO_BETWEENS:
                yield frame
                return

    def _note(self, what: str, frames: Iterator[FrameType]) -> None:
        if not self._watching or self.unique:
            return
        own = [frame for frame in frames if is_project_code(frame.f_code.co_filename)]
        if not own:
            return
        draw = f"{Path(own[0].f_code.co_filename).name} drew {what}"
        file, line = own[-1].f_code.co_filename, own[-1].f_lineno
        if is_test_code(file) and what in ("a UUID", "a random value"):
            self._for_test_modules.setdefault(file, (draw, set()))[1].add(line)
        else:
            self.unique = draw
        if len(own) == 1 and not self.unique:
            self._in_test_modules.setdefault(file, (draw, set()))[1].add(line)
        else:
            self.first = self.first or draw

    def _note_random_bytes(self, *_: object) -> None:
        if self._watching:
            is_uuid = any(_package(frame) == "uuid" for frame in _callers())
            self._note("a UUID" if is_uuid else "a random value", _callers())

    def _note_own_id(self, what: str) -> None:
        if self._watching and any(is_project_code(frame.f_code.co_filename) for frame in self._direct_caller()):
            self.names_the_process = True
            self._note(what, self._direct_caller())

    def _note_program(self, *_: object) -> None:
        self._note("a value from a program", self._direct_caller())

    def _note_temporary_name(self) -> None:
        if any(frame.f_code.co_name == "mktemp" for frame in _callers()):
            self._note("a temporary name", _callers())

    def _watch_uuids_of_the_time(self, patches: pytest.MonkeyPatch) -> None:
        initialise = uuid.UUID.__init__

        def initialise_and_note(made: uuid.UUID, *arguments: Any, **options: Any) -> None:
            if sys._getframe(1).f_code.co_name == "uuid1":
                self._note("a UUID", _callers())
            initialise(made, *arguments, **options)

        patches.setattr(uuid.UUID, "__init__", initialise_and_note)

    def _check_shared(self) -> None:
        if not self._shared_is_seeded and random.getstate() != self._shared_state:
            self.first = self.first or "collection drew a random value"

    def _note_shared_seed(self, seed: object = None, *_: object) -> None:
        if self._watching:
            self._check_shared()
            self._shared_is_seeded = True
            if seed is None:
                self._note("a random seed", _callers())

    def _watch_generators(self, patches: pytest.MonkeyPatch) -> None:
        seed, setstate = random.Random.seed, random.Random.setstate

        def seed_and_note(generator: random.Random, a: Any = None, version: int = 2) -> None:
            seed(generator, a, version)
            if type(generator) is not random.Random or not self._watching:
                return
            if a is not None:
                self._unseeded.discard(generator)
                return
            self._unseeded.add(generator)
            maker = next((frame for frame in _callers() if _package(frame) != "random"), None)
            if maker and is_project_code(maker.f_code.co_filename):
                self._made_by_project.append((Path(maker.f_code.co_filename).name, generator, generator.getstate()))

        def set_state_and_note(generator: random.Random, state: Any) -> None:
            setstate(generator, state)
            if type(generator) is random.Random:
                self._unseeded.discard(generator)

        patches.setattr(random.Random, "seed", seed_and_note)
        patches.setattr(random.Random, "setstate", set_state_and_note)

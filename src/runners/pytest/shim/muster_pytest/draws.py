"""Finds the values that a project draws at import to be unique, and gives a fork the generators of a new process."""

from __future__ import annotations

import os
import random
import socket
import sys
import tempfile
import time
import uuid
import weakref
from collections.abc import Callable, Iterator
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

import pytest

STANDARD_LIBRARY = str(Path(os.__file__).parent) + os.sep
ASKERS_FOR_THE_PROCESS = {"multiprocessing", "psutil"}


def _package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__", "")).partition(".")[0]


def _is_test_code(frame: FrameType) -> bool:
    name = Path(frame.f_code.co_filename).name
    return name == "conftest.py" or name.startswith("test_") or name.endswith("_test.py")


def _is_project_code(frame: FrameType) -> bool:
    file = frame.f_code.co_filename
    return _is_test_code(frame) or not (file.startswith(("<", STANDARD_LIBRARY)) or "-packages" + os.sep in file)


def _callers() -> Iterator[FrameType]:
    """From the inside out, as far as the import or the hook that is under way."""
    frame: FrameType | None = sys._getframe(1)
    while (
        frame
        and _package(frame) not in ("_pytest", "pluggy")
        and "importlib._bootstrap" not in frame.f_code.co_filename
    ):
        if _package(frame) != __package__:
            yield frame
        frame = frame.f_back


def _function_at(place: str) -> Any:
    module, name = place.split(":")
    return getattr(sys.modules[module], name)


class _Noted:
    """Stands for a function. Like a built-in one, it does not become a method in a class that keeps it."""

    def __init__(self, module: ModuleType, name: str, note: Callable[..., None]) -> None:
        self.__wrapped__ = getattr(module, name)
        self._place = f"{module.__name__}:{name}"
        self._note = note

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        self._note(*arguments, *options.values())
        return self.__wrapped__(*arguments, **options)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__wrapped__, name)

    def __reduce__(self) -> Any:
        return _function_at, (self._place,)


class Draws:
    """Watches from its creation until `stop`. What a library draws for itself is the library's to keep safe."""

    def __init__(self, patches: pytest.MonkeyPatch) -> None:
        self.first: str | None = None  # Such as "conftest.py drew a UUID".
        self._watching = True
        self._shared_state = random.getstate()
        self._shared_is_seeded = False
        self._unseeded: weakref.WeakSet[random.Random] = weakref.WeakSet()
        self._made_by_tests: list[tuple[str, random.Random, object]] = []
        sources = [
            (uuid, "uuid1", "a UUID"),
            (uuid, "uuid4", "a UUID"),
            (os, "urandom", "a random value"),
            (random, "_urandom", "a random value"),
            (tempfile, "mktemp", "a temporary name"),
        ]
        for module, name, what in sources:
            self._watch(patches, module, name, lambda *_, what=what: self._note(what, _callers()))
        self._watch(patches, os, "getpid", lambda: self._note("the process id", self._direct_caller()))
        self._watch(patches, time, "time_ns", lambda: self._note("the time in nanoseconds", self._direct_caller()))
        self._watch(patches, random, "seed", self._note_shared_seed)
        self._watch(patches, random, "setstate", self._note_shared_seed)
        self._watch_ports(patches)
        self._watch_generators(patches)

    def stop(self) -> None:
        self._check_shared()
        for file, generator, state in self._made_by_tests:
            if generator in self._unseeded and generator.getstate() != state:
                self.first = self.first or f"{file} drew a random value"
        self._made_by_tests.clear()
        self._watching = False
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

    def _watch(self, patches: pytest.MonkeyPatch, module: ModuleType, name: str, note: Callable[..., None]) -> None:
        if hasattr(module, name):
            patches.setattr(module, name, _Noted(module, name, note))

    def _direct_caller(self) -> Iterator[FrameType]:
        for frame in _callers():
            if _package(frame) not in ASKERS_FOR_THE_PROCESS:
                yield frame
                return

    def _note(self, what: str, frames: Iterator[FrameType]) -> None:
        frame = next(filter(_is_project_code, frames), None) if self._watching and not self.first else None
        if frame:
            self.first = f"{Path(frame.f_code.co_filename).name} drew {what}"

    def _check_shared(self) -> None:
        if not self._shared_is_seeded and random.getstate() != self._shared_state:
            self.first = self.first or "collection drew a random value"

    def _note_shared_seed(self, seed: object = None, *_: object) -> None:
        if self._watching:
            self._check_shared()
            self._shared_is_seeded = True
            if seed is None:
                self._note("a random seed", _callers())

    def _watch_ports(self, patches: pytest.MonkeyPatch) -> None:
        bind = socket.socket.bind

        def bind_and_note(server: socket.socket, address: Any) -> None:
            self._note("a free port", _callers())
            bind(server, address)

        patches.setattr(socket.socket, "bind", bind_and_note)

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
            if maker and _is_test_code(maker):
                self._made_by_tests.append((Path(maker.f_code.co_filename).name, generator, generator.getstate()))

        def set_state_and_note(generator: random.Random, state: Any) -> None:
            setstate(generator, state)
            if type(generator) is random.Random:
                self._unseeded.discard(generator)

        patches.setattr(random.Random, "seed", seed_and_note)
        patches.setattr(random.Random, "setstate", set_state_and_note)

"""What the lead collected. Its workers read that, and a later lead may repeat it in place of collecting."""

from __future__ import annotations

import functools
import os
import pickle
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from .. import journal, seeds, snapshots
from ..channel import Channel

# As runners/pytest/shim.h has it. The agent puts an earlier one there if nothing that it took in has changed.
FILE = "listing"


class Collected(NamedTuple):
    nodeids: list[str]
    paths: list[str]
    positions: dict[str, list[int]]  # By path.
    modules: dict[tuple[str, str], list[str]]  # The full names of those that were imported, by their last two parts.
    messages: list[tuple[object, ...]] | None  # Those that told the agent of it. None if it must not be repeated.


class Transcript:
    """Stands in for the channel while tests are listed, and passes the messages on unless it has no channel."""

    def __init__(self, channel: Channel | None) -> None:
        self.messages: list[tuple[object, ...]] = []
        self._channel = channel

    def queue(self, *fields: object) -> None:
        if self._channel:
            self.messages.append(fields)
            self._channel.queue(*fields)

    def send(self, *fields: object) -> None:
        if self._channel:
            self.messages.append(fields)
            self._channel.send(*fields)


def _can_be_repeated(session: pytest.Session) -> bool:
    """Not if each run has an order of its own, or if the end of the session may look at what was collected."""
    config = session.config
    is_reordered = any(config.getoption(name, None) for name in ("failedfirst", "newfirst", "stepwise"))
    return not (is_reordered or seeds.notes(config) or journal.are_passes_read(config) or snapshots.folders(session))


def save(folder: Path, session: pytest.Session, transcript: Transcript) -> None:
    collected = Collected(
        [item.nodeid for item in session.items],
        [sys.intern(str(item.path)) for item in session.items],
        {},
        {},
        transcript.messages if _can_be_repeated(session) else None,
    )
    for position, path in enumerate(collected.paths):
        collected.positions.setdefault(path, []).append(position)
    for name in list(sys.modules):
        package, _, module = name.rpartition(".")
        collected.modules.setdefault((package.rpartition(".")[2], module), []).append(name)
    draft = folder / f"{FILE}-{os.getpid()}"
    draft.write_bytes(pickle.dumps(collected))
    draft.replace(folder / FILE)


@functools.lru_cache(maxsize=1)
def load(folder: Path) -> Collected:
    collected: Collected = pickle.loads((folder / FILE).read_bytes())
    return collected


def recall(folder: Path) -> Collected | None:
    if not (folder / FILE).exists():
        return None
    earlier = load.__wrapped__(folder)
    return earlier if earlier.messages is not None else None

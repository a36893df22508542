"""What the agent tells a new interpreter."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple


class Assignment(NamedTuple):
    role: str  # "lead", "sole" for a lead that is plain pytest and runs the tests itself, or "worker".
    folder: Path
    cache: Path
    on_agent: bool
    slots: int
    seed: int
    is_first: bool  # No other process of this suite has started on this machine.

    @classmethod
    def read(cls, message: list[str]) -> Assignment:
        _, role, folder, cache, place, slots, seed, turn = message
        return cls(role, Path(folder), Path(cache), place == "agent", int(slots), int(seed), turn == "first")

    @property
    def has_console(self) -> bool:
        return self.slots == 1 and not self.on_agent

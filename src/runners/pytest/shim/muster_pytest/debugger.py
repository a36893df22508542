"""Lets pdb read from the user's terminal, which only Muster can reach."""

from __future__ import annotations

from typing import Any

from .channel import Channel


class Console:
    """A plugin, and the debugger's standard input."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel

    def pytest_enter_pdb(self, pdb: Any) -> None:
        pdb.stdin, pdb.use_rawinput = self, False

    def readline(self) -> str:
        self._channel.send("input")
        return self._channel.receive()[1]

"""A copy of the lead from before it collected, from which each unit's worker is forked."""

from __future__ import annotations

import os
import pickle
import time
from multiprocessing.connection import Connection, Pipe

SECONDS_TO_END = 2


class Template:
    """Its creation returns in both processes."""

    def __init__(self) -> None:
        leads, templates = Pipe()
        # It must not be the lead's child, which would look like something that collection had left running.
        go_between = os.fork()
        self.is_inside = go_between == 0
        if self.is_inside and os.fork():
            os._exit(0)
        (leads if self.is_inside else templates).close()
        self.connection: Connection = templates if self.is_inside else leads
        if self.is_inside:
            self.connection.send(os.getpid())
        else:
            os.waitpid(go_between, 0)
            self._pid: int = self.connection.recv()

    def next_order(self) -> tuple[str, ...]:
        """In the template, which ends with the lead's session."""
        try:
            order: tuple[str, ...] = self.connection.recv()
        except (EOFError, OSError, pickle.UnpicklingError):
            order = ()
        if not order:
            os._exit(0)
        return order

    def answer(self) -> None:
        self.connection.send(None)

    def ask(self, order: tuple[str, ...]) -> None:
        self.connection.send(order)
        self.connection.recv()

    def end(self) -> None:
        """Waits, so that it is not taken for a process that the tests have left."""
        self.connection.send(())
        self.connection.close()
        give_up_at = time.monotonic() + SECONDS_TO_END
        while os.path.exists(f"/proc/{self._pid}") and time.monotonic() < give_up_at:
            time.sleep(0.001)

"""Tells the exit status that failed tests explain from one that a hook or plugin has set for a reason of its own."""

from __future__ import annotations

from typing import Any

import pytest


class Explained(int):
    """A status whose cause the agent knows. It stays one when a hook hands it on, or merges it with success."""

    def __or__(self, other: int) -> int:
        if isinstance(other, Explained):
            return Explained(int(self) | int(other))
        return int(self) | int(other) if other else self

    __ror__ = __or__

    @property
    def value(self) -> int:
        return int(self)

    @property
    def name(self) -> str:
        return pytest.ExitCode(int(self)).name


def mark_when_explained(session: pytest.Session, failures_reported: int) -> None:
    """pytest is about to work the status out from the count of failures, and then passes it to every hook."""

    def assign(owner: pytest.Session, status: int) -> None:
        del type(session).exitstatus
        by_tests = status == pytest.ExitCode.TESTS_FAILED and session.testsfailed == failures_reported
        owner.exitstatus = Explained(status) if by_tests or status == pytest.ExitCode.NO_TESTS_COLLECTED else status

    session_class: Any = type(session)
    session_class.exitstatus = property(lambda owner: vars(owner)["exitstatus"], assign)

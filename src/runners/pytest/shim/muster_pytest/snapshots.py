"""syrupy can update snapshots and find unused ones only in a process that has run all of a folder's tests."""

from __future__ import annotations

import os
from pathlib import Path

import pytest


def folders(session: pytest.Session) -> set[Path]:
    """Those whose tests take snapshots."""
    if not session.config.pluginmanager.has_plugin("syrupy"):
        return set()
    return {item.path.parent for item in session.items if "snapshot" in getattr(item, "fixturenames", ())}


def entrust(session: pytest.Session, ran: set[pytest.Item]) -> bool:
    """Lets syrupy judge the folders that this process ran in, if it ran them whole. Returns whether there are any."""
    visited = folders(session)
    if visited:
        visited &= {item.path.parent for item in ran}
    if not visited:
        return False
    if all(item in ran for item in session.items if item.path.parent in visited):
        for name in ("PYTEST_XDIST_WORKER", "PYTEST_XDIST_WORKER_COUNT"):
            os.environ.pop(name, None)
    else:
        # It would take the other tests' snapshots for unused, and delete them. In xdist's workers it judges nothing.
        os.environ.setdefault("PYTEST_XDIST_WORKER", "gw0")
    return True

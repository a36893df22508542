"""Starts and ends the observation of this interpreter."""

from __future__ import annotations

import sys
from pathlib import Path

from .calls import Calls, Monitoring, Profiling
from .imports import Imports
from .remarks import remark

_calls: Calls | None = None


def begin(project: Path) -> None:
    global _calls
    if getattr(sys, "pycache_prefix", None) or sys.implementation.name != "cpython":
        remark("obstacle runs in a Python whose bytecode Muster cannot follow")
        return
    imports = Imports(project)
    _calls = Monitoring(imports.loaded) if hasattr(sys, "monitoring") else Profiling(imports.loaded)


def vouch() -> None:
    if _calls and _calls.has_missed_nothing():
        remark("complete")

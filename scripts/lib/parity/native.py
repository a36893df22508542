"""What scripts/parity needs to know of a framework's own runner."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections import Counter
from pathlib import Path

# How often each pair of name and outcome ("passed", "failed" or "skipped") came up.
Outcomes = Counter[tuple[str, str]]


class NativeRunner(ABC):
    """Both runs start in `folder`, and leave their reports in an empty folder, `reports`."""

    name: str

    def __init__(self, folder: Path, further_arguments: list[str]) -> None:
        self.folder = folder
        self.further_arguments = further_arguments

    @abstractmethod
    def recognises(self) -> bool: ...

    @abstractmethod
    def command(self, reports: Path) -> list[str]: ...

    @abstractmethod
    def outcomes(self, reports: Path) -> Outcomes: ...

    def whole_command(self, reports: Path) -> list[str]:
        return [*self.command(reports), *self.further_arguments]

    def muster_arguments(self, reports: Path) -> list[str]:
        return ["--report", str(reports / "muster.json")]

    def muster_outcomes(self, reports: Path) -> Outcomes:
        tests = json.loads((reports / "muster.json").read_text())["tests"]
        return Counter((test["name"], test["outcome"]) for test in tests)

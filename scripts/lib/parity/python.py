"""pytest, with the interpreter that Muster would choose."""

from __future__ import annotations

import json
import os
import shutil
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

from parity.native import NativeRunner, Outcomes

PROJECT_FILES = ("pytest.ini", "pytest.toml", "pyproject.toml", "setup.cfg", "setup.py", "tox.ini")


def junit_name(node_id: str) -> str:
    """As pytest's JUnit report spells it."""
    path, bracket, parameters = node_id.partition("[")
    file, *names = path.split("::")
    return ".".join([file.removesuffix(".py").replace("/", "."), *names]) + bracket + parameters


def worst(outcomes: list[str]) -> str:
    return next(outcome for outcome in ("failed", "passed", "skipped", *outcomes) if outcome in outcomes)


def one_each(results: list[tuple[str, str]]) -> Outcomes:
    """The report has a second entry for a failed tear-down or a rerun, and none for a subtest."""
    by_name: dict[str, list[str]] = {}
    for name, outcome in results:
        by_name.setdefault(name, []).append(outcome)
    return Counter((name, worst(outcomes)) for name, outcomes in by_name.items())


class Pytest(NativeRunner):
    name = "pytest"

    def recognises(self) -> bool:
        return any((self.folder / name).exists() for name in PROJECT_FILES)

    def command(self, reports: Path) -> list[str]:
        environments = [os.environ.get("VIRTUAL_ENV"), self.folder / ".venv", self.folder / "venv"]
        pythons = [Path(folder, "bin", "python") for folder in environments if folder]
        python = next((str(python) for python in pythons if python.exists()), None)
        script = shutil.which("pytest")
        if not python and script:
            python = Path(script).read_text(errors="replace").splitlines()[0].removeprefix("#!").split()[0]
        options = ["-q", "--continue-on-collection-errors", f"--junitxml={reports / 'pytest.xml'}"]
        return [
            "env",
            f"PYTHONHASHSEED={os.environ.get('PYTHONHASHSEED', 0)}",
            python or "python3",
            "-m",
            "pytest",
            *options,
        ]

    def outcomes(self, reports: Path) -> Outcomes:
        results = []
        for case in ElementTree.parse(reports / "pytest.xml").iter("testcase"):
            kinds = {child.tag for child in case}
            # Muster counts a module that cannot be collected as an error, and not as a test.
            if case.find("error[@message='collection failure']") is None:
                outcome = "failed" if kinds & {"failure", "error"} else "skipped" if "skipped" in kinds else "passed"
                results.append((".".join(filter(None, [case.get("classname"), case.get("name")])), outcome))
        return one_each(results)

    def muster_outcomes(self, reports: Path) -> Outcomes:
        report = json.loads((reports / "muster.json").read_text())
        tests = report["tests"]
        names = {test["name"] for test in tests}

        def owner(name: str) -> str:
            starts = (name[:at] for at in range(len(name)) if name.startswith(" > ", at))
            return next((start for start in starts if start in names), name)

        # Where tests fail anyway, the exit status would not show an error of Muster's own.
        errors = (error["message"] for error in report["errors"] if "could not collect" not in error["message"])
        outcomes = one_each([(junit_name(owner(test["name"])), test["outcome"]) for test in tests])
        return outcomes + Counter((message, "error") for message in errors)

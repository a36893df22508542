"""The own runners of Go, Rust, Jest, Vitest and Playwright."""

from __future__ import annotations

import json
import os
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from parity.native import NativeRunner, Outcomes

OUTCOMES = {
    **dict.fromkeys(["pass", "ok", "passed", "expected"], "passed"),
    **dict.fromkeys(["fail", "failed", "unexpected"], "failed"),
    "flaky": "flaky",
}


def outcome_of(word: str) -> str:
    return OUTCOMES.get(word.lower(), "skipped")


def printing_to(file: Path, *command: str) -> list[str]:
    return ["sh", "-c", '"$@" >"$0"', str(file), *command]


class GoTest(NativeRunner):
    name = "go test"

    def recognises(self) -> bool:
        return (self.folder / "go.mod").exists()

    def command(self, reports: Path) -> list[str]:
        return printing_to(reports / "events", "go", "test", "-count=1", "-json", "./...")

    def outcomes(self, reports: Path) -> Outcomes:
        events = map(json.loads, (reports / "events").read_text().splitlines())
        ends = (event for event in events if "Test" in event and event["Action"] in ("pass", "fail", "skip"))
        return Counter((event["Test"], outcome_of(event["Action"])) for event in ends)


class CargoTest(NativeRunner):
    name = "cargo test"

    def recognises(self) -> bool:
        return (self.folder / "Cargo.toml").exists()

    def command(self, reports: Path) -> list[str]:
        return printing_to(reports / "output", "cargo", "test", "--workspace", "--no-fail-fast")

    def outcomes(self, reports: Path) -> Outcomes:
        line = r"^test (.+?)(?: - should panic| - compile(?: fail)?)? \.\.\. (\w+)"
        found = re.findall(line, (reports / "output").read_text(), re.MULTILINE)
        return Counter((f"doc tests > {name}" if "(line " in name else name, outcome_of(word)) for name, word in found)


class NodeFramework(NativeRunner):
    def recognises(self) -> bool:
        package = self.folder / "package.json"
        return package.exists() and re.search(rf'"@?{self.name}(/test)?"\s*:', package.read_text()) is not None

    def program(self, *variables: str) -> list[str]:
        """As `npm test` runs it."""
        return ["env", f"PATH={self.folder}/node_modules/.bin:{os.environ['PATH']}", *variables, self.name]


class Jest(NodeFramework):
    name = "jest"
    arguments: tuple[str, ...] = ("--json",)

    def command(self, reports: Path) -> list[str]:
        return [*self.program(), *self.arguments, f"--outputFile={reports / 'report.json'}"]

    def outcomes(self, reports: Path) -> Outcomes:
        outcomes: Outcomes = Counter()
        for file in json.loads((reports / "report.json").read_text())["testResults"]:
            path = Path(file["name"]).relative_to(self.folder).as_posix()
            uses: Counter[str] = Counter()
            for case in file["assertionResults"]:
                # For a test of types, Vitest's report gives the file as the first title.
                name = " > ".join([path, *case["ancestorTitles"], case["title"]]).replace(f"{path} > {path}", path, 1)
                uses[name] += 1
                outcomes[name if uses[name] == 1 else f"{name} ({uses[name]})", outcome_of(case["status"])] += 1
            if file["status"] == "failed" and not uses:
                outcomes[path, "failed"] += 1
        return outcomes


class Vitest(Jest):
    name = "vitest"
    arguments = ("run", "--reporter=json")


class Playwright(NodeFramework):
    name = "playwright"

    def command(self, reports: Path) -> list[str]:
        return [*self.program(f"PLAYWRIGHT_JSON_OUTPUT_NAME={reports / 'report.json'}"), "test", "--reporter=json"]

    def outcomes(self, reports: Path) -> Outcomes:
        def results(suite: dict[str, Any], titles: list[str]) -> Iterator[tuple[str, str]]:
            for spec in suite.get("specs", []):
                for test in spec["tests"]:
                    project = f"[{test['projectName']}] " if test["projectName"] else ""
                    yield project + " > ".join([*titles, spec["title"]]), outcome_of(test["status"])
            for inner in suite.get("suites", []):
                # Playwright leaves a group without a title out of its tests' names.
                yield from results(inner, [*titles, inner["title"]] if inner["title"] else titles)

        return Counter(results(json.loads((reports / "report.json").read_text()), []))

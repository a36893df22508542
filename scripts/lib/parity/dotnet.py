"""`dotnet test --no-build`, with VSTest or, if global.json says so, with Microsoft.Testing.Platform."""

from __future__ import annotations

import re
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

from parity.native import NativeRunner, Outcomes

OUTCOMES = {"Passed": "passed", "NotExecuted": "skipped", "NotRunnable": "skipped", "Inconclusive": "skipped"}
# Rows may hold values that are new in each run.
CHANGING = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\d{4}-\d\d-\d\dT[\d:]{8}\.\d{7}")


def comparable(name: str) -> str:
    """TRX writers differ in how they escape quotes and what XML cannot hold."""
    return CHANGING.sub(
        "CHANGING", re.sub(r"\\[ux][0-9a-fA-F]{2,4}|\\[0abfnrtv]|[\\\x00-\x1f\ufffd-\U0010ffff]", "", name)
    )


def read_trx_files(folder: Path, is_like_vstest: bool) -> Outcomes:
    """VSTest's report is compared by class, method and title. The other writers agree only on a test's short name."""
    outcomes: Outcomes = Counter()
    for file in folder.rglob("*.trx"):
        report = ElementTree.parse(file)
        methods = {test.attrib["id"]: test.find("{*}TestMethod") for test in report.iterfind(".//{*}UnitTest")}
        for result in report.iterfind(".//{*}UnitTestResult"):
            if result.find("{*}InnerResults") is not None:
                continue
            # Some frameworks put the class before a test's name, and Muster numbers names that repeat.
            method = methods.get(result.attrib["testId"])
            owner = "" if method is None else method.attrib["className"]
            name = re.sub(rf"^{re.escape(owner)}(\(.*?\))?\.|( #\d+| \(\d+\))$", "", result.attrib["testName"])
            if is_like_vstest and method is not None:
                name = f"{owner}.{method.attrib['name']}: {result.attrib['testName']}"
            outcomes[comparable(name), OUTCOMES.get(result.attrib["outcome"], "failed")] += 1
    return outcomes


class DotnetTest(NativeRunner):
    name = "dotnet test"

    def recognises(self) -> bool:
        return any(re.fullmatch(r"\.(slnx?|[cf]sproj|vbproj)", file.suffix) for file in self.folder.iterdir())

    def uses_testing_platform(self) -> bool:
        files = (folder / "global.json" for folder in (self.folder, *self.folder.parents))
        nearest = next((file for file in files if file.exists()), None)
        return nearest is not None and "Microsoft.Testing.Platform" in nearest.read_text()

    def command(self, reports: Path) -> list[str]:
        command = ["dotnet", "test", "--no-build", "--results-directory", str(reports)]
        if not self.uses_testing_platform():
            return [*command, "--logger", "trx"]
        return [*command, "--report-xunit-trx" if any(self.folder.rglob("xunit.v3.core.dll")) else "--report-trx"]

    def outcomes(self, reports: Path) -> Outcomes:
        return read_trx_files(reports, not self.uses_testing_platform())

    def muster_arguments(self, reports: Path) -> list[str]:
        return ["--no-build", "--report", str(reports / "muster.trx")]

    def muster_outcomes(self, reports: Path) -> Outcomes:
        return read_trx_files(reports, not self.uses_testing_platform())

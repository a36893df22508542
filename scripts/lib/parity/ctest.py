"""`ctest` in a build folder."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

from parity.native import NativeRunner, Outcomes


def outcome_of(case: ElementTree.Element) -> str:
    """CTest writes a test that it could not start as skipped, but counts it as failed."""
    skipped = case.find("skipped")
    if case.attrib["status"] == "notrun":
        return "skipped" if skipped is not None and skipped.get("message", "").startswith("SKIP_") else "failed"
    return {"run": "passed", "disabled": "skipped"}.get(case.attrib["status"], "failed")


class CTest(NativeRunner):
    name = "ctest"

    def recognises(self) -> bool:
        return (self.folder / "CTestTestfile.cmake").exists()

    def command(self, reports: Path) -> list[str]:
        return ["ctest", "--output-junit", str(reports / "ctest.xml")]

    def outcomes(self, reports: Path) -> Outcomes:
        cases = ElementTree.parse(reports / "ctest.xml").iter("testcase")
        return Counter((case.attrib["name"], outcome_of(case)) for case in cases)

    def muster_outcomes(self, reports: Path) -> Outcomes:
        """CTest has one word for a failure, a crash, a time-out and a test whose fixture failed."""
        return Counter(
            (name, outcome if outcome in ("passed", "skipped") else "failed")
            for name, outcome in super().muster_outcomes(reports).elements()
        )

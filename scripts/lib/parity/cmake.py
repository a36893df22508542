"""CTest, in a build folder."""

from __future__ import annotations

import os
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

from parity.native import NativeRunner, Outcomes

FAILURES = ("crashed", "timed_out", "not_run")


def outcome_of(case: ElementTree.Element) -> str:
    skip = case.find("skipped")
    # CTest also writes a test down as skipped when it could not start it.
    if case.get("status") == "disabled" or (skip is not None and skip.get("message", "").startswith("SKIP_")):
        return "skipped"
    return "passed" if case.get("status") == "run" else "failed"


class CTest(NativeRunner):
    name = "ctest"

    def recognises(self) -> bool:
        return (self.folder / "CTestTestfile.cmake").exists()

    def command(self, reports: Path) -> list[str]:
        return ["ctest", f"-j{len(os.sched_getaffinity(0))}", "--output-junit", str(reports / "ctest.xml")]

    def outcomes(self, reports: Path) -> Outcomes:
        cases = ElementTree.parse(reports / "ctest.xml").iter("testcase")
        return Counter((case.attrib["name"], outcome_of(case)) for case in cases)

    def muster_outcomes(self, reports: Path) -> Outcomes:
        results = super().muster_outcomes(reports).elements()
        return Counter((name, "failed" if outcome in FAILURES else outcome) for name, outcome in results)

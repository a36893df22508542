"""What the tests of the pytest runner share."""

import os
import subprocess
import textwrap
from pathlib import Path
from xml.etree import ElementTree

import pytest
from harness import TOOLS, need

PYTHONS = {7: Path("/usr/bin/python3"), 8: TOOLS / "pytest8/bin/python", 9: TOOLS / "pytest9/bin/python"}

every_version = pytest.mark.parametrize("version", PYTHONS, ids=lambda version: f"pytest{version}")


def use_pytest(muster, version=7):
    """Puts that version's `pytest` first on the PATH of all that `muster` starts."""
    python = PYTHONS[version]
    need(python.exists(), "scripts/test installs it")
    muster.env["PATH"] = f"{python.parent}{os.pathsep}{muster.env['PATH']}"
    muster.env.pop("VIRTUAL_ENV", None)
    return python


def write(muster, name, text):
    imports = "import os, subprocess, sys, time, pytest\n" if name.endswith(".py") else ""
    return muster.write(name, imports + textwrap.dedent(text))


def native_outcomes(muster, python, folder):
    """The outcome of each test and skipped module, by pytest's own JUnit report, under `junit_name`'s keys."""
    report = muster.folder / "native.xml"
    command = [python, "-m", "pytest", "-q", "-p", "no:cacheprovider", f"--junitxml={report}"]
    subprocess.run(command, cwd=folder, env={**muster.env, "PYTHONHASHSEED": "0"}, capture_output=True, check=False)
    outcomes = {}
    for case in ElementTree.parse(report).iter("testcase"):
        kinds = {child.tag for child in case}
        name = ".".join(filter(None, [case.get("classname"), case.get("name")]))
        failed = kinds & {"failure", "error"} or outcomes.get(name) == "failed"
        outcomes[name] = "failed" if failed else "skipped" if "skipped" in kinds else "passed"
    assert outcomes
    return outcomes


def junit_name(node_id):
    path, bracket, parameters = node_id.partition("[")
    file, *names = path.split("::")
    return ".".join([file.removesuffix(".py").replace("/", "."), *names]) + bracket + parameters


def as_junit(result):
    assert len(result.outcomes) == len(result.report["tests"]), "a test was reported twice"
    outcomes = {junit_name(name): test["outcome"] for name, test in result.tests.items() if "parent" not in test}
    # pytest's report has no entry for a subtest, but fails its test.
    failed_parts = (test for test in result.tests.values() if "parent" in test and test["outcome"] == "failed")
    return outcomes | {junit_name(test["parent"]): "failed" for test in failed_parts}

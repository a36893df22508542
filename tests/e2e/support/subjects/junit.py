"""The runner for any framework, driving pytest as one that it knows nothing of. Each test is a file."""

import json
import sys

from conformance import FAILURE, LAST_WORDS, Subject

BODIES = {
    "pass": "pass",
    "fail": f"pytest.fail({FAILURE!r})",
    "skip": "pytest.skip('not today')",
    "crash": "os.abort()",
    "exit": "os._exit(0)",
    "hang": f"print({LAST_WORDS!r}, flush=True); time.sleep(600)",
}
MODULE = """import os, time, pytest

@pytest.fixture(autouse=True)
def shared():
    assert {fault!r} != "setup", {failure!r}
    yield
    assert {fault!r} != "teardown", {failure!r}

def test_it():
    with open(os.environ["CONFORMANCE_LOG"], "a") as log:
        log.write({name!r} + "\\n")
    {body}
"""
PYTEST = [sys.executable, "-m", "pytest", "-s", "-o", "junit_family=xunit1", "--junitxml={report}", "{files}"]


def plan(command=PYTEST, tests="cases/*.py"):
    return f"""[[suite]]
runner = "junit"
tests = {json.dumps(tests)}
command = {json.dumps(command)}
env = {{ PYTEST_DISABLE_PLUGIN_AUTOLOAD = "1" }}
"""


class AnyFramework(Subject):
    id = "junit"
    limit = "4s"
    has_files = True
    lacks = {
        **dict.fromkeys(["discovery", "shuffle", "only_listed"], "files are found by a pattern"),
        "odd_names": "pytest reads brackets in a path as a parameter; test_junit.py has odd file names",
    }

    def write(self, muster, tests, fault):
        for name, behaviour in tests.items():
            text = MODULE.format(name=name, body=BODIES[behaviour], fault=fault, failure=FAILURE)
            muster.write(self.reported(name), text)
        return [muster.write("muster.toml", plan())]

    def reported(self, name):
        return f"cases/{name}.py"


SUBJECTS = [AnyFramework()]

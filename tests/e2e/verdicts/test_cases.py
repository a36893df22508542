"""Cases that appear only as their test runs: the tests of a file, and subtests."""

import json
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from xml.etree import ElementTree

import pytest
from pytest_projects import use_pytest, write
from subjects.junit import plan

# Each line of a file is a case's name, and then what it does in each attempt.
FRAMEWORK = """import pathlib, sys
report, file = map(pathlib.Path, sys.argv[1:])
count = pathlib.Path({folder!r}, file.name + ".attempts")
attempt = len(count.read_text()) if count.exists() else 0
count.write_text("x" * (attempt + 1))
inner = dict(passes="", fails="<failure message='it broke'/>", skips="<skipped/>")
cases = [(name, ways[min(attempt, len(ways) - 1)]) for name, *ways in map(str.split, file.read_text().splitlines())]
body = "".join(f"<testcase name='{{name}}'>{{inner[way]}}</testcase>" for name, way in cases if way != "vanishes")
report.write_text(f"<testsuite>{{body}}</testsuite>")
print("said by", file.name)
"""
MIXED = {"a.case > adds": "passed", "a.case > breaks": "failed", "a.case > waits": "skipped", "b.case > adds": "passed"}


def write_files(muster, **files):
    muster.write("framework.py", FRAMEWORK.format(folder=str(muster.folder)))
    muster.write("muster.toml", plan([sys.executable, "framework.py", "{report}", "{file}"], "*.case"))
    for name, cases in files.items():
        muster.write(f"{name}.case", "\n".join(cases))


def write_mixed(muster):
    write_files(muster, a=["adds passes", "breaks fails", "waits skips"], b=["adds passes"])


def test_every_report_counts_cases_in_place_of_their_file(muster, place):
    write_mixed(muster)
    result = place.run(*[f"--report=r.{kind}" for kind in ("xml", "trx", "html")]).expect(1)
    assert result.outcomes == MIXED
    assert "4 tests: 2 passed, 1 failed, 1 skipped" in result.text
    broken = result.tests["a.case > breaks"]
    assert (broken["parent"], broken["message"], broken["output"]) == ("a.case", "it broke", "said by a.case\n")
    assert {case.get("name") for case in ElementTree.parse(muster.project / "r.xml").iter("testcase")} == set(MIXED)
    trx = ElementTree.parse(muster.project / "r.trx")
    assert {case.get("testName") for case in trx.findall(".//{*}UnitTestResult")} == set(MIXED)
    assert (muster.project / "r.html").read_text().count("a.case ") == 3


def test_the_store_has_a_row_for_each_case(muster):
    write_mixed(muster)
    muster.run().expect(1)
    assert json.loads(muster("runs", "list", "--json").expect(0).out)[0]["tests"] == 4
    with closing(sqlite3.connect(next(Path(muster.env["MUSTER_HOME"], "local").glob("*.db")))) as store:
        assert dict(store.execute("SELECT name, outcome FROM results JOIN tests ON test = id")) == MIXED


def test_only_the_case_that_failed_is_flaky(muster, place):
    write_files(muster, a=["steady passes", "wobbles fails passes"])
    result = place.run("--retries", "1").expect(0)
    assert result.outcomes == {"a.case > steady": "passed", "a.case > wobbles": "flaky"}
    assert "it broke" in result.text


def test_a_retry_counts_only_for_the_cases_that_had_not_passed(muster):
    write_files(muster, a=["steady passes", "wobbles fails passes", "tires passes fails", "late skips passes"])
    tests = muster.run("--retries", "1").expect(0).tests
    assert {name: (test["outcome"], test["attempts"]) for name, test in tests.items()} == {
        "a.case > steady": ("passed", 1),
        "a.case > wobbles": ("flaky", 2),
        "a.case > tires": ("flaky", 2),
        "a.case > late": ("passed", 2),
    }
    assert "it broke" in tests["a.case > tires"]["message"]


def test_each_case_has_its_own_history(muster):
    def ranked(ranking):
        tests = json.loads(muster("tests", ranking, "--json").out)
        return {test["name"]: (test["runs"], test["flakes"]) for test in tests}

    for wobble in ("fails passes", "passes"):
        write_files(muster, a=["steady passes", f"wobbles {wobble}"])
        muster.run("--retries", "1").expect(0)
    assert ranked("flaky") == {"a.case > wobbles": (2, 1)}
    assert ranked("slow") == {"a.case > steady": (2, 0), "a.case > wobbles": (2, 1)}
    # Ever new names push the old ones out.
    for name in "wxyz":
        write_files(muster, a=[f"{name} passes"])
        muster.run().expect(0)
    assert ranked("slow").keys() == {"a.case > y", "a.case > z"}


@pytest.mark.parametrize("then", ["vanishes", "skips"])
def test_only_a_pass_clears_a_cases_failure(muster, then):
    write_files(muster, a=["steady passes", f"hides fails {then}"])
    assert muster.run("--retries", "1").expect(1).outcomes["a.case > hides"] == "failed"


def test_cases_of_one_name_stay_apart(muster):
    write_files(muster, a=["twin fails", "twin passes"])
    assert muster.run().expect(1).outcomes == {"a.case > twin": "failed", "a.case > twin (2)": "passed"}


@pytest.mark.parametrize(
    ("quarantine", "code"), [("Name=a.case", 0), ("Name=a.case > breaks", 0), ("Name=breaks", 0), ("adds", 1)]
)
def test_a_quarantine_names_a_file_or_a_case(muster, quarantine, code):
    write_mixed(muster)
    assert muster.run("--quarantine", quarantine).expect(code).outcomes == MIXED


@pytest.mark.parametrize(
    ("expression", "code", "names"),
    [
        ("Name=b.case", 0, ["b.case > adds"]),
        ("Name=a.case > adds", 0, ["a.case > adds"]),
        ("a.case > br", 1, ["a.case > breaks"]),
        ("Name!~breaks", 0, ["a.case > adds", "a.case > waits", "b.case > adds"]),
        ("Name=a.case > absent", 3, ["a.case"]),
    ],
)
def test_a_filter_names_a_file_or_a_case(muster, expression, code, names):
    write_mixed(muster)
    assert sorted(muster.run("--filter", expression).expect(code).outcomes) == names


def test_a_rerun_of_failures_takes_the_file_of_a_failed_case(muster):
    write_files(muster, a=["steady passes", "wobbles fails passes"], b=["other passes"])
    run = muster.run().expect(1).report["id"]
    again = muster.run(str(run), "--failed", command=("runs", "rerun")).expect(0)
    assert sorted(again.outcomes) == ["a.case > steady", "a.case > wobbles"]


@pytest.mark.parametrize("command", [("run",), ("runs", "rerun", "last")])
def test_a_rerun_does_not_pass_because_the_failed_case_is_gone(muster, command):
    write_files(muster, a=["steady passes", "breaks fails vanishes"])
    muster.run().expect(1)
    again = muster.run("--failed", command=command).expect(3)
    assert "no longer has 1 test" in again.text and "a.case > breaks" in again.text


@pytest.mark.parametrize(("minimum", "code"), [("4", 0), ("5", 1)])
def test_the_minimum_counts_cases_in_a_run_and_in_merged_shards(muster, minimum, code):
    write_files(muster, a=["x passes", "y passes", "z skips"], b=["x passes", "y passes"])
    muster.run("--min-tests", minimum).expect(code)
    for shard in "12":
        muster.run("--min-tests", minimum, "--shard", f"{shard}/2", "--report", f"{shard}.json").expect(0)
    assert "5 tests: 4 passed, 1 skipped" in muster("merge", "1.json", "2.json").expect(code).text


SUBTESTS = """
    def test_rows(subtests):
        for number in range(3):
            with subtests.test(n=number):
                assert number != 1
        if os.environ.get("DIES"):
            os.abort()
"""


def test_pytest_counts_a_test_beside_its_subtests(muster, place):
    use_pytest(muster, 9)
    write(muster, "test_it.py", SUBTESTS)
    name = "test_it.py::test_rows"
    assert place.run("test_it.py").expect(1).outcomes == {
        name: "failed",
        f"{name} > (n=0)": "passed",
        f"{name} > (n=1)": "failed",
        f"{name} > (n=2)": "passed",
    }
    place.run("test_it.py", "--quarantine", r"n\=1").expect(0)


def test_a_crash_after_some_cases_is_the_tests_own(muster):
    use_pytest(muster, 9)
    write(muster, "test_it.py", SUBTESTS)
    result = muster.run("test_it.py", "--quarantine", r"n\=1", env={"DIES": "1"}).expect(1)
    assert result.outcomes["test_it.py::test_rows"] == "crashed"
    assert result.outcomes["test_it.py::test_rows > (n=1)"] == "failed"

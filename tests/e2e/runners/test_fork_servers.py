"""A process for each case is a fork at `main`, but only where no test could tell."""

import json
import shutil
import subprocess

import pytest
from harness import FIXTURES, compile_cpp, is_alive

SOURCE = FIXTURES / "googletest" / "start_up.cpp"
CASES = [f"Each/Case.Runs/{number}" for number in range(150)]
IMPURE = [
    "thread",
    "file",
    "folder",
    "reading",
    "socket",
    "shared memory",
    "printing",
    "process id",
    "seconds",
    "clock",
    "random device",
    "kernel's random bytes",
    "arguments",
]


def build(output, number=1):
    return compile_cpp(SOURCE, output, f"-DBUILD={number}", "-lgtest_main", "-lgtest")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return build(tmp_path_factory.mktemp("start-up") / "suite")


@pytest.fixture
def suite(muster, built):
    entries = (f'add_test({name} "{muster.project}/suite" --gtest_filter={name})\n' for name in CASES)
    muster.write("CTestTestfile.cmake", "".join(entries))
    return shutil.copy(built, muster.project / "suite")


@pytest.fixture
def awaited_server(muster):
    """One early case waits until the server is ready, so that the later ones are forks on any machine."""
    muster.env["AWAIT_SERVER"] = "1"


def forks(result):
    return [name for name, test in result.tests.items() if "a fork of" in test.get("output", "")]


@pytest.mark.parametrize("start_up", ["", "signals"])
def test_discovered_cases_are_forks_that_look_fresh(muster, suite, awaited_server, start_up):
    result = muster.run(".", "-j1", env={"START_UP": start_up}).expect(0)
    assert result.count("passed") == len(CASES) and CASES[-1] in forks(result)


def test_an_agent_forks_them_too(muster, lab, suite, awaited_server):
    lab.add_agent("one", hide=muster.project)
    result = lab.run(".").expect(0)
    assert result.count("passed") == len(CASES) and CASES[-1] in forks(result)


def test_isolated_tests_are_forks(muster, suite, awaited_server):
    result = muster.run("suite", "--isolate", "test", "-j1").expect(0)
    assert result.count("passed") == len(CASES) and CASES[-1] in forks(result)


def test_each_repetition_has_a_layout_of_memory_of_its_own(muster, suite):
    result = muster.run(".", "--filter", "Runs/149", "--repeat", "50", "-j1").expect(0)
    assert len(result.report["tests"]) > 0 and "a fork of" not in json.dumps(result.report)


@pytest.mark.parametrize("start_up", IMPURE)
def test_a_start_up_that_is_not_a_pure_computation_is_repeated_for_each_case(muster, suite, start_up):
    result = muster.run(".", "-j1", env={"START_UP": start_up}).expect(0)
    assert result.count("passed") == len(CASES) and forks(result) == []


@pytest.mark.slow
@pytest.mark.parametrize("flag", ["-fsanitize=address", "-static"])
def test_a_sanitized_or_static_program_starts_afresh(muster, suite, flag):
    subprocess.run(["g++", flag, SOURCE, "-DBUILD=1", "-o", suite, "-lgtest_main", "-lgtest"], check=True)
    result = muster.run(".", "-j2").expect(0)
    assert result.count("passed") == len(CASES) and forks(result) == []


@pytest.mark.parametrize("target", [["."], ["suite", "--isolate", "test"]], ids=["ctest", "googletest"])
@pytest.mark.parametrize(("how", "outcome"), [("fail", "failed"), ("crash", "crashed"), ("hang", "timed_out")])
def test_a_fork_alone_is_blamed_for_what_it_does(muster, suite, awaited_server, target, how, outcome):
    limit = ["--timeout", "3s"] if how == "hang" else []
    result = muster.run(*target, "-j1", *limit, env={"FIRST_FORK": how}).expect(1)
    assert result.outcomes == {**dict.fromkeys(CASES, "passed"), forks(result)[0]: outcome}


def test_a_fork_whose_server_is_killed_does_not_pass(muster, suite, awaited_server):
    result = muster.run(".", "-j1", env={"FIRST_FORK": "kill parent"}).expect(1)
    assert result.count("passed") == len(CASES) - 1


def test_what_a_fork_leaves_running_is_killed(muster, suite, awaited_server):
    result = muster.run(".", "-j1", env={"FIRST_FORK": "leak"}).expect(0)
    assert [name for name, test in result.tests.items() if test.get("leaked")] == forks(result)[:1]
    assert not is_alive((muster.project / "leaked").read_text())


@pytest.mark.slow
def test_a_replaced_program_is_started_anew(muster, suite, awaited_server):
    build(muster.project / "next", number=2)
    result = muster.run(".", "-j1", env={"FIRST_FORK": "replace program"}).expect(0)
    later = CASES[CASES.index(forks(result)[0]) + 1 :]
    assert later and all("of build 2" in result.tests[name]["output"] for name in later)

"""GoogleTest's traps, and its own samples and self-tests beside a direct run."""

import json
import subprocess
from pathlib import Path

import pytest
from harness import compile_cpp
from scripted import numbered

SOURCES = Path("/usr/src/googletest/googletest")


def test_skips_and_disabled_tests_are_told_from_failures(muster, scripted):
    tests = {"S.Skips": "skip no GPU", "S.DISABLED_Off": "fail", "S.Not_DISABLED_really": "", "DISABLED_S.T": "fail"}
    result = muster.run(*scripted(tests)).expect(0)
    assert list(result.outcomes.values()) == ["skipped", "skipped", "passed", "skipped"]
    assert "no GPU" in result.tests["S.Skips"]["message"]


def test_a_main_that_removes_the_printer_changes_no_outcome(muster, scripted):
    result = muster.run(*scripted({"@no_printer": "", "S.A": "skip", "S.B": "fail", "S.C": ""}), "-j1").expect(1)
    assert result.outcomes == {"S.A": "skipped", "S.B": "failed", "S.C": "passed"}
    assert result.errors == []


def test_printed_markers_cannot_pass_a_test(muster, scripted):
    tests = {"S.A": "print [       OK ] S.A (0 ms);fail", "S.B": "print [       OK ] S.B (0 ms);exit 0"}
    assert muster.run(*scripted(tests), "-j1").expect(1).outcomes == {"S.A": "failed", "S.B": "crashed"}
    muster.run(*scripted({"S.C": "print [  SKIPPED ] S.C (0 ms);fail"})).expect(1)


def test_each_test_gets_its_own_output(muster, scripted):
    result = muster.run(*scripted({name: f"print I am {name}" for name in numbered(300)})).expect(0)
    assert all(test["output"] == f"I am {name}\n" for name, test in result.tests.items())


@pytest.mark.parametrize("style", ["fast", "threadsafe"])
def test_death_tests_work(muster, scripted, style):
    assert muster.run(*scripted({"@death_style": style, **numbered(5, "die")})).expect(0).count("passed") == 5


@pytest.mark.parametrize(
    ("moment", "steps", "words"),
    [
        ("@setup Suite", "fatal no database", "no database"),
        ("@teardown Suite", "fail left a mess", "left a mess"),
        ("@environment", "fatal no network", "no network"),
        ("@teardown Suite", "abort", "SIGABRT"),
        ("@end", "exit 23", "status 23"),
        ("@list", "print bad config;exit 1", "bad config"),
        ("@filter", "*", "not asked for"),
    ],
)
def test_a_failure_outside_any_test_fails_the_run(muster, scripted, moment, steps, words):
    result = muster.run(*scripted({moment: steps, **numbered(3)}), "--filter", "Test001").expect(1)
    assert any(words in error["message"] + error["output"] for error in result.errors)


def test_a_retry_does_not_hide_a_failed_tear_down(muster, scripted):
    suite = scripted({"@teardown S": "fail_first", "S.Flaky": "fail_first"})
    assert muster.run(*suite, "--retries", "1").expect(1).outcomes == {"S.Flaky": "flaky"}


def test_a_crash_in_one_suites_set_up_spares_the_others(muster, scripted):
    result = muster.run(*scripted({"@setup A": "abort", "A.One": "", "A.Two": "", "B.One": ""}), "-j1").expect(1)
    assert result.outcomes == {"A.One": "crashed", "A.Two": "crashed", "B.One": "passed"}


@pytest.mark.slow
def test_a_hang_in_a_suites_set_up_ends_the_run(muster, scripted):
    result = muster.run(*scripted({"@setup A": "hang", "A.One": "", "B.One": ""}), "--timeout", "1s").expect(1)
    assert result.outcomes == {"A.One": "timed_out", "B.One": "passed"}


def test_a_skipping_environment_skips_everything(muster, scripted):
    assert muster.run(*scripted({"@environment": "skip no GPU", **numbered(3)})).expect(0).count("skipped") == 3


def test_inherited_filters_and_shards_drop_nothing(muster, scripted):
    env = {"GTEST_FILTER": "Nothing", "GTEST_TOTAL_SHARDS": "3", "GTEST_SHARD_INDEX": "0", "GTEST_BRIEF": "1"}
    result = muster.run(*scripted(numbered(9)), env=env).expect(0)
    assert result.count("passed") == 9
    assert "GTEST_FILTER is ignored" in result.out


def direct_outcomes(program, folder):
    subprocess.run([program, f"--gtest_output=json:{folder}/direct.json"], cwd=folder, capture_output=True)
    outcomes = {}
    for suite in json.loads((folder / "direct.json").read_text())["testsuites"]:
        for test in suite["testsuite"]:
            ran = "passed" if test["result"] == "COMPLETED" else "skipped"
            outcomes[f"{suite['name']}.{test['name']}"] = "failed" if "failures" in test else ran
    return outcomes


PROGRAMS = {
    **{f"samples/sample{number}_unittest.cc": [] for number in (3, 6, 7, 8, 9, 10)},
    **{f"samples/sample{number}_unittest.cc": [f"samples/sample{number}.cc"] for number in (1, 2, 4)},
    "samples/sample5_unittest.cc": ["samples/sample1.cc"],
    "test/gtest_skip_test.cc": [],
    "test/gtest-typed-test_test.cc": [],
    "test/googletest-filepath-test.cc": [],
    "test/googletest-death-test-test.cc": [],
    "test/googletest-message-test.cc": [],
    "test/googletest-port-test.cc": [],
}


@pytest.mark.slow
@pytest.mark.parametrize("source", PROGRAMS)
def test_googletests_own_programs_give_their_own_outcomes(place, muster, source):
    unit = muster.write("all.cpp", "".join(f'#include "{SOURCES / name}"\n' for name in [source, *PROGRAMS[source]]))
    program = compile_cpp(unit, muster.project / "program", f"-I{SOURCES}", "-lgtest_main", "-lgtest")
    expected = direct_outcomes(program, muster.project)
    slots = 1 if "filepath" in source else 3  # Its tests create and remove one and the same folder.
    result = place.run(program, slots=slots).expect(1 if "failed" in expected.values() else 0)
    assert result.outcomes == expected
    assert expected

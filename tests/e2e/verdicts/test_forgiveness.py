"""A retry, a quarantine or a rerun forgives only what it names."""

import pytest
from cmake_projects import configure, shell_test
from diagnosing import commands
from harness import wait_until
from pytest_projects import use_pytest, write
from subjects.junit import plan

LEAKY_SESSION = """
    import os
    leaked = []
    @pytest.fixture(scope="session", autouse=True)
    def no_leaks():
        yield
        assert not leaked, "rows were left behind"
    def test_leaks(): leaked.append(1)
    def test_wobbly():
        if os.environ["MUSTER_ATTEMPT"] == "1": os.abort()
"""


@pytest.mark.parametrize("forgiveness", [["--retries", "1"], ["--quarantine", "wobbly"]])
def test_a_forgiven_crash_does_not_stand_for_the_tear_down_of_earlier_tests(muster, forgiveness):
    use_pytest(muster)
    write(muster, "test_a.py", LEAKY_SESSION)
    assert "rows were left behind" in muster.run("-j1", *forgiveness).expect(1).text


def test_a_host_that_dies_once_before_its_first_test_fails_the_run(muster, scripted):
    program = scripted({"S.Sound": ""})[0]
    wrapper = muster.write(
        "once", f'#!/bin/sh\ncase "$*" in *list*) ;; *) mkdir died && exit 1;; esac\nexec {program} "$@"'
    )
    wrapper.chmod(0o755)
    muster.write("muster.toml", '[[suite]]\ntarget = "once"\nrunner = "googletest"\n')
    result = muster.run("-j1").expect(1)
    assert result.outcomes == {"S.Sound": "passed"} and "not when it was started again" in result.text


def test_the_tear_down_of_a_parameter_survives_a_retry_of_the_next_test(muster):
    use_pytest(muster)
    fixture = (
        '@pytest.fixture(scope="module", params=[1, 2])\ndef f(request):\n    yield\n    assert request.param == 2'
    )
    write(muster, "test_a.py", fixture + "\ndef test_a(f): pass")
    assert "fixture f failed in tear-down" in muster.run("-j1", "--retries", "1").expect(1).text


def test_a_parameter_that_fails_in_set_up_is_its_own_tests_failure(muster):
    use_pytest(muster)
    fixture = '@pytest.fixture(scope="module", params=[1, 2])\ndef f(request):\n    assert request.param == 1'
    write(muster, "test_a.py", fixture + "\ndef test_a(f): pass")
    muster.run("-j1", "--quarantine", "[2]").expect(0)


@pytest.mark.parametrize("forgiveness", [["--retries", "1"], ["--quarantine", "Name=down"]])
def test_a_clean_up_that_times_out_is_not_forgiven(muster, forgiveness):
    body = shell_test("use", "true", "FIXTURES_REQUIRED f")
    body += shell_test("down", "mkdir tried || exit 0; sleep 600", "FIXTURES_CLEANUP f TIMEOUT 0.3")
    assert "the clean-up down failed" in muster.run(configure(muster, body), *forgiveness).expect(1).text


@pytest.mark.parametrize(("spared", "code"), [("payment", 1), ("other", 0)])
def test_a_quarantine_of_a_file_may_leave_a_case_out(muster, spared, code):
    muster.write("muster.toml", plan(["cp", "{file}", "{report}"], "*.t"))
    muster.write(
        "cart.t", '<testsuite><testcase name="adds"/><testcase name="payment"><failure/></testcase></testsuite>'
    )
    result = muster.run("--quarantine", f"FullyQualifiedName~cart.t&Name!~{spared}").expect(code)
    assert result.tests["cart.t > payment"].get("quarantined", False) == (code == 0)


def test_a_failing_case_inside_another_counts(muster):
    muster.write("muster.toml", plan(["cp", "{file}", "{report}"], "*.t"))
    muster.write("a.t", '<testsuite><testcase name="x"><testcase name="y"><failure/></testcase></testcase></testsuite>')
    assert muster.run().expect(1).outcomes == {"a.t > x": "passed", "a.t > y": "failed"}


@pytest.mark.parametrize("words", ["No space left on device", "Cannot fork"])
def test_a_failure_is_not_excused_by_its_words_alone(muster, words):
    racing = f"echo {words}; until test -e beside; do sleep 0.01; done; mkdir failed || exit 0; exit 1"
    muster.write("muster.toml", commands(a=racing, b="touch beside; until test -e failed; do sleep 0.01; done"))
    assert muster.run("-j2").expect(1).outcomes == {"a": "failed", "b": "passed"}


def test_a_sanitizers_log_counts_behind_a_script(muster):
    finding = "echo ==1==ERROR: AddressSanitizer: heap-use-after-free > asan.1; exit 1"
    muster.write("muster.toml", commands(a=f"mkdir tried || exit 0; {finding}"))
    result = muster.run("--retries", "1", "--env", "ASAN_OPTIONS=log_path=asan").expect(1)
    assert "a sanitizer reported an error" in result.text


def test_a_local_rerun_builds_again(muster):
    body = "add_custom_target(made ALL COMMAND cp ${CMAKE_SOURCE_DIR}/source made)\n" + shell_test(
        "t", "grep good made"
    )
    muster.write("source", "good")
    configure(muster, body)
    muster.run().expect(0)
    muster.write("source", "bad")
    muster.run(command=("runs", "rerun", "last")).expect(1)


def test_failures_on_an_agent_that_has_gone_are_still_owed(muster, lab):
    muster.write("muster.toml", commands(t="false"))
    lab.add_agent("stays")
    goes = lab.add_agent("goes")
    lab.run("--every-agent").expect(1)
    goes.stop()
    wait_until(lambda: lab.list_agents()["goes"]["state"] != "ready")
    muster.write("muster.toml", commands(t="true"))
    assert "agent=goes" in lab.run("--failed").expect(3).text


def test_failures_are_not_narrowed_by_a_new_filter(muster):
    muster.write("muster.toml", commands(a="false", b="false"))
    muster.run().expect(1)
    assert "leave out --filter" in muster.run("--failed", "--filter", "Name=a").expect(2).text


CHAIN = """
import os, pytest
done = []
@pytest.mark.incremental
class TestSteps:
    def test_first(self):
        again = os.path.exists("tried")
        open("tried", "w").close()
        assert again
        done.append(1)
    def test_second(self):
        if not done:
            pytest.xfail("the previous test failed")
        assert os.path.exists("mended")
"""


def test_a_test_that_was_skipped_for_a_flaky_one_still_runs(muster):
    muster.write("pytest.ini", "")
    muster.write("test_a.py", CHAIN)
    assert list(muster.run("-j", 2, "--retries", 1).expect(1).outcomes.values()) == ["flaky", "failed"]


def test_a_rerun_of_a_failure_brings_the_tests_that_it_builds_on(muster):
    muster.write("pytest.ini", "")
    muster.write("tried", "")
    muster.write("test_a.py", CHAIN + "    def test_third(self): pass")
    muster.run().expect(1)
    assert list(muster.run("--failed").expect(1).outcomes.values()) == ["passed", "failed"]
    muster.write("mended", "")
    muster.run("--failed").expect(0)

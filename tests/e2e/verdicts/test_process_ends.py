"""A sanitizer's or a tear-down's failure is not forgiven along with a test of the same process."""

import functools
import json
from pathlib import Path

import pytest
from cmake_projects import configure, shell_test
from cpp_programs import built, catch2_flags
from harness import FIXTURES, compile_cpp
from pytest_projects import use_pytest, write
from subjects.junit import plan

ONE_PROCESS_THEN_RETRY = ["--slice", "assembly", "-j1", "--retries", 1]
FRAMEWORKS = ["googletest", "catch2-2", "catch2-3", "doctest"]
RACE = "WARNING: ThreadSanitizer: data race (pid=7)"
UNDEFINED = "a.cpp:3:9: runtime error: signed integer overflow"


@functools.cache
def program(framework):
    """Linking with AddressSanitizer is enough to bring LeakSanitizer in."""
    if framework.startswith("catch2"):
        flags = catch2_flags(int(framework[-1]))
    else:
        flags = ["-DDOCTEST_CONFIG_IMPLEMENT_WITH_MAIN"] if framework == "doctest" else ["-lgtest_main", "-lgtest"]
    output = Path(built().name) / f"spoiled-{framework}"
    return compile_cpp(FIXTURES / "spoiled_process.cpp", output, "-Wl,--no-as-needed", "-lasan", *flags)


def run_spoiled(muster, framework, fault, **env):
    env = {"FAULT": fault, "LAST_WORDS": "", "ASAN_OPTIONS": "", **env}
    result = muster.run(program(framework), *ONE_PROCESS_THEN_RETRY, env=env)
    assert result.outcomes == {"Cache.Fills": "passed", "Cache.Flaky": "flaky"}, result.text
    return result


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_a_leak_or_a_strange_status_survives_a_retry(muster, framework):
    run_spoiled(muster, framework, "none").expect(0)
    [error] = run_spoiled(muster, framework, "leak").expect(1).errors
    assert "Direct leak" in error["output"]
    assert "status 3 after its tests" in run_spoiled(muster, framework, "3").expect(1).text


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_a_check_at_exit_is_told_from_a_failed_test_with_the_same_status(muster, framework):
    [error] = run_spoiled(muster, framework, "1", LAST_WORDS="failed to drop the database").expect(1).errors
    assert "status 1 after its tests" in error["message"] and "drop the database" in error["output"]
    run_spoiled(muster, framework, "none", LAST_WORDS="0 errors").expect(0)


def test_a_leak_is_found_in_the_sanitizers_own_log(muster):
    result = run_spoiled(muster, "googletest", "leak", ASAN_OPTIONS="log_path=asan.log:detect_leaks=1")
    assert "Direct leak" in result.expect(1).text


def test_a_failed_tear_down_survives_a_crash_later_in_its_process(muster, scripted):
    suite = scripted({"@teardown A": "fail left a mess", "A.Passes": "", "B.Aborts": "abort"})
    assert "left a mess" in json.dumps(muster.run(*suite, "--slice", "assembly", "-j1").expect(1).errors)


def failing_once(text):
    return f'[ "$MUSTER_ATTEMPT" != 1 ] || {{ printf "%s\\n" {text}; exit 1; }}'


@pytest.mark.parametrize(
    ("printed", "code"),
    [(f'"{RACE}"', 1), (f'"{UNDEFINED}"', 1), (f'"{UNDEFINED}" "it went on"', 0), ('"panic: runtime error: nil"', 0)],
)
def test_a_sanitizers_finding_in_a_command_survives_a_retry(muster, printed, code):
    command = json.dumps(["sh", "-c", failing_once(printed)])
    muster.write("muster.toml", f'[[test]]\nname = "check"\ncommand = {command}\n')
    assert muster.run("--retries", 1).expect(code).outcomes == {"check": "flaky"}


def test_ctest_forgives_neither_a_sanitizer_nor_a_clean_up(muster):
    tests = shell_test("races", failing_once(f'"{RACE}"')) + shell_test("uses", "true", "FIXTURES_REQUIRED db")
    tests += shell_test("drops", failing_once("busy"), "FIXTURES_CLEANUP db")
    errors = muster.run(configure(muster, tests), "--retries", 1).expect(1).errors
    assert sorted(error["message"] for error in errors) == [
        "a sanitizer reported an error",
        "the clean-up drops failed",
    ]


FLAKY_CASE = {"a.case > t": "flaky"}
FLAKY_FILE = {"a.case": "flaky", "a.case > t": "passed"}


@pytest.mark.parametrize(
    ("first_report", "first_end", "code", "outcomes"),
    [
        ("<testsuite><testcase name='t'><failure/></testcase></testsuite>", "exit 1", 0, FLAKY_CASE),
        ("<testsuite><testcase name='t'><failure/></testcase></testsuite>", "kill -ABRT $$", 1, FLAKY_CASE),
        ("<testsuite><testcase name='t'/></testsuite>", "exit 1", 1, FLAKY_FILE),
        ("<testsuite><testcase name='t'/><error message='afterAll'/></testsuite>", "exit 1", 1, FLAKY_FILE),
    ],
)
def test_a_retried_file_is_forgiven_only_for_its_tests(muster, first_report, first_end, code, outcomes):
    muster.write("a.case", "")
    first = f'echo "{first_report}" > {{report}}; {first_end}'
    later = "echo \"<testsuite><testcase name='t'/></testsuite>\" > {report}"
    muster.write("muster.toml", plan(f": {{file}}; if [ $MUSTER_ATTEMPT = 1 ]; then {first}; fi; {later}", "*.case"))
    assert muster.run("--retries", 1).expect(code).outcomes == outcomes


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("request.session.testsfailed += 1", "counted a failure"),
        ("__import__('atexit').register(os._exit, 1)", "status 1"),
    ],
)
def test_a_flaky_test_does_not_explain_the_end_of_a_pytest_session(muster, body, words):
    use_pytest(muster)
    flaky = "def test_flaky(): assert os.environ['MUSTER_ATTEMPT'] != '1'"
    write(muster, "test_a.py", f"def test_spoils(request): {body}\n{flaky}")
    assert words in muster.run(*ONE_PROCESS_THEN_RETRY).expect(1).text


@pytest.mark.slow
def test_a_thread_that_outlives_a_pytest_session_is_no_error(muster):
    use_pytest(muster)
    write(
        muster, "test_a.py", "import threading\ndef test_a(): threading.Thread(target=threading.Event().wait).start()"
    )
    assert "left threads running" in muster.run().expect(0).text

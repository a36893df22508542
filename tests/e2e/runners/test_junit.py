"""The runner for any framework. test_conformance.py has the rest."""

import json
import shutil
import sys

import pytest
from harness import lines_of, need
from subjects.junit import PYTEST, plan

PASSING = "<testsuite><testcase name='t'/></testsuite>"


def run_script(muster, script, name="a.case"):
    muster.write(name, "")
    muster.write("muster.toml", plan(script, "*.case"))
    return muster.run()


@pytest.mark.parametrize(
    "script, complaint",
    [
        ("true {file} {report}", "wrote no report"),
        (": {file} > {report}", "cannot be read"),
        (": {file}; echo '<testsuites/>' > {report}", "no test in it"),
        (": {file}; mkdir {report}", "no test in it"),
        (": {file}; echo '<html/>' > {report}", "neither JUnit XML nor TRX"),
        (f': {{file}}; echo "{PASSING}" > {{report}}; exit 5', "status 5, and reported no failure"),
    ],
)
def test_only_a_good_report_and_a_clean_exit_are_a_pass(muster, script, complaint):
    assert complaint in run_script(muster, script).expect(1).text


def test_a_failure_in_a_folder_of_trx_files_counts_whatever_the_exit_status(muster):
    trx = "<TestRun><Results><UnitTestResult testName='Adds' outcome='Failed'/></Results></TestRun>"
    script = f': {{file}}; mkdir {{report}}; echo "{PASSING}" > {{report}}/a.xml; echo "{trx}" > {{report}}/b.trx'
    assert run_script(muster, script).expect(1).outcomes == {"a.case > t": "passed", "a.case > Adds": "failed"}


@pytest.mark.parametrize("name", ["-a b.case", "$(false) 'x\".case", "x[1], *.case"])
def test_a_shell_never_reads_a_file_name_as_code(muster, name):
    result = run_script(muster, f'cat "{{files}}" && echo "{PASSING}" > {{report}}', name).expect(0)
    assert result.outcomes == {f"{name} > t": "passed"}


@pytest.mark.parametrize(
    "text, complaint",
    [
        (plan(["run", "{report}"]), "no place for the test files"),
        (plan(["run", "{files}"]), "where to write its report"),
        (plan(tests="*.absent"), "no file matches *.absent"),
        ('[[suite]]\nrunner = "junit"\n', "needs a `command`"),
    ],
)
def test_a_bad_suite_is_refused_with_its_place(muster, text, complaint):
    muster.write("muster.toml", text)
    error = muster.run().expect(2).err
    assert complaint in error and "muster.toml:1" in error


def write_modules(muster, bodies):
    """Each logs its process, and all share one batch."""
    for number, body in enumerate(bodies):
        log = f"open({str(muster.folder / 'pids')!r}, 'a').write(f'{{os.getpid()}}\\n')"
        muster.write(f"cases/m{number}.py", f"import os, sys\ndef test_it():\n    {log}\n    {body}\n")
    muster.write("muster.toml", plan())
    return ["--slice", "assembly"]


def test_files_share_a_command_once_reports_are_seen_to_name_them(muster):
    result = muster.run(*write_modules(muster, ["pass", "pass", "assert 1 == 2", "pass"])).expect(1)
    assert [test["parent"] for test in result.tests.values() if test["outcome"] != "passed"] == ["cases/m2.py"]
    assert len(set(lines_of(muster.folder / "pids"))) == 2


def test_files_stay_apart_when_reports_do_not_name_them(muster):
    options = write_modules(muster, ["pass"] * 3)
    muster.write("muster.toml", plan([sys.executable, "-m", "pytest", *PYTEST[-2:]]))
    muster.run(*options).expect(0)
    assert len(set(lines_of(muster.folder / "pids"))) == 3


def test_a_crash_in_a_shared_command_is_traced_to_its_file(muster):
    result = muster.run(*write_modules(muster, ["pass", "pass", "os.abort()", "pass"])).expect(1)
    assert (result.outcomes["cases/m2.py"], result.count("passed"), result.errors) == ("crashed", 3, [])


def test_a_crash_that_only_a_shared_command_has_still_fails_the_run(muster):
    bodies = ["pass", "sys.polluted = True", "hasattr(sys, 'polluted') and os.abort()"]
    assert "pass apart" in json.dumps(muster.run(*write_modules(muster, bodies)).expect(1).errors)


def test_nodes_test_runner_after_init(muster, place):
    need(shutil.which("node"), "install nodejs")
    muster.write("package.json", json.dumps({"scripts": {"test": "node --test"}}))
    start = "const test = require('node:test'), assert = require('node:assert');\n"
    muster.write("test/good.js", start + "test('adds', () => assert.equal(require('../sum')(1, 2), 3));\n")
    muster.write("bad.test.js", start + "test('subtracts', () => assert.equal(require('./sum')(1, 2), -1));\n")
    muster.write("broken.test.js", "this is not JavaScript\n")
    muster.write("node_modules/other/own.test.js", "throw 1\n")
    muster.write("sum.js", "module.exports = (a, b) => a + b;\n")
    muster("init").expect(0)
    result = place.run().expect(1)
    assert {test["parent"]: test["outcome"] for test in result.tests.values()} == {
        "test/good.js": "passed",
        "bad.test.js": "failed",
        "broken.test.js": "failed",
    }
    assert "subtracts" in result.text


@pytest.mark.parametrize("command", [["no-such-runtime", "{report}", "{files}"], "no-such-runtime {report} {files}"])
def test_a_missing_runtime_is_named_and_blames_no_test(muster, place, command):
    muster.write("a.case", "")
    muster.write("muster.toml", plan(command, "*.case"))
    result = place.run(slots=1).expect(1)
    assert "no-such-runtime" in result.text and result.outcomes == {"a.case": "not_run"}


FAILING = "<testsuite><testcase name='good'/><testcase name='bad'><failure/></testcase></testsuite>"


@pytest.mark.parametrize(
    ("status", "key", "code"), [(1, "", 0), (3, "", 1), (139, "", 1), (3, "failure_status = 3", 0)]
)
def test_a_forgiven_case_explains_only_the_status_of_failed_tests(muster, status, key, code):
    muster.write("a.case", "")
    muster.write("muster.toml", plan(f': {{file}}; echo "{FAILING}" > {{report}}; exit {status}', "*.case") + key)
    muster.run("--quarantine", "Name=bad").expect(code)


def test_an_unknown_status_is_no_pass(muster):
    script = ": {file}; echo \"<testsuite><testcase name='t' status='timedout'/></testsuite>\" > {report}"
    assert 'the status "timedout"' in run_script(muster, script).expect(1).text


@pytest.mark.parametrize("as_list", [True, False])
def test_a_command_may_have_several_lines(muster, as_list):
    lines = 'true\ncat {}\necho "{}" > {}\n'
    words = ["sh", "-c", lines.format("$1", PASSING, "$0"), "{report}", "{file}"]
    command = words if as_list else lines.format("{file}", PASSING, "{report}")
    assert run_script(muster, command).expect(0).count("passed") == 1


def test_a_rules_time_limit_holds_in_a_shared_command(muster):
    options = write_modules(muster, ["pass", "pass", "import time; time.sleep(600)"])
    with (muster.project / "muster.toml").open("a") as file:
        file.write('[[rule]]\nfilter = "Name~m2"\ntimeout = "1s"\n')
    assert muster.run(*options).expect(1).outcomes["cases/m2.py"] == "timed_out"


def test_a_report_that_counts_more_tests_than_it_holds_fails(muster):
    script = ": {file}; echo \"<testsuite tests='3'><testcase name='t'/></testsuite>\" > {report}"
    assert "counts 3 tests but holds 1" in run_script(muster, script).expect(1).text
    muster.write("muster.toml", plan(script, "*.case") + "check_count = false")
    muster.run().expect(0)


NODE = ["node", "--test", "--test-reporter=junit", "--test-reporter-destination={report}", "{files}"]


def run_node(muster, tests, command=NODE):
    need(shutil.which("node"), "scripts/test installs it")
    known = "describe('d', () => { test('known', () => { throw Error('known') }) })"
    muster.write("a.test.js", f"const {{ after, describe, test }} = require('node:test'); {known}; {tests}")
    muster.write("muster.toml", plan(command, "*.test.js") + '[[rule]]\nfilter = "Name~known"\nquarantine = true\n')
    return muster.run()


@pytest.mark.parametrize("command", [NODE, " ".join(NODE)])
@pytest.mark.parametrize(
    "tests",
    [
        "describe('db', () => { after(() => { throw Error('a <regression>') }); test('ok', () => {}) })",
        "test('parent', async (t) => { await t.test('child', () => {}); throw Error('a <regression>') })",
        "after(() => { throw Error('a <regression>') })",
    ],
)
def test_a_quarantined_case_does_not_hide_a_failure_that_node_leaves_out(muster, tests, command):
    assert "a <regression>" in run_node(muster, tests, command).expect(1).text


def test_a_node_test_that_exits_does_not_hide_the_rest(muster):
    # The callback comes once Node has passed on what it knew before.
    quits = (
        "test('quits', () => new Promise(() => setImmediate(() => process.stdout.write('', () => process.exit(0)))))"
    )
    assert "before these had a result" in run_node(muster, f"{quits}; test('last', () => {{}})").expect(1).text


def test_a_failing_todo_of_node_is_a_skip(muster):
    result = run_node(muster, "test('later', { todo: true }, () => { throw Error('not yet') })").expect(0)
    assert result.outcomes["a.test.js > test later"] == "skipped"


def test_a_renamed_pytest_suite_may_count_a_skip_in_tear_down(muster):
    fixture = "import pytest\n@pytest.fixture\ndef late():\n    yield\n    pytest.skip('late')\n"
    muster.write("cases/a.py", fixture + "def test_a(late): pass\ndef test_b(): pass\n")
    muster.write("muster.toml", plan([*PYTEST, "-o", "junit_suite_name=shop"]))
    assert sorted(muster.run().expect(0).outcomes.values()) == ["passed", "skipped"]

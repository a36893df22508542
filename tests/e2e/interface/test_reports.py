"""What people and CI services read."""

import json
import os
import pty
import subprocess

import pytest
from harness import CORPUS, PROGRAM
from lxml import etree

MIXED = {
    "@teardown Last": "bytes",
    "S.Passes": "print fine",
    "S.Fails": "bytes",
    "S.Crashes": "abort",
    "S.Hangs": "hang",
    "S.Skips": "skip <&>",
    "S.Flaky": "fail_first",
    "S.Odd<\"&'>\u00e9": "artifact a.txt;fail",
    "Last.Test": "",
}


@pytest.mark.parametrize("tests", [MIXED, {}], ids=["mixed", "empty"])
def test_reports_are_valid_whatever_tests_print(muster, scripted, corpus, tests):
    options = ["--timeout", "1s", "--retries", "1", "--matrix", "os=linux,plan9", "--isolate", "test"]
    result = muster.run(*scripted(tests), *options, "--report", "r.xml", "--report", "r.trx")
    assert len(result.report["tests"]) == (16 if tests else 0)
    for report, schema in [("r.xml", "junit-10.xsd"), ("r.xml", "junit-ant.xsd"), ("r.trx", "vstst.xsd")]:
        validator = etree.XMLSchema(etree.parse(str(CORPUS / "schema" / schema)))
        validator.assertValid(etree.parse(str(muster.project / report)))


def test_output_cannot_drive_the_terminal(muster, scripted):
    out = muster.run(*scripted({"S.Fails": "bytes"})).expect(1).out
    assert "\x1b" not in out and "\x07" not in out
    assert "\\x1b]0;title\\x07" in out


def test_long_output_keeps_its_head_and_tail(place, scripted):
    result = place.run(*scripted({"S.Loud": "print first;flood 200;print last", "S.Next": "print mine"}), slots=1)
    output = result.expect(0).tests["S.Loud"]["output"]
    assert output.startswith("first\n") and output.endswith("last\n")
    assert f"{(200 << 20) + 11 - (128 << 10)} bytes omitted" in output
    assert result.tests["S.Next"]["output"] == "mine\n"


def test_a_failure_shows_as_it_happens_and_again_at_the_end(muster, scripted):
    run = muster.start_run(*scripted({"S.Fails": "fail the cause", "S.Waits": "wait go"}), "-j1")
    run.wait_for_text("the cause")
    scripted.release("go")
    out = run.finish().expect(1).out
    assert out.count("| the cause") == 2
    assert out.splitlines()[-1].endswith("2 tests: 1 passed, 1 failed")


@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_terminal_gets_live_progress(muster, scripted, no_color):
    ours, theirs = pty.openpty()
    command = [PROGRAM, "run", "-j1", *scripted({"S.Done": "", "S.Waits": "wait go"})]
    env = {**muster.env, "TERM": "xterm", "NO_COLOR": no_color}
    with subprocess.Popen(command, stdout=theirs, env=env, cwd=muster.project) as process:
        os.close(theirs)
        shown = b""
        while not (b"1/2" in shown and b"S.Waits" in shown):
            shown += os.read(ours, 4096)
        scripted.release("go")
        while b"2 passed" not in shown:
            shown += os.read(ours, 4096)
    os.close(ours)
    assert process.returncode == 0
    assert (b"\x1b[1;32m" in shown) == (not no_color)


def test_a_stored_run_gives_the_same_reports(place, muster, scripted):
    result = place.run(*scripted({"S.A": "fail why", "S.B": ""}), "--report", "live.trx").expect(1)
    muster("runs", "export", "1", "later.trx", "later.json", *place.flags).expect(0)
    assert json.loads((muster.project / "later.json").read_text()) == result.report
    assert (muster.project / "later.trx").read_text() == (muster.project / "live.trx").read_text()
    assert "| why" in muster("runs", "show", *place.flags).expect(0).out

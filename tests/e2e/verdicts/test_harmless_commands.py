"""A command loses no input, no clean-up and no run, whatever is done to it."""

import json
import os
import pty
import signal
import subprocess

import pytest
from diagnosing import commands
from harness import PATIENCE_S, PROGRAM, wait_until


def test_a_report_may_replace_the_timings_once_they_are_read(muster):
    muster.write("muster.toml", commands(a="true"))
    muster("run", "--report", "last.json").expect(0)
    last = muster.project / "last.json"
    before = last.read_text()
    both = ["--timings", "./last.json", "--report", last]
    muster("run", *both, "--timeout", "soon").expect(2)
    assert last.read_text() == before
    muster.write("muster.toml", commands(a="true", b="true"))
    muster("run", *both).expect(0)
    assert len(json.loads(last.read_text())["tests"]) == 2


@pytest.mark.parametrize(
    "arguments",
    [
        ["run", "--settings", "kept.xml", "--report", "kept.xml"],
        ["run", "--report", "kept.xml", "--report", "other.txt"],
        ["run", "--report", "kept.xml", "--detach"],
        ["runs", "rerun", "1", "--report", "kept.xml", "--", "--flag"],
        ["runs", "--json", "rerun", "1", "--report", "kept.xml"],
        *(["runs", command, "99", "--report", "kept.xml"] for command in ["show", "watch", "rerun"]),
        ["runs", "export", "99", "kept.xml"],
        ["runs", "replay", "1", "absent", "--report", "kept.xml"],
    ],
    ids=" ".join,
)
def test_a_refused_command_removes_nothing(muster, arguments):
    muster.write("muster.toml", commands(a="true"))
    muster("run").expect(0)
    kept = muster.write("kept.xml", "<RunSettings/>")
    muster(*arguments).expect(2)
    assert kept.read_text() == "<RunSettings/>"


def test_show_prints_json_and_writes_reports(muster):
    muster.write("muster.toml", commands(a="true"))
    muster("run").expect(0)
    assert json.loads(muster("runs", "show", "--json", "--report", "r.xml").expect(0).out)["exit_code"] == 0
    assert "<testcase" in (muster.project / "r.xml").read_text()


def test_artifacts_that_cannot_be_saved_leave_the_run_incomplete(muster):
    muster.write("muster.toml", commands(a="echo x >$MUSTER_ARTIFACTS/log"))
    muster.write("a-file", "")
    result = muster.run("--artifacts", "a-file/below").expect(3)
    assert result.report["exit_code"] == 3 and "were not saved" in result.errors[0]["message"]
    muster("runs", "show", "--artifacts", "a-file/below").expect(3)


def test_a_closed_terminal_cancels_the_run_in_good_order(muster):
    started, cleaned, report = (muster.project / name for name in ("started", "cleaned", "report.json"))
    muster.write("muster.toml", f"[run]\ncleanup = 'touch {cleaned}'\n" + commands(a=f"touch {started}; sleep 600"))
    window, terminal = pty.openpty()
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], terminal)
    command = ["env", "--default-signal=HUP", "setsid", "--ctty", PROGRAM, "run", "--report", report]
    run = subprocess.Popen(command, cwd=muster.project, env=muster.env, **streams)
    os.close(terminal)
    wait_until(started.exists)
    os.close(window)
    assert run.wait(PATIENCE_S) == 130
    assert json.loads(report.read_text())["exit_code"] == 130 and cleaned.exists()


def test_a_run_under_nohup_outlives_its_terminal(muster):
    started, released = muster.project / "started", muster.project / "released"
    muster.write("muster.toml", commands(a=f"touch {started}; until test -e {released}; do sleep 0.01; done"))
    run = muster.start_run(prefix=["nohup"])
    wait_until(started.exists)
    run.process.send_signal(signal.SIGHUP)
    released.touch()
    assert run.finish().expect(0).outcomes == {"a": "passed"}


def test_two_signals_in_quick_succession_are_one(muster):
    started, cleaned = muster.project / "started", muster.project / "cleaned"
    muster.write("muster.toml", f"[run]\ncleanup = 'touch {cleaned}'\n" + commands(a=f"touch {started}; sleep 600"))
    run = muster.start_run()
    wait_until(started.exists)
    run.process.send_signal(signal.SIGTERM)
    assert run.stop(signal.SIGINT).expect(130).report and cleaned.exists()


def test_a_later_signal_ends_the_program_at_once(muster):
    started = muster.project / "started"
    muster.write("muster.toml", "[run]\ncleanup = 'sleep 600'\n" + commands(a=f"touch {started}; sleep 600"))
    run = muster.start_run()
    wait_until(started.exists)
    wait_until(lambda: run.process.send_signal(signal.SIGINT) or run.process.poll() is not None)
    run.finish().expect(130)


def exit_codes(muster):
    return {run["id"]: run["exit_code"] for run in json.loads(muster("runs", "--remote", "--json").out)}


@pytest.fixture
def paged(muster, lab):
    """A client that is blocked on its output. Its run ends once there is a file `read`."""
    lab.add_agent("agent", slots=2)
    waits = f"until test -e {muster.folder}/read; do sleep 0.1; done"
    muster.write("muster.toml", commands(chatty="seq 40000", waits=waits))
    command = [PROGRAM, "run", "--remote", "--verbose"]
    with subprocess.Popen(command, cwd=muster.project, env=muster.env, stdout=subprocess.PIPE) as client:
        while b"chatty" not in client.stdout.readline():
            assert client.poll() is None
        yield client
        client.kill()


@pytest.mark.slow
def test_a_client_whose_reader_pauses_keeps_its_run(muster, lab, paged):
    vanishing = lab.start_run("--require", "absent", "--wait", "10m")
    wait_until(lambda: 2 in exit_codes(muster))
    vanishing.stop(signal.SIGKILL)
    wait_until(lambda: exit_codes(muster)[2] is not None)
    (muster.folder / "read").touch()
    paged.stdout.read()
    assert paged.wait() == 0


def test_a_client_whose_reader_pauses_can_still_cancel(muster, paged):
    paged.send_signal(signal.SIGINT)
    assert wait_until(lambda: exit_codes(muster)[1], patience_s=25) == 130

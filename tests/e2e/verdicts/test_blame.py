"""No sound test is blamed for a shutdown, a cloned agent, a supervisor's fate or Muster's own limits."""

import os
import shutil
import signal
import time

import psutil
import pytest
from harness import is_alive, lines_of, need, wait_until
from scripted import numbered
from subjects.junit import plan as junit_plan

SESSION_FIXTURE = """
import subprocess, pytest

@pytest.fixture(scope="session")
def server():
    yield
    subprocess.run({script!r}, shell=True, check=True)

def test_a(server): pass
"""

WAITS_ONCE = """
import os, pathlib, time

def test_a():
    if not os.path.exists({file!r}):
        pathlib.Path({file!r}).write_text(str(os.getpid()))
        time.sleep(600)
"""


def one_test(muster, command):
    muster.write("muster.toml", f"[[test]]\nname = 't'\ncommand = '''{command}'''\n")


def first_time(muster, command):
    """A test that runs `command` and waits, and passes when it is run again. Returns a wait for its process."""
    file = muster.folder / "pid"
    one_test(muster, f"test -e {file} && exit; {command}; echo $$ >{file}; while :; do sleep 0.01; done")
    return lambda: psutil.Process(int(wait_until(lambda: lines_of(file))[0]))


@pytest.mark.parametrize("reaction", [":", "trap 'exit 143' TERM", "trap 'echo got SIGTERM; exit 1' TERM"])
def test_a_test_that_a_shutdown_reaches_before_its_agent_runs_again(lab, muster, reaction):
    agent = lab.add_agent("first")
    wait_for_test = first_time(muster, reaction)
    run = lab.start_run()
    test = wait_for_test()
    test.terminate()
    wait_until(lambda: not psutil.pid_exists(test.pid))
    agent.stop().expect(0)
    lab.add_agent("second")
    assert run.finish().expect(0).tests["t"]["agent"] == "second"


@pytest.mark.parametrize("status", [0, 1])
def test_what_a_test_makes_of_a_shutdown_is_no_result(lab, muster, status):
    agent = lab.add_agent("first")
    wait_for_test = first_time(muster, f"trap 'exit {status}' TERM")
    run = lab.start_run()
    test = wait_for_test()
    agent.process.send_signal(signal.SIGSTOP)
    test.terminate()
    wait_until(lambda: not psutil.pid_exists(test.pid))
    agent.process.terminate()
    agent.process.send_signal(signal.SIGCONT)
    agent.finish().expect(0)
    lab.add_agent("second")
    assert run.finish().expect(0).tests["t"]["agent"] == "second"


@pytest.mark.parametrize("step", ["setup", "cleanup", "setup_once", "cleanup_once", "fixture"])
def test_a_script_or_tear_down_that_a_shutdown_kills_is_done_again(lab, muster, step):
    file = muster.folder / "pid"
    script = f"test -e {file} && exit; echo $$ >{file}; exec sleep 600"
    if step == "fixture":
        muster.write("pytest.ini", "")
        muster.write("test_a.py", SESSION_FIXTURE.format(script=script))
    else:
        muster.write("muster.toml", f"[run]\n{step} = '{script}'\n[[test]]\nname = 't'\ncommand = 'true'\n")
    agent = lab.add_agent("first")
    run = lab.start_run()
    sleeper = int(wait_until(lambda: lines_of(file))[0])
    lab.add_agent("second")
    psutil.Process(sleeper).terminate()
    wait_until(lambda: not psutil.pid_exists(sleeper))
    agent.stop().expect(0)
    assert run.finish().expect(0).count("passed") == 1


@pytest.mark.parametrize("victim", ["pytest", "supervisor"])
def test_a_forked_test_is_not_blamed_for_what_it_was_forked_from(lab, muster, victim):
    file = muster.folder / "pid"
    muster.write("pytest.ini", "")
    muster.write("test_a.py", WAITS_ONCE.format(file=str(file)))
    agent = lab.add_agent("first")
    run = lab.start_run()
    test = psutil.Process(int(wait_until(lambda: lines_of(file))[0]))
    line = [test, *test.parents()]
    supervisor = [process.name() for process in line].index("test-supervisor")
    line[supervisor if victim == "supervisor" else supervisor - 1].terminate()
    if victim == "pytest":
        wait_until(lambda: not line[supervisor - 1].is_running())  # The fork itself lives on.
        agent.stop().expect(0)
        lab.add_agent("second")
    assert run.finish().expect(0).count("passed") == 1


def test_a_test_that_terminates_itself_has_crashed(muster):
    one_test(muster, "kill -TERM $$")
    assert muster.run().expect(1).outcomes == {"t": "crashed"}


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_test_whose_supervisor_is_killed_runs_again_without_its_daemon(muster, how):
    daemon = muster.folder / "daemon"
    wait_for_test = first_time(muster, f"(setsid env -i sleep 600 & echo $! >{daemon})")
    run = muster.start_run()
    wait_for_test().parent().send_signal(how)
    assert run.finish().expect(0).outcomes == {"t": "passed"}
    assert not is_alive(daemon.read_text())


def test_a_frozen_supervisor_holds_nothing_up(muster):
    one_test(muster, "kill -STOP $PPID")
    assert muster.run().expect(0).outcomes == {"t": "passed"}


def test_the_next_run_kills_the_orphans_of_a_killed_one_and_no_others(muster, scripted):
    living = muster.start_run(*scripted({"S.Waits": "wait go"}))
    scripted.wait_for_start("S.Waits")
    daemon = muster.folder / "daemon"
    wait_for_test = first_time(muster, f"(setsid env -i sleep 600 & echo $! >{daemon})")
    killed = muster.start_run()
    own = [psutil.Process(killed.process.pid), wait_for_test().parent()]
    for how in (signal.SIGSTOP, signal.SIGKILL):
        for process in own:
            process.send_signal(how)
    killed.finish()
    wait_until(lambda: not is_alive(own[1].pid))
    muster.run().expect(0)
    assert not is_alive(daemon.read_text())
    scripted.release("go")
    living.finish().expect(0)
    assert scripted.starts() == {"S.Waits": 1}


def test_a_cloned_agent_is_refused_and_the_first_keeps_its_work(lab, muster, scripted):
    first = lab.add_agent("first")
    run = lab.start_run(*scripted({"S.Waits": "wait go"}))
    scripted.wait_for_start("S.Waits")
    shutil.copytree(muster.folder / "agent-first", muster.folder / "clone")
    clone = muster("agent", "--data", muster.folder / "clone", env={"MUSTER_TOKEN": None})
    assert 'two agents have the identity of "first"' in clone.expect(2).err
    scripted.release("go")
    run.finish().expect(0)
    assert scripted.starts() == {"S.Waits": 1}
    assert "lost the controller" not in first.text


@pytest.mark.slow  # Keeps it from the sanitizers, which need descriptors and memory of their own.
def test_tests_get_the_original_limit_on_open_files(muster):
    one_test(muster, "test $(ulimit -Sn) = 30 && test $(ulimit -Hn) = 1000")
    muster.run(prefix=["prlimit", "--nofile=30:1000"]).expect(0)


@pytest.mark.slow  # Keeps it from the sanitizers, which need descriptors and memory of their own.
def test_few_descriptors_mean_fewer_slots(muster, scripted):
    result = muster.run(*scripted(numbered(40)), "--isolate", "test", "-j16", prefix=["prlimit", "--nofile=64"])
    assert result.expect(0).count("passed") == 40
    assert "3 of its 16 slots" in result.text


@pytest.mark.slow  # Keeps it from the sanitizers, which need descriptors and memory of their own.
@pytest.mark.parametrize("limit", [8, 12, 16, 20, 30, 47])
def test_too_few_descriptors_end_with_a_message(muster, limit):
    one_test(muster, "true")
    result = muster("run", prefix=["prlimit", f"--nofile={limit}"]).expect(3)
    assert "open" in result.err


@pytest.mark.slow  # Keeps it from the sanitizers, which need descriptors and memory of their own.
@pytest.mark.parametrize("limit", [4, 10, 12, 18])
def test_a_low_limit_on_processes_blames_no_test(muster, limit):
    need(os.geteuid() == 0, "run as root, to have a user whose processes are all the run's")
    user = 50_000 + os.getpid() % 10_000
    rights = "+dac_override"
    become = ["setpriv", f"--reuid={user}", f"--inh-caps={rights}", f"--ambient-caps={rights}"]
    muster.write("muster.toml", "".join(f"[[test]]\nname = 't{n}'\ncommand = 'sleep 0.02; :'\n" for n in range(8)))
    result = muster.run("-j8", prefix=[*become, "prlimit", f"--nproc={limit}"])
    assert result.code in ((0,) if limit == 18 else (0, 3)), result.text
    assert set(result.outcomes.values()) <= {"passed", "not_run"}


@pytest.mark.slow  # Keeps it from the sanitizers, which need descriptors and memory of their own.
def test_an_agent_whose_descriptors_run_out_narrows_its_work(lab, muster):
    agent = psutil.Process(lab.add_agent("a", slots=16).process.pid)
    agent.rlimit(psutil.RLIMIT_NOFILE, (agent.num_fds() + 24,) * 2)
    muster.write("muster.toml", "".join(f"[[test]]\nname = 't{n}'\ncommand = 'sleep 0.05'\n" for n in range(24)))
    result = lab.run()
    assert result.count("passed") == 24
    # Looking for a test's artifacts takes a descriptor too, and a run that could not do so is incomplete.
    assert all("artifacts were not saved" in error["message"] for error in result.errors)
    result.expect(3 if result.errors else 0)


def test_a_long_test_may_catch_a_shutdown_well_before_its_agent(lab, muster):
    file = muster.folder / "pid"
    report = "<testsuite><testcase name='t' file='a.case' time='60'>$1</testcase></testsuite>"
    muster.write("a.case", "")
    script = f"""report() {{ echo "{report}" >$REPORT; exit; }}; : {{files}}; test -e {file} && report
        trap 'report "<failure/>"' TERM; echo $$ >{file}; while :; do sleep 0.01; done"""
    muster.write("muster.toml", junit_plan("REPORT={report}; " + script, "*.case"))
    agent = lab.add_agent("first")
    run = lab.start_run()
    test = psutil.Process(int(wait_until(lambda: lines_of(file))[0]))
    test.terminate()
    wait_until(lambda: not psutil.pid_exists(test.pid))
    time.sleep(0.3)  # The gap between the two signals.
    agent.stop().expect(0)
    lab.add_agent("second")
    run.finish().expect(0)


@pytest.mark.parametrize("step", ["test", "setup"])
def test_the_time_for_which_a_run_is_frozen_counts_against_no_limit(muster, step):
    started, thawed = muster.folder / "started", muster.folder / "thawed"
    waits = f"touch {started}; until test -e {thawed}; do sleep 0.01; done; sleep 0.2"
    setup, command = ("true", waits) if step == "test" else (waits, "true")
    settings = f"[run]\ntimeout = '4s'\nscript_timeout = '4s'\nsetup = '{setup}'\n"
    muster.write("muster.toml", settings + f"[[test]]\nname = 't'\ncommand = '{command}'\n")
    run = muster.start_run()
    wait_until(started.exists)
    run.process.send_signal(signal.SIGSTOP)
    time.sleep(4.5)  # Longer than the limits.
    run.process.send_signal(signal.SIGCONT)
    thawed.touch()
    assert run.finish().expect(0).tests["t"]["attempts"] == 1


@pytest.mark.parametrize("more", ["", "[run]\ncleanup = 'true'\n"])
def test_a_pass_just_before_the_shutdown_of_its_agent_is_unproven(lab, muster, more):
    file = muster.folder / "pid"
    report = "<testsuite><testcase name='t' file='a.case' time='60'>$1</testcase></testsuite>"
    muster.write("a.case", "")
    script = f"""report() {{ echo "{report}" >$REPORT; exit $2; }}; : {{files}}
        test -e {file} && report "<failure/>" 1
        trap 'report "" 0' TERM; echo $$ >{file}; while :; do sleep 0.01; done"""
    muster.write("muster.toml", more + junit_plan("REPORT={report}; " + script, "*.case"))
    agent = lab.add_agent("first")
    run = lab.start_run()
    test = psutil.Process(int(wait_until(lambda: lines_of(file))[0]))
    test.terminate()
    wait_until(lambda: not psutil.pid_exists(test.pid))
    agent.stop().expect(0)
    lab.add_agent("second")
    assert run.finish().expect(1).count("failed") == 1


@pytest.mark.parametrize("step", ["cleanup", "cleanup_once"])
def test_a_clean_up_that_catches_a_shutdown_is_done_again(lab, muster, step):
    file = muster.folder / "pid"
    script = f"test -e {file} && exit 1; trap 'exit 0' TERM; echo $$ >{file}; while :; do sleep 0.01; done"
    muster.write("muster.toml", f"[run]\n{step} = \"{script}\"\n[[test]]\nname = 't'\ncommand = 'true'\n")
    agent = lab.add_agent("first")
    run = lab.start_run()
    catcher = psutil.Process(int(wait_until(lambda: lines_of(file))[0]))
    lab.add_agent("second")
    agent.process.send_signal(signal.SIGSTOP)
    catcher.terminate()
    wait_until(lambda: not psutil.pid_exists(catcher.pid))
    agent.process.terminate()
    agent.process.send_signal(signal.SIGCONT)
    agent.finish().expect(0)
    assert "exited with status 1" in run.finish().expect(1).text

"""Set-up and clean-up scripts, and deployment items."""

import signal

import pytest
from diagnosing import commands, files_of
from harness import is_alive, lines_of, wait_until


@pytest.fixture
def log(muster):
    muster.env["LOG"] = str(muster.folder / "log")
    return muster.folder / "log"


BOTH_PAIRS = """[run]
setup_once = 'echo once >>$LOG; echo URL=http://shop/?a=b >>$MUSTER_VALUES'
cleanup_once = 'echo end $URL >>$LOG'
setup = 'echo up $MUSTER_AGENT >>$LOG'
cleanup = 'echo down $MUSTER_AGENT >>$LOG'
"""
HANGS = commands(hangs="echo test >>$LOG; sleep 600")


def steps(log):
    return [line.split()[0] for line in lines_of(log)]


def test_the_contract_s_plan(log, muster, place):
    muster.write("scripts/agent-setup.sh", '#!/bin/sh\necho up >>$LOG; echo PORT=81 >>"$MUSTER_VALUES"\n', True)
    muster.write("scripts/agent-cleanup.sh", "echo down $PORT >>$LOG; echo bye >$MUSTER_ARTIFACTS/server.log\n")
    plan = '[run]\nsetup = "scripts/agent-setup.sh"\ncleanup = "scripts/agent-cleanup.sh"\n'
    role = '[[role]]\nname = "web"\nrequire = ["role=web"]\ncollect = ["system-info", "counters"]\n'
    muster.write("muster.toml", plan + role + commands(a="echo a $PORT >>$LOG", b="echo b $PORT >>$LOG"))
    result = place.run(slots=1).expect(0)
    up, *tests, down = lines_of(log)
    assert (up, sorted(tests), down) == ("up", ["a 81", "b 81"], "down 81")
    assert files_of(result)["server.log"].read_text() == "bye\n"
    assert 'no agent for the role "web", so this was not collected: system-info, counters' in result.text


@pytest.mark.parametrize("ending", ["failed", "cancelled"])
def test_l4_one_set_up_serves_three_agents(log, muster, lab, ending):
    last_step = "exit 1" if ending == "failed" else "sleep 600"
    muster.write("muster.toml", BOTH_PAIRS + commands(uses=f"echo test $URL $MUSTER_AGENT >>$LOG; {last_step}"))
    lab.add_agents(3, hide=muster.project)
    run = lab.start_run("--every-agent")
    if ending == "cancelled":
        wait_until(lambda: steps(log).count("test") == 3)
        run.process.send_signal(signal.SIGINT)
    run.finish().expect(1 if ending == "failed" else 130)
    first, *middle, last = lines_of(log)
    assert (first, last) == ("once", "end http://shop/?a=b")
    assert sorted(middle) == sorted(
        f"{step} {name}" for name in lab.agents for step in ["up", "test http://shop/?a=b", "down"]
    )


@pytest.mark.parametrize("limit", ["timeout", "run_timeout"])
def test_clean_up_follows_a_timeout(log, muster, limit):
    muster.write("muster.toml", BOTH_PAIRS + f"{limit} = '1s'\n" + HANGS)
    muster.run().expect(1)
    assert steps(log)[0] == "once" and steps(log)[-1] == "end"
    assert steps(log).count("up") == steps(log).count("down")


def test_a_killed_local_run_is_cleaned_up_by_the_next(log, muster):
    muster.write("muster.toml", BOTH_PAIRS + HANGS)
    run = muster.start_run()
    wait_until(lambda: "test" in steps(log))
    other = muster.write("other.toml", commands(fine="true"))
    muster.run(other).expect(0)
    assert steps(log) == ["once", "up", "test"], "a live run is left alone"
    run.stop(signal.SIGKILL)
    assert "which a killed run had left" in muster.run(other).expect(0).text
    muster.run(other).expect(0)
    assert steps(log) == ["once", "up", "test", "down", "end"]
    assert lines_of(log)[-1] == "end http://shop/?a=b"


def test_a_killed_agent_cleans_up_at_its_next_start(log, muster, lab):
    muster.write("down.sh", "echo down >>$LOG")
    muster.write("muster.toml", "[run]\ncleanup = 'down.sh'\n" + HANGS)
    agent = lab.add_agent("a", hide=muster.project)
    run = lab.start_run()
    wait_until(lambda: "test" in steps(log))
    agent.stop(signal.SIGKILL)
    muster("runs", "cancel", "last", "--remote").expect(0)
    lab.add_agent("a", hide=muster.project)
    run.finish().expect(130)
    assert steps(log) == ["test", "down"]


def test_no_test_runs_where_the_set_up_failed(log, muster, lab):
    plan = "[run]\nsetup = 'echo no licence here; [ $MUSTER_AGENT = good ]'\ncleanup = 'echo $MUSTER_AGENT >>$LOG'\n"
    muster.write("muster.toml", plan + commands(a="true"))
    lab.add_agent("bad")
    lab.add_agent("good")
    result = lab.run("--every-agent").expect(1)
    assert {test["configuration"]["agent"]: test["outcome"] for test in result.report["tests"]} == {
        "good": "passed",
        "bad": "not_run",
    }
    assert "set-up exited with status 1" in result.text and "no licence here" in result.text
    assert sorted(lines_of(log)) == ["bad", "good"]


@pytest.mark.parametrize(
    ("keys", "message", "outcome"),
    [
        ("setup_once = 'echo why; exit 3'", "the run's set-up exited with status 3", "not_run"),
        ("setup = 'sleep 600'\nscript_timeout = '100ms'", "the agent's set-up took over 100ms", "not_run"),
        ("setup = 'echo hunter2 >$MUSTER_VALUES'", "line 1 of MUSTER_VALUES is not NAME=value", "not_run"),
        ("setup = 'setup.bat'", "only Windows can run", "not_run"),
        ("cleanup = 'exit 4'", "the agent's clean-up exited with status 4", "passed"),
        ("cleanup_once = ['./absent']", "the run's clean-up exited with status 127", "passed"),
    ],
)
def test_a_failed_script_fails_the_run(muster, keys, message, outcome):
    muster.write("setup.bat", "@echo off")
    muster.write("muster.toml", f"[run]\n{keys}\n" + commands(a="true"))
    result = muster.run().expect(1)
    assert message in result.text and "hunter2" not in result.text
    assert result.outcomes == {"a": outcome}


def test_a_server_lives_from_set_up_to_clean_up(log, muster):
    plan = "[run]\nsetup = 'sleep 600 & echo SERVER=$! | tee $LOG >$MUSTER_VALUES'\ncleanup = 'kill -0 $SERVER'\n"
    muster.write("muster.toml", plan + commands(a="kill -0 $SERVER"))
    muster.run().expect(0)
    assert not is_alive(log.read_text().removeprefix("SERVER="))


def test_deployment_items_come_and_go(muster, place):
    muster.write("assets/a.txt", "a")
    muster.write("assets/deep/b.txt", "b")
    muster.write("config/test.ini", "c")
    items = "[[deploy]]\nfrom = 'assets'\nto = 'data\\in'\n[[deploy]]\nfrom = 'config/test.ini'\n"
    muster.write("muster.toml", items + commands(a='[ "$(cat data/in/a.txt data/in/deep/b.txt test.ini)" = abc ]'))
    place.run(slots=1).expect(0)
    assert sorted(path.name for path in muster.project.iterdir()) == ["assets", "config", "muster.toml"]


def test_deployment_never_replaces_a_user_s_file(muster):
    muster.write("config/test.ini", "theirs")
    mine = muster.write("test.ini", "mine")
    muster.write("muster.toml", "[[deploy]]\nfrom = 'config/test.ini'\n" + commands(a="true"))
    assert "would replace" in muster.run().expect(1).text
    assert mine.read_text() == "mine"


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        ("[run]\nsetup = 'scripts/stup.sh'", "muster.toml:2: there is no script scripts/stup.sh"),
        ("[[deploy]]\nfrom = '.'\nto = '../out'", "muster.toml:3: the output folder ../out is not inside"),
        ("[[deploy]]\nfrom = 'absent'", "there is no deployment item"),
        ("[run]\ncollect = ['countrs']", "counters"),
        ("[run]\ncollect = [{ kind = 'log' }]", "muster.toml:2: the collector log needs `path`"),
        ("[run]\ncollect = [{ kind = 'video', keep = 'never' }]", "always or failure"),
        ("[[role]]\nname = 'db'\ncollect = ['coverage']", "muster.toml:3: the collector coverage needs tests"),
        ("[[role]]\nname = 'db'", "this role collects nothing"),
    ],
)
def test_bad_plans_are_refused(muster, plan, message):
    muster.write("muster.toml", plan + "\n" + commands(a="true"))
    assert message in muster.run().expect(2).err

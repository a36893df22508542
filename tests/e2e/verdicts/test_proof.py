"""A run passes only once each target, listing, host and script has reported that it ended well."""

import json
import signal
import sys

import pytest
from diagnosing import commands
from harness import lines_of, wait_until

SESSION_FIXTURE = """
import os, pathlib, time, pytest
@pytest.fixture(scope="session", autouse=True)
def database():
    yield
    pathlib.Path({marker!r}).touch()
    while os.environ["MUSTER_AGENT"] == "first":
        time.sleep(0.05)
    assert {sound}, "rows were left behind"
def test_a(): pass
"""


def plan(muster, run="", **commands):
    tests = "".join(f"[[test]]\nname = '{name}'\ncommand = '{command}'\n" for name, command in commands.items())
    muster.write("muster.toml", f"[run]\n{run}\n{tests}")


def lose_the_first_agent(lab, marker, how=signal.SIGKILL):
    first = lab.add_agent("first")
    run = lab.start_run()
    wait_until(marker.exists)
    first.process.send_signal(how)
    lab.add_agent("second")
    return run.finish()


@pytest.mark.parametrize(("how", "sound"), [(signal.SIGKILL, False), (signal.SIGTERM, False), (signal.SIGKILL, True)])
def test_tests_run_again_when_their_tear_down_is_lost(lab, muster, how, sound):
    marker = muster.folder / "tearing-down"
    muster.write("pytest.ini", "")
    muster.write("test_a.py", SESSION_FIXTURE.format(marker=str(marker), sound=sound))
    result = lose_the_first_agent(lab, marker, how).expect(0 if sound else 1)
    test = result.tests["test_a.py::test_a"]
    assert (test["agent"], test["attempts"]) == ("second", 1)
    assert ("rows were left behind" in result.text) != sound


@pytest.mark.parametrize("run_scripts", ["", "setup_once = 'true'"])
def test_a_lost_clean_up_runs_again_elsewhere(lab, muster, run_scripts):
    marker = muster.folder / "cleaning"
    plan(muster, f"{run_scripts}\ncleanup = 'touch {marker}; test $MUSTER_AGENT = first && sleep 600'", t="true")
    result = lose_the_first_agent(lab, marker).expect(1)
    assert [error["agent"] for error in result.errors] == ["second"]


def test_a_restarted_controller_knows_which_hosts_never_closed(lab, muster):
    marker = muster.folder / "tearing-down"
    muster.write("pytest.ini", "")
    muster.write("test_a.py", SESSION_FIXTURE.format(marker=str(marker), sound=False))
    first = lab.add_agent("first")
    run = lab.start_run()
    wait_until(lambda: marker.exists() and "PASS" in run.text)
    lab.controller.stop(signal.SIGKILL)
    first.stop(signal.SIGKILL)
    lab.start_controller()
    lab.add_agent("second")
    assert "rows were left behind" in run.finish().expect(1).text


GROUP = """
import os, pathlib, time, pytest
done = []
@pytest.mark.xdist_group("steps")
class TestSteps:
    def test_first(self): done.append(1)
    def test_second(self):
        pathlib.Path({marker!r}).touch()
        while os.environ["MUSTER_AGENT"] == "first":
            time.sleep(0.05)
        if not done:
            pytest.skip("it depends on the first")
"""


@pytest.mark.parametrize("restart", ["never", "before the loss", "with the loss", "after the loss"])
def test_tests_that_stay_together_start_again_together(lab, muster, restart):
    def restart_controller(now):
        if restart == now:
            lab.controller.stop(signal.SIGKILL)
            if now == "with the loss":
                first.stop(signal.SIGKILL)
            lab.start_controller()

    marker = muster.folder / "half-way"
    muster.write("pytest.ini", "")
    muster.write("test_a.py", GROUP.format(marker=str(marker)))
    first = lab.add_agent("first")
    run = lab.start_run()
    wait_until(lambda: marker.exists() and "PASS" in run.text)
    restart_controller("before the loss")
    restart_controller("with the loss")
    if restart != "with the loss":
        lab.wait_for_state("first", "running")
        first.stop(signal.SIGKILL)
        wait_until(lambda: "first was lost" in run.text)
    restart_controller("after the loss")
    lab.add_agent("second")
    tests = run.finish().expect(0).tests.values()
    assert [(test["outcome"], test["agent"]) for test in tests] == [("passed", "second")] * 2


def test_a_quarantined_hang_does_not_hide_the_tear_down_of_its_neighbours(muster):
    muster.write("pytest.ini", "")
    source = SESSION_FIXTURE.format(marker=str(muster.folder / "marker"), sound=False)
    muster.write("test_a.py", source + "def test_hangs(): time.sleep(600)\n")
    muster.write(
        "muster.toml", "[[suite]]\ntarget = '.'\n[[rule]]\nfilter = 'hangs'\ntimeout = '0.5s'\nquarantine = true"
    )
    assert "rows were left behind" in muster.run("-j1").expect(1).text


def test_failures_are_not_blamed_on_tests_once_the_set_up_has_gone(lab, muster):
    started, server = muster.folder / "started", muster.folder / "server"
    set_up = f"setup_once = 'sleep 600 & echo $! >{server}'"
    plan(muster, set_up, t=f"touch {started}; while kill -0 $(cat {server}); do sleep 0.05; done; false")
    result = lose_the_first_agent(lab, started, signal.SIGTERM).expect(3)
    assert result.outcomes == {"t": "not_run"}
    assert "set-up had gone" in result.tests["t"]["message"]


@pytest.mark.parametrize("set_up", ["", "setup_once = 'true'"])
def test_a_run_waits_for_an_agent_that_is_restarted(lab, muster, set_up):
    log, gate = muster.folder / "log", muster.folder / "gate"
    command = f"echo >>{log}; until test -e {gate}; do sleep 0.05; done"
    plan(muster, set_up, a=command, b=command, c=command)
    lab.add_agent("only")
    run = lab.start_run()
    wait_until(log.exists)
    muster("agents", "restart", "only").expect(0)
    gate.touch()
    assert run.finish().expect(0).count("passed") == len(lines_of(log)) == 3
    wait_until(lambda: lab.agents["only"].text.count("is connected") == 2)


@pytest.mark.parametrize("first", ["bare", "full"])
def test_agents_that_list_different_tests_are_an_error(lab, muster, first):
    muster.write("pytest.ini", "")
    gate = muster.folder / "gate"
    muster.write(
        "test_a.py",
        "import os, time, pytest\n"
        "@pytest.mark.parametrize('row', range(4))\n"
        "def test_waits(row):\n"
        f"    while not os.path.exists({str(gate)!r}): time.sleep(0.05)\n"
        "if os.environ['MUSTER_AGENT'] == 'full':\n"
        "    def test_optional(): pass\n",
    )
    lab.add_agent(first)
    run = lab.start_run()
    wait_until(lambda: any(run["tests"] for run in json.loads(muster("runs", "--remote", "--json").out)))
    lab.add_agent("full" if first == "bare" else "bare")
    run.wait_for_text("agents list different tests")
    gate.touch()
    assert "only on full: test_a.py::test_optional" in run.finish().expect(3).errors[0]["output"]


def test_an_agent_that_lists_more_tests_too_late_to_run_any_is_an_error(lab, muster):
    muster.write("pytest.ini", "")
    muster.write(
        "test_a.py",
        "import os, pathlib, time\n"
        f"marks = pathlib.Path({str(muster.folder)!r})\n"
        "agent = os.environ['MUSTER_AGENT']\n"
        "(marks / agent).touch()\n"
        "while not (marks / {'bare': 'full', 'full': 'ran'}[agent]).exists(): time.sleep(0.05)\n"
        "def test_common(): (marks / 'ran').touch()\n"
        "if agent == 'full':\n"
        "    def test_optional(): assert False\n",
    )
    lab.add_agent("bare")
    run = lab.start_run()
    wait_until((muster.folder / "bare").is_file)
    lab.add_agent("full")
    (error,) = run.finish().expect(3).errors
    assert error["message"] == "agents list different tests: bare has 1, and full has 2"


def test_a_target_with_no_tests_is_an_error_unless_a_filter_emptied_it(place, scripted, muster):
    muster.write("pytest.ini", "")
    module = muster.write("test_a.py", "def check_a(): pass")
    suite, *files = scripted({"S.A": ""})
    (error,) = place.run(suite, module, *files).expect(4).errors
    assert (error["source"], error["kind"]) == ("test_a.py", "no_tests")
    module.write_text("def test_a(): pass")
    assert place.run(suite, module, *files, "--filter", "S.A").expect(0).outcomes == {"S.A": "passed"}


def test_a_failed_test_that_has_gone_fails_the_rerun(muster):
    muster.write("pytest.ini", "")
    muster.write("test_a.py", "def test_a(): assert False\ndef test_b(): assert False")
    muster.run().expect(1)
    muster.write("test_a.py", "def test_a(): pass\ndef test_renamed(): assert False")
    result = muster.run("--failed", command=("runs", "rerun")).expect(3)
    assert "test_a.py::test_b" in result.errors[0]["output"]


def test_a_quarantined_failure_is_no_failure_in_the_list_of_runs(muster):
    plan(muster, bad="false", good="true")
    muster.run("--quarantine", "bad").expect(0)
    (run,) = json.loads(muster("runs", "--json").out)
    assert (run["state"], run["tests"], run["failures"]) == ("passed", 2, 0)


def shard(muster, index, *options):
    report = muster.folder / f"shard-{len(muster.started)}.json"
    muster("run", "--shard", f"{index}/2", "--report", report, *options).expect(0)
    return report


def test_only_shards_of_one_plan_are_merged(muster):
    plan(muster, a="true", b="true")
    first = shard(muster, 1, "--matrix", "db=pg", "--env-only", "db")
    muster("merge", first, shard(muster, 2, "--matrix", "db=pg", "--env-only", "db")).expect(0)
    muster("merge", first, shard(muster, 2, "--matrix", "db=mysql", "--env-only", "db")).expect(1)
    listing = muster.write("listing.json", muster("list", "--json").expect(0).out)
    muster("merge", listing).expect(3)


def test_the_whole_of_the_shards_must_meet_the_minimum(muster):
    muster.write("pytest.ini", "")
    muster.write("test_a.py", "import pytest\ndef test_a(): pass\ndef test_b(): pytest.skip()")
    reports = [shard(muster, index, "--min-tests", "2") for index in (1, 2)]
    assert "1 test ran, but at least 2 were expected" in muster("merge", *reports).expect(1).text


def test_a_shard_that_cannot_be_merged_must_run_its_share_of_the_minimum(muster):
    muster.write("pytest.ini", "")
    muster.write("test_a.py", "import pytest\ndef test_a(): pass\ndef test_b(): pytest.skip()")
    shards = [muster("run", "--shard", f"{index}/2", "--min-tests", "2") for index in (1, 2)]
    assert sorted(result.code for result in shards) == [0, 3]
    assert "less than its share of --min-tests" in "".join(result.text for result in shards)


@pytest.mark.parametrize(("ending", "code"), [("fail", 1), ("", 0)])
def test_a_forgiven_failure_does_not_explain_a_silent_exit_status(place, scripted, ending, code):
    suite = scripted({"S.Sound": f"at_exit {ending}", "S.Bad": "fail"})
    result = place.run(*suite, "--quarantine", "S.Bad", "--slice", "assembly", slots=1).expect(code)
    assert result.outcomes == {"S.Sound": "passed", "S.Bad": "failed"}
    assert scripted.starts() == {"S.Sound": 2, "S.Bad": 1}


def test_a_rerun_that_never_listed_a_source_still_owes_its_failures(muster):
    muster.write("test_a.py", "def test_a(): assert False")
    suite = f'[[suite]]\ntarget = "test_a.py"\npython = "{sys.executable}"\n'
    muster.write("muster.toml", '[run]\nsetup_once = "test ! -e down"\n' + suite + commands(b="test -e fixed"))
    assert muster.run().expect(1).count("failed") == 2
    down, _ = muster.write("down", ""), muster.write("fixed", "")
    rerun = ("runs", "rerun", "last", "--failed")
    muster.run(command=rerun).expect(1)
    down.unlink()
    assert muster.run(command=rerun).expect(1).outcomes == {"test_a.py::test_a": "failed", "b": "passed"}


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (["--quarantine", "TestCatgory!=Stable"], 4),
        (["--quarantine", "Speed!=Fast"], 4),
        (["--filter", "Name=a|Nmae=b"], 4),
        (["--filter", "Name=a&Speed!=Slow&Category!=Slow"], 0),
    ],
)
def test_a_misspelt_property_passes_no_run(muster, arguments, code):
    muster.write("muster.toml", commands(a="true", b="false"))
    assert "a property that no test has" in muster.run(*arguments).expect(code).text


def test_arguments_reach_a_command_that_is_one_string(muster):
    muster.write("muster.toml", commands(a="test 'a b' =\n"))
    muster.run("--", "a b").expect(0)
    muster.run("--", "$(echo a b)").expect(1)


def test_an_empty_shard_needs_no_set_up_and_shards_count_repeats(muster):
    muster.write("muster.toml", '[run]\nsetup_once = "true"\ncleanup_once = "true"\n' + commands(a="true"))
    for index in (1, 2):
        muster.run("--shard", f"{index}/2", "--repeat", "3", "--min-tests", "3").expect(0)
    muster.run("--shard", "1/2", "--repeat", "3", "--min-tests", "4").expect(1)
    muster.run("--filter", "absent").expect(4)


def test_a_list_that_a_full_disk_cuts_short_is_an_error(muster):
    muster.write("muster.toml", commands(a="true"))
    assert "full disk" in muster("list", prefix=["sh", "-c", 'exec "$@" >/dev/full', "sh"]).expect(3).err

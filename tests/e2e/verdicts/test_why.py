"""`muster runs why` finds out by experiment what a failure depends on."""

import json
import shlex

import pytest
from cmake_projects import configure, shell_test
from conformance import all_subjects
from pytest_projects import use_pytest, write
from scripted import numbered


class Answer:
    def __init__(self, muster, *arguments):
        self.muster = muster
        self.text = muster("runs", "why", *arguments).expect(0).out
        self.sentence = self.text.split("----------\n")[1].splitlines()[0]
        self.rule = self.text.partition("# muster.toml\n")[2]

    def reproduce(self):
        words = shlex.split(self.text.split("To reproduce it:\n")[1].splitlines()[0])
        return self.muster.run(command=words[1:]).expect(1).outcomes


def test_one_polluter_among_a_thousand_is_named_in_fifteen_runs(muster, scripted):
    tests = {**numbered(1000), "Suite.Test617": "pollute", "Suite.Victim": "expect_clean"}
    assert "muster runs why 1 Suite.Victim" in muster.run(*scripted(tests), "-j1", "-q").expect(1).out
    answer = Answer(muster, 1, "Suite.Victim")
    assert answer.sentence.startswith("Suite.Victim is polluted by Suite.Test617:")
    assert scripted.starts()["Suite.Victim"] <= 1 + 15
    assert answer.reproduce() == {"Suite.Test617": "passed", "Suite.Victim": "failed"}


def test_experiments_leave_no_trace(place, muster, scripted):
    suite = scripted({"S.A": "pollute", "S.B": "expect_clean"})
    assert place.run(*suite, "--retries", 1, "--slice", "assembly").expect(0).outcomes["S.B"] == "flaky"

    def traces():
        commands = [("runs", "list"), ("runs", "show", "last"), ("tests", "slow"), ("tests", "flaky")]
        return [json.loads(muster(*command, "--json", *place.flags).expect(0).out) for command in commands]

    before = traces()
    assert "S.B is polluted by S.A:" in Answer(muster, *place.flags, "last", "S.B").sentence
    assert traces() == before


def test_a_predecessor_in_another_shard_is_missing(muster):
    use_pytest(muster)
    write(muster, "test_a.py", "def test_prepares(): os.environ['READY'] = '1'\ndef test_other(): pass")
    write(muster, "test_b.py", "def test_needs(): assert 'READY' in os.environ")
    name = "test_b.py::test_needs"
    results = {run: muster.run(".", "--shard", f"{run}/3") for run in (1, 2, 3)}
    run = next(run for run, result in results.items() if result.outcomes.get(name) == "failed")
    answer = Answer(muster, run, name)
    assert answer.sentence.startswith(f"{name} needs test_a.py::test_prepares to run before it:")
    assert answer.reproduce() == {name: "failed"}
    muster.write("muster.toml", answer.rule + '[[suite]]\ntarget = "."\n')
    muster.run("-j2").expect(0)


@pytest.mark.parametrize("remote", [False, True])
def test_a_neighbour_is_named_with_a_rule_that_parts_them(muster, remote, request):
    # The holder keeps the lock for a time, since that is what a neighbour is; the victim looks in the midst of it.
    # The experiments allow for a miss. In a single run that must clash, the file `meet` has each wait for the other.
    lock, meet = muster.folder / "lock", muster.folder / "meet"
    is_free = f"flock -n {lock} true"
    scripts = {
        "holder": f"flock {lock} sh -c 'sleep 0.4; while test -e {meet}; do sleep 0.01; done'",
        "idle": "sleep 0.3",
        "victim": f"sleep 0.2; while {is_free}; do test -e {meet} || exit 0; sleep 0.01; done; rm -f {meet}; false",
    }
    plan = "".join(f'[[test]]\nname = "{name}"\ncommand = ["sh", "-c", "{text}"]\n' for name, text in scripts.items())
    muster.write("muster.toml", plan)
    if remote:
        request.getfixturevalue("lab").add_agent("one", slots=3)
    flags = ["--remote"] if remote else []
    meet.touch()
    muster.run(*(flags or ["-j3"])).expect(1)
    answer = Answer(muster, *flags, "last", "victim")
    assert answer.sentence.startswith("victim clashes with its neighbour holder:")
    meet.touch()
    assert answer.reproduce() == {"holder": "passed", "victim": "failed"}
    muster.write("muster.toml", plan + answer.rule)
    muster.run(*(flags or ["-j3"])).expect(0)


def test_an_agent_is_named_with_a_rule_that_avoids_it(muster, lab):
    plan = '[[test]]\nname = "picky"\ncommand = ["sh", "-c", "test $MUSTER_AGENT != odd"]\n'
    muster.write("muster.toml", plan)
    lab.add_agent("odd")
    lab.run().expect(1)
    lab.add_agent("sound")
    answer = Answer(muster, "--remote", 1, "picky")
    assert answer.sentence.startswith("picky depends on the agent:") and " on odd, and passed" in answer.sentence
    assert answer.reproduce() == {"picky": "failed"}
    muster.write("muster.toml", plan + answer.rule)
    assert lab.run("--repeat", 4).expect(0).count("passed") == 4

    lab.agents["odd"].stop()
    lab.wait_for_state("odd", "disconnected", "offline")
    assert "odd, where it failed, is not available" in Answer(muster, "--remote", 1, "picky").sentence


def test_chance_and_a_plain_failure_blame_no_other_test(muster):
    count = muster.folder / "count"
    every_other = f"echo >> {count}; test $(($(wc -l < {count}) % 2)) = 0"
    build = configure(
        muster, shell_test("first", "true") + shell_test("fickle", every_other) + shell_test("bad", "false")
    )
    muster.run(build, "-j1").expect(1)
    assert Answer(muster, 1, "fickle").sentence.startswith("fickle fails by chance")
    assert Answer(muster, 1, "bad").sentence.startswith("bad fails by itself")
    assert "first did not fail in run 1" in muster("runs", "why", 1, "first").expect(2).err


def test_a_polluter_in_another_process_is_found_and_fixtures_still_run(muster):
    body = shell_test("set_up", "echo clean > state", "FIXTURES_SETUP state")
    for name, script in {"idle": "true", "spoils": "echo dirty > state", "victim": "grep clean state"}.items():
        body += shell_test(name, script, "FIXTURES_REQUIRED state", "DEPENDS spoils" if name == "victim" else "")
    muster.run(configure(muster, body), "-j1").expect(1)
    answer = Answer(muster, 1, "victim")
    assert answer.sentence.startswith("victim is polluted by spoils:") and answer.rule == ""
    assert answer.reproduce() == {"set_up": "passed", "spoils": "passed", "victim": "failed"}


def test_isolated_tests_stay_isolated_in_experiments(muster, scripted):
    muster.run(
        *scripted({"S.A": "pollute", "S.B": "expect_clean; fail_if BROKEN"}), "--isolate", "test", env={"BROKEN": 1}
    )
    assert Answer(muster, 1, "S.B").sentence.startswith("S.B did not fail again")


# Each .NET host takes seconds to start, so one stands for them all.
SUBJECTS = [one for one in all_subjects() if not one.id.startswith("dotnet") or one.id == "dotnet-NUnitTests"]


@pytest.mark.slow
@pytest.mark.parametrize("subject", [pytest.param(one, id=one.id, marks=one.marks) for one in SUBJECTS])
def test_every_runner_carries_out_the_experiments(muster, subject):
    muster.env["CONFORMANCE_LOG"] = str(muster.folder / "conformance.log")
    result = muster.run("-j1", *subject.write(muster, {"one": "fail", "other": "fail"}, None)).expect(1)
    answer = Answer(muster, 1, result.report["tests"][-1]["name"])
    assert "fails by itself" in answer.sentence and "after the tests that come before it" in answer.sentence
    assert "no result" not in answer.text

"""Flaky tests and sick agents."""

import json

from harness import wait_until
from scripted import numbered


def test_only_the_failed_test_repeats_and_elsewhere_if_it_can(place, muster, scripted):
    flaky = 'S.Case("a, b")'
    suite = scripted({flaky: "fail_first", 'S.Case("c")': ""})
    result = place.run(*suite, "--retries", "1").expect(0)
    assert result.outcomes == {flaky: "flaky", 'S.Case("c")': "passed"}
    assert scripted.starts() == {flaky: 2, 'S.Case("c")': 1}
    assert result.tests[flaky]["attempts"] == 2
    assert len({attempt["agent"] for attempt in result.tests[flaky]["attempt_log"]}) == (2 if place.lab else 1)
    place.run(*suite, "--retries", "1", "--fail-on-flaky").expect(1)
    (ranked,) = json.loads(muster("tests", "flaky", "--json", *place.flags).out)
    assert (ranked["name"], ranked["flakes"], ranked["runs"]) == (flaky, 2, 2)


def test_a_retry_that_runs_nothing_or_skips_stays_red(muster, scripted):
    suite = scripted({"S.Vanishes": "signal failed;fail", "@run": "vanish_after failed"})
    assert muster.run(*suite, "--retries", "2").expect(1).outcomes == {"S.Vanishes": "failed"}
    assert scripted.starts() == {"S.Vanishes": 1}
    suite = scripted({"S.Skips": "skip_later;fail"})
    assert muster.run(*suite, "--retries", "2").expect(1).outcomes == {"S.Skips": "failed"}


def test_retries_keep_to_the_budget(muster, scripted):
    result = muster.run(*scripted(numbered(5, "fail_first")), "--retries", "3", "--retry-budget", "2").expect(1)
    assert (result.count("flaky"), result.count("failed")) == (2, 3)
    assert "budget" in result.out


def test_a_sick_agent_is_benched(lab, scripted):
    lab.add_agents(2)
    lab.add_agent("sick", env={"SICK": "yes"})
    # The sound agents could otherwise finish the run before the sick one has failed often enough.
    scripted.release("sick")
    run = lab.start_run(*scripted(numbered(200, "wait_for_agent;fail_if SICK;sleep 5")), "--retries", "1")
    wait_until(lambda: len(scripted.events("end")) >= 3)
    for name in lab.agents:
        scripted.release(name)
    result = run.finish().expect(0)
    assert "sick is benched" in result.out
    assert result.count("flaky") + result.count("passed") == 200
    assert scripted.events()[-1].agent != "sick"


def test_tests_that_fail_everywhere_bench_nobody_and_stop_being_retried(lab, scripted):
    lab.add_agents(3)
    result = lab.run(*scripted(numbered(200, "fail")), "--retries", "2").expect(1)
    assert result.count("failed") == 200
    assert "benched" not in result.out
    assert "stopped retrying" in result.out
    assert len(scripted.events("start")) <= 200 + 120


def test_a_quarantined_failure_shows_but_fails_nothing(muster, scripted):
    suite = scripted({"S.Shaky": "fail", "S.Sound": ""})
    result = muster.run(*suite, "--quarantine", "Shaky", "--report", "r.xml").expect(0)
    assert (result.outcomes["S.Shaky"], result.tests["S.Shaky"]["quarantined"]) == ("failed", True)
    assert "<failure" not in (muster.project / "r.xml").read_text()


def test_repeat_gives_each_repetition_its_own_result(place, scripted):
    result = place.run(*scripted(numbered(3)), "--repeat", "4").expect(0)
    assert result.count("passed") == 12
    assert set(scripted.starts().values()) == {4}


def test_too_few_tests_fail_the_run(muster, scripted):
    suite = scripted({"S.Runs": "", "S.Skips": "skip"})
    muster.run(*suite, "--min-tests", "1").expect(0)
    assert "at least 2 were expected" in muster.run(*suite, "--min-tests", "2").expect(1).out


def test_rerun_repeats_what_failed(place, muster, scripted):
    place.run(*scripted({"S.Fails": "fail", "S.Crashes": "abort", "S.Passes": ""})).expect(1)
    rerun = ("runs", "rerun", *place.flags)
    assert muster.run("--failed", command=rerun).expect(1).outcomes == {"S.Fails": "failed", "S.Crashes": "crashed"}
    assert len(muster.run("1", command=rerun).expect(1).tests) == 3


def test_rerun_does_not_lose_an_error_that_belongs_to_no_test(muster, scripted):
    muster.run(*scripted({"@teardown B": "fail", "A.Fails": "fail", "B.Passes": ""})).expect(1)
    scripted({"@teardown B": "fail", "A.Fails": "", "B.Passes": ""})
    muster.run("--failed", command=("runs", "rerun")).expect(1)

"""The main job, on this machine and through a controller: every test gets its one true verdict."""

import signal

import pytest
from harness import is_alive, wait_until
from lxml import etree
from scripted import numbered


def test_a_crash_is_blamed_on_one_test_and_shows_in_every_report(place, scripted, muster):
    suite = scripted({**numbered(10), "Suite.Test004": "print last words;abort"})
    result = place.run(*suite, "--report", "r.xml", "--report", "r.trx", slots=1).expect(1)
    assert result.count("passed") == 9
    assert result.outcomes["Suite.Test004"] == "crashed"
    assert "last words" in result.tests["Suite.Test004"]["output"]
    assert set(scripted.starts().values()) == {1}
    assert etree.parse(str(muster.project / "r.xml")).xpath("//testcase[error]/@name") == ["Suite.Test004"]
    assert etree.parse(str(muster.project / "r.trx")).xpath("//*[@outcome='Failed']/@testName") == ["Suite.Test004"]


def test_exit_zero_is_a_crash_and_the_rest_still_runs(place, scripted):
    result = place.run(*scripted({"S.A": "", "S.B": "exit 0", "S.C": "fail wrong"}), slots=1).expect(1)
    assert result.outcomes == {"S.A": "passed", "S.B": "crashed", "S.C": "failed"}


def test_a_hang_times_out_with_its_output(place, scripted):
    suite = scripted({**numbered(50), "Suite.Test003": "print waiting for the database;hang"})
    result = place.run(*suite, "--timeout", "2s").expect(1)
    assert result.count("passed") == 49
    assert result.outcomes["Suite.Test003"] == "timed_out"
    assert "waiting for the database" in result.tests["Suite.Test003"]["output"]
    assert "waiting for the database" in result.out
    assert not is_alive(scripted.wait_for_start("Suite.Test003").pid)


def test_a_program_that_dies_before_any_test_is_an_error_after_a_few_tries(place, scripted):
    result = place.run(*scripted({"@run": "print no licence found;abort", **numbered(200)})).expect(1)
    assert result.count("not_run") == 200
    assert len(result.errors) == 1
    assert "SIGABRT" in result.errors[0]["message"]
    assert "no licence found" in result.errors[0]["output"]


def test_cancelling_lists_every_test_and_frees_every_slot(place, scripted):
    quick = numbered(5, prefix="A.Test")
    place.run(*scripted({**quick, **numbered(15, "sleep 1", "B.Test")})).expect(0)
    (scripted.shared / "log").unlink()
    suite = scripted({**numbered(5, "fail first", "A.Test"), **numbered(15, "", "B.Test")})
    place.run(*suite).expect(1)  # Failed tests go first next time.
    (scripted.shared / "log").unlink()

    run = place.start_run(*scripted({**quick, **numbered(15, "hang", "B.Test")}), "--isolate", "test")
    wait_until(lambda: run.text.count("PASS") == 5 and len(scripted.events("start")) == 7)
    result = run.stop(signal.SIGINT).expect(130)
    assert (result.count("passed"), result.count("not_run")) == (5, 15)
    assert not any(is_alive(event.pid) for event in scripted.events())
    place.run(*scripted({"C.Left": "signal left;wait right", "C.Right": "signal right;wait left"})).expect(0)


def test_spare_slots_run_nothing(place, scripted):
    place.run(*scripted({"S.A": "", "S.B": ""}), slots=5).expect(0)
    assert scripted.starts() == {"S.A": 1, "S.B": 1}


def test_a_daemon_is_noted_and_killed(place, scripted):
    result = place.run(*scripted({"S.Leaks": "daemon"})).expect(0)
    assert "leaked" in result.out
    assert not is_alive((scripted.shared / "daemon").read_text())


@pytest.mark.parametrize(("isolation", "proven"), [("test", 6), ("native", 0)])
def test_a_killed_agent_costs_only_the_tests_of_its_open_hosts(lab, scripted, isolation, proven):
    lab.add_agent("first")
    tests = {**numbered(10), "Suite.Test007": "wait go"}
    run = lab.start_run(*scripted(tests), "--slice", "assembly", "--isolate", isolation)
    victim = scripted.wait_for_start("Suite.Test007")
    wait_until(lambda: run.text.count("PASS") == 6)
    lab.agents["first"].stop(signal.SIGKILL)
    wait_until(lambda: not is_alive(victim.pid))
    scripted.release("go")
    lab.add_agent("second")
    result = run.finish().expect(0)
    assert [test["agent"] for test in result.report["tests"]] == ["first"] * proven + ["second"] * (10 - proven)
    assert scripted.starts() == {name: 2 if proven <= index <= 6 else 1 for index, name in enumerate(tests)}


def test_tests_die_with_a_killed_local_run_which_is_then_closed(muster, scripted):
    run = muster.start_run(*scripted({"S.Passes": "", "S.Hangs": "daemon;signal ready;hang"}), "-j1")
    wait_until(lambda: (scripted.shared / "ready").exists() and "PASS" in run.text)
    run.stop(signal.SIGKILL)
    for pid in (scripted.wait_for_start("S.Hangs").pid, (scripted.shared / "daemon").read_text()):
        wait_until(lambda pid=pid: not is_alive(pid))
    stored = muster.run(command=("runs", "watch")).expect(3)
    assert stored.outcomes == {"S.Passes": "passed", "S.Hangs": "not_run"}


def test_fail_fast_stops_every_slot(place, scripted):
    place.run(*scripted({"S.Fails": "fail", **numbered(100)}), slots=3).expect(1)
    result = place.run(*scripted({"S.Fails": "fail", **numbered(100, "hang")}), "--fail-fast", slots=3).expect(1)
    assert (result.count("failed"), result.count("not_run")) == (1, 100)


@pytest.mark.parametrize(("isolation", "processes"), [("test", 6), ("class", 2), ("source", 1)])
def test_isolation_decides_who_shares_a_process(muster, scripted, isolation, processes):
    suite = scripted({**numbered(3, prefix="A.Test"), **numbered(3, prefix="B.Test")})
    muster.run(*suite, "-j1", "--isolate", isolation).expect(0)
    assert len({event.pid for event in scripted.events()}) == processes


def test_unstarted_work_is_taken_back_from_a_stuck_slot(place, scripted):
    tests = numbered(40)
    place.run(*scripted(tests), "--isolate", "test").expect(0)
    (scripted.shared / "log").unlink()
    run = place.start_run(*scripted({**tests, "Suite.Test001": "wait go"}), "--isolate", "test")
    wait_until(lambda: len(scripted.events("end")) == 39)
    scripted.release("go")
    assert run.finish().expect(0).count("passed") == 40
    assert set(scripted.starts().values()) == {1}


def test_a_failure_that_needs_a_predecessor_can_be_replayed(place, scripted, muster):
    suite = scripted({"S.A": "pollute", "S.B": "expect_clean"})
    result = place.run(*suite, "--slice", "assembly").expect(1)
    assert result.tests["S.B"]["ran_after"] == ["S.A"]
    assert f"muster runs replay {' '.join([*place.flags, '1'])} S.B" in result.out
    replay = ("runs", "replay", *place.flags, "1", "S.B")
    assert muster.run(command=replay).expect(1).outcomes == {"S.A": "passed", "S.B": "failed"}
    assert muster.run("--alone", command=replay).expect(0).outcomes == {"S.B": "passed"}


def test_tests_get_musters_variables_and_no_token(place, scripted, muster):
    names = ["MUSTER_AGENT", "MUSTER_SLOT", "MUSTER_ATTEMPT", "MUSTER_TOKEN", "INHERITED"]
    muster.env["INHERITED"] = "yes"
    muster.env.setdefault("MUSTER_TOKEN", "a secret")
    test = place.run(*scripted({"S.Env": ";".join(f"show {name}" for name in names)}), slots=1).tests["S.Env"]
    expected = [test["agent"], "0", "1", "", "yes"]
    assert test["output"].splitlines() == [f"{name}={value}" for name, value in zip(names, expected)]


def test_artifacts_come_back_with_their_test(place, scripted, muster):
    result = place.run(*scripted({"S.A": "artifact log.txt", "S.B": "artifact log.txt"}), "--isolate", "test").expect(0)
    for name in ("S.A", "S.B"):
        (path,) = result.tests[name]["artifacts"]
        assert path.endswith(f"{name}/log.txt")
        assert (muster.project / path).read_text() == "content of log.txt"


def test_a_local_run_can_be_cancelled_from_another_terminal(muster, scripted):
    run = muster.start_run(*scripted({"S.Hangs": "hang"}))
    scripted.wait_for_start("S.Hangs")
    watcher = muster.start_run(command=("runs", "watch"))
    assert "running" in muster("runs").out
    muster("runs", "cancel", "last").expect(0)
    assert run.finish().expect(130).outcomes == watcher.finish().expect(130).outcomes == {"S.Hangs": "not_run"}


def test_many_first_runs_can_share_a_home(muster, scripted):
    suite = scripted(numbered(5))
    runs = [muster.start_run(*suite) for _ in range(6)]
    assert sorted(run.finish().expect(0).report["id"] for run in runs) == [1, 2, 3, 4, 5, 6]

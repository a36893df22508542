"""Killing, freezing or starving any part loses nothing and turns nothing green."""

import json
import signal
import socket
import threading
from contextlib import suppress

import pytest
from harness import is_alive, wait_until
from scripted import numbered


def test_a_restarted_controller_carries_on(lab, scripted):
    lab.add_agents(2)
    tests = {"A.Waits": "wait go", "A.EndsMeanwhile": "wait down", "A.Fails": "fail", **numbered(20)}
    run = lab.start_run(*scripted(tests), "--isolate", "test")
    scripted.wait_for_start("A.Waits")
    scripted.wait_for_start("A.EndsMeanwhile")
    queued = lab.start_run(*scripted(tests), "--filter", "Test001")
    queued.wait_for_text("Run 2")
    lab.controller.stop(signal.SIGKILL)
    scripted.release("down")
    wait_until(lambda: any(event.test == "A.EndsMeanwhile" for event in scripted.events("end")))
    lab.start_controller()
    queued.finish().expect(0)
    scripted.release("go")
    result = run.finish().expect(1)
    assert (result.count("passed"), result.count("failed")) == (22, 1)
    assert scripted.starts() == {**dict.fromkeys(tests, 1), "Suite.Test001": 2}


@pytest.mark.slow
@pytest.mark.short_leases
def test_a_frozen_agents_test_is_stopped_before_its_lock_moves(lab, muster, scripted):
    lab.add_agent("frozen")
    scripted({"S.Locked": "wait go"})
    muster.write("muster.toml", '[[suite]]\ntarget="suite"\nfiles=["suite.script"]\n[[rule]]\nfilter="S"\nlock="db"')
    run = lab.start_run()
    first = scripted.wait_for_start("S.Locked")
    lab.add_agent("other")
    lab.agents["frozen"].process.send_signal(signal.SIGSTOP)
    wait_until(lambda: scripted.starts()["S.Locked"] == 2)
    assert not is_alive(first.pid)
    lab.agents["frozen"].process.send_signal(signal.SIGCONT)
    lab.wait_for_state("frozen", "ready")
    scripted.release("go")
    test = run.finish().expect(0).tests["S.Locked"]
    assert (test["agent"], test["attempts"]) == ("other", 1)


@pytest.mark.slow
@pytest.mark.short_leases
def test_a_thawed_agents_late_failure_triggers_nothing(lab, scripted):
    lab.add_agent("frozen", env={"SICK": "yes"})
    run = lab.start_run(*scripted({"S.Late": "wait frozen;fail_if SICK;wait go"}), "--fail-fast", "--retries", "1")
    scripted.wait_for_start("S.Late")
    lab.agents["frozen"].process.send_signal(signal.SIGSTOP)
    scripted.release("frozen")
    lab.add_agent("other")
    wait_until(lambda: scripted.starts()["S.Late"] == 2)
    scripted.release("go")
    wait_until(lambda: len(scripted.events("end")) == 2)
    lab.agents["frozen"].process.send_signal(signal.SIGCONT)
    assert run.finish().expect(0).outcomes == {"S.Late": "passed"}
    lab.wait_for_state("frozen", "ready")
    assert scripted.starts() == {"S.Late": 2}


def test_a_test_that_kills_its_agents_is_crashed_after_two(lab, muster):
    lab.add_agents(3)
    plan = '[[test]]\nname = "killer"\ncommand = "kill -9 $(ps -o ppid= $PPID); sleep 600"\n'
    muster.write("muster.toml", plan + "".join(f'[[test]]\nname = "t{n}"\ncommand = ["true"]\n' for n in range(10)))
    result = lab.run().expect(1)
    assert (result.outcomes["killer"], result.count("passed")) == ("crashed", 10)
    assert sum(agent.process.poll() is None for agent in lab.agents.values()) == 1


def test_a_terminated_agent_hands_its_work_back_without_blame(lab, scripted):
    run = lab.start_run(*scripted({"S.Waits": "wait go"}), "--wait", "2m")
    for number in (1, 2, 3):
        agent = lab.add_agent(f"a{number}")
        wait_until(lambda number=number: scripted.starts()["S.Waits"] == number)
        agent.stop().expect(0)
    scripted.release("go")
    lab.add_agent("last")
    assert "was lost" not in run.finish().expect(0).out


def test_a_detached_run_outlives_its_client(lab, muster, scripted):
    lab.add_agents(1)
    number = muster("run", "--remote", "--detach", *scripted({"S.Waits": "wait go"})).expect(0).out.strip()
    scripted.release("go")
    assert muster.run(number, command=("runs", "watch", "--remote")).expect(0).outcomes == {"S.Waits": "passed"}


@pytest.mark.slow
@pytest.mark.short_leases
def test_only_a_run_that_is_not_detached_is_cancelled_when_its_client_vanishes(lab, muster, scripted):
    lab.add_agents(2)
    suite = scripted({"S.Hangs": "hang"})
    muster("run", "--remote", "--detach", *suite).expect(0)
    attached = lab.start_run(*suite)
    attached.wait_for_text("Run 2")
    attached.stop(signal.SIGKILL)

    def states():
        return [run["state"] for run in json.loads(muster("runs", "--remote", "--json").out)]

    wait_until(lambda: states()[0] == "cancelled")
    assert states()[1] == "running"


def test_a_cancellation_outlives_the_controller(lab, muster, scripted):
    agent = lab.add_agent("a")
    muster("run", "--remote", "--detach", *scripted({"S.Hangs": "hang"})).expect(0)
    test = scripted.wait_for_start("S.Hangs")
    agent.process.send_signal(signal.SIGSTOP)
    muster("runs", "cancel", "--remote", "1").expect(0)
    lab.controller.stop(signal.SIGKILL)
    lab.start_controller()
    agent.process.send_signal(signal.SIGCONT)
    muster("runs", "watch", "--remote").expect(130)
    assert not is_alive(test.pid)


def test_submitting_again_after_a_lost_reply_makes_one_run(lab, muster, scripted):
    lab.add_agents(1)
    suite = scripted({"S.Once": ""})
    lab.run(*suite).expect(0)
    host, port = lab.address.split(":")
    dropped = threading.Event()

    def pump(source, sink, may_drop):
        with suppress(OSError):
            while data := source.recv(65536):
                if may_drop and not dropped.is_set() and "run 2 submitted" in lab.controller.text:
                    dropped.set()
                    break
                sink.sendall(data)
            sink.shutdown(socket.SHUT_RDWR)

    def relay(listener):
        with suppress(OSError):
            while True:
                client, server = listener.accept()[0], socket.create_connection((host, int(port)))
                for ends in ((client, server, False), (server, client, True)):
                    threading.Thread(target=pump, args=ends, daemon=True).start()

    with socket.create_server((host, 0)) as listener:
        threading.Thread(target=relay, args=(listener,), daemon=True).start()
        token = lab.token("user", "--address", f"{host}:{listener.getsockname()[1]}")
        assert lab.run(*suite, env={"MUSTER_TOKEN": token}).expect(0).report["id"] == 2
    assert dropped.is_set()
    assert len(json.loads(muster("runs", "--remote", "--json").out)) == 2
    assert scripted.starts() == {"S.Once": 2}

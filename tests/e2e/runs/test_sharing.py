"""Locks, resources, fair shares and hooks."""

import http.server
import json
import signal
import threading

import pytest
from harness import lines_of, wait_until
from scripted import numbered

from web import scenario


def plan(muster, rules):
    muster.write("muster.toml", f'[[suite]]\ntarget = "suite"\nfiles = ["suite.script"]\n{rules}')


def is_locked(event):
    return event.test.startswith("Db.")


@pytest.mark.slow
def test_a_lock_keeps_its_tests_apart_and_outlives_a_killed_holder(lab, muster, scripted):
    lab.add_agents(3)
    scripted({**numbered(4, "wait go;sleep 30", "Db.Test"), **numbered(16, "wait busy;sleep 30")})
    plan(muster, '[[rule]]\nfilter = "Db."\nlock = "orders-db"')
    run = lab.start_run()
    # One agent could otherwise run all the free tests before another has begun.
    wait_until(lambda: len(scripted.events("start")) >= 3)
    scripted.release("busy")
    wait_until(lambda: len(scripted.events("end")) == 16 and any(map(is_locked, scripted.events())))
    (holder,) = filter(is_locked, scripted.events("start"))
    assert scripted.most_at_once() == 3
    lab.agents[holder.agent].stop(signal.SIGKILL)
    wait_until(lambda: len(list(filter(is_locked, scripted.events("start")))) == 2)
    scripted.release("go")
    assert run.finish().expect(0).count("passed") == 20
    assert scripted.most_at_once(lambda event: is_locked(event) and event.pid != holder.pid) == 1


@pytest.mark.parametrize(("resource", "in_all", "on_one"), [("count = 3", 3, 2), ('per = "agent"', 2, 1)])
def test_a_resource_is_counted_in_the_lab_or_on_each_agent(lab, muster, scripted, resource, in_all, on_one):
    lab.add_agents(2, slots=2)
    scripted(numbered(12, "wait go;sleep 10"))
    plan(muster, f'[[resource]]\nname = "licence"\n{resource}\n[[rule]]\nfilter = "Suite"\nlock = "licence"')
    run = lab.start_run()
    wait_until(lambda: len(scripted.events()) >= in_all)
    scripted.release("go")
    run.finish().expect(0)
    assert scripted.most_at_once() == in_all
    assert scripted.most_at_once(lambda event: event.agent == "agent-1") <= on_one


@pytest.mark.parametrize(("rule", "most_beside"), [("alone = true", 0), ("slots = 3", 1)])
def test_a_test_can_take_several_slots_or_all(muster, scripted, rule, most_beside):
    scripted({**numbered(20, "sleep 10"), **numbered(3, "sleep 50", "Wide.Test")})
    plan(muster, f'[[rule]]\nfilter = "Wide"\n{rule}')
    muster.run("-j4").expect(0)
    running = set()
    for event in scripted.events():
        (running.add if event.what == "start" else running.remove)(event.test)
        assert not any(test.startswith("Wide") for test in running) or len(running) <= 1 + most_beside


def restart_with_hook(lab, settings):
    lab.controller.stop()
    (lab.data / "controller.toml").write_text(f"[[hook]]\n{settings}")
    lab.start_controller()


def test_a_hook_hears_of_a_run_and_may_add_requirements(lab, muster, scripted):
    script = muster.write(
        "hook.sh", """#!/bin/sh\ncat >>heard; echo >>heard; echo noise >&2; echo '{"require": ["trusted"]}'""", True
    )
    restart_with_hook(lab, f'on = ["submitted", "started", "completed"]\ncommand = ["{script}"]')
    lab.add_agent("plain")
    lab.add_agent("safe", "--attr", "trusted")
    assert {test["agent"] for test in lab.run(*scripted(numbered(6))).expect(0).tests.values()} == {"safe"}
    wait_until(lambda: (lab.data / "heard").read_text().count("\n") == 3)
    heard = [json.loads(line) for line in lines_of(lab.data / "heard")]
    assert [message["event"] for message in heard] == ["submitted", "started", "completed"]
    assert (heard[0]["run"]["suites"][0]["source"], heard[2]["run"]["state"]) == ("suite", "passed")


def test_a_hooks_requirements_hold_for_load(lab, muster, load, site):
    script = muster.write("hook.sh", """#!/bin/sh\necho '{"require": ["trusted"]}'""", True)
    restart_with_hook(lab, f'on = "submitted"\ncommand = ["{script}"]')
    lab.add_agent("plain")
    lab.add_agent("safe", "--attr", "trusted")
    result = load(scenario(site.url), "--remote").expect(0)
    assert [agent["name"] for agent in result.report["agents"]] == ["safe"]


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("""echo '{"refuse": "frozen until Monday"}'""", "frozen until Monday"),
        ("echo oops >&2; exit 1", "exited with status 1: oops"),
        ("echo not json", "expected a JSON object"),
        ("""echo '{"requires": []}'""", "unknown key"),
        ("sleep 600", "took over 1.0s"),
    ],
)
def test_a_refusing_or_broken_hook_refuses_the_run(lab, muster, scripted, script, words):
    hook = muster.write("hook.sh", f"#!/bin/sh\n{script}", executable=True)
    limit = "1s" if "took over" in words else "30s"
    restart_with_hook(lab, f'on = "submitted"\ncommand = ["{hook}"]\ntimeout = "{limit}"')
    assert words in lab.run(*scripted({"S.T": ""})).expect(2).err
    assert json.loads(muster("runs", "--remote", "--json").out) == []


def test_a_webhook_can_refuse_a_run(lab, scripted):
    class Gate(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            run = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["run"]
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"refuse": f"{self.path} is closed to {run['project']}"}).encode())

    with http.server.HTTPServer(("127.0.0.1", 0), Gate) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        restart_with_hook(lab, f'on = "submitted"\nurl = "http://127.0.0.1:{server.server_port}/gate"')
        assert "/gate is closed to shop" in lab.run(*scripted({"S.T": ""}), "--project", "shop").expect(2).err

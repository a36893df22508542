"""What pools do on any engine. These are external ones, so the tests themselves start the agents."""

import http.client
import json
import sqlite3
import ssl
from contextlib import closing

import psutil
import pytest
from engines import PoolLab
from harness import lines_of, wait_until
from scripted import numbered
from test_api import ask, check_schema, secret_of

from web import scenario


def start_agents(lab, count, pool="cloud"):
    options = "--pool", pool, "--data", lab.muster.folder / "single-use"
    return [lab.muster.start("agent", *options, env={"MUSTER_TOKEN": lab.agent_token}) for _ in range(count)]


def read(lab, target):
    context = ssl.create_default_context(cafile=lab.data / "authority.pem")
    server = http.client.HTTPSConnection(lab.address, context=context)
    return ask(server, "GET", target, Authorization="Bearer " + secret_of(lab.muster.env["MUSTER_TOKEN"]))[1].decode()


def test_an_outside_autoscaler_can_follow_the_metric(muster, scripted):
    lab = PoolLab(muster, None, {"slots": 3, "attributes": ["gpu"]})
    assert 'muster_pool_desired_agents{pool="cloud"} 0' in read(lab, "/metrics")
    run = lab.start_run(*scripted(numbered(10, "wait go")), "--require", "gpu")
    run.wait_for_text("waiting for an agent from the pool cloud")
    wait_until(lambda: 'muster_pool_desired_agents{pool="cloud"} 1' in read(lab, "/metrics"))
    agents = start_agents(lab, 1)
    wait_until(lambda: 'muster_pool_desired_agents{pool="cloud"} 3' in read(lab, "/metrics"))
    agents += start_agents(lab, 2)
    wait_until(lambda: len(scripted.events("start")) == 9)
    check_schema({"items": {"$ref": "#/components/schemas/Pool"}}, read(lab, "/api/v1/pools"))
    assert muster("pools").expect(0).out.splitlines()[1].split()[:3] == ["cloud", "external", "ok"]

    scripted.release("go")
    assert run.finish().expect(0).count("passed") == 10
    for agent in agents:
        agent.finish().expect(0)
    lab.wait_until_empty()
    assert not list((muster.folder / "single-use").iterdir())
    lab.controller.stop()
    with closing(sqlite3.connect(lab.data / "muster.db")) as store:
        assert not store.execute("SELECT name FROM tokens WHERE name LIKE 'cloud-%'").fetchall()
    lab.start_controller()
    assert not lab.list_agents()


def test_fixed_agents_are_used_first(muster, scripted):
    lab = PoolLab(muster, None, {"min": 1, "slots": 4})
    start_agents(lab, 1)
    wait_until(lambda: lab.pool()["agents"] == 1)
    lab.add_agent("fixed", slots=4)
    assert {test["agent"] for test in lab.run(*scripted(numbered(4))).expect(0).tests.values()} == {"fixed"}
    run = lab.start_run(*scripted(numbered(5, "wait go", "More.Test")))
    wait_until(lambda: len(scripted.events("start")) == 4 + 5)
    scripted.release("go")
    assert [test["agent"] for test in run.finish().expect(0).tests.values()].count("fixed") == 4


def test_an_idle_agent_cleans_up_and_leaves_while_the_run_goes_on(muster, scripted):
    lab = PoolLab(muster, None, {"min": 1})
    script = scripted({"S.Long": "wait end", "S.Short": "wait go"})[-1]
    muster.write("clean.sh", f'#!/bin/sh\necho "$MUSTER_AGENT" >> {muster.folder}/cleaned\n', executable=True)
    muster.write("muster.toml", f'[run]\ncleanup = "clean.sh"\n[[suite]]\ntarget = "suite"\nfiles = ["{script.name}"]')
    run = lab.start_run()
    agents = start_agents(lab, 1)
    wait_until(lambda: scripted.events("start"))
    agents += start_agents(lab, 1)
    short, long = (scripted.wait_for_start(test).agent for test in ("S.Short", "S.Long"))
    scripted.release("go")
    wait_until(lambda: list(lab.list_agents()) == [long])
    assert lines_of(muster.folder / "cleaned") == [short]
    scripted.release("end")
    result = run.finish().expect(0)
    assert result.count("passed") == 2 and "was lost" not in result.text


def test_a_test_that_is_evicted_just_before_its_agent_has_not_crashed(muster, scripted):
    lab = PoolLab(muster, None, {"min": 1})
    (evicted,) = start_agents(lab, 1)
    run = lab.start_run(*scripted({"S.Evicted": "wait go"}))
    host = scripted.wait_for_start("S.Evicted").pid
    psutil.Process(int(host)).terminate()
    wait_until(lambda: not psutil.pid_exists(int(host)))
    evicted.stop().expect(0)
    scripted.release("go")
    start_agents(lab, 1)
    assert run.finish().expect(0).outcomes == {"S.Evicted": "passed"}
    assert lab.run(*scripted({"S.Crashes": "abort"})).expect(1).outcomes == {"S.Crashes": "crashed"}


def test_a_run_that_no_pool_matches_ends_at_once(muster, scripted):
    lab = PoolLab(muster, None, {"attributes": ["os=linux"]})
    result = lab.run(*scripted(numbered(1)), "--require", "os=windows").expect(3)
    assert "cloud  pool          lacks os=windows (has os=linux)" in result.text


def test_a_costly_pool_grows_only_for_work_that_asks_for_it(muster, scripted):
    lab = PoolLab(muster, None, {"attributes": ["gpu=a100"], "only_for": "gpu"})
    assert "is only for work that requires gpu" in lab.run(*scripted(numbered(1))).expect(3).text
    lab.start_run(*scripted(numbered(1)), "--require", "GPU=a100")
    wait_until(lambda: lab.pool()["desired"] == 1)


def test_a_run_does_not_wait_for_more_of_the_agents_that_do_not_suit_it(muster, scripted):
    lab = PoolLab(muster, None, {"min": 1})
    start_agents(lab, 1)
    assert "matches, but its agents do not" in lab.run(*scripted(numbered(1)), "--require", "os!=linux").expect(3).text


def test_a_run_does_not_wait_for_ever(muster, scripted):
    lab = PoolLab(muster, None, {"start_timeout": "500ms"})
    assert "cannot start agents: no agent joined within 500ms" in lab.run(*scripted(numbered(1))).expect(3).text


def test_a_load_run_waits_for_as_many_agents_as_it_asks_for(muster, load, site):
    lab = PoolLab(muster, None, {})
    run = load.start(scenario(site.url, "users = 2\niterations = 4"), "--remote", "--agents", 2)
    wait_until(lambda: lab.pool()["desired"] == 2)
    start_agents(lab, 2)
    assert run.outcome().expect(0).total["requests"] == 4
    lab.wait_until_empty()


def test_a_load_run_does_not_wait_for_ever_for_the_rest_of_its_agents(muster, load, site):
    lab = PoolLab(muster, None, {"min": 1, "start_timeout": "1s"})
    start_agents(lab, 1)
    wait_until(lambda: lab.pool()["agents"] == 1)
    run = load.start(scenario(site.url, "users = 2\niterations = 4"), "--remote", "--agents", 2)
    assert "the load needs 2 agents, and the lab has 1" in run.outcome().expect(3).text


@pytest.mark.slow
def test_agents_that_cannot_run_a_suite_are_not_replaced_for_ever(muster):
    lab = PoolLab(muster, None, {"max": 1, "idle": "100ms"})
    muster.write("setup.sh", "#!/bin/sh\necho no licence; exit 1\n", executable=True)
    muster.write("muster.toml", '[run]\nsetup = "setup.sh"\n[[test]]\nname = "t"\ncommand = ["true"]')
    run = lab.start_run("--wait", "5s")
    for _ in range(3):
        wait_until(lambda: lab.pool()["desired"] == 1)
        start_agents(lab, 1)[0].finish().expect(0)
        wait_until(lambda: not lab.list_agents())
    assert lab.pool()["desired"] == 0
    assert "no licence" in run.finish().expect(1).text


def test_the_agents_of_a_pool_that_was_taken_out_of_the_settings_exit(muster):
    lab = PoolLab(muster, None, {"min": 1})
    (agent,) = start_agents(lab, 1)
    agent.wait_for_text("is connected")
    lab.controller.stop()
    lab.configure()
    lab.start_controller()
    agent.finish().expect(2)
    assert not lab.list_agents() and json.loads(muster("pools", "--json").out) == []
    assert 'there is no pool "cloud"' in start_agents(lab, 1)[0].finish().expect(2).err


NOMAD = 'engine = "nomad"\nmax = 2\nurl = "http://127.0.0.1:1"\n'


@pytest.mark.parametrize(
    "settings, line, message",
    [
        ('engine = "nomda"', 3, 'did you mean "nomad"'),
        ('engine = "external"', 1, "max"),
        ('engine = "external"\nmax = 2\nmin = 3', 5, "from 0 to 2"),
        ('engine = "external"\nmax = 2\nimage = "x"', 5, "image"),
        ('engine = "external"\nmax = 2\nidle = "0s"', 5, "idle must be over 0"),
        ('engine = "external"\nmax = 2\nattributes = ["pool=x"]', 5, "Muster sets the attribute pool"),
        ('engine = "external"\nmax = 2\n[[pool]]\nname = "p"\nengine = "external"\nmax = 1', 6, "already a pool p"),
        ('engine = "external"\nmax = 2\n[[pool]]\nname = "A b"\nengine = "external"\nmax = 1', 6, "a pool's name"),
        ('engine = "external"\nmax = 2\nonly_for = "gpu"', 5, "no attribute named"),
        ('engine = "nomad"\nmax = 2\nurl = "127.0.0.1:1"', 5, "must start with http"),
        (NOMAD + 'command = "muster agent"', 6, "a list of the program"),
        (NOMAD + 'token_file = "missing"', 6, "there is no file"),
        (NOMAD + 'template = "controller.toml"', 6, "nomad job run -output"),
        (NOMAD + 'memory = "lots"', 6, "lots"),
        (NOMAD.replace("nomad", "kubernetes"), 1, "image"),
    ],
)
def test_bad_settings_are_refused_with_their_place(muster, settings, line, message):
    file = muster.write("data/controller.toml", f'[[pool]]\nname = "p"\n{settings}\n')
    result = muster("controller", "--data", file.parent, "--listen", "127.0.0.1:0").expect(2)
    assert f"controller.toml:{line}" in result.err and message in result.err

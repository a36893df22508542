"""Agents, their attributes, and which tests they get."""

import shutil
import signal
from collections import Counter
from pathlib import Path

from harness import wait_until
from scripted import numbered


def agents_by(result, key):
    return {(key(test), test["agent"]) for test in result.report["tests"]}


def test_agents_have_default_attributes(lab):
    lab.add_agent("a", "--attr", "Browser=edge", "--attr", "browser=opera", "--attr", "gpu")
    agent = lab.list_agents()["a"]
    assert (agent["state"], agent["weight"], agent["slots"]) == ("ready", 100, 1)
    attributes = agent["attributes"]
    assert {"version", "arch", "cpus", "memory_gb", "python"} <= attributes.keys()
    assert (attributes["name"], attributes["os"], attributes["gpu"]) == (["a"], ["linux"], [])
    assert attributes["browser"] == ["edge", "opera"]
    assert "googletest" in attributes["runners"]
    assert ("dotnet" in attributes) == bool(shutil.which("dotnet"))


def test_a_matrix_runs_on_matching_agents_and_names_what_is_missing(lab, scripted):
    lab.add_agent("nine", "--attr", "ie=9")
    lab.add_agent("ten", "--attr", "ie=10")
    result = lab.run(*scripted(numbered(3, "show MUSTER_CONFIG_IE")), "--matrix", "ie=9,10,11").expect(3)
    assert agents_by(result, lambda test: test["configuration"]["ie"]) == {("9", "nine"), ("10", "ten"), ("11", None)}
    assert (result.count("passed"), result.count("not_run")) == (6, 3)
    for test in result.report["tests"]:
        version = test["configuration"]["ie"]
        assert f"MUSTER_CONFIG_IE={version}" in test["output"] if version != "11" else "ie=11" in test["message"]
    assert "lacks ie=11 (has ie=9)" in result.out


def test_a_scarce_agent_does_first_what_only_it_can(lab, muster, scripted):
    lab.add_agent("A", "--attr", "chrome=97.0.4692")
    lab.add_agent("B", "--attr", "chrome=97", "--attr", "edge")
    lab.add_agent("C", "--attr", "chrome=latest")
    plan = ""
    for name, requirement in {"Old": "chrome=97", "Edge": "EDGE", "New": "chrome=Latest"}.items():
        scripted(numbered(10, "sleep 20", f"{name}.Test"), Path(shutil.copy(scripted.program, muster.project / name)))
        plan += f'[[suite]]\ntarget = "{name}"\nfiles = ["{name}.script"]\nrequire = ["{requirement}"]\n'
    muster.write("muster.toml", plan)
    result = lab.run().expect(0)
    assert agents_by(result, lambda test: test["source"]) - {("Old", "B")} == {
        ("Old", "A"),
        ("Edge", "B"),
        ("New", "C"),
    }
    assert all(event.test.startswith("Edge") for event in [e for e in scripted.events("start") if e.agent == "B"][:10])


def test_a_rule_routes_some_tests(lab, muster, scripted):
    lab.add_agent("small", "--attr", "memory_gb=4")
    lab.add_agent("large", "--attr", "memory_gb=64")
    scripted({**numbered(8, prefix="Heavy.Test"), "Gpu.Test": "", **numbered(8)})
    rules = '[[rule]]\nfilter = "Heavy"\nrequire = ["memory_gb>=8"]\n[[rule]]\nfilter = "Gpu"\nrequire = ["gpu"]\n'
    muster.write("muster.toml", f'[[suite]]\ntarget = "suite"\nfiles = ["suite.script"]\n{rules}')
    result = lab.run().expect(3)
    assert {test["agent"] for name, test in result.tests.items() if name.startswith("Heavy")} == {"large"}
    assert (result.count("passed"), result.outcomes["Gpu.Test"]) == (16, "not_run")


def test_named_excluded_and_environment_only_configurations(muster):
    muster.write(
        "muster.toml",
        """
        [[configuration]]
        name = "desktop"
        values = { os = "linux", width = 1920 }

        [[configuration]]
        name = "phone"
        values = { width = 400 }

        [[test]]
        name = "layout"
        command = 'echo "$MUSTER_CONFIG_WIDTH $LOCALE"'
        env = { LOCALE = "{language}_X" }
        matrix = { language = ["en", "de"] }
        exclude = [{ configuration = "phone", language = "de" }]
        env_only = ["width", "language"]
        """,
    )
    outputs = sorted(test["output"] for test in muster.run().expect(0).report["tests"])
    assert outputs == ["1920 de_X\n", "1920 en_X\n", "400 en_X\n"]
    assert [test["output"] for test in muster.run("--configuration", "phone").expect(0).report["tests"]] == [
        "400 en_X\n"
    ]
    assert muster("tests", "slow").out.count("layout") == 3


def test_a_run_can_be_replicated_on_every_matching_agent(lab, scripted):
    lab.add_agents(2)
    lab.add_agent("other", "--attr", "os=plan9")
    result = lab.run(*scripted(numbered(3)), "--every-agent", "--require", "os!=plan9").expect(0)
    assert Counter(test["agent"] for test in result.report["tests"]) == {"agent-1": 3, "agent-2": 3}


def test_offline_drains_and_is_named_when_nothing_else_matches(lab, muster, scripted):
    lab.add_agent("a")
    run = lab.start_run(*scripted({"S.Waits": "wait go"}))
    scripted.wait_for_start("S.Waits")
    assert lab.list_agents()["a"]["state"] == "running"
    assert "offline" in muster("agents", "remove", "a").expect(2).err
    muster("agents", "offline", "a").expect(0)
    assert "still finishing" in muster("agents", "remove", "a").expect(2).err
    scripted.release("go")
    run.finish().expect(0)

    suite = scripted({"S.Next": ""})
    assert "a  offline       matches" in lab.run(*suite).expect(3).out
    waiting = lab.start_run(*suite, "--wait", "2m")
    waiting.wait_for_text("no agent is available")
    muster("agents", "online", "a").expect(0)
    waiting.finish().expect(0)

    muster("agents", "offline", "a").expect(0)
    muster("agents", "remove", "a").expect(0)
    assert "removed from the lab" in lab.agents["a"].finish().expect(2).err
    assert lab.list_agents() == {}


def test_a_run_waits_for_an_agent_that_is_only_busy(lab, scripted):
    lab.add_agent("a")
    first = lab.start_run(*scripted({"S.Waits": "wait go"}))
    scripted.wait_for_start("S.Waits")
    second = lab.start_run(*scripted({"S.Next": ""}))
    second.wait_for_text("Run 2")
    scripted.release("go")
    assert (first.finish().code, second.finish().code) == (0, 0)


def test_changes_apply_at_once_leave_tests_alone_and_outlive_restarts(lab, muster, scripted):
    lab.add_agent("a", "--attr", "site=old", "--attr", "spare", slots=2)
    running = lab.start_run(*scripted({"S.Waits": "wait go"}), "--require", "site=old")
    scripted.wait_for_start("S.Waits")
    muster("agents", "set", "a", "site=new", "--attr", "gpu=a100", "--unset", "spare", "--weight", "50").expect(0)
    lab.run(*scripted({"S.Next": ""}), "--require", "gpu=A100").expect(0)
    muster("agents", "restart", "a").expect(0)
    scripted.release("go")
    running.finish().expect(0)
    assert scripted.starts() == {"S.Waits": 1, "S.Next": 1}
    wait_until(lambda: lab.agents["a"].text.count("is connected") == 2)

    lab.controller.stop(signal.SIGKILL)
    lab.start_controller()
    lab.wait_for_state("a", "ready")
    agent = lab.list_agents()["a"]
    assert (agent["weight"], agent["attributes"]["site"], agent["attributes"]["gpu"]) == (50, ["new"], ["a100"])
    assert "spare" not in agent["attributes"]
    assert "a100" in muster("agents", "show", "a").expect(0).out

"""A lab whose machines have different versions of Muster. The later one has one more message and one more feature."""

import json
import signal
import sqlite3
from contextlib import closing

import pytest
from harness import wait_until
from other_version import OtherVersion
from raw_api import Api, first_field, message, varint

PLAIN = "[[test]]\nname = 'one'\ncommand = 'true'\n"
SCRIPTED = "[run]\nsetup = 'true'\n" + PLAIN


def field(number, content):
    return varint(number << 3 | 2) + varint(len(content)) + content


def new_kind(ignorable):
    return field(900, message("news")) + (varint(1000 << 3) + b"\x01" if ignorable else b"")


def later_agent(lab, ignorable=True):
    def up(data):
        number, content, rest = first_field(data)
        is_greeting = number == 1
        more = field(4, b"sandbox") + field(900, b"more") if is_greeting else field(4, new_kind(ignorable))
        return field(number, content + more) + rest if is_greeting or number == 3 else field(number, content) + up(rest)

    return OtherVersion(lab, lambda head: head.replace(b"?protocol=2", b"?protocol=3"), up)


def later_controller(lab, ignorable=True):
    return OtherVersion(lab, down=lambda data: data + field(1, new_kind(ignorable)))


def agents_of(result):
    return {test["agent"] for test in result.report["tests"]}


@pytest.mark.parametrize("later", [later_agent, later_controller])
def test_either_side_may_be_upgraded_first(lab, muster, later):
    muster.write("muster.toml", SCRIPTED)
    with later(lab) as relay:
        agent = lab.add_agent("a", env={"MUSTER_TOKEN": relay.token})
        assert lab.run().expect(0).errors == []
        assert "lost the controller" not in agent.text


@pytest.mark.parametrize(
    ("later", "advice"), [(later_agent, "upgrade the controller"), (later_controller, "upgrade Muster there")]
)
def test_a_skipped_message_that_may_matter_keeps_a_run_from_passing(lab, muster, later, advice):
    muster.write("muster.toml", PLAIN)
    with later(lab, ignorable=False) as relay:
        agent = lab.add_agent("a", env={"MUSTER_TOKEN": relay.token})
        assert advice in lab.run().expect(3).text
        assert "lost the controller" not in agent.text


def test_a_plan_goes_only_to_agents_with_its_features(lab, muster):
    with OtherVersion(lab, up=lambda data: data.replace(field(4, b"scripts"), field(4, b"earlier"))) as relay:
        lab.add_agent("old", env={"MUSTER_TOKEN": relay.token})
        muster.write("muster.toml", PLAIN)
        assert agents_of(lab.run().expect(0)) == {"old"}
        muster.write("muster.toml", SCRIPTED)
        assert 'lacks the feature "scripts" (upgrade Muster there)' in lab.run().expect(3).text
        lab.add_agent("new")
        assert agents_of(lab.run("--repeat", 8).expect(0)) == {"new"}
        lab.agents["old"].stop()
    lab.agents["new"].stop()
    lab.add_agent("old")
    assert agents_of(lab.run().expect(0)) == {"old"}


def test_a_controller_refuses_a_plan_that_needs_a_feature_which_it_lacks(lab, muster):
    lab.add_agent("a")
    muster.write("muster.toml", SCRIPTED)
    lab.run().expect(0)
    api = Api(lab, muster.env["MUSTER_TOKEN"])
    plan = api("GET", "runs/1/plan")[1]
    assert b"scripts" in plan
    status, reply = api("POST", "runs", message(b"sandbox".join(plan.rsplit(b"scripts", 1))))
    assert status == 400 and 'the feature "sandbox"' in json.loads(reply)["error"]


def test_an_agent_without_a_protocol_in_common_waits_and_says_why(lab):
    def too_new(head):
        return head.replace(b"protocol=2", b"protocol=3")

    with OtherVersion(lab, too_new) as relay:
        agent = lab.start_agent("a", env={"MUSTER_TOKEN": relay.token})
        agent.wait_for_text("speaks protocol 3 and the controller protocol 2, so upgrade the controller")
        relay.request = lambda head: head
        agent.wait_for_text("is connected")


def test_a_client_without_a_protocol_in_common_is_told_what_to_upgrade(lab, muster):
    api = Api(lab, muster.env["MUSTER_TOKEN"])
    assert api("GET", "runs?protocol=5&oldest_protocol=1")[0] == 200
    for query, advice in (("protocol=1", "Muster on this machine"), ("protocol=5&oldest_protocol=3", "the controller")):
        status, reply = api("GET", f"runs?{query}")
        assert status == 400 and json.loads(reply)["error"].endswith(f"upgrade {advice}")


def add_unknown_events(folder):
    with closing(sqlite3.connect(folder / "muster.db")) as store, store:
        uncompressed = store.execute("SELECT batch FROM events WHERE full_size = 0").fetchall()
        assert uncompressed
        for (batch,) in uncompressed:
            store.execute("UPDATE events SET batch = ? WHERE batch = ?", (field(1, new_kind(False)) + batch, batch))


@pytest.mark.parametrize(("command", "code"), [("true", 0), ("false", 1)])
def test_a_run_with_an_unknown_event_can_be_read(muster, command, code):
    muster.write("muster.toml", PLAIN.replace("true", command))
    muster.run().expect(code)
    before = muster("runs", "watch", 1).expect(code).out
    add_unknown_events(muster.folder / "home" / "local")
    assert muster("runs", "watch", 1).expect(code).out == before


@pytest.mark.sqlite
def test_a_controller_does_not_resume_a_run_with_an_event_that_it_cannot_read(lab, muster, scripted):
    lab.add_agent("a")
    run = lab.start_run(*scripted({"S.Waits": "wait go"}))
    scripted.wait_for_start("S.Waits")
    wait_until(lambda: json.loads(Api(lab, muster.env["MUSTER_TOKEN"])("GET", "runs/1")[1])["tests"])
    lab.controller.stop(signal.SIGKILL)
    add_unknown_events(lab.data)
    scripted.release("go")
    lab.start_controller()
    assert "a newer Muster has recorded" in run.finish().expect(3).text

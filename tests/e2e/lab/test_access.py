"""Tokens, roles and trust, and the life of a controller."""

import json
import signal
import sqlite3
import ssl
import stat
import urllib.error
import urllib.request

import pytest
from harness import Lab, Muster
from scripted import numbered


def test_no_token_is_refused(lab, muster, scripted):
    result = lab.run(*scripted({"S.T": ""}), env={"MUSTER_TOKEN": None}).expect(2)
    assert "no token" in result.err and "muster login" in result.err
    trust = ssl.create_default_context(cafile=lab.data / "authority.pem")
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=trust))
    with pytest.raises(urllib.error.HTTPError) as refusal:
        opener.open(f"https://{lab.address}/api/v1/agents")
    assert refusal.value.code == 401
    assert "needs a token" in json.load(refusal.value)["error"]


@pytest.mark.parametrize(
    ("role", "command", "needed"),
    [
        ("viewer", ["run", "--remote", "suite"], "user or admin"),
        ("agent", ["agents", "list"], "viewer or user or admin"),
        ("user", ["token", "create", "--role", "admin"], "admin"),
        ("user", ["agents", "offline", "x"], "admin"),
        ("user", ["agent", "--data", "a"], "agent"),
    ],
)
def test_a_wrong_role_is_refused(lab, muster, scripted, role, command, needed):
    result = muster(*command, env={"MUSTER_TOKEN": lab.token(role)}).expect(2)
    assert f"the token's role is {role}, and this needs the role {needed}" in result.err


def test_a_revoked_token_is_refused(lab, muster):
    user, joiner = lab.token("user", "--name", "ci"), lab.token("agent")
    muster("runs", "--remote", env={"MUSTER_TOKEN": user}).expect(0)
    muster("token", "revoke", "ci").expect(0)
    muster("token", "revoke", joiner, "--data", lab.data).expect(0)
    assert "revoked" in muster("runs", "--remote", env={"MUSTER_TOKEN": user}).expect(2).err
    assert "revoked" in muster("agent", "--data", "a", "--join", joiner).expect(2).err
    listed = json.loads(muster("token", "list", "--json").out)
    assert [token["revoked"] for token in listed] == [False, False, True, True]


def test_a_wrong_fingerprint_or_secret_is_refused(lab, muster):
    token = lab.token("user")
    assert "does not match the token's fingerprint" in muster("login", token[:-64] + "0" * 64).expect(2).err
    assert "does not know the token" in muster("login", "muster:00" + token[9:]).expect(2).err
    assert "not a Muster token" in muster("login", token[:-3]).expect(2).err


@pytest.mark.sqlite
def test_secrets_are_private_and_stored_hashed(lab, muster):
    token = lab.token("user")
    muster("login", token).expect(0)
    lab.add_agent("a")
    assert "a " in muster("agents", env={"MUSTER_TOKEN": None}).expect(0).out
    for file in ("home/login", "agent-a/agent.json", "controller/authority.pem", "controller/muster.db"):
        assert stat.S_IMODE((muster.folder / file).stat().st_mode) == 0o600
    secret = token.split(":")[1].split("@")[0]
    assert not any(secret.encode() in file.read_bytes() for file in lab.data.glob("muster.db*"))
    assert secret not in lab.controller.text


def test_an_unreachable_controller_is_incomplete_and_leaves_no_stale_report(lab, muster, scripted):
    lab.controller.stop().expect(0)
    stale = muster.write("old.xml", "<testsuites/>")
    assert "cannot reach the controller" in lab.run(*scripted({"S.T": ""}), "--report", stale).expect(3).err
    assert not stale.exists()


def test_agents_and_history_outlive_a_controller(lab, muster, scripted):
    lab.add_agents(2)
    first = lab.run(*scripted(numbered(6))).expect(0)
    lab.controller.stop(signal.SIGKILL)
    lab.start_controller()
    for name in lab.agents:
        lab.wait_for_state(name, "ready")
    assert json.loads(muster("runs", "export", "--remote", "1").expect(0).out) == first.report
    lab.run(*scripted(numbered(6))).expect(0)


def test_an_agent_needs_its_token_once_and_belongs_to_one_controller(lab, muster, tmp_path):
    lab.add_agent("a", "--attr", "gpu=yes", slots=3).stop().expect(0)
    lab.wait_for_state("a", "disconnected")
    data = muster.folder / "agent-a"
    again = muster.start("agent", "--data", data, env={"MUSTER_TOKEN": None})
    lab.wait_for_state("a", "ready")
    assert (lab.list_agents()["a"]["slots"], lab.list_agents()["a"]["attributes"]["gpu"]) == (3, ["yes"])
    assert (
        "already in this lab" in muster("agent", "--data", "b", "--name", "A", "--join", lab.agent_token).expect(2).err
    )
    again.stop()

    neighbour = Muster(tmp_path / "other")
    try:
        other = Lab(neighbour)
        assert "belongs to the controller" in muster("agent", "--data", data, "--join", other.agent_token).expect(2).err
        muster.start("agent", "--data", data, "--rejoin", "--join", other.agent_token)
        other.wait_for_state("a", "ready")
    finally:
        neighbour.close()


def test_users_share_a_controller_but_cancel_only_their_own_runs(lab, muster, scripted):
    lab.add_agents(2)
    ann, bob = ({"MUSTER_TOKEN": lab.token("user", "--name", name)} for name in ("ann", "bob"))
    long_run = lab.start_run(*scripted({"S.Hangs": "hang"}), env=ann)
    scripted.wait_for_start("S.Hangs")
    lab.run(*scripted({"S.Quick": ""}), env=bob).expect(0)
    assert "belongs to ann" in muster("runs", "cancel", "--remote", "1", env=bob).expect(2).err
    muster("runs", "cancel", "--remote", "1", env=ann).expect(0)
    long_run.finish().expect(130)
    listed = json.loads(muster("runs", "list", "--remote", "--json", env=bob).out)
    assert [(run["user"], run["state"]) for run in listed] == [("bob", "passed"), ("ann", "cancelled")]


def test_a_token_can_be_limited_to_a_project(lab, muster, scripted):
    lab.add_agents(1)
    suite = scripted({"S.Secret": ""})
    lab.run(*suite, "--project", "payroll").expect(0)
    shop = {"MUSTER_TOKEN": lab.token("user", "--project", "shop")}
    assert "limited to the project" in lab.run(*suite, "--project", "payroll", env=shop).expect(2).err
    assert "no run 1" in muster("runs", "show", "--remote", "1", env=shop).expect(2).err
    assert json.loads(muster("tests", "slow", "--remote", "--json", env=shop).out) == []
    assert lab.run(*suite, env=shop).expect(0).report["project"] == "shop"
    assert [run["id"] for run in json.loads(muster("runs", "--remote", "--json", env=shop).out)] == [2]


@pytest.mark.sqlite
def test_a_store_from_a_newer_version_is_refused_untouched(lab, muster):
    lab.controller.stop()
    store = lab.data / "muster.db"
    connection = sqlite3.connect(store)
    connection.execute("PRAGMA user_version = 999")
    connection.close()
    before = store.read_bytes()
    assert "newer Muster" in muster("controller", "--data", lab.data, "--listen", lab.address).expect(3).err
    assert store.read_bytes() == before

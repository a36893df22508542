"""Two controllers on one database and one data folder."""

import contextlib
import signal
import time

import pytest
from harness import Lab, wait_until
from postgresql import Relay, Server
from scripted import numbered
from stores import Sql

pytestmark = pytest.mark.slow


class Pair(Lab):
    """`controller` leads at first. The leader reaches the database through `route`, if that is given."""

    def __init__(self, muster, database, route=None):
        super().__init__(muster, route or database)
        self.database = database
        self.old_token = muster.env["MUSTER_TOKEN"]
        environment = {"MUSTER_DATABASE": database.url}
        self.standby = muster.start("controller", "--data", self.data, "--listen", "127.0.0.1:0", env=environment)
        self.standby.wait_for_text("as a standby")
        self.standby_address = self.standby.text.split("listening on ")[1].split()[0]
        self.agent_token, muster.env["MUSTER_TOKEN"] = self.token("agent"), self.token("admin")

    def start_waiting_run(self, scripted):
        """Some of its tests have verdicts, and the others wait for "go"."""
        self.add_agents(2)
        self.tests = {**numbered(10, prefix="Early.Test"), "Late.Fails": "wait go;fail", **numbered(20, "wait go")}
        run = self.start_run(*scripted(self.tests), "--slice", "count", "--isolate", "test")
        wait_until(lambda: any(not test.startswith("Early") for test in scripted.starts()))
        wait_until(lambda: self.database.sql("SELECT 1 FROM runs WHERE settled > 0"))
        return run

    def expect_whole(self, run, scripted):
        result = run.finish().expect(1)
        assert (result.count("passed"), result.count("failed")) == (30, 1)
        assert {test["attempts"] for test in result.tests.values()} == {1}
        assert self.database.sql("SELECT tests, settled, failures FROM runs") == "31|31|1"
        assert scripted.starts() == dict.fromkeys(self.tests, 1)

    def files(self):
        """All but the empty marks that each process makes and removes for itself."""
        files = (file for file in self.data.rglob("*") if file.is_file() and file.parent.name != "owners")
        return {file: file.stat().st_mtime_ns for file in files}


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP, signal.SIGTERM])
def test_the_standby_finishes_the_run(muster, database, scripted, how):
    pair = Pair(muster, database)
    run = pair.start_waiting_run(scripted)
    pair.controller.process.send_signal(how)
    struck_at = time.monotonic()
    scripted.release("go")
    run.finish()
    # The promise is a deadline, which lease times decide and speed does not.
    assert time.monotonic() - struck_at < 15
    pair.expect_whole(run, scripted)
    assert database.sql("SELECT epoch FROM leader") == "2"
    assert set(pair.list_agents()) == {"agent-1", "agent-2"}


def test_a_leader_frozen_in_a_transaction_is_replaced_and_then_writes_nothing(muster, database, scripted):
    pair = Pair(muster, database)
    run = pair.start_waiting_run(scripted)
    with database.locking("events"):
        scripted.release("go")
        wait_until(lambda: database.has_session("wait_event_type = 'Lock'"))
        pair.controller.process.send_signal(signal.SIGSTOP)
    struck_at = time.monotonic()
    wait_until(lambda: database.has_session("state = 'idle in transaction'"))
    run.finish()
    assert time.monotonic() - struck_at < 15
    pair.expect_whole(run, scripted)

    # The new leader still writes after the run's end: its rows of results, and its history.
    Sql(pair.data, database).wait_for_results()
    wait_until(lambda: not database.sql("SELECT id FROM history_updates"))
    before = database.contents(), pair.files()
    pair.controller.process.send_signal(signal.SIGCONT)
    pair.controller.wait_for_text("as a standby")
    assert "another controller has taken over" in pair.controller.text
    assert (database.contents(), pair.files()) == before

    assert "is a standby" in muster("agents", env={"MUSTER_TOKEN": pair.old_token}).expect(3).err
    pair.standby.stop().expect(0)
    pair.run(*scripted({"S.Again": ""}), "--wait", "1m").expect(0)
    muster("agents", env={"MUSTER_TOKEN": pair.old_token}).expect(0)


def test_a_lock_stays_with_its_test_through_a_takeover(muster, database, scripted):
    pair = Pair(muster, database)
    pair.add_agents(2)
    scripted({"S.First": "wait go", "S.Second": "wait go"})
    muster.write("muster.toml", '[[suite]]\ntarget="suite"\nfiles=["suite.script"]\n[[rule]]\nfilter="S"\nlock="db"')
    run = pair.start_run()
    wait_until(scripted.starts)
    pair.controller.process.send_signal(signal.SIGSTOP)
    for agent in pair.agents.values():
        agent.wait_for_text(f"is connected to {pair.standby_address}")
    scripted.release("go")
    assert run.finish().expect(0).count("passed") == 2
    assert scripted.most_at_once() == 1 and set(scripted.starts().values()) == {1}


def test_a_leader_that_alone_loses_the_database_lets_its_agents_go(muster, database, scripted):
    with contextlib.closing(Relay(database)) as relay:
        pair = Pair(muster, database, relay)
        run = pair.start_waiting_run(scripted)
        relay.cut()
        scripted.release("go")
        pair.expect_whole(run, scripted)
        relay.is_open = True
        pair.controller.wait_for_text("as a standby")


def test_the_leader_stays_through_an_outage_longer_than_its_lease(muster, scripted):
    with contextlib.closing(Server()) as server:
        pair = Pair(muster, server.new_database())
        run = pair.start_waiting_run(scripted)
        expires_at = float(pair.database.sql("SELECT extract(epoch FROM expires_at) FROM leader"))
        server.crash()
        scripted.release("go")
        wait_until(lambda: time.time() > expires_at + 2)
        server.start()
        pair.expect_whole(run, scripted)
        assert pair.database.sql("SELECT epoch FROM leader") == "1"


def test_tokens_carry_both_addresses_and_an_older_agent_can_be_told(muster, database):
    pair = Pair(muster, database)
    assert f"@{pair.address},{pair.standby_address}/" in pair.agent_token
    assert "it is a standby" in muster("doctor").expect(0).out
    assert "those of standbys" in muster("doctor", pair.token("user", "--address", pair.standby_address)).expect(3).out
    assert "empty address" in muster("token", "create", "--role", "user", "--address", "127.0.0.1,").expect(2).err

    pair.add_agent("old", env={"MUSTER_TOKEN": pair.token("agent", "--address", pair.address)}).stop()
    agent = pair.add_agent("old")
    pair.controller.stop()
    agent.wait_for_text(f"is connected to {pair.standby_address}")
    # A new leader lets agents in before it stores its address, and says that it listens after both.
    wait_until(lambda: pair.standby.text.count("listening on") == 2)
    assert f"@{pair.standby_address},{pair.address}/" in pair.token("user")

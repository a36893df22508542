"""Transfers survive broken connections, and damaged caches heal."""

import os
import shutil
import signal

import pytest
from harness import wait_until
from lab_files import blobs_of, checks_its_data
from raw_api import FlakyRelay

MIB = 1 << 20
DATA = b"the right bytes"


@pytest.fixture
def relay(lab):
    """No connection through it lasts for two whole requests of 8 MiB."""
    flaky = FlakyRelay(lab.address, 9 * MIB)
    yield flaky
    flaky.close()


def damage(path, keeping_times):
    before = path.stat()
    path.write_bytes(b"x" * before.st_size)
    if keeping_times:
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_files_and_artifacts_get_through_connections_that_keep_breaking(lab, muster, relay):
    data = os.urandom(20 * MIB)
    checks_its_data(muster, data, 'cp data "$MUSTER_ARTIFACTS"')
    lab.add_agent("a", env={"MUSTER_TOKEN": lab.token("agent", "--address", relay.address)})
    lab.run("--artifacts", "out", env={"MUSTER_TOKEN": lab.token("user", "--address", relay.address)}).expect(0)
    assert (muster.project / "out/check/data").read_bytes() == data
    assert relay.breaks == 8
    assert relay.carried < 4 * 24 * MIB


@pytest.mark.parametrize("who", ["user", "agent"])
def test_a_transfer_goes_on_across_a_restart_of_the_controller(lab, muster, relay, who):
    checks_its_data(muster, os.urandom(14 * MIB))
    tokens = {"user": lab.token("user"), "agent": lab.agent_token, who: lab.token(who, "--address", relay.address)}
    lab.add_agent("a", env={"MUSTER_TOKEN": tokens["agent"]})
    relay.may_break.clear()
    run = lab.start_run("--wait", "1m", env={"MUSTER_TOKEN": tokens["user"]})
    wait_until(lambda: relay.breaks)
    lab.controller.stop(signal.SIGKILL)
    relay.may_break.set()
    lab.start_controller()
    run.finish().expect(0)
    assert relay.carried < 16 * MIB


def test_a_new_client_continues_the_upload_of_a_killed_one(lab, muster, relay):
    checks_its_data(muster, os.urandom(20 * MIB))
    lab.add_agent("a")
    relay.most_bytes = 17 * MIB
    relay.may_break.clear()
    killed = lab.start_run(env={"MUSTER_TOKEN": lab.token("user", "--address", relay.address)})
    wait_until(lambda: relay.breaks)
    killed.stop(signal.SIGKILL)
    # Its first request finds out that 16 MiB are there.
    assert ", 12.0 MiB" in lab.run().expect(0).out
    assert not list(lab.data.glob("**/*.draft"))


@pytest.mark.parametrize("keeping_times", [False, True])
def test_an_agent_heals_its_cache(lab, muster, keeping_times):
    checks_its_data(muster, DATA)
    lab.add_agent("a")
    lab.run().expect(0)
    cache = muster.folder / "agent-a"
    for file in [*cache.glob("blobs/*/*"), *cache.glob("work/**/data")]:
        damage(file, keeping_times)
    lab.run().expect(0)
    assert [blob.read_bytes() for blob in blobs_of(cache, DATA)] == [DATA]


def test_a_controller_asks_again_for_what_was_damaged(lab, muster):
    checks_its_data(muster, DATA)
    lab.add_agent("a")
    lab.run().expect(0)
    for file in lab.data.glob("shipped/*/*/*"):
        damage(file, keeping_times=False)
    for name in ("blobs", "work"):
        shutil.rmtree(muster.folder / "agent-a" / name)
    assert "Sent 2 files" in lab.run().expect(0).out


def test_silent_damage_on_the_controller_reaches_no_test(lab, muster):
    checks_its_data(muster, DATA)
    lab.run().expect(3)
    damage(*blobs_of(lab.data, DATA), keeping_times=True)
    lab.add_agent("a")
    spoilt = lab.run().expect(1)  # As for any set-up that fails.
    assert spoilt.outcomes == {"check": "not_run"}
    assert "was damaged or lost; run again" in spoilt.text
    assert "Sent 1 file" in lab.run().expect(0).out

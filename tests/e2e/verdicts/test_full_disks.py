"""A full disk blames only the test that filled it, loses nothing, and heals by itself."""

import os
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
from harness import wait_until
from scripted import numbered


class SmallDisk:
    """A file system of 16 MiB and 2,000 files at `folder`, seen by the commands that are started with `prefix`."""

    def __init__(self, folder):
        folder.mkdir(exist_ok=True)
        script = 'mount -t tmpfs -o size=16m,nr_inodes=2000,mode=700 none "$0" && echo mounted && exec cat'
        command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, folder]
        self.holder = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self.holder.stdout.readline() == b"mounted\n"
        self.prefix = ["nsenter", f"--target={self.holder.pid}", "--user", "--mount", "--preserve-credentials"]
        self.ballast = Path(f"/proc/{self.holder.pid}/root{folder}/ballast")

    def fill(self):
        with suppress(OSError), self.ballast.open("wb", buffering=0) as file:
            while True:
                file.write(bytes(4096))


@pytest.fixture
def small_disk(muster):
    disk = SmallDisk(muster.folder / "small")
    yield disk
    disk.holder.communicate()


def test_a_full_disk_on_an_agent_gives_no_false_verdict(lab, muster, small_disk):
    gate = muster.folder / "gate"
    os.mkfifo(gate)
    wait_once = f"if [ -p {gate} ]; then cat {gate}; rm {gate}; fi"
    muster.write("muster.toml", f'[[test]]\nname = "writes"\ncommand = "{wait_once}; head -c 100000 /dev/zero >out"')
    muster.start(
        "agent", "--data", muster.folder / "small/a", "--name", "a", "--join", lab.agent_token, prefix=small_disk.prefix
    )
    lab.wait_for_state("a", "ready")
    run = lab.start_run()
    with gate.open("w"):
        small_disk.fill()
    run.wait_for_text(f"the disk that holds {muster.folder}/small/a is full")
    small_disk.ballast.unlink()
    assert run.finish().expect(0).tests["writes"]["attempts"] == 1


def add_cramped_agent(lab, disk, slots=1):
    folder = lab.muster.folder / "small"
    arguments = ["--data", folder / "a", "--name", "a", "--slots", slots, "--join", lab.agent_token]
    lab.muster.start("agent", *arguments, prefix=disk.prefix, env={"TMPDIR": folder})
    lab.wait_for_state("a", "ready")


def plan(muster, **commands):
    muster.write("muster.toml", "".join(f"[[test]]\nname = '{k}'\ncommand = '{v}'\n" for k, v in commands.items()))


@pytest.mark.parametrize("folder", [".", "$TMPDIR", "$MUSTER_ARTIFACTS"])
def test_a_test_that_fills_the_disk_fails_once_and_the_rest_run(lab, muster, small_disk, folder):
    add_cramped_agent(lab, small_disk)
    log = muster.folder / "log"
    plan(muster, fills=f"echo >>{log}; cat /dev/zero >{folder}/big", writes="head -c 1M /dev/zero >out")
    assert lab.run().expect(1).outcomes == {"fills": "failed", "writes": "passed"}
    assert log.read_text() == "\n"
    plan(muster, writes="head -c 8M /dev/zero >out")
    lab.run().expect(0)


@pytest.mark.parametrize("folder", [".", "$TMPDIR"])
def test_a_test_that_uses_up_the_inodes_fails_once_and_the_rest_run(lab, muster, small_disk, folder):
    add_cramped_agent(lab, small_disk)
    log = muster.folder / "log"
    plan(muster, fills=f"echo >>{log}; cd {folder}; seq 3000 | xargs touch", writes="seq -f out%g 100 | xargs touch")
    assert lab.run().expect(1).outcomes == {"fills": "failed", "writes": "passed"}
    assert log.read_text() == "\n"
    plan(muster, writes="seq 1500 | xargs touch")
    lab.run().expect(0)


def test_the_neighbour_of_a_test_that_fills_the_disk_is_not_blamed(lab, muster, small_disk):
    add_cramped_agent(lab, small_disk, slots=2)
    started, full, tried = (muster.folder / name for name in ("started", "full", "tried"))

    def after(file):
        return f"until test -e {file}; do sleep 0.01; done"

    plan(
        muster,
        fills=f"{after(started)}; cat /dev/zero >big; touch {full}; {after(tried)}; false",
        writes=f"touch {started}; {after(full)}; head -c 1M /dev/zero >out; status=$?; touch {tried}; exit $status",
    )
    assert lab.run().expect(1).outcomes == {"fills": "failed", "writes": "passed"}


def test_an_agents_caches_give_way_to_a_tests_files(lab, muster, small_disk):
    add_cramped_agent(lab, small_disk)
    (muster.project / "data").write_bytes(os.urandom(5 << 20))
    plan(muster, reads="test -s data")
    lab.run("--files", "data").expect(0)
    (muster.project / "data").unlink()
    plan(muster, writes="head -c 13M /dev/zero >out")
    assert lab.run().expect(0).tests["writes"]["attempts"] == 1


def test_a_sound_test_is_not_blamed_for_a_disk_that_others_have_nearly_filled(lab, muster, small_disk):
    add_cramped_agent(lab, small_disk)
    small_disk.ballast.write_bytes(bytes(15 << 20))
    plan(muster, writes="head -c 2M /dev/zero >out || { rm out; false; }")
    result = lab.run().expect(3)
    assert result.outcomes == {"writes": "not_run"}
    assert "is nearly full" in result.text


def move_controller(lab, small_disk):
    muster = lab.muster
    lab.controller.stop()
    data = muster.folder / "small/controller"
    lab.controller = muster.start("controller", "--data", data, "--listen", lab.address, prefix=small_disk.prefix)
    lab.controller.wait_for_text("listening on")
    lab.agent_token, muster.env["MUSTER_TOKEN"] = (
        muster("token", "create", "--role", role, "--data", data, prefix=small_disk.prefix).expect(0).out.strip()
        for role in ("agent", "user")
    )
    lab.add_agents(1)
    return data


@pytest.mark.sqlite
def test_a_controller_keeps_room_for_its_store(lab, muster, small_disk):
    move_controller(lab, small_disk)
    plan(muster, reads="test -s data")
    for _ in range(3):
        (muster.project / "data").write_bytes(os.urandom(7 << 20))
        lab.run("--files", "data").expect(0)
    plan(muster, saves="head -c 20M /dev/zero >$MUSTER_ARTIFACTS/big")
    assert "the controller's disk has no room" in lab.run().expect(3).text
    plan(muster, reads="test -s data")
    lab.run("--files", "data").expect(0)


@pytest.mark.sqlite
def test_a_full_disk_on_the_controller_loses_nothing(lab, muster, scripted, small_disk):
    data = move_controller(lab, small_disk)
    run = lab.start_run(*scripted(numbered(30, "wait go;flood 1")))
    wait_until(scripted.events)
    small_disk.fill()
    scripted.release("go")
    run.wait_for_text(f"{data}/muster.db: database or disk is full")
    small_disk.ballast.unlink()
    assert run.finish().expect(0).count("passed") == 30
    assert set(scripted.starts().values()) == {1}


def test_files_that_do_not_fit_fail_no_test_and_leave_no_part_behind(muster, small_disk):
    project = small_disk.ballast.parent
    (project / "data" / "empty").mkdir(parents=True)
    (project / "data" / "large").write_bytes(bytes(10 << 20))
    test = '[[test]]\nname = "a"\ncommand = "test -d copy/empty"\n'
    (project / "muster.toml").write_text(test + '[[deploy]]\nfrom = "data"\nto = "copy"\n')
    inside = [*small_disk.prefix, "env", "-C", muster.folder / "small"]
    muster.run(prefix=inside).expect(3)
    assert not (project / "copy").exists()
    (project / "data" / "large").write_bytes(b"small")
    muster.run(prefix=inside).expect(0)

"""Caches stay within their bounds, history is kept as long as promised, and a backup restores."""

import json
import os
import shutil
import signal
import stat

import pytest
from harness import wait_until
from lab_files import blobs_of, checks_its_data, one_test, reconfigure
from stores import Sql

SAVES = 'echo saved >"$MUSTER_ARTIFACTS/note"'


def gated(muster, name):
    """Shell that says that it has started, and waits to be released."""
    started, gate = muster.folder / f"{name}.started", muster.folder / f"{name}.gate"
    return started, gate, f"touch {started}; until test -e {gate}; do sleep 0.02; done"


def age_runs(data, days_by_run, database=None):
    for run, days in days_by_run.items():
        Sql(data, database)(f"UPDATE runs SET ended_at = ended_at - {days * 86400} WHERE id = {run}")


def listed_runs(muster, *flags):
    return [run["id"] for run in json.loads(muster("runs", "--json", *flags).expect(0).out)]


def test_an_agent_trims_its_cache_but_not_under_a_live_run(lab, muster):
    lab.add_agent("a", "--cache-size", "1KiB", slots=2)
    work = muster.folder / "agent-a" / "work"
    started, gate, wait = gated(muster, "live")
    one_test(muster, f"{wait}\ngrep -q live data", b"live")
    live = lab.start_run()
    wait_until(started.exists)
    checks_its_data(muster, b"brief")
    lab.run().expect(0)
    wait_until(lambda: len(list(work.glob("*.lock"))) == 1 and not blobs_of(work.parent, b"brief"))
    gate.touch()
    live.finish().expect(0)
    wait_until(lambda: not list(work.iterdir()))


def test_a_controller_trims_shipped_files_but_not_those_of_a_waiting_run(lab, muster):
    reconfigure(lab, '[retention]\nshipped_size = "1KiB"')
    lab.add_agent("a")
    checks_its_data(muster, b"waiting")
    waiting = lab.start_run("--require", "late", "--wait", "2m")
    wait_until(lambda: listed_runs(muster, "--remote"))
    checks_its_data(muster, b"brief")
    lab.run().expect(0)
    wait_until(lambda: not blobs_of(lab.data, b"brief"))
    lab.add_agent("b", "--attr", "late")
    waiting.finish().expect(0)


def test_old_runs_and_artifacts_go(lab, muster):
    lab.add_agent("a")
    one_test(muster, SAVES)
    for _ in range(4):
        lab.run().expect(0)
    age_runs(lab.data, {1: 181, 2: 31, 3: 29}, lab.database)
    reconfigure(lab, "")
    wait_until(lambda: sorted(os.listdir(lab.data / "artifacts")) == ["3", "4"])
    assert listed_runs(muster, "--remote") == [4, 3, 2]
    assert "no longer kept" in muster("runs", "export", "--remote", "2", "--artifacts", "out").expect(2).err

    # A run that has only just ended is spared whatever the limits.
    reconfigure(lab, '[retention]\nrun_count = 2\nartifacts = "forever"\nartifacts_size = "1KiB"')
    wait_until(lambda: os.listdir(lab.data / "artifacts") == ["4"])
    assert listed_runs(muster, "--remote") == [4, 3]


def test_output_is_compressed_and_the_oldest_goes_first(lab, muster):
    lab.add_agent("a")
    one_test(muster, "head -c 10000 /dev/urandom | base64; yes | head -20000; exit 1")
    reports = [lab.run().expect(1).report for _ in range(3)]
    sql = Sql(lab.data, lab.database)
    assert 30_000 < int(sql("SELECT sum(length(batch)) FROM events")[0]) < 40_000
    age_runs(lab.data, {1: 1, 2: 1, 3: 1}, lab.database)
    reconfigure(lab, '[retention]\noutput_size = "25KiB"')
    wait_until(lambda: int(sql("SELECT sum(length(batch)) FROM events")[0]) < 27_000)

    kept = [json.loads(muster("runs", "show", "--remote", run, "--json").out)["tests"] for run in (1, 2, 3)]
    assert kept[1:] == [report["tests"] for report in reports[1:]]
    assert kept[0] == [{**reports[0]["tests"][0], "output": "[removed by the retention setting output_size]\n"}]


def test_local_history_is_trimmed_by_a_later_run(muster):
    local = muster.folder / "home" / "local"
    one_test(muster, SAVES)
    for _ in range(2):
        muster.run().expect(0)
    age_runs(local, {1: 91, 2: 15})
    (local / "tidied").unlink(missing_ok=True)
    one_test(muster, f"until test -e {local}/tidied; do sleep 0.02; done")
    muster.run().expect(0)
    assert listed_runs(muster) == [3, 2]
    assert os.listdir(local / "artifacts") == []


@pytest.mark.parametrize(
    ("setting", "complaint"),
    [('shipped_size = "lots"', "is not a size"), ('runs = "0"', "must be over 0"), ('run = "1d"', "did you mean")],
)
def test_a_bad_retention_setting_is_refused(muster, setting, complaint):
    muster.write("data/controller.toml", f"[retention]\n{setting}")
    refusal = muster("controller", "--data", "data", "--listen", "127.0.0.1:0").expect(2).err
    assert complaint in refusal and "controller.toml:2" in refusal


@pytest.mark.parametrize("remote", [False, True])
def test_scratch_folders_of_the_killed_are_cleared_and_those_of_the_living_are_not(lab, muster, remote):
    temporary = muster.folder / "tmp"
    (temporary / "muster-backup").mkdir(parents=True)
    muster.env["TMPDIR"] = str(temporary)

    def start(name):
        started, gate, wait = gated(muster, name)
        one_test(muster, f'echo "$MUSTER_ARTIFACTS" >{muster.folder}/{name}.folder; {wait}')
        agent = lab.add_agent(name) if remote else None
        run = lab.start_run("--require", f"name={name}") if remote else muster.start_run()
        wait_until(started.exists)
        return agent or run, (muster.folder / f"{name}.folder").read_text().strip()

    _, living = start("living")
    victim, abandoned = start("killed")
    victim.stop(signal.SIGKILL)
    assert os.path.exists(abandoned)
    start("next")
    wait_until(lambda: not os.path.exists(abandoned))
    assert os.path.exists(living) and (temporary / "muster-backup").exists()


@pytest.mark.sqlite
def test_a_backup_of_a_busy_controller_restores(lab, muster):
    reconfigure(lab, "[retention]\nrun_count = 99")
    lab.add_agent("a")
    one_test(muster, SAVES)
    report = lab.run().expect(0).report
    started, gate, wait = gated(muster, "live")
    one_test(muster, wait)
    live = lab.start_run()
    wait_until(started.exists)
    backup = muster.folder / "backups" / "monday"
    muster("controller", "backup", backup, "--data", lab.data).expect(0)
    assert "already exists" in muster("controller", "backup", backup, "--data", lab.data).expect(2).err
    assert "inside the data" in muster("controller", "backup", lab.data / "b", "--data", lab.data).expect(2).err
    assert "no controller has run" in muster("controller", "backup", "b", "--data", "nowhere").expect(2).err
    assert stat.S_IMODE(backup.stat().st_mode) == 0o700
    gate.touch()
    live.finish().expect(0)

    lab.controller.stop(signal.SIGKILL)
    shutil.rmtree(lab.data)
    shutil.copytree(backup, lab.data, copy_function=shutil.copyfile)
    lab.start_controller()
    lab.wait_for_state("a", "ready")
    assert "run_count" in (lab.data / "controller.toml").read_text()
    for name in ("authority.pem", "muster.db"):
        assert stat.S_IMODE((lab.data / name).stat().st_mode) == 0o600
    muster("runs", "export", "--remote", "1", "restored.json", "--artifacts", "out").expect(0)
    (restored,) = json.loads((muster.project / "restored.json").read_text())["tests"]
    assert restored["attempts"] == report["tests"][0]["attempts"]
    assert (muster.project / "out/check/note").read_text() == "saved\n"
    lab.run().expect(0)
    runs = json.loads(muster("runs", "--remote", "--json").out)
    assert [(run["id"], run["state"]) for run in runs] == [(100003, "passed"), (2, "incomplete"), (1, "passed")]

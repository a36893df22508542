"""A controller on PostgreSQL: its set-up, its secrets, copies in and out, and outages."""

import contextlib
import json
import os
import shutil
import sqlite3
import subprocess
import time
from pathlib import Path

import pytest
from harness import PROGRAM, Lab, lines_of, wait_until
from lab_files import one_test
from postgresql import PASSWORD, Relay, Server
from raw_api import Api
from scripted import numbered
from stores import Sql

from web import scenario

SECRET_PART = PASSWORD[:6]


def controller(muster, *options, data="data", **more):
    return muster.start("controller", "--data", muster.folder / data, "--listen", "127.0.0.1:0", *options, **more)


def json_from(muster, *arguments, **options):
    return json.loads(muster(*arguments, "--json", **options).out)


def test_the_stores_contract_holds(database):
    command = [PROGRAM.with_name("muster_tests"), "--gtest_filter=StoreContract.*:Leading.*"]
    done = subprocess.run(command, env={**os.environ, "MUSTER_TEST_DATABASE": database.url}, capture_output=True)
    assert done.returncode == 0 and b"OK ] Leading." in done.stdout, done.stdout.decode(errors="replace")


def test_runs_history_and_load_results_are_in_the_database(muster, database, scripted, load, site):
    lab = Lab(muster, database)
    lab.add_agents(1, env={"MUSTER_DATABASE": database.url})
    lab.run(*scripted({"S.Passes": "fail_if MUSTER_DATABASE"}), "--project", "shop").expect(0)
    load(scenario(site.url, "iterations = 5"), "--remote").expect(0)
    lab.controller.stop().expect(0)
    assert SECRET_PART not in lab.controller.text

    lab.database = None  # The folder remembers it.
    lab.start_controller()
    api = Api(lab, muster.env["MUSTER_TOKEN"])
    assert json.loads(api("GET", "runs/2/load")[1])["total"]["requests"] == 5
    assert [test["name"] for test in json_from(muster, "tests", "slow", "--remote")] == ["S.Passes"]
    wait_until(lambda: json.loads(api("GET", "results?project=shop&source=suite&name=S.Passes")[1])["results"])
    assert database.sql("SELECT count(*) FROM runs") == "2"
    assert not [*lab.data.glob("muster.db*"), *lab.data.glob("*.cache*")]
    assert (lab.data / "database.url").stat().st_mode & 0o777 == 0o600


def test_libpqs_own_means_give_the_password(muster, database):
    url = database.url_through(database.server.folder, password="")
    assert "no password supplied" in controller(muster, "--database", url).finish().expect(2).err
    started = controller(muster, "--database", url, env={"PGPASSWORD": PASSWORD})
    started.wait_for_text("listening on")
    assert SECRET_PART not in (muster.folder / "data/database.url").read_text() and "warning" not in started.text


@pytest.mark.parametrize(
    ("url", "code", "said"),
    [
        ("mysql://muster:Sesame@/{name}?host={folder}", 2, "must start with postgresql://"),
        ("postgresql://muster:x@Sesame@/{name}?host={folder}", 2, "out of place"),
        ("postgresql://muster:Sesame/x@/{name}?host={folder}", 2, "out of place"),
        ("postgresql://muster:Sesame/{name}?host={folder}", 2, "port that is not a number"),
        ("postgresql://muster:Sesame%zz@/{name}?host={folder}", 2, "malformed"),
        ("postgresql://muster:Sesame@/{name}?host={folder}", 2, "password authentication failed"),
        ("postgresql://muster:Sesame%40%2F42@/absent?host={folder}", 2, '"absent" does not exist'),
        ("postgresql://muster@/{name}?host={folder}/data&password=Sesame", 3, "cannot connect to the database lab"),
    ],
)
def test_a_bad_url_is_explained_without_its_password(muster, database, url, code, said):
    url = url.format(name=database.name, folder=database.server.folder)
    result = controller(muster, "--database", url).finish().expect(code)
    assert said in result.err and SECRET_PART not in result.text
    assert not (muster.folder / "data/database.url").exists()


def test_an_encoding_that_cannot_hold_every_name_is_refused(muster, postgresql):
    database = postgresql.new_database("ENCODING LATIN1 LOCALE 'C' TEMPLATE template0")
    assert "encoding LATIN1" in controller(muster, "--database", database.url).finish().expect(2).err


def test_only_a_database_needs_libpq(muster, database):
    library = next(Path("/usr/lib").glob("*/libpq.so.5")).resolve()
    hidden = ["unshare", "--map-root-user", "--mount", "sh", "-c", 'mount --bind /dev/null "$0" && exec "$@"', library]
    assert "libpq5" in controller(muster, "--database", database.url, prefix=hidden).finish().expect(2).err
    controller(muster, prefix=hidden).wait_for_text("listening on")


def test_a_service_keeps_the_url_out_of_its_unit(muster, database):
    root = muster.folder / "root"
    result = muster("service", "install", "controller", "--root", root, "--database", database.url).expect(0)
    assert SECRET_PART not in result.text + (root / "etc/systemd/system/muster-controller.service").read_text()
    secrets = root / "etc/muster/muster-controller.env"
    assert database.url in secrets.read_text() and secrets.stat().st_mode & 0o777 == 0o600


def test_a_folder_is_not_parted_from_its_store_by_mistake(muster, postgresql):
    lab = Lab(muster)
    first, second = postgresql.new_database(), postgresql.new_database()
    copy = ["controller", "copy", "--data", lab.data, "--database"]
    assert "another controller is using" in muster(*copy, first.url).expect(2).err
    lab.controller.stop()
    refused = controller(muster, "--database", first.url, data="controller").finish().expect(2)
    assert "muster controller copy" in refused.err

    other = controller(muster, "--database", first.url)
    other.wait_for_text("listening on")
    assert "already has rows" in muster(*copy, first.url).expect(2).err
    assert (lab.data / "muster.db").exists() and first.sql("TABLE tokens") == ""
    assert "its data folder is not" in controller(muster, "--database", first.url, data="apart").finish().expect(2).err
    other.stop()
    assert "used with another database" in controller(muster, "--database", second.url).finish().expect(2).err


def test_a_folder_that_is_not_mounted_does_not_take_a_stopped_labs_place(muster, database):
    lab = Lab(muster, database)
    lab.controller.stop()
    stranger = controller(muster, "--database", database.url)
    stranger.wait_for_text("its data folder is not")
    stranger.finish().expect(2)
    lab.start_controller()
    lab.controller.stop()
    database.sql(stranger.text.split("`")[1])  # The remedy for a folder that is lost.
    controller(muster, "--database", database.url).wait_for_text("listening on")


def test_a_backup_or_a_token_is_not_made_from_another_database(muster, postgresql):
    lab = Lab(muster, postgresql.new_database())
    wrong = {"MUSTER_DATABASE": postgresql.new_database().url}
    for command in (["controller", "backup", muster.folder / "backup"], ["token", "create", "--role", "user"]):
        assert "used with another database" in muster(*command, "--data", lab.data, env=wrong).expect(2).err


@pytest.mark.parametrize(
    ("fault", "cure"),
    [("SET default_transaction_read_only = on", "RESET ALL"), ("CONNECTION LIMIT 0", "CONNECTION LIMIT -1")],
)
def test_a_controller_waits_for_a_server_that_is_read_only_or_full(muster, database, fault, cure):
    Lab(muster, database).controller.stop()
    database.server.sql(f"ALTER DATABASE {database.name} {fault}")
    started = controller(muster, data="controller")
    started.wait_for_text("trying again")
    database.server.sql(f"ALTER DATABASE {database.name} {cure}")
    started.wait_for_text("listening on")


def test_a_slow_read_holds_up_neither_tokens_nor_other_reads(muster, database):
    lab = Lab(muster, database)
    api = Api(lab, muster.env["MUSTER_TOKEN"])

    def blocked():
        return int(database.sql("SELECT count(*) FROM pg_locks WHERE relation = 'history'::regclass AND NOT granted"))

    with database.locking("history", "ACCESS EXCLUSIVE"):
        slow = [api.send("GET", "tests/slow")]
        wait_until(blocked)
        assert api("GET", "runs") == (200, b"[]")
        # Tokens are checked even when there are more slow reads than threads for them.
        slow += [api.send("GET", "tests/slow") for _ in range(20)]
        wait_until(lambda: blocked() > 4)
        assert Api(lab, "muster:wrong@")("GET", "runs")[0] == 401
    assert {connection.getresponse().status for connection in slow} == {200}


def rows_in(file):
    with contextlib.closing(sqlite3.connect(file)) as store:
        tables = [name for (name,) in store.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        return {name: store.execute(f"SELECT * FROM {name} ORDER BY 1, 2").fetchall() for name in tables}


def test_a_backup_is_a_data_folder_that_copies_back(muster, postgresql):
    lab = Lab(muster, postgresql.new_database())
    lab.add_agent("a")
    one_test(muster, 'echo saved >"$MUSTER_ARTIFACTS/note"')
    lab.run().expect(0)
    Sql(lab.data, lab.database).wait_for_results()
    first, second = muster.folder / "first", muster.folder / "second"
    muster("controller", "backup", first, "--data", lab.data).expect(0)
    assert not any(SECRET_PART.encode() in file.read_bytes() for file in first.rglob("*") if file.is_file())
    lab.controller.stop()
    shutil.rmtree(lab.data)
    shutil.copytree(first, lab.data)

    lab.database = postgresql.new_database()
    muster("controller", "copy", "--data", lab.data, "--database", lab.database.url).expect(0)
    muster("controller", "backup", second, "--data", lab.data).expect(0)
    before, after = rows_in(first / "muster.db"), rows_in(second / "muster.db")
    assert before["results"] and before["history"]
    assert {name for name in before if before[name] != after[name]} == {"settings", "sqlite_sequence"}  # Numbers skip.
    lab.start_controller()
    muster("runs", "export", "--remote", "1", "--artifacts", "out").expect(0)
    assert (muster.project / "out/check/note").read_text() == "saved\n"
    lab.wait_for_state("a", "ready")
    assert lab.run().expect(0).report["id"] == 100002


@pytest.mark.parametrize("lost", ["reply", "commit"])
def test_a_commit_in_doubt_happens_once(muster, database, scripted, lost):
    with contextlib.closing(Relay(database)) as relay:
        lab = Lab(muster, relay)
        lab.add_agents(1)
        suite = scripted(numbered(10))
        lab.run(*suite).expect(0)
        relay.lose = lost
        assert lab.run(*suite).expect(0).count("passed") == 10
        assert relay.lost >= 3
        assert set(scripted.starts().values()) == {2}
        assert database.sql("SELECT tests, settled FROM runs").split() == ["10|10", "10|10"]
        assert {test["runs"] for test in json_from(muster, "tests", "slow", "--remote")} == {2}


@pytest.fixture
def own_server():
    with contextlib.closing(Server()) as server:
        yield server


@pytest.mark.parametrize("fault", ["crash", pytest.param("freeze", marks=pytest.mark.slow)])
def test_an_outage_pauses_a_run_and_loses_nothing(muster, own_server, fault):
    """MUSTER_OUTAGE_S=65 outlasts a client's patience with a lost controller, and a controller's with a lost client."""
    database = own_server.new_database()
    lab = Lab(muster, database)
    lab.add_agents(2)
    log, gate = muster.folder / "log", muster.folder / "gate"
    step = f'echo $0 >>{log}; until test -e {gate}; do sleep 0.02; done; echo $0 >"$MUSTER_ARTIFACTS/note"'
    names = [f"t{number}" for number in range(6)]
    tests = (f"[[test]]\nname = '{name}'\ncommand = ['sh', '-c', '{step}', '{name}']\n" for name in names)
    muster.write("muster.toml", "".join(tests))
    run = lab.start_run("--artifacts", "out")
    wait_until(log.exists)
    getattr(own_server, fault)()
    gate.touch()

    api = Api(lab, muster.env["MUSTER_TOKEN"])
    wait_until(lambda: api.health() == 503)
    assert "cannot use its database" in muster("agents").expect(3).err
    time.sleep(float(os.environ.get("MUSTER_OUTAGE_S", "0")))
    assert run.process.poll() is None
    (own_server.start if fault == "crash" else own_server.thaw)()

    assert run.finish().expect(0).count("passed") == 6
    assert sorted(log.read_text().split()) == names
    assert sorted(file.read_text().strip() for file in muster.project.glob("out/*/note")) == names
    assert database.sql("SELECT settled, epoch FROM runs, leader") == "6|1"
    assert "disconnected" not in lab.controller.text and SECRET_PART not in lab.controller.text


@pytest.mark.slow
def test_a_controller_can_be_stopped_while_its_database_hangs(muster, own_server):
    lab = Lab(muster, own_server.new_database())
    own_server.freeze()
    try:
        lab.controller.process.terminate()
        assert "without waiting any longer" in lab.controller.finish(30).expect(0).err
    finally:
        own_server.thaw()


@pytest.mark.parametrize("fault", ["crash", "freeze"])
def test_a_run_that_starts_in_an_outage_is_not_held_up_by_its_hooks_and_they_are_told(muster, own_server, fault):
    told, log, gate = (muster.folder / name for name in ("told", "log", "gate"))
    (muster.folder / "controller").mkdir()
    hook = f"[[hook]]\non = ['started', 'completed']\ncommand = ['sh', '-c', '(cat; echo) >>{told}']"
    (muster.folder / "controller/controller.toml").write_text(hook)
    lab = Lab(muster, own_server.new_database())
    lab.add_agent("a")
    one_test(muster, f"echo >>{log}; until test -e {gate}; do sleep 0.02; done")
    first = lab.start_run()
    wait_until(log.exists)
    second = lab.start_run()
    wait_until(lambda: lab.database.sql("SELECT 1 FROM runs WHERE id = 2 AND tests = 1"))
    getattr(own_server, fault)()
    try:
        gate.touch()
        wait_until(lambda: len(lines_of(log)) == 2)
    finally:
        (own_server.start if fault == "crash" else own_server.thaw)()
    first.finish().expect(0)
    second.finish().expect(0)

    def events_of_second():
        return [event["event"] for event in map(json.loads, filter(None, lines_of(told))) if event["run"]["id"] == 2]

    wait_until(lambda: "completed" in events_of_second())
    assert events_of_second() == ["started", "completed"]

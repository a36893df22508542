"""What a controller refuses, and that no one caller can hold up the rest."""

import contextlib
import json
import os
import socket
import stat

import pytest
from harness import lines_of, wait_until
from lab_files import checks_its_data, one_test, reconfigure
from raw_api import Api, digest, message, pack, secret_of

SECRET = b"the payroll"


@pytest.fixture
def admin(lab, muster):
    return Api(lab, muster.env["MUSTER_TOKEN"])


def file_entry(path, content):
    return message(path, 0, 0o644, len(content), 0, digest(content))


@pytest.mark.parametrize(
    ("entries", "complaint"),
    [
        ([file_entry("../outside", b"x")], b"bad entry"),
        ([message("link", 2, 0, 0, 0, ".."), file_entry("link/outside", b"x")], b"below a file or link"),
        ([file_entry("x" * 4097, b"x")], b"limit of 4,096 bytes"),
    ],
)
def test_a_bad_list_of_files_is_refused(admin, entries, complaint):
    manifest = message(entries)
    assert admin("POST", "files", pack(manifest)) == (200, message(None, 0, 0))
    status, body = admin.submit("", manifest)
    assert status == 400 and complaint in body


def test_links_bring_no_file_back_and_lead_none_astray(lab, muster):
    private = muster.folder / "private"
    private.mkdir()
    (private / "key").write_text("key")
    lab.add_agent("a")
    one_test(muster, f'cd "$MUSTER_ARTIFACTS"; ln -s {private} folder; ln -s {private}/key file; echo new >key')
    lab.run("--artifacts", "out").expect(0)
    assert os.listdir(muster.project / "out/check") == ["key"]
    (muster.project / "trap").mkdir()
    os.symlink(private, muster.project / "trap/check")
    assert "leads out of" in lab.run("--artifacts", "trap").text
    assert (private / "key").read_text() == "key"


def test_an_agent_reaches_only_the_files_of_runs_that_are_open_on_it(lab, muster):
    for name in ("busy", "idle"):
        lab.add_agent(name)
    busy, idle = Api.of_agent(lab, "busy"), Api.of_agent(lab, "idle")
    checks_its_data(muster, b"earlier")
    lab.run("--require", "name=busy").expect(0)
    checks_its_data(muster, SECRET, f"touch {muster.folder}/started; exec sleep 600")
    lab.start_run("--require", "name=busy")
    wait_until((muster.folder / "started").exists)

    assert busy.fetch("runs/2/files", SECRET)[0] == 200
    assert idle.fetch("runs/2/files", SECRET)[0] == 403
    assert idle("POST", "runs/2/artifacts", pack(b"forged"))[0] == 403
    for path in ("runs/1/files", "runs/2/files", "runs/2/artifacts"):
        assert busy.fetch(path, b"earlier")[0] == 403
    for path in ("runs", "runs/2/plan", "runs/2/events", "agents"):
        assert busy("GET", path)[0] == 403


def test_a_limited_token_cannot_tell_that_another_project_has_a_file(lab, muster, admin):
    lab.add_agent("a")
    one_test(muster, 'cp data "$MUSTER_ARTIFACTS"', SECRET)
    lab.run("--project", "payroll").expect(0)
    token = lab.token("user", "--project", "shop")
    shop = Api(lab, token)
    assert admin.fetch("runs/1/artifacts", SECRET)[0] == 200
    assert shop.fetch("runs/1/artifacts", SECRET)[0] == 404
    assert shop("POST", "files?project=payroll", pack(b"x"))[0] == 403
    for path in ("runs/1", "runs/1/plan", "runs/1/events", "runs/last"):
        assert shop("GET", path)[0] == 404

    guess = message([file_entry("guess", SECRET)])
    shop("POST", "files", pack(guess))
    assert digest(SECRET).encode() in shop.submit("shop", guess)[1]
    one_test(muster, "true")
    lab.run(env={"MUSTER_TOKEN": token}).expect(0)
    assert shop.fetch("runs/2/artifacts", SECRET) == shop.fetch("runs/2/artifacts", b"exists nowhere")


def test_shipped_files_are_private_in_a_shared_data_folder(lab, muster):
    lab.add_agent("a")
    one_test(muster, 'cp data "$MUSTER_ARTIFACTS"')
    lab.run().expect(0)
    for folder in ("controller/shipped", "controller/artifacts", "agent-a/blobs", "agent-a/work", "agent-a/cache"):
        assert stat.S_IMODE((muster.folder / folder).stat().st_mode) == 0o700


def test_administrative_actions_are_logged_for_good(lab, muster):
    lab.add_agent("a")
    token = muster("token", "create", "--role", "user", "--name", "ann").expect(0).out
    one_test(muster, "true")
    run = lab.start_run("--require", "late", "--wait", "2m", env={"MUSTER_TOKEN": token})
    wait_until(lambda: json.loads(muster("runs", "--remote", "--json").out))
    muster("runs", "cancel", "--remote", "1").expect(0)
    run.finish().expect(130)
    assert "needs the role admin" in muster("audit", env={"MUSTER_TOKEN": token}).expect(2).err
    for command in ("token revoke ann", "agents offline a", "agents remove a"):
        muster(*command.split()).expect(0)
    lab.controller.stop()

    log = muster("audit", "--data", lab.data, "--json").expect(0).out
    assert [(entry["actor"], entry["address"], entry["action"]) for entry in json.loads(log)[:6]] == [
        ("admin-2 (token 2)", "127.0.0.1", "removed the agent a"),
        ("admin-2 (token 2)", "127.0.0.1", 'changed the agent a: {"offline":true}'),
        ("admin-2 (token 2)", "127.0.0.1", "revoked token 4 (ann)"),
        ("admin-2 (token 2)", "127.0.0.1", "cancelled run 1 of ann"),
        ("admin-2 (token 2)", "127.0.0.1", "created token 4 (ann) with the role user"),
        ("agent-1 (token 1)", "127.0.0.1", "enrolled the agent a"),
    ]
    assert secret_of(token) not in log


def test_what_is_too_large_is_refused_before_it_is_sent(admin):
    for path, limit, stated in (
        ("tokens", 64 << 10, b"64 KiB"),
        ("files", 9 << 20, b"9 MiB"),
        ("runs", 64 << 20, b"64 MiB"),
    ):
        status, body = admin("POST", path, headers={"Content-Length": str(limit + 1)})
        assert status == 413 and stated in body
    assert admin("POST", "tokens", iter([b" " * 40_000] * 2))[0] == 413
    assert admin("GET", "me", headers={"Padding": "x" * 9000})[0] == 431
    assert b"64 GiB" in admin("POST", "files", message(message(digest(b""), 65 << 30, 0, b"")))[1]
    assert b"levels of nesting" in admin("POST", "tokens", "[" * 30_000)[1]
    assert b"at most 200 bytes" in admin("POST", "tokens", json.dumps({"role": "user", "name": "x" * 201}))[1]
    assert b"malformed" in admin("POST", "runs", b"\xff" * 100)[1]
    assert admin("GET", "me")[0] == 200


@pytest.mark.slow
def test_a_small_message_cannot_swell_without_limit(admin):
    empty_suite = message(None, None, None, b"")
    assert b"1 GiB once decoded" in admin("POST", "runs", message(empty_suite * 4_000_000))[1]


def test_failed_log_ins_are_limited_without_locking_out_a_valid_token(lab, admin):
    wrong = Api(lab, "muster:0badc0de@")
    statuses = [wrong("GET", "me")[0] for _ in range(45)]
    assert statuses[:20] == [401] * 20 and 429 in statuses
    assert admin("GET", "me")[0] == 200
    assert "0badc0de" not in lab.controller.text


def test_connections_are_limited_without_locking_out_a_valid_token(lab, admin):
    reconfigure(lab, "[limits]\nanonymous_connections = 4\nconnections_per_token = 2")
    viewer = Api(lab, lab.token("viewer"))
    with contextlib.ExitStack() as held:
        silent = [held.enter_context(socket.create_connection(lab.address.split(":"), 120)) for _ in range(8)]
        assert [connection.recv(1) for connection in silent[:4]] == [b""] * 4
        for _ in range(2):
            assert held.enter_context(contextlib.closing(viewer.send("GET", "me"))).getresponse().read()
        status, body = viewer("GET", "me")
        assert status == 503 and b"limit of 2 connections" in body
        assert admin("GET", "me")[0] == 200
    wait_until(lambda: viewer("GET", "me")[0] == 200)


def test_readers_that_never_read_stall_nothing(lab, muster, admin):
    lab.add_agent("a")
    data = os.urandom(8 << 20)
    one_test(muster, 'cp data "$MUSTER_ARTIFACTS"', data)
    lab.run().expect(0)
    with contextlib.ExitStack() as held:
        for _ in range(12):
            held.enter_context(contextlib.closing(admin.send("POST", "runs/1/artifacts/fetch", message(digest(data)))))
        checks_its_data(muster, b"other")
        lab.run().expect(0)


def test_a_slow_hook_holds_up_only_submissions(lab, muster, admin):
    hook = "echo >>entered; until test -e gate; do sleep 0.1; done"
    reconfigure(lab, f'[[hook]]\non = "submitted"\ncommand = ["/bin/sh", "-c", "{hook}"]\ntimeout = "30s"')
    waiting = [admin.send("POST", "runs", message(message("shop", "title"))) for _ in range(12)]
    wait_until(lambda: len(lines_of(lab.data / "entered")) == 8)
    lab.add_agent("a")
    assert json.loads(muster("runs", "--remote", "--json").expect(0).out) == []
    (lab.data / "gate").touch()
    assert [connection.getresponse().status for connection in waiting] == [200] * 12

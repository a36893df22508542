"""Which of the client's variables reach a test, and that secrets go nowhere else."""

import signal

import pytest
from far import Desk, plan_of
from harness import Lab, wait_until

SECRET = "made-up-4711-0815"
LEAKY = """import os, pathlib, pytest
@pytest.mark.parametrize("token", [os.environ["TOKEN"]])
def test_it(token):
    pathlib.Path(os.environ["MUSTER_ARTIFACTS"], "log.txt").write_text("sent " + token)
    assert os.environ["URL"] == "db://" + token == os.environ["FROM_SET_UP"]
    print("backwards", token[::-1])
    raise RuntimeError("refused " + token)
"""


@pytest.fixture
def desk(muster):
    return Desk(muster)


def test_a_token_is_not_stored_with_a_run(muster):
    muster.write("muster.toml", plan_of("true"))
    assert "--secret MUSTER_TOKEN" in muster.run("--env", "MUSTER_TOKEN=made-up").expect(2).err
    muster.write("muster.toml", plan_of("true", '[run]\npass_env = ["MUSTER_DATABASE"]'))
    assert "--secret MUSTER_DATABASE" in muster.run().expect(2).err


def test_only_listed_and_named_variables_travel(desk):
    shown = "echo $CI,$CI_JOB_TOKEN,$HANDED,$SET,$PASSED,$ABSENT,$OTHER; false"
    desk.write("muster.toml", plan_of(shown, '[run]\npass_env = ["PASSED", "ABSENT"]'))
    desk.add_agent()
    own = {"CI": "true", "CI_JOB_TOKEN": "t", "HANDED": "h", "PASSED": "p", "OTHER": "o"}
    assert "true,,h,a=b,p,,\n" in desk.run("--env", "HANDED", "--env", "SET=a=b", env=own).expect(1).text


def test_a_variable_that_cannot_be_handed_on_is_refused(muster):
    muster.write("muster.toml", plan_of("true"))
    for option in [("--env", "UNSET"), ("--secret", "UNSET"), ("--secret", "A=" + SECRET)]:
        result = muster.run(*option).expect(2)
        assert "set" in result.err and SECRET not in result.text


@pytest.mark.parametrize("remote", [False, True])
def test_a_secret_reaches_tests_and_is_neither_shown_nor_stored(desk, remote):
    desk.write("pytest.ini", "[pytest]\naddopts = -p no:cacheprovider")  # pytest would keep the test's name there.
    desk.write("test_it.py", LEAKY)
    desk.write("muster.toml", "[run]\nsetup_once = 'echo FROM_SET_UP=db://$TOKEN >$MUSTER_VALUES'")
    if remote:
        desk.add_agent()
    place = ["--remote"] if remote else []
    own = {"TOKEN": SECRET, "URL": "db://" + SECRET}
    result = desk.muster.run(*place, "--secret", "TOKEN", "--env", "URL", env=own).expect(1)
    assert result.outcomes == {"test_it.py::test_it[***TOKEN***]": "failed"}
    assert SECRET[::-1] in result.text and "refused ***TOKEN***" in result.text
    assert [file.read_text() for file in desk.repository.rglob("log.txt")] == ["sent ***TOKEN***"]

    rerun = ("runs", "rerun", "last", "--failed", *place)
    assert "--secret TOKEN" in desk.muster(*rerun, env=own).expect(2).err
    assert "refused ***TOKEN***" in desk.muster(*rerun, "--secret", "TOKEN", env=own).expect(1).text
    files = [file for file in desk.muster.folder.rglob("*") if file.is_file()]
    assert [file for file in files if SECRET.encode() in file.read_bytes()] == []


def test_the_client_supplies_its_secrets_to_a_restarted_controller(desk):
    desk.write("muster.toml", plan_of(f'test "$TOKEN" = {SECRET[:4]}"{SECRET[4:]}"', '[run]\nsecrets = ["TOKEN"]'))
    run = desk.lab.start_run("--wait", "2m", env={"TOKEN": SECRET})
    wait_until(lambda: "Sent" in run.text)
    desk.lab.controller.stop(signal.SIGKILL)
    desk.lab.start_controller()
    desk.add_agent()
    assert run.finish().expect(0).outcomes == {"it": "passed"}


@pytest.mark.slow
def test_a_detached_run_does_not_go_on_without_its_secrets(muster):
    lab = Lab(muster, settings='[leases]\ntime = "4s"')
    muster.write("muster.toml", plan_of("true"))
    run = muster("run", "--remote", "--detach", "--wait", "2m", "--secret", "TOKEN", env={"TOKEN": SECRET}).expect(0)
    lab.controller.stop(signal.SIGKILL)
    lab.start_controller()
    lab.add_agent("far")
    assert "no client supplied" in muster("runs", "watch", "--remote", run.out.strip()).expect(3).text

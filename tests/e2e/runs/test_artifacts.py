"""Files that tests leave, and files that are left for tests."""

import os
import shutil
import signal
import subprocess

import pytest
from cpp_programs import ScriptedProgram
from diagnosing import commands, files_of
from harness import need, wait_until


def test_thousands_of_artifacts_come_back(muster):
    muster.write("muster.toml", commands(a="cd $MUSTER_ARTIFACTS && seq 5000 | xargs touch"))
    assert len(muster.run().expect(0).tests["a"]["artifacts"]) == 5000


@pytest.mark.parametrize("framework", ["googletest", "catch2-2", "doctest"])
def test_the_tests_of_one_program_may_use_the_same_name(muster, scripted, framework):
    names = [f"Shop.Test{number}" for number in range(4)]
    if framework == "googletest":
        arguments = scripted(dict.fromkeys(names, "artifact log"))
    else:
        arguments = ScriptedProgram(framework).write(muster, dict.fromkeys(names, "save_in_MUSTER_ARTIFACTS"), None)
    # The fixtures do not spell the variable out, as a program that uses it would.
    with (muster.project / "suite").open("ab") as program:
        program.write(b"MUSTER_ARTIFACTS")
    result = muster.run(*arguments, "-j", 1).expect(0)
    logs = [files_of(result, name)["log"].read_text() for name in names]
    assert logs == (["content of log"] * 4 if framework == "googletest" else names)
    assert "own process" not in muster.run(*arguments, "--isolate", "source").expect(0).text


def test_artifacts_that_cannot_be_saved_leave_the_run_incomplete(muster):
    muster.write("muster.toml", commands(a="touch $MUSTER_ARTIFACTS/trace"))
    assert "not saved" in muster.run("--artifacts", "muster.toml/below").expect(3).text


def test_coverage_that_was_not_measured_leaves_the_run_incomplete(muster):
    muster.write("muster.toml", commands(a="true"))
    assert "nothing was measured" in muster.run("--collect", "coverage").expect(3).text


def test_overlapping_runs_share_their_deployment_items(muster):
    muster.write("config/app.ini", "blue")
    waits = "touch ../{0}-began; until test -e ../{0}-may-end; do sleep 0.01; done; cat settings/deep/app.ini"
    tests = commands(first=waits.format("first"), second=waits.format("second"))
    muster.write("muster.toml", "[[deploy]]\nfrom = 'config'\nto = 'settings/deep'\n" + tests)
    runs = {}
    for name in ["first", "second"]:
        runs[name] = muster.start_run("--filter", name)
        wait_until((muster.folder / f"{name}-began").exists)
    for name, run in runs.items():
        (muster.folder / f"{name}-may-end").touch()
        run.finish().expect(0)
    assert not (muster.project / "settings").exists()


def test_what_a_killed_run_deployed_is_not_there_for_the_next(muster):
    dropped = muster.write("config/dropped.ini", "")
    muster.write("config/kept.ini", "")
    items = "[[deploy]]\nfrom = 'config'\n"
    muster.write("muster.toml", items + commands(a="touch ../began; sleep 600"))
    killed = muster.start_run()
    wait_until((muster.folder / "began").exists)
    killed.stop(signal.SIGKILL)
    dropped.unlink()
    muster.write("muster.toml", items + commands(a="test -e kept.ini -a ! -e dropped.ini"))
    muster.run().expect(0)


def test_a_file_that_the_agent_cannot_remove_is_not_there_for_the_next_run(muster, lab):
    need(os.geteuid() == 0 and shutil.which("setpriv"), "run as root, with util-linux")
    # Without these rights root is an ordinary owner of files.
    muster.prefix = ["setpriv", "--bounding-set=-dac_override,-fowner", "--inh-caps=-dac_override,-fowner"]
    lab.add_agent("far")
    muster.prefix = []
    muster.write("muster.toml", commands(a="test ! -e out/result && mkdir out && touch out/result"))
    lab.run().expect(0)
    (left,) = (muster.folder / "agent-far/work").rglob("out")
    subprocess.run(["chown", "-R", "65534", left], check=True)
    lab.run().expect(0)
    assert len(list((muster.folder / "agent-far/work").rglob("result"))) == 2

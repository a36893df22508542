"""`muster run --failed`."""

import pytest
from far import Desk

TESTS = "import os\ndef test_sound(): pass\ndef test_{}(): assert {} == int(os.environ['WANTED'])\n"


@pytest.mark.parametrize("remote", [False, True])
def test_it_runs_the_last_failures_in_the_same_place_with_todays_files(muster, remote):
    desk = Desk(muster)
    desk.write("pytest.ini", "")
    desk.write("test_other.py", "def test_never(): assert False")
    desk.write("sub/test_it.py", TESTS.format("total", 0))
    if remote:
        desk.add_agent()
    assert "no run here yet" in muster.run("--failed").expect(2).err
    muster.run("sub/test_it.py", "--env", "WANTED=42", *(["--remote"] if remote else [])).expect(1)
    desk.write("sub/test_it.py", TESTS.format("total", "40 + 2"))
    result = muster.run("--failed", cwd=desk.repository / "sub").expect(0)
    assert result.outcomes == {"sub/test_it.py::test_total": "passed"}
    assert (result.tests["sub/test_it.py::test_total"]["agent"] == "far") == remote
    assert "no test of run" in muster.run("--failed").expect(4).err


def test_a_failure_that_was_renamed_does_not_pass_by_its_absence(muster):
    muster.write("pytest.ini", "")
    muster.write("test_it.py", TESTS.format("total", 0))
    muster.run("--env", "WANTED=42").expect(1)
    muster.write("test_it.py", TESTS.format("sum", 0))
    assert "no longer has" in muster.run("--failed").expect(3).text
    assert muster.run("--failed").expect(1).outcomes["test_it.py::test_sum"] == "failed"

"""A test on an agent finds the repository's files."""

from pathlib import Path

import pytest
from diagnosing import commands, files_of
from far import Desk, plan_of
from harness import wait_until


@pytest.fixture
def desk(muster):
    return Desk(muster)


def test_the_whole_repository_comes_but_not_what_git_ignores(desk):
    desk.write("data/prices.txt", "tea")
    desk.write(".gitignore", "private.txt")
    desk.write("private.txt", "")
    (desk.repository / "outwards").symlink_to(desk.muster.folder)
    desk.write("app/muster.toml", plan_of("grep tea ../data/prices.txt && ! ls -a .. | grep -x -e .git -e private.txt"))
    desk.add_agent()
    desk.run(cwd=desk.repository / "app").expect(0)


def test_a_link_out_of_a_commands_folder_is_refused(desk):
    desk.write("../cases/one.txt", "bad")
    (desk.repository / "cases").symlink_to("../cases")
    desk.write("muster.toml", plan_of("test -z $(grep -Rls bad cases)"))
    desk.add_agent()
    assert "leads out of the project" in desk.run().expect(2).err
    desk.run("--files", "cases").expect(1)


def test_a_linked_build_folder_is_not_refused(desk):
    desk.write("../output/check", "#!/bin/sh\n").chmod(0o755)
    (desk.repository / "build").symlink_to("../output")
    desk.write("muster.toml", '[[test]]\nname = "it"\ncommand = ["build/check"]\n')
    desk.add_agent()
    desk.run("--files", "build/check").expect(0)


def test_a_path_through_a_link_to_the_current_folder_works(desk):
    link = desk.folder / "shortcut"
    link.symlink_to(desk.repository)
    desk.write("muster.toml", plan_of("test -f $TOP/muster.toml -a -f $PLAN"))
    desk.add_agent()
    desk.run("--env", f"TOP={link}", "--env", f"PLAN={link}/muster.toml", cwd=link, env={"PWD": link}).expect(0)


def test_a_failure_for_want_of_the_repository_says_so(desk):
    desk.write("muster.toml", plan_of("git rev-parse --git-dir"))
    desk.add_agent()
    assert ".git is never shipped" in desk.run().expect(1).text


def test_a_failure_names_the_file_that_was_not_shipped(desk):
    desk.write(".gitignore", "big.bin")
    desk.write("big.bin", "")
    desk.write("muster.toml", plan_of("cd . && cat ./big.b?n ./big.bi'n'"))
    desk.add_agent()
    assert f"{desk.repository}/big.bin is on this machine but was not shipped" in desk.run().expect(1).text
    desk.run("--files", "big.bin").expect(0)


def test_new_screenshots_and_changed_snapshots_come_back(desk):
    for name in ("same", "changed"):
        desk.write(f"ui/__snapshots__/{name}.txt", "old")
    writes = "echo new >ui/__snapshots__/changed.txt; mkdir test-results; touch test-results/a.png other.tmp"
    desk.write("muster.toml", plan_of(writes))
    desk.add_agent()
    desk.run().expect(0)
    back = {file.name: file.read_text() for file in desk.repository.glob("muster-results/**/far-*/**/*.*")}
    assert back == {"changed.txt": "new\n", "a.png": ""}


def test_a_failed_test_gets_the_screenshots_that_it_wrote(desk):
    desk.write("muster.toml", plan_of("mkdir test-results; touch test-results/a.png; false"))
    desk.add_agent()
    assert list(files_of(desk.run().expect(1), "it")) == ["a.png"]


WRITERS = """import os, pathlib, pytest
def write(name, text, mode="w"):
    with pathlib.Path(os.environ["MUSTER_ARTIFACTS"], name).open(mode) as file:
        file.write(text)

@pytest.fixture(scope="class")
def shared():
    yield
    write("shared.txt", "")

@pytest.fixture(autouse=True)
def own(request):
    yield
    write("shot.txt", request.node.name + os.environ["MUSTER_ATTEMPT"])
    write("server.log", request.node.name, "a")

class TestFirst:
    def test_a(self, shared): pass
    def test_b(self): pass

def test_c(): assert os.environ["MUSTER_ATTEMPT"] == "2"
"""


def test_a_file_belongs_to_its_test_and_attempt(desk):
    desk.write("pytest.ini", "")
    desk.write("test_it.py", WRITERS)
    desk.add_agent()
    result = desk.run("--retries", 1).expect(0)
    files = {name[-1]: [Path(path) for path in test["artifacts"]] for name, test in result.tests.items()}
    shots = {name: sorted(file.read_text() for file in own if file.name == "shot.txt") for name, own in files.items()}
    assert shots == {"a": ["test_a1"], "b": ["test_b1"], "c": ["test_c1", "test_c2"]}
    assert {file.read_text() for file in files["c"] if file.parent.name == "attempt-2"} == {"test_c2", "test_c"}
    assert [name for name, own in files.items() for file in own if file.name == "shared.txt"] == ["b"]
    assert files_of(result)["server.log"].read_text() == "test_atest_btest_c"


def test_a_file_arrives_while_later_tests_still_run(desk):
    desk.write("pytest.ini", "")
    writes = "open(os.environ['MUSTER_ARTIFACTS'] + '/a.txt', 'w').close()"
    desk.write("test_it.py", f"import os, time\ndef test_a(): {writes}\ndef test_b(): time.sleep(600)")
    desk.add_agent()
    desk.lab.start_run().wait_for_text("Sent")
    wait_until(lambda: list(desk.repository.glob("muster-results/remote-1/*test_a/a.txt")))


def test_a_file_that_arrived_early_is_there_although_a_test_cleared_the_folder(muster):
    clears = "until rm muster-results/*/a/note; do sleep 0.01; done"
    muster.write("muster.toml", commands(a="echo kept >$MUSTER_ARTIFACTS/note", b=clears))
    assert files_of(muster.run("-j", 2).expect(0), "a")["note"].read_text() == "kept\n"

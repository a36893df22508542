"""A test on an agent finds the repository's files."""

import pytest
from far import Desk, plan_of


@pytest.fixture
def desk(muster):
    return Desk(muster)


def test_the_whole_repository_comes_but_not_what_git_ignores(desk):
    desk.write("data/prices.txt", "tea")
    desk.write(".gitignore", "private.txt")
    desk.write("private.txt", "")
    (desk.repository / "outwards").symlink_to(desk.muster.folder)
    desk.write("app/muster.toml", plan_of("grep tea ../data/prices.txt && ! ls ../.git && ! ls ../private.txt"))
    desk.add_agent()
    desk.run(cwd=desk.repository / "app").expect(0)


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

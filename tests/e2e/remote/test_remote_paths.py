"""A test on an agent finds the project at the path that it has on the desk, and never another copy."""

import os

import pytest
from far import Desk, plan_of
from harness import wait_until


@pytest.fixture
def desk(muster):
    return Desk(muster)


def reads_by_absolute_path(desk, data, more="true"):
    """The path is inside a file, where it cannot be rewritten."""
    desk.write("data.txt", data)
    desk.write("check.sh", f"test $(pwd -P) = {desk.repository} && grep good {desk.repository}/data.txt && {more}")
    desk.write("muster.toml", plan_of("sh check.sh"))


def old_copy(desk):
    return f"mkdir {desk.repository} && echo good | tee {desk.repository}/data.txt {desk.repository}/old.txt"


def test_the_project_hides_an_old_copy_at_its_path(desk):
    desk.add_agent(before=old_copy(desk))
    reads_by_absolute_path(desk, "good", "test ! -e old.txt")
    desk.run().expect(0)
    reads_by_absolute_path(desk, "bad")
    desk.run().expect(1)


def test_an_unprivileged_agent_has_the_paths_and_keeps_its_own_files(desk):
    reads_by_absolute_path(desk, "good", f"test -f {desk.folder}/neighbour && test $(id -u) != 0")
    desk.add_unprivileged_agent()
    desk.run().expect(0)


def test_two_runs_of_one_folder_each_see_their_own_files(desk):
    meeting = desk.muster.folder
    waits = f"touch {meeting}/began-$ME; until [ -e {meeting}/began-b ]; do sleep 0.02; done"
    desk.write("check.sh", f"{waits}; grep $ME {desk.repository}/data.txt")
    desk.write("muster.toml", plan_of("sh check.sh"))
    desk.add_agent(slots=2)
    runs = []
    for name in "ab":
        desk.write("data.txt", name)
        runs.append(desk.lab.start_run("--env", f"ME={name}"))
        wait_until((meeting / f"began-{name}").exists)
    assert [run.finish().code for run in runs] == [0, 0]


def test_an_agent_that_cannot_hide_an_old_copy_runs_nothing(desk):
    reads_by_absolute_path(desk, "bad")
    desk.add_agent_without_namespaces(before=old_copy(desk))
    result = desk.run().expect(3)
    assert "another copy of the project" in result.text and result.count("failed") == 0
    desk.write("muster.toml", plan_of(f"grep bad {desk.repository}/data.txt", "[run]\nsame_paths = false"))
    desk.run().expect(0)


def test_a_failure_about_sudo_names_the_setting_that_turns_the_namespace_off(desk):
    desk.write("check.sh", f"test $(pwd -P) != {desk.repository} || ! echo 'sudo: effective uid is not 0'")
    desk.write("muster.toml", plan_of("sh check.sh"))
    desk.add_agent()
    assert "same_paths = false" in desk.run().expect(1).text
    desk.write("muster.toml", plan_of("sh check.sh", "[run]\nsame_paths = false"))
    desk.run().expect(0)


@pytest.mark.parametrize("status_outside", [0, 1])
def test_a_test_that_does_without_sudo_counts_only_if_the_agent_has_no_rights(desk, status_outside):
    sudo = desk.muster.folder / "bin" / "sudo"
    sudo.parent.mkdir()
    sudo.write_text(f"#!/bin/sh\nexit {status_outside}\n")
    sudo.chmod(0o755)
    desk.write("muster.toml", plan_of("! sudo -n true 2>/dev/null"))
    desk.add_unprivileged_agent(PATH=f"{sudo.parent}:{os.environ['PATH']}")
    result = desk.run().expect(0 if status_outside else 3)
    assert ("same_paths = false" in result.text) == (result.outcomes["it"] == "not_run") == (status_outside == 0)


def test_scripts_run_outside_the_user_namespace_of_tests(desk):
    setup = '[run]\nsetup = "readlink /proc/self/ns/user /proc/$PPID/ns/user >user"'
    check = "test $(uniq user | wc -l) = 1 && ! readlink /proc/self/ns/user | grep -Ff user"
    desk.write("muster.toml", plan_of(check, setup))
    desk.add_unprivileged_agent()
    desk.run().expect(0)

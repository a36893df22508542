"""Whose run `last` is, and which history a run adds to."""

import json
import subprocess

from diagnosing import commands
from raw_api import Api


def repository(muster, name, origin=None, command="true"):
    folder = muster.write(f"{name}/muster.toml", commands(smoke=command)).parent
    subprocess.run(["git", "init", "-q", folder], check=True)
    if origin:
        subprocess.run(["git", "-C", folder, "remote", "add", "origin", origin], check=True)
    return folder


def runs_counted(place, folder):
    ranked = place.muster("tests", "slow", "--json", *place.flags, cwd=folder).expect(0).out
    return [test["runs"] for test in json.loads(ranked)]


def test_unrelated_folders_keep_separate_histories(muster, place):
    first, namesake, unused = (repository(muster, f"{parent}/app") for parent in "abc")
    plain = muster.write("plain/muster.toml", commands(smoke="true")).parent
    for folder in (first, namesake, namesake, plain):
        place.run(cwd=folder, slots=1).expect(0)
    assert [runs_counted(place, folder) for folder in (first, namesake, unused, plain)] == [[1], [2], [], [1]]
    assert sorted(runs_counted(place, muster.project)) == [1, 1, 2]


def test_clones_and_worktrees_share_a_project(muster):
    origins = ["git@host.invalid:acme/shop.git", "https://me:hunter2@host.invalid:8443/acme/shop/"]
    folders = [repository(muster, f"clone{number}", origin) for number, origin in enumerate(origins)]
    git = ["git", "-C", folders[0], "-c", "user.name=a", "-c", "user.email=a@host.invalid"]
    for words in (["add", "."], ["commit", "-qm", "First"], ["worktree", "add", "-q", "../tree"]):
        subprocess.run([*git, *words], check=True)
    for folder in [*folders, muster.project / "tree"]:
        assert muster.run(cwd=folder).expect(0).report["project"] == "acme/shop"


def test_a_repository_takes_over_the_history_of_the_default_project(muster, place):
    shop = repository(muster, "shop")
    place.run("--project", "default", cwd=shop, slots=1).expect(0)
    assert runs_counted(place, shop) == [1]
    place.run(cwd=shop, slots=1).expect(0)
    assert runs_counted(place, shop) == [2]


def test_last_is_the_run_that_was_started_here(muster, place):
    failing, passing = repository(muster, "failing", command="false"), repository(muster, "passing")
    place.run(cwd=failing, slots=1).expect(1)
    place.run(cwd=passing, slots=1).expect(0)
    for command in ("watch", "rerun"):
        muster("runs", command, "last", *place.flags, cwd=failing).expect(1)
        muster("runs", command, "last", *place.flags, cwd=passing).expect(0)


def test_last_is_never_another_user_s(muster, lab):
    lab.add_agent("agent")
    muster.write("muster.toml", commands(smoke="true"))
    lab.run().expect(0)
    other = {"MUSTER_TOKEN": lab.token("user", "--name", "other")}
    assert "you have no runs" in muster("runs", "watch", "last", "--remote", env=other).expect(2).err
    lab.run(env=other).expect(0)
    assert json.loads(Api(lab, muster.env["MUSTER_TOKEN"])("GET", "runs/last")[1])["id"] == 1

"""Runs say what they tested, and can be found by that."""

import json
import subprocess

import pytest
from lab_files import one_test
from scripted import numbered

from web import scenario

CI_MARKERS = ("GITHUB_ACTIONS", "GITLAB_CI", "TF_BUILD", "JENKINS_URL", "BUILDKITE", "CIRCLECI", "TEAMCITY_VERSION")
GITHUB = {
    "GITHUB_ACTIONS": "true",
    "GITHUB_SHA": "abc",
    "GITHUB_REF": "refs/pull/7/merge",
    "GITHUB_HEAD_REF": "fix/total",
    "GITHUB_SERVER_URL": "https://github.example",
    "GITHUB_REPOSITORY": "acme/shop",
    "GITHUB_RUN_ID": "9",
}
GITHUB_URL = "https://github.example/acme/shop/actions/runs/9"


@pytest.fixture(autouse=True)
def outside_ci(muster):
    for name in CI_MARKERS:
        muster.env.pop(name, None)


def git(muster, *arguments):
    command = ["git", "-c", "user.name=Ann", "-c", "user.email=ann@example.org", *arguments]
    return subprocess.check_output(command, cwd=muster.project, text=True).strip()


def commit(muster):
    if not (muster.project / ".git").exists():
        git(muster, "init", "--quiet", "--initial-branch", "main")
    git(muster, "add", "--all")
    git(muster, "commit", "--quiet", "--allow-empty", "--message", "A change")
    return git(muster, "rev-parse", "HEAD")


def test_a_run_knows_its_checkout_and_is_found_by_its_labels(place, muster):
    def found(*labels):
        options = [word for label in labels for word in ("--label", label)]
        return json.loads(muster("runs", "list", "--json", *place.flags, *options).expect(0).out)

    one_test(muster, "true")
    head = commit(muster)
    muster.write("untracked", "")
    first = place.run("--label", "why=a=b & c,d", slots=1).expect(0).report["labels"]
    assert first == {"commit": head, "branch": "main", "dirty": "false", "why": "a=b & c,d"}
    git(muster, "switch", "--quiet", "--create", "fix/café")
    muster.write("data", "changed")
    second = place.run(slots=1).expect(0).report["labels"]
    assert second == {"commit": head, "branch": "fix/café", "dirty": "true"}

    assert [run["labels"] for run in found(f"commit={head}")] == [second, first]
    assert [run["id"] for run in found("why=a=b & c,d")] == [1]
    assert [run["id"] for run in found(f"commit={head}", "branch=fix/café")] == [2]
    assert found("branch=main", "dirty=true") == []


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, {}),
        (GITHUB, {"commit": "abc", "branch": "fix/total", "ci_url": GITHUB_URL}),
        ({**GITHUB, "GITHUB_HEAD_REF": "main"}, {"commit": "abc", "branch": "request/main", "ci_url": GITHUB_URL}),
        ({**GITHUB, "GITHUB_HEAD_REF": "", "GITHUB_REF": "refs/tags/v1", "GITHUB_RUN_ID": ""}, {"commit": "abc"}),
        (
            {"GITLAB_CI": "true", "CI_COMMIT_SHA": "abc", "CI_COMMIT_BRANCH": "main", "CI_JOB_URL": "https://ci/1"},
            {"commit": "abc", "branch": "main", "ci_url": "https://ci/1"},
        ),
        ({"TF_BUILD": "True", "BUILD_SOURCEBRANCH": "refs/heads/a/b"}, {"branch": "a/b"}),
        ({"JENKINS_URL": "https://ci", "GIT_BRANCH": "origin/main", "GIT_COMMIT": "a\nb"}, {"branch": "main"}),
    ],
)
def test_a_ci_service_fills_in_what_git_cannot(muster, variables, expected):
    one_test(muster, "true")
    muster.write(".git/HEAD", "damaged")
    assert muster.run(env=variables).expect(0).report["labels"] == expected


def test_a_given_label_outranks_git_which_outranks_the_ci_service(muster):
    one_test(muster, "true")
    head = commit(muster)
    git(muster, "switch", "--quiet", "--detach")
    labels = muster.run("--label", "dirty=unknown", env=GITHUB).expect(0).report["labels"]
    assert labels == {"commit": head, "branch": "fix/total", "dirty": "unknown", "ci_url": GITHUB_URL}


def test_a_rerun_names_the_commit_whose_files_it_ran(place, muster):
    one_test(muster, "true")
    old = commit(muster)
    place.run("--label", "why=nightly", slots=1).expect(0)
    new = commit(muster)
    labels = muster.run("1", *place.flags, command=("runs", "rerun")).expect(0).report["labels"]
    assert (labels["commit"], labels["why"]) == (old if place.lab else new, "nightly")


def test_a_load_run_has_labels(muster, load, site):
    head = commit(muster)
    load(scenario(site.url), "--label", "size=small").expect(0)
    labels = json.loads(muster("runs", "show", "1", "--json").expect(0).out)["labels"]
    assert (labels["commit"], labels["size"]) == (head, "small")


@pytest.mark.parametrize(
    ("labels", "complaint"),
    [
        (["nightly"], "write NAME=VALUE"),
        (["why="], "has no value"),
        (["a b=c"], "cannot be the name"),
        (["a=" + "x" * 501], "up to 500 bytes"),
        (["a=1", "a=2"], "two values"),
    ],
)
def test_a_bad_label_is_refused(muster, labels, complaint):
    one_test(muster, "true")
    options = [word for label in labels for word in ("--label", label)]
    for command in (["run"], ["runs", "list"]):
        assert complaint in muster(*command, *options).expect(2).err


def test_shards_of_different_commits_do_not_merge(muster, scripted):
    suite = scripted(numbered(4))

    def shard(index):
        report = muster.folder / f"shard-{len(muster.started)}.json"
        muster("run", *suite, "--shard", f"{index}/2", "--label", f"job={index}", "--report", report).expect(0)
        return report

    old = commit(muster)
    first, second = shard(1), shard(2)
    merged = muster.run(first, second, command=("merge",)).expect(0).report
    assert merged["labels"] == {"commit": old, "branch": "main", "dirty": "false"}
    new = commit(muster)
    refusal = muster("merge", first, shard(2)).expect(1).text
    assert "different commits" in refusal and old in refusal and new in refusal

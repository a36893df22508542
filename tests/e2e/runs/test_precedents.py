"""What earlier runs say of a failure, and quarantines that outlast a run."""

import json
import subprocess
import time

import pytest
from harness import wait_until
from raw_api import Api
from stores import Sql
from subjects.junit import PYTEST, plan

NAMES = ("Old", "Fresh", "Wobbly", "wobbly")
PLAN = "".join(f'[[test]]\nname = "{name}"\ncommand = "! echo $FAIL | grep -qw {name}"\n' for name in NAMES)


def histories(output: str) -> dict[str, str]:
    """The line of history that follows each failure in the summary."""
    found, name = {}, ""
    for words in map(str.split, output.split("----------")[1].splitlines()):
        if words[:1] == ["FAIL"]:
            name = next(word for word in words if word in NAMES)
        elif words[:1] == ["history"]:
            found[name] = " ".join(words[1:])
    return found


@pytest.fixture
def run(muster, place):
    muster.write("muster.toml", PLAN)

    def at(branch: str, commit: str, failing: str, *more: str, **options):
        labels = ["--label", f"branch={branch}", "--label", f"commit={commit}"]
        result = place.run(*labels, "--env", f"FAIL={failing}", *more, **options)
        Sql.of(place).wait_for_results()
        return result

    return at


def test_a_failure_is_compared_with_its_branch_and_with_main(muster, run):
    assert histories(run("main", "aaa", "Wobbly").out) == {}
    run("main", "aaa", "none")
    assert histories(run("main", "bbb", "Old").out) == {
        "Old": "New on main: it last passed at commit aaa (run 2). It flaked in 0 of 2 earlier runs."
    }
    run("main", "ccc", "Old")
    run("main", "ccc", "Old Fresh", "--label", "dirty=true")
    run("fix", "ddd", "Old Fresh")
    summary = muster.folder / "summary.md"
    last = run("fix", "eee", "Old Fresh Wobbly", env={"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": summary})
    failed_on_fix = "It has failed on fix at least since commit ddd (run 6). It flaked in 0 of 6 earlier runs."
    passes_on_main = "New on fix: it passes on main, at commit ccc (run 4)."
    assert histories(last.out) == {
        "Old": f"It fails on main too, since commit bbb (run 3). {failed_on_fix}",
        "Fresh": f"{passes_on_main} {failed_on_fix}",
        "Wobbly": f"{passes_on_main} It last passed on fix at commit ddd (run 6). It flaked in 1 of 6 earlier runs.",
    }
    assert all(text in summary.read_text() for text in histories(last.out).values())


def test_uncommitted_changes_are_not_taken_for_the_branch(run):
    changed = ("--label", "dirty=true")
    run("main", "aaa", "none")
    run("main", "bbb", "Old")
    assert histories(run("main", "bbb", "Old Fresh", *changed).out) == {
        "Old": "It fails on main too, since commit bbb (run 2). It flaked in 0 of 2 earlier runs.",
        "Fresh": "New with these changes: it passes on main, at commit bbb (run 2). It flaked in 0 of 2 earlier runs.",
    }
    run("main", "bbb", "none", *changed)
    assert histories(run("main", "ccc", "Old").out) == {
        "Old": "It has failed on main since commit bbb (run 2). It flaked in 0 of 4 earlier runs."
    }


def test_an_old_commit_is_neither_called_new_nor_taken_for_main(run):
    run("main", "aaa", "Old")
    run("main", "bbb", "none")
    known = "It already failed at commit aaa (run 1). It "
    assert histories(run("main", "aaa", "Old").out)["Old"].startswith(known + "last passed at commit bbb (run 2).")
    passes = "passes on main, at commit bbb (run 2)."
    assert histories(run("main", "aaa", "Old", "--label", "dirty=true").out)["Old"].startswith(known + passes)
    assert histories(run("fix", "ccc", "Old").out)["Old"].startswith(f"New on fix: it {passes}")


def test_a_failure_at_a_commit_that_passed_is_not_called_new(run):
    run("main", "aaa", "none")
    assert histories(run("main", "aaa", "Wobbly").out) == {
        "Wobbly": "It passed at this same commit in run 1. It flaked in 0 of 1 earlier run."
    }


def test_a_test_of_another_source_is_not_said_never_to_have_run(muster, run):
    run("main", "aaa", "none")
    muster.write("other.toml", PLAN)
    assert histories(run("fix", "bbb", "Old", "other.toml").out) == {
        "Old": 'It has not run on main under the source "other.toml".'
    }


def test_a_local_failure_is_compared_with_runs_that_left_their_rows_for_later(muster):
    muster.write("muster.toml", PLAN)
    muster.run("--env", "FAIL=none").expect(0)
    sql = Sql(muster.folder / "home" / "local")
    sql("DELETE FROM results")
    sql("UPDATE runs SET results_state = 'pending'")
    assert histories(muster.run("--env", "FAIL=Old").expect(1).out) == {
        "Old": "New here: it last passed in run 1. It flaked in 0 of 1 earlier run."
    }


def test_the_ci_summary_names_a_forgiven_failure_that_has_no_history(muster):
    muster.write("muster.toml", PLAN)
    summary = muster.folder / "summary.md"
    in_ci = {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": summary}
    muster.run("--env", "FAIL=Old", "--quarantine", "Name=Old", env=in_ci).expect(0)
    assert "Old failed in quarantine." in summary.read_text()


@pytest.fixture
def quarantine(muster, lab):
    muster.write("muster.toml", PLAN)

    def add(token: str = muster.env["MUSTER_TOKEN"], **changes: str) -> int:
        asked = {
            "project": "shop",
            "source": "muster.toml",
            "name": "Wobbly",
            "reason": "a race",
            "last_day": "2999-01-01",
        }
        return Api(lab, token)("POST", "quarantines", json.dumps(asked | changes))[0]

    return add


def test_a_quarantine_forgives_one_test_of_one_project_until_its_end(muster, lab, quarantine):
    lab.add_agents(1)
    assert quarantine(lab.token("user", "--name", "ann")) == 200
    summary = muster.folder / "summary.md"
    in_ci = {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": summary}
    forgiven = lab.run("--project", "shop", "--env", "FAIL=Wobbly", env=in_ci).expect(0)
    assert [name for name, test in forgiven.tests.items() if test.get("quarantined")] == ["Wobbly"]
    for text in (forgiven.out, summary.read_text()):
        assert "Quarantined by ann until 2999-01-01 (a race)." in text
    lab.run("--project", "shop", "--env", "FAIL=wobbly").expect(1)
    lab.run("--project", "bank", "--env", "FAIL=Wobbly").expect(1)

    Sql(lab.data, lab.database)("UPDATE quarantines SET last_day = '2020-01-01'")
    muster("runs", "rerun", "--remote", "1").expect(1)
    assert "quarantined Wobbly" in muster("audit").expect(0).out


def test_shards_merge_although_a_quarantine_began_between_them(muster, lab, quarantine):
    lab.add_agents(1)
    for shard in (1, 2):
        lab.run("--project", "shop", "--shard", f"{shard}/2", "--report", f"{shard}.json").expect(0)
        assert quarantine() == 200
    muster("merge", "1.json", "2.json").expect(0)


def test_a_quarantine_needs_a_reason_an_end_and_a_token_for_its_project(lab, quarantine):
    assert quarantine(reason=" ") == 400
    assert {quarantine(last_day=day) for day in ("", "2020-01-01", "2999-02-30", "soon", "29999-1-01")} == {400}
    assert quarantine(lab.token("user", "--project", "bank")) == 403


def test_a_case_is_quarantined_without_its_siblings(muster, lab, quarantine):
    rows = "import os\ndef test_a(): assert os.environ['FAIL'] != 'a'\ndef test_b(): assert os.environ['FAIL'] != 'b'"
    muster.write("test_rows.py", rows)
    muster.write("muster.toml", plan(PYTEST, "test_*.py"))
    lab.add_agents(1)
    run = ("--project", "shop", "--env")
    (failed,) = (test for test in lab.run(*run, "FAIL=a").expect(1).report["tests"] if test["outcome"] == "failed")
    assert failed["parent"] and quarantine(source=failed["source"], name=failed["name"]) == 200
    assert "Quarantined by" in lab.run(*run, "FAIL=a").expect(0).out
    lab.run(*run, "FAIL=b").expect(1)


def test_a_quarantine_leaves_out_a_namesake_in_another_folder_of_the_repository(muster, lab, quarantine):
    for folder in ("api", "web"):
        muster.write(f"{folder}/muster.toml", PLAN)
    subprocess.run(["git", "init", "-q"], cwd=muster.project, check=True)
    lab.add_agents(1)

    def run(folder, failing):
        return lab.run(f"{folder}/muster.toml", "--project", "shop", "--env", f"FAIL={failing}")

    assert run("api", "Wobbly").expect(1).report["labels"]["folder"] == "api"
    run("web", "none").expect(0)
    wait_until(
        lambda: json.loads(
            Api(lab, muster.env["MUSTER_TOKEN"])("GET", f"periods?from={time.time():.0f}&days=1&count=1")[1]
        )["complete"]
    )
    assert quarantine() == 200
    assert "Quarantined by" in run("api", "Wobbly").expect(0).out
    text = run("web", "Wobbly").expect(1).out
    assert "Quarantined by" not in text and "of 1 earlier run" in text

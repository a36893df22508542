"""Results are rows that SQL can query, under ids that never change."""

import hashlib
import json
import re
import shutil

from harness import ROOT
from raw_api import Api
from scripted import numbered
from stores import Sql

TESTS = {"Cart.Adds": "", "Cart.Breaks": "fail no total", "Cart.Wavers": "fail_first", "Cart.Waits": "skip later"}


def test_the_rows_say_what_the_report_says(place, scripted):
    sizes = ["--matrix", "size=s,m", "--env-only", "size"]
    report = place.run(*scripted(TESTS), "--retries", "1", *sizes, slots=1).expect(1).report
    sql = Sql.of(place)
    if place.lab:
        sql.wait_for_results()
    rows = sql(
        "SELECT id, source, name, configuration, outcome, attempts, agent FROM results JOIN tests ON id = test "
        "WHERE run = 1 ORDER BY position"
    )
    assert len(rows) == 8 and rows == [
        "{id}|{source}|{name}|size={configuration[size]}|{outcome}|{attempts}|{agent}".format(**test)
        for test in report["tests"]
    ]
    assert sql("SELECT count(*) FROM results WHERE outcome = 'failed' AND message LIKE '%no total%'") == ["2"]
    retried = "SELECT DISTINCT name, attempt, outcome FROM attempts JOIN tests ON id = test ORDER BY 1, 2"
    assert sql(retried) == [
        "Cart.Breaks|1|failed",
        "Cart.Breaks|2|failed",
        "Cart.Wavers|1|failed",
        "Cart.Wavers|2|passed",
    ]


def test_the_manuals_queries_work(place, scripted):
    labels = ["--label", "branch=main", "--label", "commit=abc"]
    place.run(*scripted(TESTS), "--retries", "1", *labels, slots=1).expect(1)
    sql = Sql.of(place)
    sql.wait_for_results()
    failed, followed, flaky = map(
        sql, re.findall("```sql\n(.*?)```", (ROOT / "docs/administration/sql.md").read_text(), re.DOTALL)
    )
    assert failed[0].startswith("Cart.Breaks|failed|")
    assert (followed, flaky) == (["1|abc|passed"], ["Cart.Wavers|1"])


def test_an_id_is_the_same_in_every_checkout(muster, scripted):
    scripted({"Cart.Adds": ""})
    other = shutil.copytree(muster.project, muster.folder / "elsewhere")
    ids = {muster.run("suite", cwd=folder).expect(0).tests["Cart.Adds"]["id"] for folder in (muster.project, other)}
    assert ids == {hashlib.sha256(b"suite\0Cart.Adds").hexdigest()[:16]}


def test_runs_that_were_left_pending_get_their_rows_on_request(muster, scripted):
    muster.run(*scripted(numbered(3))).expect(0)
    sql = Sql(muster.folder / "home" / "local")
    sql("DELETE FROM results WHERE position > 0")
    sql("UPDATE runs SET results_state = 'pending'")
    assert "1 run" in muster("runs", "index").expect(0).out
    assert sql("SELECT results_state, count(*) FROM runs JOIN results ON run = id") == ["complete|3"]


def test_the_api_finds_each_attempt_of_a_test(lab, muster, scripted):
    lab.add_agents(1)
    for project in ("shop", "other", "shop"):
        lab.run(*scripted({"S.First": "", "S.Wavers": "fail_first"}), "--retries", "1", "--project", project).expect(0)
    Sql(lab.data, lab.database).wait_for_results()
    reply = Api(lab, muster.env["MUSTER_TOKEN"])("GET", "results?project=shop&source=suite&name=S.Wavers")
    found = json.loads(reply[1])
    attempts = [(result["run"], result["outcome"]) for result in found["results"]]
    assert found["complete"] and attempts == [(3, "passed"), (3, "failed"), (1, "passed"), (1, "failed")]

"""The figures that the dashboard shows, against runs whose truth is known."""

import json
from typing import Any

import pytest
from raw_api import Api
from stores import Sql

SLOW_SESSION = """
import time, pytest

@pytest.fixture(scope="session", autouse=True)
def database():
    time.sleep(2)

@pytest.mark.parametrize("number", range(8))
def test_it(number):
    time.sleep(0.3)
"""


def get(lab, path: str) -> Any:
    status, body = Api(lab, lab.muster.env["MUSTER_TOKEN"])("GET", path)
    assert status == 200, body
    return json.loads(body)


def predicted(lab, run: int) -> dict[int, float]:
    prediction = get(lab, f"runs/{run}/prediction")
    assert not prediction["why_none"]
    return {size["count"]: size["duration_s"] for size in prediction["sizes"]}


def commands(tests: dict[str, str], more: str = "") -> str:
    return "".join(f'[[test]]\nname = "{name}"\ncommand = "{command}"\n{more}\n' for name, command in tests.items())


def test_a_session_fixture_is_predicted_for_every_agent(muster, lab):
    muster.write("test_shop.py", SLOW_SESSION)
    lab.add_agents(1)
    report = lab.run("test_shop.py").expect(0).report
    sizes = predicted(lab, 1)
    assert sizes[1] == pytest.approx(report["duration_s"], rel=0.1)
    # Four agents share the tests' 2.4 s, and each pays for all the rest.
    testing_s = sum(test["duration_s"] for test in report["tests"])
    assert sizes[4] == pytest.approx(report["duration_s"] - testing_s * 3 / 4, rel=0.2)

    fixture = max((phase for phase in report["phases"] if phase["kind"] == "fixture"), key=lambda it: it["duration_s"])
    assert min(test["started_at"] for test in report["tests"]) >= fixture["started_at"] + fixture["duration_s"] - 0.001


@pytest.mark.parametrize(("lock", "time_of_all"), [("", max), ('lock = "db"', sum)])
def test_a_prediction_keeps_to_scripts_and_locks(muster, lab, lock, time_of_all):
    # There is no prediction if the gaps between tests come to a tenth of the run, so it must not be brief.
    muster.write("muster.toml", '[run]\nsetup = "sleep 1.5"\n' + commands(dict.fromkeys("abcd", "sleep 0.9"), lock))
    lab.add_agents(1)
    report = lab.run().expect(0).report
    times_s = [test["duration_s"] for test in report["tests"]]
    saved_s = sum(times_s) - time_of_all(times_s)
    assert predicted(lab, 1)[4] == pytest.approx(report["duration_s"] - saved_s, rel=0.2)


def test_a_run_that_stopped_early_has_no_prediction(muster, lab):
    # Only the first test ends by itself, however late the controller stops the run.
    fails_once = f"mkdir {muster.folder}/failed || exec sleep 600; false"
    muster.write("muster.toml", commands(dict.fromkeys("abcd", fails_once)))
    lab.add_agents(1)
    lab.run("--fail-fast").expect(1)
    prediction = get(lab, "runs/1/prediction")
    assert not prediction["sizes"] and "did not run" in prediction["why_none"]


@pytest.mark.parametrize("option", ["--every-agent", "--require=name=agent-1"])
def test_a_run_on_particular_agents_has_no_prediction(muster, lab, option):
    muster.write("muster.toml", commands(dict.fromkeys("ab", "true")))
    lab.add_agents(1)
    lab.run(option).expect(0)
    assert "particular agents" in get(lab, "runs/1/prediction")["why_none"]


def test_rankings_are_of_measured_times_and_counted_runs(muster, lab):
    muster.write("muster.toml", commands({"Uneven": "true", "Grows": "true", "Wobbles_1": "test $RUN -gt 7"}))
    lab.add_agents(1)
    for run in range(1, 21):
        lab.run("--project", "shop", "--env", f"RUN={run}", *(["--quarantine", "Wobbles"] if run == 1 else []))
    sql = Sql(lab.data, lab.database)
    sql.wait_for_results()
    for name, time in {"Uneven": "CASE WHEN run = 20 THEN 3 ELSE 1 END", "Grows": "run / 10.0", "Wobbles_1": 0}.items():
        sql(f"UPDATE results SET duration_s = {time} WHERE test IN (SELECT id FROM tests WHERE name = '{name}')")

    def figures(tests: list[dict[str, Any]], *keys: str) -> list[list[Any]]:
        return [[test["name"], *(round(test[key], 3) for key in keys)] for test in tests]

    found = get(lab, "rankings?project=shop")
    assert figures(found["failing"], "failed_runs", "red_runs", "runs") == [["Wobbles_1", 7, 6, 20]]
    assert figures(found["costly"], "total_s", "mean_s", "longest_s") == [
        ["Uneven", 22, 1.1, 3],
        ["Grows", 21, 1.05, 2],
    ]
    assert figures(found["slower"], "before_s", "now_s") == [["Grows", 0.3, 1.8]]
    for search, names in {
        "q=EVEN%20un": ["Uneven"],
        "q=_": ["Wobbles_1"],
        "q=%25": [],
        "q=even&project=other": [],
    }.items():
        assert [test["name"] for test in get(lab, f"tests?{search}")["tests"]] == names

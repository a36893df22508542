"""Fixed slices on agents, and shards across CI jobs."""

import json
from collections import Counter

import pytest
from scripted import numbered


def shares(result):
    return Counter(test["agent"] for test in result.report["tests"])


def test_count_follows_the_weights(lab, scripted):
    lab.add_agent("large", "--weight", "100")
    lab.add_agent("small", "--weight", "50")
    assert shares(lab.run(*scripted(numbered(90)), "--slice", "count").expect(0)) == {"large": 60, "small": 30}


def test_buckets_are_of_100(lab, scripted):
    lab.add_agents(3)
    result = lab.run(*scripted(numbered(250, "sleep 2")), "--slice", "bucket").expect(0)
    assert sorted(shares(result).values()) == [50, 100, 100]


def test_a_dry_run_shows_slices_by_time(lab, muster, scripted):
    lab.add_agents(2)
    tests = {"S.Long": "", **numbered(6)}
    times = [{"name": name, "outcome": "passed", "duration_s": 6 if name == "S.Long" else 1} for name in tests]
    options = [
        *scripted(tests),
        "--slice",
        "time",
        "--timings",
        muster.write("times.json", json.dumps({"tests": times})),
    ]
    out = muster("run", "--remote", *options, "--dry-run").expect(0).out
    assert "1 test on agent-1" in out and "6 tests on agent-2" in out and "Predicted" in out
    assert scripted.starts() == {}
    assert shares(lab.run(*options).expect(0)) == {"agent-1": 1, "agent-2": 6}


def test_assembly_keeps_a_source_in_one_process(place, scripted):
    place.run(*scripted({**numbered(20, prefix="A.Test"), **numbered(20)}), "--slice", "assembly", slots=3).expect(0)
    assert len({event.pid for event in scripted.events()}) == 1


@pytest.fixture
def shards(muster, scripted):
    suite = scripted({**numbered(10), "S.Slow": "sleep 300"})
    for index in (1, 2, 3):
        muster("run", *suite, "--shard", f"{index}/3", "--report", f"{index}.json").expect(0)
    return suite


def test_shards_cover_each_test_once_and_merge(muster, scripted, shards):
    assert list(scripted.starts().values()) == [1] * 11
    merged = muster.run("1.json", "2.json", "3.json", "--report", "all.xml", command=("merge",)).expect(0)
    assert merged.count("passed") == 11
    assert (muster.project / "all.xml").read_text().count("<testcase") == 11


def test_merge_fails_on_a_missing_doubled_or_foreign_shard(muster, shards):
    assert "shard 2 of 3 is missing" in muster("merge", "1.json", "3.json").expect(1).out
    assert "shard 3 of 3 is doubled" in muster("merge", "1.json", "2.json", "3.json", "3.json").expect(1).out
    muster("run", *shards, "--shard", "2/3", "--filter", "Suite", "--report", "2.json").expect(0)
    assert "shards of different runs" in muster("merge", "1.json", "2.json", "3.json").expect(1).out
    assert "not a JSON report" in muster("merge", muster.write("other.json", "{}")).expect(2).err


@pytest.mark.parametrize("report", ["t.json", "t.xml", "t.trx"])
def test_only_timings_change_a_split(muster, scripted, report):
    suite = scripted({**numbered(10), "S.Slow": "sleep 300"})
    before = muster("list", *suite, "--shard", "1/3").out
    muster("run", *suite, "--report", report).expect(0)
    assert muster("list", *suite, "--shard", "1/3").out == before
    assert muster("list", *suite, "--shard", "1/3", "--timings", report).out == "S.Slow\n"


def test_an_empty_shard_passes_and_runs_nothing(muster, scripted):
    assert muster.run(*scripted({"S.Only": "fail"}), "--shard", "2/2").expect(0).tests == {}


@pytest.mark.parametrize(
    "variables",
    [
        {"SYSTEM_JOBPOSITIONINPHASE": 2, "SYSTEM_TOTALJOBSINPHASE": 3},
        {"GITLAB_CI": "true", "CI_NODE_INDEX": 2, "CI_NODE_TOTAL": 3},
        {"SYSTEM_JOBPOSITIONINPHASE": 2, "SYSTEM_TOTALJOBSINPHASE": 3, "SYSTEM_PARALLELEXECUTIONTYPE": "MultiMachine"},
        {"GITLAB_CI": "true", "CI_NODE_INDEX": 2, "CI_NODE_TOTAL": 3, "CI_JOB_NAME": "test 2/3"},
        {"CIRCLE_NODE_INDEX": 1, "CIRCLE_NODE_TOTAL": 3},
        {"BUILDKITE_PARALLEL_JOB": 1, "BUILDKITE_PARALLEL_JOB_COUNT": 3},
    ],
)
def test_the_ci_service_can_name_the_shard(muster, scripted, variables):
    listed = json.loads(
        muster("list", *scripted(numbered(9)), "--shard", "auto", "--json", env=variables).expect(0).out
    )
    assert (listed["shard"]["index"], listed["shard"]["count"], len(listed["tests"])) == (2, 3, 3)


@pytest.mark.parametrize(
    "variables",
    [
        {
            "SYSTEM_JOBPOSITIONINPHASE": 2,
            "SYSTEM_TOTALJOBSINPHASE": 3,
            "SYSTEM_PARALLELEXECUTIONTYPE": "MultiConfiguration",
        },
        {"GITLAB_CI": "true", "CI_NODE_INDEX": 2, "CI_NODE_TOTAL": 3, "CI_JOB_NAME": "test: [linux, 3.12]"},
    ],
)
def test_a_job_of_a_matrix_is_no_shard(muster, scripted, variables):
    assert "job of a matrix" in muster.run(*scripted(numbered(3)), "--shard", "auto", env=variables).expect(2).err

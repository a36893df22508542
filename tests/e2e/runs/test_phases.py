"""Where a run's time goes outside its tests. Each step here sleeps for a time of its own, which its phase must show."""

import json

import pytest
from harness import compile_cpp

PLAN = """[run]
setup = "sleep 0.3"
cleanup = "sleep 0.2"

[[suite]]
name = "shop"
target = "{target}"
"""

PYTHON = """
import time, pytest
time.sleep(0.4)

@pytest.fixture(scope="module")
def database():
    time.sleep(0.5)
    yield
    time.sleep(0.6)

def test_a(database): pass
def test_b(database): pass
"""

GOOGLETEST = """
#include <gtest/gtest.h>
#include <unistd.h>

struct Shop : testing::Test {
  static void SetUpTestSuite() { usleep(500'000); }
};
TEST_F(Shop, A) {}

int main(int argc, char** argv) {
  usleep(400'000);
  testing::InitGoogleTest(&argc, argv);
  const int status = RUN_ALL_TESTS();
  if (!testing::GTEST_FLAG(list_tests)) usleep(600'000);
  return status;
}
"""


def longest(report, kind, source):
    found = [phase for phase in report["phases"] if (phase["kind"], phase["source"]) == (kind, source)]
    return max(found, key=lambda phase: phase["duration_s"])


def end_of(phase):
    return phase["started_at"] + phase["duration_s"]


def check_in_order(report, *expected):
    """No phase is shorter than its sleep, and none is so long that it reaches into the next."""
    phases = [longest(report, kind, source) for kind, source, _ in expected]
    for phase, (_, source, slept_s) in zip(phases, expected, strict=True):
        # A host is heard a little late, which may move time from one phase to its neighbour.
        assert phase["duration_s"] >= slept_s * 0.7, phase
        assert (phase["agent"], phase["slot"]) == (report["tests"][0]["agent"], 0 if source else None)
    for earlier, later in zip(phases, phases[1:], strict=False):
        assert end_of(earlier) <= later["started_at"] + 0.02, (earlier, later)


def test_pytest_s_phases(muster, place):
    """With one slot the process that lists the tests runs them too, so a host's start may be too short to record."""
    muster.write("test_shop.py", PYTHON)
    muster.write("muster.toml", PLAN.format(target="test_shop.py"))
    check_in_order(
        place.run(slots=1).expect(0).report,
        ("set_up", "", 0.3),
        ("listing", "shop", 0.4),
        ("fixture", "shop", 0.5),
        ("tear_down", "shop", 0.6),
        ("tear_down", "", 0.2),
    )


@pytest.mark.slow
def test_a_program_s_phases(muster):
    compile_cpp(muster.write("shop.cpp", GOOGLETEST), muster.project / "shop", "-lgtest")
    muster.write("muster.toml", PLAN.format(target="shop"))
    check_in_order(
        muster.run("-j1").expect(0).report,
        ("set_up", "", 0.3),
        ("listing", "shop", 0.4),
        ("host_start", "shop", 0.4),
        ("fixture", "shop", 0.5),
        ("tear_down", "shop", 0.6),
        ("tear_down", "", 0.2),
    )


def test_queueing_and_shipping_are_stored(muster, lab):
    muster.write("check.sh", "#!/bin/sh\n", executable=True)
    muster.write("muster.toml", '[[test]]\nname = "a"\ncommand = ["./check.sh"]\n')
    run = lab.start_run("--wait", "2m")
    run.wait_for_text("no agent is available")
    lab.add_agent("late", hide=muster.project)
    report = run.finish().expect(0).report
    queueing, shipping = longest(report, "queueing", ""), longest(report, "shipping", "")
    assert queueing["started_at"] == pytest.approx(report["started_at"], abs=0.5)
    assert end_of(queueing) <= shipping["started_at"] + 0.02 <= report["tests"][0]["started_at"] + 0.02
    assert queueing["agent"] == shipping["agent"] == "late"
    stored = json.loads(muster("runs", "show", "last", "--remote", "--json").expect(0).out)
    assert stored["phases"] == report["phases"]


def test_a_merged_report_has_the_phases_of_every_shard(muster):
    tests = "".join(f'[[test]]\nname = "t{n}"\ncommand = ["true"]\n' for n in range(2))
    muster.write("muster.toml", '[run]\nsetup = "sleep 0.01"\n' + tests)
    shards = [muster.run("--shard", f"{n}/2", "--report", f"{n}.json").expect(0).report for n in (1, 2)]
    muster("merge", "1.json", "2.json", "--report", "all.json").expect(0)
    merged = json.loads((muster.project / "all.json").read_text())
    assert longest(merged, "set_up", "") and merged["phases"] == shards[0]["phases"] + shards[1]["phases"]


def test_quick_processes_leave_few_phases(muster):
    muster.write("muster.toml", "".join(f'[[test]]\nname = "t{n}"\ncommand = ["true"]\n' for n in range(300)))
    assert len(muster.run("-j1").expect(0).report["phases"]) < 30

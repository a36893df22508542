"""Leases wait on a distant agent, so that its slots do not idle for a round trip."""

import itertools
import sys

from diagnosing import commands
from harness import ROOT

sys.path.append(str(ROOT / "bench"))
from slow_link import slow_link

ROUND_TRIP_S = 0.2


def test_a_distant_slot_goes_from_lease_to_lease_without_waiting_and_never_runs_two(muster, lab):
    # A test with settings of its own is a suite, and so needs a lease, of its own.
    alone = f"mkdir {muster.folder}/busy && rmdir {muster.folder}/busy"
    tests = (commands(**{f"t{number}": alone}) + "timeout = '1m'\n" for number in range(12))
    muster.write("muster.toml", "".join(tests))
    with slow_link(lab.address, ROUND_TRIP_S) as address:
        lab.agent_token = lab.token("agent", "--address", address)
        agent = lab.add_agent("far")
        result = lab.run().expect(0)
        agent.stop()
    starts = sorted(test["started_at"] for test in result.report["tests"])
    assert len(starts) == 12
    assert sum(later - earlier < ROUND_TRIP_S for earlier, later in itertools.pairwise(starts)) >= 4

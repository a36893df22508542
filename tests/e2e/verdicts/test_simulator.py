"""The simulator notices bugs that are put into the core on purpose."""

import subprocess

import pytest
from harness import PROGRAM, ROOT

BUGS = {
    "a result was acknowledged before it was stored": (
        "scheduling/fleet/agent_sessions.cpp",
        "receipts_.front().serial <= lab_.committed",
        "true",
    ),
    "a lock was held twice": ("protocol/lease_state.cpp", "holds_locks ? times_", "false ? times_"),
    "tests were lost or doubled": ("scheduling/fleet/agent_sessions.cpp", "batch.number <= session.received", "false"),
    "a run passed only because of a fault": ("model/run/run_account.cpp", "rules_ && host_went_on", "false"),
    "an agent ran tests although it lists others": ("scheduling/run/leases.cpp", "lease.listing = source.digest;", ""),
}


@pytest.mark.slow
@pytest.mark.parametrize("symptom", BUGS)
def test_a_planted_bug_is_caught(tmp_path, symptom):
    file, right, wrong = BUGS[symptom]
    source = ROOT / "src" / file
    assert source.read_text().count(right) == 1
    (tmp_path / source.name).write_text(source.read_text().replace(right, wrong))
    build = PROGRAM.parent
    objects = [
        build / f"CMakeFiles/muster_tests.dir/tests/unit/simulation/{name}.cpp.o"
        for name in ("simulator", "simulated_run", "simulation_test")
    ]
    libraries = [build / f"libmuster_{layer}.a" for layer in ("scheduling", "protocol", "model", "platform", "base")]
    system = ["-lgtest_main", "-lgtest", "-lfmt", "-lcrypto"]
    linked = [*objects, *libraries, *system, "-o", tmp_path / "simulate"]
    # The library still holds the right code, in one object with its neighbours; the first definition wins.
    flags = ["-std=c++20", "-w", "-DFMT_SHARED", f"-I{ROOT / 'src'}", "-Wl,--allow-multiple-definition"]
    subprocess.run(["g++", *flags, tmp_path / source.name, *linked], check=True)
    done = subprocess.run([tmp_path / "simulate"], capture_output=True, text=True)
    assert done.returncode == 1
    assert symptom in done.stdout
    assert "replay with MUSTER_SIM_SEED=" in done.stdout

"""Random kills, freezes and partitions of real processes, checked against the log that the tests write themselves.

MUSTER_CHAOS_FAULTS sets the number of faults, and MUSTER_CHAOS_SEED their choice.
"""

import os
import random
import signal
import time
from collections import Counter

import psutil
import pytest
from harness import wait_until
from namespaces import Network
from scripted import numbered

AGENTS = 3
FAULTS = int(os.environ.get("MUSTER_CHAOS_FAULTS", "20"))
SEED = int(os.environ.get("MUSTER_CHAOS_SEED", "1"))


class ChaoticLab:
    """A controller, and agents that each reach it over a link of their own. Machine None is the controller."""

    def __init__(self, muster):
        self.muster = muster
        self.hub = Network("unshare", "--map-root-user")
        self.networks = [Network(*self.hub.prefix, "unshare") for _ in range(AGENTS)]
        self.processes = {}
        self.start(None)
        self.processes[None].wait_for_text("listening on")
        muster.env["MUSTER_TOKEN"] = self.token("user", "127.0.0.1")
        self.join_tokens = [self.token("agent", f"192.0.2.{4 * agent + 1}") for agent in range(AGENTS)]
        for agent, network in enumerate(self.networks):
            self.hub.ip(f"link add link{agent} type veth peer name eth0 netns {network.holder.pid}")
            for end, device, host in ((self.hub, f"link{agent}", 1), (network, "eth0", 2)):
                end.ip(f"address add 192.0.2.{4 * agent + host}/30 dev {device}")
                end.ip(f"link set {device} up")
            self.start(agent)
            self.processes[agent].wait_for_text("is connected")

    def token(self, role, address):
        options = ["--role", role, "--address", address, "--data", self.muster.folder / "controller"]
        return self.muster("token", "create", *options).expect(0).out.strip()

    def start(self, machine):
        if machine is None:
            arguments, network = ["controller", "--data", self.muster.folder / "controller"], self.hub
        else:
            arguments = ["agent", "--data", self.muster.folder / f"a{machine}", "--name", f"a{machine}", "--slots", 2]
            arguments += ["--join", self.join_tokens[machine]]
            network = self.networks[machine]
        self.processes[machine] = self.muster.start(*arguments, prefix=network.prefix)

    def strike(self, machine, kind):
        """Returns what heals it."""
        process = self.processes[machine].process
        assert process.poll() is None, self.processes[machine].text
        if kind == "kill":
            process.kill()
            process.wait()
            return lambda: self.start(machine)
        if kind == "freeze":
            process.send_signal(signal.SIGSTOP)
            return lambda: process.send_signal(signal.SIGCONT)
        links = range(AGENTS) if machine is None else [machine]

        def set_links(state):
            for link in links:
                self.hub.ip(f"link set link{link} {state}")

        set_links("down")
        return lambda: set_links("up")


def check(result, tests, scripted):
    """Returns how many tests were blamed for the deaths of two agents, which only a second kill can cause."""
    assert result.code == 1 and result.errors == [], result.text[-3000:]
    assert Counter(test["name"] for test in result.report["tests"]) == Counter(list(tests))
    starts, ends = scripted.starts(), Counter(event.test for event in scripted.events("end"))
    blamed = [name for name, test in result.tests.items() if "two agents died" in test.get("message", "")]
    for name, test in result.tests.items():
        if name not in blamed:
            assert (test["outcome"], test["attempts"]) == ("failed" if "fail" in tests[name] else "passed", 1), test
            assert 1 <= ends[name] <= starts[name]
    return len(blamed)


@pytest.mark.slow
def test_chaos_loses_nothing(muster, scripted):
    lab = ChaoticLab(muster)
    choose = random.Random(SEED)
    muster.write(
        "muster.toml", '[[suite]]\ntarget="suite"\nfiles=["suite.script"]\n[[rule]]\nfilter="Locked"\nlock="db"'
    )
    faults = Counter()
    injured = {}
    runs = blamed = 0
    while sum(faults.values()) < FAULTS:
        runs += 1
        tests = {
            **numbered(150, "sleep 200", f"Plain{runs}.Test"),
            **numbered(15, "exclusive;sleep 200", f"Locked{runs}.Test"),
            **numbered(5, "sleep 50;fail", f"Broken{runs}.Test"),
        }
        scripted(tests)
        run = muster.start_run("--remote", "--wait", "10m", prefix=lab.hub.prefix)
        run.wait_for_text(f"Run {runs}:")
        while run.process.poll() is None or injured:
            time.sleep(choose.uniform(0.2, 1))  # The pace of the faults.
            for machine in [machine for machine, (until, _) in injured.items() if time.monotonic() > until]:
                injured.pop(machine)[1]()
            machine, kind = choose.choice([None, *range(AGENTS)]), choose.choice(["kill", "freeze", "partition"])
            if machine not in injured and sum(faults.values()) < FAULTS and run.process.poll() is None:
                lasts = 15 if choose.random() < 0.1 else choose.uniform(0, 2)
                injured[machine] = (time.monotonic() + lasts, lab.strike(machine, kind))
                faults[kind] += 1
        blamed += check(run.finish(), tests, scripted)

    assert blamed <= faults["kill"] // 2
    assert scripted.events("clash") == []
    muster.close()
    wait_until(
        lambda: (
            not any(str(muster.folder) in " ".join(p.info["cmdline"] or []) for p in psutil.process_iter(["cmdline"]))
        )
    )
    print(f"{dict(faults)} over {runs} runs; {blamed} tests blamed for two deaths")

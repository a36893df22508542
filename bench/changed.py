"""Measures `muster run --changed` on a git checkout of a real project, whose files it changes and puts back.

changed.py replay CHECKOUT [--count N] [--build COMMAND] [--peer COMMAND] -- MUSTER_ARGUMENTS...
    Steps through the last N commits, and compares each with a full run of the first. It prints processor time, which
    other work on the machine disturbs little.
changed.py seed CHECKOUT --files GLOB... [--count N] [--build COMMAND] [--peer COMMAND] -- MUSTER_ARGUMENTS...
    Makes N random changes, one at a time. An audit then shows whether a test fails that would have been reused.
    Each GLOB has the same chance, so give one each for code, data, settings and a dependency.

The peer is another tool that selects tests, and keeps its records in the folder $PEER_RECORDS. For example:
--peer 'TESTMON_DATAFILE=$PEER_RECORDS/data pytest --testmon'
"""

import argparse
import contextlib
import ctypes
import json
import os
import random
import re
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import MUSTER

PR_SET_CHILD_SUBREAPER = 36

# Each finds places in source or data, and says what to put there.
EDITS = {
    "a comparison": (r" == ", " != "),
    "a condition": (r"(?<=\bif )not |(?<=\bif \()!", ""),
    "a number": (r"(?<![\w.'\"])\d+(?![\w.'\"])", r"1\g<0>7"),
    "a truth value": (r"\b[Tt]rue\b", "0 == 1"),
    "a string": (r'(?<![\w"])"(?=\w[^"\n]*"[^"])', '"x'),
    "a docstring": (r'(?<=:\n)( +""")(?=\w)', r"\1Changed. "),
    "a returned value": (r"(?m)^( +return )(?=\w[^;\n]*[^(\[{,;\n]$)", r"\1None and "),
    "a default": (r"(?<= = )None(?=,\n)", "0"),
    "a signature": (r"(def \w+\(self)(?=[,)])", r"\1, added"),
    "an override": (r"(?m)^(class \w+\(.*\):\n)", r"\1    def __eq__(self, other): return False\n"),
    "an attribute": (r"(?m)^(    \w+(: [\w |]+)? = ).+[^(\[{\n]$", r"\1None"),
    "a default in C#": (r"(?<=\w = )false(?=[,)])", "true"),
    "a signature in C#": (r"(?m)^( +(?:public|internal) [\w<>, ]+ \w+\(\w[^()=\n]*)\)$", r"\1, int added = 0)"),
    "an override in C#": (r"(?<!static )(\bclass \w+[^{;]*\{)", r"\1 public override bool Equals(object o) => true;"),
    "an attribute in C#": (r"(?m)^( +)(public (?!override))", r"\1[System.ComponentModel.Browsable(false)] \2"),
    "a removed line": (r"(?m)^ *\w.*[^:{(,\n]\n", ""),
}


def reap_orphans() -> None:
    """Muster does not wait for its supervisors, whose time holds that of the tests. A build's servers may stay."""
    give_up_at = time.monotonic() + 0.5
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0] or time.monotonic() < give_up_at:
            time.sleep(0.005)


@dataclass
class Checkout:
    folder: Path
    arguments: list[str]
    build: str | None
    scratch: Path

    def environment(self) -> dict[str, str]:
        return {**os.environ, "MUSTER_HOME": str(self.scratch / "home"), "PEER_RECORDS": str(self.scratch / "peer")}

    def timed(self, command: list[Any] | str) -> tuple[float, int]:
        """Processor seconds, and the exit status."""
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        done = subprocess.run(
            command, shell=isinstance(command, str), cwd=self.folder, env=self.environment(), capture_output=True
        )
        reap_orphans()
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, done.returncode

    def git(self, *arguments: str) -> str:
        return subprocess.run(["git", *arguments], cwd=self.folder, check=True, capture_output=True, text=True).stdout

    def is_built(self) -> bool:
        return not self.build or self.timed(self.build)[1] == 0

    def run(self, *options: str) -> tuple[float, dict[str, Any]]:
        report = self.scratch / "report.json"
        report.unlink(missing_ok=True)
        spent, _ = self.timed([MUSTER, "run", "-q", "--report", report, *options, *self.arguments])
        return spent, json.loads(report.read_text()) if report.exists() else {"tests": [], "errors": [], "exit_code": 2}

    def would_run(self) -> int:
        command = [str(MUSTER), "list", "--changed", *self.arguments]
        done = subprocess.run(command, cwd=self.folder, env=self.environment(), capture_output=True, text=True)
        return len(done.stdout.splitlines()) if done.returncode == 0 else -1


def replay(checkout: Checkout, count: int, peer: str | None) -> None:
    first, *commits = checkout.git("rev-list", "--first-parent", "--reverse", f"-{count + 1}", "HEAD").split()
    checkout.git("checkout", "-q", first)
    checkout.is_built()
    checkout.timed([MUSTER, "list", *checkout.arguments])  # Compiles what Python keeps.
    full, report = checkout.run()
    recording, _ = checkout.run("--changed")
    print(
        f"{len(report['tests'])} tests: in full {full:.1f} s, recorded {recording:.1f} s ({recording / full:.2f})",
        flush=True,
    )
    own, peers = [recording], [checkout.timed(peer)[0] if peer else 0]
    if peer:
        print(f"the peer's recording: {peers[0]:.1f} s", flush=True)
    for commit in commits:
        checkout.git("checkout", "-q", commit)
        if not checkout.is_built():
            sys.exit(f"{commit} does not build")
        spent, report = checkout.run("--changed")
        own.append(spent)
        peers_time, peers_status = checkout.timed(peer) if peer else (0, 0)
        peers.append(peers_time)
        ran = sum(test["attempts"] > 0 and "reused_from" not in test for test in report["tests"])
        beside = f"; the peer {peers_time:.1f} s, exit {peers_status}" if peer else ""
        print(f"{commit[:8]} ran {ran} in {spent:.1f} s, exit {report['exit_code']}{beside}", flush=True)
    for name, times in [("Muster", own), *([("The peer", peers)] if peer else [])]:
        total, median = sum(times) / (full * len(times)), statistics.median(times[1:]) / full
        print(f"{name}: {total:.0%} of full runs with the first recording, and {median:.1%} for the median commit")


def change_to(file: Path, chance: random.Random) -> tuple[str, Path, str | None]:
    """Its kind, the file that it writes, and that file's new text or None to remove it."""
    text = file.read_text(errors="surrogateescape")
    edits = [kind for kind, (pattern, _) in EDITS.items() if re.search(pattern, text)]
    kind = chance.choice([*edits, *edits, "a removed file", "an added file"])
    if kind == "a removed file":
        return kind, file, None
    if kind == "an added file":
        return kind, file.with_stem(file.stem + "_copy"), text
    place = chance.choice(list(re.finditer(EDITS[kind][0], text)))
    return kind, file, text[: place.start()] + place.expand(EDITS[kind][1]) + text[place.end() :]


def seed(checkout: Checkout, count: int, patterns: list[str], peer: str | None) -> int:
    files = {pattern: sorted(filter(Path.is_file, checkout.folder.glob(pattern))) for pattern in patterns}
    checkout.is_built()
    _, report = checkout.run("--changed")
    assert report["exit_code"] == 0, "the suite must pass as it is"
    total = len({test.get("parent", test["name"]) for test in report["tests"] if test["attempts"]})
    tally: Counter[str] = Counter()
    chance = random.Random(1)
    peers_records = checkout.scratch / "peer"
    if peer:
        checkout.timed(peer)
        shutil.copytree(peers_records, checkout.scratch / "peer at first")
    while tally["changes"] < count:
        pattern = chance.choice(patterns)
        kind, file, text = change_to(chance.choice(files[pattern]), chance)
        if peer:
            shutil.rmtree(peers_records)
            shutil.copytree(checkout.scratch / "peer at first", peers_records)
        original = file.read_bytes() if file.exists() else None
        file.unlink() if text is None else file.write_text(text, errors="surrogateescape")
        try:
            if checkout.is_built():
                tally.update(["changes", pattern, kind, *judge(checkout, total, f"{kind} in {file}", peer)])
                print(dict(tally), flush=True)
        finally:
            file.unlink() if original is None else file.write_bytes(original)
    return tally["missed"]


def judge(checkout: Checkout, total: int, change: str, peer: str | None) -> list[str]:
    if not peer and checkout.would_run() in (-1, total):
        return ["reused nothing"]
    _, report = checkout.run("--changed", "--audit")
    findings = ["audited"]
    if report["exit_code"] != 0:
        findings.append("broke the suite")
        if peer and checkout.timed(peer)[1] in (0, 5):  # pytest exits with 5 when it runs nothing.
            print(f"the peer passed: {change}", flush=True)
            findings.append("passed by the peer")
    if any(error["message"].startswith("the audit found") for error in report["errors"]):
        print(f"missed: {change}\n{checkout.git('diff')}", flush=True)
        findings.append("missed")
    return findings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["replay", "seed"])
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--count", type=int, default=30)
    parser.add_argument("--files", nargs="+", default=[])
    parser.add_argument("--build")
    parser.add_argument("--peer")
    dashes = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    asked = parser.parse_args(sys.argv[1:dashes])
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "peer").mkdir()
        checkout = Checkout(asked.checkout.resolve(), sys.argv[dashes + 1 :], asked.build, Path(scratch))
        if asked.what == "seed":
            sys.exit(1 if seed(checkout, asked.count, asked.files, asked.peer) else 0)
        replay(checkout, asked.count, asked.peer)


if __name__ == "__main__":
    main()

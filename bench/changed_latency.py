"""Times how soon `muster run --changed` and `muster watch` answer, on a git checkout of a real project.

changed_latency.py reuse CHECKOUT -- MUSTER_ARGUMENTS...
    A run with no change, and then a second user's first run on another checkout, with a folder of records and in a lab.
changed_latency.py watch CHECKOUT --files GLOB [--count N] -- MUSTER_ARGUMENTS...
    Saves N harmless edits, each to one function, and waits for the first result of each.
"""

import argparse
import random
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import IO

from harness import MUSTER, environment, lab, medians, seconds, timed


def reuse(checkout: Path, arguments: list[str], scratch: Path) -> None:
    other = scratch / "other" / checkout.name
    subprocess.run(["git", "clone", "-q", checkout, other], check=True)
    command = [str(MUSTER), "run", "-q", "--changed"]

    local = [*command, "--records", str(scratch / "records"), *arguments]
    timed(local, checkout, environment(scratch / "first"))
    [unchanged] = medians(lambda: timed(local, checkout, environment(scratch / "first")), rounds=5)
    print(f"no change: {seconds(unchanged)}")
    print(f"a second user, with a folder: {seconds(timed(local, other, environment(scratch / 'second')))}")

    with lab(scratch / "lab", agents=1, slots=2) as team:
        remote = [*command, "--remote", "--project", checkout.name, *arguments]
        timed(remote, checkout, team.env)
        second = environment(scratch / "third", MUSTER_TOKEN=team.token("user", "--name", "second"))
        print(f"a second user, in a lab: {seconds(timed(remote, other, second))}")


def wait_for_first_result(output: IO[str]) -> float | None:
    """Reads until the run has ended. None if it ran no test."""
    start = time.monotonic()
    first = None
    for line in output:
        if first is None and re.match(r" *(PASS|FAIL) ", line):
            first = time.monotonic() - start
        if line.split()[:1] == ["Watching"]:
            return first
    sys.exit("muster watch has ended")


def watch(checkout: Path, arguments: list[str], scratch: Path, pattern: str, count: int) -> None:
    originals = {file: file.read_bytes() for file in sorted(checkout.glob(pattern))}
    places = [(file, found.end()) for file, text in originals.items() for found in re.finditer(rb"  return ", text)]
    waits: list[float] = []
    command = [str(MUSTER), "watch", *arguments]
    with subprocess.Popen(command, cwd=checkout, env=environment(scratch), stdout=subprocess.PIPE, text=True) as muster:
        assert muster.stdout
        wait_for_first_result(muster.stdout)
        for file, place in random.Random(1).sample(places, count):
            try:
                file.write_bytes(originals[file][:place] + b" " + originals[file][place:])
                waits += filter(None, [wait_for_first_result(muster.stdout)])
            finally:
                file.write_bytes(originals[file])
            wait_for_first_result(muster.stdout)
        muster.send_signal(signal.SIGINT)
    print(f"the first result after {len(waits)} saves that reached a test:", *map(seconds, sorted(waits)))
    print(f"median: {seconds(statistics.median(waits))}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["reuse", "watch"])
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--count", type=int, default=10)
    parser.add_argument("--files", default="**/*.py")
    dashes = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    asked = parser.parse_args(sys.argv[1:dashes])
    checkout, arguments = asked.checkout.resolve(), sys.argv[dashes + 1 :]
    with tempfile.TemporaryDirectory() as scratch:
        if asked.what == "reuse":
            reuse(checkout, arguments, Path(scratch))
        else:
            watch(checkout, arguments, Path(scratch), asked.files, asked.count)


if __name__ == "__main__":
    main()

"""Runs clang-tidy on the build's translation units. Usage: tidy.py BUILD_FOLDER CACHE_FOLDER [FILE...]

With files, it checks only the units that hold them. A unit that passed before with the same inputs is skipped.
"""

import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TIDY = "clang-tidy-19"
SETTINGS = ROOT / ".clang-tidy"


def fingerprint(entry: dict[str, str], setup: bytes) -> str:
    """Hashes a unit's flags and every file of the project that it includes, wherever the checkout is."""
    words = shlex.split(entry["command"])
    flags = words[: words.index("-o")]
    rule = subprocess.check_output([*flags, "-MM", entry["file"]], text=True)
    inputs = [Path(path).read_bytes() for path in shlex.split(rule.replace("\\\n", " "))[1:]]
    return hashlib.sha256(b"".join([setup, " ".join(flags).encode(), *inputs]).replace(bytes(ROOT), b"")).hexdigest()


def check(entry: dict[str, str], build: Path, cache: Path, setup: bytes) -> bool:
    passed_before = cache / fingerprint(entry, setup)
    if passed_before.exists():
        return True
    command = [
        TIDY,
        "--quiet",
        "--extra-arg=-Wno-ignored-optimization-argument",
        f"--config-file={SETTINGS}",
        "-p",
        str(build),
        entry["file"],
    ]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode == 0:
        passed_before.touch()
    else:
        print(done.stdout or done.stderr, flush=True)
    return done.returncode == 0


def holds(unit: Path, file: Path) -> bool:
    return unit == file or f'#include "{file}"' in unit.read_text()


def main() -> int:
    build, cache, *files = (Path(argument).resolve() for argument in sys.argv[1:])
    cache.mkdir(parents=True, exist_ok=True)
    setup = subprocess.check_output([TIDY, "--version"]) + SETTINGS.read_bytes()
    entries = json.loads((build / "compile_commands.json").read_text())
    chosen = [entry for entry in entries if not files or any(holds(Path(entry["file"]), file) for file in files)]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda entry: check(entry, build, cache, setup), chosen))
    print(f"clang-tidy: {sum(results)} of {len(results)} units are clean")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())

"""Runs clang-tidy on the project's C++ files, skipping those that passed before with the same inputs.

Usage: tidy.py BUILD_FOLDER CACHE_FOLDER [FILE...]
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


def fingerprint(entry: dict[str, str], setup: bytes) -> str:
    """Hashes a file's flags and every file of the project that it includes, wherever the checkout is."""
    words = shlex.split(entry["command"])
    flags = words[: words.index("-o")]
    rule = subprocess.run([*flags, "-MM", entry["file"]], capture_output=True, text=True, check=True).stdout
    digest = hashlib.sha256(setup + " ".join(flags).replace(str(ROOT), "").encode())
    for path in shlex.split(rule.replace("\\\n", " "))[1:]:
        digest.update(Path(path).read_bytes())
    return digest.hexdigest()


def check(entry: dict[str, str], build: Path, cache: Path, setup: bytes) -> bool:
    passed_before = cache / fingerprint(entry, setup)
    if passed_before.exists():
        return True
    done = subprocess.run([TIDY, "--quiet", "-p", build, entry["file"]], capture_output=True, text=True, check=False)
    if done.returncode == 0:
        passed_before.touch()
    else:
        print(done.stdout or done.stderr, flush=True)
    return done.returncode == 0


def main() -> int:
    build, cache, *files = (Path(argument).resolve() for argument in sys.argv[1:])
    cache.mkdir(parents=True, exist_ok=True)
    setup = subprocess.check_output([TIDY, "--version"]) + (ROOT / ".clang-tidy").read_bytes()
    entries = json.loads((build / "compile_commands.json").read_text())
    chosen = [entry for entry in entries if not files or Path(entry["file"]) in files]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda entry: check(entry, build, cache, setup), chosen))
    print(f"clang-tidy: {sum(results)} of {len(results)} files are clean")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())

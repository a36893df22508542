"""Runs clang-tidy on the project's C++ files. Usage: tidy.py BUILD_FOLDER CACHE_FOLDER [FILE...]

Nearly all of its time goes on library headers, so files with the same flags are checked together as one translation
unit, and a file that passed before with the same inputs is skipped.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TIDY = "clang-tidy-19"
LARGEST_GROUP = 16
PRIVATE_PART = re.compile(r"^namespace \{$(.*?)^\}  // namespace$", re.MULTILINE | re.DOTALL)
DEFINED_NAME = re.compile(
    r"^(?:(?:enum class|struct|class) (\w+)|(?!template|TEST)\w[^(={\n]*?(\w+) ?[(={])", re.MULTILINE
)


@dataclass
class Source:
    path: Path
    flags: list[str]
    stamp: Path
    private_names: set[str]


def describe(entry: dict[str, str], cache: Path, setup: bytes) -> Source:
    """The stamp's name hashes the flags and each file of the project that is included, wherever the checkout is."""
    words = shlex.split(entry["command"])
    flags = words[1 : words.index("-o")]
    rule = subprocess.check_output([words[0], *flags, "-MM", entry["file"]], text=True)
    digest = hashlib.sha256(setup + " ".join(flags).replace(str(ROOT), "").encode())
    for included in shlex.split(rule.replace("\\\n", " "))[1:]:
        digest.update(Path(included).read_bytes())
    path = Path(entry["file"])
    private = "".join(PRIVATE_PART.findall(path.read_text()))
    return Source(path, flags, cache / digest.hexdigest(), {"".join(found) for found in DEFINED_NAME.findall(private)})


def grouped(sources: list[Source]) -> list[list[Source]]:
    groups: list[list[Source]] = []
    for source in sources:
        for group in groups:
            fits = len(group) < LARGEST_GROUP and group[0].flags == source.flags
            if fits and not any(source.private_names & other.private_names for other in group):
                group.append(source)
                break
        else:
            groups.append([source])
    return sorted(groups, key=len, reverse=True)


def check(group: list[Source]) -> int:
    """Returns how many files have findings."""
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as unit:
        unit.writelines(f'#include "{source.path}"  // NOLINT(bugprone-suspicious-include)\n' for source in group)
        unit.flush()
        command = [TIDY, "--quiet", f"--config-file={ROOT / '.clang-tidy'}", unit.name, "--", *group[0].flags]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    if len(group) > 1 and "clang-diagnostic-error" in done.stdout:
        # They do not compile as one, after all.
        return check(group[: len(group) // 2]) + check(group[len(group) // 2 :])
    if done.returncode != 0:
        print(done.stdout or done.stderr, flush=True)
        return len(group)
    for source in group:
        source.stamp.touch()
    return 0


def main() -> int:
    build, cache, *files = (Path(argument).resolve() for argument in sys.argv[1:])
    cache.mkdir(parents=True, exist_ok=True)
    setup = subprocess.check_output([TIDY, "--version"]) + (ROOT / ".clang-tidy").read_bytes()
    entries = json.loads((build / "compile_commands.json").read_text())
    chosen = [entry for entry in entries if not files or Path(entry["file"]) in files]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        sources = list(pool.map(lambda entry: describe(entry, cache, setup), chosen))
        failed = sum(pool.map(check, grouped([source for source in sources if not source.stamp.exists()])))
    print(f"clang-tidy: {len(sources) - failed} of {len(sources)} files are known to be clean")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())

"""Checks that includes point one way: a layer uses only those that CMakeLists.txt gives it, and theirs.

Also checks that runners reach the machine only through their Launcher.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SYSTEM_HEADER = re.compile(r"<(unistd|fcntl|poll|spawn|dlfcn|pwd|windows|winsock2|(sys|linux|netinet|arpa)/\w+)\.h>")
AROUND_LAUNCHER = re.compile(
    r"direct_launcher|run_to_end|platform::find_program"
    r"|platform::(Process|Listener)( \w+)?[({]|platform::Listener \w*[a-z];"  # A local or a temporary.
    r"|<platform::Process>|<platform::Listener>( \w+)?[({]"
    r"|\bprocess_\((?!(slot\.)?launcher)"
)
# The launcher itself, and what builds and lists a project on the client.
MAY_REACH_THE_MACHINE = {
    "launcher.h",
    "launcher.cpp",
    "ctest/project/build_folder.cpp",
    "dotnet/build/projects.cpp",
    "toolchain/build_tool.cpp",
}


def allowed_layers() -> dict[str, set[str]]:
    """A layer may name only those above it in the file, so there is no circle."""
    allowed: dict[str, set[str]] = {}
    for name, links in re.findall(r"muster_layer\((\w+)([^)]*)\)", (ROOT / "CMakeLists.txt").read_text()):
        allowed[name] = {name}.union(*(allowed[used] for used in re.findall(r"muster_(\w+)", links)))
    return allowed


def needs_launcher(file: Path) -> bool:
    runners = ROOT / "src" / "runners"
    return file.is_relative_to(runners) and file.relative_to(runners).as_posix() not in MAY_REACH_THE_MACHINE


def faults() -> Iterator[str]:
    for layer, allowed in allowed_layers().items():
        for file in sorted((ROOT / "src" / layer).rglob("*")):
            lines = file.read_text().splitlines() if file.suffix in (".h", ".cpp") else []
            for number, line in enumerate(lines, 1):
                place = f"{file.relative_to(ROOT)}:{number}"
                included = re.match(r'#include "([^/"]+)/', line)
                if included and included[1] not in allowed:
                    yield f"{place}: {layer} may not include {included[1]}"
                elif line.startswith("#include") and SYSTEM_HEADER.search(line) and layer != "platform":
                    yield f"{place}: operating-system calls belong in src/platform"
                elif AROUND_LAUNCHER.search(line) and needs_launcher(file):
                    yield f"{place}: a runner starts processes, listens and finds programs through its slot's Launcher"


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or None)

"""CTest build folders, beside ctest itself."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness import MUSTER, Figure, environment, medians, timed
from running import against
from workloads import trivial

ENTRIES = 600

PROJECT = """cmake_minimum_required(VERSION 3.25)
project(discovered NONE)
enable_testing()
include(GoogleTest)
add_executable(suite IMPORTED)
set_target_properties(suite PROPERTIES IMPORTED_LOCATION ${CMAKE_SOURCE_DIR}/suite)
gtest_discover_tests(suite DISCOVERY_MODE PRE_TEST)
"""


def bench_discovered_entries(folder: Path) -> Iterator[Figure]:
    here = trivial(folder, ENTRIES)
    (here / "CMakeLists.txt").write_text(PROJECT)
    timed(["cmake", "-B", "build"], here)
    timed(["ctest", "--test-dir", "build", "--show-only"], here)
    env = environment(folder / "home")
    muster = [MUSTER, "run", "build", "-j2", "--min-tests", ENTRIES]
    ctest, apart, merged = medians(
        partial(timed, ["ctest", "--test-dir", "build", "-j2"], here),
        partial(timed, muster, here, env),
        partial(timed, [*muster, "--isolate", "source"], here, env),
    )
    yield against("600 CTest entries, a process each", apart, "`ctest -j2`", ctest, 0.25)
    yield against("The same with `--isolate source`", merged, "`ctest -j2`", ctest, 0.1)

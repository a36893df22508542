"""The six .NET set-ups beside `dotnet test --no-build`. Both are given the project, so both pay for MSBuild."""

from __future__ import annotations

import re
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from harness import MUSTER, ROOT, Figure, environment, medians, seconds, timed

FIXTURES = ROOT / "tests" / "fixtures" / "dotnet"


@dataclass
class SetUp:
    title: str
    project: str
    header: str
    test_attribute: str
    class_attribute: str = ""
    on_testing_platform: bool = False


MSTEST = ("using Microsoft.VisualStudio.TestTools.UnitTesting;", "[TestMethod]", "[TestClass]")
SET_UPS = [
    SetUp("MSTest", "MsTestClassic", *MSTEST),
    SetUp("xUnit v2", "XunitV2", "using Xunit;", "[Fact]"),
    SetUp("NUnit", "NUnitTests", "using NUnit.Framework;", "[Test]"),
    SetUp("MSTest runner", "MsTestRunner", *MSTEST, on_testing_platform=True),
    SetUp("xunit.v3", "XunitV3", "using Xunit;", "[Fact]", on_testing_platform=True),
    SetUp("TUnit", "TUnitTests", "", "[Test]", on_testing_platform=True),
]


def build(folder: Path, set_up: SetUp, classes: int, tests_in_each: int, body: str) -> Path:
    """A project with the same packages as the fixture of its name."""
    project = folder / set_up.project
    if (project / "built").exists():
        return project
    project.mkdir(exist_ok=True)
    shutil.copy(FIXTURES / "Directory.Build.props", project)
    definition = (FIXTURES / set_up.project / f"{set_up.project}.csproj").read_text()
    (project / "Bench.csproj").write_text(re.sub(r"<(Compile|ProjectReference) .*/>", "", definition))
    if set_up.on_testing_platform:
        (project / "global.json").write_text('{"test": {"runner": "Microsoft.Testing.Platform"}}')
    tests = "\n".join(f"{set_up.test_attribute} public void Test{n}() {{ {body} }}" for n in range(tests_in_each))
    source = "\n".join(f"{set_up.class_attribute} public class Class{n} {{\n{tests}\n}}" for n in range(classes))
    (project / "Tests.cs").write_text(f"{set_up.header}\nnamespace Bench;\n{source}\n")
    subprocess.run(["dotnet", "build", "--disable-build-servers"], cwd=project, check=True, stdout=subprocess.DEVNULL)
    (project / "built").touch()
    return project


def compare(project: Path, tests: int, *options: str) -> tuple[float, float, float]:
    """Muster's first run, its repeat run, and the native runner."""
    home = project.parent / "home"
    shutil.rmtree(home, ignore_errors=True)
    env = environment(home, MSBUILDDISABLENODEREUSE="1")

    def muster() -> float:
        return timed([MUSTER, "run", "--no-build", "--min-tests", tests, *options], project, env)

    first = muster()
    repeat, native = medians(muster, lambda: timed(["dotnet", "test", "--no-build"], project, env))
    return first, repeat, native


def bench_waiting(folder: Path) -> Iterator[Figure]:
    first, repeat, native = compare(build(folder, SET_UPS[0], 40, 10, "Thread.Sleep(50);"), 400, "-j", "8", "--spread")
    for which, took in (("first run", first), ("repeat run", repeat)):
        yield Figure(
            f"400 MSTest tests of 50 ms in 40 classes, 8 slots, --spread, {which}",
            seconds(took),
            f"dotnet test {seconds(native)}",
            f"{native / took:.1f} times as fast",
            "at least 4",
            native / took >= 4,
        )


def bench_serial(folder: Path) -> Iterator[Figure]:
    spin = "var watch = System.Diagnostics.Stopwatch.StartNew(); while (watch.ElapsedMilliseconds < 100) { }"
    _, repeat, native = compare(build(folder, SET_UPS[0], 20, 10, spin), 200, "-j", "2", "--spread")
    yield Figure(
        "200 busy MSTest tests of 100 ms in 20 classes, 2 slots, --spread",
        seconds(repeat),
        f"dotnet test {seconds(native)}",
        f"{native / repeat:.1f} times as fast",
        "at least 1.6",
        native / repeat >= 1.6,
    )


def trivial(folder: Path, set_up: SetUp) -> Iterator[Figure]:
    first, repeat, native = compare(build(folder, set_up, 50, 100, ""), 5000)
    yield Figure(
        f"5,000 trivial tests, {set_up.title}, repeat run",
        f"{seconds(repeat)} (first run {seconds(first)})",
        f"dotnet test {seconds(native)}",
        f"{repeat / native:.2f} of its time",
        "at most 1, and 1.1 at first",
        repeat <= native and first <= 1.1 * native,
    )


def bench_trivial_vstest(folder: Path) -> Iterator[Figure]:
    for set_up in SET_UPS:
        if not set_up.on_testing_platform:
            yield from trivial(folder, set_up)


def bench_trivial_testing_platform(folder: Path) -> Iterator[Figure]:
    for set_up in SET_UPS:
        if set_up.on_testing_platform:
            yield from trivial(folder, set_up)

"""GoogleTest programs for the benchmarks, each with a CTest folder that runs the same cases."""

from __future__ import annotations

import shutil
import subprocess
from pathlib import Path

from harness import MUSTER, ROOT, WORK, timed

SLEEPING = """
#include <gtest/gtest.h>
#include <fstream>
#include <thread>
void pause_for(double seconds) { std::this_thread::sleep_for(std::chrono::duration<double>(seconds)); }
struct Sleep : testing::Test {
  explicit Sleep(double seconds) : seconds(seconds) {}
  void TestBody() override { pause_for(seconds); }
  double seconds;
};
int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  std::ifstream times("times");
  double seconds = 0;
  times >> seconds;
  pause_for(seconds);
  for (int number = 0; times >> seconds; ++number) {
    testing::RegisterTest("Sleep", ("T" + std::to_string(number)).c_str(), nullptr, nullptr, __FILE__, __LINE__,
                          [=] { return new Sleep(seconds); });
  }
  return RUN_ALL_TESTS();
}
"""

SHAPED = """
#include <gtest/gtest.h>
#include <fstream>
int tests, name_length, lines, failing;
struct Shaped : testing::Test {
  void TestBody() override {
    for (int line = 0; line < lines; ++line) std::printf("%099d\\n", line);
    EXPECT_FALSE(failing);
  }
};
int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  std::ifstream("shape") >> tests >> name_length >> lines >> failing;
  for (int number = 0; number < tests; ++number) {
    const std::string name = "Test" + std::to_string(number) + std::string(name_length, 'x');
    testing::RegisterTest(("Suite" + std::to_string(number / 100)).c_str(), name.c_str(), nullptr, nullptr, __FILE__,
                          __LINE__, [] { return new Shaped; });
  }
  return RUN_ALL_TESTS();
}
"""


def built(name: str, source: str) -> Path:
    program = WORK / "programs" / name
    if not program.exists():
        program.parent.mkdir(parents=True, exist_ok=True)
        command = ["g++", "-x", "c++", "-", "-o", str(program), "-lgtest_main", "-lgtest", "-pthread"]
        subprocess.run(command, input=source, text=True, check=True)
    return program


def project(folder: Path, program: Path, names: list[str]) -> Path:
    """An empty project that holds `suite`, and one CTest entry for each case, as gtest_discover_tests makes."""
    shutil.rmtree(folder, ignore_errors=True)
    here = folder / "project"
    here.mkdir(parents=True)
    shutil.copy(program, here / "suite")
    entries = (f'add_test({name} "{here}/suite" --gtest_filter={name})\n' for name in names)
    (here / "CTestTestfile.cmake").write_text("".join(entries))
    return here


def trivial(folder: Path, count: int) -> Path:
    cases = [(f"Suite{number // 100}", f"Test{number}") for number in range(count)]
    source = "#include <gtest/gtest.h>\n" + "".join(f"TEST({suite}, {test}) {{}}\n" for suite, test in cases)
    return project(folder, built(f"trivial-{count}", source), [f"{suite}.{test}" for suite, test in cases])


def sleeping(folder: Path, durations: list[float], start_up_s: float = 0) -> Path:
    here = project(folder, built("sleeping", SLEEPING), [f"Sleep.T{number}" for number in range(len(durations))])
    (here / "times").write_text(" ".join(map(str, [start_up_s, *durations])))
    return here


def shaped(folder: Path, tests: int, name_length: int = 0, lines: int = 0, failing: bool = False) -> Path:
    here = project(folder, built("shaped", SHAPED), [])
    (here / "shape").write_text(f"{tests} {name_length} {lines} {int(failing)}")
    (here / "muster.toml").write_text('[[suite]]\ntarget = "suite"\nfiles = ["shape"]')
    return here


def run(here: Path, env: dict[str, str], *options: object) -> float:
    shipped = ["--files", "times"] if (here / "times").exists() else []
    return timed([MUSTER, "run", "suite", *shipped, *options], here, env)


def tool(name: str) -> Path:
    subprocess.run([ROOT / "scripts" / "build", "release", f"bench_{name}"], check=True, stdout=subprocess.DEVNULL)
    return ROOT / "build" / "release" / f"bench_{name}"

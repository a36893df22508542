"""Folders as targets, and `muster init`."""

import re
import shutil

import pytest
from cmake_projects import cmake, configure, shell_test
from cpp_programs import program

PYTHON_TEST = "def test_python():\n    pass\n"


def names(muster, *arguments, **options):
    return sorted(muster("list", *arguments, **options).expect(0).out.splitlines())


@pytest.mark.parametrize("build", ["build", "cmake-build-debug", "out/build/linux", "../project-build", "."])
def test_a_cmake_projects_build_folder_is_found(muster, build):
    configure(muster, shell_test("t", "true"), build=build)
    assert muster.run().expect(0).outcomes == {"t": "passed"}


def test_a_part_of_a_cmake_project_runs_its_own_tests(muster):
    muster.write("part/CMakeLists.txt", shell_test("inner", "true"))
    configure(muster, shell_test("outer", "true") + "add_subdirectory(part)\n")
    assert names(muster, cwd=muster.project / "part") == ["inner"]


def test_no_build_folder_or_several_say_what_to_do(muster):
    shutil.rmtree(configure(muster, shell_test("t", "true")))
    assert "cmake -S . -B build" in muster.run().expect(2).err
    for build in ("debug", "release"):
        cmake(muster.project, "-B", build)
    assert "debug, release" in muster.run().expect(2).err
    assert "several build folders" in muster("init").expect(0).out
    muster.run().expect(0)


def test_a_folder_of_test_programs(muster, scripted):
    scripted({"Suite.Test": ""})
    (muster.project / "bin").mkdir()
    shutil.copy(program("doctest", "scripted"), muster.project / "bin" / "more")
    shutil.copy("/bin/false", muster.project / "bin" / "tool")
    muster.write("bin/more.script", "\nother\tpass\n")
    result = muster.run().expect(0)
    assert {name: test["source"] for name, test in result.tests.items()} == {"Suite.Test": "suite", "other": "bin/more"}
    assert "take different arguments" in muster.run("--", "--gtest_shuffle").expect(2).err
    muster("init").expect(0)
    assert muster.run().expect(0).outcomes == result.outcomes


def test_a_folder_that_several_frameworks_recognise(muster):
    build = configure(muster, shell_test("native", "true"))
    muster.write("tools/test_tool.py", PYTHON_TEST)
    loose = muster.run().expect(0)
    assert list(loose.outcomes) == ["native"] and "Python files" in loose.err

    muster.write("pytest.ini", "[pytest]\n")
    assert names(muster) == ["native", "tools/test_tool.py::test_python"]

    shutil.rmtree(build)
    unbuilt = muster.run().expect(0)
    assert len(unbuilt.outcomes) == 1 and "CMakeLists.txt is left out" in unbuilt.err


def test_init_writes_a_plan_whose_examples_are_valid_and_never_overwrites(muster):
    configure(muster, shell_test("t", "true"))
    muster("init").expect(0)
    assert muster.run().expect(0).outcomes == {"t": "passed"}

    plan = muster.project / "muster.toml"
    edited = re.sub(r"^# (\[\[|\w+ = )", r"\1", plan.read_text(), flags=re.M)
    plan.write_text(edited)
    assert names(muster) == ["smoke", "t"]
    assert "already" in muster("init").expect(2).err and plan.read_text() == edited


def test_init_in_a_folder_without_tests_says_so(muster):
    assert "found no tests" in muster("init").expect(0).out
    assert "no tests that Muster recognises" in muster.run().expect(2).err

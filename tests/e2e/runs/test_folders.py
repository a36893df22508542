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
    assert "Python files" in muster.run().expect(2).err
    assert names(muster, build) == ["native"]

    muster.write("pytest.ini", "[pytest]\n")
    assert names(muster) == ["native", "tools/test_tool.py::test_python"]

    shutil.rmtree(build)
    assert "CMakeLists.txt would be left out" in muster.run().expect(2).err
    muster.write("CMakeLists.txt", "project(extension)\n")
    assert len(muster.run().expect(0).outcomes) == 1


def test_a_folder_of_test_programs_is_searched_to_any_depth(muster, scripted):
    scripted({"Suite.Test": ""})
    script = muster.write("a/b/c/d/e/more.script", "\nother\tpass\n")
    shutil.copy(program("doctest", "scripted"), script.with_suffix(""))
    assert names(muster) == ["Suite.Test", "other"]


def test_a_folder_s_plan_is_not_left_out_among_several_targets(muster, scripted):
    muster.write("part/muster.toml", "")
    assert "part has a plan" in muster.run(*scripted({"S.T": ""}), "part").expect(2).err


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


def test_each_name_in_braces_must_be_there(muster, scripted):
    scripted({"S.T": ""})
    assert "there is no file or folder unbuilt" in muster.run("{suite,unbuilt}").expect(2).err
    shutil.copy(muster.project / "suite", muster.project / "unbuilt")
    shutil.copy(muster.project / "suite.script", muster.project / "unbuilt.script")
    assert muster.run("{suite,unbuilt}").expect(0).count("passed") == 2


@pytest.mark.parametrize("target", [".", "*", "*_check"])
def test_a_test_program_of_no_known_framework_is_not_passed_over(muster, scripted, target):
    scripted({"S.T": ""}, shutil.copy(muster.project / "suite", muster.project / "good_check"))
    (muster.project / "suite").unlink()
    muster.run(target).expect(0)
    name = "plain_check" if target == "*_check" else "plain_test"
    shutil.copy("/bin/false", muster.project / name)
    assert name in muster.run(target).expect(2).err
    (muster.project / name).chmod(0o644)
    assert name in muster.run(target).expect(2).err


@pytest.mark.parametrize("target", ["bin", "bin/**/suite"])
def test_linked_folders_are_searched_once(muster, scripted, target):
    for folder, test in [("bin/own", "S.Own"), ("elsewhere/deep", "S.Linked")]:
        (muster.project / folder).mkdir(parents=True)
        scripted({test: ""}, shutil.copy(muster.project / "suite", muster.project / folder / "suite"))
    for link, place in [("more", "../elsewhere"), ("again", "own"), ("up", "..")]:
        (muster.project / "bin" / link).symlink_to(place)
    assert names(muster, target) == ["S.Linked", "S.Own"]


@pytest.mark.parametrize("project_file", ["pyproject.toml", "README"])
def test_a_lone_conftest_beside_other_tests_is_no_suite(muster, project_file):
    configure(muster, shell_test("native", "true"))
    muster.write(project_file, "")
    muster.write("conftest.py", "")
    assert muster.run().expect(0).outcomes == {"native": "passed"}

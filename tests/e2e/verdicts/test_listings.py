"""What runs is what was named and listed: nothing is dropped, and nothing else runs."""

import json
import shutil

import pytest
from cmake_projects import configure, shell_test
from cpp_programs import program
from pytest_projects import every_version, use_pytest, write
from subjects.junit import plan


def test_googletest_names_that_its_filter_confuses_are_selected_together(muster, scripted):
    result = muster.run(*scripted({"S.a-b": "", "S.a_b": "fail", "S.other": ""}), "--filter", "Name=a-b").expect(1)
    assert result.outcomes == {"S.a-b": "passed", "S.a_b": "failed"} and result.errors == []


def test_googletest_settings_that_choose_tests_are_honoured_or_refused(muster, scripted):
    suite = scripted({"S.DISABLED_Off": "fail", "S.On": ""})
    muster.run(*suite, "--", "--gtest_also_run_disabled_tests=1").expect(1)
    muster.run(*suite, "--", "--gtest_also_run_disabled_tests=0").expect(0)
    assert "use --repeat" in muster.run(*suite, env={"GTEST_REPEAT": "5"}).expect(1).text
    assert "pass its flags after --" in muster.run(*suite, env={"GTEST_FLAGFILE": "flags"}).expect(1).text
    muster.write("muster.toml", '[[suite]]\ntarget = "suite"\nenv = { GTEST_FILTER = "S.On" }\n')
    assert muster.run().expect(0).outcomes == {"S.On": "passed"}


def test_a_doctest_case_that_ran_without_being_listed_is_an_error(muster):
    suite = muster.project / "suite"
    suite.symlink_to(program("doctest", "scripted"))
    muster.write("suite.script", "\na,b\tpass\na_b\tpass\n")
    result = muster.run(suite, "--", "-tc=a\\,b").expect(1)
    assert result.outcomes == {"a,b": "passed"} and "not asked for" in json.dumps(result.errors)


def test_a_pytest_worker_that_collects_more_is_an_error(muster):
    use_pytest(muster)
    late = "if os.path.exists('listed'):\n    def test_late(): assert False\nopen('listed', 'w').close()"
    write(muster, "test_a.py", f"def test_a(): pass\n{late}")
    muster.write("muster.toml", '[[suite]]\ntarget = "."\nfork = false\n')
    assert "collected other tests" in json.dumps(muster.run().expect(1).errors)


@every_version
def test_each_path_of_one_pytest_session_must_give_tests(muster, version):
    use_pytest(muster, version)
    write(muster, "unit/test_a.py", "def test_a(): pass")
    write(muster, "slow/test_b.py", "def test_b(): pass")
    write(muster, "optional/test_c.py", "pytest.importorskip('absent')")
    write(muster, "api/test_d.py", "def check_d(): assert False")
    muster.run("--", "unit", "slow/test_b.py::test_b", "optional", "-k", "test_a").expect(0)
    assert "no tests in api" in muster.run("--", "unit", "api").expect(4).text
    assert muster.run("--", "--lf").expect(0).count("passed") == 2, "with no failure to repeat, pytest runs all"


def test_an_agent_runs_the_shipped_tests_and_code_not_an_installed_copy(muster, lab):
    use_pytest(muster)
    muster.write("pyproject.toml", "[project]\nname = 'shop'\n")
    muster.write("src/shop/__init__.py", "PRICE = 1\n")
    write(muster, "tests/test_a.py", "import shop\ndef test_a(): assert shop.PRICE == 1\ndef test_b(): pass")
    installed = muster.folder / "site" / "shop" / "__init__.py"
    installed.parent.mkdir(parents=True)
    installed.write_text("PRICE = 1\n")
    lab.add_agent("own", env={"PYTHONPATH": installed.parents[1], "PYTEST_ADDOPTS": "-k test_a"})
    assert lab.run().expect(0).count("passed") == 2
    installed.write_text("PRICE = 2\n")
    assert lab.run().expect(0).count("passed") == 2


@pytest.mark.parametrize("options", [[], ["--", "-R", "present"]])
def test_a_build_folder_without_tests_is_not_dropped(muster, options):
    empty = configure(muster, "", build="empty")
    full = configure(muster, shell_test("present", "true"), build="full")
    assert "empty" in muster.run(full, empty, *options).expect(4).text


def test_a_build_folder_may_be_emptied_by_a_filter(muster):
    other = configure(muster, shell_test("other", "false"), build="other")
    full = configure(muster, shell_test("present", "true"), build="full")
    assert muster.run(full, other, "--", "-R", "present").expect(0).outcomes == {"present": "passed"}


def test_a_projects_default_time_limit_holds_as_in_ctest(muster):
    build = configure(muster, "include(CTest)\n" + shell_test("slow", "sleep 600"), "NONE", "-DDART_TESTING_TIMEOUT=1")
    assert muster.run(build).expect(1).outcomes == {"slow": "timed_out"}


def test_a_hook_that_ctest_runs_after_the_tests_is_refused(muster):
    build = configure(muster, shell_test("a", "true"))
    muster.write("build/CTestCustom.cmake", 'set(CTEST_CUSTOM_POST_TEST "false")\n')
    assert "after the tests" in muster.run(build).expect(2).err


def test_each_place_that_a_junit_suite_names_must_have_files(muster):
    muster.write("unit/a.case", "")
    muster.write("muster.toml", plan(tests=["**/*.other", "unit/*.case", "api/*.case"]))
    assert "no file matches api/*.case" in muster.run().expect(2).err


def test_a_pattern_passes_over_pytests_support_files(muster):
    use_pytest(muster)
    for name in ("conftest.py", "__init__.py"):
        write(muster, f"tests/{name}", "")
    write(muster, "tests/test_a.py", "def test_a(): pass")
    assert [test["source"] for test in muster.run("tests/*.py").expect(0).report["tests"]] == ["tests/test_a.py"]
    assert muster("list", "tests/conftest.py").code == 2


def test_pytests_own_filter_may_empty_a_target_that_has_tests(muster):
    use_pytest(muster)
    write(muster, "unit/test_a.py", "def test_wanted(): pass")
    write(muster, "api/test_b.py", "def test_other(): assert False")
    write(muster, "empty/test_c.py", "")
    muster.run("unit", "api", "--", "-k", "wanted").expect(0)
    assert "no tests in" in muster.run("unit", "empty", "--", "-k", "wanted").expect(4).text


def test_googletests_own_filter_may_empty_a_program_that_has_tests(muster, scripted):
    other = shutil.copy(scripted({"S.Wanted": ""})[0], muster.project / "other")
    for tests, code in [({"S.Other": "fail"}, 0), ({}, 4)]:
        muster.run("suite", scripted(tests, other)[0], "--", "--gtest_filter=*Wanted").expect(code)


@pytest.mark.parametrize(
    ("framework", "option"), [("catch2-2", "wanted"), ("catch2-3", "wanted"), ("doctest", "-tc=wanted")]
)
def test_a_frameworks_own_filter_may_empty_a_program_that_has_tests(muster, framework, option):
    for name in ("one", "two"):
        shutil.copy(program(framework, "scripted"), muster.project / name)
    muster.write("one.script", "\nwanted\tpass\n")
    for script, code in [("\nother\tfail\n", 0), ("\n", 4)]:
        muster.write("two.script", script)
        muster.run("one", "two", "--", option).expect(code)


def test_a_junit_suite_finds_the_files_of_a_linked_folder(muster):
    muster.write("unit/a.case", "")
    muster.write("shared/b.case", "")
    (muster.project / "unit" / "more").symlink_to("../shared")
    muster.write("muster.toml", plan(tests=["unit/**/*.case"]))
    assert muster("list").expect(0).out.split() == ["unit/a.case", "unit/more/b.case"]


def test_each_test_that_a_playlist_names_must_exist(muster, scripted):
    suite = scripted({"S.A": "", "S.B": ""})
    muster.write("a.playlist", '<Playlist><Add Test="S.A"/><Add Test="S.B"/></Playlist>')
    muster.run(*suite, "a.playlist", "--filter", "Name=A").expect(0)
    assert "S.B" in json.dumps(muster.run(*scripted({"S.A": ""}), "a.playlist").expect(4).errors)


def test_a_tool_in_a_folder_may_link_a_framework_and_have_no_tests(muster, scripted):
    tool = shutil.copy(scripted({"S.T": ""})[0], muster.project / "tool")
    scripted({}, tool)
    assert muster.run().expect(0).outcomes == {"S.T": "passed"}
    muster.run("suite", "tool").expect(4)
    scripted({}, shutil.copy(tool, muster.project / "unit_tests"))
    muster.run().expect(4)


def test_a_folder_of_programs_must_have_some_tests(muster, scripted):
    (muster.project / "bin").mkdir()
    scripted({}, shutil.copy(scripted({"S.T": ""})[0], muster.project / "bin" / "tool"))
    muster.run("suite", "bin").expect(4)

"""CTest's tests get its environment and its way of starting, with its presets and its fixtures' servers."""

import json
import subprocess

import pytest
from cmake_projects import cmake, configure, ctest_verdicts, shell_test, verdicts
from harness import TOOLS, is_alive, lines_of, need


def test_what_a_set_up_starts_lives_until_its_clean_up(muster, place):
    pid = muster.folder / "pid"
    body = shell_test("start", f"setsid sleep 600 >/dev/null 2>&1 & echo $! >{pid}", "FIXTURES_SETUP server")
    body += shell_test("use", f"kill -0 $(cat {pid})", "FIXTURES_REQUIRED server")
    body += shell_test("forget to stop", f"kill -0 $(cat {pid})", "FIXTURES_CLEANUP server")
    assert place.run(configure(muster, body)).expect(0).count("passed") == 3
    assert not is_alive(lines_of(pid)[0])


def test_a_test_lasts_while_a_process_of_its_holds_its_output(muster, place):
    body = shell_test("write", "(while kill -0 $$; do :; done; touch late) 2>/dev/null &", "FIXTURES_SETUP file")
    body += shell_test("read", "test -f late", "FIXTURES_REQUIRED file")
    hold = "(while kill -0 $$; do :; done; echo ended; sleep 600) &"
    body += shell_test("hold", hold, 'TIMEOUT_AFTER_MATCH "0.3;ended"')
    result = place.run(configure(muster, body)).expect(1)
    assert result.outcomes == {"write": "passed", "read": "passed", "hold": "timed_out"}


def test_scripts_variables_and_late_output_are_as_under_ctest(muster, place):
    muster.write("bare.sh", 'test "$1" = word\n', executable=True)
    muster.write("variables.cmake", "set(ENV{FROM_INCLUDE} b)\n")
    body = "add_test(NAME bare COMMAND ${CMAKE_SOURCE_DIR}/bare.sh word)\n"
    body += "set_property(DIRECTORY PROPERTY TEST_INCLUDE_FILES ${CMAKE_SOURCE_DIR}/variables.cmake)\n"
    body += shell_test("variables", 'test "$FROM_CUSTOM $FROM_INCLUDE $CMAKE_CONFIG_TYPE" = "a b Debug"')
    body += shell_test(
        "late", "(while kill -0 $$; do :; done; echo ERROR) 2>/dev/null &", "FAIL_REGULAR_EXPRESSION ERROR"
    )
    build = configure(muster, body)
    (build / "CTestCustom.cmake").write_text("set(ENV{FROM_CUSTOM} a)\n")
    result = place.run(build, "--", "-C", "Debug").expect(1)
    assert result.outcomes == {"bare": "passed", "variables": "passed", "late": "failed"}
    assert verdicts(result) == ctest_verdicts(build, "-C", "Debug")


@pytest.mark.parametrize("is_sound", [True, False])
def test_a_set_up_may_write_the_resource_file(muster, place, is_sound):
    resources = {"version": {"major": 1, "minor": 0}, "local": [{"ports": [{"id": "first"}]}]}
    muster.write("resources.json", json.dumps(resources) if is_sound else "{")
    generated = "FIXTURES_SETUP ports GENERATED_RESOURCE_SPEC_FILE ${CMAKE_BINARY_DIR}/made.json"
    body = "add_test(NAME write COMMAND cp ${CMAKE_SOURCE_DIR}/resources.json made.json)\n"
    body += f"set_tests_properties(write PROPERTIES {generated})\n"
    use = 'test "$CTEST_RESOURCE_GROUP_0_PORTS" = id:first,slots:1 && mkdir held && rmdir held'
    body += "".join(shell_test(f"use{n}", use, "FIXTURES_REQUIRED ports RESOURCE_GROUPS ports:1") for n in range(3))
    recent = TOOLS / "cmake/bin/cmake"
    need(recent.exists(), "scripts/test installs it")
    muster.write("CMakeLists.txt", f"cmake_minimum_required(VERSION 3.28)\nproject(p NONE)\nenable_testing()\n{body}")
    subprocess.run([recent, "-B", "build"], cwd=muster.project, check=True, capture_output=True)
    result = place.run("build").expect(0 if is_sound else 1)
    assert list(result.outcomes.values()) == (["passed"] * 4 if is_sound else ["failed"] + ["not_run"] * 3)


def test_presets_give_the_build_folder_filters_and_variables(muster):
    body = shell_test("fast", 'test "$WHO" = "ann at quick"', "LABELS fast") + shell_test("slow", "true")
    muster.write("CMakeLists.txt", f"cmake_minimum_required(VERSION 3.23)\nproject(p NONE)\nenable_testing()\n{body}")
    base = {
        "name": "base",
        "hidden": True,
        "binaryDir": "${sourceParentDir}/elsewhere/${presetName}",
        "environment": {"NAME": "ann"},
    }
    muster.write("cmake/base.json", json.dumps({"version": 4, "configurePresets": [base]}))
    quick = {
        "name": "quick",
        "configurePreset": "dev",
        "filter": {"include": {"label": "fast"}},
        "environment": {"WHO": "$env{NAME} at ${presetName}"},
    }
    leaky = {"name": "leaky", "configurePreset": "dev", "environment": {"KEY": "$penv{MUSTER_TOKEN}"}}
    again = {"name": "again", "inherits": "quick", "execution": {"repeat": {"mode": "until-fail", "count": 2}}}
    presets = {"configurePresets": [{"name": "dev", "inherits": "base"}], "testPresets": [quick, again, leaky]}
    muster.write("CMakePresets.json", json.dumps({"version": 4, "include": ["cmake/base.json"], **presets}))
    assert "cmake --preset" in muster.run("--", "--preset", "quick").expect(2).text
    cmake(muster.project, "--preset", "dev")
    assert muster.run().expect(1).outcomes == {"fast": "failed", "slow": "passed"}
    assert muster.run("--", "--preset", "quick").expect(0).outcomes == {"fast": "passed"}
    assert "quick" in muster.run("--", "--preset=quack").expect(2).text
    assert "would be stored" in muster.run("--", "--preset=leaky").expect(2).text
    assert "execution/repeat" in muster.run("--", "--preset=again").expect(2).text


def test_presets_inherit_and_are_disabled_as_under_ctest(muster):
    body = shell_test("start", "true", "FIXTURES_SETUP f") + shell_test("use", "true", "FIXTURES_REQUIRED f")
    body += shell_test("stop", "true", "FIXTURES_CLEANUP f") + shell_test("other", "true")
    build = configure(muster, body)
    (build / "index.txt").write_text("4,4\n")
    host = {"lhs": "${hostSystemName}", "rhs": "Plan 9"}
    own = {"include": {"name": ""}, "exclude": {"fixtures": {"setup": "f"}}}
    tests = {
        "base": {"filter": {"include": {"name": "use"}, "exclude": {"fixtures": {"cleanup": "f"}}}},
        "child": {"inherits": "base", "filter": own, "condition": {"type": "notEquals", **host}},
        "indexed": {"filter": {"include": {"index": "index.txt"}}},
        "disabled": {"condition": {"type": "equals", **host}},
        "faulty": {"condition": {"type": "notMatches", "string": "a", "regex": "(b"}},
    }
    presets = {
        "configurePresets": [{"name": "dev", "binaryDir": str(build)}],
        "testPresets": [{"name": name, "configurePreset": "dev", **rest} for name, rest in tests.items()],
    }
    muster.write("CMakePresets.json", json.dumps({"version": 4, **presets}))
    assert set(muster.run(build, "--", "--preset=child").expect(0).outcomes) == {"use", "stop"}
    assert set(muster.run(build, "--", "--preset=indexed").expect(0).outcomes) == {"other"}
    assert "disables it" in muster.run(build, "--", "--preset=disabled").expect(2).text
    assert "cannot compile" in muster.run(build, "--", "--preset=faulty").expect(2).text


def test_a_rerun_of_a_failure_brings_what_it_depends_on(muster):
    body = shell_test("first", "touch made") + shell_test("other", "true")
    body += shell_test("second", "rm made || exit 77; false", "DEPENDS first SKIP_RETURN_CODE 77")
    muster.run(configure(muster, body)).expect(1)
    assert muster.run("--failed").expect(1).outcomes == {"first": "passed", "second": "failed"}

"""CMake projects, with the real ctest as the judge of what each property means."""

import json
import re
import shutil

import pytest
from cmake_projects import cmake, configure, ctest_verdicts, shell_test, verdicts
from cpp_programs import CATCH2_3, program
from harness import TOOLS, lines_of, need

VERDICTS = [
    ("will fail", "exit 3", "WILL_FAIL ON"),
    ("will fail but passes", "true", "WILL_FAIL ON"),
    ("will fail but dies", "kill -SEGV $$", "WILL_FAIL ON"),
    ("will not fail", "true", "WILL_FAIL OFF"),
    ("matches", "echo all good; exit 1", 'PASS_REGULAR_EXPRESSION "nothing;l+ go.d"'),
    ("does not match", "echo bad", "PASS_REGULAR_EXPRESSION good"),
    ("matches but dies", "echo good; kill -ABRT $$", "PASS_REGULAR_EXPRESSION good"),
    ("matches far in", "seq 100000", r'PASS_REGULAR_EXPRESSION "\n50000\n"'),
    ("matches but will fail", "echo good", "PASS_REGULAR_EXPRESSION good WILL_FAIL ON"),
    ("forbidden", "echo ERROR >&2", "FAIL_REGULAR_EXPRESSION ERROR"),
    ("forbidden and required", "echo a b", "FAIL_REGULAR_EXPRESSION a PASS_REGULAR_EXPRESSION b"),
    ("forbidden but will fail", "echo ERROR", "FAIL_REGULAR_EXPRESSION ERROR WILL_FAIL ON"),
    ("dot spans lines", "echo a; echo b", "PASS_REGULAR_EXPRESSION a.b"),
    ("caret is the start", "echo a; echo b", "PASS_REGULAR_EXPRESSION ^b"),
    ("dollar is the end", "echo a", "PASS_REGULAR_EXPRESSION a$"),
    ("last line is ended", "printf a", r'PASS_REGULAR_EXPRESSION "^a\n$"'),
    ("carriage returns go", r"printf 'a\r\nb'", r'PASS_REGULAR_EXPRESSION "a\nb"'),
    ("no classes", "echo 1", r"PASS_REGULAR_EXPRESSION [=[\d]=]"),
    ("no lazy repeats", "echo all ok", "PASS_REGULAR_EXPRESSION all.*?ok"),
    ("no flags", "echo ok", 'PASS_REGULAR_EXPRESSION "(?i)ok"'),
    ("no repeat of nothing", "echo ab", 'PASS_REGULAR_EXPRESSION "(a*)*b"'),
    ("repeat of a choice", "echo abab", 'PASS_REGULAR_EXPRESSION "^(a|b+c?)+[]?]?"'),
    ("faulty and forbidden", "echo all ok", 'FAIL_REGULAR_EXPRESSION "all.*?ok;(ok;[ok"'),
    *((f"{n} groups", "printf '(%040d' 0", f'PASS_REGULAR_EXPRESSION "[(]{"(0)" * n}"') for n in (9, 10, 32)),
    ("no counts", "echo 'a{2}'", "PASS_REGULAR_EXPRESSION a{2}"),
    ("no escapes in brackets", r"printf '%s\n' 'x\y'", r"PASS_REGULAR_EXPRESSION [=[x[\a-c]y]=]"),
    ("own path", "pwd", "PASS_REGULAR_EXPRESSION ^${CMAKE_BINARY_DIR}"),
    ("skip code", "exit 77", "SKIP_RETURN_CODE 77 WILL_FAIL ON"),
    ("other code", "exit 78", "SKIP_RETURN_CODE 77"),
    ("skip text", "echo later; exit 1", "SKIP_REGULAR_EXPRESSION later"),
    ("skip text but dies", "echo later; kill -ABRT $$", "SKIP_REGULAR_EXPRESSION later"),
    ("disabled", "false", "DISABLED ON"),
    ("has its file", "true", "REQUIRED_FILES ${CMAKE_SOURCE_DIR}/data/input"),
    ("lacks its file", "true", "REQUIRED_FILES absent"),
    ("own folder", "test -f input", "WORKING_DIRECTORY ${CMAKE_SOURCE_DIR}/data"),
    ("no folder", "true", "WORKING_DIRECTORY ${CMAKE_SOURCE_DIR}/absent"),
    ("variables", 'test -f "$FILE" -a "$B" = x=y', 'ENVIRONMENT "FILE=${CMAKE_SOURCE_DIR}/data/input;B=x=y"'),
    (
        "modified",
        'test "$A/$B/$C/${D-none}/$E" = "<a>/p:q:r/c/none/e"',
        'ENVIRONMENT "A=a;C=c;D=d" ENVIRONMENT_MODIFICATION "A=string_append:>;A=string_prepend:<;B=path_list_append:q;'
        'B=path_list_prepend:p;B=path_list_append:r;C=set:z;C=reset:;D=unset:;E=cmake_list_append:e"',
    ),
    ("badly modified", "true", "ENVIRONMENT_MODIFICATION A=frob:1"),
    ("too slow", "sleep 600", "TIMEOUT 0.3"),
    ("too slow after match", "echo go; sleep 600", 'TIMEOUT_AFTER_MATCH "0.3;go"'),
    ("too slow to match", "sleep 600", 'TIMEOUT 0.3 TIMEOUT_AFTER_MATCH "600;go"'),
    ("too slow to close its output", "sleep 600 & exit 0", "TIMEOUT 0.3"),
    ("leaves a silent process", "sleep 600 >/dev/null 2>&1 & exit 0", "TIMEOUT 600"),
    ("wide", "true", "PROCESSORS 64 COST 5"),
    ("no resource file", 'test -z "$CTEST_RESOURCE_GROUP_COUNT"', "RESOURCE_GROUPS gpus:1"),
]


def test_properties_mean_what_they_do_to_ctest(muster, place):
    muster.write("data/input", "")
    body = "".join(shell_test(*case) for case in VERDICTS) + "add_test(NAME unbuilt COMMAND no-such-program)\n"
    body += "add_test(NAME session COMMAND setsid false)\n"
    build = configure(muster, body)
    result = place.run(build, slots=3).expect(1)
    assert verdicts(result) == ctest_verdicts(build, "-j4")
    assert len(result.outcomes) == len(VERDICTS) + 2
    assert {result.outcomes[name] for name in result.outcomes if name.startswith("too slow")} == {"timed_out"}


def test_fixtures_and_their_users_share_an_agent(muster, place):
    body = shell_test("clean", "rm state", "FIXTURES_CLEANUP db")
    body += "".join(shell_test(f"use{n}", "test -f state", "FIXTURES_REQUIRED db") for n in range(6))
    body += shell_test("set up", "touch state", "FIXTURES_SETUP db")
    body += shell_test("compare", "test -f made", "DEPENDS make") + shell_test("make", "touch made; false")
    build = configure(muster, body)
    result = place.run(build, slots=3).expect(1)
    assert [name for name, outcome in result.outcomes.items() if outcome != "passed"] == ["make"]
    chosen = place.run(build, "--filter", "Name=use3", slots=3).expect(0)
    assert chosen.outcomes == dict.fromkeys(["set up", "use3", "clean"], "passed")


def test_one_slot_runs_the_users_of_a_fixture_in_their_order(muster):
    users = [f"use{n}" for n in range(5)]
    body = shell_test("set up", "true", "FIXTURES_SETUP db")
    body += "".join(shell_test(name, f"echo {name} >> order", "FIXTURES_REQUIRED db") for name in users)
    build = configure(muster, body)
    muster.run(build, "-j1").expect(0)
    assert (build / "order").read_text().split() == users


def test_a_failed_set_up_blocks_its_users_but_not_the_clean_up(muster):
    body = shell_test("set up", "false", "FIXTURES_SETUP db") + shell_test("use", "true", "FIXTURES_REQUIRED db")
    result = muster.run(configure(muster, body + shell_test("clean", "true", "FIXTURES_CLEANUP db"))).expect(1)
    assert result.outcomes == {"set up": "failed", "use": "not_run", "clean": "passed"}


@pytest.mark.parametrize("apart", ["RESOURCE_LOCK port", "RUN_SERIAL ON", "PROCESSORS 3"])
def test_tests_that_must_not_overlap_do_not(muster, apart):
    body = "".join(shell_test(f"t{n}", "mkdir held && sleep 0.05 && rmdir held", apart) for n in range(6))
    assert muster.run(configure(muster, body), "-j", 4).expect(0).count("passed") == 6


def test_resource_groups_get_devices_of_their_own(muster):
    devices = {"gpus": [{"id": "0", "slots": 3}, {"id": "1", "slots": 3}], "nics": [{"id": "eth"}]}
    muster.write("resources.json", json.dumps({"version": {"major": 1, "minor": 0}, "local": [devices]}))
    hold = 'd=$CTEST_RESOURCE_GROUP_0_GPUS; mkdir "$d" && sleep 0.05 && rmdir "$d"'
    body = "".join(shell_test(f"t{n}", hold, "RESOURCE_GROUPS gpus:2") for n in range(6))
    show = "echo $CTEST_RESOURCE_GROUP_COUNT $CTEST_RESOURCE_GROUP_2 $CTEST_RESOURCE_GROUP_2_NICS"
    expected = 'PASS_REGULAR_EXPRESSION "^3 gpus,nics id:eth,slots:1"'
    body += shell_test("several", show, 'RESOURCE_GROUPS "2,gpus:1;gpus:3,nics:1"', expected)
    body += shell_test("greedy", "true", "RESOURCE_GROUPS gpus:4")
    build = configure(muster, body, "NONE", f"-DCTEST_RESOURCE_SPEC_FILE={muster.project}/resources.json")
    result = muster.run(build, "-j", 4).expect(1)
    assert verdicts(result) == ctest_verdicts(build, "-j4") and result.count("passed") == 7


def test_labels_and_ctest_options_choose_tests(muster):
    build = configure(muster, shell_test("a", "true", 'LABELS "quick;db"') + shell_test("b", "true"))
    assert muster("list", build, "--filter", "TestCategory=db").expect(0).out == "a\n"
    assert muster("list", build, "--", "-LE", "quick").expect(0).out == "b\n"
    muster.run(build, "--", "-R", "absent").expect(4)
    assert "--repeat cannot be passed" in muster.run(build, "--", "--repeat", "until-pass:3").expect(2).err


def test_attached_files_come_back(muster, place):
    body = shell_test("t", "echo 1 > log; echo 2 > core", "ATTACHED_FILES log ATTACHED_FILES_ON_FAIL core")
    place.run(configure(muster, body), "--artifacts", muster.folder / "kept", slots=1).expect(0)
    assert [path.name for path in (muster.folder / "kept").rglob("*") if path.is_file()] == ["log"]


def test_what_cannot_be_honoured_is_refused(muster):
    build = configure(muster, shell_test("a", "true", "DEPENDS b") + shell_test("b", "true", "DEPENDS a"))
    assert "wait for each other" in muster.run(build).expect(2).err
    muster.write("build/CTestCustom.cmake", 'set(CTEST_CUSTOM_PRE_TEST "true")\nset(CTEST_CUSTOM_POST_TEST "true")\n')
    assert "FIXTURES_SETUP" in muster.run(build).expect(2).err


def test_a_program_that_an_earlier_test_builds_is_found(muster, place):
    body = shell_test("make", "cp /bin/true late", "FIXTURES_SETUP built")
    body += "add_test(NAME use COMMAND ${CMAKE_BINARY_DIR}/late)\n"
    body += "set_tests_properties(use PROPERTIES FIXTURES_REQUIRED built)\n"
    assert place.run(configure(muster, body)).expect(0).count("passed") == 2


def test_a_multi_configuration_build_uses_its_first_unless_told(muster):
    body = "add_test(NAME debug COMMAND test $<CONFIG> = Debug)\n"
    build = configure(muster, body, "NONE", "-G", "Ninja Multi-Config")
    assert "Debug configuration" in muster.run(build).expect(0).err
    muster.run(build, "--", "-C", "Release").expect(1)


def test_agents_need_neither_ctest_nor_the_clients_tools_folder(muster, lab):
    tools, own = muster.folder / "tools", muster.folder / "own"
    for folder in (tools, own):
        folder.mkdir()
        shutil.copy("/bin/cat", folder / "checker")
    muster.write("data.txt", "")
    build = configure(muster, f"add_test(NAME t COMMAND {tools}/checker ${{CMAKE_SOURCE_DIR}}/data.txt)\n")
    lab.add_agent("bare", hide=tools, env={"PATH": f"{own}:/usr/bin"})
    assert lab.run(build).expect(0).outcomes == {"t": "passed"}


def test_a_source_folder_is_built_first_and_its_libraries_are_shipped(muster, place):
    muster.write("answer.c", "int answer(void) { return 1; }\n")
    muster.write("check.c", "int answer(void);\nint main(void) { return answer(); }\n")
    body = "add_library(answer SHARED answer.c)\nadd_executable(check check.c)\ntarget_link_libraries(check answer)\n"
    configure(muster, body + "add_test(NAME check COMMAND check)\n", "C", "-G", "Ninja")
    assert "build it first" in place.run("--no-build").expect(1).text
    assert "status 1" in place.run().expect(1).text
    muster.write("answer.c", "int answer(void) { return 0; }\n")
    place.run().expect(0)
    muster.write("answer.c", "not C\n")
    assert "answer.c:1" in place.run().expect(1).err


def discovered_googletest(muster, scripted, tests, more=""):
    """What gtest_discover_tests writes for a program that is already built."""
    scripted(tests)
    body = f"""include(GoogleTest)
add_executable(suite IMPORTED)
set_target_properties(suite PROPERTIES IMPORTED_LOCATION {scripted.program})
gtest_discover_tests(suite DISCOVERY_MODE PRE_TEST TEST_PREFIX unit/)
"""
    return configure(muster, body + more)


def test_isolate_source_merges_discovered_googletest_cases(muster, place, scripted):
    tests = {f"Suite.Test{n}": "" for n in range(30)}
    tests |= {"Suite.Fails": "fail no", "Suite.Skips": "skip no", "Suite.DISABLED_Off": "", "Suite.Dies": "abort"}
    build = discovered_googletest(muster, scripted, tests, shell_test("plain", "true"))
    merged = place.run(build, "--isolate", "source", slots=1).expect(1)
    assert len({event.pid for event in scripted.events()}) < 10
    assert merged.outcomes["unit/Suite.Dies"] == "crashed"
    assert verdicts(merged) == ctest_verdicts(build)


def test_each_entry_has_its_own_process_and_a_large_saving_is_pointed_out(muster, scripted):
    tests = {f"Suite.Test{n}": "expect_clean; pollute" for n in range(20)}
    build = discovered_googletest(muster, scripted, {"@run": "sleep 60", **tests})
    assert "--isolate source" in muster.run(build, "-j", 4).expect(0).text
    assert "--isolate source" not in muster.run(build, "--filter", "Name~Test1").expect(0).text


@pytest.mark.parametrize(
    "framework, discover",
    [
        ("catch2-2", "include(/usr/lib/cmake/Catch2/Catch.cmake)\ncatch_discover_tests(suite)"),
        ("catch2-3", f"include({CATCH2_3}/lib/cmake/Catch2/Catch.cmake)\ncatch_discover_tests(suite)"),
        ("doctest", "include(/usr/lib/cmake/doctest/doctest.cmake)\ndoctest_discover_tests(suite)"),
    ],
    ids=["catch2-2", "catch2-3", "doctest"],
)
def test_isolate_source_merges_discovered_catch2_and_doctest_cases(muster, framework, discover):
    # Their discovery hangs on a target of the project, which here only takes the place of the fixture.
    fixture = program(framework, "scripted")
    muster.write("empty.c", "int main(void) { return 0; }\n")
    muster.write("build/suite.script", "\nplain\tpass\nwith, comma\tfail\nlast \tpass\n")
    body = "add_executable(suite empty.c)\n"
    body += f"add_custom_command(TARGET suite POST_BUILD COMMAND cp {fixture} $<TARGET_FILE:suite>)\n{discover}\n"
    build = configure(muster, body, "C", "-G", "Ninja")
    cmake(build, "--build", ".")
    log = muster.folder / "log"
    merged = muster.run(build, "--isolate", "source", env={"CONFORMANCE_LOG": log}).expect(1)
    assert merged.outcomes == {"plain": "passed", "with, comma": "failed", "last ": "passed"}
    assert sorted(lines_of(log)) == ["last ", "plain", "with, comma"]
    assert "scripted.cpp" in merged.tests["with, comma"]["message"]


@pytest.mark.slow
def test_a_real_project_gives_ctests_answer_here_and_on_three_agents(muster, lab):
    source = TOOLS / "source" / "cjson"
    need(source.exists(), "scripts/test fetches Debian's source package of cJSON")
    shutil.copytree(source, muster.project, dirs_exist_ok=True)
    # One failure, from a file that a test reads as it runs.
    muster.write("tests/inputs/test1.expected", "something else")
    cmake(muster.project, "-B", "build", "-G", "Ninja", "-DENABLE_CJSON_UTILS=ON", "-DENABLE_CUSTOM_COMPILER_FLAGS=OFF")
    local = muster.run().expect(1)
    native = ctest_verdicts(muster.project / "build")
    assert len(native) > 20 and list(native.values()).count("failed") == 1
    lab.add_agents(3, hide=muster.project)
    assert verdicts(local) == native and verdicts(lab.run().expect(1)) == native


def test_a_preinstalled_build_folder_is_listed_on_the_agent(muster, lab):
    build = configure(muster, shell_test("t", "test -f CMakeCache.txt"))
    lab.add_agent("has-it")
    plan = muster.folder / "elsewhere" / "muster.toml"
    plan.parent.mkdir()
    plan.write_text(f'[[suite]]\ntarget = "{build}"\nrunner = "ctest"\npreinstalled = true\n')
    hidden = ["unshare", "--map-root-user", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"']
    assert lab.run(plan, cwd=plan.parent, prefix=[*hidden, muster.project]).expect(0).outcomes == {"t": "passed"}


def test_one_repetition_of_a_fixture_ends_before_the_next_begins(muster):
    steps = {"up": "FIXTURES_SETUP db", "use": "FIXTURES_REQUIRED db", "down": "FIXTURES_CLEANUP db"}
    build = configure(muster, "".join(shell_test(name, f"echo {name} >> order", role) for name, role in steps.items()))
    muster.run(build, "--repeat", "5", "-j4").expect(0)
    assert (build / "order").read_text().split() == list(steps) * 5


def test_a_first_run_starts_with_what_ctest_found_longest(muster):
    waiters = "".join(shell_test(f"waits {n}", "until [ -e begun ]; do sleep 0.01; done") for n in range(6))
    build = configure(muster, waiters + shell_test("the long one", "touch begun"))
    (build / "begun").touch()
    ctest_verdicts(build)
    (build / "begun").unlink()
    records = build / "Testing" / "Temporary" / "CTestCostData.txt"
    records.write_text(re.sub(r"(?m)^(the long one 1) .*", r"\1 900", records.read_text()))
    assert muster.run(build, "-j", 2, "--timeout", "30s").expect(0).count("passed") == 7

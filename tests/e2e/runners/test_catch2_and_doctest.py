"""What is particular to Catch2 and doctest. test_conformance.py has the rest."""

import json

import pytest
from cpp_programs import program

LONG = "a name so long that the listing for people has to wrap it over more than one line of text"


@pytest.fixture(params=["catch2-2", "catch2-3"])
def catch2(request):
    return program(request.param, "features")


def failing(result):
    return sorted(name for name, outcome in result.outcomes.items() if outcome != "passed")


def test_catch2_verdicts_and_messages(muster, catch2):
    result = muster.run(catch2).expect(1)
    twins = ["twin #2"] if "catch2-3" in catch2.name else []
    assert failing(result) == ["sections", "should fail", "throws", *twins]
    assert {"may fail", "#hash", "exclude:me", "prints tags", LONG} <= result.outcomes.keys()
    assert "hidden" not in result.outcomes and result.errors == []
    for part in ['in "bad"', "CHECK(answer == 42)", "41 == 42", "a clue", "from the test", "out of cheese"]:
        assert part in result.text


def test_catch2_tags_are_categories(muster, catch2):
    listed = muster("list", catch2, "--filter", "TestCategory=quick").expect(0)
    assert listed.out.splitlines() == ["#hash", "exclude:me", LONG]


def test_catch2_takes_its_own_test_specs_and_options(muster, catch2):
    result = muster.run(catch2, "--", "--rng-seed", "7", "-s", "[slow],[long]").expect(0)
    assert result.outcomes == {"hidden": "passed", LONG: "passed"}
    assert "--reporter=junit cannot be passed" in muster.run(catch2, "--", "--reporter=junit").expect(2).err


def test_doctest_verdicts_and_messages(muster):
    result = muster.run(program("doctest", "features"), "-j", 1).expect(1)
    assert (result.count("passed"), result.count("failed"), result.outcomes["skipped"]) == (3, 4, "skipped")
    assert (result.outcomes["twin"], result.outcomes["twin #2"]) == ("passed", "failed")
    for part in ["41 == 42", "from the test"]:
        assert part in json.dumps(result.tests["subcases"])


def test_a_check_in_doctests_main_is_heard(muster):
    arguments = [program("doctest", "features"), "--", "-ts=first"]
    result = muster.run(*arguments, env={"FAIL_IN_MAIN": "1"}).expect(1)
    assert "status 3 after its tests" in result.text
    muster.run(*arguments, "--exit", env={"FAIL_IN_MAIN": "1"}).expect(0)


def test_a_failed_assertion_of_a_catch2_listener_fails_the_run(muster):
    result = muster.run(program("catch2-2", "features"), "--", "[quick]", env={"FAIL_IN_LISTENER": "1"}).expect(1)
    assert failing(result) == [] and "belongs to no test" in result.text


def test_doctest_twins_are_chosen_together_unless_its_own_filter_parts_them(muster):
    result = muster.run(program("doctest", "features"), "--filter", "TestCategory=first").expect(1)
    assert result.outcomes == {"twin": "passed", "twin #2": "failed"} and result.errors == []
    assert muster.run(program("doctest", "features"), "--", "-ts=first").expect(0).outcomes == {"twin": "passed"}


def test_doctest_takes_its_own_filters(muster):
    result = muster.run(program("doctest", "features"), "--", "-tc=may*,skip*", "--no-skip").expect(1)
    assert result.outcomes == {"may fail": "passed", "skipped": "failed"}


def test_doctest_runs_more_names_than_one_command_line_holds(muster):
    suite = muster.project / "suite"
    suite.symlink_to(program("doctest", "scripted"))
    muster.write("suite.script", "\n" + "".join(f"{n} {'long ' * 40}\tpass\n" for n in range(1000)))
    assert muster.run(suite, "--slice", "assembly").expect(0).count("passed") == 1000

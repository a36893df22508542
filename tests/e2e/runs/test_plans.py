"""muster.toml, the command line, filters and [[test]] commands."""

import pytest

PLAN = """
[run]
timeout = "1s"

[[test]]
name = "passes"
command = ["./scripts/ok.sh", "two words"]
categories = ["Quick"]

[[test]]
name = "fails"
command = "echo broken; exit 3"

[[test]]
name = "crashes"
command = "kill -SEGV $$"

[[test]]
name = "hangs"
command = ["sleep", "600"]

[[test]]
name = "missing"
command = ["no-such-program"]

[[test]]
name = "has its own settings"
command = 'sleep 1.2; test "$COLOUR" = red'
env = { COLOUR = "red" }
timeout = "1m"

# These must not have to beat the run's limit.
[[rule]]
filter = "Name=passes|Name=fails|Name=crashes|Name=missing"
timeout = "1m"
"""


@pytest.fixture
def planned(muster):
    muster.write("scripts/ok.sh", '#!/bin/sh\ntest "$1" = "two words"\n', executable=True)
    return muster.write("muster.toml", PLAN)


def test_any_command_is_a_test(place, planned):
    result = place.run().expect(1)
    assert result.outcomes == {
        "passes": "passed",
        "fails": "failed",
        "crashes": "crashed",
        "hangs": "timed_out",
        "missing": "failed",
        "has its own settings": "passed",
    }
    assert result.tests["fails"]["output"] == "broken\n"
    assert "no-such-program" in result.tests["missing"]["message"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_plan_is_read_as_windows_saves_it(muster, planned, encoding):
    planned.write_bytes(PLAN.replace("\n", "\r\n").encode(encoding))
    assert muster.run("--filter", "TestCategory=quick").expect(0).outcomes == {"passes": "passed"}


def test_a_plan_works_from_another_folder(muster, planned):
    assert muster.run(planned, "--filter", "passes", cwd=muster.folder).expect(0).outcomes == {"passes": "passed"}


@pytest.mark.parametrize(
    ("text", "place_and_cause", "hint"),
    [
        ('[run]\n\ntimout = "1s"', 'muster.toml:3: unknown key "timout"', 'did you mean "timeout"?'),
        ('[run]\ntimeout = "soon"', 'muster.toml:2: "soon" is not a duration', "500ms"),
        ("[run]\ntimeout = 5", 'muster.toml:2: "5" is not a duration', "a unit"),
        ('[run]\nisolate = "tests"', "muster.toml:2:", 'did you mean "test"?'),
        ('[run]\nretries = "3"', "muster.toml:2: retries must be a whole number", "without quotes"),
        ('[suite]\ntarget = "x"', "muster.toml:1: suite must be a list of tables", "[[suite]]"),
        ('[[suites]]\ntarget = "x"', "muster.toml:1: unknown key", 'did you mean "suite"?'),
        ('[[suite]]\ntarget = "Suite"', "muster.toml:2: there is no file", 'did you mean "suite"?'),
        ('[[suite]]\ntarget = "a\\b\\c"', "muster.toml:2:", "single quotes"),
        ('[[rule]]\nfilter = "(a"', "muster.toml:2: bad filter", "Name~Login"),
        ('[[test]]\nname = "a"', 'muster.toml:1: this entry needs "command"', ""),
        ('[[suite]]\ntarget = "suite"\nrequire = ["cpus>many"]', "muster.toml:3:", "not a number"),
        ("a = " + "[" * 5000, "muster.toml:1:", "64 levels of nesting"),
    ],
)
def test_a_bad_plan_gives_its_line_and_a_remedy(muster, scripted, text, place_and_cause, hint):
    muster.write("muster.toml", text)
    error = muster("run").expect(2).err
    assert place_and_cause in error
    assert hint in error


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["run", "suite", "--fail-fats"], 'did you mean "--fail-fast"?'),
        (["rnu"], 'did you mean "run"?'),
        (["run", "suite", "-j", "0"], "--jobs"),
        (["run", "suite", "--report", "out.txt"], "no report format"),
        (["run", "suite", "--shard", "3/2"], "no shard 3 of 2"),
        (["run", "suite", "--quarantine", ""], "not empty"),
        (["run", "suite", "--slice-size", "5"], "--slice count"),
        (["run", "suite", "--", "--gtest_output=xml"], "--report"),
        (["run", "/bin/true"], "holds no tests"),
        (["runs", "show", "7"], "there is no run 7"),
    ],
)
def test_a_bad_command_line_exits_2(muster, scripted, arguments, words):
    assert words in muster(*arguments).expect(2).err


@pytest.mark.parametrize(
    ("expression", "names"),
    [
        ("", ["Cart.Adds", "Cart.Removes", "Login.Adds"]),
        ("cart", ["Cart.Adds", "Cart.Removes"]),
        ("Name=adds&ClassName!=Cart", ["Login.Adds"]),
        ("(Removes|Login)&FullyQualifiedName!~zzz", ["Cart.Removes", "Login.Adds"]),
    ],
)
def test_list_and_run_select_the_same_tests(place, muster, scripted, expression, names):
    suite = scripted({"Cart.Adds": "", "Cart.Removes": "", "Login.Adds": ""})
    assert muster("list", *place.options(2), *suite, "--filter", expression).expect(0).out.splitlines() == names
    assert scripted.starts() == {}
    assert list(place.run(*suite, "--filter", expression).expect(0).tests) == names


def test_selecting_nothing_exits_4_and_names_a_misspelt_property(muster, scripted):
    suite = scripted({"S.T": ""})
    assert '"nmae"' in muster.run(*suite, "--filter", "Nmae=T").expect(4).out
    assert muster("list", *suite, "--filter", "absent").expect(4).out == ""


def test_a_suite_with_every_configuration_excluded_is_refused(muster):
    excluded = "[[test]]\nname = 'b'\ncommand = 'false'\nmatrix = { os = ['linux'] }\nexclude = [{ os = 'linux' }]\n"
    muster.write("muster.toml", "[[test]]\nname = 'a'\ncommand = 'true'\n" + excluded)
    assert "muster.toml:4: no configuration is left" in muster.run().expect(2).err


def test_suites_that_differ_only_in_their_folder_both_run(muster, scripted):
    scripted({"S.T": ""})
    muster.write("other/data", "")
    muster.write("muster.toml", "[[suite]]\ntarget = 'suite'\n[[suite]]\ntarget = 'suite'\ndirectory = 'other'\n")
    assert muster.run().expect(0).count("passed") == 2

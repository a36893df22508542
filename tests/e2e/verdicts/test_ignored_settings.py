"""Nothing that a plan or a project asks for is passed over in silence."""

import pytest
from diagnosing import commands
from pytest_projects import use_pytest, write
from subjects.junit import plan


def test_each_place_that_braces_name_must_have_tests(muster):
    use_pytest(muster)
    write(muster, "unit/test_a.py", "def test_a(): pass")
    muster.run("unit/{test_*,*_test}.py").expect(0)
    assert "no tests match slow/test_*.py" in muster.run("{unit,slow}/test_*.py").expect(2).text
    muster.write("muster.toml", plan(["cp", "{file}", "{report}"], "{unit,slow}/*.py"))
    assert "no file matches slow/*.py" in muster.run().expect(2).text


def test_a_set_up_may_not_replace_a_configurations_value(muster):
    run = "[run]\nsetup = 'echo MODE=lenient > $MUSTER_VALUES'\n"
    muster.write("muster.toml", run + commands(a="true") + "\nenv = { MODE = '{mode}' }\n")
    muster.run("--matrix", "mode=lenient", "--env-only", "mode").expect(0)
    assert "gives MODE another value" in muster.run("--matrix", "mode=strict", "--env-only", "mode").expect(1).text


@pytest.mark.parametrize(
    ("conftest", "code"),
    [
        ("def pytest_runtestloop(): pytest.exit('the database is down', 1)", 1),
        ("def pytest_runtestloop(session): return True", 1),
        ("def pytest_runtestloop(session): return None", 0),
        ("def pytest_collection_finish(session): session.testsfailed += 1", 1),
    ],
)
def test_a_conftest_is_heard_before_the_first_test(muster, conftest, code):
    use_pytest(muster)
    write(muster, "conftest.py", conftest)
    write(muster, "test_a.py", "def test_a(): pass")
    muster.run().expect(code)


@pytest.mark.parametrize("version", [7, 9])
def test_a_warning_that_a_shared_fixtures_end_cannot_raise_is_heard(muster, version):
    use_pytest(muster, version)
    fixture = '@pytest.fixture(scope="module")\ndef f():\n    left_open = open(__file__)\n    yield'
    write(muster, "test_a.py", fixture + "\ndef test_a(f): pass")
    muster.run().expect(0)
    assert "unclosed file" in muster.run("--", "-W", "error").expect(1).text


def test_parameters_need_a_dotnet_test_to_read_them(muster):
    parameters = "\nparameters = { site = 'staging' }\n"
    for text in ("[run]" + parameters + commands(a="true"), commands(a="true") + parameters):
        muster.write("muster.toml", text)
        assert "`parameters` is for .NET tests" in muster.run().expect(2).err


@pytest.mark.parametrize("step", ["setup", "setup_once"])
def test_pytest_options_from_a_set_up_apply_on_an_agent(lab, muster, step):
    muster.write("pytest.ini", "")
    muster.write("test_a.py", "import warnings\ndef test_a(): warnings.warn('old')")
    muster.write(
        "muster.toml", f"[run]\n{step} = 'echo PYTEST_ADDOPTS=-Werror >>$MUSTER_VALUES'\n[[suite]]\ntarget = '.'"
    )
    lab.add_agent("first")
    assert lab.run().expect(1).count("failed") == 1


@pytest.mark.parametrize(("command", "options"), [("exit 0", []), ("true", ["--timeout", "1h"])])
def test_shards_with_other_commands_or_limits_are_not_one_run(muster, command, options):
    tests = "[[test]]\nname = 'a'\ncommand = '{0}'\n[[test]]\nname = 'b'\ncommand = '{0}'\n"
    muster.write("muster.toml", tests.format("true"))
    muster("run", "--shard", "1/2", "--report", "1.json").expect(0)
    muster.write("muster.toml", tests.format(command))
    muster("run", "--shard", "2/2", "--report", "2.json", *options).expect(0)
    assert "shards of different runs" in muster("merge", "1.json", "2.json").expect(1).text

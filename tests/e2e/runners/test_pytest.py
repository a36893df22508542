"""pytest's tests and outcomes, and what happens when a suite misbehaves."""

import shutil
from collections import Counter

import pytest
from harness import FIXTURES, is_alive, lines_of, wait_until
from pytest_projects import as_junit, every_version, native_outcomes, use_pytest, write


@pytest.fixture(autouse=True)
def debians_pytest(muster):
    use_pytest(muster)


@pytest.fixture(params=["forked", "fresh"])
def workers(request, muster):
    muster.write("muster.toml", f'[[suite]]\ntarget = "."\nfork = {str(request.param == "forked").lower()}\n')
    return request.param


def copy_outcomes(muster):
    shutil.copytree(FIXTURES / "pytest" / "outcomes", muster.project, dirs_exist_ok=True)


@every_version
def test_outcomes_are_pytests_own(muster, place, version):
    python = use_pytest(muster, version)
    copy_outcomes(muster)
    result = place.run().expect(1)
    assert as_junit(result) == native_outcomes(muster, python, muster.project)
    assert Counter(as_junit(result).values()) == {"passed": 6, "failed": 17, "skipped": 3}
    assert not result.errors
    for text in ["assert (1 + 1) == 3", "said by a failing test", "could not set up", "could not tear down"]:
        assert text in result.text


def test_selects_by_target_marker_and_pytests_own_arguments(muster):
    copy_outcomes(muster)

    def listed(*arguments, **options):
        return [name.split("::")[-1] for name in muster("list", *arguments, **options).expect(0).out.splitlines()]

    assert listed("--filter", "TestCategory=slow") == ["test_by_its_class", "test_by_itself_too"]
    assert listed("--filter", "TestCategory=slow&TestCategory!=database") == ["test_by_its_class"]
    assert listed("checks/test_kinds.py", "--", "-m", "database") == ["test_by_itself_too"]
    assert listed("test_outside_testpaths.py") == ["test_never_collected"]
    assert listed(muster.project, cwd=muster.folder) == listed() == listed(cwd=muster.project / "checks")
    muster.run("checks/test_kinds.py", "--", "-k", "no_such_test").expect(4)


def test_a_dead_worker_costs_one_test(muster, workers):
    write(
        muster,
        "test_a.py",
        """
        def test_before(): pass
        def test_exits(): os._exit(0)
        def test_aborts():
            print("last words")
            os.abort()
        def test_quits(): pytest.exit("enough", returncode=0)
        def test_kills_its_group(): os.killpg(0, 9)
        def test_after(): assert False
        """,
    )
    result = muster.run("-j", 2).expect(1)
    assert list(result.outcomes.values()) == ["passed", "crashed", "crashed", "crashed", "crashed", "failed"]
    assert "exited with status 0" in result.text and "SIGABRT" in result.text and "last words" in result.text
    assert not result.errors


@pytest.mark.parametrize("ending", ["time.sleep(600)", "os.abort()"])
def test_a_hung_or_crashed_worker_loses_its_daemons_while_others_go_on(muster, workers, ending):
    write(
        muster,
        "test_a.py",
        f"""
        def test_bad():
            daemon = subprocess.check_output(["sh", "-c", "setsid sleep 600 >/dev/null 2>&1 & echo $!"])
            with open("pid.part", "wb") as file:
                file.write(daemon)
            os.rename("pid.part", "pid")
            print("got this far")
            {ending}

        def test_sees_the_daemon_go():
            while not os.path.exists("pid") or os.path.exists("/proc/" + open("pid").read().strip()):
                time.sleep(0.01)
        """,
    )
    with (muster.project / "muster.toml").open("a") as plan:
        plan.write('[[rule]]\nfilter = "test_bad"\ntimeout = "2s"\n')
    result = muster.run("-j", 2, "--timeout", "60s").expect(1)
    assert list(result.outcomes.values()) == ["timed_out" if "sleep" in ending else "crashed", "passed"]
    assert "got this far" in result.text
    assert "pluggy" not in result.text
    assert workers == "fresh" or "in test_bad" in result.text


def test_nothing_outlives_a_pass_or_a_cancellation(muster, workers):
    write(
        muster,
        "test_a.py",
        """
        @pytest.mark.parametrize("seconds", [0, 600])
        def test_leaks(seconds):
            subprocess.run(["sh", "-c", f"setsid sleep 600 & echo $! >> pids; echo {os.getpid()} >> pids"])
            time.sleep(seconds)
        """,
    )
    assert "left processes running" in muster.run("--filter", "[0]").expect(0).text
    running = muster.start_run("--filter", "[600]")
    wait_until(lambda: len(lines_of(muster.project / "pids")) == 4)
    running.stop().expect(130)
    assert not any(map(is_alive, lines_of(muster.project / "pids")))


def test_a_tests_own_fork_cannot_report(muster):
    write(
        muster,
        "test_a.py",
        """
        def test_child_returns():
            if child := os.fork():
                os.waitpid(child, 0)
                assert False
        """,
    )
    assert muster.run().expect(1).count("failed") == 1


@every_version
@pytest.mark.parametrize("scope", ["class", "module", "session"])
def test_a_shared_fixtures_tear_down_fails_the_run(muster, version, scope):
    use_pytest(muster, version)
    write(
        muster,
        "test_a.py",
        f"""
        @pytest.fixture(scope="{scope}")
        def shared():
            yield
            import warnings
            warnings.warn("left a mess")
        class TestA:
            def test_uses_it(self, shared): pass
        """,
    )
    write(muster, "test_b.py", "def test_unrelated(): pass")
    result = muster.run("-j", 1, "--", "-Werror::UserWarning").expect(1)
    assert result.count("passed") == 2 and len(result.errors) == 1
    assert "left a mess" in result.text


@pytest.mark.parametrize("slicing", [[], ["--slice", "bucket"]])
def test_a_crash_in_a_shared_tear_down_is_not_blamed_on_the_next_test(muster, slicing):
    for name in "ab":
        write(
            muster,
            f"test_{name}.py",
            """
            @pytest.fixture(scope="module")
            def shared():
                yield
                if not os.path.exists("crashed"):
                    open("crashed", "w").close()
                    os._exit(0)
            def test_uses_it(shared): pass
            """,
        )
    result = muster.run("-j", 1, *slicing).expect(1)
    assert result.count("passed") == 2 and len(result.errors) == 1


@every_version
@pytest.mark.parametrize("where", ["worker", "lead"])
def test_a_hook_can_fail_the_session(muster, version, where):
    use_pytest(muster, version)
    write(
        muster,
        "conftest.py",
        f"""
        def pytest_sessionfinish(session):
            if hasattr(session.config, "workerinput") == {where == "worker"}:
                print("found a leak")
                session.exitstatus = 1
        """,
    )
    write(muster, "test_a.py", "def test_flaky(): assert os.environ['MUSTER_ATTEMPT'] == '2'")
    result = muster.run("--retries", 1).expect(1)
    assert result.count("flaky") == 1 and "found a leak" in result.text


def test_a_module_that_cannot_be_imported_keeps_the_run_red(muster, place):
    write(muster, "test_broken.py", "import a_module_that_nobody_has")
    write(muster, "test_a.py", "def test_flaky(): assert os.environ['MUSTER_ATTEMPT'] == '2'")
    result = place.run("--retries", 1).expect(1)
    assert result.outcomes == {"test_a.py::test_flaky": "flaky"}
    assert len(result.errors) == 1
    assert "test_broken.py" in result.text and "a_module_that_nobody_has" in result.text


@pytest.mark.parametrize(
    ("conftest", "arguments", "explanation"),
    [
        ("raise ValueError('bad conftest')", [], "bad conftest"),
        ("print('going down'); os._exit(0)", [], "going down"),
        ("", ["--no-such-option"], "--no-such-option"),
        ("", ["--collect-only"], "muster list"),
        ("", ["--setup-only"], "--setup-only"),
        ("", ["--fixtures"], "before it had collected"),
    ],
)
def test_a_session_that_cannot_start_is_explained(muster, conftest, arguments, explanation):
    write(muster, "conftest.py", conftest)
    write(muster, "test_a.py", "def test_passes(): pass")
    result = muster.run("--", *arguments).expect(1)
    assert explanation in result.text and not result.tests


def test_options_that_muster_replaces_are_named(muster, lab):
    write(muster, "pytest.ini", "[pytest]\naddopts = -x -n 2 --junitxml=partial.xml")
    write(muster, "test_a.py", "def test_a(): assert False\ndef test_b(): assert False")
    result = muster.run("-j", 1, env={"PYTEST_ADDOPTS": "-q"}).expect(1)
    assert result.count("failed") == 2 and not result.errors
    for text in ["--fail-fast", "xdist's -n", "PYTEST_ADDOPTS"]:
        assert result.text.count(text) == 1
    lab.add_agents(1)
    assert "--junitxml is not used" in lab.run().expect(1).text


def test_only_the_failed_row_is_retried(muster):
    write(
        muster,
        "test_a.py",
        """
        @pytest.mark.parametrize("row", ["a, b", "a"])
        def test_row(row):
            with open("ran", "a") as file:
                print(row, file=file)
            assert row == "a" or os.environ["MUSTER_ATTEMPT"] == "2"
        """,
    )
    assert list(muster.run("--retries", 1).expect(0).outcomes.values()) == ["flaky", "passed"]
    assert sorted(lines_of(muster.project / "ran")) == ["a", "a, b", "a, b"]


def test_a_repeated_test_starts_clean(muster):
    write(
        muster,
        "test_a.py",
        """
        class TestA:
            def test_has_a_new_instance(self):
                assert not hasattr(self, "used")
                self.used = True
        """,
    )
    assert muster.run("-j", 1, "--repeat", 3).expect(0).count("passed") == 3


def test_order_of_collection_is_irrelevant_and_a_vanished_test_fails(muster, place):
    muster.write("muster.toml", '[[suite]]\ntarget = "."\nfork = false\n')
    write(
        muster,
        "test_a.py",
        f"""
        import random
        names = random.sample("abcdefgh", 8)
        if not os.path.exists({str(muster.folder / "listed")!r}):
            open({str(muster.folder / "listed")!r}, "w").close()
            names.append("once")

        @pytest.mark.parametrize("name", names)
        def test_row(name):
            assert name != "c"
        """,
    )
    # With a filter one agent lists before any other, so the first collection is the run's listing.
    result = place.run("--filter", "test_row", slots=3).expect(1)
    failed = {name for name, outcome in result.outcomes.items() if outcome != "passed"}
    assert failed == {"test_a.py::test_row[c]", "test_a.py::test_row[once]"} and len(result.tests) == 9
    assert "did not collect it" in result.text


@pytest.mark.parametrize("capture", ["fd", "sys", "no"])
def test_output_goes_to_the_test_that_wrote_it(muster, capture):
    write(
        muster,
        "test_a.py",
        """
        kept_at_import = sys.stdout

        @pytest.mark.parametrize("number", range(20))
        def test_prints(number):
            print(f"<{number}>", file=kept_at_import)
            time.sleep(0.01)
            assert False
        """,
    )
    result = muster.run("-j", 4, "--", f"--capture={capture}").expect(1)
    for number in range(20):
        lines = result.tests[f"test_a.py::test_prints[{number}]"]["output"].splitlines()
        assert [line for line in lines if not line.startswith("---")] == [f"<{number}>"]

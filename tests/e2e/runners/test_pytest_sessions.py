"""pytest's plugins see one whole session, whatever its targets and however many workers run it."""

import subprocess
from xml.etree import ElementTree

import pytest
from harness import TOOLS, is_alive, lines_of, need
from pytest_projects import every_version, use_pytest, write


@pytest.fixture(autouse=True)
def debians_pytest(muster):
    use_pytest(muster)


@pytest.fixture
def plugins(muster):
    """syrupy and pytest-randomly, without xdist."""
    folder = TOOLS / "pytest-plugins/bin"
    need(folder.exists(), "scripts/test installs it")
    muster.env["PATH"] = f"{folder}:{muster.env['PATH']}"


def set_fork(muster, fork):
    muster.write("muster.toml", f'[[suite]]\ntarget = "."\nfork = {fork}\n')


@pytest.mark.parametrize(
    ("version", "slots", "fork"), [(7, 2, "true"), (8, 2, "false"), (9, 1, "true"), (9, 2, "true")]
)
def test_summaries_and_reports_hold_every_workers_tests(muster, version, slots, fork):
    use_pytest(muster, version)
    set_fork(muster, fork)
    write(
        muster,
        "conftest.py",
        """
        def pytest_terminal_summary(terminalreporter):
            terminalreporter.write_line(f"counted {len(terminalreporter.stats['passed'])} passes")
        """,
    )
    write(
        muster,
        "test_a.py",
        """
        import warnings
        def test_notes(record_property):
            record_property("ticket", "SHOP-17")
            record_property("cannot be pickled", lambda: None)
            warnings.warn("this is going away", DeprecationWarning)
        """,
    )
    write(muster, "test_b.py", "def test_passes(): pass\ndef test_fails(): assert False")
    result = muster.run("-j", slots, "--report", "r.xml", "--", "--junitxml=own.xml", "--durations=0", "-vv").expect(1)
    assert not result.errors
    for text in ["counted 2 passes", "DeprecationWarning: this is going away", "slowest durations"]:
        assert result.text.count(text) == 1
    assert result.tests["test_a.py::test_notes"]["properties"][0] == {"name": "ticket", "value": "SHOP-17"}
    for name in ["own.xml", "r.xml"]:
        report = ElementTree.parse(muster.project / name)
        assert len(report.findall(".//testcase")) == 3 and len(report.findall(".//failure")) == 1
        assert report.find(".//testcase//property[@name='ticket']").get("value") == "SHOP-17"


@pytest.mark.parametrize("slots", [1, 2])
def test_last_failed_holds_failures_and_crashes_until_they_pass(muster, slots):
    write(
        muster,
        "test_a.py",
        """
        def test_fails(): assert os.path.exists("mended")
        def test_crashes(): os.path.exists("mended") or os._exit(0)
        def test_passes(): pass
        """,
    )
    muster.run("-j", slots).expect(1)
    muster.write("mended", "")
    assert list(muster.run("-j", slots, "--", "--lf").expect(0).tests) == [
        "test_a.py::test_fails",
        "test_a.py::test_crashes",
    ]
    assert muster.run("-j", slots, "--", "--lf").expect(0).count("passed") == 3


def test_one_slot_is_plain_pytest(muster):
    write(
        muster,
        "test_a.py",
        """
        importer = os.getpid()
        def test_a(pytestconfig, worker_id):
            assert os.getpid() == importer and worker_id == "master"
            assert not hasattr(pytestconfig, "workerinput") and "PYTEST_XDIST_WORKER" not in os.environ
        """,
    )
    muster.run("-j", 1).expect(0)


def test_the_debugger_reads_from_the_user(muster):
    write(muster, "test_a.py", "def test_a():\n    answer = 6\n    assert False\ndef test_b(): pass")
    typist = ["sh", "-c", 'printf \'p f"<{answer * 7}>"\\ncontinue\\n\' | "$@"', "sh"]
    result = muster.run("-j", 1, "--", "--pdb", prefix=typist).expect(1)
    assert "(Pdb)" in result.text and "<42>" in result.text
    assert list(result.outcomes.values()) == ["failed", "passed"] and not result.errors
    assert "-j1" in muster.run("-j", 2, "--", "--pdb").expect(1).text


@every_version
@pytest.mark.parametrize("slots", [1, 2])
def test_a_hook_may_restore_the_exit_status(muster, version, slots):
    use_pytest(muster, version)
    write(muster, "conftest.py", "def pytest_sessionfinish(session, exitstatus): session.exitstatus |= exitstatus | 0")
    write(muster, "test_a.py", "def test_flaky(): assert os.environ['MUSTER_ATTEMPT'] == '2'")
    assert muster.run("-j", slots, "--retries", 1).expect(0).count("flaky") == 1


@pytest.mark.parametrize("fork", ["true", "false"])
def test_a_workers_server_lives_until_the_last_worker_has_ended(muster, fork):
    set_fork(muster, fork)
    write(
        muster,
        "test_a.py",
        """
        def test_starts():
            server = subprocess.Popen(["sleep", "600"], start_new_session=True)
            open("pid", "w").write(str(server.pid))
        def test_uses(): assert "sleep" in open(f"/proc/{open('pid').read()}/cmdline").read()
        """,
    )
    muster.run("-j", 1, "--isolate", "test").expect(0)
    assert not is_alive(lines_of(muster.project / "pid")[0])


def test_a_shuffling_plugin_has_one_seed_which_is_printed(muster, lab, plugins):
    set_fork(muster, "false")
    write(
        muster,
        "test_a.py",
        """
        @pytest.mark.parametrize("number", range(4))
        def test_seed(number, pytestconfig):
            print(pytestconfig.getoption("randomly_seed"), pytestconfig.workerinput["randomly_seed"])
        """,
    )
    lab.add_agents(2)
    result = lab.run("--isolate", "test").expect(0)
    (seed,) = {word for test in result.tests.values() for word in test["output"].splitlines()[-1].split()}
    assert f"--randomly-seed={seed}" in result.text


@pytest.mark.parametrize("slots", [1, 2])
def test_snapshots_are_updated_and_judged_as_by_pytest(muster, plugins, slots):
    def write_rows(count):
        write(
            muster,
            "test_a.py",
            f"@pytest.mark.parametrize('n', range({count}))\ndef test_n(n, snapshot): assert n == snapshot",
        )

    def stored():
        return (muster.project / "__snapshots__/test_a.ambr").read_text().count("# name:")

    write_rows(4)
    assert "4 snapshots generated" in muster.run("-j", slots, "--", "--snapshot-update").expect(0).text
    muster.run("-j", slots, "--filter", "[1]", "--", "--snapshot-update").expect(0)
    assert stored() == 4
    write_rows(3)
    assert "1 snapshot unused" in muster.run("-j", slots).expect(1).text
    muster.run("-j", slots, "--", "--snapshot-update").expect(0)
    assert stored() == 3


def test_node_ids_and_paths_make_one_session(muster, place):
    muster.write("pytest.ini", "[pytest]\naddopts = --doctest-modules\npython_files = check_*.py\n")
    write(muster, "shop/prices.py", 'def price():\n    """\n    >>> 1 + 1\n    2\n    """')
    muster.write("docs/guide.rst", ">>> 1\n1\n")
    write(muster, "checks/check_a.py", "def test_a(request): assert len(request.session.items) == 5")
    write(
        muster,
        "checks/check_b.py",
        """
        @pytest.mark.parametrize("path", ["a//../b", "c"])
        def test_row(path): pass
        class TestCart:
            def test_adds(self): pass
        def test_other(): assert False
        """,
    )
    nodes = ["checks/check_b.py::test_row[a//../b]", "checks/check_b.py::TestCart"]
    result = place.run("shop", "docs/guide.rst", "checks/check_a.py", *nodes).expect(0)
    assert result.count("passed") == 5 and {test["source"] for test in result.tests.values()} == {"."}
    assert "test_absent" in place.run("checks/check_a.py::test_absent").expect(1).text


@pytest.mark.parametrize(
    "change",
    [
        "old = rewrite._rewrite_test\n"
        "rewrite._rewrite_test = lambda fn, config: (b'hash', old(fn, config)[1])\n"
        "rewrite._write_pyc = lambda state, code, stamp, path: stamp.decode()",
        "old = rewrite._rewrite_test\nrewrite._rewrite_test = lambda path, settings: old(path, settings)",
    ],
    ids=["stamps with a hash", "other parameters"],
)
def test_a_change_to_pytests_rewriting_breaks_nothing(muster, lab, change):
    site = muster.folder / "site"
    site.mkdir()
    (site / "sitecustomize.py").write_text(f"from _pytest.assertion import rewrite\n{change}\n")
    write(muster, "test_a.py", "def test_a(): assert 1 + 1 == 3")
    lab.add_agent("one", env={"PYTHONPATH": site})
    for _ in range(2):
        subprocess.run(["find", muster.folder, "-name", "test_a.*.pyc", "-delete"], check=True)
        result = lab.run().expect(1)
        assert "assert (1 + 1) == 3" in result.text and not result.errors

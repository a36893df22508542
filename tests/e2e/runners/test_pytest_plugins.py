"""Popular plugins that keep a session's results in one process."""

import json

import pytest
from harness import TOOLS, need
from pytest_projects import use_pytest, write

BENCHMARK = """
def test_speed(benchmark):
    benchmark.pedantic(int, rounds=3)
    assert benchmark.stats["rounds"] == 3
"""


@pytest.fixture
def plugins(muster):
    """pytest-html with pytest-metadata, pytest-json-report, pytest-benchmark and inline-snapshot, without xdist."""
    use_pytest(muster)
    folder = TOOLS / "pytest-reports/bin"
    need(folder.exists(), "scripts/test installs it")
    muster.env["PATH"] = f"{folder}:{muster.env['PATH']}"


def write_two_files(muster, text):
    for name in ["test_a.py", "test_b.py"]:
        write(muster, name, text)


def test_idle_report_plugins_allow_forks(muster, plugins):
    write_two_files(muster, "def test_it(): pass")
    assert "start afresh" not in muster.run("-j", 2, "--", "-p", "no:inline_snapshot").expect(0).text


def test_report_plugins_write_every_workers_tests(muster, plugins):
    write_two_files(muster, "def test_it(): pass")
    muster.run("-j", 2, "--isolate", "test", "--", "--html=own.html", "--json-report").expect(0)
    assert "2 Passed" in (muster.project / "own.html").read_text()
    assert json.loads((muster.project / ".report.json").read_text())["summary"]["passed"] == 2


@pytest.mark.parametrize("question", ["hasattr(config, 'workeroutput')", "xdist.is_xdist_worker(session)"])
def test_a_plugin_can_tell_a_worker_at_its_start(muster, question):
    use_pytest(muster)
    write(
        muster,
        "conftest.py",
        f"""
        import xdist
        def pytest_sessionstart(session):
            config = session.config
            if {question}: config.workeroutput["greeting"] = "hello"
        def pytest_testnodedown(node): assert node.workeroutput["greeting"] == "hello"
        """,
    )
    write_two_files(muster, "def test_it(): pass")
    muster.run("-j", 2).expect(0)


@pytest.mark.parametrize("fork", ["true", "false"])
def test_benchmarks_are_measured_in_one_worker(muster, plugins, fork):
    muster.write("muster.toml", f'[[suite]]\ntarget = "."\nfork = {fork}\n')
    write_two_files(muster, BENCHMARK)
    assert muster.run("-j", 2, "--", "-p", "no:inline_snapshot").expect(0).text.count("benchmark: 2 tests") == 1


def test_benchmarks_are_saved_and_compared_only_by_plain_pytest(muster, plugins):
    write_two_files(muster, BENCHMARK)
    for option in ["--benchmark-json=b.json", "--benchmark-compare-fail=min:5%"]:
        assert "except on this machine with -j1" in muster.run("-j", 2, "--", option).expect(1).text
    muster.run("-j", 1, "--", "--benchmark-json=b.json").expect(0)
    assert len(json.loads((muster.project / "b.json").read_text())["benchmarks"]) == 2


def test_only_plain_pytest_rewrites_inline_snapshots(muster, plugins):
    test = write(muster, "test_a.py", "from inline_snapshot import snapshot\ndef test_it(): assert 7 == snapshot()")
    assert "except on this machine with -j1" in muster.run("-j", 2, "--", "--inline-snapshot=create").expect(1).text
    assert "snapshot()" in test.read_text()
    muster.run("-j", 1, "--", "--inline-snapshot=create")
    assert "snapshot(7)" in test.read_text()
    muster.run("-j", 2).expect(0)


def test_hypothesis_is_imported_for_the_summary_only_if_it_may_have_one(muster, plugins):
    write(muster, "conftest.py", "def pytest_unconfigure(): open('ends', 'a').write(str('hypothesis' in sys.modules))")
    write_two_files(muster, "def test_plain(): pass")
    muster.run("-j", 2).expect(0)
    assert set((muster.project / "ends").read_text().split("False")) == {""}

    text = "from hypothesis import given, strategies\n@given(strategies.booleans())\ndef test_any(value): pass"
    write(muster, "test_b.py", text)
    assert "Hypothesis Statistics" in muster.run("-j", 2, "--", "--hypothesis-show-statistics").expect(0).text

"""Forking, fixtures' lifetimes, isolation, and suites written for xdist and pytest-cov."""

import json
from xml.etree import ElementTree

import pytest
from harness import lines_of, wait_until
from pytest_projects import every_version, use_pytest, write

RECORD = """
def record(*words):
    with open("record", "a") as file:
        file.write(" ".join(map(str, words)) + "\\n")
"""

# No worker can take a second test before three have one each.
MEET = """
def meet():
    open(f"here-{os.environ['MUSTER_SLOT']}", "w").close()
    while not all(os.path.exists(f"here-{slot}") for slot in range(3)):
        time.sleep(0.01)
"""


@pytest.fixture(autouse=True)
def debians_pytest(muster):
    use_pytest(muster)


def write_with_helpers(muster, name, text):
    path = write(muster, name, text)
    imports, _, rest = path.read_text().partition("\n")
    path.write_text("\n".join([imports, RECORD, MEET, rest]))


def recorded(muster, kind):
    return [line.split()[1:] for line in lines_of(muster.project / "record") if line.split()[0] == kind]


@every_version
def test_collects_once_and_gives_each_worker_its_own_identity(muster, version):
    use_pytest(muster, version)
    write_with_helpers(
        muster,
        "test_a.py",
        """
        record("import")

        @pytest.fixture(scope="session")
        def shared(worker_id, testrun_uid, tmp_path_factory):
            base = tmp_path_factory.getbasetemp()
            record("up", worker_id, os.environ["MUSTER_ARTIFACTS"], base, base.parent, testrun_uid)
            meet()
            yield
            record("down", worker_id)

        @pytest.mark.parametrize("number", range(3))
        def test_row(shared, number, worker_id):
            slot = subprocess.check_output("echo $MUSTER_SLOT", shell=True, text=True).strip()
            assert worker_id == os.environ["PYTEST_XDIST_WORKER"] == f"gw{slot}"
            assert os.environ["PYTEST_XDIST_WORKER_COUNT"] == "3"
            assert not [name for name in os.environ if name.startswith("MUSTER_PYTEST")]
        """,
    )
    # This plugin starts a server when it finds xdist.
    assert muster.run("-j", 3, "--", "-p", "no:rerunfailures").expect(0).count("passed") == 3
    assert len(recorded(muster, "import")) == 1
    assert [len(set(column)) for column in zip(*recorded(muster, "up"))] == [3, 3, 3, 1, 1]
    assert sorted(recorded(muster, "down")) == [["gw0"], ["gw1"], ["gw2"]]


UNSAFE_IMPORTS = {
    "thread": (
        "from concurrent.futures import ThreadPoolExecutor; pool = ThreadPoolExecutor(1); pool.submit(int).result()",
        "pool.submit(os.getpid).result()",
    ),
    "socket": ("import socket; server = socket.create_server(('127.0.0.1', 0))", "server.getsockname()[1]"),
    "open": ("log = open(f'log-{os.getpid()}', 'w')", "log.name"),
    "temporary": ("import tempfile; folder = tempfile.mkdtemp(dir='.')", "folder"),
    "shared memory": ("import mmap; memory = mmap.mmap(-1, 20); memory.write(b'%20d' % os.getpid())", "int(memory[:])"),
    "peak of its memory": ("import resource; peak = resource.getrusage(0).ru_maxrss", "os.getpid()"),
    "child process": ("child = subprocess.Popen(['sleep', '600'])", "child.pid"),
    "PYTEST_XDIST_WORKER": ("database = 'db_' + os.environ['PYTEST_XDIST_WORKER']", "database"),
    "MUSTER_SLOT": ("port = 8000 + int(os.getenv('MUSTER_SLOT'))", "port"),
}


@pytest.mark.parametrize("reason", UNSAFE_IMPORTS)
def test_does_not_fork_what_children_would_share(muster, reason):
    statement, own_value = UNSAFE_IMPORTS[reason]
    write_with_helpers(
        muster,
        "test_a.py",
        f"""
        {statement}

        @pytest.mark.parametrize("number", range(3))
        def test_row(number):
            meet()
            record("value", {own_value})
        """,
    )
    result = muster.run("-j", 3, "--timeout", "60s").expect(0)
    assert len({value for (value,) in recorded(muster, "value")}) == 3
    assert result.text.count("start afresh") == 1 and reason in result.text


def test_each_worker_pairs_its_own_session_hooks(muster):
    write(
        muster,
        "conftest.py",
        """
        def pytest_sessionstart(session):
            session.config.resource = f"resource-{os.getpid()}"
            os.mkdir(session.config.resource)
        def pytest_sessionfinish(session):
            os.rmdir(session.config.resource)
        """,
    )
    write(muster, "test_a.py", "def test_a(pytestconfig): assert os.path.isdir(pytestconfig.resource)\ntest_b = test_a")
    assert muster.run("-j", 1, "--isolate", "test").expect(0).count("passed") == 2


def test_one_slot_runs_a_suite_that_locks_at_import(muster):
    write(
        muster,
        "test_a.py",
        """
        import fcntl
        lock = open("lock", "w")
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        def test_before(): pass
        def test_exits(): os._exit(0)
        def test_after(): pass
        """,
    )
    result = muster.run("-j", 1).expect(1)
    assert list(result.outcomes.values()) == ["passed", "crashed", "passed"] and not result.errors


@pytest.mark.parametrize(("isolation", "processes"), [([], 1), (["--isolate", "class"], 3), (["--isolate", "test"], 6)])
def test_isolation(muster, isolation, processes):
    write_with_helpers(
        muster,
        "test_a.py",
        """
        record("import")
        @pytest.fixture(scope="module", autouse=True)
        def shared():
            record("up")
            yield
            record("down")
        def test_a(): record("pid", os.getpid())
        def test_b(): record("pid", os.getpid())
        class TestOne:
            def test_a(self): record("pid", os.getpid())
            def test_b(self): record("pid", os.getpid())
        class TestTwo(TestOne): pass
        """,
    )
    assert muster.run("-j", 1, *isolation).expect(0).count("passed") == 6
    assert len({pid for (pid,) in recorded(muster, "pid")}) == processes
    assert [len(recorded(muster, kind)) for kind in ["import", "up", "down"]] == [1, processes, processes]


@pytest.mark.parametrize(
    ("mark", "arguments"),
    [
        ("xdist_group('steps')", []),
        ("xdist_group(name='steps')", ["-p", "no:xdist", "--strict-markers"]),
        ("incremental", []),
        ("dependency", []),
        ("order(1)", []),
        ("usefixtures('worker_id')", ["-n", "2", "--dist", "loadfile"]),
        ("usefixtures('worker_id')", ["--dist", "loadscope"]),
    ],
)
def test_tied_tests_stay_in_one_worker_in_order(muster, mark, arguments):
    write(
        muster,
        "test_a.py",
        f"""
        done = []
        @pytest.mark.{mark}
        @pytest.mark.parametrize("step", range(12))
        def test_step(step, worker_id):
            time.sleep(0.01)
            assert done == list(range(step))
            done.append(step)
        """,
    )
    assert muster.run("-j", 3, "--", *arguments).expect(0).count("passed") == 12


@every_version
def test_the_lead_acts_as_xdists_controller(muster, version):
    use_pytest(muster, version)
    write_with_helpers(
        muster,
        "conftest.py",
        """
        def pytest_configure(config):
            config.database = config.workerinput["database"] if hasattr(config, "workerinput") else record("once")
        def pytest_configure_node(node):
            node.workerinput["database"] = "db_" + node.gateway.id
        def pytest_testnodedown(node):
            record("used", node.workeroutput["used"])
        @pytest.fixture
        def database(pytestconfig):
            meet()
            pytestconfig.workeroutput["used"] = pytestconfig.database
        """,
    )
    write(muster, "test_a.py", "@pytest.mark.parametrize('number', range(3))\ndef test_row(number, database): pass")
    muster.run("-j", 3).expect(0)
    assert len(recorded(muster, "once")) == 1
    assert sorted(recorded(muster, "used")) == [["db_gw0"], ["db_gw1"], ["db_gw2"]]


def test_a_plugins_own_reruns_work(muster):
    use_pytest(muster, 8)
    write(muster, "test_a.py", "runs = []\ndef test_second_time(): runs.append(1); assert len(runs) == 2")
    write(muster, "test_b.py", "def test_never(): assert False")
    result = muster.run("-j", 2, "--", "--reruns", "1").expect(1)
    assert list(result.outcomes.values()) == ["passed", "failed"] and not result.errors


def write_covered_project(muster):
    muster.write("shop.py", "".join(f"def f{number}():\n    return {number}\n" for number in range(5)))
    muster.write(".coveragerc", "[run]\nparallel = true\nrelative_files = true\n")
    write(
        muster,
        "test_a.py",
        "import shop\n@pytest.mark.parametrize('n', range(4))\ndef test_f(n): vars(shop)[f'f{n}']()",
    )


@every_version
@pytest.mark.parametrize("fork", ["true", "false"])
def test_coverage_is_combined_and_judged(muster, version, fork):
    use_pytest(muster, version)
    write_covered_project(muster)
    muster.write("muster.toml", f'[[suite]]\ntarget = "."\nfork = {fork}\n')
    arguments = ["-j", 2, "--isolate", "test", "--", "-p", "no:rerunfailures", "--cov=shop"]
    result = muster.run(*arguments, "--cov-fail-under=90").expect(0)
    assert any(line.split()[1:] == ["shop.py", "10", "1", "90%"] for line in result.text.splitlines()), result.text
    if fork == "true":
        result = muster.run(*arguments, "--cov-fail-under=91", "--cov-report=xml").expect(1)
        assert len(result.errors) == 1 and "below the required 91" in result.text
        assert 'line-rate="0.9"' in (muster.project / "coverage.xml").read_text()
        muster("list", "--", "--cov=shop", "--cov-fail-under=91").expect(0)


@pytest.mark.parametrize("version", [7, 9])
def test_a_remote_run_has_one_coverage_result(muster, lab, version):
    use_pytest(muster, version)
    muster.write("pytest.ini", "[pytest]\naddopts = --cov=shop --cov-branch --cov-report=xml\n")
    muster.write("shop.py", "def f(n):\n    if n:\n        return 1\n    return 0\ndef unused():\n    return 2\n")
    # Each agent takes one of the two branches, since neither test ends before the other has begun.
    write(
        muster,
        "test_a.py",
        f"""
        import shop
        @pytest.mark.parametrize("n", range(2))
        def test_f(n):
            open(f"{muster.folder}/began-{{n}}", "w").close()
            while not os.path.exists(f"{muster.folder}/began-{{1 - n}}"): time.sleep(0.01)
            assert shop.f(n) == n
        """,
    )
    lab.add_agents(2, slots=1, hide=muster.project)
    options = ["--timeout", "60s", "--artifacts", "back", "--"]
    assert lab.run(*options, "--cov-fail-under=87").expect(0).count("passed") == 2
    (report,) = (muster.project / "back").rglob("coverage.xml")
    totals = ElementTree.parse(report).getroot().attrib
    assert [totals[f"{kind}-covered"] for kind in ("lines", "branches")] == ["5", "2"]
    if version == 9:
        # The agent that runs this stays open until the end, and its part must still count.
        muster.write("muster.toml", '[run]\nsetup_once = "true"\n[[suite]]\ntarget = "."\n')
        result = lab.run(*options, "--cov-fail-under=89").expect(1)
        assert len(result.errors) == 1 and "87.50%, below the required 89" in result.text
        assert json.loads(lab.muster("runs", "show", "--remote", "--json").out)["exit_code"] == 1


@pytest.mark.slow
def test_another_agent_combines_the_coverage_when_the_first_is_lost(muster, lab):
    use_pytest(muster, 9)
    write_covered_project(muster)
    combiners = muster.folder / "combiners"
    write(
        muster,
        "conftest.py",
        f"""
        def pytest_terminal_summary(config):
            if config.pluginmanager.getplugin("_cov").cov_total is None or hasattr(config, "workerinput"): return
            with open("{combiners}", "a") as file: print(os.environ["MUSTER_AGENT"], file=file)
            while len(open("{combiners}").readlines()) == 1: time.sleep(0.01)
        """,
    )
    lab.add_agents(2, slots=1, hide=muster.project)
    running = lab.start_run("--", "--cov=shop", "--cov-fail-under=91")
    wait_until(lambda: lines_of(combiners))
    lab.agents[lines_of(combiners)[0]].process.kill()
    assert "90.00%, below the required 91" in running.finish().expect(1).text
    assert len(set(lines_of(combiners))) == 2


def test_a_fork_ends_as_a_program_would(muster):
    write(
        muster,
        "test_a.py",
        """
        import atexit, threading
        kept = []
        def test_leaves_work_for_the_exit():
            kept.append(file := open("record", "w"))
            threading.Thread(target=lambda: (threading.main_thread().join(), print("thread", file=file))).start()
            atexit.register(print, "atexit", file=file)
        """,
    )
    muster.run().expect(0)
    assert lines_of(muster.project / "record") == ["thread", "atexit"]

"""Each worker keeps pytest's order, and a fork has the state that a new process would have."""

import os

import pytest
from harness import lines_of
from pytest_projects import use_pytest, write

RECORD = """
@pytest.fixture(autouse=True)
def record(request):
    with open("record", "a") as file:
        print(os.getpid(), request.session.items.index(request.node), file=file)
"""

# Neither worker can end its test before the other has one.
MEET = """
@pytest.fixture(autouse=True)
def meet():
    open(f"here-{os.environ['MUSTER_SLOT']}", "w").close()
    while not all(os.path.exists(f"here-{slot}") for slot in range(2)):
        time.sleep(0.01)
"""


@pytest.fixture(autouse=True)
def debians_pytest(muster):
    use_pytest(muster)


def take_positions(muster):
    """For each process, the positions of the tests that it ran."""
    positions = {}
    for line in lines_of(muster.project / "record"):
        pid, position = line.split()
        positions.setdefault(pid, []).append(int(position))
    (muster.project / "record").unlink()
    return list(positions.values())


def test_history_does_not_reorder_a_worker(muster):
    write(muster, "conftest.py", RECORD)
    for name in "abc":
        write(muster, f"test_{name}.py", "@pytest.mark.parametrize('n', range(5))\ndef test_quick(n): pass")
    write(muster, "test_y.py", "def test_slow(): time.sleep(0.6)")
    write(muster, "test_z.py", "def test_fails(): assert False")
    for _ in range(2):
        assert muster.run("-j", 2).expect(1).count("passed") == 16
        assert all(positions == sorted(positions) for positions in take_positions(muster))


def test_a_worker_starts_again_before_it_goes_back(muster):
    write(muster, "conftest.py", RECORD)
    write(muster, "test_a.py", "def test_first(): pass\ndef test_locked(): pass\ndef test_last(): pass")
    muster.write("muster.toml", '[[rule]]\nfilter = "test_locked"\nlock = "database"\n')
    muster.run("-j", 1).expect(0)
    assert sorted(take_positions(muster)) == [[0, 2], [1]]


@pytest.mark.parametrize(
    ("statement", "value"),
    [
        ("import uuid; value = uuid.uuid4()", "value"),
        ("from secrets import token_hex; value = token_hex()", "value"),
        ("import random; value = random.random()", "value"),
        ("import random; value = random.Random().random()", "value"),
        ("value = os.getpid()", "value"),
        ("import tempfile; value = tempfile.mktemp()", "value"),
        ("import socket\nwith socket.create_server(('127.0.0.1', 0)): value = os.readlink('/proc/self')", "value"),
        ("import random; generator = random.Random()", "generator.random()"),
        ("import uuid; value = uuid.uuid1()", "value"),
        ("def name(): return f'db_{time.time()}'\nvalue = name()", "value"),
        ("import datetime\nclass Names: file = f'{datetime.datetime.now():%H%M%S%f}'\nvalue = Names.file", "value"),
        ("value = hash(str(time.time_ns()))", "value"),
        ("import subprocess; value = subprocess.check_output(['sh', '-c', 'echo $$'])", "value"),
        ("with os.popen('echo $$') as shell: value = shell.read().strip()", "value"),
        ("with open('/dev/urandom', 'rb') as device: value = device.read(8).hex()", "value"),
        ("value = os.getrandom(8).hex()", "value"),
        ("class Settings:\n    def __init__(self): self.db = time.time()\nown = Settings()\nvalue = own", "value.db"),
    ],
    ids=[
        *("uuid", "token", "random", "own", "pid", "name", "port", "later draw", "uuid1", "time", "date"),
        *("hashed time", "program", "shell", "device", "getrandom", "object"),
    ],
)
def test_workers_do_not_share_what_is_meant_to_be_unique(muster, statement, value):
    write(muster, "conftest.py", MEET)
    test = f"def test_a(): open('values', 'a').write(f'{{{value}}}\\n')\ntest_b = test_a"
    write(muster, "test_a.py", f"{statement}\n{test}")
    result = muster.run("-j", 2).expect(0)
    assert len(set(lines_of(muster.project / "values"))) == 2
    assert ("start afresh" in result.text) == value.startswith("value")


@pytest.mark.parametrize("value", ["random.Random().random()", "threading.get_native_id()"])
def test_workers_do_not_share_what_a_helper_module_drew(muster, value):
    write(muster, "conftest.py", MEET)
    muster.write("names.py", f"import random, threading\nvalue = {value}")
    write(
        muster,
        "test_a.py",
        "import names\ndef test_a(): open('values', 'a').write(f'{names.value}\\n')\ntest_b = test_a",
    )
    muster.run("-j", 2).expect(0)
    assert len(set(lines_of(muster.project / "values"))) == 2


@pytest.mark.parametrize(
    ("conftest", "check"),
    [
        ("pid = os.getpid()", "conftest.pid == os.getpid()"),
        ("os.mkdir(name)\ndef pytest_sessionfinish(): os.rmdir(name)", "os.path.isdir(conftest.name)"),
        (
            "os.mkdir(name)\ndef pytest_configure(config): config.add_cleanup(lambda: os.rmdir(name))",
            "os.path.isdir(conftest.name)",
        ),
    ],
    ids=["process id", "tear-down", "clean-up"],
)
def test_no_worker_has_a_drawn_value_that_the_lead_needs(muster, conftest, check):
    write(muster, "conftest.py", f"import uuid\nname = uuid.uuid4().hex\n{conftest}\n{MEET}")
    write(muster, "test_a.py", f"import conftest\ndef test_a(): assert {check}\ntest_b = test_a")
    muster.run("-j", 2).expect(0)


def test_one_worker_takes_over_what_the_lead_drew(muster):
    write(muster, "conftest.py", f"import uuid\nopen('drawn', 'a').write(f'{{uuid.uuid4()}}\\n')\n{MEET}")
    write(muster, "test_a.py", "def test_a(): pass\ntest_b = test_a")
    muster.run("-j", 2).expect(0)
    assert len(lines_of(muster.project / "drawn")) == 2


OWN_ROW = "@pytest.mark.parametrize('key', [0, uuid.uuid4()])\n"
USES_KEY = "def test_a(key, request): key and open('keys', 'a').write(f'{key}\\n')\n"


@pytest.mark.parametrize(
    ("test", "options", "runs"),
    [
        (OWN_ROW + USES_KEY, [], 1),
        (OWN_ROW + USES_KEY, ["--repeat", 2], 2),
        (OWN_ROW + USES_KEY + "test_b = test_a", [], 2),
        (OWN_ROW + "@pytest.mark.usefixtures('twice')\n" + USES_KEY, [], 2),
        ("@pytest.mark.parametrize('key', [uuid.uuid4()] * 2)\n" + USES_KEY, [], 2),
    ],
    ids=["one test", "repeated", "two names", "a fixture's parameters", "two rows"],
)
def test_a_drawn_parameter_allows_forks_while_one_test_has_it(muster, test, options, runs):
    write(muster, "test_a.py", f"import uuid\n@pytest.fixture(params=[1, 2])\ndef twice(): pass\n{test}")
    result = muster.run("-j", 2, "--isolate", "test", *options).expect(0)
    assert len(set(lines_of(muster.project / "keys"))) == runs
    assert ("start afresh" in result.text) == (runs > 1)


def test_a_function_kept_at_import_is_the_real_one(muster):
    write(
        muster,
        "test_a.py",
        """
        import tempfile, uuid
        kept = (uuid.uuid4, uuid.uuid1, tempfile.mktemp, time.time, time.time_ns, os.urandom, os.getpid)
        def test_a():
            assert kept == (uuid.uuid4, uuid.uuid1, tempfile.mktemp, time.time, time.time_ns, os.urandom, os.getpid)
            assert kept[0] is uuid.uuid4 and kept[4] is time.time_ns
        """,
    )
    assert "start afresh" not in muster.run("-j", 2).expect(0).text


SHARED_FIXTURE = "@pytest.fixture(scope='module', autouse=True)\ndef shared(request):\n    yield\n    "
SOFT_ASSERTIONS = """
@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    if vars(item.session).pop("doubt", None):
        report.outcome, report.longrepr = "failed", "a leak"
"""


@pytest.mark.parametrize(
    "conftest",
    [
        "def pytest_runtest_teardown(item, nextitem): assert nextitem is not None, 'a leak'",
        SHARED_FIXTURE + "request.session.doubt = True" + SOFT_ASSERTIONS,
        SHARED_FIXTURE + "import logging; logging.error('%d', 'a leak')",
        "@pytest.hookimpl(hookwrapper=True)\ndef pytest_runtest_teardown(nextitem): yield; assert nextitem, 'a leak'",
    ],
    ids=["last test", "soft assertion", "bad log message", "wrapper"],
)
def test_what_pytest_finds_as_a_module_ends_fails_the_run(muster, conftest):
    write(muster, "conftest.py", conftest)
    write(muster, "test_a.py", "def test_a(): pass")
    result = muster.run().expect(1)
    assert result.count("passed") == len(result.errors) == 1 and "a leak" in result.text


@pytest.mark.parametrize(
    "source",
    [
        "import gc\nleak = [[]]\ndef test_a(): assert any(it is leak for it in gc.get_referrers(leak[0]))",
        "from gc import get_objects\nleak = [[]]\ndef test_a(): assert any(it is leak for it in get_objects())",
        "import gc, weakref\nkept = [type('Cycle', (), {})]\n"
        "def test_a(): gone = weakref.ref(kept.pop()); gc.collect(); assert not gone()",
        "import gc\ndef test_a(): gc.freeze(); assert gc.get_freeze_count() > 1000",
        "import gc\ngc.freeze()\ndef test_a(): assert gc.get_freeze_count() > 5000",
        "import gc, weakref\nkept = [type('Cycle', (), {})]\ndef test_a(monkeypatch):\n"
        "    monkeypatch.setattr(gc, 'collect', None); monkeypatch.undo()\n"
        "    gone = weakref.ref(kept.pop()); gc.collect(); assert not gone()",
        "forks = []\nos.register_at_fork(after_in_child=lambda: forks.append(1))\ndef test_a(): assert not forks",
        "import signal\nsignal.alarm(600)\ndef test_a(): assert signal.alarm(0)",
        "import threading\ndef test_a(): assert threading.main_thread().native_id == os.getpid()",
        SHARED_FIXTURE
        + "assert os.environ['PYTEST_CURRENT_TEST'] == 'test_a.py::test_a (teardown)'\ndef test_a(): pass",
        "def test_a(monkeypatch): monkeypatch.setattr('pickle.dumps', None); pytest.skip()",
    ],
    ids=[
        *("referrers", "objects", "garbage", "freezing", "frozen at import", "patched collector", "fork handler"),
        *("alarm", "thread id", "current test", "patched module"),
    ],
)
def test_a_worker_is_as_a_plain_pytest_process(muster, source):
    write(muster, "test_a.py", source)
    muster.run("-j", 2).expect(0)


@pytest.mark.parametrize("question", ["pass", "gc.collect()"])
def test_the_last_sweep_finds_the_faulty_finalizer_of_what_import_made(muster, question):
    use_pytest(muster, 9)
    write(
        muster,
        "test_a.py",
        f"""
        import gc
        class Cycle:
            def __del__(self): raise RuntimeError("left open")
        kept = [Cycle()]
        kept[0].own = kept[0]
        def test_a(): {question}; kept.clear()
        """,
    )
    assert "left open" in muster.run("-j", 2, "--", "-W", "error").expect(1).text


@pytest.mark.parametrize("question", ["pass", "gc.collect()"])
def test_a_worker_flushes_its_files_after_the_last_sweep(muster, question):
    use_pytest(muster, 9)
    test = f"def test_a(): {question}; kept.append(open('log', 'w')); kept[0].write('buffered')"
    write(muster, "test_a.py", f"import gc\nkept = []\n{test}")
    muster.run("-j", 2, "--", "-W", "error").expect(0)
    assert lines_of(muster.project / "log") == ["buffered"]


def test_a_test_that_is_added_while_others_run_fails_the_run(muster):
    write(
        muster,
        "test_a.py",
        """
        def test_a(request):
            late = pytest.Function.from_parent(request.node.parent, name="late", callobj=lambda: 1 / 0)
            request.session.items.append(late)
        """,
    )
    assert "added tests to the session" in muster.run().expect(1).text


def test_a_folder_named_like_site_packages_is_still_the_project(muster):
    write(muster, "conftest.py", f"import sys\nsys.path.append('python-packages')\n{MEET}")
    muster.write("python-packages/names.py", "import uuid\nvalue = uuid.uuid4()")
    write(muster, "test_a.py", "import names\ndef test_a(): open(names.value.hex, 'x').close()\ntest_b = test_a")
    muster.run("-j", 2).expect(0)


def test_a_seed_set_at_import_survives_the_fork(muster):
    write(muster, "conftest.py", "import random\nrandom.seed(7)\nrandom.random()" + MEET)
    write(
        muster,
        "test_a.py",
        """
        import random
        own, twin = random.Random(7), random.Random(7)
        own.random(), twin.random()
        def test_a(): assert random.random() == own.random() == twin.random()
        test_b = test_a
        """,
    )
    assert "start afresh" not in muster.run("-j", 2).expect(0).text


def test_a_drawn_parameter_runs_under_the_name_that_was_listed(muster):
    write(
        muster,
        "test_a.py",
        """
        import uuid
        @pytest.mark.parametrize("key", [str(uuid.uuid4()) for _ in range(4)])
        def test_key(key, request): assert key in request.node.name
        """,
    )
    assert muster.run("-j", 2).expect(0).count("passed") == 4


def write_drawn_rows(muster, value, statement=""):
    write(muster, "conftest.py", MEET)
    write(
        muster,
        "test_a.py",
        f"""
        import datetime, random, secrets, uuid
        {statement}
        @pytest.mark.parametrize("row, key", [(row, {value}) for row in range(2)])
        def test_a(row, key): open("rows", "a").write(f"{{row}} {{globals().get('DB')}}\\n")
        """,
    )


@pytest.mark.parametrize("value", ["str(uuid.uuid4())", "secrets.token_hex()", "str(datetime.datetime.now())"])
@pytest.mark.parametrize("statement", ["from app import DB", "DB = uuid.uuid4()"])
def test_drawn_ids_do_not_make_workers_share_another_draw(muster, value, statement):
    muster.write("app.py", "import uuid\nDB = uuid.uuid4()")
    write_drawn_rows(muster, value, statement)
    assert muster.run("-j", 2).expect(0).count("passed") == 2
    rows, names = zip(*map(str.split, lines_of(muster.project / "rows")))
    assert sorted(rows) == ["0", "1"] and len(set(names)) == 2


def test_a_shuffled_parameter_does_not_run_under_anothers_name(muster):
    write(muster, "conftest.py", MEET)
    write(
        muster,
        "test_a.py",
        """
        import random
        random.random()
        keys = [22222222, 11111111] if os.path.exists("imported") else [11111111, 22222222]
        open("imported", "w").close()
        @pytest.mark.parametrize("row, key", enumerate(keys))
        def test_a(row, key): open("keys", "a").write(f"{key}\\n")
        """,
    )
    muster.run("-j", 2).expect(0)
    assert sorted(lines_of(muster.project / "keys")) == ["11111111", "22222222"]


@pytest.mark.parametrize("value", ["secrets.token_urlsafe()", "'.'.join(random.choices('xyz', k=40))"])
def test_ids_that_only_forks_have_are_refused_beside_a_unique_value(muster, value):
    write_drawn_rows(muster, value)
    assert muster.run("-j", 2).expect(0).count("passed") == 2
    write_drawn_rows(muster, value, "DB = uuid.uuid4()")
    (muster.project / "conftest.py").unlink()
    assert "test_a.py drew a UUID" in muster.run("-j", 2, "--isolate", "test").expect(1).text
    muster.run("-j", 1).expect(0)


@pytest.mark.parametrize(
    ("condition", "is_read"),
    [("name.startswith('SHOP_')", False), ("name.startswith('MUSTER_')", True), ("not name.startswith('SHOP_')", True)],
)
def test_a_search_of_the_variables_allows_forks_if_it_keeps_none_of_a_slots_own(muster, condition, is_read):
    write(muster, "conftest.py", MEET)
    write(
        muster,
        "test_a.py",
        f"""
        kept = {{name: value for name, value in os.environ.items() if {condition}}}
        def test_a(): assert kept.get("MUSTER_SLOT", os.environ["MUSTER_SLOT"]) == os.environ["MUSTER_SLOT"]
        test_b = test_a
        """,
    )
    assert ("start afresh" in muster.run("-j", 2).expect(0).text) == is_read


@pytest.mark.parametrize("is_read", [False, True])
def test_deselected_tests_are_kept_only_for_a_plugin_that_may_read_them(muster, is_read):
    reader = "def pytest_terminal_summary(terminalreporter): assert terminalreporter.stats['deselected'][0].function"
    write(muster, "conftest.py", reader if is_read else "")
    write(
        muster,
        "test_a.py",
        f"""
        import gc
        def test_a():
            assert any(type(it) is pytest.Function and it.name == "test_b" for it in gc.get_objects()) == {is_read}
        def test_b(): pass
        """,
    )
    muster.run("-j", 2, "--", "-k", "not test_b").expect(0)


def test_a_kept_module_is_compiled_again_when_it_changes_or_warns(muster):
    muster.env["PYTHONDONTWRITEBYTECODE"] = "1"
    write(muster, "test_a.py", "import shop\ndef test_a(): assert shop.price == 1")
    shop = muster.write("shop.py", "price = 1")
    for _ in range(2):
        muster.run().expect(0)
    saved = shop.stat()
    shop.write_text("price = 2")
    os.utime(shop, ns=(saved.st_atime_ns, saved.st_mtime_ns))
    muster.run().expect(1)
    shop.write_text("price = 1\nprice is 1")
    muster.run().expect(0)
    assert "with a literal" in muster.run("--", "-W", "error").expect(1).text
    assert not (muster.project / "__pycache__").exists()

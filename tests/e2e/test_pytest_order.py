"""Each worker keeps pytest's order, and a fork has the state that a new process would have."""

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
    ],
    ids=["uuid", "token", "random", "own generator", "pid", "name", "port", "later draw"],
)
def test_workers_do_not_share_what_is_meant_to_be_unique(muster, statement, value):
    write(muster, "conftest.py", MEET)
    test = f"def test_a(): open('values', 'a').write(f'{{{value}}}\\n')\ntest_b = test_a"
    write(muster, "test_a.py", f"{statement}\n{test}")
    result = muster.run("-j", 2).expect(0)
    assert len(set(lines_of(muster.project / "values"))) == 2
    assert ("start afresh" in result.text) == (value == "value")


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

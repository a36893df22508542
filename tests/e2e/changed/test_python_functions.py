"""Seeded changes to a Python project. Each must run the tests that it can break, and should run no others."""

import subprocess
import textwrap

import pytest
from pytest_projects import every_version, write
from reusing import edit, failed, ran, reasons, use_own_pytest

SHOP = '''\
"""Sells things."""
import functools
import pathlib

RATE = 2


def price(count=1):
    """Says what it costs."""
    return count * RATE


def discount():
    return 5


@functools.lru_cache
def memoised():
    return 7


def for_a_fixture():
    return 11


def for_a_child():
    return 13


def for_a_fork():
    return 17


def for_a_thread():
    return 19


def at_import():
    return 23


def unused():
    return 29


def stock():
    return int(pathlib.Path(__file__).with_name("stock.txt").read_text())


class Cart:
    limit = 3

    def size(self):
        return 31


class BigCart(Cart):
    pass


TABLE = [at_import()]
'''

TESTS = {
    "price": "assert shop.price() == 2",
    "discount": "assert shop.discount() == 5",
    "memo_one": "assert shop.memoised() == 7",
    "memo_two": "assert shop.memoised() == 7",
    "fixture_one": "assert request.getfixturevalue('shared') == 11",
    "fixture_two": "assert request.getfixturevalue('shared') == 11",
    "child": "subprocess.run([sys.executable, '-S', '-c', 'import shop; assert shop.for_a_child() == 13'], check=True)",
    "fork": "assert os.waitpid(os.fork() or os._exit(shop.for_a_fork() - 17), 0)[1] == 0",
    "thread": "import concurrent.futures as f; assert f.ThreadPoolExecutor().submit(shop.for_a_thread).result() == 19",
    "stock": "assert shop.stock() == 37 and shop.TABLE == [23]",
    "cart": "assert shop.BigCart().size() == 31 and shop.Cart.limit == 3",
    "docs": "assert 'costs' in shop.price.__doc__",
    "source": "import inspect; assert '29' in inspect.getsource(shop.unused)",
    "lazy": "from shop import lazy; assert lazy.used() == 41",
    "optional": "assert not __import__('importlib.util').util.find_spec('shop.extra')",
}

EVERY = set(TESTS)
# These two take the module in whole: one in an interpreter of its own, and one as text.
WHOLE = {"child", "source"}

# The file, the old and the new text, the tests that must fail, and those that may run as well.
CHANGES = [
    ("shop/__init__.py", "return 5", "return 6", {"discount"}, WHOLE),
    ("shop/__init__.py", "return 7", "return 8", {"memo_one", "memo_two"}, WHOLE),
    ("shop/__init__.py", "return 11", "return 12", {"fixture_one", "fixture_two"}, WHOLE),
    ("shop/__init__.py", "return 13", "return 14", {"child"}, WHOLE),
    ("shop/__init__.py", "return 17", "return 18", {"fork"}, WHOLE),
    ("shop/__init__.py", "return 19", "return 20", {"thread"}, WHOLE),
    ("shop/__init__.py", "return 29", "return 30", {"source"}, WHOLE),
    ("shop/__init__.py", "what it costs", "the price", {"docs"}, WHOLE),
    ("shop/__init__.py", "RATE = 2\n", "\n\n# The rate.\nRATE = 2\n", set(), WHOLE),
    ("shop/__init__.py", "RATE = 2", "RATE = 3", {"price"}, EVERY),
    ("shop/__init__.py", "count=1", "count=2", {"price"}, EVERY),
    ("shop/__init__.py", "def discount()", "def discount(code)", {"discount"}, EVERY),
    ("shop/__init__.py", "    pass", "    def size(self):\n        return 0", {"cart"}, EVERY),
    ("shop/__init__.py", "limit = 3", "limit = 4", {"cart"}, EVERY),
    ("shop/__init__.py", "return 23", "return 24", {"stock"}, EVERY),
    ("shop/stock.txt", "37", "38", {"stock"}, set()),
    ("shop/lazy.py", "return 43", "return 44", set(), set()),
    ("shop/lazy.py", "return 43", "return (", {"lazy"}, set()),
    ("shop/extra.py", None, "", {"optional"}, set()),
    ("shop/unrelated.py", None, "", set(), {"child"}),
    ("tests/test_price.py", "== 2", "== 3", {"price"}, set()),
    ("tests/test_new.py", None, "def test_new(): assert False", {"new"}, set()),
    ("tests/conftest.py", None, "import shop\nshop.RATE = 0", {"price"}, EVERY),
    ("pytest.ini", "[pytest]", "[pytest]\nxfail_strict = true", set(), EVERY),
]


def short(names):
    return {name.rpartition("::test_")[2] for name in names}


@pytest.fixture
def shop(muster):
    muster.write("pytest.ini", "[pytest]\n")
    muster.write("shop/__init__.py", SHOP)
    muster.write("shop/stock.txt", "37")
    muster.write("shop/lazy.py", "def used():\n    return 41\n\n\ndef unused():\n    return 43\n")
    write(
        muster,
        "conftest.py",
        "import shop\n@pytest.fixture(scope='session')\ndef shared(): return shop.for_a_fixture()",
    )
    for name, body in TESTS.items():
        write(muster, f"tests/test_{name}.py", f"import shop\ndef test_{name}(request):\n    {body}\n")


@every_version
def test_seeded_changes_run_what_they_break(muster, shop, version):
    use_own_pytest(muster, version)
    assert short(ran(muster.run("--changed").expect(0))) == EVERY
    # Older Pythons report calls in another way, and older pytests search folders in another way.
    calls, added_file = [CHANGES[0], CHANGES[4], CHANGES[5]], [CHANGES[-3]]
    for file, old, new, must_fail, may_run in {7: calls + added_file, 8: calls[:1] + added_file, 9: CHANGES}[version]:
        path = muster.project / file
        original = path.read_text() if old else None
        edit(path, old, new) if old else path.write_text(new)
        result = muster.run("--changed")
        assert short(failed(result)) == must_fail, f"{new!r} in {file}\n{result.text}"
        assert short(ran(result)) <= must_fail | may_run, f"{new!r} in {file}"
        path.write_text(original) if old else path.unlink()
    assert ran(muster.run("--changed").expect(0)) == set()


def test_a_copy_of_a_docstring_counts_though_no_test_names_it(muster):
    use_own_pytest(muster, 9)
    source = 'class {0}:\n    """{0}s."""\n    def __init__(self):\n        self.{1} = self.__doc__.strip()\n'
    build = muster.write("build.py", source.format("Build", "help"))
    clean = muster.write("clean.py", source.format("Clean", "_help"))
    write(muster, "test_build.py", "import build\ndef test_build(): assert 'Builds.' in vars(build.Build()).values()")
    write(muster, "test_clean.py", "import clean\ndef test_clean(): clean.Clean()")
    muster.run("--changed").expect(0)
    edit(build, "Builds.", "Makes.")
    edit(clean, '    """Cleans."""\n', "")
    assert short(failed(muster.run("--changed").expect(1))) == {"build", "clean"}


def test_nothing_starts_unless_a_change_reaches_a_test_or_the_listing(muster):
    use_own_pytest(muster, 9)
    starts = muster.folder / "starts"
    write(muster, "conftest.py", f"with open({str(starts)!r}, 'a') as file: file.write('x')")
    library = muster.write("library.py", "def unused():\n    return 1\n")
    write(muster, "test_one.py", "import library\ndef test_one(): pass\n@pytest.mark.skip('why')\ndef test_two(): pass")
    muster.run("--changed", "-j1").expect(0)
    result = muster.run("--changed", "-j1").expect(0)
    assert (ran(result), starts.read_text()) == (set(), "x")
    assert (result.count("passed"), result.tests["test_one.py::test_two"]["message"]) == (1, "why")

    edit(library, "return 1", "return 2")
    assert (ran(muster.run("--changed", "-j1").expect(0)), starts.read_text()) == (set(), "x")
    for broken in ("return (", "nonlocal nothing"):
        library.write_text(f"def unused():\n    {broken}\n")
        assert "could not collect" in muster.run("--changed", "-j1").expect(1).text


@pytest.fixture
def counted(muster):
    """Two test files, of which the second notes each time that it is imported."""
    muster.write("library.py", "def count():\n    return 2\n\n\ndef price():\n    return 1\n")
    write(muster, "test_price.py", "import library\ndef test_price(): assert library.price() < 5")
    imports = muster.folder / "imports"
    write(
        muster,
        "test_rows.py",
        f"""
        import library
        with open({str(imports)!r}, 'a') as file: file.write('x')
        @pytest.mark.parametrize('row', range(library.count()))
        def test_row(row): assert row < 2
        """,
    )
    write(muster, "test_skipped.py", "pytest.skip('not here', allow_module_level=True)")
    return imports


@pytest.mark.parametrize("version", [7, 9])
def test_only_the_files_that_run_are_collected_while_the_listing_holds(muster, counted, version):
    use_own_pytest(muster, version)
    names = muster.run("--changed").expect(0).outcomes
    counted.write_text("")
    library = muster.project / "library.py"
    edit(library, "return 1", "return 3")
    result = muster.run("--changed").expect(0)
    assert (short(ran(result)), result.outcomes, counted.read_text()) == ({"price"}, names, "")

    edit(library, "return 3", "import os; os._exit(0)")
    assert short(failed(muster.run("--changed").expect(1))) == {"price"}
    edit(library, "import os; os._exit(0)", "return 4")
    edit(library, "return 2", "return 3")
    assert short(failed(muster.run("--changed").expect(1))) == {"row[2]"}


def test_a_hook_at_the_end_of_the_session_sees_all_that_was_collected(muster, counted):
    use_own_pytest(muster, 9)
    write(
        muster,
        "conftest.py",
        """
        def pytest_sessionfinish(session):
            if not hasattr(session.config, 'workerinput') and len(session.items) != 3:
                session.exitstatus = 1
        """,
    )
    muster.run("--changed").expect(0)
    edit(muster.project / "library.py", "return 1", "return 3")
    assert short(ran(muster.run("--changed").expect(0))) == {"price"}


def test_an_audit_checks_the_listing_too(muster):
    use_own_pytest(muster, 9)
    # The kernel's files are no inputs.
    rows = "range(int(os.path.exists('/proc/%d')) + 1)"
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as process:
        write(muster, "test_rows.py", f"@pytest.mark.parametrize('row', {rows % process.pid})\ndef test_row(row): pass")
        muster.run("--changed").expect(0)
        muster.run("--changed", "--audit").expect(0)
    assert "the audit found other tests" in muster.run("--changed", "--audit").expect(1).text


def test_a_traceback_does_not_make_every_module_count_whole(muster):
    use_own_pytest(muster, 9)
    library = muster.write("library.py", "def unused():\n    return 1\n")
    write(muster, "conftest.py", "import library")
    write(muster, "test_one.py", "import inspect\ndef test_one(): inspect.getmodule(test_one.__code__)")
    muster.run("--changed").expect(0)
    edit(library, "return 1", "return 2")
    assert ran(muster.run("--changed").expect(0)) == set()


@pytest.mark.parametrize("size", ["os.path.getsize('library.py')", "int(subprocess.getoutput('stat -c%s library.py'))"])
def test_the_size_of_a_shared_module_counts(muster, size):
    use_own_pytest(muster, 9)
    library = muster.write("library.py", "def unused():\n    return 1\n")
    write(muster, "conftest.py", "import library")
    write(muster, "test_one.py", f"def test_one(): assert {size} < 30")
    muster.run("--changed").expect(0)
    edit(library, "return 1", "return 1_000_000")
    assert short(failed(muster.run("--changed").expect(1))) == {"one"}


def test_tests_that_a_hook_judges_together_are_not_reused(muster):
    use_own_pytest(muster, 9)
    write(
        muster,
        "conftest.py",
        """
        skips = []
        def pytest_runtest_logreport(report):
            if report.skipped: skips.append(report)
        def pytest_sessionfinish(session):
            if len(skips) > 1: session.exitstatus = 1
        """,
    )
    write(muster, "test_a.py", "def test_a(): pytest.skip()")
    write(muster, "test_b.py", "def test_b(): pass")
    muster.run("--changed").expect(0)
    write(muster, "test_b.py", "def test_b(): pytest.skip()")
    assert short(ran(muster.run("--changed").expect(1))) == {"a", "b"}


def test_tests_that_share_a_limit_on_warnings_are_not_reused(muster):
    use_own_pytest(muster, 9)
    write(muster, "test_a.py", "import warnings\ndef test_a(): warnings.warn('a')")
    write(muster, "test_b.py", "def test_b(): pass")
    muster.run("--changed", "--", "--max-warnings=1").expect(0)
    write(muster, "test_b.py", "import warnings\ndef test_b(): warnings.warn('b')")
    assert short(ran(muster.run("--changed", "--", "--max-warnings=1").expect(1))) == {"a", "b"}


def test_many_small_files_of_text_share_their_processes(muster):
    use_own_pytest(muster, 9)
    pids = muster.folder / "pids"
    text = f">>> import os\n>>> _ = open({str(pids)!r}, 'a').write(f'{{os.getpid()}} ')\n>>> 1\n1\n"
    files = [muster.write(f"docs/test_{number}.txt", text) for number in range(64)]
    muster.write("pytest.ini", "[pytest]\n")
    write(muster, "test_one.py", "def test_one(): pass")
    assert len(ran(muster.run("--changed", ".").expect(0))) == 65
    assert 16 < len(set(pids.read_text().split())) <= 32
    edit(files[7], "\n1\n", "\n2\n")
    result = muster.run("--changed", ".").expect(1)
    assert failed(result) == {"docs/test_7.txt::test_7.txt"}
    assert len(ran(result)) < 8


@pytest.mark.parametrize("version", [7, 9])
def test_code_that_looks_into_functions_depends_on_them(muster, version):
    use_own_pytest(muster, version)
    library = muster.write("library.py", 'def subject():\n    """one"""\n    return "one"\n')
    muster.write(
        "registry.py",
        "import library\nHELP = []\ndef register(function): HELP.append(function.__doc__)\nregister(library.subject)\n",
    )
    holder = (
        "class Holder:\n  @property\n  def __doc__(self): pass\n  @__doc__.setter\n  def __doc__(self, text): pass\n"
    )
    muster.write("copier.py", f"import library\n{holder}Holder._text = library.subject.__doc__.strip()\n")
    tests = {
        "registry": "import registry\ndef test_registry(): assert registry.HELP == ['one']",
        "copy": "import copier\ndef test_copy(): assert copier.Holder._text == 'one'",
        "getdoc": "import inspect\ndef test_getdoc(): assert inspect.getdoc(library.subject) == 'one'",
        "constants": "def test_constants(): assert 'two' not in library.subject.__code__.co_consts",
        "raw_thread": """
            import _thread, queue
            def test_raw_thread():
                answers = queue.Queue()
                _thread.start_new_thread(lambda: answers.put(library.subject()), ())
                assert answers.get() == 'one'
            """,
        "bystander": "import copier\ndef test_bystander(): pass",
    }
    for name, text in tests.items():
        write(muster, f"test_{name}.py", "import library\n" + textwrap.dedent(text))
    muster.run("--changed").expect(0)

    edit(library, 'return "one"', 'return "two"')
    assert short(failed(muster.run("--changed").expect(1))) == {"constants", "raw_thread"}
    library.write_text('def subject():\n    """three"""\n    return "one"\n')
    result = muster.run("--changed").expect(1)
    assert short(failed(result)) == {"registry", "copy", "getdoc"}
    assert "bystander" not in short(ran(result))


def test_a_value_that_one_worker_leaves_for_the_others_is_not_reused(muster):
    use_own_pytest(muster, 9)
    library = muster.write("library.py", "def produce():\n    return 'one'\n")
    fixture = """
        import fcntl, library
        @pytest.fixture(scope="session")
        def data(tmp_path_factory):
            with open(tmp_path_factory.getbasetemp().parent / "data", "a+") as file:
                fcntl.flock(file, fcntl.LOCK_EX)
                if not file.seek(0, os.SEEK_END):
                    file.write(library.produce())
                file.seek(0)
                return file.read()
        """
    write(muster, "conftest.py", textwrap.dedent(fixture))
    for name in "ab":
        write(muster, f"test_{name}.py", f"def test_{name}(data): assert data == 'one'")
    muster.run("--changed", "-j2").expect(0)
    edit(library, "one", "three")
    assert short(failed(muster.run("--changed", "-j2").expect(1))) == {"a", "b"}


def test_a_source_that_is_only_examined_counts_whole(muster):
    use_own_pytest(muster, 9)
    library = muster.write("library.py", "")
    write(muster, "test_size.py", "def test_size(): assert os.path.getsize('library.py') == 0")
    write(muster, "test_other.py", "def test_other(): pass")
    muster.run("--changed").expect(0)
    library.write_text("pass")
    muster.write("README.md", "")
    assert short(ran(muster.run("--changed").expect(1))) == {"size"}


@pytest.mark.parametrize("conftest", ["", "import uuid\nNAME = uuid.uuid4()"], ids=["forked", "fresh"])
def test_a_file_is_collected_in_a_process_of_its_own(muster, conftest):
    use_own_pytest(muster, 9)
    write(muster, "conftest.py", conftest)
    muster.write("registry.py", "NAMES = []\ndef answer():\n    return 1\n")
    write(muster, "test_a.py", "import registry\nregistry.NAMES.append('a')\ndef test_a(): assert registry.answer()")
    write(
        muster, "test_b.py", "import registry\n@pytest.mark.parametrize('name', registry.NAMES)\ndef test_b(name): pass"
    )
    write(muster, "test_c.py", "import uuid\n@pytest.mark.parametrize('id', [str(uuid.uuid4())])\ndef test_c(id): pass")
    write(muster, "test_d.py", "def test_d(): assert 'test_a' not in sys.modules")
    muster.write("package/__init__.py", "")
    muster.write("package/part.py", "")
    write(muster, "test_e.py", "import package\ndef test_e(): assert package.part")
    write(muster, "test_f.py", "import package.part")
    assert muster.run("--changed").expect(0).count("passed") == 5
    edit(muster.project / "registry.py", "return 1", "return 0")
    result = muster.run("--changed").expect(1)
    assert short(failed(result)) == {"a"}
    assert "d" not in short(ran(result))
    write(muster, "test_f.py", "")
    assert short(failed(muster.run("--changed").expect(1))) == {"a", "e"}


def test_a_bad_tear_down_and_coverage_keep_tests_from_being_reused(muster):
    use_own_pytest(muster, 9)
    fixture = "@pytest.fixture(scope='module', autouse=True)\ndef broken():\n    yield\n    raise OSError\n"
    bad = write(muster, "test_bad.py", fixture + "def test_bad(): pass")
    write(muster, "test_good.py", "def test_good(): pass")
    muster.run("--changed").expect(1)
    assert short(ran(muster.run("--changed").expect(1))) == {"bad"}

    bad.unlink()
    muster.run("--changed", "--", "--cov=.").expect(0)
    assert reasons(muster, "--", "--cov=.") == {"test_good.py::test_good": "it measures coverage"}


def test_a_units_collector_sees_what_was_made_before_its_fork(muster):
    muster.write("conftest.py", "kept = [type('Cycle', (), {})]")
    test = "def test_a(): gone = weakref.ref(conftest.kept.pop()); gc.collect(); assert not gone()"
    muster.write("test_a.py", f"import conftest, gc, weakref\n{test}")
    assert muster.run("--changed", "-j", 2).expect(0).count("passed") == 1

"""An agent runs no fewer tests because git ignores some of the project's files."""

import pytest
from pytest_projects import use_pytest, write

FAILING = "def test_hidden(): assert False\n"
FAILING_DOCTEST = '"""\n>>> 1\n2\n\n"""\n'


@pytest.fixture
def far_lab(muster, lab):
    use_pytest(muster)
    write(muster, "test_a.py", "def test_a(): pass")
    lab.add_agent("far", hide=muster.project)
    return lab


@pytest.mark.parametrize(
    ("ignored", "arguments"),
    [
        ({"check_b.py": FAILING}, ["-o", "python_files=test_*.py check_*.py"]),
        ({"check_b.py": FAILING, "ci.ini": "[pytest]\npython_files = test_*.py check_*.py"}, ["-c", "ci.ini"]),
        ({"b.rst": FAILING_DOCTEST, "pytest.ini": "[pytest]\naddopts =\n  --doctest-glob='*.rst'"}, []),
        ({"build/test_b.py": FAILING}, ["test_a.py", "build"]),
        ({"test_b.txt": FAILING_DOCTEST}, []),
        ({"b.rst": FAILING_DOCTEST}, ["--doctest-glob=*.rst"]),
        ({"b.py": FAILING_DOCTEST}, ["--doctest-modules"]),
    ],
)
def test_what_pytest_would_collect_is_shipped(muster, far_lab, ignored, arguments):
    muster.write(".gitignore", "\n".join(ignored))
    for name, text in ignored.items():
        muster.write(name, text)
    assert sorted(far_lab.run("--", *arguments).expect(1).outcomes.values()) == ["failed", "passed"]


def test_a_file_that_is_only_named_like_a_doctest_stays_here(muster, far_lab):
    muster.write(".gitignore", "test_login.txt")
    muster.write("test_login.txt", "password")
    write(muster, "test_a.py", "def test_a(): assert 'test_login.txt' not in os.listdir()")
    far_lab.run().expect(0)


@pytest.mark.parametrize(
    ("ignored", "search"),
    [
        ("data", "glob.glob('data/*.json')"),
        ("b.json", "pathlib.Path(__file__).parent.rglob('*.json')"),
        ("b.json", "[f'data/{name}' for name in os.listdir('data')]"),
    ],
)
def test_cases_over_ignored_data_are_not_lost(muster, far_lab, ignored, search):
    muster.write(".gitignore", ignored)
    muster.write("data/a.json", "good")
    muster.write("data/b.json", "bad")
    test = f"@pytest.mark.parametrize('file', sorted({search}))\ndef test_b(file): assert open(file).read() == 'good'"
    write(muster, "test_b.py", f"import glob, pathlib\n{test}")
    assert "git ignores that" in far_lab.run().expect(1).text
    shipped = far_lab.run("--files", "data").expect(1)
    assert shipped.count("failed") == 1 and shipped.errors == []


def test_ignored_files_that_no_search_would_find_do_not_matter(muster, far_lab):
    muster.write(".gitignore", "*.log\nbuild")
    for name in ("data/a.json", "data/a.log", "run.log", "build/b.json"):
        muster.write(name, "")
    searches = "glob.glob('data/*.json'), list(pathlib.Path('data').glob('*.json')), list(metadata.distributions())"
    write(muster, "test_b.py", f"import glob, pathlib\nfrom importlib import metadata\n{searches}")
    far_lab.run().expect(0)


@pytest.mark.parametrize(
    "test",
    [
        "import glob\ndef test_b():\n    for file in glob.glob('made/*.txt'): assert False",
        "import pathlib\ndef test_b():\n    for file in pathlib.Path('made').rglob('*'): assert False",
        "pytest.importorskip('_fast')\ndef test_b(): assert False",
        "def test_b(): assert not pytest.importorskip('_fast')",
        "import os\n@pytest.mark.skipif(not os.path.exists('made/out.txt'), reason='')\ndef test_b(): assert False",
    ],
)
def test_a_test_that_checks_nothing_for_want_of_an_ignored_file_is_an_error(muster, far_lab, test):
    muster.write(".gitignore", "made\n_fast.py")
    for name in ("made/out.txt", "_fast.py"):
        muster.write(name, "")
    write(muster, "test_b.py", test)
    assert "git ignores that" in far_lab.run().expect(1).text

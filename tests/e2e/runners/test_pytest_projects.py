"""Interpreters, shipping, and real projects."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import PROGRAM, ROOT, TOOLS, need
from pytest_projects import PYTHONS, as_junit, native_outcomes, use_pytest, write

DEBIAN_PACKAGES = Path("/usr/lib/python3/dist-packages")


@pytest.fixture(autouse=True)
def debians_pytest(muster):
    use_pytest(muster)


def make_environment(folder, *options):
    subprocess.run([PYTHONS[7], "-m", "venv", "--without-pip", *options, folder], check=True)
    return folder


def test_prefers_the_named_then_the_active_then_the_projects_environment(muster):
    write(
        muster,
        "test_a.py",
        """
        def test_interpreter():
            assert sys.prefix == os.environ["EXPECTED"]
            on_path = subprocess.check_output(["python", "-c", "import sys; print(sys.prefix)"], text=True)
            assert on_path.strip() == sys.prefix
        """,
    )
    own, active, named = (
        make_environment(muster.project / name, "--system-site-packages") for name in [".venv", "a", "n"]
    )
    muster.run(env={"EXPECTED": own}).expect(0)
    activated = {"VIRTUAL_ENV": active, "PATH": f"{active}/bin:{muster.env['PATH']}"}
    muster.run(env={"EXPECTED": active, **activated}).expect(0)
    muster.write("muster.toml", '[[suite]]\ntarget = "."\npython = "n"\n')
    muster.run(env={"EXPECTED": named, **activated}).expect(0)


def test_what_is_missing_is_named(muster):
    write(muster, "test_a.py", "def test_a(): pass")
    assert "Python is missing" in muster.run(env={"PATH": muster.folder}).expect(3).text
    environment = make_environment(muster.project / ".venv")
    assert f"{environment}/bin/python cannot import pytest" in muster.run().expect(3).text
    (environment / "bin/python").unlink()
    assert "no working Python" in muster.run().expect(3).text
    muster.write("muster.toml", '[[suite]]\ntarget = "."\npython = "python2.1"\n')
    assert '"python2.1" is missing' in muster.run().expect(3).text
    muster.write("muster.toml", '[[suite]]\ntarget = "."\nfork = "maybe"\n')
    assert "true or false" in muster.run().expect(2).text


def test_an_agent_without_python_is_named_and_another_does_its_work(muster, lab):
    write(muster, "test_a.py", "@pytest.mark.parametrize('number', range(20))\ndef test_row(number): pass")
    lab.add_agent("bare", env={"PATH": muster.folder})
    result = lab.run().expect(3)
    assert "bare" in result.text and "Python is missing" in result.text
    lab.add_agent("equipped")
    assert {test["agent"] for test in lab.run().expect(0).tests.values()} == {"equipped"}


def test_ships_the_project_less_what_git_ignores(muster, lab):
    muster.write("pyproject.toml", "[project]\nname = 'shop'\n")
    files = 'files = ["built/wanted.so"]\nunneeded_files = ["data/*.log"]\n'
    muster.write("muster.toml", f'[[suite]]\ntarget = "tests"\n{files}')
    muster.write(".gitignore", ".env\nbuilt/\n*.log\n!golden.log\n")
    shipped = ["src/shop/__init__.py", "data/golden.log", "built/wanted.so"]
    left = [".env", "built/other.o", "data/run.log", "env/pyvenv.cfg", "src/shop/__pycache__/old.pyc", ".git/HEAD"]
    for name in shipped + left:
        muster.write(name, "")
    write(
        muster,
        "tests/test_a.py",
        f"""
        import shop
        def test_files():
            assert [name for name in {shipped + left} if os.path.exists(name)] == {shipped}
        @pytest.mark.parametrize("path", [os.path.abspath("data/golden.log")])
        def test_path(path):
            assert os.path.exists(path)
        """,
    )
    lab.add_agents(2, hide=muster.project)
    names = ["tests/test_a.py::test_files", f"tests/test_a.py::test_path[{muster.project}/data/golden.log]"]
    assert list(lab.run().expect(0).tests) == names


def test_an_edit_is_seen_though_size_and_time_stay_the_same(muster):
    muster.env["PYTHONDONTWRITEBYTECODE"] = "1"
    for value, code in [(1, 0), (1, 0), (0, 1)]:
        os.utime(write(muster, "test_a.py", f"def test_a(): assert {value}"), (1e9, 1e9))
        muster.run().expect(code)


@pytest.mark.parametrize("package", ["toolz", pytest.param("networkx", marks=pytest.mark.slow)])
def test_a_real_package_gives_pytests_own_answer(muster, lab, package):
    need((DEBIAN_PACKAGES / package).is_dir(), f"install python3-{package}")
    shutil.copytree(DEBIAN_PACKAGES / package, muster.project / package)
    # All of networkx takes minutes. These parts have skipped tests, and modules skipped in collection.
    if package == "networkx" and not os.environ.get("WHOLE_NETWORKX"):
        muster.write("pytest.ini", "[pytest]\ntestpaths = networkx/classes networkx/linalg networkx/readwrite\n")
    expected = native_outcomes(muster, PYTHONS[7], muster.project)
    code = int("failed" in expected.values())
    assert as_junit(muster.run(patience_s=600).expect(code)) == expected

    lab.add_agents(3, hide=muster.project)
    remote = lab.run(patience_s=600).expect(code)
    assert as_junit(remote) == expected and not remote.errors
    assert package == "toolz" or len({test["agent"] for test in remote.tests.values()} - {"", None}) == 3


def test_an_installed_package_runs_where_it_is(muster, place):
    need((DEBIAN_PACKAGES / "toolz").is_dir(), "install python3-toolz")
    result = place.run(DEBIAN_PACKAGES / "toolz/tests/test_recipes.py").expect(0)
    assert result.count("passed") == 2


@pytest.mark.parametrize("package", ["python-h11", "sqlparse"])
def test_parity_on_a_real_project(muster, package):
    source = TOOLS / "source" / package
    need(source.is_dir(), "scripts/test fetches it")
    shutil.copytree(source, muster.project, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".pc", "debian"))
    variables = {**muster.env, "MUSTER_PROGRAM": str(PROGRAM)}
    command = [ROOT / "scripts" / "parity", muster.project]
    done = subprocess.run(command, env=variables, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr

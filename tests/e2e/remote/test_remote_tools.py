"""An agent runs a suite with the desk's runtime and packages, or not at all."""

import os
import shutil
import subprocess
import sys

import pytest
from cmake_projects import configure
from far import Desk, plan_of


@pytest.fixture
def desk(muster):
    return Desk(muster)


def python_project(desk, test):
    desk.write("pytest.ini", "")
    desk.write(".gitignore", ".venv\n_version.py")
    desk.write("src/shop/__init__.py", "from ._version import TOTAL")
    desk.write("src/shop/_version.py", "TOTAL = 42")
    desk.write("tests/test_it.py", f"import subprocess, sys\ndef test_it():\n    {test}\n")


def bare_path(desk):
    """Has only what starts an agent."""
    folder = desk.muster.folder / "bare"
    folder.mkdir()
    for name in ("unshare", "sh", "mount"):
        (folder / name).symlink_to(shutil.which(name))
    return str(folder)


def fake_program(desk, agent, name, output):
    program = desk.muster.folder / f"bin-{agent}" / name
    program.parent.mkdir()
    program.write_text(f"#!/bin/sh\nprintf '{output}'")
    program.chmod(0o755)
    return f"{program.parent}:{os.environ['PATH']}"


def test_a_virtual_environment_travels_without_its_interpreter(desk):
    child = "import shop, helper, importlib.metadata as m; assert m.version('shop') == '7'"
    python_project(
        desk, f'subprocess.run([sys.executable, "-c", "{child}"], check=True); subprocess.run("tool", check=True)'
    )
    environment = desk.repository / ".venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "--copies", environment], check=True)
    packages = next(environment.glob("lib/*/site-packages"))
    desk.write(packages / "shop.pth", f"{desk.repository}/src\n{os.path.dirname(pytest.__path__[0])}\n")
    desk.write(packages / "helper.py", "")
    desk.write(packages / "shop-7.dist-info/METADATA", "Name: shop\nVersion: 7\n")
    desk.write(environment / "bin/tool", f"#!{environment}/bin/python\nimport helper", executable=True)
    desk.write(environment / "pip.conf", "index-url = https://ann:password@index.example")
    desk.add_agent()
    assert desk.run().expect(0).count("passed") == 1
    assert not {path.name for path in (desk.muster.folder / "home-far").rglob("*")} & {"pip.conf", "activate"}
    programs = list((desk.muster.folder / "home-far").rglob("bin/python*"))
    assert programs and all(program.is_symlink() for program in programs)


def test_the_project_comes_before_a_copy_that_the_agent_has_installed(desk):
    python_project(
        desk,
        'from shop import TOTAL; subprocess.run([sys.executable, "-c", "from shop import TOTAL"], check=True)',
    )
    installed = desk.muster.folder / "installed"
    desk.write(installed / "shop/__init__.py", "")
    desk.add_agent(PYTHONPATH=installed)
    assert desk.run().expect(0).count("passed") == 1


def test_an_agent_with_another_python_drops_out(desk):
    python_project(desk, "pass")
    path = fake_program(desk, "old", "python3", "facts\\n3.1\\n.so\\n/none\\n")
    desk.add_agent("old", PATH=path.split(":")[0] + ":" + bare_path(desk))
    result = desk.run().expect(3)
    assert "and this agent has 3.1" in result.text and result.count("failed") == 0
    desk.add_agent()
    desk.run().expect(0)


def test_a_suite_asks_for_the_desks_node(desk):
    desk.write("a.test.js", "")
    command = "node x && echo '<testsuite><testcase name=\\\"a\\\"/></testsuite>' >{report} # {files}"
    plan = f'[[suite]]\nrunner = "junit"\ntests = "*.js"\ncommand = "{command}"\n'
    desk.write("muster.toml", plan)
    desk.add_agent(PATH=fake_program(desk, "far", "node", "v18.1.0"))
    own = {"PATH": fake_program(desk, "desk", "node", "v22.3.0")}
    assert "needs Node.js 22, and this agent has 18" in desk.run(env=own).expect(3).text
    desk.run("--require", "node>=18", env=own).expect(0)


def test_an_environment_that_the_set_up_makes_stays_at_the_desk(desk):
    python_project(desk, "import importlib.util; assert not importlib.util.find_spec('helper')")
    make = f"{sys.executable} -m venv --without-pip --system-site-packages .venv"
    subprocess.run([*make.split(), "--copies"], cwd=desk.repository, check=True)
    desk.write(next(desk.repository.glob(".venv/lib/*/site-packages")) / "helper.py", "")
    setup = f"test ! -e .venv && {make} && .venv/bin/python -V"
    desk.write("muster.toml", f'[run]\nsetup = "{setup}"\n[[suite]]\ntarget = "."')
    desk.add_agent(PYTHONPATH=os.path.dirname(pytest.__path__[0]))
    desk.run().expect(0)


@pytest.mark.parametrize(
    "source",
    ["import helper\ndef test_it(): pass", "def test_it(): import helper", "pytest.importorskip('helper')"],
    ids=["listing", "test", "skip"],
)
def test_an_agent_that_lacks_a_module_of_the_desks_drops_out(desk, source):
    desk.write("pytest.ini", "")
    desk.write("test_it.py", f"import pytest\n{source}\ndef test_other(): pass")
    own = {"PYTHONPATH": desk.write(desk.folder / "site-packages/helper.py", "").parent}
    desk.add_agent()
    result = desk.run(env=own).expect(3)
    assert "lacks the Python module helper" in result.text and result.count("failed") == 0


def test_an_agent_that_lacks_a_commands_program_drops_out(desk):
    desk.write("muster.toml", plan_of("helper"))
    desk.add_agent()
    result = desk.run(env={"PATH": fake_program(desk, "desk", "helper", "")}).expect(3)
    assert "lacks the program helper" in result.text
    desk.run().expect(1)


@pytest.mark.parametrize(
    "test",
    [
        "subprocess.run(['helper'])",
        "subprocess.run('cd . && helper', shell=True, check=True)",
        "subprocess.run(['bash', '-c', 'helper'], check=True)",
        "subprocess.run(['env', 'helper'], check=True)",
        "shutil.which('helper') or pytest.skip('helper is not installed')",
    ],
    ids=["python", "sh", "bash", "env", "skip"],
)
def test_an_agent_that_lacks_a_program_which_a_test_starts_drops_out(desk, test):
    desk.write("pytest.ini", "")
    desk.write("test_it.py", f"import pytest, shutil, subprocess\ndef test_it(): {test}")
    desk.add_agent()
    result = desk.run(env={"PATH": fake_program(desk, "desk", "helper", "")}).expect(3)
    assert "lacks the program helper" in result.text and result.count("failed") == 0


@pytest.mark.parametrize(
    "command",
    ["sh -c helper", "${CMAKE_COMMAND} -E env A=1 helper", 'sh -c "cd .. && ./linked"'],
    ids=["sh", "env", "library"],
)
def test_an_expected_failure_does_not_pass_for_want_of_a_tool(desk, command):
    library = desk.folder / "libown.so"
    desk.write("main.c", "int main(void) { return 0; }")
    subprocess.run(["cc", "-shared", "-o", library, desk.repository / "main.c"], check=True)
    subprocess.run(["cc", "main.c", "-Wl,--no-as-needed", library, "-o", "linked"], cwd=desk.repository, check=True)
    body = f"add_test(NAME it COMMAND {command} --version)\nset_tests_properties(it PROPERTIES WILL_FAIL TRUE)"
    build = configure(desk.muster, body)
    desk.add_agent()
    assert "it lacks" in desk.run(build, env={"PATH": fake_program(desk, "desk", "helper", "")}).expect(3).text


def test_a_failure_that_only_sounds_like_a_missing_program_stands(desk):
    desk.write("muster.toml", plan_of("echo helper not found; false"))
    desk.add_agent()
    desk.run(env={"PATH": fake_program(desk, "desk", "helper", "")}).expect(1)

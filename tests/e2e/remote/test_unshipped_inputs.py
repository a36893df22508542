"""A test that passes or skips on an agent only for want of something that stayed at the desk has proved nothing."""

import platform
import re
import shutil
import subprocess

import pytest
from far import Desk
from harness import compile_cpp, need
from languages import use_node
from subjects.junit import plan as junit_plan


@pytest.fixture
def desk(muster):
    desk = Desk(muster)
    desk.write(".gitignore", "data/\n*.csv\nout/\n.env\n*.o\n__pycache__/\n")
    for name in ("data/deep/a.txt", "src/rows.csv", "out/old.txt", ".env", "lib/a.o", "lib/__pycache__/a.pyc"):
        desk.write(name, "FORBIDDEN")
    for name in ("src/a.py", "lib/a.c"):
        desk.write(name, "fine")
    desk.write("notes.txt", "TRACKED")
    subprocess.run(["git", "add", "notes.txt"], cwd=desk.repository, check=True)
    desk.add_agent()
    return desk


def plan(desk, commands):
    desk.write("muster.toml", "".join(f"[[test]]\nname = '''{c}'''\ncommand = '''{c}'''\n" for c in commands))


def test_a_search_of_ignored_files_is_no_pass(desk):
    desk.write("scan.sh", "#!/bin/sh\ncd src\nif grep -rqs FORBIDDEN; then exit 1; fi\n").chmod(0o755)
    desk.write(
        "scan.py", "import os\nif os.path.exists('data/deep/a.txt'): exit(1)\nprint('data/deep/a.txt not found')"
    )
    desk.write("tools/scan.sh", 'cd "$(dirname "$0")/../src"\n! grep -rqs FORBIDDEN .\n')
    searches = [
        "sh tools/scan.sh",
        "! grep -r FORBIDDEN data/",
        "! grep -rs -e FORBIDDEN src 2>/dev/null",
        "! grep -s FORBIDDEN src/*.csv",
        "! grep -qs FORBIDDEN .env",
        "! grep -rs --include=*.txt FORBIDDEN .",
        'test -z "$(find . -name "*.csv")"',
        "if [ -d data ]; then false; fi",
        "for f in data/*/*; do test ! -e $f || exit 1; done",
        "./scan.sh",
        "bash -e scan.sh",
        "python3 scan.py",
        'bash -euo pipefail -c "! grep -rs FORBIDDEN data"',
        "(cd src && ls); ! grep -rs FORBIDDEN data",
        'TOP=$(cd "$PWD" && pwd); ! grep -rs FORBIDDEN data',
        "(cd src && ! grep -s FORBIDDEN rows.csv)",
        "D=data; ! grep -r FORBIDDEN $D",
        'D=data; test -z "$(LC_ALL=C.UTF-8 find $D -type f)"',
        'F=src/rows.csv; ! test -e $F && echo "$F is missing"',
        'F=src/rows.csv; ! test -e $F && echo "$F doesn\'t exist"',
    ]
    plan(desk, searches)
    assert desk.muster.run().expect(1).outcomes == dict.fromkeys(searches, "failed")
    result = desk.run().expect(3)
    assert result.outcomes == dict.fromkeys(searches, "not_run")
    assert "it passed without data, which it looks for and which was not shipped" in result.text
    named = desk.run("--files", "data", "--files", "src/rows.csv", "--files", ".env").expect(1)
    assert named.outcomes == dict.fromkeys(searches, "failed")


def test_a_search_of_the_repository_is_no_pass(desk):
    desk.write("Makefile", "check:\n\t! git grep -q TRACKED 2>/dev/null\nlint:\n\tsh lint.sh\n")
    desk.write("lint.sh", "git ls-files | xargs -r false\n")
    commit = ["git", "-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "-qm", "WIP"]
    subprocess.run(commit, cwd=desk.repository, check=True)
    subprocess.run(["git", "add", "lint.sh"], cwd=desk.repository, check=True)
    subprocess.run(commit, cwd=desk.repository, check=True)
    searches = [
        "! git grep TRACKED",
        "make check",
        "make lint",
        'test -z "$(git status --porcelain 2>/dev/null)"',
        "git diff --name-only HEAD~1 HEAD | xargs -r false",
        "git show --name-only --format= | xargs -r false",
        "! git log -1 | grep WIP",
        'cd src; cd "$(git rev-parse --show-toplevel)"; ! grep -s TRACKED notes.txt',
        "P=$PWD; cd /; git -C $P ls-files | xargs -r false",
    ]
    plan(desk, searches)
    assert desk.muster.run().expect(1).outcomes == dict.fromkeys(searches, "failed")
    result = desk.run().expect(3)
    assert result.outcomes == dict.fromkeys(searches, "not_run")
    assert "`git grep` found no repository" in result.text


ASKS_GIT = """import subprocess, pytest

def git(*words, **options):
    return subprocess.run(["git", *words], capture_output=True, text=True, **options)

def test_greps():
    assert git("grep", "TRACKED").stdout == ""

def test_skips():
    if reason := git("rev-parse", "--git-dir").stderr:
        pytest.skip(reason)

def test_elsewhere(tmp_path):
    assert git("ls-files", cwd=tmp_path).returncode == 128

def test_version():
    git("describe")
"""


def test_nor_is_it_under_pytest(desk):
    desk.write("pytest.ini", "")
    desk.write("test_git.py", ASKS_GIT)
    outcomes = {name.split("::test_")[1]: outcome for name, outcome in desk.run().expect(3).outcomes.items()}
    assert outcomes == {"greps": "not_run", "skips": "not_run", "elsewhere": "passed", "version": "passed"}


def test_everyday_probes_raise_no_alarm(desk):
    desk.write("Makefile", "V := $(shell git log -1; git status -s; git diff --quiet)\ncheck:\n\ttrue\n")
    desk.write("ci.sh", 'case "$1" in\n  release) ls data/*;;\nesac\ncat <<END\ncat data/deep/a.txt\nEND\n# ls data\n')
    harmless = [
        "! grep -r FORBIDDEN lib",
        "! grep -r --include=*.py FORBIDDEN .",
        "! grep -r --exclude=*.csv FORBIDDEN src",
        "! grep data src/a.py",
        "! grep -rs FORBIDDEN nowhere",
        'test -z "$(find . -name "*.orig")"',
        "[ -f .env ] || [ -d .git ] || echo ./.env not found",
        "rm out/old.txt; mkdir -p out && echo ok >out/old.txt && grep -r ok out",
        "echo ok >top.csv; head -1 top.csv | grep ok && rm top.csv",
        "git describe || git rev-parse HEAD || true",
        "cd $(mktemp -d) && ! git status && ! git ls-files",
        "! git diff --no-index src/a.py notes.txt",
        "! grep -r --include=*.txt --exclude-dir=data/ --exclude-dir=out/ FORBIDDEN .",
        'test -z "$(find . -xtype l)"',
        "cd $(mktemp -d) && git init -q && ! git grep x",
        "make check",
        "sh ci.sh test",
    ]
    plan(desk, harmless)
    desk.write("top.csv", "stale")
    assert desk.run().expect(0).outcomes == dict.fromkeys(harmless, "passed")


def test_a_skip_for_want_of_an_ignored_file_is_no_skip(desk, scripted):
    suite = scripted({"S.Lacks": "skip there is no data/deep/a.txt", "S.Skips": "skip there is no data/other.txt"})
    assert desk.run(*suite).expect(3).outcomes == {"S.Lacks": "not_run", "S.Skips": "skipped"}


def test_nor_is_that_of_a_case(desk):
    cases = "<testcase name='a'/><testcase name='b'><skipped message='needs data/deep/a.txt'/></testcase>"
    desk.write("report.case", f"<testsuite>{cases}</testsuite>")
    desk.write("muster.toml", junit_plan(["cp", "{file}", "{report}"], "*.case"))
    assert f"report.case > b: it was skipped without {desk.repository}/data/deep/a.txt" in desk.run().expect(3).text


def test_nor_is_that_of_an_rspec_example(desk):
    need(shutil.which("rspec"), "scripts/test installs it")
    desk.write(".rspec", "")
    desk.write("spec/a_spec.rb", "RSpec.describe('a') { it('b') {}; it('<é>') { skip 'data/deep/a.txt not found' } }")
    desk.muster("init").expect(0)
    assert f"a <é>: it was skipped without {desk.repository}/data/deep/a.txt" in desk.run().expect(3).text


def test_an_unproven_pass_is_not_reused_and_other_results_are(desk):
    desk.write("scan.py", "print('data/deep/a.txt not found')")
    plan(desk, ["python3 scan.py", "cat notes.txt"])
    desk.run("--changed").expect(3)
    desk.write("data/new.txt", "")
    result = desk.run("--changed").expect(3)
    assert result.outcomes["python3 scan.py"] == "not_run" and result.tests["cat notes.txt"]["reused_from"]


def test_a_search_of_the_repository_while_pytest_collects_is_an_error(desk):
    desk.write("pytest.ini", "")
    lists = (
        "import subprocess, pytest\nFILES = subprocess.run(['git', 'ls-files'], capture_output=True).stdout.split()\n"
    )
    desk.write("test_a.py", lists + "def test_a(): assert not FILES")
    assert "`git ls-files` found no repository while the tests were listed" in desk.run().expect(1).text


ASKS_GIT_IN_CPP = """#include <gtest/gtest.h>
TEST(S, Asks) { EXPECT_EQ(system("test -z \\"$(git status --porcelain 2>/dev/null)\\""), 0); }
TEST(S, Sound) {}
int main(int argc, char** argv) { testing::InitGoogleTest(&argc, argv); return RUN_ALL_TESTS(); }
"""


def test_a_compiled_test_that_asks_git_is_no_pass(desk):
    program = compile_cpp(desk.write("asks.cpp", ASKS_GIT_IN_CPP), desk.repository / "asks", "-lgtest")
    assert desk.muster.run(program).expect(1).outcomes["S.Asks"] == "failed"
    assert desk.run(program).expect(3).outcomes["S.Asks"] == "not_run"
    for options in (["--isolate", "test"], ["--isolate", "test", "--changed"], ["--isolate", "test", "--changed"]):
        assert desk.run(program, *options).expect(3).outcomes == {"S.Asks": "not_run", "S.Sound": "passed"}


def test_nor_is_one_of_a_junit_suite_unless_git_only_lists_a_gem(desk):
    desk.write("report.case", "<testsuite><testcase name='a'/></testsuite>")
    desk.write("load.sh", "git ls-files")
    desk.write("start.sh", "sh load.sh; cp $1 $2")
    desk.write("muster.toml", junit_plan(["sh", "start.sh", "{file}", "{report}"], "*.case"))
    assert "`git ls-files` found no repository" in desk.run().expect(3).text
    desk.write("shop.gemspec", "spec.files = `git ls-files`.split")
    desk.run().expect(0)


@pytest.fixture
def name_cache(desk):
    """Only some systems remember a search in vain."""
    kind = subprocess.run(["stat", "-fc%T", desk.muster.folder], capture_output=True, text=True, check=True).stdout
    if kind.strip() not in ("ext2/ext3", "xfs", "btrfs"):
        pytest.skip(f"{kind.strip()} may not remember missing names")
    if [int(number) for number in re.findall(r"\d+", platform.release())[:2]] < [5, 12]:
        pytest.skip("it takes Linux 5.12")


PROBES = "import os\ndef test_a(): assert not os.path.exists('da' + 'ta/deep/a.txt')\n"


@pytest.mark.usefixtures("name_cache")
@pytest.mark.parametrize("runner", ["command", "pytest"])
def test_a_silent_probe_for_an_ignored_file_is_an_error(desk, runner):
    desk.write("pytest.ini", "")
    desk.write("test_a.py", PROBES)
    suite = "[[suite]]\ntarget = 'test_a.py'\n"
    if runner == "command":
        suite = "[[test]]\nname = 'a'\ncommand = ['python3', '-c', 'import test_a; test_a.test_a()']\n"
    desk.write("muster.toml", suite)
    desk.muster.run().expect(1)
    for options in ([], ["--changed"], ["--changed"]):
        errors = desk.run(*options).expect(3).errors
        assert [error["message"] for error in errors] == [
            f"a test or script looked for {desk.repository}/data, which was not shipped"
        ]
    desk.run("--files", "data").expect(1)
    desk.write("muster.toml", "[run]\nunneeded_files = ['data']\n" + suite)
    desk.run().expect(0)


@pytest.mark.usefixtures("name_cache")
def test_a_probe_counts_only_in_its_own_run_and_only_if_nothing_makes_the_file(desk):
    plan(desk, ["F=src/rows.csv; ! test -e $F"])
    desk.run().expect(3)
    plan(desk, ["true"])
    desk.run().expect(0)
    plan(desk, ["D=out; test -d $D || mkdir $D; rmdir $D"])
    desk.run().expect(0)


@pytest.mark.slow
@pytest.mark.parametrize("tool", ["jest", "vitest"])
def test_under_node_git_counts_and_old_output_does_not(desk, tool):
    use_node(desk.muster, tool, to_ship=True)
    leftovers = ["coverage/lcov.info", "dist/a.js", "test-results/a.png", "npm-debug.log", "junit.xml", "tmp/a"]
    desk.write(".gitignore", "\n".join(["node_modules", *(name.partition("/")[0] for name in leftovers)]))
    for name in leftovers:
        desk.write(name, "")
    opening = "import { test } from 'vitest';" if tool == "vitest" else ""
    desk.write("a.test.js", opening + "test('sound', () => {});")
    desk.write(
        "b.test.js", opening + "test('asks', () => { require('child_process').spawnSync('git', ['ls-files']); });"
    )
    result = desk.run().expect(3)
    assert result.outcomes["b.test.js > asks"] == "not_run" and result.errors == []

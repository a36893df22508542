"""A test that passes or skips on an agent only for want of something that stayed at the desk has proved nothing."""

import shutil
import subprocess

import pytest
from far import Desk
from harness import need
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

"""A remote run takes the project along: all of it, and nothing else."""

import json
import subprocess
import threading

import pytest
from diagnosing import commands

FAILS = "def test_fails(): assert False\n"


@pytest.fixture
def far_lab(lab, muster):
    muster.env["HOME"] = str(muster.folder / "user")
    muster.env.pop("XDG_CONFIG_HOME", None)
    lab.add_agent("far", hide=muster.project)
    return lab


def git(muster, *arguments):
    identity = ["-c", "user.name=Ann", "-c", "user.email=ann@example.com"]
    subprocess.run(["git", *identity, *arguments], cwd=muster.project, env=muster.env, check=True, capture_output=True)


def shipped(muster):
    return {path.name for path in (muster.folder / "agent-far/work").rglob("*")}


def test_whatever_git_ignores_stays_here(far_lab, muster):
    muster.write("../user/.config/git/ignore", "global.env\n")
    muster.write("test_a.py", "def test_a(): pass")
    for arguments in [["init"], ["add", "."], ["commit", "-m", "first"], ["worktree", "add", "tree"]]:
        git(muster, *arguments)
    muster.write(".git/info/exclude", "excluded.key\n")
    for name in ["global.env", "excluded.key", "new.txt"]:
        muster.write(f"tree/{name}", name)
    (muster.project / "tree/link").symlink_to("global.env")
    # As in a git hook.
    far_lab.run(cwd=muster.project / "tree", env={"GIT_DIR": "elsewhere"}).expect(0)
    assert shipped(muster) & {"global.env", "excluded.key", "new.txt", ".git"} == {"new.txt"}


def test_rules_that_git_cannot_be_asked_about_stop_the_run(far_lab, muster):
    muster.write("test_a.py", "def test_a(): pass")
    far_lab.run(env={"PATH": "/nowhere"}).expect(0)
    muster.write("deep/.gitignore", "secret\n")
    assert "install git" in far_lab.run(env={"PATH": "/nowhere"}).expect(2).err
    muster.write(".git", "gitdir: /nowhere\n")
    assert "not a git repository" in far_lab.run().expect(2).err


def test_ignored_tests_run_on_agents_too(far_lab, muster):
    muster.write("pytest.ini", "[pytest]\npython_files =\n  check_*.py\ntestpaths = tests\n")
    muster.write(".gitignore", "generated/\nscratch/\n")
    muster.write("tests/check_a.py", "def test_a(): pass")
    muster.write("tests/generated/check_b.py", FAILS)
    muster.write("scratch/check_private.py", "")
    assert far_lab.run().expect(1).count("failed") == 1
    assert "check_private.py" not in shipped(muster)


def test_links_are_followed_within_the_repository_only(far_lab, muster):
    git(muster, "init")
    muster.write(".gitignore", "*.env\n")
    muster.write("service/pytest.ini", "")
    muster.write("shared/test_file.py", FAILS)
    muster.write("more/test_folder.py", FAILS)
    for name in ["more/data.txt", "more/inner.env", "outer.env"]:
        muster.write(name, "")
    service = muster.project / "service"
    for target in ["shared/test_file.py", "more", "outer.env"]:
        (service / target.split("/")[-1]).symlink_to(f"../{target}")
    assert far_lab.run(cwd=service).expect(1).count("failed") == 2
    assert "data.txt" in shipped(muster) and "inner.env" not in shipped(muster)
    assert all(path.is_symlink() for path in (muster.folder / "agent-far/work").rglob("outer.env"))

    (service / "test_outside.py").symlink_to(muster.write("../outside.py", FAILS))
    assert "leads out of the project" in far_lab.run(cwd=service).expect(2).err
    assert far_lab.run("--files", "test_outside.py", cwd=service).expect(1).count("failed") == 3


@pytest.mark.parametrize("home", [".", "users/ann"])
def test_the_home_folder_is_not_a_project(far_lab, muster, home):
    git(muster, "init")
    muster.write(f"{home}/.ssh/private_key", "")
    muster.write("try/test_a.py", "def test_a(): pass")
    at_home = {"HOME": muster.project / home}
    assert "home folder" in far_lab.run("try/test_a.py", env=at_home).expect(2).err
    far_lab.run("try/test_a.py", "--files", "try", env=at_home).expect(0)
    assert "private_key" not in shipped(muster)


def test_no_pattern_ships_git_s_or_muster_s_own_files(far_lab, muster):
    git(muster, "init")
    muster.env["MUSTER_HOME"] = str(muster.project / "state")
    muster("login", muster.env["MUSTER_TOKEN"]).expect(0)
    muster.write("lab/agent.json", (muster.folder / "agent-far/agent.json").read_text())
    muster.write("muster.toml", commands(a="test -f muster.toml"))
    far_lab.run("--files", "**/*").expect(0)
    assert not shipped(muster) & {".git", "HEAD", "login", "agent.json"}
    assert "never shipped" in far_lab.run("--files", ".git").expect(2).err


def test_files_that_keep_changing_are_sent_as_they_were(far_lab, muster):
    muster.write("muster.toml", commands(a="test -s server.log"))
    done = threading.Event()

    def keep_writing(log, counter):
        while not done.is_set():
            log.write(b"GET /\n")
            counter.seek(0)
            counter.write(b"%20d" % log.tell())
            done.wait(0.001)

    with (
        open(muster.write("server.log", "start\n"), "ab", 0) as log,
        open(muster.project / "counter", "wb", 0) as count,
    ):
        writer = threading.Thread(target=keep_writing, args=(log, count))
        writer.start()
        try:
            far_lab.run("--files", "*").expect(0)
        finally:
            done.set()
            writer.join()


def test_hooks_and_tests_get_no_secret_of_the_lab(lab, muster):
    secrets = {name: "made-up" for name in ["PGPASSWORD", "PGSSLPASSWORD", "NOMAD_TOKEN", "SLURM_JWT"]}
    check = "! env | grep -E 'made-up|^MUSTER_TOKEN'"
    lab.controller.stop().expect(0)
    muster.env.update(secrets)
    (lab.data / "controller.toml").write_text(
        f'[[hook]]\non = ["submitted"]\ncommand = {json.dumps(["sh", "-c", check])}'
    )
    lab.start_controller()
    lab.add_agent("far")
    muster.write("muster.toml", commands(a=check))
    lab.run().expect(0)
    muster.run(env={"MUSTER_DATABASE": "postgresql://made-up"}).expect(0)
    muster.write("muster.toml", commands(a='test "$PGPASSWORD" -a -z "$MUSTER_TOKEN"'))
    muster.run().expect(0)


def test_naming_an_ignored_link_or_a_folder_of_tests_ships_no_secret(far_lab, muster):
    muster.write("../outside.key", "secret")
    (muster.project / ".env").symlink_to("../outside.key")
    muster.write(".gitignore", ".env\n*.key\n")
    muster.write("packages/a/inside.key", "secret")
    muster.write("packages/a/report.xml", "<testsuite><testcase name='t'/></testsuite>")
    suite = '[[suite]]\nrunner = "junit"\ntests = "packages/*"\ncommand = "cp {file}/report.xml {report}"\n'
    test = '[[test]]\nname = "a"\ncommand = ["echo", ".env"]\n'
    muster.write("muster.toml", '[run]\ncleanup = "echo .env"\n' + suite + test)
    git(muster, "init")
    assert far_lab.run().expect(0).count("passed") == 2
    assert shipped(muster) & {"outside.key", "inside.key", "report.xml"} == {"report.xml"}


def test_no_store_of_versions_is_shipped(far_lab, muster):
    git(muster, "init", "--separate-git-dir", "history")
    for name in [".hg/hgrc", ".svn/wc.db", ".jj/repo/store"]:
        muster.write(name, "password")
    muster.write("test_a.py", "def test_a(): pass")
    far_lab.run().expect(0)
    assert shipped(muster) & {"test_a.py", "history", ".hg", ".svn", ".jj"} == {"test_a.py"}


def test_ignored_coverage_settings_still_apply(far_lab, muster):
    muster.write(".gitignore", ".coveragerc\n")
    muster.write(".coveragerc", "[report]\nfail_under = 100\n")
    muster.write("test_a.py", "def test_a(): pass\ndef unused():\n    pass\n")
    assert "100" in far_lab.run("--", "--cov=.").expect(1).text

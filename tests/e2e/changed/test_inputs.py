"""Each kind of input that `--changed` observes, and each that it does not."""

import contextlib
import os
import shutil
import socket
import sqlite3
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from cmake_projects import configure, shell_test
from harness import PROGRAM, compile_cpp, need
from reusing import failed, plan, ran, reasons

PYTHON = f"{sys.executable} -IS"


def test_a_test_runs_again_only_when_something_that_it_took_in_changes(muster):
    for name in ("read.txt", "examined.txt", "one.txt", "two.txt", "folder/a", "moded.txt", "deep/er/file"):
        muster.write(name, "one")
    muster.write("tool.sh", "#!/bin/sh\n", executable=True)
    muster.write("late/found", "#!/bin/sh\n", executable=True)
    (muster.project / "link").symlink_to("one.txt")
    path = f"PATH={muster.project}/early:{muster.project}/late"
    tests = {
        "reads": "cat read.txt",
        "examines": "test -s examined.txt",
        "misses": "test ! -e absent.txt",
        "lists": "ls folder",
        "follows": "cat link",
        "executes": "./tool.sh",
        "searches": f"{path} found",
        "checks a mode": "test ! -x moded.txt",
        "climbs": "cd deep/er && cat ../../deep/./er/file",
        "has grandchildren": "sh -c 'sh -c \"cat two.txt\"'",
    }
    plan(muster, tests)
    first = muster.run("--changed").expect(0)
    assert ran(first) == set(tests)

    for file in muster.project.glob("*.txt"):
        os.utime(file, (1, 1))
    muster.write("unrelated.txt", "")
    second = muster.run("--changed").expect(0)
    assert {test["reused_from"] for test in second.tests.values()} == {first.report["id"]}
    assert second.count("passed") == len(tests)
    assert f"0 ran and {len(tests)} reused" in second.out

    def relink():
        (muster.project / "link").unlink()
        (muster.project / "link").symlink_to("moded.txt")

    changes = [
        ("reads", "read.txt has changed", lambda: muster.write("read.txt", "two")),
        ("examines", "examined.txt has changed", lambda: muster.write("examined.txt", "two")),
        ("lists", "the names in folder/ have changed", lambda: muster.write("folder/b", "")),
        ("executes", "tool.sh has changed", lambda: muster.write("tool.sh", "#!/bin/sh\n:", executable=True)),
        ("searches", "early is new", lambda: muster.write("early/found", "#!/bin/sh\n", executable=True)),
        ("climbs", "deep/er/file has changed", lambda: muster.write("deep/er/file", "two")),
        ("has grandchildren", "two.txt has changed", lambda: muster.write("two.txt", "two")),
        ("follows", "link has changed", relink),
        ("misses", "absent.txt is new", lambda: muster.write("absent.txt", "")),
        ("checks a mode", "moded.txt has changed", lambda: (muster.project / "moded.txt").chmod(0o755)),
    ]
    expected = {}
    for name, reason, change in changes:
        change()
        expected[name] = reason
        assert reasons(muster) == expected
    third = muster.run("--changed").expect(1)
    assert (ran(third), failed(third)) == (set(tests), {"misses", "checks a mode"})
    assert ran(muster.run("--changed").expect(1)) == {"misses", "checks a mode"}


def test_what_a_test_makes_is_no_input_but_what_that_leads_to_is(muster):
    muster.write("data.txt", "one")
    muster.write("log.txt", "")
    tests = {
        "makes": "mkdir -p out && date +%N > out/time && cat out/time",
        "is temporary": 'd=$(mktemp -d) && date +%N > "$d/x" && mv "$d/x" "$d/y" && cat "$d/y" && rm -r "$d"',
        "logs": "date +%N >> log.txt",
        "uses caches": "mkdir -p .pytest_cache; cat .pytest_cache/x /proc/uptime; date +%N > .pytest_cache/x",
        "uses its channel": 'date +%N > "$MUSTER_ARTIFACTS/x"; ls "$MUSTER_ARTIFACTS"; rm "$MUSTER_ARTIFACTS/x"',
        "links": 'd=$(mktemp -d) && ln -s "$PWD/data.txt" "$d/x" && cat "$d/x" && rm -r "$d"',
    }
    plan(muster, tests)
    muster.run("--changed").expect(0)
    muster.write("data.txt", "two")
    assert ran(muster.run("--changed").expect(0)) == {"links"}


def test_what_a_test_needs_in_order_to_make_a_file_is_an_input(muster):
    (muster.project / "out").mkdir()
    tests = {
        "needs a folder": "date > out/time",
        "has a snapshot": "test -e snapshot || echo good > snapshot; grep good snapshot",
        "has a cache": "mkdir -p cache; test -e cache/x || echo good > cache/x; grep good cache/x",
        "makes a folder": "mkdir made; ! ls made | grep .",
        "makes a file": "echo good | dd of=settings conv=excl; grep good settings",
        "reads reports": "! cat 'Crash Reports/one'",
    }
    plan(muster, tests)
    muster.run("--changed").expect(0)
    shutil.rmtree(muster.project / "out")
    muster.write("snapshot", "bad")
    muster.write("cache/x", "bad")
    muster.write("made/x", "bad")
    muster.write("settings", "bad")
    muster.write("Crash Reports/one", "bad")
    assert failed(muster.run("--changed").expect(1)) == set(tests)


def test_a_file_that_passes_between_tests_keeps_both_from_being_reused(muster):
    muster.write("shared", "good")
    plan(muster, {"writes": "true", "reads": "grep good shared", "apart": "true"})
    muster.run("--changed").expect(0)

    plan(muster, {"writes": "echo bad > shared", "reads": "grep good shared", "apart": "true"})
    message = muster.run("--changed").expect(1).errors[0]["message"]
    assert "a test changed shared, on which the reused result of reads rests" in message

    plan(muster, {"writes": "echo still good > shared", "reads": "cat shared", "apart": "true"})
    muster.run("--changed").expect(0)
    assert reasons(muster) == {
        "writes": "it writes shared, which another test reads",
        "reads": "it reads shared, which another test writes",
    }


def test_a_new_file_that_a_reused_test_found_absent_fails_the_run(muster):
    plan(muster, {"writes": "true", "misses": "test ! -e local.cfg"})
    muster.run("--changed").expect(0)
    plan(muster, {"writes": "touch local.cfg", "misses": "test ! -e local.cfg"})
    message = muster.run("--changed").expect(1).errors[0]["message"]
    assert "a test changed local.cfg, on which the reused result of misses rests" in message


def test_a_static_program_and_a_shared_library_are_seen(muster):
    library = muster.write("library.cpp", "int answer() { return 0; }")
    compile_cpp(library, muster.project / "libanswer.so", "-shared", "-fPIC")
    dynamic = muster.write("dynamic.cpp", "int answer(); int main() { return answer(); }")
    compile_cpp(dynamic, muster.project / "dynamic", f"-L{muster.project}", "-lanswer", "-Wl,-rpath,$ORIGIN")
    muster.write("static.c", '#include <fcntl.h>\nint main() { return open("data", O_RDONLY) < 0; }')
    subprocess.run(["gcc", "-static", "static.c", "-o", "static"], cwd=muster.project, check=True)
    data = muster.write("data", "")
    plan(muster, {"dynamic": "./dynamic", "static": "./static", "other": "true"})
    muster.run("--changed").expect(0)

    data.unlink()
    library.write_text("int answer() { return 1; }")
    compile_cpp(library, muster.project / "libanswer.so", "-shared", "-fPIC")
    result = muster.run("--changed").expect(1)
    assert ran(result) == failed(result) == {"dynamic", "static"}


def test_variables_commands_limits_and_the_machine_count(muster):
    plan(muster, {"one": "true", "two": "true"})
    muster.run("--changed", env={"FLAVOUR": "a-telling-value"}).expect(0)

    def why(*arguments, env=None, **options):
        found = reasons(muster, *arguments, env={"FLAVOUR": "a-telling-value", **(env or {})}, **options)
        return set(found.values())

    assert why(env={"TERM": "another", "SSH_TTY": "/dev/pts/99"}) == set()
    assert why(env={"FLAVOUR": "b"}) == {"the variable FLAVOUR has changed"}
    assert why(env={"FLAVOUR": None}) == {"the variable FLAVOUR has gone"}
    assert why("--env", "TERM=dumb") == {"the variable TERM is new"}
    assert why("--timeout", "1s") == {"its time limit has changed"}
    assert why("--", "more") == {"the framework's command line has changed"}
    if len(processors := os.sched_getaffinity(0)) > 1:
        assert why(prefix=["taskset", "-c", str(min(processors))]) == {"the number of processors has changed"}
    plan(muster, {"one": "true", "two": "false"})
    assert reasons(muster, env={"FLAVOUR": "a-telling-value"}) == {"two": "its command or a property has changed"}
    kept = b"".join(path.read_bytes() for path in (muster.folder / "home").rglob("*") if path.is_file())
    assert b"the variable FLAVOUR" in kept and b"a-telling-value" not in kept
    assert "all its tests run, because the variable FLAVOUR has gone" in muster.run("--changed").expect(1).text


def test_a_connection_counts_unless_the_test_started_the_server(muster):
    muster.write(
        "dial.py",
        "import socket, sys\n"
        "server = socket.create_server(('127.0.0.1', 0))\n"
        "socket.create_connection(('127.0.0.1', int(sys.argv[1]) or server.getsockname()[1]))\n",
    )
    muster.write("unix.py", "import socket, sys\nsocket.socket(socket.AF_UNIX).connect(sys.argv[1])\n")
    with socket.create_server(("127.0.0.1", 0)) as server, socket.socket(socket.AF_UNIX) as local:
        local.bind(name := f"/tmp/muster-test-{os.getpid()}.socket")
        local.listen()
        port = server.getsockname()[1]
        plan(
            muster,
            {"own": f"{PYTHON} dial.py 0", "other": f"{PYTHON} dial.py {port}", "local": f"{PYTHON} unix.py {name}"},
        )
        try:
            muster.run("--changed").expect(0)
            assert reasons(muster) == {
                "other": f"it connects to 127.0.0.1:{port}, which it did not start",
                "local": f"it connects to {name}, which it did not start",
            }
            assert ran(muster.run("--changed").expect(0)) == {"other", "local"}
        finally:
            os.unlink(name)


def test_what_cannot_be_trusted_is_never_reused(muster):
    muster.write("counter", "")
    muster.write("ring.py", "import ctypes\nctypes.CDLL(None).syscall(425, 1, None)\n")
    tests = {
        "rewrites": 'echo "$(cat counter)x" > counter',
        "has a ring": f"{PYTHON} ring.py",
        "is flaky": 'test "$MUSTER_ATTEMPT" = 2',
        "is timed": "date",
        "is covered": "touch unit.gcda",
        "is sound": "true",
    }
    plan(muster, tests, '[run]\nchanged = true\nretries = 1\n[[rule]]\nfilter = "Name~timed"\nreuse = false\n')
    muster.run().expect(0)
    assert reasons(muster) == {
        "rewrites": "it reads counter, which changed during the run",
        "has a ring": "it uses io_uring",
        "is flaky": "it has no record of a pass",
        "is timed": "a rule has reuse = false",
        "is covered": "it measures coverage",
    }
    assert ran(muster.run().expect(0)) == set(tests) - {"is sound"}
    assert ran(muster.run("--all").expect(0)) == set(tests)
    repeated = muster.run("--repeat", "2").expect(0)
    assert "all its tests run, because the run is to repeat them" in repeated.text
    assert not any("reused_from" in test for test in repeated.report["tests"])


def test_a_test_that_watching_would_hinder_runs_unobserved(muster):
    """Linux allows a process one such watcher, so the inner run can observe only when the outer one does not."""
    muster.write("inner/muster.toml", '[[test]]\nname = "inner"\ncommand = "true"\n')
    inner = f"MUSTER_HOME=$(mktemp -d -p {muster.folder}) {PROGRAM} run --changed inner"
    plan(muster, {"watches": f"! {inner} 2>&1 | tee -a {muster.folder}/all.txt | grep because"})
    result = muster.run("--changed").expect(0)
    assert "watches ran again unobserved, because it watches system calls itself" in result.text
    assert "all its tests run, because another program is already watching" in (muster.folder / "all.txt").read_text()
    assert reasons(muster) == {"watches": "it watches system calls itself"}


def test_a_program_that_gains_privileges_is_not_watched(muster):
    need(shutil.which("passwd") or os.geteuid() == 0, "install passwd")
    program = shutil.which("passwd")
    if os.geteuid() == 0:
        program = shutil.copy("/bin/true", muster.project / "privileged")
        os.chown(program, 65534, 65534)
        os.chmod(program, 0o4755)
    plan(muster, {"gains": f"{program} --help > /dev/null; grep -q 'NoNewPrivs:.0' /proc/self/status"})
    result = muster.run("--changed").expect(0)
    assert "gains ran again unobserved, because it runs" in result.text
    assert ran(muster.run("--changed").expect(0)) == {"gains"}


def test_switching_among_sixteen_branches_loses_nothing(muster):
    plan(muster, {"reads": "cat branch"})
    runs = []
    for branch in range(16):
        muster.write("branch", str(branch))
        runs.append(muster.run("--changed").expect(0).report["id"])
    for branch in (0, 15, 7):
        muster.write("branch", str(branch))
        assert muster.run("--changed").expect(0).tests["reads"]["reused_from"] == runs[branch]


def test_a_fixture_runs_whenever_a_test_that_needs_it_does(muster):
    muster.write("data.txt", "one")
    required = muster.write("required.txt", "")
    build = configure(
        muster,
        shell_test("set up", "echo made > made.txt", "FIXTURES_SETUP", "db")
        + shell_test("uses", "cat made.txt ../data.txt", "FIXTURES_REQUIRED", "db")
        + shell_test("clean up", "rm made.txt", "FIXTURES_CLEANUP", "db")
        + shell_test("requires", "true", "REQUIRED_FILES", str(required))
        + shell_test("apart", "true"),
    )
    muster.run("--changed", build).expect(0)
    assert ran(muster.run("--changed", build).expect(0)) == set()
    muster.write("data.txt", "two")
    assert ran(muster.run("--changed", build).expect(0)) == {"set up", "uses", "clean up"}
    required.unlink()
    assert failed(muster.run("--changed", build).expect(1)) == {"requires"}


def test_an_unchanged_program_is_not_started(muster, scripted):
    arguments = scripted({"One.A": "", "One.B": "", "Two.A": ""})
    wrapper = muster.write(
        "wrapped", f'#!/bin/sh\necho >> {muster.folder}/starts\nexec ./suite "$@"\n', executable=True
    )
    muster.write("muster.toml", f'[[suite]]\nrunner = "googletest"\ntarget = "{wrapper.name}"\n')
    muster.run("--changed").expect(0)
    starts = (muster.folder / "starts").read_text()
    assert muster.run("--changed").expect(0).count("passed") == 3
    assert (muster.folder / "starts").read_text() == starts

    assert arguments == scripted({"One.A": "", "One.B": "", "Two.A": "", "Two.B": ""})
    assert len(ran(muster.run("--changed").expect(0))) == 4


def test_an_audit_fails_for_a_test_that_would_have_been_reused(muster):
    """The test depends on a kernel's pseudo-file, as others do on the time."""
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as process:
        plan(muster, {"unobserved": f"test -e /proc/{process.pid}", "sound": "true"})
        muster.run("--changed").expect(0)
        audit = muster.run("--changed", "--audit").expect(0)
        assert ran(audit) == {"unobserved", "sound"}
        assert "the audit ran 2 tests that would have been reused" in audit.text
    audit = muster.run("--changed", "--audit", "--quarantine", "Name=unobserved").expect(1)
    assert "--changed would have reused from run 2: unobserved" in audit.errors[0]["message"]
    assert failed(muster.run("--changed").expect(1)) == {"unobserved"}


def test_every_report_marks_a_reused_test(muster):
    plan(muster, {"one": "true"})
    muster.run("--changed").expect(0)
    reports = [muster.folder / name for name in ("r.xml", "r.trx", "merged.json")]
    result = muster.run("--changed", "-v", "--report", reports[0], "--report", reports[1]).expect(0)
    assert "one (reused from run 1)" in result.out
    assert ElementTree.parse(reports[0]).find(".//testcase//property").attrib == {"name": "reused_from", "value": "1"}
    assert "reused_from=1" in reports[1].read_text()
    muster("merge", muster.started[-1].report_file, "--report", reports[2]).expect(0)
    assert '"reused_from":1' in reports[2].read_text()

    saved_s = result.report["changed"].pop("saved_s")
    assert result.report["changed"] == {"ran": 0, "reused": 1}
    assert saved_s > 0
    with contextlib.closing(sqlite3.connect(muster.folder / "home/local/muster.db")) as store:
        rows = store.execute(
            "SELECT attempts, reused_from, saved_s FROM results JOIN run_figures USING (run) ORDER BY run"
        )
        assert rows.fetchall() == [(1, None, 0), (0, 1, saved_s)]


@pytest.mark.parametrize("arguments", [["run", "--audit"], ["run", "--records", "x"], ["list", "--why"]])
def test_options_that_need_changed_say_so(muster, arguments):
    plan(muster, {"one": "true"})
    assert f"{arguments[1]} goes with --changed" in muster(*arguments).expect(2).err


def test_visual_studios_test_impact_asks_for_it(muster):
    plan(muster, {"one": "true"})
    settings = muster.write(
        "impact.runsettings",
        "<RunSettings><DataCollectionRunSettings><DataCollectors>"
        '<DataCollector uri="datacollector://microsoft/TestImpact/1.0" friendlyName="Test Impact"/>'
        "</DataCollectors></DataCollectionRunSettings></RunSettings>",
    )
    assert "no equivalent" not in muster.run("--settings", settings).expect(0).text
    assert ran(muster.run("--settings", settings).expect(0)) == set()

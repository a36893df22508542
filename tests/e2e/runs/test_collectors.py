"""Diagnostic collectors and roles."""

import csv
import json
import shutil
import subprocess
from pathlib import Path

import pytest
from diagnosing import SOURCES, commands, files_of, install_shop, use_tools
from harness import compile_cpp, need
from lxml import etree


def test_a_role_is_watched_and_runs_no_test(muster, lab):
    role = '[[role]]\nname = "web"\nrequire = ["role=web"]\ncollect = ["system-info", "counters"]\n'
    muster.write("muster.toml", role + commands(a="true", b="true"))
    lab.add_agent("server", "--attr", "role=web")
    lab.add_agent("tester")
    result = lab.run().expect(0)
    assert {test["agent"] for test in result.tests.values()} == {"tester"}
    files = files_of(result)
    assert all("web-server" in str(path) for path in files.values())
    assert "Kernel:    Linux" in files["system-info.txt"].read_text()
    rows = list(csv.DictReader(files["counters.csv"].open()))
    assert rows and all(0 <= float(row["cpu_percent"]) <= 100 and int(row["memory_used_bytes"]) > 0 for row in rows)


def test_no_agent_for_the_running_role_lists_the_remedies(muster, lab):
    muster.write("muster.toml", "[run]\nrequire = ['role=client']\n" + commands(a="true"))
    lab.add_agent("server", "--attr", "role=web")
    result = lab.run().expect(3)
    assert (
        "lacks role=client" in result.text and "give an agent what it lacks, or change the requirement" in result.text
    )


def test_a_log_is_cut_to_each_test_even_when_rotated(muster, place):
    log = muster.folder / "app.log"
    log.write_text("before the run\n")
    tests = commands(
        passes=f"echo quiet >>{log}",
        fails=f"echo first >>{log}; exit 1",
        rotates=f"echo old >>{log}; mv {log} {log}.1; echo new >{log}; exit 1",
    )
    muster.write("muster.toml", f"[run]\ncollect = [{{ kind = 'log', path = '{log}' }}]\n" + tests)
    result = place.run("--report", "junit.xml", slots=1).expect(1)
    assert files_of(result, "passes") == {}
    assert files_of(result, "fails")["app.log"].read_text() == "first\n"
    assert files_of(result, "rotates")["app.log"].read_text() == "old\nnew\n"
    suite = etree.parse(muster.project / "junit.xml").find(".//testcase[@name='fails']").getparent()
    assert f"[[ATTACHMENT|{files_of(result, 'fails')['app.log']}]]" in suite.findtext("system-out").splitlines()

    shown = muster("runs", "show", *place.flags).expect(0).out
    assert shown.count("/app.log") == 2 and "muster runs export" in shown
    muster("runs", "export", "last", "--artifacts", "saved", *place.flags).expect(0)
    assert (muster.project / "saved" / "fails" / "app.log").read_text() == "first\n"


def test_tests_of_one_program_each_get_their_own_lines(muster, scripted):
    tests = scripted({f"Suite.Test{number}": "" for number in range(5)})
    result = muster.run(*tests, "-j1", "--collect", f"log:path={scripted.shared}/log,keep=always").expect(0)
    for name in result.tests:
        assert [line.split("\t")[1] for line in files_of(result, name)["log"].read_text().splitlines()] == [name] * 2


def test_a_command_collects_with_its_three_steps(muster, place):
    muster.write("watch.sh", "trap 'echo stopped; exit' INT; echo watching; touch began; while :; do sleep 0.02; done")
    collector = """[[run.collect]]
kind = "command"
name = "probe"
per = "test"
start = "echo start >$MUSTER_ARTIFACTS/steps"
run = ["sh", "watch.sh"]
stop = "echo stop $MUSTER_OUTCOME >>$MUSTER_ARTIFACTS/steps"
"""
    muster.write("muster.toml", collector + commands(a="until [ -e began ]; do sleep 0.01; done; exit 1"))
    files = files_of(place.run(slots=1).expect(1), "a")
    assert {name: path.read_text() for name, path in files.items()} == {
        "steps": "start\nstop failed\n",
        "probe-run.log": "watching\nstopped\n",
    }


def test_a_failing_collector_changes_no_verdict(muster):
    collect = (
        "['video', { kind = 'command', start = 'echo broken; exit 9' }, { kind = 'log', path = 'absent', per = 'run' }]"
    )
    muster.write("muster.toml", f"[run]\ncollect = {collect}\n" + commands(a="true", b="true"))
    result = muster.run(env={"DISPLAY": None}).expect(0)
    assert result.outcomes == {"a": "passed", "b": "passed"} and result.errors == []
    assert [result.text.count(f"the collector {kind} failed") for kind in ["video", "command", "log"]] == [1, 1, 1]


def test_the_journal_is_cut_to_the_test(muster):
    """A real journald, in a mount namespace of its own."""
    journald = Path("/lib/systemd/systemd-journald")
    need(journald.exists(), "install systemd")
    boot = f"""set -e
        for folder in /run /var/log; do mount -t tmpfs none $folder; done
        mkdir -p /run/systemd/journald.conf.d /run/log/journal
        printf '[Journal]\\nReadKMsg=no\\nAudit=\\n' >/run/systemd/journald.conf.d/own.conf
        {journald} & trap "kill $!" EXIT
        until echo long before | systemd-cat && journalctl | grep -q 'long before'; do kill -0 $!; done
        began=$(date +%s%N); until [ $(date +%s%N) -gt $((began + 100000000)) ]; do :; done
        "$@"
    """
    test = "echo out of tea | systemd-cat; until journalctl | grep -q 'out of tea'; do :; done; exit 1"
    muster.write("muster.toml", commands(a=test))
    prefix = ["unshare", "--map-root-user", "--mount", "sh", "-c", boot, "sh"]
    text = files_of(muster.run("--collect", "system-log", prefix=prefix).expect(1), "a")["system.log"].read_text()
    assert "out of tea" in text and "long before" not in text


def stacks_of(result, test):
    return files_of(result, test)["stacks.txt"].read_text()


@pytest.mark.slow
def test_stacks_of_native_and_python_tests(muster, lab):
    use_tools(muster, "gdb", "py-spy")
    compile_cpp(SOURCES / "faults.cpp", muster.project / "faults", "-g")
    muster.write("hang.py", "import time\ndef wait_for_the_kettle():\n    time.sleep(600)\nwait_for_the_kettle()\n")
    plan = """[run]
collect = ["stacks"]
[[test]]
name = "crash"
command = ["./faults", "crash"]
[[test]]
name = "native"
command = ["./faults", "hang"]
timeout = "2s"
[[test]]
name = "python"
command = ["/usr/bin/python3", "hang.py"]
timeout = "3s"
"""
    muster.write("muster.toml", plan)
    lab.add_agent("a", slots=3, hide=muster.project)
    result = lab.run().expect(1)
    assert result.outcomes == {"crash": "crashed", "native": "timed_out", "python": "timed_out"}
    assert "spill_the_tea" in stacks_of(result, "crash")
    assert "wait_for_the_kettle" in stacks_of(result, "native") and "python" not in stacks_of(result, "native")
    assert "wait_for_the_kettle (hang.py:3)" in stacks_of(result, "python")


def test_a_crash_in_a_batch_goes_to_its_own_test(muster, scripted):
    use_tools(muster, "gdb")
    tests = scripted({"Suite.Fails": "fail", "Suite.Dies": "die", "Suite.Aborts": "abort", "Suite.Passes": ""})
    result = muster.run(*tests, "-j1", "--collect", "stacks").expect(1)
    assert [name for name in result.tests if files_of(result, name)] == ["Suite.Aborts"]
    assert "Scripted::TestBody" in stacks_of(result, "Suite.Aborts") and result.count("passed") == 2


@pytest.mark.slow
def test_stacks_of_a_hung_pytest_test(muster):
    use_tools(muster, "py-spy")
    muster.write("test_tea.py", "import time\ndef test_kettle():\n    time.sleep(600)\n")
    result = muster.run("--timeout", "1s", "--collect", "stacks").expect(1)
    assert "test_kettle (test_tea.py:3)" in stacks_of(result, "test_tea.py::test_kettle")


@pytest.mark.slow
def test_stacks_of_a_hung_dotnet_test(muster):
    use_tools(muster, "dotnet-stack")
    result = muster.run(install_shop(muster), "--filter", "Hangs", "--timeout", "3s", "--collect", "stacks").expect(1)
    assert "WaitForTheKettle" in stacks_of(result, "Shop.Tests.Web.Hangs")


def share_of_red(picture_or_video):
    """In the reddest frame."""
    command = ["ffmpeg", "-v", "error", "-xerror", "-i", picture_or_video, "-vf", "scale=16:16", "-pix_fmt", "rgb24"]
    pixels = subprocess.check_output([*command, "-f", "rawvideo", "-"])
    red = [pixels[at] > 150 and pixels[at + 1] < 60 for at in range(0, len(pixels), 3)]
    return max(sum(red[at : at + 256]) for at in range(0, len(red), 256)) / 256


@pytest.mark.slow
def test_a_failed_chromium_test_comes_back_with_a_screenshot_and_a_video(muster, lab):
    use_tools(muster, "chromium", "ffmpeg", "Xvfb")
    shutil.copy(SOURCES / "browse.py", muster.project)
    browse = "[[test]]\nname = 'browse'\ncommand = ['/usr/bin/python3', 'browse.py']\n"
    muster.write("muster.toml", "[run]\ncollect = ['screenshot', 'video']\n" + browse + commands(passes="true"))
    lab.add_agent("a", "--display", "xvfb", hide=muster.project)
    result = lab.run("--require", "display").expect(1)
    assert "the shop is out of tea" in result.text and files_of(result, "passes") == {}
    files = files_of(result, "browse")
    assert share_of_red(files["screenshot.png"]) > 0.4 and share_of_red(files["video.mp4"]) > 0.4
    probed = subprocess.check_output(["ffprobe", "-v", "error", "-show_streams", "-of", "json", files["video.mp4"]])
    (stream,) = json.loads(probed)["streams"]
    assert (stream["codec_name"], stream["pix_fmt"]) == ("h264", "yuv420p")


def test_each_slot_has_a_display_of_its_own(muster):
    use_tools(muster, "Xvfb", "xset")
    meet = "xset q && ! XAUTHORITY=/dev/null xset q && touch shown$DISPLAY && "
    meet += "until [ $(ls shown* | wc -l) = 2 ]; do sleep 0.01; done"
    muster.write("muster.toml", commands(a=meet, b=meet))
    assert muster.run("--xvfb", "-j2", "--timeout", "1m").expect(0).count("passed") == 2


def lines_in(lcov):
    """Whether each line of each file ran."""
    lines = {}
    for row in lcov.read_text().splitlines():
        if row.startswith("SF:"):
            name = Path(row[3:]).name
        elif row.startswith("DA:"):
            number, hits = row[3:].split(",")[:2]
            lines[name, int(number)] = int(hits) > 0
    return lines


def covered_by_three_agents(muster, lab, *arguments, **options):
    lab.add_agents(3, **options)
    result = lab.run(*arguments, "--collect", "coverage", "--slice", "count").expect(0)
    assert len({test["agent"] for test in result.tests.values()}) == 3
    lines = lines_in(files_of(result)["coverage.lcov"])
    assert set(lines.values()) == {True, False}
    assert etree.parse(files_of(result)["coverage.xml"]).getroot().get("lines-covered") == str(sum(lines.values()))
    return lines


def test_gcov_from_three_agents_equals_one_process(muster, lab):
    shutil.copy(SOURCES / "faults.cpp", muster.project)
    subprocess.run(["g++", "--coverage", "faults.cpp", "-o", "faults"], cwd=muster.project, check=True)
    items = ["tea", "cake", "jam"]
    muster.write("muster.toml", "".join(f"[[test]]\nname = '{it}'\ncommand = ['./faults', '{it}']\n" for it in items))
    merged = covered_by_three_agents(muster, lab, hide=muster.project)
    subprocess.run(["./faults", *items], cwd=muster.project, check=True)
    (native,) = json.loads(subprocess.check_output(["gcov", "-jt", "faults.gcda"], cwd=muster.project))["files"]
    assert merged == {("faults.cpp", line["line_number"]): line["count"] > 0 for line in native["lines"]}


@pytest.mark.slow
def test_coverage_py_from_three_agents_equals_one_process(muster, lab):
    muster.env["PATH"] = "/usr/bin:/bin"
    items = ["tea", "cake", "jam"]
    muster.write(
        "shop.py", "def price(item):\n" + "".join(f"  if item == '{it}':\n    return 1\n" for it in [*items, "pie"])
    )
    muster.write(
        "test_shop.py", "import shop\n" + "".join(f"def test_{it}():\n  assert shop.price('{it}')\n" for it in items)
    )
    merged = covered_by_three_agents(muster, lab, hide=muster.project)
    for arguments in [["run", "--include=./*", "-m", "pytest"], ["lcov"]]:
        subprocess.run(["python3", "-m", "coverage", *arguments], cwd=muster.project, env=muster.env, check=True)
    assert merged == lines_in(muster.project / "coverage.lcov")


@pytest.mark.slow
def test_coverlet_from_three_agents_equals_one_process(muster, lab):
    use_tools(muster, "coverlet")
    assembly = install_shop(muster)
    merged = covered_by_three_agents(muster, lab, assembly, "--filter", "Pricing", hide=muster.project)
    native = ["coverlet", assembly, "--target", "dotnet", "--targetargs", f"vstest {assembly} --TestCaseFilter:Pricing"]
    subprocess.run(
        [*native, "--format", "lcov", "--output", "one.lcov"], cwd=muster.project, env=muster.env, check=True
    )
    assert merged == lines_in(muster.project / "one.lcov")

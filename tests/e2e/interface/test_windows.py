"""muster.exe under wine. docs/windows.md lists what these show, so keep the two alike."""

import csv
import json
import os
import re
import shutil
import signal
import subprocess
from contextlib import closing
from pathlib import Path

import dotnet_projects
import pytest
from harness import FIXTURES, Lab, wait_until
from scripted import Scripted
from wine import COMPILER, LinuxUser, WindowsUser, Wine, build_scripted, commands, compilers_dll, cross_compile

pytestmark = pytest.mark.skipif("not config.getoption('--windows')", reason="run scripts/test --windows")

PYTHON = r"C:\tools\python"
ECHO = "import json, sys; print(json.dumps(sys.argv[1:]))"


@pytest.fixture(scope="module")
def wine(tmp_path_factory):
    machine = Wine(tmp_path_factory.mktemp("wine"))
    yield machine
    machine.close()


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    return build_scripted(tmp_path_factory.mktemp("programs"))


@pytest.fixture
def muster(tmp_path, wine):
    user = LinuxUser(tmp_path, wine)
    yield user
    user.close()


@pytest.fixture
def windows(tmp_path, wine):
    user = WindowsUser(wine, tmp_path.name)
    yield user
    user.close()


@pytest.fixture
def script(muster, wine, programs):
    """Writes the script of suite.exe. Only the folder of its log is seen from both systems."""
    scripted = Scripted(muster)
    scripted.program = Path(shutil.copy(programs / "suite.exe", muster.project))
    same_path = wine.drive / scripted.shared.relative_to("/")
    same_path.parent.mkdir(parents=True)
    same_path.symlink_to(scripted.shared)
    return scripted


@pytest.fixture
def mixed(lab, windows):
    """A Linux controller with a Windows agent, which has Python."""
    windows.add_to_path(PYTHON)
    lab.windows_agent = windows.join(lab)
    return lab


def output_of(result, name):
    return result.tests[name]["output"]


def test_an_agent_joins_and_describes_itself(mixed):
    attributes = mixed.list_agents()["win"]["attributes"]
    assert (attributes["os"], attributes["arch"]) == (["windows"], ["x86_64"])
    assert attributes["python"][0].startswith("3.12")


def test_one_run_covers_both_systems_and_blames_rightly(muster, mixed, script, scripted_program, wine):
    mixed.add_agent("linux", hide=muster.project)
    tests = {
        "A.Passes": "print hello",
        "A.Fails": "fail wrong total",
        "A.Skips": "skip",
        "B.Crashes": "segfault",
        "B.Hangs": "daemon; print about to hang; hang",
        "B.Last": "",
    }
    for system, program in {"linux": scripted_program, "windows": script.program}.items():
        (muster.project / system).mkdir()
        script(tests, Path(shutil.copy(program, muster.project / system)))
    result = mixed.run("{os}/suite", "--files", "*/suite.script", "--matrix", "os=linux,windows", "--timeout", "3s")
    entries = {(test["configuration"]["os"], test["name"]): test for test in result.expect(1).report["tests"]}
    outcomes = ["passed", "failed", "skipped", "crashed", "timed_out", "passed"]
    assert len(entries) == 12 and result.errors == []
    for system, agent in {"linux": "linux", "windows": "win"}.items():
        assert [entries[system, name]["outcome"] for name in tests] == outcomes
        assert {entries[system, name]["agent"] for name in tests} == {agent}
        for name, words in {"A.Passes": "hello", "A.Fails": "wrong total", "B.Hangs": "about to hang"}.items():
            assert words in json.dumps(entries[system, name])
    assert "access violation" in json.dumps(entries["windows", "B.Crashes"])
    assert wine.processes("suite.exe") == []


def test_a_program_goes_only_to_its_own_system(muster, mixed, script, scripted_program):
    mixed.add_agent("linux", hide=muster.project)
    shutil.copy(scripted_program, muster.project / "suite")
    tests = {f"Suite{number}.Test": "sleep 50" for number in range(8)}
    result = mixed.run("suite", *script(tests)).expect(0)
    assert {(test["source"], test["agent"]) for test in result.report["tests"]} == {
        ("suite", "linux"),
        ("suite.exe", "win"),
    }
    assert "os=windows" in muster.run("suite.exe").expect(3).text


def test_a_child_that_a_passing_test_leaves_is_killed(mixed, script, wine):
    result = mixed.run(*script({"A.Leaks": "daemon"})).expect(0)
    assert "leaked processes" in result.text and wine.processes("suite.exe") == []


def test_no_test_outlives_a_killed_agent(mixed, script, wine):
    mixed.start_run(*script({"A.Hangs": "daemon; hang"}))
    wait_until(lambda: (script.shared / "daemon").exists())
    assert len(wine.processes("suite.exe")) == 2
    mixed.windows_agent.stop(signal.SIGKILL)
    wait_until(lambda: wine.processes("suite.exe") == [])


FORGED = "print [       OK ] A.Liar (0 ms)"


@pytest.mark.parametrize(
    ("tests", "outcomes"),
    [
        ({"A.Liar": f"{FORGED}; fail", "A.Other": ""}, ["failed", "passed"]),
        ({"A.Liar": f"{FORGED}; exit 0", "A.Other": ""}, ["crashed", "passed"]),
        ({"A.Liar": f"{FORGED}; print [----------] 1 test from A (0 ms total); exit 0"}, ["crashed"]),
        ({"A.Fails": "fail", "A.Aborts": "abort", "A.Other": ""}, ["failed", "crashed", "passed"]),
        ({"A.Ghost": "only_listed", "A.Other": ""}, ["failed", "passed"]),
        ({"@environment": "fatal broken", "A.Test": ""}, ["skipped"]),
        ({"@no_printer": "", "@environment": "fatal broken", "A.Test": ""}, ["skipped"]),
        ({"@no_printer": "", "A.Fails": "fail", "A.Skips": "skip", "A.Passes": ""}, ["failed", "skipped", "passed"]),
        ({"@setup B": "abort", "A.Test": "", "B.Test": ""}, ["passed", "crashed"]),
        ({"@teardown A": "fail broken", "A.Test": ""}, ["passed"]),
        ({"@end": "exit 3", "A.Test": ""}, ["passed"]),
    ],
)
def test_googletest_is_never_wrongly_green_without_its_socket(mixed, script, tests, outcomes):
    result = mixed.run(*script(tests), "--slice", "assembly").expect(1)
    assert [result.outcomes[name] for name in tests if not name.startswith("@")] == outcomes


def test_a_failed_tear_down_is_not_hidden_by_a_failed_test(mixed, script):
    result = mixed.run(*script({"@teardown A": "fail broken", "A.Fails": "fail"})).expect(1)
    assert "set-up or tear-down failed" in json.dumps(result.errors)


def test_an_environment_that_skips_passes_nothing(mixed, script):
    assert mixed.run(*script({"@environment": "skip", "A.Test": ""})).expect(0).outcomes == {"A.Test": "skipped"}


def test_death_tests_and_heavy_output(mixed, script):
    result = mixed.run(*script({"A.Dies": "die", "A.Floods": "flood 8; print the end"})).expect(0)
    assert result.count("passed") == 2 and output_of(result, "A.Floods").endswith("the end\n")


def test_dlls_are_shipped_from_beside_the_program_and_from_path(muster, mixed, script, programs):
    program = Path(shutil.copy(programs / "with_dlls.exe", muster.project))
    arguments = script({"A.Test": ""}, program)
    assert "could not find a DLL" in mixed.run(*arguments).text
    shutil.copy(compilers_dll("libwinpthread-1.dll"), muster.project / "LibWinPthread-1.DLL")
    path = f"{os.environ['PATH']}:{compilers_dll('libstdc++-6.dll').parent}"
    assert mixed.run(*arguments, env={"PATH": path}).expect(0).outcomes == {"A.Test": "passed"}


@pytest.mark.parametrize(("framework", "header"), [("doctest", "doctest"), ("catch2", "catch2")])
def test_doctest_and_catch2(muster, mixed, tmp_path, framework, header):
    (tmp_path / "include").mkdir()
    (tmp_path / "include" / header).symlink_to(f"/usr/include/{header}")
    names = ["scripted", "library"] if framework == "catch2" else ["scripted"]
    flags = ["-DCATCH2_VERSION=2", "-Wa,-mbig-obj", f"-I{tmp_path}/include"]
    objects = [cross_compile(FIXTURES / framework / f"{name}.cpp", tmp_path / f"{name}.o", *flags) for name in names]
    subprocess.run([COMPILER, *objects, "-s", "-static", "-o", muster.project / "suite.exe"], check=True)
    tests = {"passes": "pass", "fails": "fail", "dies": "crash", "hangs": "hang", "last, one": "pass"}
    muster.write("suite.exe.script", "".join(f"\n{name}\t{behaviour}" for name, behaviour in tests.items()))
    result = mixed.run("suite.exe", "--files", "suite.exe.script", "--timeout", "3s").expect(1)
    assert [result.outcomes[name] for name in tests] == ["passed", "failed", "crashed", "timed_out", "passed"]


def test_arguments_arrive_as_they_were_written(muster, mixed):
    words = [
        "",
        "a b",
        'say "hi"',
        "end\\",
        "end \\",
        '\\\\"',
        "tab\there",
        "two\nlines",
        "%PATH%",
        "&|<>^",
        "é日本🙂",
        "*",
    ]
    muster.write("muster.toml", commands(echo=["python", "-c", ECHO, *words]))
    assert json.loads(output_of(mixed.run().expect(0), "echo")) == words


def test_a_batch_files_arguments_stay_text(muster, mixed):
    # Not "%": wine's cmd.exe expands a variable's value again, so it cannot show that those are safe.
    words = ["a b", "a&exit 7", "(x)|y>z", "k=v,w;"]
    muster.write("echo.py", ECHO)
    muster.write("my tools/pass on.cmd", "@python echo.py %*\r\n")
    muster.write(
        "muster.toml", commands(echo=["my tools/pass on.cmd", *words], broken=["my tools/pass on.cmd", "a\nb"])
    )
    result = mixed.run("--files", "echo.py").expect(1)
    assert json.loads(output_of(result, "echo")) == words
    assert "cannot hold a line break" in json.dumps(result.tests["broken"])


def test_lines_for_a_shell(muster, mixed):
    muster.write("check.bat", "@exit /b %1\r\n")
    tests = commands(
        plain="check.bat 0", status="check.bat 4", cmd=["cmd", "/c", 'echo "a b"& exit 5'], sh="echo; exit 1"
    )
    muster.write("muster.toml", tests)
    result = mixed.run("--files", "check.bat").expect(1)
    assert result.outcomes == {"plain": "passed", "status": "failed", "cmd": "failed", "sh": "failed"}
    assert output_of(result, "cmd") == '"a b"\n'
    for name, words in {"status": "status 4", "cmd": "status 5", "sh": "needs sh"}.items():
        assert words in json.dumps(result.tests[name])


def test_set_up_and_clean_up_scripts(muster, mixed, wine):
    muster.write("server.py", "import pathlib, time; pathlib.Path('ready').touch(); time.sleep(600)")
    muster.write("setup.cmd", '@start /b pythonw server.py\r\n@echo COLOUR=green>"%MUSTER_VALUES%"\r\n')
    muster.write("cleanup.cmd", '@echo %COLOUR%>"%MUSTER_ARTIFACTS%\\cleaned.txt"\r\n')
    check = (
        "import os, time\nwhile not os.path.exists('ready'): time.sleep(0.01)\nassert os.environ['COLOUR'] == 'green'"
    )
    plan = '[run]\nsetup = "setup.cmd"\ncleanup = "cleanup.cmd"\ntimeout = "60s"\n'
    muster.write("muster.toml", plan + commands(check=["python", "-c", check]))
    mixed.run("--files", "server.py").expect(0)
    assert next(muster.project.rglob("cleaned.txt")).read_text().strip() == "green"
    assert wine.processes("pythonw.exe") == []


def test_powershell_scripts(muster, lab, windows):
    windows.add_to_path(r"C:\tools\powershell\powershell")
    windows.join(lab)
    muster.write("check.ps1", '[IO.File]::WriteAllText("$env:MUSTER_ARTIFACTS/said.txt", $args[1])\nexit $args[0]\n')
    muster.write("muster.toml", commands(good=["./check.ps1", "0", 'a "b" $c'], bad=["./check.ps1", "3", ""]))
    result = lab.run("--timeout", "100s").expect(1)
    assert result.outcomes == {"good": "passed", "bad": "failed"}
    assert Path(result.tests["good"]["artifacts"][0]).read_text() == 'a "b" $c'


def test_unicode_long_paths_and_links(muster, mixed, windows):
    deep = "/".join(["data", "données 日本🙂", *["a" * 60] * 5, "ü.txt"])
    muster.write(deep, "deep")
    muster.write("data/real/file.txt", "real")
    (muster.project / "data/real/file.txt").chmod(0o444)
    (muster.project / "data/linked").symlink_to("real")
    (muster.project / "data/chained.txt").symlink_to("linked/file.txt")
    reader = "import os, sys; print(*(open(name).read() for name in sys.argv[1:]))"
    names = [deep, "data/linked/file.txt", f"{muster.project}/data/chained.txt"]
    muster.write("muster.toml", commands(read=["python", "-c", reader, *names]))
    stamps = []
    for _ in range(2):
        assert output_of(mixed.run("--files", "data").expect(0), "read") == "deep real real\n"
        stamps.append(next(windows.folder.rglob("ü.txt")).stat().st_ctime_ns)
    assert stamps[0] == stamps[1], "the second run should have kept the file"


@pytest.mark.parametrize(
    ("names", "words"),
    [(["Read.me", "read.me"], "differ only in case"), (["a:b"], 'forbids the name "a:b"'), (["nul.txt"], "forbids")],
)
def test_names_that_windows_cannot_hold_are_refused(muster, mixed, names, words):
    for name in names:
        muster.write(f"data/{name}", name)
    muster.write("muster.toml", commands(nothing=["cmd", "/c", "exit 0"]))
    result = mixed.run("--files", "data")
    assert result.code != 0 and result.count("passed") == 0 and words in result.text


def test_collectors(muster, mixed):
    muster.write("muster.toml", commands(fails=["python", "-c", "open('app.log', 'a').write('oops'); exit(1)"]))
    kinds = ["system-info", "counters", "log:path=app.log", "stacks"]
    result = mixed.run(*(word for kind in kinds for word in ("--collect", kind))).expect(1)
    files = {file.name: file for file in (muster.project / "muster-results").rglob("*")}
    assert "Windows 10" in files["system-info.txt"].read_text()
    assert files["app.log"].read_text() == "oops"
    last = list(csv.DictReader(files["counters.csv"].read_text().splitlines()))[-1]
    assert 0 < float(last["cpu_percent"]) <= 100 and float(last["memory_used_bytes"]) > 0
    assert "the collector stacks failed: it does not work on Windows" in result.text


def test_a_collectors_commands_run_beside_the_test(muster, mixed, wine):
    watcher = ["python", "-uc", "import time; print('watching'); open('ready', 'w'); time.sleep(600)"]
    waiter = "import os, time\nwhile not os.path.exists('ready'): time.sleep(0.01)\nexit(1)"
    plan = f'[run]\ntimeout = "60s"\n[[run.collect]]\nkind = "command"\nrun = {json.dumps(watcher)}\n'
    muster.write("muster.toml", plan + commands(fails=["python", "-c", waiter]))
    mixed.run().expect(1)
    assert "watching" in next(muster.project.rglob("command-run.log")).read_text()
    assert wine.processes("python.exe") == []


def test_the_event_log_is_asked_for_the_tests_time(muster, lab, windows):
    """Wine has no event log, so a stand-in for wevtutil prints what it was asked."""
    windows.write("wevtutil.cmd", f'@python -c "{ECHO}" %*\r\n')
    windows.add_to_path(windows.wine.path_of(windows.project), PYTHON)
    windows.join(lab)
    muster.write("muster.toml", commands(fails=["cmd", "/c", "exit 1"]))
    lab.run("--collect", "system-log:priority=err,unit=Shop").expect(1)
    asked = [json.loads(line) for line in next(muster.project.rglob("system.log")).read_text().splitlines()]
    assert [words[:2] for words in asked] == [["qe", "Application"], ["qe", "System"]]
    query = r"/q:\*\[System\[TimeCreated\[@SystemTime>='[-\d]+T[\d:.]+Z'] and Level<=2 and Provider\[@Name='Shop']]]"
    assert re.fullmatch(query, asked[0][2])


def test_load_is_refused_by_name(muster, mixed, windows):
    text = '[[scenario]]\nname = "s"\nusers = 1\nduration = "1s"\n[[scenario.request]]\nurl = "http://127.0.0.1:9/"\n'
    assert "load_generator!=no" in muster("load", muster.write("a.load.toml", text), "--remote").expect(3).text
    assert "does not run on Windows" in windows("load", windows.write("a.load.toml", text)).expect(2).text


def test_an_agent_restarts_when_asked_and_leaves_on_ctrl_c(muster, mixed, wine):
    for connections in (2, 3):
        muster("agents", "restart", "win").expect(0)
        wait_until(lambda count=connections: mixed.windows_agent.text.count("is connected") == count)
        mixed.wait_for_state("win", "ready")
    assert len(wine.processes("muster.exe")) == 2
    for process in wine.processes("muster.exe"):
        process.send_signal(signal.SIGINT)  # As a console does.
    mixed.windows_agent.finish().expect(0)


def test_a_service(muster, lab, windows, wine):
    data = wine.drive / "ProgramData" / "muster-agent"
    windows("service", "install", "agent", "--name", "served", env={"MUSTER_TOKEN": lab.agent_token}).expect(0)
    lab.wait_for_state("served", "ready")
    assert "running" in windows("service", "status", "agent").expect(0).out
    windows("service", "install", "agent", "--attr", "room=a b").expect(0)
    wait_until(lambda: lab.list_agents()["served"]["attributes"].get("room") == ["a b"])
    muster.write("muster.toml", commands(variables=["cmd", "/c", "set"]))
    variables = output_of(lab.run().expect(0), "variables")
    assert "MUSTER_AGENT=served" in variables and "MUSTER_TOKEN" not in variables
    windows("service", "uninstall", "agent").expect(0)
    assert "not installed" in windows("service", "status", "agent").expect(3).out
    assert wine.processes("muster.exe") == [] and not (data / "service.env").exists()
    assert "is connected" in (data / "service.log").read_text()


def test_an_interactive_agent(lab, windows, wine):
    windows("service", "install", "agent", "--interactive", "--name", "desk", "--join", lab.agent_token).expect(0)
    entry = next((wine.drive / "users").rglob("muster-agent.cmd"))
    windows.program = wine.path_of(entry)
    windows.start()
    lab.wait_for_state("desk", "ready")
    assert lab.list_agents()["desk"]["attributes"]["display"] == ["desktop"]
    for process in wine.processes("muster.exe"):
        process.kill()
    windows.started[-1].finish()
    del windows.program
    windows("service", "uninstall", "agent", "--interactive").expect(0)
    assert not entry.exists()


def test_a_local_run_with_reports_and_history(windows, programs):
    shutil.copy(programs / "suite.exe", windows.project)
    windows.write("suite.script", "A.Passes\tartifact note.txt\nA.Fails\tfail\n")
    result = windows.run("--report", "résultat.trx", "--report", "out/report.html").expect(1)
    assert result.outcomes == {"A.Passes": "passed", "A.Fails": "failed"}
    assert 'outcome="Failed"' in (windows.project / "résultat.trx").read_text()
    assert next(windows.project.rglob("note.txt")).read_text() == "content of note.txt"
    assert "suite.exe" in windows("runs").expect(0).out


def test_a_windows_client_ships_to_both_systems(muster, mixed, windows, programs, scripted_program):
    mixed.add_agent("linux", hide=muster.project)
    windows.env["MUSTER_TOKEN"] = muster.env["MUSTER_TOKEN"]
    for system, program in {"linux": scripted_program, "windows": programs / "suite.exe"}.items():
        windows.write(f"{system}/suite.script", "A.Passes\tartifact note.txt\n")
        shutil.copy(program, windows.project / system)
    result = windows.run("--remote", r"{os}\suite", "--files", r"*\suite.script", "--matrix", "os=linux,windows")
    assert sorted(test["agent"] for test in result.expect(0).report["tests"]) == ["linux", "win"]
    assert len(list(windows.project.rglob("note.txt"))) == 2


def test_a_controller_on_windows_serves_linux(muster, windows):
    lab = Lab(windows)
    muster.env["MUSTER_TOKEN"] = windows.env["MUSTER_TOKEN"]
    lab.muster = muster
    lab.add_agent("linux", hide=muster.project)
    muster.write("check.sh", "#!/bin/sh\n", executable=True)
    muster.write("muster.toml", commands(check=["./check.sh"]))
    assert lab.run().expect(0).outcomes == {"check": "passed"}


PYTEST_SUITE = """
import os, time, pytest
def test_passes(tmp_path): (tmp_path / "é").write_text("")
def test_fails(): print("some output"); assert 1 == 2
def test_skips(): pytest.skip()
def test_dies(): os._exit(0)
def test_hangs(): time.sleep(600)
def test_last(): assert os.name == "nt"
"""


def test_pytest(muster, lab, windows, wine):
    windows.add_to_path(PYTHON)
    # micromamba lays out packages of plain Python as Linux would.
    windows.env["PYTHONPATH"] = PYTHON + r"\lib\python3.12\site-packages"
    windows.join(lab, slots=2)
    muster.write("test_sample.py", PYTEST_SUITE)
    # The desk has another version of Python, which the suite would otherwise ask for.
    result = lab.run("--timeout", "5s", "--require", "python=3.12").expect(1)
    assert list(result.outcomes.values()) == ["passed", "failed", "skipped", "crashed", "timed_out", "passed"]
    assert "some output" in output_of(result, "test_sample.py::test_fails")
    assert result.errors == [] and wine.processes("python.exe") == []


def allow_dotnet(windows, with_sdk=True):
    if with_sdk:
        windows.add_to_path(r"C:\tools\dotnet\dotnet")
    # In wine 8 a .NET thread does not survive its second exception, and the optimising compiler throws some itself.
    windows.env["DOTNET_JITMinOpts"] = "1"


@pytest.mark.parametrize("set_up", dotnet_projects.SET_UPS)
def test_dotnet(muster, lab, windows, set_up):
    allow_dotnet(windows)
    windows.join(lab)
    options = [
        "--filter",
        "FullyQualifiedName~Basics.Passes|FullyQualifiedName~Basics.Fails",
        "--isolate",
        "test",
        "--timeout",
        "20s",
    ]
    result = lab.run(dotnet_projects.install(muster, set_up), *options).expect(1)
    assert result.outcomes == {"Sample.Basics.Passes": "passed", "Sample.Basics.Fails": "failed"}, result.text
    assert "went wrong" in result.text and result.errors == []


WITHOUT_RUNTIMES = shutil.ignore_patterns("Alone*")
PASSES = {f"Sample.Basics.{name}": "passed" for name in ("Passes", "MayFail", "MayCrash", "MayHang")}


@pytest.mark.parametrize("project", ["Classic", "Xunit3", "Alone64"])
def test_a_whole_dotnet_assembly_with_a_crash_and_a_hang(windows, wine, project):
    allow_dotnet(windows, with_sdk=project != "Alone64")
    assembly = dotnet_projects.install_for_windows(windows, project)
    assert windows.run(assembly).expect(0).outcomes == PASSES
    result = windows.run(assembly, "-e", "FAULT=crash").expect(1)
    assert result.outcomes == {**PASSES, "Sample.Basics.MayCrash": "crashed"}, result.text
    result = windows.run(assembly, "-e", "FAULT=hang", "--filter", "Name=MayHang", "--timeout", "3s").expect(1)
    assert result.outcomes == {"Sample.Basics.MayHang": "timed_out"}, result.text
    assert wine.processes("dotnet.exe") == wine.processes(f"{project}.exe") == []


def test_a_32_bit_dotnet_program(tmp_path):
    with closing(Wine(tmp_path, with_32_bits=True)) as wine, closing(WindowsUser(wine, "user")) as windows:
        assembly = dotnet_projects.install_for_windows(windows, "Alone32")
        result = windows.run(assembly, "-e", "FAULT=fail").expect(1)
    assert result.outcomes == {**PASSES, "Sample.Basics.MayFail": "failed"} and "in 32 bits" in result.text


def test_a_dotnet_program_for_windows_passes_over_linux(muster, lab, windows):
    assembly = dotnet_projects.install_for_windows(muster, "Alone64")
    assert "built for another system" in muster.run(assembly).expect(3).text
    lab.add_agent("linux", hide=muster.project)
    allow_dotnet(windows, with_sdk=False)
    windows.join(lab)
    result = lab.run(assembly).expect(0)
    assert result.outcomes == PASSES and {test["agent"] for test in result.report["tests"]} == {"win"}


def test_a_dotnet_projects_own_collector(muster, lab, windows):
    allow_dotnet(windows)
    windows.join(lab)
    shutil.copytree(dotnet_projects.for_windows(), muster.project, dirs_exist_ok=True, ignore=WITHOUT_RUNTIMES)
    lab.run("Classic", "--no-build", "--collect", "XPlat Code Coverage;Include=[Library]*").expect(0)
    lines = next(muster.project.rglob("coverage.lcov")).read_text().splitlines()
    assert {"DA:8,0", "DA:9,1"} <= set(lines)


def test_net_framework_gets_vstests_x86_host(muster, lab, windows):
    """Wine has no .NET Framework, so the host can only fail to start."""
    allow_dotnet(windows)
    windows.env["WINEDEBUG"] = "-all,trace+process"
    agent = windows.join(lab)
    assert lab.list_agents()["win"]["attributes"]["dotnet_framework"] == ["windows"]
    assert lab.run(dotnet_projects.install_kind(muster, "Store", "net472")).expect(1).tests == {}
    assert "testhost.net472.x86.exe" in agent.text


def test_msbuild_reads_a_project(windows):
    allow_dotnet(windows)
    shutil.copytree(dotnet_projects.for_windows(), windows.project, dirs_exist_ok=True, ignore=WITHOUT_RUNTIMES)
    restored = json.loads((windows.project / "Classic" / "obj" / "project.assets.json").read_text())
    (windows.folder / "packages").symlink_to(restored["project"]["restore"]["packagesPath"])
    windows.env["NuGetPackageRoot"] = windows.wine.path_of(windows.folder / "packages") + "\\"
    result = windows.run("Classic", "--no-build", "-p:VSTestTestCaseFilter=Name=Passes").expect(0)
    assert result.outcomes == {"Sample.Basics.Passes": "passed"}

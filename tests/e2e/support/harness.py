"""Drives the real `muster` program: commands, controllers and agents."""

import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import psutil
import pytest

ROOT = Path(__file__).resolve().parents[3]
FIXTURES = ROOT / "tests" / "fixtures"
CORPUS = ROOT.parent / "shared" / "corpus"
PROGRAM = Path(os.environ.get("MUSTER_PROGRAM", ROOT / "build" / "release" / "muster"))
TOOLS = Path(os.environ.get("MUSTER_TOOLS", Path.home() / ".cache" / "muster-tools"))
PATIENCE_S = 120


def need(available, how_to_get):
    """Skips a test whose tool is missing. In CI every tool must be there."""
    if not available:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(how_to_get)


def wait_until(condition, patience_s=PATIENCE_S):
    deadline = time.monotonic() + patience_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return value


def lines_of(path):
    return path.read_text().splitlines() if path.exists() else []


def is_alive(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def compile_cpp(source, output, *flags):
    """Compiles and links in two steps, so that ccache can keep the slow one."""
    output.parent.mkdir(parents=True, exist_ok=True)
    for_linking = [flag for flag in flags if flag.startswith(("-l", "-L", "-Wl", "-shared"))]
    for_compiling = [flag for flag in flags if flag not in for_linking]
    compiled = output.with_name(output.name + ".o")
    command = ["ccache", "g++", "-std=c++17", *for_compiling, "-c", source.name, "-o", compiled]
    subprocess.run(command, cwd=source.parent, check=True)
    subprocess.run(["g++", compiled, "-o", output, *for_linking, "-pthread"], check=True)
    compiled.unlink()
    return output


class Result:
    """What a finished command did. `tests` maps each name in its JSON report to its entry."""

    def __init__(self, code, out, err, report_file=None):
        self.code, self.out, self.err = code, out, err
        self.text = out + err
        assert "Sanitizer" not in err and "runtime error:" not in err, err
        self.report = json.loads(report_file.read_text()) if report_file and report_file.exists() else None
        entries = self.report["tests"] if self.report else []
        self.tests = {test["name"]: test for test in entries}
        self.outcomes = {test["name"]: test["outcome"] for test in entries}
        self.errors = self.report["errors"] if self.report else []

    def count(self, outcome):
        return sum(test["outcome"] == outcome for test in self.report["tests"])

    def expect(self, code):
        assert self.code == code, self.text[-6000:]
        return self


class Running:
    """A command in the background, with its output in files."""

    def __init__(self, command, stem, report_file=None, **options):
        self.out_file, self.err_file = stem.with_suffix(".out"), stem.with_suffix(".err")
        self.report_file = report_file
        with self.out_file.open("wb") as out, self.err_file.open("wb") as err:
            self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=out, stderr=err, **options)

    @property
    def text(self):
        return self.out_file.read_text(errors="replace") + self.err_file.read_text(errors="replace")

    def wait_for_text(self, text):
        wait_until(lambda: text in self.text or self.process.poll() is not None)
        assert text in self.text, self.text

    def finish(self, patience_s=PATIENCE_S):
        code = self.process.wait(patience_s)
        return Result(code, self.out_file.read_text(), self.err_file.read_text(), self.report_file)

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(signal.SIGCONT)
        self.process.send_signal(how)
        return self.finish()


class Muster:
    """One user's `muster`, with a home of its own and an empty project folder to work in."""

    def __init__(self, folder):
        self.folder = folder
        self.project = folder / "project"
        self.project.mkdir(parents=True)
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(("MUSTER_", "PYTEST_"))}
        self.env["MUSTER_HOME"] = str(folder / "home")
        self.started = []
        self.new_database = lambda: None  # With pytest's --postgresql, labs store their runs there.
        self.prefix = []  # What every command runs behind.

    def start(self, *arguments, cwd=None, env=None, prefix=(), report_file=None):
        command = [*self.prefix, *prefix, PROGRAM, *map(str, arguments)]
        stem = self.folder / f"command-{len(self.started)}"
        environment = {name: str(value) for name, value in {**self.env, **(env or {})}.items() if value is not None}
        self.started.append(Running(command, stem, report_file, cwd=cwd or self.project, env=environment))
        return self.started[-1]

    def __call__(self, *arguments, **options):
        return self.start(*arguments, **options).finish()

    def start_run(self, *arguments, command=("run",), **options):
        report_file = self.folder / f"report-{len(self.started)}.json"
        return self.start(*command, "--report", report_file, *arguments, report_file=report_file, **options)

    def run(self, *arguments, patience_s=PATIENCE_S, **options):
        return self.start_run(*arguments, **options).finish(patience_s)

    def write(self, name, text, executable=False):
        path = self.project / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o755 if executable else 0o644)
        return path

    def close(self):
        for command in reversed(self.started):
            if command.process.poll() is None:
                command.stop()


class Lab:
    """A controller on loopback, to which `muster` is logged in as an administrator."""

    def __init__(self, muster, database=None, settings=None):
        self.muster = muster
        self.database = database or muster.new_database()
        self.data = muster.folder / "controller"
        self.agents = {}
        self.address = "127.0.0.1:0"
        if settings:
            self.data.mkdir(mode=0o700)
            (self.data / "controller.toml").write_text(settings)
        self.start_controller()
        self.agent_token = self.token("agent")
        muster.env["MUSTER_TOKEN"] = self.token("admin")

    def start_controller(self):
        store = {"MUSTER_DATABASE": self.database.url} if self.database else {}
        self.controller = self.muster.start("controller", "--data", self.data, "--listen", self.address, env=store)
        self.controller.wait_for_text("listening on")
        self.address = self.controller.text.split("listening on ")[1].split()[0]

    def token(self, role, *options):
        return self.muster("token", "create", "--role", role, "--data", self.data, *options).expect(0).out.strip()

    def list_agents(self):
        return {agent["name"]: agent for agent in json.loads(self.muster("agents", "list", "--json").expect(0).out)}

    def wait_for_state(self, name, *states):
        wait_until(lambda: self.list_agents().get(name, {}).get("state") in states)

    def start_agent(self, name, *options, slots=1, env=None, hide=None):
        """With `hide`, the agent sees an empty folder there, as if it were on another machine."""
        prefix = []
        if hide:
            prefix = [
                "unshare",
                "--map-root-user",
                "--mount",
                "sh",
                "-c",
                'mount -t tmpfs none "$0" && exec "$@"',
                hide,
            ]
            need(shutil.which("unshare"), "install util-linux")
        arguments = [
            "agent",
            "--data",
            self.muster.folder / f"agent-{name}",
            "--name",
            name,
            "--slots",
            slots,
            *options,
        ]
        environment = {"MUSTER_TOKEN": self.agent_token, **(env or {})}
        self.agents[name] = self.muster.start(*arguments, cwd=self.muster.folder, env=environment, prefix=prefix)
        return self.agents[name]

    def add_agent(self, name, *options, **more):
        agent = self.start_agent(name, *options, **more)
        agent.wait_for_text("is connected")
        self.wait_for_state(name, "ready", "running", "offline")
        return agent

    def add_agents(self, count, **options):
        names = [f"agent-{number}" for number in range(len(self.agents) + 1, len(self.agents) + count + 1)]
        for name in names:
            self.start_agent(name, **options)
        for name in names:
            self.agents[name].wait_for_text("is connected")
            self.wait_for_state(name, "ready", "running")

    def start_run(self, *arguments, **options):
        return self.muster.start_run("--remote", *arguments, **options)

    def run(self, *arguments, **options):
        return self.muster.run("--remote", *arguments, **options)


class Place:
    """Runs tests on some slots: of this machine, or of one-slot agents that cannot see the project's folder."""

    def __init__(self, muster, remote):
        self.muster = muster
        self.lab = Lab(muster) if remote else None
        self.flags = ["--remote"] if remote else []

    def options(self, slots):
        if not self.lab:
            return ["-j", slots]
        assert slots >= len(self.lab.agents), "a test cannot take slots away"
        self.lab.add_agents(slots - len(self.lab.agents), hide=self.muster.project)
        return self.flags

    def start_run(self, *arguments, slots=2, **options):
        return self.muster.start_run(*self.options(slots), *arguments, **options)

    def run(self, *arguments, slots=2, **options):
        return self.muster.run(*self.options(slots), *arguments, **options)

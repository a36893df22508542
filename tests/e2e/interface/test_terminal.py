"""What users read in the terminal, compared with the files in snapshots/. `scripts/update-snapshots` rewrites those."""

import os
import re
import shlex
import socket
from pathlib import Path

import pytest
from harness import ROOT

SNAPSHOTS = Path(__file__).parent / "snapshots"
DURATION = re.compile(r"\b\d+(?:\.\d+)? ?(?:ms|s|us|µs)\b")


def compare(path, text):
    if os.environ.get("MUSTER_UPDATE_SNAPSHOTS"):
        path.write_text(text)
    assert text == path.read_text(), "if the change is meant, run scripts/update-snapshots"


class Transcript:
    """Commands with what they printed, less whatever differs between machines and runs."""

    def __init__(self, muster):
        self.muster = muster
        self.text = ""

    def type(self, line, mask_cells=None):
        self.add(line, self.muster(*shlex.split(line)), mask_cells)

    def add(self, line, result, mask_cells=None):
        printed = result.out + "".join(f"stderr| {text}\n" for text in result.err.splitlines())
        if mask_cells:
            printed = masked_table(printed, mask_cells)
        if "--help" not in line:
            printed = self.masked(printed)
        self.text += f"$ muster {line}\n{printed}[exit {result.code}]\n\n"

    def masked(self, text):
        text = text.replace(str(self.muster.folder), "<folder>")
        text = re.sub(rf"(?<= on ){re.escape(socket.gethostname())}\b", "<host>", text)
        text = re.sub(r"127\.0\.0\.1:\d+", "<address>", text)
        text = re.sub(r"(?<=\.cpp:)\d+", "<line>", text)
        # The padding before a duration depends on its length.
        text = re.sub(rf"(?<=\[) *{DURATION.pattern}| +(?= {DURATION.pattern})", lambda found: found[0].strip(), text)
        return DURATION.sub("<time>", text)

    def check(self, name):
        compare(SNAPSHOTS / f"{name}.txt", self.text.removesuffix("\n"))


def masked_table(text, headings):
    """Replaces the cells of some columns, and aligns the table again."""
    lines = text.splitlines()
    starts = [found.start() for found in re.finditer(r"\S+(?: \S+)*", lines[0])]
    rows = [[line[start:end].strip() for start, end in zip(starts, [*starts[1:], None], strict=True)] for line in lines]
    for row in rows[1:]:
        for heading in headings:
            row[rows[0].index(heading)] = "<masked>"
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "".join("  ".join(map(str.ljust, row, widths)).rstrip() + "\n" for row in rows)


@pytest.fixture
def terminal(muster):
    """As at a desk: a CI service's variables would add annotations."""
    muster.env = {
        name: value for name, value in muster.env.items() if name in ("PATH", "HOME", "MUSTER_HOME") or "SAN_" in name
    }
    return Transcript(muster)


def write_plan(muster, **scripts):
    tests = (f'[[test]]\nname = "{name}"\ncommand = ["sh", "-c", "{script}"]\n' for name, script in scripts.items())
    muster.write("muster.toml", "\n".join(tests))


def test_a_passing_run_and_the_list_of_runs(muster, terminal):
    write_plan(muster, adds="true", removes="true")
    terminal.type("runs")
    terminal.type("list")
    terminal.type("run -j 1 --project shop")
    terminal.type("runs", mask_cells=["STARTED (UTC)", "TOOK", "USER"])
    terminal.check("passing_run")


def test_a_failing_run_with_retries(muster, terminal):
    write_plan(muster, fails="echo expected 3, got 4; exit 1")
    terminal.type("run -j 1 --retries 1")
    terminal.type("runs show")
    write_plan(muster, wobbles="test -e tried || { touch tried; echo not ready; exit 1; }")
    terminal.type("run -j 1 --retries 1")
    terminal.check("failing_run")


def test_a_skipped_and_a_timed_out_test(muster, scripted, terminal):
    scripted({"Cart.Ships": "skip no carrier"})
    terminal.type("run -j 1 suite")
    write_plan(muster, hangs="exec sleep 600")
    terminal.type("run -j 1 --timeout 200ms")
    terminal.check("skipped_and_timed_out")


def test_agents_and_an_incomplete_remote_run(muster, terminal, lab):
    terminal.type("agents")
    lab.add_agent("bench-1", slots=2)
    terminal.type("agents", mask_cells=["ATTRIBUTES"])
    muster.write("muster.toml", '[[test]]\nname = "renders"\ncommand = ["true"]\nrequire = ["gpu=yes"]\n')
    terminal.type("run --remote")
    terminal.check("lab")


def test_help(terminal):
    for command in ["", "run ", "load ", "runs "]:
        terminal.type(command + "--help")
    terminal.check("help")


def test_common_errors(muster, terminal):
    for line in ["rn", "run", "run missing", "run --fliter A", "run -j 0", "run --remote", "runs show 7"]:
        terminal.type(line)
    for line in ["runs export --report out.xml", "runs --json cancel 1", "agents --remote", "runs -- extra"]:
        terminal.type(line)
    write_plan(muster, adds="true")
    for line in ["run --filter Name=absent", "run --filter '(Name=a'", "run --report out.pdf", "run --collect vidoe"]:
        terminal.type(line)
    for setting in ["retrys = 1", "minimum_tests = 1", 'environment_only = ["width"]', 'controller = "lab"']:
        muster.write("muster.toml", f"[run]\n{setting}\n")
        terminal.type("run")
    terminal.check("errors")


def test_the_command_reference_is_current(muster):
    compare(ROOT / "docs" / "commands.md", muster("reference").expect(0).out)

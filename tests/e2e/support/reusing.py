"""What the tests of `--changed` share."""

import json

from pytest_projects import use_pytest


def use_own_pytest(muster, version):
    """The project lies in this pytest's temporary folder, which so counts as an input. That one needs another."""
    use_pytest(muster, version)
    (muster.folder / "temporary").mkdir()
    muster.env["TMPDIR"] = str(muster.folder / "temporary")


def ran(result):
    """The names of the tests that were executed."""
    return {name for name, test in result.tests.items() if test["attempts"] and "reused_from" not in test}


def failed(result):
    return {name for name, outcome in result.outcomes.items() if outcome not in ("passed", "skipped")}


def plan(muster, tests, more=""):
    """Writes a [[test]] for each name and its line of shell."""
    entries = (f"[[test]]\nname = {json.dumps(name)}\ncommand = {json.dumps(line)}\n" for name, line in tests.items())
    muster.write("muster.toml", more + "\n" + "\n".join(entries))


def reasons(muster, *arguments, **options):
    """Why each test would run."""
    listed = muster("list", "--changed", "--why", *arguments, **options).expect(0)
    return dict(line.split(": ", 1) for line in listed.out.splitlines())


def edit(path, old, new):
    text = path.read_text()
    assert old in text, f"{path} does not have {old}"
    path.write_text(text.replace(old, new, 1))

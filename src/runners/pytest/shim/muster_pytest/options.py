"""pytest's options that make no sense while Muster hands out the tests."""

from __future__ import annotations

import pytest

# These run no test, or never end.
REFUSED = {
    "collectonly": "--collect-only (use `muster list`)",
    "setuponly": "--setup-only",
    "setupplan": "--setup-plan",
    "looponfail": "--looponfail",
}

DEBUGGING = {"usepdb": "--pdb", "trace": "--trace"}

# These read or change the project's own folder, of which an agent has only a copy.
REFUSED_ON_AGENTS = {
    "lf": "--last-failed (use `muster runs rerun last --failed`)",
    "update_snapshots": "--snapshot-update (run it without --remote)",
}

# Each of these would stop only one worker.
REPLACED = {
    "maxfail": ("-x or --maxfail", "--fail-fast"),
    "stepwise": ("--stepwise", "--fail-fast"),
}

# Each of these would hold one agent's share of the run, and stay on that agent.
REPLACED_ON_AGENTS = {
    "xmlpath": ("--junitxml", "--report FILE.xml"),
    "htmlpath": ("--html", "--report FILE.html"),
    "json_report": ("--json-report", "--report FILE.json"),
    "report_log": ("--report-log", "--report FILE.json"),
}

# Each of these writes or judges what only a process that has run the whole session knows.
WHOLE_SESSION = (
    *(f"benchmark_{name}" for name in ("compare_fail", "compare", "json", "save", "autosave", "histogram", "only")),
    "inline_snapshot",
)
HARMLESS_TO_INLINE_SNAPSHOTS = ("disable", "report", "short-report")


def keep_to_plain_pytest(config: pytest.Config, role: str) -> None:
    """Raises UsageError unless one process runs all the tests."""
    for name in WHOLE_SESSION:
        value = config.getoption(name, None)
        if role == "sole" or not value or (name == "inline_snapshot" and value in HARMLESS_TO_INLINE_SNAPSHOTS):
            continue
        if role == "lead":
            spelling = "--" + name.replace("_", "-")
            raise pytest.UsageError(f"Muster cannot run pytest with {spelling}, except on this machine with -j1")
        # A retry must not replace the session's results with its own.
        setattr(config.option, name, None)


def is_debugging(config: pytest.Config) -> bool:
    return any(config.getoption(name, None) for name in DEBUGGING)


def take_over(config: pytest.Config, on_agent: bool, has_console: bool) -> list[str]:
    """Switches off what Muster does itself, and returns what to tell the user. Raises UsageError for the impossible."""
    refused = dict(REFUSED)
    if on_agent:
        refused.update({name: f"{spelling} on an agent" for name, spelling in REFUSED_ON_AGENTS.items()})
    if not has_console:
        refused.update({name: f"{spelling}, except on this machine with -j1" for name, spelling in DEBUGGING.items()})
    for name, spelling in refused.items():
        if config.getoption(name, None):
            raise pytest.UsageError(f"Muster cannot run pytest with {spelling}")
    if config.getoption("dist", None) == "each":
        raise pytest.UsageError("Muster cannot run pytest with --dist=each (use `--matrix`)")

    notes = []
    for name, (spelling, replacement) in {**REPLACED, **(REPLACED_ON_AGENTS if on_agent else {})}.items():
        if config.getoption(name, None):
            setattr(config.option, name, None)
            notes.append(f"pytest's {spelling} is not used; Muster has {replacement} for that")
    if hasattr(config.option, "numprocesses"):
        if config.option.numprocesses:
            notes.append("xdist's -n is not used; Muster runs a worker in each slot")
        vars(config.option).update(numprocesses=None, dist="no", distload=False, tx=[])
    return notes

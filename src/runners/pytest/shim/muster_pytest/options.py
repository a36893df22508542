"""pytest's options that make no sense while Muster hands out the tests."""

from __future__ import annotations

import pytest

# These run no test, wait for a keyboard, or choose tests by a record that workers do not keep.
REFUSED = {
    "collectonly": "--collect-only (use `muster list`)",
    "setuponly": "--setup-only",
    "setupplan": "--setup-plan",
    "usepdb": "--pdb",
    "trace": "--trace",
    "looponfail": "--looponfail",
    "lf": "--last-failed (use `muster runs rerun last --failed`)",
}

# Each of these would see only one worker's share of the run.
REPLACED = {
    "maxfail": ("-x or --maxfail", "--fail-fast"),
    "stepwise": ("--stepwise", "--fail-fast"),
    "xmlpath": ("--junitxml", "--report FILE.xml"),
    "htmlpath": ("--html", "--report FILE.html"),
    "json_report": ("--json-report", "--report FILE.json"),
    "report_log": ("--report-log", "--report FILE.json"),
}


def take_over(config: pytest.Config) -> list[str]:
    """Switches off what Muster does itself, and returns what to tell the user. Raises UsageError for the impossible."""
    for name, spelling in REFUSED.items():
        if config.getoption(name, None):
            raise pytest.UsageError(f"Muster cannot run pytest with {spelling}")
    if config.getoption("dist", None) == "each":
        raise pytest.UsageError("Muster cannot run pytest with --dist=each (use `--matrix`)")

    notes = []
    for name, (spelling, replacement) in REPLACED.items():
        if config.getoption(name, None):
            setattr(config.option, name, None)
            notes.append(f"pytest's {spelling} is not used; Muster has {replacement} for that")
    if hasattr(config.option, "numprocesses"):
        if config.option.numprocesses:
            notes.append("xdist's -n is not used; Muster runs a worker in each slot")
        vars(config.option).update(numprocesses=None, dist="no", distload=False, tx=[])
    return notes

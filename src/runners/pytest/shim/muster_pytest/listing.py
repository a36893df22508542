"""Tells the agent what pytest collected."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import pytest

from . import benchmarks, snapshots
from .channel import Channel


def skip_reason(report: pytest.CollectReport | pytest.TestReport) -> str:
    if hasattr(report, "wasxfail"):
        return f"expected to fail: {report.wasxfail}" if report.wasxfail else "expected to fail"
    reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longreprtext
    return reason.replace("Skipped: ", "", 1)


def queue_collector(channel: Channel, report: pytest.CollectReport) -> None:
    """A module that was skipped or could not be imported has no tests, and appears only here."""
    if report.skipped:
        channel.queue("skipped", report.nodeid, skip_reason(report))
    elif report.failed:
        sections = [f"--- {title} ---\n{text}" for title, text in report.sections]
        channel.queue("broken", report.nodeid, "\n".join([report.longreprtext, *sections]))


def queue_empty_paths(channel: Channel, config: pytest.Config, fruitful: set[Path]) -> None:
    """Among several named paths, pytest passes over one that gives nothing."""
    named = config.getoption("file_or_dir") or []
    if len(named) < 2 or config.getoption("pyargs") or config.getoption("lf", None):
        return
    covered = {place for path in fruitful for place in (path.resolve(), *path.parents, *path.resolve().parents)}
    for argument in named:
        if (config.invocation_params.dir / argument.partition("::")[0]).resolve() not in covered:
            channel.queue("empty", argument)


def queue_tests(channel: Channel, session: pytest.Session, distribution: str) -> None:
    items = session.items
    snapshot_folders, measured = snapshots.folders(session), benchmarks.among(session.config, items)
    marked = [(item, item.nodeid.partition("::")[0], list(item.iter_markers())) for item in items]
    # These marks can name any test as a predecessor, marked or not, so their whole files go with them.
    ordered_files = {file for _, file, marks in marked if any(mark.name in ("order", "depends") for mark in marks)}
    dependencies = (mark for _, _, marks in marked for mark in marks if mark.name == "dependency")
    across_files = any(mark.kwargs.get("scope") in ("package", "session") for mark in dependencies)
    for item, file, marks in marked:
        scope = item.parent.nodeid if isinstance(item.parent, pytest.Class) else file
        ties = list(_ties(marks, file, scope, across_files))
        if distribution in ("loadfile", "loadscope"):
            ties.append(file if distribution == "loadfile" else scope)
        if file in ordered_files:
            ties.append("in order: files")
        if snapshot_folders and item.path.parent in snapshot_folders:
            ties.append(f"snapshots {file.rpartition('/')[0]}")
        if item in measured:
            ties.append("benchmarks")
        channel.queue("test", item.nodeid, scope, " ".join(dict.fromkeys(mark.name for mark in marks)), *ties)


def _ties(marks: list[pytest.Mark], file: str, scope: str, across_files: bool) -> Iterator[str]:
    """A key for each mark by which a test shares a process with others. "in order" says that it builds on them."""
    for mark in marks:
        if mark.name == "xdist_group":
            yield f"xdist_group {mark.args[0] if mark.args else mark.kwargs.get('name', 'default')}"
        elif mark.name == "incremental":
            yield f"in order: {scope}"
        elif mark.name == "dependency":
            yield "in order: dependency" if across_files else f"in order: dependency {file}"

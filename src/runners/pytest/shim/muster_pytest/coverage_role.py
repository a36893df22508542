"""Divides pytest-cov's work as xdist does: workers save their data, and the lead combines it and reports.

In a remote run each agent's lead only saves its sum, and one more lead then reports on them all.
"""

from __future__ import annotations

import contextlib
import os
import platform
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

# Stands for the folder of the shipped files, which each agent has in another place.
WORKSPACE = "<workspace>"


def plugin_of(config: pytest.Config) -> Any:
    return config.pluginmanager.getplugin("_cov")


def _measuring(config: pytest.Config) -> Any:
    plugin = plugin_of(config)
    return plugin if plugin and plugin.cov_controller and not plugin.options.no_cov else None


def worker_input(config: pytest.Config) -> dict[str, Any]:
    plugin = _measuring(config)
    if not plugin:
        return {}
    return {"cov_master_host": platform.node(), "cov_master_topdir": plugin.cov_controller.topdir}


def keep_earlier_data(early_config: pytest.Config) -> None:
    """A worker that starts late must not erase what others have saved."""
    early_config.known_args_namespace.cov_append = True


def save_without_combining(config: pytest.Config) -> None:
    plugin = _measuring(config)
    if not plugin:
        return
    plugin.pid = os.getpid()
    controller = plugin.cov_controller

    def save_only() -> None:
        controller.cov.stop()
        controller.cov.save()

    controller.finish = save_only


def skip_report(config: pytest.Config, keep_data: bool) -> None:
    plugin = _measuring(config)
    if not plugin:
        return
    plugin.options.cov_report, plugin.options.cov_fail_under = {}, None
    plugin.cov_controller.finish = plugin.cov_controller.cov.stop
    if keep_data:
        save_without_combining(config)


def _copy_data(source: str | Path, copy: str | Path, rename: Callable[[str], str]) -> None:
    """coverage.py's own way to map paths differs among its versions, while this table has been the same since 5.0."""
    import sqlite3

    shutil.copyfile(source, copy)
    with contextlib.closing(sqlite3.connect(copy)) as data, data:
        files = data.execute("SELECT id, path FROM file").fetchall()
        data.executemany("UPDATE file SET path = ? WHERE id = ?", [(rename(path), key) for key, path in files])


def _data_file(plugin: Any) -> Path:
    return Path(plugin.cov_controller.topdir, plugin.cov_controller.cov.config.data_file)


def save_for_combining(config: pytest.Config, workspace: str, file: Path) -> None:
    """At the session's end, leaves this agent's data in `file`, in place of a report and a verdict."""
    plugin = _measuring(config)
    if not plugin:
        return
    plugin.options.cov_report, plugin.options.cov_fail_under = {}, None
    finish = plugin.cov_controller.finish
    top = os.path.join(os.path.realpath(workspace), "")

    def for_any_agent(path: str) -> str:
        return WORKSPACE + path[len(top) :].replace(os.sep, "/") if workspace and path.startswith(top) else path

    def finish_and_save() -> None:
        finish()
        file.parent.mkdir(parents=True, exist_ok=True)
        if _data_file(plugin).exists():
            _copy_data(_data_file(plugin), file, for_any_agent)
        else:
            file.touch()  # Nothing was measured, and that too must be judged.

    plugin.cov_controller.finish = finish_and_save


def take_in(config: pytest.Config, workspace: str, files: list[str]) -> None:
    """Puts the agents' data where pytest-cov looks for its workers'."""
    plugin = _measuring(config)
    if not plugin:
        raise pytest.UsageError("other agents have measured coverage, but pytest-cov is not at work on this one")

    def for_this_agent(path: str) -> str:
        return os.path.realpath(Path(workspace, path[len(WORKSPACE) :])) if path.startswith(WORKSPACE) else path

    _data_file(plugin).parent.mkdir(parents=True, exist_ok=True)
    for number, file in enumerate(filter(os.path.getsize, files)):
        _copy_data(file, f"{_data_file(plugin)}.agent{number}", for_this_agent)


def send_files_back(config: pytest.Config) -> None:
    """The data and the reports would otherwise stay on the agent."""
    plugin = _measuring(config)
    if not plugin:
        return
    artifacts = Path(os.environ["MUSTER_ARTIFACTS"])
    settings = plugin.cov_controller.cov.config
    if Path(settings.data_file).exists():
        shutil.copyfile(settings.data_file, artifacts / "coverage.data")
    asked = plugin.options.cov_report
    for kind, given in asked.items() if isinstance(asked, dict) else ():
        written = (
            None
            if kind.startswith("term")
            else given or getattr(settings, f"{kind}_{'dir' if kind == 'html' else 'output'}", None)
        )
        if written and Path(written).exists():
            (shutil.copytree if Path(written).is_dir() else shutil.copyfile)(written, artifacts / Path(written).name)


def shortfall(config: pytest.Config) -> str | None:
    """Says so if the total is too low."""
    plugin = _measuring(config)
    least, total = (plugin.options.cov_fail_under, plugin.cov_total) if plugin else (None, None)
    if not least or total is None:
        return None

    from coverage.results import should_fail_under

    precision = getattr(plugin.options, "cov_precision", None)
    # pytest-cov began to round the total when it gained this option.
    if total >= least if precision is None else not should_fail_under(total, least, precision):
        return None
    return f"coverage is {total:.2f}%, below the required {least}%"

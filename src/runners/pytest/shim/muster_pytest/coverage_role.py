"""Divides pytest-cov's work as xdist does: workers save their data, and the lead combines it and reports."""

from __future__ import annotations

import os
import platform
import shutil
from pathlib import Path
from typing import Any

import pytest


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


def is_measured(config: pytest.Config) -> bool:
    return bool(_measuring(config))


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

"""Divides pytest-cov's work as xdist does: workers save their data, and the lead combines it and reports."""

from __future__ import annotations

import os
import platform
import shutil
from pathlib import Path
from typing import Any

import pytest

from .channel import Channel


def plugin_of(config: pytest.Config) -> Any:
    return config.pluginmanager.getplugin("_cov")


def _measuring(config: pytest.Config) -> Any:
    plugin = plugin_of(config)
    return plugin if plugin and plugin.cov_controller and not plugin._disabled else None


def worker_input(config: pytest.Config) -> dict[str, Any]:
    plugin = _measuring(config)
    if not plugin:
        return {}
    return {"cov_master_host": platform.node(), "cov_master_topdir": plugin.cov_controller.topdir}


def keep_earlier_data(early_config: pytest.Config) -> None:
    """A worker that starts late must not erase what others have saved."""
    early_config.known_args_namespace.cov_append = True


def continue_after_fork(config: pytest.Config) -> None:
    plugin = _measuring(config)
    if not plugin:
        return
    plugin.pid = os.getpid()
    controller = plugin.cov_controller

    def save_only() -> None:
        controller.cov.stop()
        controller.cov.save()

    controller.finish = save_only


def skip_report(config: pytest.Config) -> None:
    """Nothing was run here, so there is nothing to judge."""
    plugin = _measuring(config)
    if plugin:
        plugin._should_report = lambda: False
        plugin.cov_controller.finish = plugin.cov_controller.cov.stop


def send_report(config: pytest.Config, channel: Channel, on_agent: bool) -> bool:
    """Returns whether the total was too low."""
    plugin = _measuring(config)
    if not plugin:
        return False
    data = Path(plugin.cov_controller.cov.config.data_file)
    if on_agent and data.exists():
        shutil.copyfile(data, Path(os.environ["MUSTER_ARTIFACTS"], f"coverage.{os.urandom(4).hex()}"))
    report = plugin.cov_report.getvalue().strip()
    if report:
        channel.send("note", f"coverage of the tests that ran on this agent\n{report}" if on_agent else report)

    from coverage.results import should_fail_under

    least, total = plugin.options.cov_fail_under, plugin.cov_total
    precision = getattr(plugin.options, "cov_precision", None)
    if not least or total is None:
        return False
    # pytest-cov began to round the total when it gained this option.
    if total >= least if precision is None else not should_fail_under(total, least, precision):
        return False
    advice = (
        "Each agent measures only its own tests. Pass `-- --cov-fail-under=0`, and check the total after "
        "`coverage combine` on the run's artifacts."
    )
    channel.send("error", f"coverage is {total:.2f}%, below the required {least}%", advice if on_agent else "")
    return True

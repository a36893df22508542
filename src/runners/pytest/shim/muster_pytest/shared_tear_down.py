"""Ends the classes, modules and packages that a worker has left.

pytest does that within the last test's own tear-down, since it knows the next test. A worker learns of that too late,
so this gives hooks their second chance to find fault.
"""

from __future__ import annotations

import contextlib
import dis
import logging
import sys
import warnings
from collections.abc import Iterator
from typing import Any

import pytest

from .channel import Channel
from .origins import is_project_hook, is_wrapper

# pytest's own plugins that end fixtures, and that catch what finalizers and threads raise meanwhile.
_TEARING_DOWN = {"runner", "unraisableexception", "threadexception"}


def _warning_filters_of(item: pytest.Item) -> contextlib.AbstractContextManager[None]:
    catch = getattr(sys.modules.get("_pytest.warnings"), "catch_warnings_for_item", None)
    return catch(config=item.config, ihook=item.ihook, when="runtest", item=item) if catch else contextlib.nullcontext()


@contextlib.contextmanager
def _strict_logging(config: pytest.Config) -> Iterator[None]:
    """pytest's handler raises for a message that cannot be formatted."""
    handler = getattr(config.pluginmanager.getplugin("logging-plugin"), "report_handler", logging.NullHandler())
    logging.getLogger().addHandler(handler)
    try:
        yield
    finally:
        logging.getLogger().removeHandler(handler)


def _looks_ahead(hook: Any) -> bool:
    """Whether it is a hook of the project's that reads `nextitem`."""
    if not is_project_hook(hook):
        return False
    names = (step.argval for step in dis.get_instructions(hook.function.__code__) if "LOAD" in step.opname)
    return any(name == "nextitem" or (isinstance(name, tuple) and "nextitem" in name) for name in names)


class SharedTearDown:
    """A plugin."""

    def __init__(self, session: pytest.Session, channel: Channel) -> None:
        plugins = session.config.pluginmanager
        self._others = [plugin for name, plugin in plugins.list_name_plugin() if plugin and name not in _TEARING_DOWN]
        self._channel = channel
        self._last_to_end = ""
        hooks = session.config.hook.pytest_runtest_teardown.get_hookimpls()
        self._looking_ahead = [hook for hook in hooks if _looks_ahead(hook)]
        self._has_ended_a_fixture = False

    def pytest_fixture_post_finalizer(self, fixturedef: Any) -> None:
        self._has_ended_a_fixture = True
        self._last_to_end = fixturedef.argname if fixturedef.scope != "function" else ""

    @pytest.hookimpl(tryfirst=True)
    def pytest_fixture_setup(self) -> None:
        self._last_to_end = ""

    def test_begins(self) -> None:
        self._last_to_end = ""

    def set_up_failed(self, failure: str) -> None:
        """A shared fixture's last parameter is torn down in the next test's set-up, just before its next is set up."""
        if self._last_to_end:
            self._channel.send("error", f"the shared fixture {self._last_to_end} failed in tear-down", failure)

    def run(self, last: pytest.Item, following: pytest.Item | None, own_has_failed: bool) -> str | None:
        """Returns what went wrong."""
        self._has_ended_a_fixture = False
        with _warning_filters_of(last), _strict_logging(last.config), pytest.MonkeyPatch.context() as patches:
            patches.setenv("PYTEST_CURRENT_TEST", f"{last.nodeid} (teardown)".replace("\0", "(null)"))
            calls = [
                pytest.CallInfo.from_call(lambda: self._tell_hooks(last, following), "teardown"),
                pytest.CallInfo.from_call(lambda: self._tear_down(last, following), "teardown"),
            ]
        for call in calls:
            if call.excinfo and not call.excinfo.errisinstance(pytest.skip.Exception):
                return str(call.excinfo.getrepr(style="short"))
        return self._objection(last, calls[-1]) if self._has_ended_a_fixture and not own_has_failed else None

    def _hooks_to_tell(self, last: pytest.Item) -> list[Any]:
        hooks = last.ihook.pytest_runtest_teardown.get_hookimpls() if self._looking_ahead else []
        return [hook for hook in reversed(hooks) if hook in self._looking_ahead]

    def _tell_hooks(self, last: pytest.Item, following: pytest.Item | None) -> None:
        arguments = {"item": last, "nextitem": following}
        for hook in self._hooks_to_tell(last):
            if not is_wrapper(hook):
                hook.function(*(arguments[name] for name in hook.argnames))

    def _tear_down(self, last: pytest.Item, following: pytest.Item | None) -> None:
        wrapping = {id(hook.plugin) for hook in self._hooks_to_tell(last) if is_wrapper(hook)}
        left_out = [plugin for plugin in self._others if id(plugin) not in wrapping]
        last.config.pluginmanager.subset_hook_caller("pytest_runtest_teardown", left_out)(item=last, nextitem=following)

    def _objection(self, last: pytest.Item, call: pytest.CallInfo[None]) -> str | None:
        """Soft assertions, such as pytest-check's, fail only in the making of a report."""
        # A plugin that has already put the test's records away has nothing to add.
        with contextlib.suppress(Exception), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            report = last.ihook.pytest_runtest_makereport(item=last, call=call)
            return str(report.longreprtext) if report.failed else None
        return None

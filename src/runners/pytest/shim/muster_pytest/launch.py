"""Connects to the agent, checks the interpreter and starts pytest."""

from __future__ import annotations

import atexit
import os
import sys
import threading
from pathlib import Path

from .assignment import Assignment
from .channel import Channel
from .code_cache import CodeCache, cache_imports
from .output import print_to

OLDEST_PYTEST = 7
SECONDS_FOR_THREADS = 5


def main() -> int:
    channel = Channel(os.environ.pop("MUSTER_PYTEST_CHANNEL"))
    atexit.register(channel.close)
    assignment = Assignment.read(channel.receive())
    print_to(assignment.folder)
    observed = os.environ.pop("MUSTER_PYTEST_OBSERVED", None)
    if observed:
        # First, or these imports would list the project's folder, and every new file there would count.
        from .reuse import observer

        observer.begin(Path(observed.rpartition("\n")[0]))
    _set_import_path(assignment.on_agent)
    cache = CodeCache(assignment.cache) if assignment.on_agent or sys.dont_write_bytecode else None
    if cache:
        cache_imports(cache)

    try:
        import pytest
    except ImportError as error:
        channel.send("unable", f"{sys.executable} cannot import pytest: {error}")
        return 1
    if getattr(pytest, "version_tuple", (0,))[0] < OLDEST_PYTEST:
        channel.send(
            "unable", f"{sys.executable} has pytest {pytest.__version__}; Muster needs {OLDEST_PYTEST} or later"
        )
        return 1

    from .lead import Lead
    from .rewrite_cache import cache_rewritten_modules
    from .session import FreshWorker, Session

    if cache:
        cache_rewritten_modules(cache)
    sys.argv[0] = str(Path(pytest.__file__).with_name("__main__.py"))
    plugin: Session
    if observed:
        from .reuse.units import plugin_for

        plugin = plugin_for(channel, assignment, Path(observed.rpartition("\n")[2]))
    else:
        plugin = (FreshWorker if assignment.role == "worker" else Lead)(channel, assignment)
    status = plugin.objection(int(pytest.main(sys.argv[1:], plugins=[plugin])))
    _wait_for_threads(plugin.channel, status)
    if isinstance(plugin, Lead) and plugin.forked:
        from .forking.keeper import leave_fork

        leave_fork(status, plugin.garbage)
    return status


def _wait_for_threads(channel: Channel, status: int) -> None:
    """A thread that a test left running would keep the interpreter alive for ever, though its session has ended."""

    def leave_without_them() -> None:
        channel.send("note", "pytest tests left threads running, which were ended")
        atexit._run_exitfuncs()
        os._exit(status)

    if all(thread.daemon or thread is threading.current_thread() for thread in threading.enumerate()):
        return
    timer = threading.Timer(SECONDS_FOR_THREADS, leave_without_them)
    timer.daemon = True
    timer.start()
    threading._shutdown()  # type: ignore[attr-defined]
    timer.cancel()


def _set_import_path(on_agent: bool) -> None:
    """Puts the current folder where this shim's is, as `python -m pytest` would."""
    here = Path.cwd()
    del sys.path[0]
    # The modules inside a package would hide the standard library's.
    if not (here / "__init__.py").exists() and not getattr(sys.flags, "safe_path", False):
        sys.path.insert(0, str(here))
    # An editable install is not shipped, so this stands in for it.
    if on_agent and (here / "src").is_dir():
        sys.path.append(str(here / "src"))

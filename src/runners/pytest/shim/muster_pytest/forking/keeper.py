"""Forks a worker under a keeper, which reports how it ended and kills whatever it started. Linux only."""

from __future__ import annotations

import atexit
import contextlib
import ctypes
import faulthandler
import io
import itertools
import os
import select
import signal
import sys
import threading
from pathlib import Path
from typing import NoReturn

from ..channel import Channel
from ..garbage import Garbage

PR_SET_PDEATHSIG = 1
PR_SET_CHILD_SUBREAPER = 36
SECONDS_TO_PRINT_STACKS = 0.5
BUFFERED_STREAMS = (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom)

_prctl = ctypes.CDLL(None, use_errno=True).prctl


def fork_worker(keeper_channel: Channel, lead_channel: Channel, worker_channel: Channel) -> bool:
    """Returns true in the worker, and false in the caller."""
    _has_children()  # Reaps the keepers of earlier workers.
    if os.fork():
        keeper_channel.close()
        worker_channel.close()
        return False

    lead_channel.close()
    # Orphans, daemons included, now become the keeper's children and not init's.
    _set_option(PR_SET_CHILD_SUBREAPER, 1)
    worker = os.fork()
    if worker:
        worker_channel.close()
        keeper_channel.adopt()
        _keep(worker, keeper_channel)

    keeper_channel.close()
    worker_channel.adopt()
    _set_option(PR_SET_PDEATHSIG, signal.SIGKILL)
    with contextlib.suppress(AttributeError):  # Older Pythons leave the parent's there.
        threading.main_thread()._set_native_id()  # type: ignore[attr-defined]
    os.setpgid(0, 0)  # A test that signals its process group must not reach the other workers.
    return True


def print_stacks_when_stopped() -> None:
    faulthandler.register(signal.SIGRTMAX, file=os.dup(2), chain=True)


def leave_fork(status: int, garbage: Garbage) -> None:
    """Does all that a program can notice of an exit. Freeing the modules as well would copy every shared page."""
    threading._shutdown()  # type: ignore[attr-defined]
    atexit._run_exitfuncs()
    objects = [*garbage.objects_that_tests_made(), sys.stdout, sys.stderr]
    # There may be a million, which a loop in Python would take long over.
    are_streams = map(issubclass, map(type, objects), itertools.repeat(BUFFERED_STREAMS))
    for stream in itertools.compress(objects, are_streams):
        with contextlib.suppress(OSError, ValueError):
            stream.flush()
    # C's exit, where extensions write their coverage and sanitizers look for leaks.
    ctypes.PyDLL(None).exit(status)


def _set_option(option: int, value: int) -> None:
    unused = ctypes.c_ulong(0)
    if _prctl(option, ctypes.c_ulong(value), unused, unused, unused) != 0:
        raise OSError(ctypes.get_errno(), "prctl failed")


def _keep(worker: int, channel: Channel) -> NoReturn:
    try:
        status = _wait_for(worker, channel)
        code = os.WEXITSTATUS(status) if os.WIFEXITED(status) else 0
        # Other workers may be using a server that this one started.
        spares = status == 0 and _has_children()
        channel.send(
            "exited", code, os.WTERMSIG(status) if os.WIFSIGNALED(status) else 0, int(spares or _kill_children())
        )
        if spares:
            channel.receive()
    finally:
        _kill_children()
        os._exit(0)


def _has_children() -> bool:
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
        return True
    return False


def _wait_for(worker: int, channel: Channel) -> int:
    """Waits for the worker's end, which any word from the agent brings about, as does its going away."""
    woken, wake = os.pipe2(os.O_NONBLOCK)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.set_wakeup_fd(wake)
    waiting = select.poll()
    waiting.register(woken, select.POLLIN)
    waiting.register(channel, select.POLLIN)
    limit_ms = None
    while True:
        child, status = os.waitpid(-1, os.WNOHANG)
        if child == worker:
            return status
        if child:
            continue
        ready = dict(waiting.poll(limit_ms))
        if woken in ready:
            os.read(woken, 4096)
        elif ready:
            os.kill(worker, signal.SIGRTMAX)
            waiting.unregister(channel)
            limit_ms = SECONDS_TO_PRINT_STACKS * 1000
        else:
            os.kill(worker, signal.SIGKILL)


def _kill_children() -> bool:
    """Each death hands the keeper the next generation. Returns whether any process was still alive."""
    leaked = False
    while _has_children():
        leaked = True
        killed = [child for child in _children() if _kill(child)]
        if not killed:
            break  # What is left belongs to another user.
        for child in killed:
            os.waitpid(child, 0)
    return leaked


def _kill(child: int) -> bool:
    try:
        os.kill(child, signal.SIGKILL)
    except PermissionError:
        return False
    return True


def _children() -> list[int]:
    children = []
    for process in Path("/proc").iterdir():
        with contextlib.suppress(OSError, IndexError):
            # The parent follows the name, which may hold anything, and the state.
            if (
                process.name.isdigit()
                and int((process / "stat").read_bytes().rpartition(b")")[2].split()[1]) == os.getpid()
            ):
                children.append(int(process.name))
    return children

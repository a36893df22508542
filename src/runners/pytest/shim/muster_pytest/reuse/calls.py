"""Remarks the first call of each of the project's functions."""

from __future__ import annotations

import sys
import threading
from inspect import CO_OPTIMIZED
from types import CodeType, FrameType
from typing import Any

from .reflection import Reflection
from .remarks import remark

# Python gives 0, 1, 2 and 5 to debuggers, coverage, profilers and optimisers.
TOOL = 4


class Calls:
    def __init__(self, loaded: set[str]) -> None:
        self._loaded = loaded
        self._remarked: set[str] = set()
        self._reflection = Reflection(self._look_again)

    def has_missed_nothing(self) -> bool:
        raise NotImplementedError

    def _look_again(self) -> None:
        """Has the next call of every function noticed, as if it were the first."""
        raise NotImplementedError

    def _notice(self, code: CodeType, frame: FrameType) -> bool:
        """Returns whether its later calls are of no interest."""
        if code.co_flags & CO_OPTIMIZED and code.co_filename in self._loaded:
            text = f"call {code.co_firstlineno} {code.co_filename}"
            if text not in self._remarked:
                self._remarked.add(text)
                remark(text)
        return self._reflection.judge(code, frame)


class Monitoring(Calls):
    """From Python 3.12, where only a function's first call costs anything."""

    def __init__(self, loaded: set[str]) -> None:
        super().__init__(loaded)
        self._monitoring: Any = getattr(sys, "monitoring")  # noqa: B009
        self._is_on = self._monitoring.get_tool(TOOL) is None
        if self._is_on:
            self._monitoring.use_tool_id(TOOL, "muster")
            self._monitoring.register_callback(TOOL, self._monitoring.events.PY_START, self._started)
            self._monitoring.set_events(TOOL, self._monitoring.events.PY_START)

    def has_missed_nothing(self) -> bool:
        return self._is_on and self._monitoring.get_tool(TOOL) == "muster" and self._monitoring.get_events(TOOL) != 0

    def _look_again(self) -> None:
        self._monitoring.restart_events()

    def _started(self, code: CodeType, _offset: int) -> object:
        return self._monitoring.DISABLE if self._notice(code, sys._getframe(1)) else None


class Profiling(Calls):
    """For earlier versions. A hook belongs to one thread, and any other profiler replaces it."""

    def __init__(self, loaded: set[str]) -> None:
        super().__init__(loaded)
        self._settled: dict[int, CodeType] = {}  # Holding the code keeps its id from being used again.
        self._hooked_threads = 0
        self._is_replaced = False
        settled, notice = self._settled, self._notice

        def hook(frame: FrameType, event: str, _: object) -> None:
            if event == "call" and id(frame.f_code) not in settled:
                code = frame.f_code
                settled[id(code)] = code
                if not notice(code, frame):
                    settled.pop(id(code), None)

        self._hook = hook
        self._first_thread = _next_thread_number()
        threading.setprofile(hook)
        sys.setprofile(hook)
        sys.addaudithook(self._audit)

    def has_missed_nothing(self) -> bool:
        """A thread that C started, or `_thread`, has no hook. Python numbers them all, which shows if there was one."""
        if (
            self._is_replaced
            or sys.getprofile() is not self._hook
            or vars(threading)["_profile_hook"] is not self._hook
        ):
            return False
        last_thread = _next_thread_number()
        return self._first_thread > 0 and last_thread - self._first_thread == self._hooked_threads

    def _look_again(self) -> None:
        self._settled.clear()

    def _audit(self, event: str, _: object) -> None:
        if event != "sys.setprofile":
            return
        if sys._getframe(1).f_globals is vars(threading) and vars(threading)["_profile_hook"] is self._hook:
            self._hooked_threads += 1
        else:
            self._is_replaced = True


def _next_thread_number() -> int:
    """Starts a thread to ask. 0 if this Python cannot tell."""
    try:
        import ctypes

        state = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThreadState_Get", ctypes.pythonapi))
        number = ctypes.PYFUNCTYPE(ctypes.c_uint64, ctypes.c_void_p)(("PyThreadState_GetID", ctypes.pythonapi))
    except (ImportError, AttributeError):
        return 0
    numbers = [0]
    thread = threading.Thread(target=lambda: numbers.append(number(state())))
    thread.start()
    thread.join()
    return numbers[-1]

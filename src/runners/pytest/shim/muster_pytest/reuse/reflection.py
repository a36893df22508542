"""Notices code that may read docstrings, bytecode or a file's size, and so depend on a function that it never calls."""

from __future__ import annotations

import dis
import os
from collections.abc import Callable, Iterator
from types import CodeType, FrameType

from ..origins import SHIM, STANDARD_LIBRARY, is_project_code
from .remarks import remark

BYTECODE_NAMES = frozenset({"co_code", "co_consts", "co_names", "_co_code_adaptive"})
BYTECODE_COPIERS = frozenset({"marshal", "replace"})
SIZE_NAMES = frozenset({"getsize", "st_size", "ST_SIZE"})
# The rest of the standard library only hands docstrings on.
STANDARD_READERS = ("/inspect.py", "/pydoc.py", "/doctest.py", "/cmd.py", "/dis.py", "/xmlrpc/server.py")
OWN_TOOLS = tuple(f"{os.sep}{package}{os.sep}" for package in ("_pytest", "pluggy"))
TEXT_METHODS = frozenset(dir(str))
HARMLESS_STEPS = (
    "LOAD_",
    "PUSH_NULL",
    "PRECALL",
    "KW_NAMES",
    "EXTENDED_ARG",
    "BINARY_",
    "FORMAT_",
    "BUILD_STRING",
    "NOP",
)
NAMED_STORES = frozenset({"STORE_ATTR", "STORE_NAME", "STORE_GLOBAL", "STORE_FAST"})


def _callers(frame: FrameType | None) -> Iterator[CodeType]:
    while frame:
        yield frame.f_code
        frame = frame.f_back


def _is_trusted(file: str) -> bool:
    is_standard = file.startswith("<frozen") or (file.startswith(STANDARD_LIBRARY) and "-packages" not in file)
    if is_standard:
        return not file.endswith(STANDARD_READERS)
    return file.startswith(SHIM) or any(tool in file for tool in OWN_TOOLS)


def _serves_a_library(frame: FrameType) -> bool:
    """Whether it runs for the import of an installed package, which is looking at its own code."""
    for code in _callers(frame):
        if is_project_code(code.co_filename):
            return False
        if code.co_name == "<module>":
            return not code.co_filename.startswith(SHIM)
    return False


def _names_in(step: dis.Instruction) -> tuple[object, ...]:
    """One instruction may load two locals."""
    return step.argval if isinstance(step.argval, tuple) and "FAST" in step.opname else (step.argval,)


def _destination(steps: list[dis.Instruction]) -> dis.Instruction | None:
    """Where a docstring that has just been loaded is stored, if only the methods of text are applied to it first."""
    methods = 0
    for step in steps:
        if step.opname in NAMED_STORES:
            return step
        if step.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            methods += step.argval in TEXT_METHODS
        elif step.opname.startswith("CALL") and methods > 0:
            methods -= 1
        elif not step.opname.startswith(HARMLESS_STEPS) or "SUBSCR" in step.opname or step.argrepr == "[]":
            break
    return None


def _copies_made_by(code: CodeType, holders: set[str]) -> set[str] | None:
    """The attributes and globals into which code copies docstrings. None if it may do more with one."""
    steps = list(dis.get_instructions(code))
    copies: set[str] = set()
    locals_: set[str] = set()
    known = -1
    while known != len(copies) + len(locals_):
        known = len(copies) + len(locals_)
        for index, step in enumerate(steps):
            if "LOAD" not in step.opname and step.opname != "IMPORT_FROM":
                continue
            wanted = locals_ if "FAST" in step.opname else holders | copies
            if not any(type(name) is str and name in wanted for name in _names_in(step)):
                continue
            # After `@__doc__.setter` the name holds a property, since text has no such method.
            if step.opname == "LOAD_NAME" and steps[index + 1].argval in ("setter", "deleter"):
                continue
            store = None if step.opname == "LOAD_CONST" else _destination(steps[index + 1 : index + 40])
            if not store:
                return None
            (locals_ if store.opname == "STORE_FAST" else copies).add(store.argval)
    return copies


def _may_load(code: CodeType, holders: set[str]) -> bool:
    """Quickly rules out the many modules and classes that only set their own docstring."""
    loads = [dis.opmap[name] for name in ("LOAD_ATTR", "LOAD_NAME", "LOAD_GLOBAL", "IMPORT_FROM")]
    loads += [dis.opmap[name] for name in ("LOAD_METHOD", "LOAD_SUPER_ATTR") if dis.opmap.get(name, 256) < 256]
    indexes = [index for index, name in enumerate(code.co_names) if name in holders]
    # Some instructions keep flags below the index.
    operands = {
        (index << shift | flags) & 255 for index in indexes for shift in (0, 1, 2) for flags in range(1 << shift)
    }
    instructions = code.co_code
    return any(bytes((load, operand)) in instructions for load in loads for operand in operands)


class Reflection:
    def __init__(self, look_again: Callable[[], None]) -> None:
        self._look_again = look_again
        self._holders = {"__doc__"}  # The attributes and globals that may hold a docstring.
        self._remarked: set[str] = set()

    def judge(self, code: CodeType, frame: FrameType) -> bool:
        """Returns whether that settles it for all calls of the code."""
        names = code.co_names
        reads_bytecode = not BYTECODE_NAMES.isdisjoint(names) or (
            "__code__" in names and not BYTECODE_COPIERS.isdisjoint(names)
        )
        # To the tracer, this looks like an import's look at a module.
        reads_bytecode |= not SIZE_NAMES.isdisjoint(names) and is_project_code(code.co_filename)
        holders = self._holders
        spells_a_holder = not holders.isdisjoint([value for value in code.co_consts if type(value) is str])
        if not (reads_bytecode or spells_a_holder or not holders.isdisjoint(names)) or _is_trusted(code.co_filename):
            return True
        if _serves_a_library(frame):
            return code.co_name == "<module>"
        if reads_bytecode:
            self._remark("bytecode")
        elif "docstrings" not in self._remarked and (spells_a_holder or _may_load(code, holders)):
            # A computed docstring is read by whoever asks for it.
            if any(caller.co_name == "__doc__" for caller in _callers(frame)):
                return code.co_name == "__doc__"
            self._follow(_copies_made_by(code, holders))
        return True

    def _follow(self, copies: set[str] | None) -> None:
        # A public attribute may be read without being named, as by `vars`, a serialiser or a template.
        if copies is None or not all(name.startswith("_") for name in copies):
            self._remark("docstrings")
        elif not copies <= self._holders:
            self._holders |= copies
            self._look_again()

    def _remark(self, what: str) -> None:
        self._remarked.add(what)
        remark(what)

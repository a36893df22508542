"""Builds the Catch2 and doctest fixtures, once a session."""

import functools
import shutil
import tempfile
from pathlib import Path

from conformance import Subject
from harness import FIXTURES, TOOLS, compile_cpp, need

CATCH2_3 = TOOLS / "catch2"


@functools.cache
def built():
    return tempfile.TemporaryDirectory(prefix="muster-fixtures-")


@functools.cache
def catch2_flags(version):
    flags = [f"-DCATCH2_VERSION={version}"]
    if version == 3:
        need(CATCH2_3.exists(), "scripts/test installs Catch2 3 with micromamba")
        flags += [f"-I{CATCH2_3}/include", f"-L{CATCH2_3}/lib", f"-Wl,-rpath,{CATCH2_3}/lib", "-lCatch2"]
    folder = Path(built().name)
    compile_cpp(FIXTURES / "catch2" / "library.cpp", folder / f"librunner{version}.so", "-fPIC", "-shared", *flags)
    return [*flags, f"-L{folder}", f"-Wl,-rpath,{folder}", f"-lrunner{version}"]


@functools.cache
def program(framework, name):
    """`framework` is "catch2-2", "catch2-3" or "doctest"."""
    folder, _, version = framework.partition("-")
    flags = catch2_flags(int(version)) if version else []
    return compile_cpp(FIXTURES / folder / f"{name}.cpp", Path(built().name) / f"{framework}-{name}", *flags)


class ScriptedProgram(Subject):
    """A program that follows tests/fixtures/behaviours.h."""

    def __init__(self, framework, lacks=None):
        self.id, self.lacks = framework, lacks or {}

    def write(self, muster, tests, fault):
        shutil.copy(program(self.id, "scripted"), muster.project / "suite")
        lines = [fault or "", *(f"{name}\t{behaviour}" for name, behaviour in tests.items())]
        return ["suite", "--files", muster.write("suite.script", "\n".join(lines) + "\n")]

"""What the tests of collectors and of Visual Studio's files share."""

import fcntl
import functools
import hashlib
import os
import shutil
import subprocess
from pathlib import Path

from harness import FIXTURES, ROOT, TOOLS, need

SOURCES = FIXTURES / "diagnostics"


def use_tools(muster, *programs):
    """Call it before starting agents, which inherit the PATH."""
    muster.env["PATH"] = os.pathsep.join([muster.env["PATH"], f"{TOOLS}/dotnet", f"{TOOLS}/py-spy/bin"])
    for program in programs:
        need(shutil.which(program, path=muster.env["PATH"]), f"scripts/test installs {program}")


@functools.cache
def built_shop():
    need(shutil.which("dotnet"), "install the .NET 10 SDK")
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(SOURCES.glob("Shop*/*.cs*")))).hexdigest()
    folder = ROOT / "build" / "diagnostics-fixture"
    folder.parent.mkdir(exist_ok=True)
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / digest).exists():
            shutil.rmtree(folder, ignore_errors=True)
            shutil.copytree(SOURCES, folder)
            shutil.copy(FIXTURES / "dotnet" / "Directory.Build.props", folder)
            subprocess.run(["dotnet", "build", "--disable-build-servers", "Shop.Tests"], cwd=folder, check=True)
            (folder / digest).touch()
    return folder / "Shop.Tests" / "bin" / "Debug" / "net10.0"


def install_shop(muster):
    """Copies the built MSTest project into the user's folder, and returns its assembly's path from there."""
    shutil.copytree(built_shop(), muster.project / "Bin")
    return "Bin/Shop.Tests.dll"


def files_of(result, test=None):
    """The artifacts of a test, or those of the run, by name."""
    paths = result.tests[test].get("artifacts", []) if test else result.report["artifacts"]
    return {Path(path).name: Path(path) for path in paths}


def commands(**tests):
    return "".join(f"[[test]]\nname = '{name}'\ncommand = '''{command}'''\n" for name, command in tests.items())

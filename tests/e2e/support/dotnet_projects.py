"""Builds the .NET fixtures, and keeps them under build/ until their sources change."""

import fcntl
import functools
import hashlib
import shutil
import subprocess
from collections import namedtuple

from harness import FIXTURES, ROOT, need

SOURCES = FIXTURES / "dotnet"
VSTEST = ["MsTestClassic", "XunitV2", "NUnitTests"]
TESTING_PLATFORM = ["MsTestRunner", "XunitV3", "TUnitTests"]
SET_UPS = VSTEST + TESTING_PLATFORM

Ran = namedtuple("Ran", "name process start end")


def need_dotnet():
    sdks = subprocess.getoutput("dotnet --list-sdks").splitlines() if shutil.which("dotnet") else []
    need(any(sdk.startswith("10.") for sdk in sdks), "install the .NET 10 SDK: https://dot.net/download")


def build(folder):
    done = subprocess.run(["dotnet", "build", "--disable-build-servers"], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-4000:]


def built(sources, name, prepare=lambda folder: None):
    need_dotnet()
    files = sorted(path for path in sources.rglob("*.*") if not {"bin", "obj"} & set(path.relative_to(sources).parts))
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()
    folder = ROOT / "build" / "dotnet-fixtures" / name
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / digest).exists():
            shutil.rmtree(folder, ignore_errors=True)
            shutil.copytree(sources, folder, ignore=shutil.ignore_patterns("bin", "obj"))
            prepare(folder)
            build(folder)
            (folder / digest).touch()
    return folder


@functools.cache
def solution(scripted=False):
    """The folder of the built solution. With `scripted`, its projects play the conformance suite instead."""

    def put_scripts(folder):
        for source in (SOURCES / "Scripted").iterdir():
            shutil.copy(source, folder / source.stem / "Tests.cs")

    return built(SOURCES, "scripted", put_scripts) if scripted else built(SOURCES, "plain")


@functools.cache
def kinds():
    """The folder of a built solution with a serial assembly, .NET Framework and older versions."""
    return built(FIXTURES / "dotnet_kinds", "kinds")


@functools.cache
def for_windows():
    """The folder of a built solution with programs that are built for Windows."""
    return built(FIXTURES / "dotnet_windows", "windows")


def install(muster, set_up, scripted=False):
    """Copies a project's output into the user's folder, and returns its assembly's path from there."""
    shutil.copytree(solution(scripted) / set_up / "bin" / "Debug" / "net10.0", muster.project / set_up)
    return f"{set_up}/{set_up}.dll"


def install_kind(muster, project, framework="net10.0"):
    shutil.copytree(kinds() / project / "bin" / "Debug" / framework, muster.project / project)
    return f"{project}/{project}.dll"


def install_for_windows(muster, project):
    shutil.copytree(for_windows() / project / "bin" / "Debug" / "net10.0", muster.project / project)
    return f"{project}/{project}.dll"


def read_log(muster):
    """Returns a function that reads what the tests that ran have recorded."""
    folder = muster.folder / "log"
    folder.mkdir()
    muster.env["FIXTURE_LOG"] = str(folder)

    def read():
        records = (file.read_text().split("\t") for file in folder.iterdir())
        return [Ran(name, *map(int, numbers)) for name, *numbers in records]

    return read


def overlap(one, other):
    return one.start < other.end and other.start < one.end

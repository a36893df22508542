"""Builds the .NET fixtures, and keeps them under build/ until their sources change."""

import fcntl
import functools
import hashlib
import shutil
import subprocess

from harness import FIXTURES, ROOT, need

SOURCES = FIXTURES / "dotnet"
VSTEST = ["MsTestClassic", "XunitV2", "NUnitTests"]
TESTING_PLATFORM = ["MsTestRunner", "XunitV3", "TUnitTests"]
SET_UPS = VSTEST + TESTING_PLATFORM


def need_dotnet():
    sdks = subprocess.getoutput("dotnet --list-sdks").splitlines() if shutil.which("dotnet") else []
    need(any(sdk.startswith("10.") for sdk in sdks), "install the .NET 10 SDK: https://dot.net/download")


def build(folder):
    done = subprocess.run(["dotnet", "build", "--disable-build-servers"], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-4000:]


@functools.cache
def solution(scripted=False):
    """The folder of the built solution. With `scripted`, its projects play the conformance suite instead."""
    need_dotnet()
    files = sorted(path for path in SOURCES.rglob("*.*") if not {"bin", "obj"} & set(path.relative_to(SOURCES).parts))
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()
    folder = ROOT / "build" / "dotnet-fixtures" / ("scripted" if scripted else "plain")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / digest).exists():
            shutil.rmtree(folder, ignore_errors=True)
            shutil.copytree(SOURCES, folder, ignore=shutil.ignore_patterns("bin", "obj"))
            for source in (SOURCES / "Scripted").iterdir() if scripted else ():
                shutil.copy(source, folder / source.stem / "Tests.cs")
            build(folder)
            (folder / digest).touch()
    return folder


def install(muster, set_up, scripted=False):
    """Copies a project's output into the user's folder, and returns its assembly's path from there."""
    shutil.copytree(solution(scripted) / set_up / "bin" / "Debug" / "net10.0", muster.project / set_up)
    return f"{set_up}/{set_up}.dll"

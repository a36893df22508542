"""Wine as a Windows machine, in a network namespace with nothing but loopback."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import psutil
from harness import FIXTURES, ROOT, TOOLS, Muster, Running
from isolation import Namespace

BUILD = ROOT / "build" / "windows"
COMPILER = "x86_64-w64-mingw32-g++-posix"
GOOGLETEST = Path("/usr/src/googletest/googletest")


class Wine:
    """It sees only its drive C:, so whatever else a test uses there has been shipped."""

    def __init__(self, folder, with_32_bits=False):
        self.space = Namespace(folder / "namespace")
        if with_32_bits:
            layers = f"lowerdir=/usr/lib:{TOOLS}/windows/wine32/usr/lib"
            self.space.run("mount", "--types", "overlay", "--options", layers, "overlay", "/usr/lib")
        # A heap at a random address can cover the page that Windows programs share, and the process then cannot start.
        self.launcher = [*self.space.prefix, "setarch", "--addr-no-randomize"]
        self.prefix = folder / "prefix"
        self.drive = self.prefix / "drive_c"
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "LANG": "C.UTF-8",
            "WINEPREFIX": str(self.prefix),
            "WINEDEBUG": "-all,err+virtual",
            "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe=",
        }
        self.prefix.mkdir()
        self.call("wineserver", "--persistent")
        self.call("wine", "winecfg", "/v", "win10")
        # Turning mscoree off kept wine from looking for Mono, but .NET loads its assemblies through it.
        self.env["WINEDLLOVERRIDES"] = "mshtml,winemenubuilder.exe,winedbg.exe="
        (self.prefix / "dosdevices" / "z:").unlink()
        (self.drive / "muster").mkdir()
        for file in [BUILD / "muster.exe", *BUILD.glob("*.dll")]:
            shutil.copy(file, self.drive / "muster")
        (self.drive / "tools").symlink_to(TOOLS / "windows")

    def call(self, *command):
        quiet = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
        subprocess.run([*self.launcher, *command], env=self.env, check=True, timeout=300, **quiet)

    def path_of(self, path):
        return "C:\\" + str(path.relative_to(self.drive)).replace("/", "\\")

    def processes(self, name):
        """The live processes of this machine whose program is `name`."""
        found = []
        for process in psutil.process_iter(["name", "environ", "status"]):
            is_ours = (process.info["environ"] or {}).get("WINEPREFIX") == str(self.prefix)
            if is_ours and process.info["name"] == name and process.info["status"] != psutil.STATUS_ZOMBIE:
                found.append(process)
        return found

    def close(self):
        self.call("wineserver", "--kill")
        self.space.close()


class LinuxUser(Muster):
    """On wine's network."""

    def __init__(self, folder, wine):
        super().__init__(folder)
        self.wine = wine

    def start(self, *arguments, prefix=(), **options):
        return super().start(*arguments, prefix=[*self.wine.space.prefix, *prefix], **options)


class WindowsUser(Muster):
    """Paths among its arguments are given their Windows spelling."""

    program = r"C:\muster\muster.exe"

    def __init__(self, wine, name):
        super().__init__(wine.drive / name)
        self.wine = wine
        self.env = {**wine.env, "MUSTER_HOME": wine.path_of(self.folder / "home")}

    def add_to_path(self, *folders):
        self.env["WINEPATH"] = ";".join(folders)

    def start(self, *arguments, cwd=None, env=None, report_file=None):
        words = [self.wine.path_of(word) if isinstance(word, Path) else str(word) for word in arguments]
        command = [*self.wine.launcher, "wine", self.program, *words]
        stem = self.folder / f"command-{len(self.started)}"
        environment = {**self.env, **(env or {})}
        self.started.append(Running(command, stem, report_file, cwd=cwd or self.project, env=environment))
        return self.started[-1]

    def join(self, lab, name="win", slots=1):
        options = ["--data", self.folder / name, "--name", name, "--slots", slots]
        agent = self.start("agent", *options, env={"MUSTER_TOKEN": lab.agent_token})
        agent.wait_for_text("is connected")
        lab.wait_for_state(name, "ready")
        return agent


def cross_compile(source, output, *flags):
    command = ["ccache", COMPILER, "-std=c++17", *flags, "-c", source.name, "-o", output]
    subprocess.run(command, cwd=source.parent, check=True)
    return output


def build_scripted(folder):
    """Makes suite.exe, and with_dlls.exe, which needs the compiler's three DLLs."""
    sources = [GOOGLETEST / "src" / "gtest-all.cc", FIXTURES / "googletest" / "scripted.cpp"]
    includes = [f"-I{GOOGLETEST}", f"-I{GOOGLETEST}/include"]
    objects = [cross_compile(source, folder / f"{source.stem}.o", *includes) for source in sources]
    subprocess.run([COMPILER, *objects, "-s", "-static", "-o", folder / "suite.exe"], check=True)
    subprocess.run([COMPILER, *objects, "-s", "-o", folder / "with_dlls.exe"], check=True)
    return folder


def compilers_dll(name):
    return Path(subprocess.check_output([COMPILER, f"-print-file-name={name}"], text=True).strip())


def commands(**tests):
    """The [[test]] entries of a plan."""
    entries = ((name, json.dumps(command, ensure_ascii=False)) for name, command in tests.items())
    return "".join(f'[[test]]\nname = "{name}"\ncommand = {command}\n' for name, command in entries)

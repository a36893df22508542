"""What the tests of the Go, Cargo and JavaScript runners share."""

import json
import os
import shutil
from pathlib import Path

from harness import ROOT, TOOLS, Muster, need

PACKAGES = {"jest": "jest", "vitest": "vitest", "playwright": "@playwright/test"}
NODE_MODULES = ROOT / "tests" / "node" / "node_modules"


def use_go(muster: Muster, folder: str = ".") -> None:
    need((TOOLS / "go/bin/go").exists(), "scripts/test installs it")
    muster.env["PATH"] = f"{TOOLS / 'go/bin'}{os.pathsep}{muster.env['PATH']}"
    muster.env.update(GOCACHE=str(TOOLS / "go-cache"), GOPROXY="off", GOTOOLCHAIN="local", CGO_ENABLED="0")
    muster.write(f"{folder}/go.mod", "module shop\n\ngo 1.21\n")


def use_cargo(muster: Muster, more: str = "") -> None:
    muster.env["PATH"] += f"{os.pathsep}{TOOLS / 'rust/bin'}"
    need(shutil.which("cargo", path=muster.env["PATH"]), "scripts/test installs it")
    muster.env["RUSTUP_HOME"] = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))
    muster.env.update(CARGO_NET_OFFLINE="true", CARGO_PROFILE_DEV_DEBUG="0", CARGO_INCREMENTAL="0", RUST_BACKTRACE="0")
    muster.write("Cargo.toml", f'[package]\nname = "shop"\nversion = "1.2.3"\nedition = "2021"\n{more}')


def use_node(muster: Muster, tool: str, folder: str = ".", to_ship: bool = False, **package: object) -> None:
    """A project that stays here links to the installed packages, which is much quicker than copying them."""
    need((NODE_MODULES / PACKAGES[tool]).exists(), "scripts/test installs it")
    muster.write(f"{folder}/package.json", json.dumps({"devDependencies": {PACKAGES[tool]: "*"}, **package}))
    muster.env["NODE_COMPILE_CACHE"] = str(TOOLS / "node-cache")
    modules = muster.project / folder / "node_modules"
    if modules.exists():
        return
    if to_ship:
        copy_with_dependencies(PACKAGES[tool], modules)
        return
    modules.mkdir()
    for entry in NODE_MODULES.iterdir():
        (modules / entry.name).symlink_to(entry)


def copy_with_dependencies(name: str, modules: Path) -> None:
    if (modules / name).exists() or not (NODE_MODULES / name).exists():
        return
    shutil.copytree(
        NODE_MODULES / name, modules / name, symlinks=True, ignore=shutil.ignore_patterns("*.d.ts", "*.map")
    )
    own = NODE_MODULES / name
    for file in [
        own / "package.json",
        *own.glob("node_modules/*/package.json"),
        *own.glob("node_modules/@*/*/package.json"),
    ]:
        package = json.loads(file.read_text())
        for needed in {**package.get("dependencies", {}), **package.get("optionalDependencies", {})}:
            copy_with_dependencies(needed, modules)

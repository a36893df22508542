"""Sends a process's output to files in its folder, where the agent can read it even after a crash."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

MOST_CHARACTERS = 128 * 1024


def shortened(text: str) -> str:
    if len(text) <= MOST_CHARACTERS:
        return text
    half = MOST_CHARACTERS // 2
    return f"{text[:half]}\n[{len(text) - MOST_CHARACTERS} characters left out]\n{text[-half:]}"


def identity(descriptor: int) -> tuple[int, int]:
    status = os.fstat(descriptor)
    return status.st_dev, status.st_ino


def open_descriptors() -> dict[int, str]:
    """Each open descriptor with the name of what it refers to. Linux only."""
    found = {}
    for entry in Path("/proc/self/fd").iterdir():
        try:
            found[int(entry.name)] = os.readlink(entry)
        except FileNotFoundError:
            continue  # The listing's own.
    return found


def _point_at(path: Path, descriptors: list[int], flags: int) -> None:
    file = os.open(path, flags | os.O_CREAT | getattr(os, "O_BINARY", 0), 0o600)
    for descriptor in descriptors:
        os.dup2(file, descriptor, inheritable=os.get_inheritable(descriptor))
    os.close(file)


def print_to(folder: Path) -> None:
    _point_at(folder / "output", [1, 2], os.O_WRONLY | os.O_APPEND)


def print_apart_from_parent(parent_folder: Path, folder: Path) -> None:
    """After a fork. pytest and faulthandler hold copies of the standard descriptors, which must move too."""
    status = (parent_folder / "output").stat()
    copies = [descriptor for descriptor in open_descriptors() if identity(descriptor) == (status.st_dev, status.st_ino)]
    _point_at(folder / "output", copies, os.O_WRONLY | os.O_APPEND)


def captures(config: Any) -> dict[str, Any] | None:
    """What holds a test's output in nameless files: none under `-s` or `--capture=sys`. None if it cannot be found."""
    manager = config.pluginmanager.getplugin("capturemanager")
    if not manager:
        return {}
    try:
        streams = {"stdout": manager._global_capturing.out, "stderr": manager._global_capturing.err}
        return {name: stream for name, stream in streams.items() if manager._method == "fd" and stream.tmpfile}
    except AttributeError:
        return None


def capture_to(folder: Path, config: Any) -> None:
    """Swaps the files under pytest's descriptors, so that streams which a module kept at import go on working."""
    for name, capture in (captures(config) or {}).items():
        _point_at(folder / name, [capture.tmpfile.fileno()], os.O_RDWR)
        if hasattr(capture, "snap") and "snap" not in vars(capture):
            _read_only_when_written(capture)


def _read_only_when_written(capture: Any) -> None:
    """pytest reads and truncates these files after each phase, which is a sixth of what a quick test costs."""
    seek, snap = capture.tmpfile.buffer.seek, capture.snap
    capture.snap = lambda: snap() if seek(0, os.SEEK_END) else ""

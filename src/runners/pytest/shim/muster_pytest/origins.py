"""Tells whose code a file holds."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

STANDARD_LIBRARY = str(Path(os.__file__).parent) + os.sep
SHIM = str(Path(__file__).parent.parent) + os.sep
INSTALLED = ("site-packages" + os.sep, "dist-packages" + os.sep)


def is_test_code(file: str) -> bool:
    name = os.path.basename(file)
    return name == "conftest.py" or name.startswith("test_") or name.endswith("_test.py")


def is_project_code(file: str) -> bool:
    is_installed = any(folder in file for folder in INSTALLED)
    return is_test_code(file) or not (is_installed or file.startswith(("<", STANDARD_LIBRARY, SHIM)))


def project_modules() -> Iterator[tuple[ModuleType, str]]:
    """Those imported so far, each with its file."""
    for module in sys.modules.copy().values():
        file = vars(module).get("__file__") if type(module) is ModuleType else None
        if isinstance(file, str) and is_project_code(file):
            yield module, file


def module_naming(words: tuple[bytes, ...], among: Callable[[str], bool] = is_project_code) -> str | None:
    """The file name of an imported module of the project's whose source has one of the words."""
    from .reuse.remarks import Bracket

    for file in filter(among, (file for _, file in project_modules())):
        # `--changed` must not take this for a test's reading of the whole file.
        with contextlib.suppress(OSError), Bracket(f"load {file}"):
            source = Path(file).read_bytes() if file.endswith(".py") else b""
            if any(word in source for word in words):
                return Path(file).name
    return None


def is_project_hook(hook: Any) -> bool:
    """Whether one of pluggy's hook implementations is the project's."""
    code = getattr(hook.function, "__code__", None)
    return code is not None and is_project_code(code.co_filename)


def is_wrapper(hook: Any) -> bool:
    return bool(hook.hookwrapper or getattr(hook, "wrapper", False))

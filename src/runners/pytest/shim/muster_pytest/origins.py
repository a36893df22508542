"""Tells whose code a file holds."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

STANDARD_LIBRARY = str(Path(os.__file__).parent) + os.sep
SHIM = str(Path(__file__).parent.parent) + os.sep


def is_test_code(file: str) -> bool:
    name = os.path.basename(file)
    return name == "conftest.py" or name.startswith("test_") or name.endswith("_test.py")


def is_project_code(file: str) -> bool:
    return is_test_code(file) or not (file.startswith(("<", STANDARD_LIBRARY, SHIM)) or "-packages" + os.sep in file)


def project_modules() -> Iterator[tuple[ModuleType, str]]:
    """Those imported so far, each with its file."""
    for module in sys.modules.copy().values():
        file = vars(module).get("__file__") if type(module) is ModuleType else None
        if isinstance(file, str) and is_project_code(file):
            yield module, file


def is_plain_project_hook(hook: Any) -> bool:
    """Whether one of pluggy's hook implementations is the project's, and wraps no others."""
    code = getattr(hook.function, "__code__", None)
    is_wrapper = hook.hookwrapper or getattr(hook, "wrapper", False)
    return code is not None and not is_wrapper and is_project_code(code.co_filename)

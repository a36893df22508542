"""Tells whose code a file holds."""

from __future__ import annotations

import os
from pathlib import Path

STANDARD_LIBRARY = str(Path(os.__file__).parent) + os.sep
SHIM = str(Path(__file__).parent.parent) + os.sep


def is_test_code(file: str) -> bool:
    name = os.path.basename(file)
    return name == "conftest.py" or name.startswith("test_") or name.endswith("_test.py")


def is_project_code(file: str) -> bool:
    return is_test_code(file) or not (file.startswith(("<", STANDARD_LIBRARY, SHIM)) or "-packages" + os.sep in file)

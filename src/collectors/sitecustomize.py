"""Has coverage.py measure every Python process of a run, each of which leaves its lines as an LCOV file."""

from __future__ import annotations

import atexit
import contextlib
import importlib
import os
import sys
from typing import Any, NoReturn


def _load_the_hidden_sitecustomize() -> None:
    own_folder = os.path.dirname(__file__)
    sys.path[:] = [folder for folder in sys.path if folder != own_folder]
    own = sys.modules.pop("sitecustomize")
    try:
        importlib.import_module("sitecustomize")
    except ImportError:
        sys.modules["sitecustomize"] = own


def _write_lines(measurement: Any, folder: str) -> None:
    measurement.stop()
    records = []
    for source in measurement.get_data().measured_files():
        # A test may have made the file, and removed it since.
        with contextlib.suppress(Exception):
            _, statements, _, missing, _ = measurement.analysis2(source)
            unreached = set(missing)
            lines = "".join(f"DA:{line},{int(line not in unreached)}\n" for line in statements)
            records.append(f"SF:{source}\n{lines}end_of_record\n")
    with open(os.path.join(folder, f"{os.urandom(8).hex()}.lcov"), "w", encoding="utf-8") as file:
        file.writelines(records)


def _measure(project: str, folder: str) -> None:
    try:
        coverage = importlib.import_module("coverage")
    except ImportError:
        with open(os.path.join(folder, "unmeasured"), "w", encoding="utf-8") as file:
            file.write(f"{sys.executable} cannot import coverage")
        return
    measurement = coverage.Coverage(data_file=None, include=[os.path.join(project, "*")])
    measurement.set_option("run:omit", [*(measurement.get_option("run:omit") or []), "*/site-packages/*"])
    measurement.set_option("run:disable_warnings", ["no-data-collected", "include-ignored", "module-not-imported"])
    exit_at_once = os._exit

    def save() -> None:
        # Nothing that goes wrong here may change how the process ends.
        with contextlib.suppress(Exception):
            _write_lines(measurement, folder)

    def save_and_exit(status: int) -> NoReturn:
        """Forked workers end this way, which skips atexit."""
        save()
        exit_at_once(status)

    atexit.register(save)
    os._exit = save_and_exit
    measurement.start()


_load_the_hidden_sitecustomize()
_measure(os.environ["MUSTER_COVERAGE_PROJECT"], os.environ["MUSTER_COVERAGE_FOLDER"])

"""Runs the benchmarks and prints their table. Usage: run.py [PART_OF_A_NAME...]

A benchmark is a function `bench_*(folder)` in a module of this folder. It yields Figures, and keeps what it builds in
`folder` for the next time.
"""

import importlib
import sys
from pathlib import Path

from harness import WORK


def main() -> None:
    print("| Workload | Muster | Beside | Ratio | Target | Met |\n|---|---|---|---|---|---|", flush=True)
    for file in sorted(Path(__file__).parent.glob("*.py")):
        for name, benchmark in list(vars(importlib.import_module(file.stem)).items()):
            title = f"{file.stem}.{name}"
            if not name.startswith("bench_") or not any(part in title for part in sys.argv[1:] or [""]):
                continue
            folder = WORK / title
            folder.mkdir(parents=True, exist_ok=True)
            for row in benchmark(folder):
                cells = [row.workload, row.muster, row.beside, row.ratio, row.target, "yes" if row.met else "NO"]
                print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()

"""What collectors add to a run."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness import Figure, environment, heavy_tail, lab, medians, seconds
from workloads import run, sleeping


def bench_system_info_and_counters(folder: Path) -> Iterator[Figure]:
    here = sleeping(folder, heavy_tail())
    collect = ["--collect", "system-info", "--collect", "counters"]
    with lab(folder / "lab", 2, slots=8) as remote:
        for place, env, option in [
            ("`-j16`", environment(folder / "home"), "-j16"),
            ("two agents", remote.env, "--remote"),
        ]:
            run(here, env, option)  # With history both are scheduled alike.
            plain, watched = medians(partial(run, here, env, option), partial(run, here, env, option, *collect))
            ratio = watched / plain
            workload = f"400 tests with system information and counters, {place}"
            yield Figure(
                workload, seconds(watched), f"without them {seconds(plain)}", f"{ratio:.3f}", "< 1.02", ratio < 1.02
            )

"""Rust tests beside nextest, and Playwright beside its own shards."""

from __future__ import annotations

import os
import shutil
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import MUSTER, ROOT, TOOLS, Figure, environment, lab, medians, seconds, timed
from pytest_suites import figure

# How long each file's two tests take together. Neighbours are slow, as the tests of one feature tend to be.
UNEVEN_FILES_S = [9, 7, 6, 4, 2, 2, 2, 2, 1, 1, 1, 1, 0.5, 0.5, 0.5, 0.5]
AGENTS = 4


def bench_small_rust_tests(folder: Path) -> Iterator[Figure]:
    project = folder / "project"
    (project / "tests").mkdir(parents=True, exist_ok=True)
    (project / "Cargo.toml").write_text('[package]\nname = "small"\nversion = "0.1.0"\nedition = "2021"\n')
    if not (source := project / "tests" / "small.rs").exists():
        source.write_text("".join(f"#[test] fn test_{number}() {{}}\n" for number in range(1000)))
    path = os.pathsep.join([os.environ["PATH"], str(TOOLS / "nextest" / "bin"), str(TOOLS / "rust" / "bin")])
    env = environment(folder / "home", PATH=path)
    timed(["cargo", "test", "--no-run"], project, env)
    muster, nextest, cargo = medians(
        lambda: timed([MUSTER, "run", "-j", 2], project, env),
        lambda: timed(["cargo", "nextest", "run", "-j", 2], project, env),
        lambda: timed(["cargo", "test"], project, env),
    )
    yield figure("1,000 trivial Rust tests, 2 slots", muster, f"cargo test {seconds(cargo)}, nextest", nextest, 2)


def bench_uneven_playwright_files(folder: Path) -> Iterator[Figure]:
    project = folder / "project"
    for package in ("@playwright/test", "playwright", "playwright-core"):
        if not (copy := project / "node_modules" / package).exists():
            shutil.copytree(ROOT / "tests" / "node" / "node_modules" / package, copy)
    (project / "playwright.config.js").write_text("module.exports = { workers: 1 }")
    for number, duration_s in enumerate(UNEVEN_FILES_S):
        wait = f"() => new Promise((resolve) => setTimeout(resolve, {duration_s * 500}))"
        text = f"const {{ test }} = require('@playwright/test'); test('a', {wait}); test('b', {wait});"
        (project / f"{number:02}.spec.js").write_text(text)

    def shard(number: int) -> float:
        options = [f"--shard={number + 1}/{AGENTS}", f"--output=test-results/{number}"]
        return timed(["node", "node_modules/@playwright/test/cli.js", "test", *options], project)

    began = time.perf_counter()
    with ThreadPoolExecutor(AGENTS) as pool:
        list(pool.map(shard, range(AGENTS)))
    shards = time.perf_counter() - began
    shutil.rmtree(folder / "lab", ignore_errors=True)
    with lab(folder / "lab", AGENTS) as made:
        for run in ("first run", "with history"):
            took = timed([MUSTER, "run", "--remote"], project, made.env)
            yield figure(f"Playwright, uneven files, {AGENTS} agents, {run}", took, "--shard", shards, 1.5)

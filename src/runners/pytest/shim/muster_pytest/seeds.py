"""Gives the plugins that shuffle tests one seed for the whole run."""

from __future__ import annotations

import pytest


def choose(config: pytest.Config, seed: int) -> None:
    """Leaves a seed that the user gave."""
    if config.getoption("randomly_seed", None) == "default":
        config.option.randomly_seed = seed
    if str(config.getoption("random_order_seed", "")).startswith("default:"):
        config.option.random_order_seed = f"default:{seed}"


def notes(config: pytest.Config) -> list[str]:
    seeds = {"--randomly-seed": config.getoption("randomly_seed", None)}
    order_seed = str(config.getoption("random_order_seed", "default:"))
    bucket = str(config.getoption("random_order_bucket", "default:"))
    if config.getoption("random_order_enabled", None) or not (
        order_seed.startswith("default:") and bucket.startswith("default:")
    ):
        seeds["--random-order-seed"] = order_seed.rpartition("default:")[2]
    return [
        f"pytest's random seed is {seed}; `-- {option}={seed}` uses it again"
        for option, seed in seeds.items()
        if seed is not None
    ]

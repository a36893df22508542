"""Keeps test modules with their assertions rewritten, which is most of the cost of collection."""

from __future__ import annotations

import inspect
import os
import sys
from pathlib import Path
from types import CodeType
from typing import Any

import pytest

from .code_cache import CodeCache


def cache_rewritten_modules(cache: CodeCache) -> None:
    """Does nothing if pytest's private function is no longer as expected."""
    rewrite: Any = sys.modules.get("_pytest.assertion.rewrite")
    rewrite_afresh = getattr(rewrite, "_rewrite_test", None)
    if not rewrite_afresh or list(inspect.signature(rewrite_afresh).parameters) != ["fn", "config"]:
        return
    changed_at = Path(rewrite.__file__).stat().st_mtime  # Unreleased versions share a number.
    tools = f"{pytest.__version__} {rewrite.__file__} {changed_at}"

    def rewrite_or_recall(fn: Path, config: pytest.Config) -> Any:
        """pytest stamps the code with its source's status or, in later versions, with its hash."""
        key = f"{tools} {config.getini('enable_assertion_pass_hook')} {config.getini('filterwarnings')} {fn}"
        status, source = fn.stat(), fn.read_bytes()
        if kept := cache.recall(key, source):
            source_hash, code = kept
            return source_hash or status, code

        rewritten = rewrite_afresh(fn, config)
        shape = tuple(map(type, rewritten)) if type(rewritten) is tuple else ()
        if shape in ((os.stat_result, CodeType), (bytes, CodeType)) and fn.read_bytes() == source:
            cache.store(key, source, (rewritten[0] if shape[0] is bytes else None, rewritten[1]))
        return rewritten

    rewrite._rewrite_test = rewrite_or_recall

"""Keeps test modules with their assertions rewritten, where `__pycache__` is not written or does not last.

Rewriting is most of the cost of collection. Entries are checked against the source's content, never its time.
"""

from __future__ import annotations

import contextlib
import hashlib
import inspect
import marshal
import os
import sys
import time
from pathlib import Path
from types import CodeType
from typing import Any

import pytest

KEPT_FOR_SECONDS = 30 * 24 * 3600


def cache_rewritten_modules(folder: Path) -> None:
    """Does nothing if pytest's private function is no longer as expected."""
    rewrite: Any = sys.modules.get("_pytest.assertion.rewrite")
    rewrite_afresh = getattr(rewrite, "_rewrite_test", None)
    if not rewrite_afresh or list(inspect.signature(rewrite_afresh).parameters) != ["fn", "config"]:
        return
    changed_at = Path(rewrite.__file__).stat().st_mtime  # Unreleased versions share a number.
    tools = f"{sys.version} {sys.flags.optimize} {pytest.__version__} {rewrite.__file__} {changed_at}"
    pruned = False

    def rewrite_or_recall(fn: Path, config: pytest.Config) -> Any:
        """pytest stamps the code with its source's status or, in later versions, with its hash."""
        nonlocal pruned
        key = f"{tools} {config.getini('enable_assertion_pass_hook')} {config.getini('filterwarnings')} {fn}"
        entry = folder / hashlib.sha256(os.fsencode(key)).hexdigest()
        status, source = fn.stat(), fn.read_bytes()
        digest = hashlib.sha256(source).digest()
        with contextlib.suppress(OSError, EOFError, ValueError, TypeError):
            cached_digest, source_hash, code = marshal.loads(entry.read_bytes())
            if cached_digest == digest:
                return source_hash or status, code

        rewritten = rewrite_afresh(fn, config)
        shape = tuple(map(type, rewritten)) if type(rewritten) is tuple else ()
        with contextlib.suppress(OSError):
            if shape in ((os.stat_result, CodeType), (bytes, CodeType)) and fn.read_bytes() == source:
                _store(entry, marshal.dumps((digest, rewritten[0] if shape[0] is bytes else None, rewritten[1])))
            if not pruned:
                pruned = True
                _remove_old_entries(folder)
        return rewritten

    rewrite._rewrite_test = rewrite_or_recall


def _store(entry: Path, content: bytes) -> None:
    entry.parent.mkdir(parents=True, exist_ok=True)
    draft = entry.with_suffix(f".{os.getpid()}")
    draft.write_bytes(content)
    draft.replace(entry)


def _remove_old_entries(folder: Path) -> None:
    oldest = time.time() - KEPT_FOR_SECONDS
    for entry in folder.iterdir():
        if entry.stat().st_mtime < oldest:
            entry.unlink()

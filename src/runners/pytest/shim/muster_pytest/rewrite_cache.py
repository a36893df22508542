"""Keeps test modules with their assertions rewritten, where `__pycache__` is not written or does not last.

Rewriting is most of the cost of collection. Entries are checked against the source's content, never its time.
"""

from __future__ import annotations

import contextlib
import hashlib
import marshal
import os
import sys
import time
from pathlib import Path
from types import CodeType

import pytest
from _pytest.assertion import rewrite

KEPT_FOR_SECONDS = 30 * 24 * 3600


def cache_rewritten_modules(folder: Path) -> None:
    rewrite_afresh = rewrite._rewrite_test
    tools = f"{sys.version} {sys.flags.optimize} {pytest.__version__} {rewrite.__file__}"
    pruned = False

    def rewrite_or_recall(fn: Path, config: pytest.Config) -> tuple[os.stat_result, CodeType]:
        nonlocal pruned
        key = f"{tools} {config.getini('enable_assertion_pass_hook')} {config.getini('filterwarnings')} {fn}"
        entry = folder / hashlib.sha256(os.fsencode(key)).hexdigest()
        status, source = fn.stat(), fn.read_bytes()
        digest = hashlib.sha256(source).digest()
        with contextlib.suppress(OSError, EOFError, ValueError, TypeError):
            cached_digest, code = marshal.loads(entry.read_bytes())
            if cached_digest == digest:
                return status, code

        status, code = rewrite_afresh(fn, config)
        with contextlib.suppress(OSError):
            if fn.read_bytes() == source:
                _store(entry, marshal.dumps((digest, code)))
            if not pruned:
                pruned = True
                _remove_old_entries(folder)
        return status, code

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

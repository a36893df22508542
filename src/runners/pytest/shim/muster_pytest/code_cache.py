"""Keeps compiled modules where `__pycache__` is not written or does not last."""

from __future__ import annotations

import contextlib
import hashlib
import marshal
import os
import sys
import threading
import time
import warnings
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType
from typing import Any

KEPT_FOR_SECONDS = 30 * 24 * 3600


class CodeCache:
    """Entries are checked against the source's content, never its time."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._is_pruned = False

    def recall(self, key: str, source: bytes) -> Any:
        """None if there is no such entry."""
        with contextlib.suppress(OSError, EOFError, ValueError, TypeError):
            digest, value = marshal.loads(self._entry(key).read_bytes())
            if digest == hashlib.sha256(source).digest():
                return value
        return None

    def store(self, key: str, source: bytes, value: Any) -> None:
        with contextlib.suppress(OSError):
            if not self._is_pruned:
                self._is_pruned = True
                self._folder.mkdir(parents=True, exist_ok=True)
                self._remove_old_entries()
            draft = self._entry(key).with_suffix(f".{os.getpid()}")
            draft.write_bytes(marshal.dumps((hashlib.sha256(source).digest(), value)))
            draft.replace(self._entry(key))

    def _entry(self, key: str) -> Path:
        return self._folder / hashlib.sha256(os.fsencode(f"{sys.version} {sys.flags.optimize} {key}")).hexdigest()

    def _remove_old_entries(self) -> None:
        oldest = time.time() - KEPT_FOR_SECONDS
        for entry in self._folder.iterdir():
            with contextlib.suppress(FileNotFoundError):
                if entry.stat().st_mtime < oldest:
                    entry.unlink()


def cache_imports(cache: CodeCache) -> None:
    """Until `stop_caching_imports`. Python compiles only what has no bytecode of its own."""
    compile_afresh = SourceFileLoader.source_to_code

    def compile_or_recall(loader: Any, source: Any, path: Any, *rest: Any, **options: Any) -> Any:
        is_plain = type(loader) is SourceFileLoader and type(source) is bytes and not options
        # Warnings cannot be caught for one thread alone.
        if is_plain and threading.active_count() == 1:
            key = f"{sys._xoptions} {path}"
            if isinstance(code := cache.recall(key, source), CodeType):
                return code
            with warnings.catch_warnings(record=True) as warned:
                warnings.simplefilter("always")
                code = compile_afresh(loader, source, path, *rest)
            # A warning may be an error to the suite, so it must come each time.
            if not warned:
                cache.store(key, source, code)
                return code
        return compile_afresh(loader, source, path, *rest, **options)

    SourceFileLoader.source_to_code = compile_or_recall  # type: ignore[method-assign, assignment]


def stop_caching_imports() -> None:
    """Tests may replace the functions for files, or import modules that they have just written."""
    if getattr(vars(SourceFileLoader).get("source_to_code"), "__module__", None) == __name__:
        del SourceFileLoader.source_to_code

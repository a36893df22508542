"""Tells the agent's tracer what system calls do not show. A remark is a look at a path, so forks can make one too.

load PATH ... done    Until `done`, this thread opens the file only to run it.
search ... done       Until `done`, this thread's listings of folders do not count,
seek PATTERN FOLDER   and these names of a folder do.
call LINE PATH        The function that starts at this line has been called.
complete              Every call has been remarked.
docstrings, bytecode  Some code may have read them.
serves                Tests have run in the process that lists them, or in a fork of it.
obstacle TEXT         Nothing may be reused, because "it TEXT".
"""

from __future__ import annotations

import resource

# Bound now, because suites replace the functions of `os`.
from posix import access

# Linux ignores this limit, and every child inherits it.
RLIMIT_LOCKS = 10
LISTING_TAG = 1


def remark(text: str) -> None:
    access("/proc/muster/" + text, 0)


def take_tag(tag: int) -> None:
    """From now on this process and its children work for the agent's scope with that number."""
    resource.setrlimit(RLIMIT_LOCKS, (tag, resource.getrlimit(RLIMIT_LOCKS)[1]))


class Bracket:
    """Makes a remark that lasts for a `with` statement."""

    def __init__(self, text: str) -> None:
        self._text = text

    def __enter__(self) -> None:
        remark(self._text)

    def __exit__(self, *_: object) -> None:
        remark("done")

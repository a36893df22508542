"""What a framework supplies to take part in test_conformance.py.

A framework joins with one module in subjects/ that subclasses `Subject` and lists its instances in `SUBJECTS`.
"""

import importlib
from collections import Counter
from pathlib import Path

from harness import lines_of

FAILURE = "deliberate failure"
LAST_WORDS = "about to hang"


class Subject:
    """One framework, or one way of setting it up."""

    id = ""
    marks = ()  # For all its scenarios, such as pytest.mark.slow.
    lacks = {}  # Behaviours and faults that the framework cannot have, each with the reason.
    places = ("local", "remote")
    limit = "3s"  # A time limit that a passing test is sure to meet.
    hang_outcome = "timed_out"
    death_outcome = "crashed"
    has_files = False  # Each test is a file with one case.

    def write(self, muster, tests, fault):
        """Puts a suite in `muster.project`, and returns the arguments that make `muster run` run it.

        `tests` maps names, in order, to behaviours. Each test first appends its name, as a line, to the file named by
        the variable CONFORMANCE_LOG, and then:
          pass, skip   does just that
          fail         fails with the message FAILURE
          crash, exit  aborts its process, or ends it with status 0
          hang         prints LAST_WORDS and sleeps for ten minutes
          only_listed  is found by discovery, but is not there when tests run

        `fault` is None, or:
          setup, teardown  code that the tests share fails with the message FAILURE
          discovery        the suite cannot be listed, and says FAILURE
          shuffle          each process finds the tests in another order
        """
        raise NotImplementedError

    def reported(self, name):
        """The name that Muster's report gives a test."""
        return name

    def starts(self, muster):
        """How often each test began."""
        return Counter(lines_of(Path(muster.env["CONFORMANCE_LOG"])))


def all_subjects():
    files = sorted((Path(__file__).parent / "subjects").glob("*.py"))
    return [subject for file in files for subject in importlib.import_module(f"subjects.{file.stem}").SUBJECTS]

"""Writes scripts for tests/fixtures/googletest/scripted.cpp, and reads the log that its tests keep."""

from collections import Counter, namedtuple

from harness import lines_of, wait_until

Event = namedtuple("Event", "what test agent pid")


class Scripted:
    def __init__(self, muster):
        self.program = muster.project / "suite"
        self.shared = muster.folder / "shared"
        self.shared.mkdir()

    def __call__(self, tests, program=None):
        """`tests` maps names such as "Suite.Test" to their steps. Returns the arguments for `muster run`."""
        program = program or self.program
        script = program.with_suffix(".script")
        script.write_text("".join(f"{name}\t{steps}\n" for name, steps in {"@shared": self.shared, **tests}.items()))
        return [program, "--files", script]

    def events(self, what=None):
        events = [Event(*line.split("\t")) for line in lines_of(self.shared / "log")]
        return [event for event in events if what in (None, event.what)]

    def starts(self):
        return Counter(event.test for event in self.events("start"))

    def wait_for_start(self, test):
        return wait_until(lambda: next((event for event in self.events("start") if event.test == test), None))

    def release(self, gate):
        (self.shared / gate).touch()

    def most_at_once(self, selects=lambda event: True):
        running = most = 0
        for event in filter(selects, self.events()):
            running += {"start": 1, "end": -1}.get(event.what, 0)
            most = max(most, running)
        return most


def numbered(count, steps="", prefix="Suite.Test"):
    return {f"{prefix}{number:03}": steps for number in range(1, count + 1)}

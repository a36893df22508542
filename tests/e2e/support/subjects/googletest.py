from collections import Counter

from conformance import FAILURE, LAST_WORDS, Subject
from harness import FIXTURES, compile_cpp, lines_of
from scripted import Scripted

STEPS = {
    "pass": "",
    "fail": f"fail {FAILURE}",
    "skip": "skip not today",
    "crash": "abort",
    "exit": "exit 0",
    "hang": f"print {LAST_WORDS}; hang",
    "only_listed": "only_listed",
}
FAULTS = {
    "setup": {"@setup Suite": f"fatal {FAILURE}"},
    "teardown": {"@teardown Suite": f"fail {FAILURE}"},
    "discovery": {"@list": f"print {FAILURE}; exit 3"},
    "shuffle": {"@shuffle": ""},
}


class GoogleTest(Subject):
    id = "googletest"

    def write(self, muster, tests, fault):
        compile_cpp(FIXTURES / "googletest" / "scripted.cpp", muster.project / "suite", "-lgtest")
        script = {self.reported(name): STEPS[behaviour] for name, behaviour in tests.items()}
        return Scripted(muster)({**FAULTS.get(fault, {}), **script})

    def reported(self, name):
        return f"Suite.{name}"

    def starts(self, muster):
        events = [line.split("\t") for line in lines_of(muster.folder / "shared" / "log")]
        return Counter(test.removeprefix("Suite.") for what, test, *_ in events if what == "start")


SUBJECTS = [GoogleTest()]

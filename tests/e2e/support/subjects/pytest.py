from conformance import FAILURE, LAST_WORDS, Subject
from pytest_projects import use_pytest

SUITE = """
import os, random, time, pytest

TESTS, FAULT, FAILURE = {tests!r}, {fault!r}, {failure!r}
names = list(TESTS)
if FAULT == "discovery":
    raise ImportError(FAILURE)
if FAULT == "shuffle":
    random.shuffle(names)
listed = os.environ["CONFORMANCE_LOG"] + ".listed"
if os.path.exists(listed):
    names = [name for name in names if TESTS[name] != "only_listed"]
open(listed, "w").close()

@pytest.fixture(scope="module", autouse=True)
def shared():
    assert FAULT != "setup", FAILURE
    yield
    assert FAULT != "teardown", FAILURE

@pytest.mark.parametrize("name", names)
def test(name):
    with open(os.environ["CONFORMANCE_LOG"], "a", encoding="utf-8") as log:
        log.write(name + "\\n")
    behaviour = TESTS[name]
    if behaviour == "fail":
        pytest.fail(FAILURE)
    elif behaviour == "skip":
        pytest.skip("not today")
    elif behaviour == "crash":
        os.abort()
    elif behaviour == "exit":
        os._exit(0)
    elif behaviour == "hang":
        print({last_words!r})
        time.sleep(600)
"""


class Pytest(Subject):
    def __init__(self, version, fork):
        self.id = f"pytest{version}-{'forked' if fork else 'fresh'}"
        self.version, self.fork = version, fork
        if fork:
            self.lacks = {"only_listed": "a fork has the very tests that were listed"}

    def write(self, muster, tests, fault):
        use_pytest(muster, self.version)
        muster.write("test_suite.py", SUITE.format(tests=tests, fault=fault, failure=FAILURE, last_words=LAST_WORDS))
        muster.write("muster.toml", f'[[suite]]\ntarget = "."\nfork = {str(self.fork).lower()}\n')
        return []

    def reported(self, name):
        return f"test_suite.py::test[{name.encode('unicode_escape').decode()}]"


SUBJECTS = [Pytest(7, fork=True), Pytest(9, fork=False)]

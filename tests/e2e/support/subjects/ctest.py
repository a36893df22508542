import shlex

from cmake_projects import configure, shell_test
from conformance import FAILURE, LAST_WORDS, Subject

SCRIPTS = {
    "pass": "true",
    "fail": f"echo {FAILURE}; false",
    "skip": "exit 77",
    "crash": "kill -ABRT $$",
    "hang": f"echo {LAST_WORDS}; sleep 600",
}


class CTest(Subject):
    id = "ctest"
    lacks = {
        "exit": "status 0 is a command's word that it passed",
        "shuffle": "tests are listed once, on the client",
        "only_listed": "tests are listed once, on the client",
    }

    def write(self, muster, tests, fault):
        body = ""
        for name, behaviour in tests.items():
            script = f"printf '%s\\n' {shlex.quote(name)} >> $CONFORMANCE_LOG; {SCRIPTS[behaviour]}"
            body += shell_test(name, script, "SKIP_RETURN_CODE 77 FIXTURES_REQUIRED shared")
        if fault in ("setup", "teardown"):
            role = "FIXTURES_SETUP" if fault == "setup" else "FIXTURES_CLEANUP"
            body += shell_test(fault, SCRIPTS["fail"], role, "shared")
        if fault == "discovery":
            muster.write("discover.cmake", f'message(FATAL_ERROR "{FAILURE}")\n')
            body += "set_property(DIRECTORY PROPERTY TEST_INCLUDE_FILES ${CMAKE_SOURCE_DIR}/discover.cmake)\n"
        return [configure(muster, body)]


SUBJECTS = [CTest()]

"""Go's `testing` package."""

import pytest
from conformance import FAILURE, LAST_WORDS, Subject
from languages import use_go

BODIES = {
    "pass": "",
    "fail": f't.Error("{FAILURE}")',
    "skip": 't.Skip("not today")',
    "crash": 'panic("oh")',
    "exit": "os.Exit(0)",
    "hang": f'fmt.Println("{LAST_WORDS}"); time.Sleep(10 * time.Minute)',
}
OPENING = """package shop

import ("fmt"; "os"; "testing"; "time")

var _ = time.Now

func begin(name string) {{
	log, _ := os.OpenFile(os.Getenv("CONFORMANCE_LOG"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
	fmt.Fprintln(log, name)
}}

func failIn(step string) {{
	if step == "{fault}" {{
		fmt.Println("{failure}")
		os.Exit(1)
	}}
}}

func TestMain(m *testing.M) {{ failIn("setup"); m.Run(); failIn("teardown") }}
"""


class Go(Subject):
    id = "go"
    marks = (pytest.mark.slow,)
    lacks = dict.fromkeys(["odd_names", "shuffle", "only_listed", "discovery"], "the compiler makes the list of tests")

    def write(self, muster, tests, fault):
        use_go(muster)
        functions = (
            f'func {self.reported(name)}(t *testing.T) {{ begin("{name}"); {BODIES[behaviour]} }}\n'
            for name, behaviour in tests.items()
        )
        muster.write("shop_test.go", OPENING.format(fault=fault, failure=FAILURE) + "".join(functions))
        return []

    def reported(self, name):
        return f"Test_{name}"


SUBJECTS = [Go()]

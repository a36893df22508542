"""The Go runner. test_conformance.py has the rest."""

from languages import use_go

SUBTESTS = """package cart

import ("fmt"; "os"; "testing")

func TestRows(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"good", "bad"} {
		name := name
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			t.Log("in", name)
			if name == "bad" { t.Fail() }
		})
	}
}

func TestData(t *testing.T) {
	t.Parallel()
	if _, err := os.Stat("testdata/prices"); err != nil || !testing.Short() { t.Fatal(err) }
}

func Example() {
	fmt.Println("one")
	// Output: two
}

func FuzzSeeds(f *testing.F) { f.Add(1); f.Fuzz(func(*testing.T, int) {}) }

func BenchmarkNothing(b *testing.B) { b.Fatal() }
"""
CALLED_OFF = """package cart
import ("fmt"; "os"; "testing")
func TestMain(m *testing.M) { fmt.Println("no database"); os.Exit(0) }
func TestOld(t *testing.T) { t.Fail() }
"""
RETRIED = """package shop
import ("os"; "strings"; "testing")
func TestRows(t *testing.T) {
	for _, row := range strings.Fields(os.Getenv("ROWS")) {
		name, failing, _ := strings.Cut(row, ":")
		t.Run(name, func(t *testing.T) { if strings.Contains(failing, os.Getenv("MUSTER_ATTEMPT")) { t.Fail() } })
	}
}
"""
POLLUTED = """package shop
import "testing"
func TestRows(t *testing.T) {
	isDirty := false
	t.Run("spills", func(t *testing.T) { isDirty = true })
	t.Run("slips", func(t *testing.T) { if isDirty { t.Fail() } })
}
"""
COLLIDING = """package shop
import ("sync/atomic"; "testing"; "time")
var running atomic.Int32
func meet(t *testing.T) {
	t.Parallel()
	if running.Add(1) == 2 { go panic("two at once") }
	for registered.Load() == 2 { time.Sleep(time.Second) }
}
var registered atomic.Int32
func TestA(t *testing.T) { registered.Add(1); meet(t) }
func TestB(t *testing.T) { registered.Add(1); meet(t) }
"""


def test_a_module_gives_what_go_test_gives(muster, place):
    use_go(muster)
    muster.write("cart/cart_test.go", SUBTESTS)
    muster.write("cart/testdata/prices", "")
    muster.write("old/cart/cart_test.go", CALLED_OFF)
    muster.write("money/money.go", "package money\n")
    result = place.run("--", "-short").expect(1)
    assert result.outcomes == {
        **dict.fromkeys(["TestRows/good", "TestData", "FuzzSeeds", "FuzzSeeds/seed#0"], "passed"),
        **dict.fromkeys(["TestRows", "TestRows/bad", "Example"], "failed"),
        "TestOld": "skipped",
    }
    assert "in bad" in result.tests["TestRows/bad"]["message"] and "want:\ntwo" in result.tests["Example"]["message"]
    assert "no database" in result.tests["TestOld"]["message"] and result.errors == []
    filtered = place.run("--filter", "TestRows/good").expect(0)
    assert filtered.outcomes == {"TestRows": "passed", "TestRows/good": "passed"}


def test_each_subtest_has_its_own_retries(muster):
    use_go(muster)
    muster.write("a_test.go", RETRIED)

    def run(rows, code):
        tests = muster.run("--retries", "1", env={"ROWS": rows}).expect(code).tests
        return {name.removeprefix("TestRows"): (test["outcome"], test["attempts"]) for name, test in tests.items()}

    assert run("steady early:1 late:2", 0) == {
        "": ("flaky", 3),
        "/steady": ("passed", 1),
        "/early": ("flaky", 2),
        "/late": ("flaky", 3),
    }
    # `go test` would fail each time.
    assert run("odd:135 even:246", 1) == {"": ("failed", 3), "/odd": ("failed", 3), "/even": ("flaky", 3)}


def test_a_retry_does_not_part_a_subtest_from_its_siblings(muster):
    use_go(muster)
    muster.write("a_test.go", POLLUTED)
    slips = muster.run("--retries", "2").expect(1).tests["TestRows/slips"]
    assert (slips["outcome"], slips["attempts"]) == ("failed", 3)


def test_the_last_build_serves_a_run_that_may_not_build(muster):
    use_go(muster)
    muster.write("a_test.go", POLLUTED)
    assert muster.run().expect(1).outcomes == muster.run("--no-build").expect(1).outcomes


def test_a_death_that_no_test_repeats_alone_fails_the_run(muster):
    use_go(muster)
    muster.write("a_test.go", COLLIDING)
    result = muster.run("--", "-parallel=2").expect(1)
    assert result.count("passed") == 2 and "two at once" in result.text


def test_a_package_without_tests_may_fail_in_its_test_main(muster):
    use_go(muster)
    muster.write("a_test.go", 'package shop\nimport "testing"\nfunc TestMain(*testing.M) { panic("no checks") }\n')
    assert "no checks" in muster.run().expect(1).text


def test_a_package_that_fails_to_build_or_to_vet_is_an_error(muster):
    use_go(muster)
    muster.write("a_test.go", 'package shop\nimport "testing"\nfunc TestA(t *testing.T) { t.Logf("%d", "x") }\n')
    error = muster.run().expect(2).err
    assert "wrong type" in error and "WORK=" not in error
    muster.write("money/money.go", "package money\nvar Total int = nothing\n")
    assert "undefined: nothing" in muster.run("--", "-vet=off").expect(2).err
    assert "--filter" in muster.run("--", "-run", "A").expect(2).err


def test_a_rerun_builds_again(muster):
    use_go(muster)
    muster.write("a_test.go", 'package shop\nimport "testing"\nfunc TestA(t *testing.T) {}\n')
    muster.run().expect(0)
    muster.write("a_test.go", 'package shop\nimport "testing"\nfunc TestA(t *testing.T) { t.Fail() }\n')
    muster("runs", "rerun", "last").expect(1)

"""What every runner must get right, here and on agents. conformance.py says how a framework joins."""

import json

import pytest
from conformance import FAILURE, LAST_WORDS, all_subjects

ODD_NAMES = ["a, b", "x[1]", "*", "~y", "case", "CASE", 'say "é" <&>', "back\\slash", "-dash", "a:b", "x*"]


def subjects_with(*abilities):
    able = [subject for subject in all_subjects() if subject.lacks.keys().isdisjoint(abilities)]
    cases = [pytest.param(one, place, id=f"{one.id}-{place}", marks=one.marks) for one in able for place in one.places]
    return pytest.mark.parametrize(("subject", "place"), cases, indirect=["place"])


class Trial:
    """Runs one subject's suites, and speaks of tests by the names that they were given here."""

    def __init__(self, subject, muster, place):
        self.subject, self.muster, self.place = subject, muster, place
        muster.env["CONFORMANCE_LOG"] = str(muster.folder / "conformance.log")

    def run(self, tests, *options, fault=None, slots=1):
        self.result = self.place.run(*options, *self.subject.write(self.muster, tests, fault), slots=slots)
        return self.result

    def entry(self, name):
        return next(test for test in self.result.report["tests"] if self.name_of(test) == self.subject.reported(name))

    def name_of(self, entry):
        return entry.get("parent", entry["name"]) if self.subject.has_files else entry["name"]

    def expect_outcomes(self, outcomes):
        expected = sorted((self.subject.reported(name), outcome) for name, outcome in outcomes.items())
        assert sorted((self.name_of(test), test["outcome"]) for test in self.result.report["tests"]) == expected

    def expect_one_start_each(self, names):
        assert self.subject.starts(self.muster) == dict.fromkeys(names, 1)


@pytest.fixture
def trial(subject, muster, place):
    return Trial(subject, muster, place)


@subjects_with()
def test_passing_tests_make_a_green_run(trial):
    tests = dict.fromkeys(["one", "two", "three"], "pass")
    assert trial.run(tests, slots=2).expect(0).errors == []
    trial.expect_outcomes(dict.fromkeys(tests, "passed"))
    trial.expect_one_start_each(tests)


@subjects_with()
def test_a_failure_keeps_its_message_and_spares_the_others(trial):
    result = trial.run({"before": "pass", "broken": "fail", "after": "pass"}).expect(1)
    trial.expect_outcomes({"before": "passed", "broken": "failed", "after": "passed"})
    assert FAILURE in json.dumps(trial.entry("broken")) and FAILURE in result.text
    assert FAILURE not in json.dumps(trial.entry("after"))
    assert result.errors == []


@subjects_with("skip")
def test_a_skip_is_neither_a_pass_nor_a_failure(trial):
    trial.run({"runs": "pass", "skips": "skip"}).expect(0)
    trial.expect_outcomes({"runs": "passed", "skips": "skipped"})


@subjects_with("crash")
def test_a_crash_is_blamed_on_its_test(trial):
    trial.run({"before": "pass", "dies": "crash", "after": "pass"}).expect(1)
    trial.expect_outcomes({"before": "passed", "dies": trial.subject.death_outcome, "after": "passed"})


@subjects_with("exit")
def test_leaving_with_status_0_is_no_pass(trial):
    trial.run({"before": "pass", "leaves": "exit", "after": "fail"}).expect(1)
    trial.expect_outcomes({"before": "passed", "leaves": trial.subject.death_outcome, "after": "failed"})


@subjects_with("hang")
def test_a_hang_times_out_with_its_last_words(trial):
    trial.run({"before": "pass", "hangs": "hang", "after": "pass"}, "--timeout", trial.subject.limit).expect(1)
    trial.expect_outcomes({"before": "passed", "hangs": trial.subject.hang_outcome, "after": "passed"})
    assert LAST_WORDS in json.dumps(trial.entry("hangs"))


@subjects_with("setup")
def test_a_failed_set_up_fails_the_run(trial):
    result = trial.run({"one": "pass", "two": "pass"}, fault="setup").expect(1)
    assert FAILURE in result.text
    assert "passed" not in (trial.entry("one")["outcome"], trial.entry("two")["outcome"])


@subjects_with("teardown")
def test_a_failed_tear_down_fails_the_run(trial):
    result = trial.run({"one": "pass", "two": "pass"}, fault="teardown").expect(1)
    assert FAILURE in result.text
    assert result.errors or result.count("failed") == 2, "a shared tear-down is an error, which survives retries"
    trial.expect_one_start_each(["one", "two"])


@subjects_with("discovery")
def test_a_discovery_error_fails_the_run(trial):
    result = trial.run({"one": "pass"}, fault="discovery").expect(1)
    assert FAILURE in json.dumps(result.errors) and FAILURE in result.text
    assert result.count("passed") == 0


@subjects_with()
def test_an_empty_selection_runs_nothing(trial):
    result = trial.run({"one": "pass", "two": "fail"}, "--filter", "Name=absent").expect(4)
    assert result.outcomes == {}
    trial.expect_one_start_each([])


@subjects_with("odd_names")
@pytest.mark.parametrize("isolation", [[], ["--isolate", "test"]], ids=["together", "apart"])
def test_odd_names_each_run_once(trial, isolation):
    trial.run({**dict.fromkeys(ODD_NAMES, "fail"), "xyz": "pass"}, *isolation, slots=2).expect(1)
    trial.expect_outcomes({**dict.fromkeys(ODD_NAMES, "failed"), "xyz": "passed"})
    trial.expect_one_start_each([*ODD_NAMES, "xyz"])


@subjects_with("shuffle")
def test_the_order_of_discovery_is_irrelevant(trial):
    tests = {f"test{number:02}": "fail" if number % 3 == 0 else "pass" for number in range(12)}
    trial.run(tests, fault="shuffle", slots=3).expect(1)
    trial.expect_outcomes({name: behaviour + "ed" for name, behaviour in tests.items()})
    trial.expect_one_start_each(tests)


@subjects_with("only_listed")
def test_a_test_that_exists_only_at_discovery_fails(trial):
    # With one slot, the process that lists the tests may run them too. Without a filter, idle agents list at once.
    tests = {"before": "pass", "ghost": "only_listed", "after": "pass"}
    trial.run(tests, "--filter", "FullyQualifiedName!=absent", slots=2).expect(1)
    trial.expect_outcomes({"before": "passed", "ghost": "failed", "after": "passed"})
    trial.expect_one_start_each(["before", "after"])

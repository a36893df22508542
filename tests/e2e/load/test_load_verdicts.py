"""Whether a load run's counts, rates and verdict are true."""

import csv
import json
import random
import subprocess
import time
from collections import Counter

import pytest

from web import free_ports, scenario


def step(url, more=""):
    return f'[[scenario.request]]\nurl = "{url}"\n{more}\n'


def every_nth_fails(site, nth):
    site.routes["/"] = lambda _: (500, {}, "") if len(site.seen) % nth == 0 else "ok"


def test_over_one_percent_of_errors_fails_unless_all_errors_have_a_threshold(load, site):
    test = scenario(site.url, "iterations = 100")
    every_nth_fails(site, 100)
    load(test).expect(0)
    every_nth_fails(site, 50)
    assert load(test).expect(1).errors == ["2% of requests failed, which is over 1%: status 500"]
    load(test, "--threshold", "GET /: error_rate < 5%").expect(1)
    load(test, "--threshold", "errors >= 0").expect(1)
    load(test, "--threshold", "error_rate < 5%").expect(0)


def test_a_figure_has_the_digits_that_tell_it_from_its_limit(load, site):
    every_nth_fails(site, 99)
    result = load(scenario(site.url, "iterations = 299")).expect(1)
    assert result.errors == ["1.003% of requests failed, which is over 1%: status 500"]
    site.seen.clear()
    result = load(scenario(site.url, "iterations = 299"), "--threshold", "error_rate <= 1%").expect(1)
    assert result.report["thresholds"][0]["measured"] == "1.003%"


def test_a_threshold_on_a_name_with_two_meanings_is_refused(load, site):
    steps = f'[[scenario.step]]\ntransaction = "pay"\nstep = [{{ url = "{site.url}" }}]'
    test = f'[[scenario]]\nname = "pay"\niterations = 1\n{steps}'
    assert "names a scenario and a transaction" in load(test, "--threshold", "pay: p95 < 9s").expect(2).text
    load(scenario(site.url, request='name = "s"'), "--threshold", "s: count >= 1").expect(0)


def test_counted_iterations_that_fall_behind_their_rate_are_not_delivered(load, site):
    site.routes["/"] = site.slow(0.3)
    result = load(scenario(site.url, "rate = 100\nusers = 1\niterations = 10"), "--threshold", "rps > 90").expect(3)
    assert f"sent {len(site.seen)} of 10 planned iterations" in result.errors[0]


def test_failures_of_unrecorded_requests_count_towards_the_limit(load, site):
    site.routes["/hidden"] = (500, {}, "")
    test = scenario(site.url, "iterations = 5") + f'[[scenario.request]]\nurl = "{site.url}/hidden"\nrecord = false\n'
    result = load(test).expect(1)
    assert (result.total["requests"], result.total["errors"]) == (5, 0)
    assert "not recorded, error_rate is 50%" in result.errors[0] and result.causes == {"status 500": 5}
    load(test, "--threshold", "error_rate < 40%").expect(1)
    load(test, "--threshold", "error_rate < 60%").expect(0)


def test_a_negated_check_looks_at_every_match(load, site):
    site.routes["/"] = '[{"state": "ok"}, {"state": "error"}]'
    check = 'check = [{ json = "$..state", equals = "error", not = true'
    load(scenario(site.url, request=check + " }]")).expect(1)
    load(scenario(site.url, request=check + ", index = 0 }]")).expect(0)


def test_quick_failures_do_not_flatter_percentiles(load, site):
    site.routes["/"] = lambda seen: site.slow(0.1)(seen) if len(site.seen) == 1 else (500, {}, "")
    result = load(scenario(site.url, "iterations = 10"), "--threshold", "errors < 99").expect(0)
    assert result.total["latency_ms"]["min"] >= 99 and result.series["test", "s"]["latency_ms"]["min"] >= 99
    result = load(scenario(site.url), "--threshold", "errors < 99", "--threshold", "p95 < 1s").expect(1)
    assert result.report["thresholds"][1]["value"] is None


@pytest.mark.parametrize(("settings", "code"), [("iterations = 3", 0), ("iterations = 4", 3), ('duration = "9s"', 3)])
def test_running_out_of_unique_rows_is_invalid(load, muster, site, settings, code):
    muster.write("rows.csv", "id\n1\n2\n3\n")
    data = 'data = [{ file = "rows.csv", order = "unique" }]'
    result = load(scenario(site.url + "/{{rows.id}}", settings, top=data)).expect(code)
    assert site.paths == ["/1", "/2", "/3"] and ("ran out of unique rows" in result.text) == (code == 3)


def test_a_failed_connection_is_an_error_but_no_request(load, site):
    test = scenario(site.url, "iterations = 3") + step(f"http://127.0.0.1:{free_ports(1)[0]}/down")
    total = load(test).expect(1).total
    assert (total["requests"], total["errors"], total["failed_connections"]) == (3, 3, 3)


def test_a_loop_that_cannot_succeed_ends(load, site):
    site.routes["/"] = (500, {}, "")
    loop = f'while = {{ variable = "go", equals = "1" }}\nstep = [{{ url = "{site.url}" }}]'
    test = f'[[scenario]]\niterations = 1\nparameters = {{ go = "1" }}\n[[scenario.step]]\n{loop}'
    assert "100 times with no request that worked" in load(test).expect(1).text
    assert len(site.seen) == 100


def test_each_rate_is_over_its_own_planned_time_however_late_the_responses(load, site):
    site.routes["/late"] = site.slow(0.6)
    spike = '[[scenario]]\nname = "spike"\nrate = 20\nstart_after = "200ms"\nduration = "300ms"\n'
    spike += step(site.url + "/late")
    result = load(scenario(site.url, 'rate = 5\nduration = "1s"') + spike).expect(0)
    rates = {name: entry["per_second"] for (kind, name), entry in result.series.items() if kind == "request"}
    assert rates == pytest.approx({"GET /": 5, "GET /late": 20})
    assert result.total["per_second"] == pytest.approx(11)


def test_an_agents_users_are_those_that_ran(load, site):
    settings = 'users = 30\nincrease = { from = 2, by = 1, every = "1m" }\nduration = "200ms"\npause = "50ms"'
    assert load(scenario(site.url, settings)).expect(0).report["agents"][0]["users"] == 2


@pytest.mark.parametrize("seed", range(4))
def test_counts_and_rates_equal_the_log_of_a_server_that_fails_stalls_and_redirects(load, site, seed):
    chance, logged, failures = random.Random(seed), Counter(), Counter()

    def answer(seen):
        path = seen.path.split("?")[0]
        is_hop = "hop" in seen.path
        fate = chance.choice(["ok", "ok", "fail", "stall", "cut", "ok" if is_hop else "redirect"])
        logged[path + " (redirects)" * (fate == "redirect")] += 1
        failures[path] += fate in ("fail", "stall", "cut")
        if fate == "stall":
            site.closing.wait(60)
        cut = b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nabc"
        return {"fail": (503, {}, ""), "cut": cut, "redirect": (302, {"Location": path + "?hop"}, "")}.get(fate, "ok")

    test, planned_s = 'thresholds = ["error_rate < 100%"]\n', {}
    for name in "abc"[: chance.randint(1, 3)]:
        planned_s[name] = chance.choice([0.25, 0.5])
        connections = chance.choice(["per_user", "per_iteration"])
        test += f'[[scenario]]\nname = "{name}"\nrate = {chance.choice([12, 20, 40])}\nconnections = "{connections}"\n'
        test += f'start_after = "{chance.choice([0, 300])}ms"\nduration = "{planned_s[name]}s"\ntimeout = "1s"\n'
        for index in range(chance.randint(1, 3)):
            site.routes[f"/{name}{index}"] = answer
            test += step(
                f"{site.url}/{name}{index}", f'name = "/{name}{index}"\nmethod = "{chance.choice(["GET", "PUT"])}"'
            )
    result = load(test, "-j", 2).expect(0)
    requests = {name: entry for (kind, name), entry in result.series.items() if kind == "request"}
    assert {name: entry["count"] for name, entry in requests.items()} == logged
    assert +Counter({name: entry["errors"] for name, entry in requests.items()}) == +failures
    rates = {name: count / planned_s[name[1]] for name, count in logged.items()}
    assert {name: entry["per_second"] for name, entry in requests.items()} == pytest.approx(rates)
    assert result.total["requests"] == len(site.seen)


def test_stages_of_a_rate_have_a_row_each(load, muster, site):
    stages = 'stages = [{ over = "500ms", rate = 40 }, { over = "250ms", rate = 40 }, { over = "500ms", rate = 0 }]'
    result = load(scenario(site.url, stages), "--report", "seconds.csv").expect(0)
    rows = {
        name: (entry["count"], entry["per_second"]) for (kind, name), entry in result.series.items() if kind == "stage"
    }
    assert rows == {"1: 500ms to 40/s": (10, 20), "2: 250ms to 40/s": (10, 40), "3: 500ms to 0/s": (10, 20)}
    seconds = list(csv.DictReader((muster.project / "seconds.csv").open()))
    assert [int(second["iterations_planned"]) for second in seconds[:2]] == [28, 2]
    assert sum(int(second["requests"]) for second in seconds) == len(site.seen) == 30


def test_stages_of_users_ramp_up_and_down(load, site):
    times = {}
    site.routes["/"] = lambda seen: times.setdefault(seen.path, []).append(time.monotonic()) or "ok"
    stages = 'pause = "20ms"\nstages = [{ over = "1800ms", users = 2 }, { over = "1800ms", users = 0 }]'
    load(scenario(site.url + "/?{{$user}}", stages)).expect(0)
    first, second = times["/?1"], times["/?2"]
    assert len(times) == 2 and first[0] + 0.3 < second[0] and second[-1] + 0.3 < first[-1]


def test_a_threshold_that_stays_broken_aborts_the_run(load, site):
    every_nth_fails(site, 2)
    top = 'thresholds = [{ threshold = "error_rate < 5%", abort = "1s" }]'
    result = load(scenario(site.url, 'rate = 20\nduration = "10m"', top=top)).expect(1)
    assert "aborted after" in result.errors[0] and result.report["gaps"] == []
    assert result.total["requests"] == len(site.seen) and result.total["per_second"] == pytest.approx(20, rel=0.1)


@pytest.mark.slow
def test_a_search_finds_the_highest_rate_that_holds(load, site):
    settings = 'search = { from = 10, to = 80, trial = "400ms", within_percent = 50 }'
    result = load(scenario(site.url, settings), "--threshold", "count <= 13").expect(0)
    trials = [(trial["rate"], trial["held"]) for trial in result.report["search"]["trials"]]
    assert trials == [(10, True), (20, True), (40, False), (30, True)] and len(site.seen) == 4 + 8 + 16 + 12
    assert result.report["search"]["highest_rate"] == 30 and "thresholds hold is 30/s" in result.text
    assert "do not hold at 10/s" in load(scenario(site.url, settings), "--threshold", "count < 1").expect(1).text


def test_the_baseline_is_the_last_passing_run_of_the_same_test(load, muster, site):
    def run(name, iterations, *options):
        top = f'name = "{name}"\nthresholds = ["s: count < baseline + 50%"]'
        return load(scenario(site.url, f"iterations = {iterations}", top=top), *options)

    assert "there is no baseline" in run("a", 4).expect(2).text
    run("a", 4, "--compare", "none", "--report", "four.json").expect(0)
    run("b", 20, "--compare", "none").expect(0)
    run("a", 7).expect(1)
    assert run("a", 5).expect(0).report["thresholds"][0]["threshold"].endswith("(4 in run 1)")
    run("a", 7, "--compare", "four.json").expect(1)
    run("a", 7, "--compare", "2").expect(0)


@pytest.mark.parametrize("in_one_repository", [True, False])
def test_a_file_of_the_same_name_in_another_folder_is_no_baseline(load, muster, site, in_one_repository):
    if in_one_repository:
        subprocess.run(["git", "init", "-q", muster.project], check=True)
    first, second = (muster.write(f"{folder}/load.toml", scenario(site.url)) for folder in "ab")
    load(first).expect(0)
    assert "there is no baseline" in load(second, "--compare", "last").expect(2).text
    load(second).expect(0)
    assert load(first, "--compare", "last").expect(0).report["comparison"]["with"] == "run 1"


def test_failures_are_shown_and_sampled_without_their_secrets(load, muster, site):
    site.routes["/in"] = (302, {"Location": "/welcome", "Set-Cookie": "id=cookie-value"}, "")
    site.routes["/welcome"] = '{"t": "bearer-value", "state": "pending"}'
    site.routes["/pay"] = lambda seen: (500, {}, 'deadlock {"refresh_token": "fresh-value"} ' + seen.body.decode())
    extract = 'extract = [{ json = "t", into = "t" }, { json = "state", into = "state" }]'
    pay = 'auth = { bearer = "{{t}}" }\nform = { pin = "{{env.PIN}}" }'
    test = scenario(site.url + "/in", "iterations = 5", extract) + step(site.url + "/pay", pay)
    env = {"PIN": "pin&value"}
    once = muster("load", muster.write("once.toml", test), "--once", env=env).expect(1).text
    assert all(text in once for text in ("GET /welcome", "> POST /pay", "< deadlock", "{{state}} = pending"))
    result = load(test, env=env).expect(1)
    samples = result.series["request", "POST /pay"]["error_samples"]
    assert len(samples) == 3 and "deadlock" in samples[0]["response"]
    assert "value" not in once + json.dumps(samples)


def test_a_transaction_that_the_cool_down_cuts_short_is_not_silently_left_out(load, site):
    def answer(_):
        if len(site.seen) > 2:
            time.sleep(3)  # The second pass is still at its first request when the run ends.
        return "ok"

    site.routes["/"] = answer
    steps = f'[[scenario.step]]\ntransaction = "pay"\nstep = [{{ url = "{site.url}" }}, {{ url = "{site.url}" }}]'
    test = f'cool_down = "0"\n[[scenario]]\nname = "s"\nusers = 1\nduration = "2s"\n{steps}'
    result = load(test, "--threshold", "pay: max < 2500ms").expect(1)
    assert [series["count"] for series in result.report["series"] if series["kind"] == "transaction"] == [2]
    site.seen.clear()
    assert "the figures of pay leave out passes" in load(test).expect(0).text


@pytest.mark.parametrize(("limit", "code"), [("max < 500ms", 1), ("errors < 1", 1), ("max < 1m", 0)])
def test_a_pass_that_a_threshold_judges_outlasts_the_cool_down(load, site, limit, code):
    def last(_):
        time.sleep(0.5)
        return (500, {}, "") if limit.startswith("errors") else "ok"

    site.routes.update({"/": "ok", "/last": last, "/after": "ok"})
    inner = f'{{ url = "{site.url}" }}, {{ think = "2s" }}, {{ url = "{site.url}/last" }}'
    steps = f'[[scenario.step]]\ntransaction = "pay"\nstep = [{inner}]\n[[scenario.step]]\nurl = "{site.url}/after"'
    test = f'cool_down = "0"\n[[scenario]]\nname = "s"\nusers = 1\nduration = "1s"\n{steps}'
    load(test, "--threshold", f"pay: {limit}").expect(code)
    assert [seen.path for seen in site.seen] == ["/", "/last"]


def test_a_judged_pass_that_cannot_end_in_time_makes_the_run_invalid(load, site):
    site.routes["/"] = "ok"
    inner = f'{{ url = "{site.url}" }}, {{ think = "1h" }}, {{ url = "{site.url}" }}'
    test = '[[scenario]]\nname = "s"\nusers = 1\nduration = "1s"\n[[scenario.step]]\ntransaction = "pay"\n'
    assert "would not end within" in load(f"{test}step = [{inner}]", "--threshold", "pay: max < 1m").expect(3).text


def test_ip_switching_without_a_range_makes_the_run_invalid(load, site):
    site.routes["/"] = "ok"
    assert "no ip_range" in load(scenario(site.url, "iterations = 1\nip_switching = true")).expect(3).text

"""The shape of a load, its verdict and its reports, on one machine and on several."""

import csv
import json
import re
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter, defaultdict

import psutil
import pytest
from harness import lines_of, need, wait_until
from lxml import etree, html
from raw_api import Api

from web import scenario


def mix(url, settings, **shares):
    tests = "".join(
        f'[[scenario.test]]\nname = "{name}"\nshare = {share}\nrequest = [{{ url = "{url}/{name}/{{{{$user}}}}" }}]\n'
        for name, share in shares.items()
    )
    return f"[[scenario]]\n{settings}\n{tests}"


def names_in(paths):
    return [path.split("/")[1] for path in paths]


def users_over_time(result):
    return [point["users"] for point in result.report["timeline"]]


def test_mixes_by_iteration_and_in_sequence(load, site):
    load(mix(site.url, "iterations = 20", a=75, b=25)).expect(0)
    assert Counter(names_in(site.paths)) == {"a": 15, "b": 5}
    site.seen.clear()
    load(mix(site.url, 'iterations = 2\nmix = "sequence"', a=1, b=9)).expect(0)
    assert names_in(site.paths) == list("abab")


def test_a_pace_is_tests_for_each_user_in_an_hour(load, site):
    result = load(mix(site.url, 'iterations = 6\nmix = "pace"', a=24000, b=12000)).expect(0)
    assert Counter(names_in(site.paths)) == {"a": 4, "b": 2}
    assert result.report["measured_s"] >= 0.5


@pytest.mark.slow
def test_steps_and_a_warm_up_that_is_not_counted(load, site):
    settings = 'users = 5\nduration = "2s"\npause = "50ms"\nincrease = { from = 1, by = 2, every = "1200ms" }'
    result = load(scenario(site.url, settings, top='warm_up = "1s"')).expect(0)
    assert users_over_time(result)[:3] == [1, 3, 5]
    warm_up = sum(point["requests"] for point in result.report["timeline"] if point["warm_up"])
    assert warm_up > 0 and result.total["requests"] == len(site.seen) - warm_up


@pytest.mark.slow
def test_a_goal_adds_users_until_it_is_met(load, site):
    goal = 'goal = { metric = "rps", low = 22, high = 45, add = 2, every = "1s" }'
    result = load(scenario(site.url, f'users = 50\nduration = "4s"\npause = "100ms"\n{goal}')).expect(0)
    assert users_over_time(result)[0] == 1 and 3 <= max(users_over_time(result)) <= 7


def test_browsers_networks_and_pooled_connections(load, site):
    site.routes["/"] = "x" * 10_000
    settings = """users = 10\niterations = 10\nconnections = "pooled"\npool_size = 2
        browser = [{ share = 70, headers = { User-Agent = "a" } }, { share = 30, headers = { User-Agent = "b" } }]
        network = [{ down_kbps = 400, round_trip = "100ms" }]"""
    result = load(scenario(site.url, settings)).expect(0)
    assert Counter(seen.headers["User-Agent"] for seen in site.seen) == {"a": 7, "b": 3}
    assert len({seen.port for seen in site.seen}) <= 2
    assert result.total["latency_ms"]["min"] >= 300


def test_thinking_is_waited_for_but_is_no_latency(load, site):
    result = load(scenario(site.url, request='think = "1s"') + f'[[scenario.request]]\nurl = "{site.url}"').expect(0)
    assert result.report["measured_s"] >= 1 > result.series["test", "s"]["latency_ms"]["max"] / 1000


@pytest.mark.slow
def test_p2_latency_counts_from_the_planned_start(load, nginx):
    running = load.start(scenario(nginx.url, 'rate = 1000\nusers = 10\nduration = "5s"'))
    nginx.log(1000)
    nginx.process.suspend()
    suspended_at = time.monotonic()
    with pytest.raises(psutil.TimeoutExpired):
        nginx.process.wait(1)
    stall_ms = (time.monotonic() - suspended_at) * 1000  # A busy machine oversleeps.
    nginx.process.resume()
    total = running.outcome().expect(0).total
    assert total["requests"] == len(nginx.log(5000)) == 5000
    assert stall_ms - 300 < total["latency_ms"]["p95"] < stall_ms + 100 and total["service_ms"]["p95"] < 100


def test_p3_load_that_is_not_delivered_is_invalid(load, nginx):
    result = load(scenario(nginx.url + "/unlogged", 'rate = 5000000\nusers = 20\nduration = "500ms"'), "-j", 1)
    agent = result.expect(3).report["agents"][0]
    assert result.errors == [f"{agent['name']} sent {agent['requests']:,} of 2,500,000 planned iterations"]


def worker_of(command):
    found = [child for child in psutil.Process(command.process.pid).children(True) if "load-worker" in child.cmdline()]
    return found[0]


def test_an_agent_that_falls_behind_is_overloaded(load, site):
    running = load.start(scenario(site.url, 'users = 10\nramp_up = "1s"\nduration = "1s"\npause = "10ms"'))
    wait_until(lambda: site.seen)
    worker = worker_of(running)
    worker.suspend()
    with pytest.raises(psutil.TimeoutExpired):
        worker.wait(1)
    worker.resume()
    assert "was overloaded" in running.outcome().expect(3).errors[0]


def test_p4_running_out_of_ports_is_the_agents_fault(load, nginx):
    result = load(scenario(nginx.url, 'users = 40\nduration = "20s"'), "--attr", "source_ports=45000-45009").expect(3)
    assert len(result.errors) == 1 and "ran out of source ports; give it more addresses" in result.errors[0]
    assert result.report["agents"][0]["name"] in result.errors[0] and result.total["errors"] == 0


@pytest.mark.slow
def test_p5_distinct_urls_make_one_series_in_flat_memory(load, nginx):
    running = load.start(scenario(nginx.url + "/item/{{$guid}}", 'users = 16\nduration = "120s"'), "-j", 1)

    def memory_after(requests):
        wait_until(lambda: nginx.log_file.stat().st_size > requests * 65)
        return worker_of(running).memory_info().rss

    early, late = memory_after(20_000), memory_after(120_000)
    running.process.send_signal(signal.SIGINT)
    assert list(running.outcome().expect(130).series) == [("request", "GET /item/{{$guid}}"), ("test", "s")]
    assert late - early < 1 << 20


def test_p9_each_user_keeps_one_source_address(load, nginx):
    test = scenario(nginx.url + "/{{$user}}", 'users = 98\niterations = 294\nconnections = "per_iteration"')
    load(test + "[[scenario.request]]\nthink = '1ms'", "--attr", "ip_range=127.0.0.2-127.0.0.50").expect(0)
    log, users = nginx.log(294), defaultdict(set)
    for address, _, user, _ in log:
        users[address].add(user)
    assert set(users) == {f"127.0.0.{last}" for last in range(2, 51)}
    assert all(len(own) == 2 for own in users.values()) and len(set().union(*users.values())) == 98
    assert len({line[3] for line in log}) == 294


IN_A_NETWORK_OF_ITS_OWN = """
import http.server, subprocess, sys, threading
subprocess.run("ip link set lo up".split(), check=True)
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        print("from", self.client_address[0], flush=True)
        self.send_response(200)
        self.end_headers()
threading.Thread(target=http.server.HTTPServer(("127.0.0.1", 8080), Handler).serve_forever, daemon=True).start()
for adapter in ([], ["--attr", "ip_adapter=lo"]):
    print("exit", subprocess.run(sys.argv[1:] + adapter).returncode, flush=True)
print("left", subprocess.check_output("ip -4 -o address".split(), text=True).count("inet"))
"""


def test_addresses_are_checked_added_to_the_adapter_and_removed(muster):
    unshare = ["unshare", "--map-root-user", "--net"]
    need(shutil.which("ip") and subprocess.run([*unshare, "true"]).returncode == 0, "needs iproute2 and namespaces")
    file = muster.write("t.toml", scenario("http://127.0.0.1:8080/", "users = 2\niterations = 2"))
    prefix = [*unshare, sys.executable, "-c", IN_A_NETWORK_OF_ITS_OWN]
    out = muster("load", file, "-j", 2, "--attr", "ip_range=10.9.0.1-10.9.0.2", prefix=prefix).expect(0).out
    refused, _, added = out.partition("exit 3")
    assert "10.9.0.1 of its ip_range is not one of its addresses" in refused and "from 10" not in refused
    assert all(text in added for text in ("from 10.9.0.1", "from 10.9.0.2", "exit 0", "left 1"))


def test_thresholds_reports_and_comparison(load, muster, site):
    test = scenario(site.url, "iterations = 5", 'name = "<script>x</script>"', 'warnings = ["count > 100"]')
    load(test, "--threshold", "p95 < 20s", "--report", "before.json").expect(0)
    reports = ["--report", "r.xml", "--report", "r.html", "--compare", "last"]
    result = load(test, "--threshold", "s: max < 0.0001ms", "--threshold", "errors <= 0", *reports).expect(1)
    assert [entry["passed"] for entry in result.report["thresholds"]] == [False, True]
    assert 'warning: "count > 100"' in result.text
    assert etree.parse(muster.project / "r.xml").xpath("//testcase[failure]/@name") == ["s: max < 0.0001ms"]
    page = html.parse(str(muster.project / "r.html"))
    assert not page.xpath("//*[@src or starts-with(@href, 'http')]")
    assert json.loads(page.getroot().get_element_by_id("report").text) == result.report
    from_file = load(test, "--compare", "before.json").expect(0)
    befores = [[change["before"] for change in one.report["comparison"]["changes"]] for one in (result, from_file)]
    assert befores[0] == pytest.approx(befores[1], rel=1e-3)
    assert json.loads(muster("runs", "show", "2", "--json").expect(0).out)["total"] == result.total
    muster("runs", "export", "2", "seconds.csv").expect(0)
    with (muster.project / "seconds.csv").open() as seconds:
        assert sum(int(row["requests"]) for row in csv.DictReader(seconds)) == result.total["requests"]


def test_no_samples_is_no_data(load, site):
    result = load(scenario(site.url, request="record = false"), "--threshold", "p95 < 1s").expect(3)
    assert result.total["latency_ms"]["p95"] is None and "no data" in result.errors[0]


@pytest.mark.slow
def test_unit_tests_are_load_without_their_hosts_start_up(load, muster):
    need(shutil.which("python3"), "install python3")
    muster.write("conftest.py", "import time\nprint('up', file=open('starts', 'a'), flush=True)\ntime.sleep(0.7)")
    body = "def test_ok():\n  pass\ndef test_bad():\n  assert False\n"
    muster.write("test_it.py", body)
    tests = "".join(f'[[scenario.test]]\ntarget = "test_it.py"\nname = "test_{name}"\n' for name in ("ok", "bad"))
    result = load(f"[[scenario]]\niterations = 8\n{tests}", env={"PATH": "/usr/bin:/bin"}).expect(1)
    assert (result.total["requests"], result.total["errors"]) == (8, 4)
    assert result.total["latency_ms"]["max"] < 700
    assert len(lines_of(muster.project / "starts")) <= 2, "once to list the tests, and once for the user"


@pytest.mark.slow
def test_p6_users_are_split_by_mix_and_by_weight(load, lab, site):
    lab.add_agent("heavy", "--weight", 100, "--attr", "pair")
    lab.add_agent("light", "--weight", 50, "--attr", "pair")
    result = load(scenario(site.url, "users = 100\niterations = 100"), "--remote").expect(0)
    assert {agent["name"]: agent["users"] for agent in result.report["agents"]} == {"heavy": 67, "light": 33}
    lab.add_agents(3)
    site.seen.clear()
    result = load(
        mix(site.url, 'users = 20\niterations = 20\nmix = "users"\npause = "9s"', a=35, b=55, c=10), "--remote"
    )
    assert len(result.expect(0).report["agents"]) == 5
    assert Counter(names_in(set(site.paths))) == {"a": 7, "b": 11, "c": 2}


@pytest.mark.slow
def test_p7_unique_rows_are_used_once_across_agents(load, lab, muster, site):
    muster.write("rows.csv", "id\n" + "".join(f"{row}\n" for row in range(100)))
    lab.add_agents(3, hide=muster.project)
    data = 'data = [{ file = "rows.csv", order = "unique" }]'
    result = load(scenario(site.url + "/{{rows.id}}", "users = 7\niterations = 100", top=data), "--remote").expect(0)
    assert sorted(site.paths) == sorted(f"/{row}" for row in range(100))
    assert all(agent["requests"] > 0 for agent in result.report["agents"])


@pytest.mark.slow
def test_unique_rows_are_used_once_by_scenarios_on_different_agents(load, lab, muster, site):
    for name in "ab":
        lab.add_agent(name)
    muster.write("rows.csv", "id\n" + "".join(f"{row}\n" for row in range(8)))
    test = 'data = [{ file = "rows.csv", order = "unique" }]\n'
    for name in "ab":
        test += (
            f'[[scenario]]\nagents = ["{name}"]\niterations = 4\nrequest = [{{ url = "{site.url}/{{{{rows.id}}}}" }}]\n'
        )
    load(test, "--remote").expect(0)
    assert sorted(site.paths) == [f"/{row}" for row in range(8)]


def test_roles_are_watched_and_agents_are_all_or_none(load, lab, site):
    lab.add_agent("maker")
    lab.add_agent("server", "--attr", "role=web")
    top = 'role = [{ name = "web", require = ["role=web"] }]'
    test = scenario(site.url + "/{{$agent}}", 'users = 2\nduration = "1500ms"\npause = "20ms"', top=top)
    assert "needs 2 agents" in load(test, "--remote", "--agents", 2).expect(3).errors[0]
    assert site.seen == []
    result = load(test, "--remote", "--threshold", "web: memory_available_mb < 1").expect(1)
    assert result.report["thresholds"][0]["value"] > 1 and result.report["gaps"] == []
    assert set(site.paths) == {"/maker"}


def wait_for_samples(muster, agents):
    def has_them():
        shown = muster("runs", "show", "--remote", "--json")
        return shown.code == 0 and sum(a["requests"] > 0 for a in json.loads(shown.out).get("agents", [])) == agents

    wait_until(has_them)


@pytest.mark.slow
def test_p8_a_lost_agent_leaves_a_gap(load, lab, muster, site):
    lab.add_agents(3)
    # Its second request gets no answer, so the victim cannot finish its part before it is killed.
    site.routes["/agent-2"] = lambda seen: "ok" if site.paths.count(seen.path) == 1 else site.slow(600)(seen)
    running = load.start(scenario(site.url + "/{{$agent}}", 'users = 3\nduration = "4s"\npause = "20ms"'), "--remote")
    wait_for_samples(muster, 3)
    assert {agent["state"] for agent in lab.list_agents().values()} == {"running"}
    worker = worker_of(lab.agents["agent-2"])
    lab.agents["agent-2"].stop(signal.SIGKILL)
    result = running.outcome().expect(3)
    assert [gap["agent"] for gap in result.report["gaps"]] == ["agent-2"]
    assert all(agent["requests"] > 0 for agent in result.report["agents"]) and not worker.is_running()


@pytest.mark.slow
def test_p8_load_stops_when_its_lease_ends(load, lab, muster, site):
    agent = lab.add_agent("only")
    running = load.start(scenario(site.url, 'duration = "100s"\npause = "20ms"'), "--remote")
    wait_for_samples(muster, 1)
    worker = worker_of(agent)
    lab.controller.stop(signal.SIGKILL)
    wait_until(lambda: not worker.is_running(), 15)
    lab.start_controller()
    result = running.outcome().expect(3)
    assert result.total["requests"] > 0 and result.report["gaps"][0]["to_s"] == 100


def test_a_local_load_run_finds_the_software_that_it_requires(load, site):
    load(mix(site.url, "iterations = 1", a=1), "--require", "python").expect(0)


@pytest.mark.parametrize("path", ["a.length()", "a[0"])
def test_an_unsupported_json_path_is_refused_before_the_run(load, site, path):
    request = f'{{ url = "{site.url}/", check = [{{ json = "{path}", not = true }}] }}'
    result = load(f'[[scenario]]\niterations = 1\n[[scenario.test]]\nname = "a"\nrequest = [{request}]\n').expect(2)
    assert "is not valid" in result.text and not site.paths


@pytest.mark.slow
def test_a_live_run_has_series_on_metrics(load, lab, muster, site):
    lab.add_agent("only")
    running = load.start(scenario(site.url, 'rate = 10\nduration = "100s"', "name = 'a \"b\"'"), "--remote")
    wait_for_samples(muster, 1)
    text = Api(lab, lab.muster.env["MUSTER_TOKEN"])("GET", "metrics")[1].decode()
    assert 'muster_load_users{run="1"} ' in text
    assert re.search(r'^muster_load_requests\{run="1",scenario="s",name="a \\"b\\""\} [1-9]', text, re.MULTILINE)
    running.process.send_signal(signal.SIGINT)
    running.outcome().expect(130)

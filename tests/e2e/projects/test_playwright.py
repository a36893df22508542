"""The runner for Playwright Test, without a browser. test_conformance.py has the rest."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path
from xml.etree import ElementTree

import pytest
from harness import lines_of
from languages import use_node

OPENING = "const { test, expect } = require('@playwright/test'), fs = require('fs');"


@pytest.mark.slow
def test_projects_retries_and_attachments_hold_on_an_agent(muster, lab):
    use_node(muster, "playwright", to_ship=True)
    projects = [{"name": "login", "testMatch": "login.js"}, {"name": "shop", "dependencies": ["login"], "retries": 1}]
    muster.write("playwright.config.js", f"module.exports = {json.dumps({'projects': projects})}")
    muster.write("login.js", OPENING + "test('logs in', () => fs.writeFileSync('session', ''))")
    body = """test.describe('cart (new)', { tag: '@smoke' }, () => {
      test('wobbles', async ({}, info) => {
        await info.attach('note', { body: 'seen', contentType: 'text/plain' });
        expect(fs.existsSync('session') && info.retry).toBe(1);
      });
    });
    test('is left out', () => { throw new Error() });"""
    muster.write("cart.spec.js", OPENING + body)
    lab.add_agent("one", hide=muster.project)
    result = lab.run("--filter", "TestCategory=smoke").expect(0)
    name = "[shop] cart.spec.js > cart (new) > wobbles"
    assert result.outcomes == {name: "flaky"}
    assert "seen" in [Path(file).read_text() for file in result.tests[name]["artifacts"]]


@pytest.mark.slow
def test_reports_show_projects_as_configurations(muster):
    use_node(muster, "playwright")
    muster.write("playwright.config.js", "module.exports = { projects: [{ name: 'narrow' }, { name: 'wide' }] }")
    muster.write("a.spec.js", OPENING + "test('fits', ({}, info) => expect(info.project.name).toBe('wide'))")
    tests = muster.run("--report", "junit.xml").expect(1).tests
    projects = ("narrow", "wide")
    configurations = {name: test["configuration"] for name, test in tests.items()}
    assert configurations == {f"[{project}] a.spec.js > fits": {"project": project} for project in projects}
    suites = ElementTree.parse(muster.project / "junit.xml").iter("testsuite")
    failures = {suite.get("name"): suite.get("failures") for suite in suites}
    assert failures == {"playwright [project=narrow]": "1", "playwright [project=wide]": "0"}
    assert muster.run("--failed").expect(1).outcomes == {"[narrow] a.spec.js > fits": "failed"}
    muster("tests", "slow").expect(0)
    with closing(sqlite3.connect(next(Path(muster.env["MUSTER_HOME"], "local").glob("*.db")))) as store:
        stored = {configuration for (configuration,) in store.execute("SELECT configuration FROM results")}
    assert stored == {f"project={project}" for project in projects}


@pytest.mark.slow
@pytest.mark.parametrize("listing", [[], ["--filter", "spec"]], ids=["unlisted", "listed"])
def test_a_serial_group_and_the_global_set_up_hold(muster, listing):
    use_node(muster, "playwright")
    muster.write("playwright.config.js", "module.exports = { globalSetup: './set-up.js', fullyParallel: true }")
    muster.write("set-up.js", "module.exports = () => require('fs').appendFileSync('set-ups', 'once\\n')")
    body = """test.describe.serial('steps', () => {
      test('first', () => {}); test('second', () => { throw new Error() }); test('third', () => {});
    });"""
    muster.write("a.spec.js", OPENING + body)
    result = muster.run("-j", "2", *listing).expect(1)
    outcomes = {"first": "passed", "second": "failed", "third": "not_run"}
    assert result.outcomes == {f"a.spec.js > steps > {name}": outcome for name, outcome in outcomes.items()}
    assert lines_of(muster.project / "set-ups") == ["once"]


@pytest.mark.slow
def test_no_test_is_blamed_for_a_web_server_that_does_not_start(muster):
    use_node(muster, "playwright")
    muster.write(
        "playwright.config.js", "module.exports = { webServer: { command: 'exit 3', wait: { stdout: /up/ } } }"
    )
    muster.write("a.spec.js", OPENING + "test('passes', () => {})")
    result = muster.run("--filter", "passes").expect(1)
    assert result.outcomes == {"a.spec.js > passes": "not_run"} and "webServer" in json.dumps(result.errors)


@pytest.mark.slow
def test_each_slot_has_a_worker_unless_the_settings_give_a_number(muster):
    use_node(muster, "playwright")
    muster.write("playwright.config.js", "module.exports = { workers: Number(process.env.STATED) || undefined }")
    muster.write("a.spec.js", OPENING + "test('counts', ({}, info) => console.log(info.config.workers))")
    for stated, workers in {"": "3\n", "1": "1\n"}.items():
        result = muster.run("-j", "3", env={"STATED": stated}).expect(0)
        assert result.tests["a.spec.js > counts"]["output"] == workers


@pytest.mark.slow
def test_a_replay_keeps_an_order_that_is_not_playwrights(muster):
    use_node(muster, "playwright")
    muster.write("playwright.config.js", "module.exports = {}")
    for name in "abc":
        muster.write(f"{name}.spec.js", OPENING + f"test('logs', () => fs.appendFileSync('log', '{name}\\n'))")
    muster.run().expect(0)
    (muster.project / "log").unlink()
    muster(
        "runs", "replay", 1, "b.spec.js > logs", "--after", "c.spec.js > logs", "--after", "a.spec.js > logs"
    ).expect(0)
    assert lines_of(muster.project / "log") == ["c", "a", "b"]

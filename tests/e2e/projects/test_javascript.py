"""The runners for Jest and Vitest. test_conformance.py has the rest."""

import json
import re

import pytest
from harness import lines_of
from languages import use_node

OPENINGS = {"jest": "", "vitest": "import { test, describe, expect } from 'vitest';"}
COVERAGE = {
    "jest": {"collectCoverage": True, "coverageThreshold": {"global": {"functions": 90}}},
    "vitest": {"test": {"coverage": {"enabled": True, "thresholds": {"functions": 90}}}},
}


def configure(muster, tool, settings):
    muster.write(f"{tool}.config.mjs", f"export default {json.dumps(settings)}")


@pytest.mark.slow
@pytest.mark.parametrize("tool", OPENINGS)
def test_an_agent_runs_the_test_script_with_its_build_variables_and_snapshots(muster, lab, tool):
    scripts = {"pretest": "echo open >built", "test": "npm run unit && eslint .", "unit": f"SHOP=open {tool} cart"}
    use_node(muster, tool, to_ship=True, scripts=scripts)
    body = """describe('cart', () => {
      test('opens', () => expect(require('fs').readFileSync('built', 'utf8').trim()).toBe(process.env.SHOP));
      test('looks the same', () => expect(2).toMatchInlineSnapshot('1'));
      test.todo('waits');
    });"""
    muster.write("cart.test.js", OPENINGS[tool] + body)
    muster.write("cart-broken.test.js", "throw new Error('no such thing')")
    muster.write("other.test.js", "throw new Error('the script leaves this out')")
    lab.add_agent("one", hide=muster.project)
    result = lab.run().expect(1)
    assert result.outcomes == {
        "cart.test.js > cart > opens": "passed",
        "cart.test.js > cart > looks the same": "failed",
        "cart.test.js > cart > waits": "skipped",
        "cart-broken.test.js": "failed",
    }
    assert "no such thing" in result.tests["cart-broken.test.js"]["message"] and result.errors == []


@pytest.mark.slow
def test_an_agent_gets_the_ignored_folder_of_an_entry_point_and_no_other_ignored_file(muster, lab):
    use_node(muster, "vitest", to_ship=True, main="src/index.js", exports={".": {"require": "./dist/index.cjs"}})
    muster.write(".gitignore", "node_modules\ndist\nprivate*\n")
    for name in ("src/index.js", "src/private.txt", "private/key.txt", "dist/index.cjs", "dist/part.cjs"):
        muster.write(name, "")
    body = """test('looks', () => {
      const files = [['dist', 'part.cjs'], ['src', 'private.txt'], ['.', 'private']];
      const has = ([folder, name]) => require('fs').readdirSync(folder).includes(name);
      expect(files.map(has)).toEqual([true, false, false]);
    });"""
    muster.write("a.test.js", OPENINGS["vitest"] + body)
    lab.add_agent("one", hide=muster.project)
    lab.run().expect(0)


@pytest.mark.parametrize(("tool", "variable"), [("jest", "JEST_WORKER_ID"), ("vitest", "VITEST_POOL_ID")])
def test_each_slot_has_a_worker_id_of_its_own(muster, tool, variable):
    use_node(muster, tool)
    body = f"""test('meets the other', async () => {{
      const fs = require('fs');
      fs.appendFileSync('ids', process.env.{variable} + '\\n');
      while (fs.readFileSync('ids').length < 4) await new Promise((resolve) => setTimeout(resolve, 20));
    }}, 60_000);"""
    for name in "ab":
        muster.write(f"{name}.test.js", OPENINGS[tool] + body)
    muster.run("-j", "2").expect(0)
    assert sorted(lines_of(muster.project / "ids")) == ["1", "2"]


@pytest.mark.slow
@pytest.mark.parametrize("tool", OPENINGS)
def test_a_quarantine_does_not_forgive_missing_coverage(muster, tool):
    use_node(muster, tool)
    configure(muster, tool, COVERAGE[tool])
    export, load = ("exports.", "require") if tool == "jest" else ("export const ", "await import")
    muster.write("cart.js", f"{export}add = () => 1;\n{export}remove = () => 2;\n")
    body = f"test('adds', async () => expect(({load}('./cart')).add()).toBe(2))"
    muster.write("add.test.js", OPENINGS[tool] + body)
    muster.write("other.test.js", OPENINGS[tool] + "test('passes', () => {})")
    assert "below its threshold" in muster.run("-j", "1", "--quarantine", "adds").expect(1).text
    assert muster.run("--filter", "other.test.js").expect(0).outcomes == {"other.test.js > passes": "passed"}


@pytest.mark.slow
@pytest.mark.parametrize("tool", OPENINGS)
def test_a_retry_is_for_the_failed_case_and_keeps_what_it_needs(muster, tool):
    use_node(muster, tool)
    body = """let isOpen = false;
    test('opens', () => { isOpen = true });
    test('wobbles', () => expect(isOpen && process.env.MUSTER_ATTEMPT).toBe('2'));"""
    muster.write("a.test.js", OPENINGS[tool] + body)
    tests = muster.run("--retries", "1").expect(0).tests
    results = {name: (test["outcome"], test["attempts"]) for name, test in tests.items()}
    assert results == {"a.test.js > opens": ("passed", 1), "a.test.js > wobbles": ("flaky", 2)}


def test_jests_projects_and_global_set_up_hold(muster):
    projects = [{"displayName": name, "globals": {"NAME": name}} for name in ("good", "bad")]
    use_node(muster, "jest", jest={"globalSetup": "./set-up.js", "projects": projects})
    muster.write("set-up.js", "module.exports = async () => require('fs').appendFileSync('set-ups', 'once\\n')")
    muster.write("a.test.js", "test('works', () => expect(NAME).toBe('good'))")
    result = muster.run("-j", "1").expect(1)
    assert result.outcomes == {"a.test.js > [good] works": "passed", "a.test.js > [bad] works": "failed"}
    assert lines_of(muster.project / "set-ups") == ["once"]


def test_an_unhandled_rejection_fails_a_run_of_vitest(muster):
    use_node(muster, "vitest")
    body = "test('a', async () => { Promise.reject(new Error('stray')); await new Promise((go) => setTimeout(go)) })"
    muster.write("a.test.js", OPENINGS["vitest"] + body)
    assert "stray" in json.dumps(muster.run().expect(1).errors)


@pytest.mark.parametrize("tool", OPENINGS)
def test_a_file_is_a_target_and_its_cases_have_their_own_output(muster, tool):
    use_node(muster, tool)
    body = "for (const name of ['one', 'two']) test(name, () => console.log(`from ${name}`))"
    muster.write("src/[id].test.js", OPENINGS[tool] + body)
    muster.write("src/other.test.js", "throw new Error('this was not asked for')")
    tests = muster.run("src/[id].test.js").expect(0).tests
    said = {name: re.findall(r"from (\w+)", test["output"]) for name, test in tests.items()}
    assert said == {f"src/[id].test.js > {name}": [name] for name in ("one", "two")}


def test_a_failed_global_tear_down_fails_a_run_of_vitest(muster):
    use_node(muster, "vitest")
    configure(muster, "vitest", {"test": {"globalSetup": "./set-up.mjs"}})
    muster.write("set-up.mjs", "export const teardown = () => { throw new Error('left a mess') }")
    muster.write("a.test.js", OPENINGS["vitest"] + "test('passes', () => {})")
    assert "left a mess" in json.dumps(muster.run().expect(1).errors)


@pytest.mark.slow
@pytest.mark.parametrize(("tool", "settings"), [("jest", {"maxWorkers": 2}), ("vitest", {})])
def test_a_replay_keeps_its_order_although_the_framework_would_run_a_failed_file_first(muster, tool, settings):
    use_node(muster, tool)
    configure(muster, tool, settings)
    body = "test('logs', () => {{ require('fs').appendFileSync('log', '{0}\\n'); expect('{0}').toBe('larger') }})"
    for name in ("larger", "small"):
        muster.write(f"{name}.test.js", OPENINGS[tool] + body.format(name))
    muster.run("-j1").expect(1)
    muster("runs", "replay", 1, "small.test.js").expect(1)
    assert lines_of(muster.project / "log") == ["larger", "small"] * 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("late", "options", "code"),
    [("console.log('saved')", [], 1), ("throw new Error('lost')", ["-i"], 1), ("console.log(1)", ["--forceExit"], 0)],
)
def test_what_a_jest_test_leaves_running_fails_the_run_if_it_would_in_jest(muster, late, options, code):
    use_node(muster, "jest")
    # Unlike a timer, this cannot fire while the test still runs.
    muster.write(
        "environment.js",
        """
        module.exports = class extends require("jest-environment-node").TestEnvironment {
          async setup() { this.global.whenIdle = (act) => process.once("beforeExit", act); }
        };
        """,
    )
    configure(muster, "jest", {"testEnvironment": "./environment.js"})
    muster.write("a.test.js", f"test('saves', () => {{ whenIdle(() => {{ {late} }}); }})")
    assert muster.run("--", *options).expect(code).count("passed") == 1

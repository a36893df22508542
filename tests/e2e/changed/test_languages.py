"""`--changed` for Go, Cargo, Jest, Vitest and Playwright."""

import json
import shutil

import pytest
from harness import ROOT, lines_of, need
from languages import use_cargo, use_go, use_node
from reusing import edit, failed, plan, ran, reasons

pytestmark = pytest.mark.slow

OPENINGS = {"jest": "", "vitest": "import { test, expect } from 'vitest';"}


def changed(muster, code=0, *arguments):
    return muster.run("--changed", *arguments).expect(code)


def test_go_runs_the_packages_that_a_change_reaches(muster):
    use_go(muster)
    source = muster.write("cart/cart.go", "package cart\nfunc Total() int { return 1 }\n")
    opening = 'import "testing"\nfunc Test'
    muster.write(
        "cart/cart_test.go", f"package cart\n{opening}Total(t *testing.T) {{ if Total() != 1 {{ t.Fail() }} }}"
    )
    body = 'data, _ := os.ReadFile("testdata/rate"); if string(data) != "20" { t.Fail() }'
    muster.write("tax/tax_test.go", f'package tax\nimport "os"\n{opening}Rate(t *testing.T) {{ {body} }}')
    data = muster.write("tax/testdata/rate", "20")
    rate, total = sorted(ran(changed(muster)))
    assert ran(changed(muster)) == set()

    edit(source, "return 1", "return 2")
    result = changed(muster, 1)
    assert ran(result) == failed(result) == {total}
    edit(source, "return 2", "return 1")
    data.write_text("21")
    assert failed(changed(muster, 1)) == {rate}


def test_cargo_runs_the_programs_that_a_change_reaches(muster):
    use_cargo(muster)
    source = muster.write(
        "src/lib.rs", "/// ```\n/// assert_eq!(shop::total(), 1);\n/// ```\npub fn total() -> u8 { 1 }"
    )
    muster.write("tests/cart.rs", "#[test] fn totals() { assert_eq!(shop::total(), 1) }")
    muster.write("tests/tax.rs", '#[test] fn rates() { assert_eq!(std::fs::read("rate").unwrap(), b"20") }')
    data = muster.write("rate", "20")
    everything = ran(changed(muster))
    (rates,) = (name for name in everything if name.endswith("rates"))
    assert len(everything) == 3 and ran(changed(muster)) == set()

    data.write_text("21")
    result = changed(muster, 1)
    assert ran(result) == failed(result) == {rates}
    data.write_text("20")
    edit(source, "total(), 1", "total(), 3")
    assert failed(changed(muster, 1)) == {name for name in everything if name.startswith("doc tests")}
    edit(source, "total(), 3", "total(), 1")
    edit(source, "{ 1 }", "{ 2 }")
    assert failed(changed(muster, 1)) == everything - {rates}


def test_a_file_that_passes_between_suites_keeps_both_from_being_reused(muster):
    use_cargo(muster)
    muster.write("src/lib.rs", "")
    muster.write("schema", "v1")
    writer = muster.write("tests/a_export.rs", "#[test] fn exports() {}")
    muster.write("tests/b_check.rs", '#[test] fn checks() { assert!(std::fs::metadata("schema").is_ok()) }')
    changed(muster)
    edit(writer, "{}", '{ std::fs::write("schema", "v2").unwrap() }')
    assert "a test changed schema, on which the reused result of" in changed(muster, 1).errors[0]["message"]
    changed(muster)
    assert sorted(reasons(muster).values()) == [
        "it reads schema, which another suite writes",
        "it writes schema, which another suite reads",
    ]


def write_shop(muster, tool, **options):
    use_node(muster, tool, **options)
    export, load = ("exports.", "require") if tool == "jest" else ("export const ", "await import")
    for name in ("cart", "tax"):
        muster.write(f"{name}.js", f"{export}value = 1;")
        body = f"test('holds', async () => expect(({load}('./{name}')).value).toBe(1))"
        muster.write(f"{name}.test.js", OPENINGS[tool] + body)


@pytest.mark.parametrize("tool", OPENINGS)
def test_a_javascript_test_file_runs_when_what_it_loads_changes(muster, tool):
    write_shop(muster, tool)
    assert len(ran(changed(muster))) == 2
    assert ran(changed(muster)) == set()

    edit(muster.project / "cart.js", "1", "2")
    result = changed(muster, 1)
    assert ran(result) == failed(result) == {"cart.test.js > holds"}
    edit(muster.project / "cart.js", "2", "1")
    muster.write("new.test.js", OPENINGS[tool] + "test('fails', () => expect(1).toBe(2))")
    assert failed(changed(muster, 1)) == {"new.test.js > fails"}


@pytest.mark.parametrize("tool", OPENINGS)
def test_an_agent_reuses_javascript_tests(muster, lab, tool):
    write_shop(muster, tool, to_ship=True)
    lab.add_agent("one", hide=muster.project)
    lab.run("--changed").expect(0)
    edit(muster.project / "cart.js", "1", "2")
    result = lab.run("--changed").expect(1)
    assert ran(result) == failed(result) == {"cart.test.js > holds"}


def test_jest_notices_a_new_manual_mock(muster):
    use_node(muster, "jest")
    muster.write("node_modules/rates/index.js", "exports.value = 1")
    muster.write("tax.test.js", "test('holds', () => expect(require('rates').value).toBe(1))")
    changed(muster)
    assert ran(changed(muster)) == set()
    muster.write("__mocks__/rates.js", "exports.value = 2")
    assert failed(changed(muster, 1)) == {"tax.test.js > holds"}


@pytest.mark.parametrize("tool", OPENINGS)
def test_a_changed_snapshot_runs_its_test(muster, tool):
    use_node(muster, tool)
    muster.write("a.test.js", OPENINGS[tool] + "test('looks', () => expect(1).toMatchSnapshot())")
    muster.run("--", "-u").expect(0)
    changed(muster)
    assert ran(changed(muster)) == set()
    edit(muster.project / "__snapshots__" / "a.test.js.snap", "`1`", "`2`")
    assert failed(changed(muster, 1)) == {"a.test.js > looks"}


@pytest.mark.parametrize(
    ("tool", "settings"), [("jest", {"collectCoverage": True}), ("vitest", {"test": {"coverage": {"enabled": True}}})]
)
def test_coverage_in_the_settings_reuses_nothing(muster, tool, settings):
    write_shop(muster, tool)
    muster.write(f"{tool}.config.mjs", f"export default {json.dumps(settings)}")
    changed(muster)
    assert len(ran(changed(muster))) == 2
    assert all("coverage" in reason for reason in reasons(muster).values())


def test_vitest_keeps_a_pool_id_for_each_slot(muster):
    use_node(muster, "vitest")
    body = """test('meets the other', async () => {
      const fs = require('fs');
      fs.appendFileSync('ids', process.env.VITEST_POOL_ID + '\\n');
      while (fs.readFileSync('ids').length < 4) await new Promise((resolve) => setTimeout(resolve, 20));
    }, 60_000);"""
    for name in "ab":
        muster.write(f"{name}.test.js", OPENINGS["vitest"] + body)
    changed(muster, 0, "-j2")
    assert sorted(lines_of(muster.project / "ids")) == ["1", "2"]


def test_playwright_runs_when_what_it_reads_changes(muster):
    use_node(muster, "playwright")
    muster.write("playwright.config.js", "module.exports = {}")
    opening = "const { test, expect } = require('@playwright/test'), fs = require('fs');"
    muster.write("a.spec.js", opening + "test('reads', () => expect(fs.readFileSync('rate', 'utf8')).toBe('20'))")
    data = muster.write("rate", "20")
    changed(muster)
    assert ran(changed(muster)) == set()
    data.write_text("21")
    assert failed(changed(muster, 1)) == {"a.spec.js > reads"}


def test_playwright_is_not_reused_if_it_is_to_write_a_report(muster):
    use_node(muster, "playwright")
    muster.write("playwright.config.js", "module.exports = { reporter: [['junit', { outputFile: 'junit.xml' }]] }")
    muster.write("a.spec.js", "require('@playwright/test').test('passes', () => {})")
    changed(muster)
    assert reasons(muster) == {"a.spec.js > passes": "it has Playwright write a report"}


def test_playwright_with_chromium_runs_when_a_served_page_changes(muster):
    use_node(muster, "playwright")
    chromium = shutil.which("chromium")
    need(chromium, "install chromium")
    launch = {"executablePath": chromium, "args": ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost"]}
    settings = {"globalSetup": "./serve.js", "timeout": 0, "use": {"launchOptions": launch}}
    muster.write("playwright.config.js", f"module.exports = {json.dumps(settings)}")
    server = """module.exports = async () => {
      const server = require('http').createServer((_, reply) => reply.end(require('fs').readFileSync('page.html')));
      await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
      process.env.SHOP = `http://localhost:${server.address().port}`;
    };"""
    muster.write("serve.js", server)
    body = """const { test, expect } = require('@playwright/test');
    test('greets', async ({ page }) => {
      await page.goto(process.env.SHOP);
      expect(await page.textContent('h1')).toBe('open');
    });"""
    muster.write("a.spec.js", body)
    page = muster.write("page.html", "<!doctype html><h1>open</h1>")
    changed(muster)
    assert reasons(muster) == {}
    edit(page, "open", "shut")
    assert failed(changed(muster, 1)) == {"a.spec.js > greets"}


def test_playwright_is_reused_although_it_empties_its_folder_of_results(muster):
    use_node(muster, "playwright")
    muster.write("playwright.config.js", "module.exports = { testDir: 'tests', outputDir: 'results' }")
    muster.write("tests/a.spec.js", "require('@playwright/test').test('passes', () => {})")
    muster.run().expect(0)
    changed(muster)
    assert reasons(muster) == {}


def test_esbuild_is_reused_until_settings_appear_above_the_project(muster):
    esbuild = ROOT / "web" / "node_modules" / ".bin" / "esbuild"
    need(esbuild.exists(), "scripts/build installs it")
    muster.write("cart.ts", "export const total = 1")
    plan(muster, {"bundles": f"{esbuild} --bundle cart.ts"})
    changed(muster)
    (muster.project.parent / "notes.txt").touch()
    assert reasons(muster) == {}
    (muster.project.parent / "tsconfig.json").write_text("{}")
    assert ran(changed(muster)) == {"bundles"}

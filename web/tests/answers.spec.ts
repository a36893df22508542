// Each figure is checked against a run whose truth the test knows.
import { expect } from "@playwright/test";
import { inspect, test } from "./lab";
import { figure, rowsOf, secondsIn } from "./pages";

test.use({ agents: ["lab-1"] });

test("the timeline names the step that held the run up, not the one that ended last", async ({ page, lab }) => {
  const test = (name: string, command: string) => `[[test]]\nname = "${name}"\ncommand = "${command}"\nlock = "db"\n`;
  // There is no prediction if the gaps between tests come to a tenth of the run, so it must not be brief.
  const tests = test("Long", "sleep 4.5") + test("Quick", "true") + test("Last", "true");
  lab.write("muster.toml", `[run]\nsetup = "sleep 0.4"\n${tests}`);
  expect(lab.muster("run", "--remote", "--report", "run.html").status).toBe(0);
  const report = JSON.parse(lab.muster("runs", "show", "--remote", "1", "--json").stdout);
  const testingS = report.tests.reduce((sum: number, one: { duration_s: number }) => sum + one.duration_s, 0);
  await lab.visit(page);
  for (const address of [`file://${lab.project}/run.html#/`, `${page.url()}#/runs/1`]) {
    await page.goto(`${address}?tab=timeline`);
    await expect(figure(page, "Held the run up")).toContainText("Long");
    const path = rowsOf(page, "The critical path");
    expect(await secondsIn(path.filter({ hasText: "Set-up" }).getByRole("cell").last())).toBeGreaterThanOrEqual(0.4);
    await expect(path.filter({ hasText: "Tests" }).getByRole("cell").nth(2)).toHaveText("3");
    const slots = Number(/\d+/.exec((await page.getByText("that took part").textContent())!));
    const shareOf = async (label: string) => parseInt((await figure(page, label).textContent())!);
    expect(Math.abs((await shareOf("Testing")) - (100 * testingS) / slots / report.duration_s)).toBeLessThan(2);
    // No slot works during the set-up script.
    expect(await shareOf("Idle")).toBeGreaterThanOrEqual(Math.floor((100 * 0.4) / report.duration_s));
  }
  const asNowS = await secondsIn(figure(page, "1 agent (as now)"));
  expect(Math.abs(asNowS - report.duration_s)).toBeLessThanOrEqual(0.1 * report.duration_s + 0.05);
  // The lock keeps more agents from helping.
  expect(await secondsIn(figure(page, "4 agents"))).toBeGreaterThanOrEqual(4.9);
  await inspect(page, "timeline");
});

test("tests that did not run or were skipped are not shown as passes", async ({ page, lab }) => {
  const gate = `${lab.folder}/gate`;
  lab.write(
    "test_it.py",
    `import os, pytest\ndef test_it():\n  if os.path.exists("${gate}"): pytest.skip()\n  assert 0`,
  );
  lab.muster("run", "--remote", "test_it.py", "--repeat", "60", "--fail-fast", "--isolate", "test");
  lab.write("../gate", "");
  lab.muster("run", "--remote", "test_it.py", "--repeat", "3");
  const { summary } = JSON.parse(lab.muster("runs", "show", "--remote", "1", "--json").stdout);
  expect(summary.not_run).toBeGreaterThan(50);

  await lab.visit(page);
  await expect(page.getByRole("img", { name: /^3 skipped$/ })).toBeVisible();
  const bar = page.getByRole("row").last().getByRole("img");
  await expect(bar).toHaveAccessibleName(`${summary.failed} failed, ${summary.not_run} not run`);
  await expect(page.getByRole("row").last().locator("td.number")).toHaveText(["60", `${summary.failed}`, /\d m?s$/]);
  await page.getByRole("link", { name: "tests", exact: true }).click();
  await expect(rowsOf(page, "Fail most often")).toHaveText([/test_it.*1 of 1 run/]);
  await page.getByRole("link", { name: "test_it" }).first().click();
  await expect(page.getByRole("heading", { name: /failures? in/ })).toHaveText(
    new RegExp(`^${summary.failed} failures? in ${summary.failed} attempts?, and 3 skips$`),
  );
  await page.getByRole("link", { name: "Run 1" }).first().click();
  await expect(page.locator(".evidence")).toBeInViewport();
  await expect(page.locator(".evidence .badge")).toHaveText("failed");
});

test("commands are grouped by what they printed", async ({ page, lab }) => {
  const failing = (text: string) => `echo ${text}; exit 1`;
  lab.plan({
    a: failing("no such table"),
    b: failing("disk is full"),
    c: failing("port 80 is taken"),
    d: failing("port 443 is taken"),
  });
  lab.muster("run", "--remote");
  await lab.visit(page, "runs/1");
  await expect(page.getByRole("heading", { level: 2 })).toHaveText([
    "2 tests with a similar message",
    "One test",
    "One test",
  ]);
  await expect(page.locator("pre").first()).toContainText("is taken");
});

// Finding a run, a test and a failure, and handing them on.
import { appendFileSync } from "node:fs";
import { expect } from "@playwright/test";
import { inspect, phone, test } from "./lab";
import { rowsOf } from "./pages";

test.use({ agents: ["lab-1"] });

test.describe("on PostgreSQL", () => {
  test.use({ onPostgresql: true });

  test("runs are filtered, and tests found", async ({ page, lab }) => {
    lab.plan({ "Cart.Adds": "true", "Login.Works": 'test "$OK"' });
    const run = (project: string, branch: string, ok: string, token = lab.token("admin")) =>
      lab.musterWith(
        token,
        "run",
        "--remote",
        "--project",
        project,
        "--label",
        `branch=${branch}`,
        "--env",
        `OK=${ok}`,
      );
    run("shop", "main", "1");
    run("shop", "fix", "");
    run("bank", "main", "", lab.token("user"));
    const today = new Date().toLocaleDateString("sv");

    await lab.visit(page);
    const expectRuns = (...ids: number[]) =>
      expect(page.locator("td.name")).toHaveText(ids.map((id) => `${id}: muster.toml`));
    await expectRuns(3, 2, 1);
    await page.getByLabel("Result").selectOption("failed");
    await expectRuns(3, 2);
    await page.getByLabel("Project").selectOption("shop");
    await expectRuns(2);
    await inspect(page, "filters");
    for (const [label, value, ids] of [
      ["Branch", "main", [3, 1]],
      ["User", "user", [3]],
      ["From", today, [3, 2, 1]],
      ["Until", today, [3, 2, 1]],
      ["Until", "2020-01-01", []],
      ["From", "2999-01-01", []],
    ] as const) {
      await page.getByRole("link", { name: "runs", exact: true }).click();
      await expectRuns(3, 2, 1);
      await page.getByLabel(label).fill(value);
      await expect(page).toHaveURL(new RegExp(value));
      await expect(ids.length > 0 ? page.getByRole("table") : page.getByText("No run matches")).toBeVisible();
      await expectRuns(...ids);
    }

    await page.getByRole("link", { name: "tests", exact: true }).click();
    await page.getByLabel("Project").selectOption("shop");
    await expect(rowsOf(page, "Fail most often")).toHaveText([/Login.Works.*1 of 2 runs/]);
    await page.getByLabel("Search").fill("cart");
    await expect(page.locator("tbody tr")).toHaveText([/Cart.Adds.*shop0 of 2 runs/]);
    await page.getByLabel("Project").selectOption("All");
    await expect(page.locator("tbody tr")).toHaveText([/bank/, /shop/]);
    await inspect(page, "search");
  });
});

test("a link opens at its failure, however far down, and a search finds messages", async ({ page, lab }) => {
  const word = (n: number) => String.fromCharCode(97 + (n % 26), 97 + n / 26);
  const long = "Checkout.Totals_are_rounded_to_the_nearest_cent_in_every_currency_that_we_support";
  lab.plan({
    ...Object.fromEntries([...Array(24).keys()].map((n) => [`T${n}`, `echo trouble ${word(n)}; exit 1`])),
    Slow: "sleep 60",
    [long]: `echo ${"wide".repeat(60)}; exit 1`,
  });
  // A limit on all would also time out any other test that a busy machine held up.
  appendFileSync(`${lab.project}/muster.toml`, '[[rule]]\nfilter = "Name=Slow"\ntimeout = "1s"\n');
  lab.muster("run", "--remote", "--matrix", "n=1,2", "--env-only", "n", "--report", "run.html");
  await lab.visit(page, "runs/1");
  const shared = page.getByRole("link", { name: "Link for colleagues" });
  await page.getByLabel("Search").fill("timed out");
  await expect(page.locator("td.name")).toHaveText(["Slow [n=1]", "Slow [n=2]"]);
  await page.getByLabel("Search").fill("trouble xa");
  await expect(page.locator("td.name")).toHaveText(["T23 [n=1]", "T23 [n=2]"]);
  await page.getByLabel("Search").fill("");
  await page.getByRole("link", { name: "configurations" }).click();
  await page.getByRole("row", { name: long }).getByRole("link").last().click();
  await expect(page.locator(".evidence")).toBeInViewport();
  await expect(shared).toHaveAttribute("href", `https://${lab.address}/#/runs/1?tab=tests&test=51`);

  await page.setViewportSize(phone);
  for (const address of [`${new URL(page.url()).origin}/#/runs/1`, `file://${lab.project}/run.html#/`]) {
    await page.goto("about:blank");
    await page.goto(`${address}?test=51`);
    await expect(page.locator(".evidence pre").first()).toBeInViewport();
    const name = (await page.getByRole("link", { name: `${long} [n=2]` }).boundingBox())!;
    expect(name.width).toBeGreaterThan(phone.width / 2);
  }
  await inspect(page, "shared-failure", { fullPage: false });
});

test("a cancelled run's unrun tests are run again although none failed", async ({ page, lab }) => {
  lab.plan({ quick: "true", gated: `test -e ${lab.folder}/go || sleep 600` });
  lab.muster("run", "--remote", "--detach");
  await lab.visit(page, "runs/1");
  await expect(page.getByRole("status")).toContainText("1 passed");
  await expect(page.getByRole("list", { name: "Running now" })).toContainText("gated");
  await page.getByRole("button", { name: "Cancel" }).click();
  await expect(page.getByRole("status")).toContainText("1 not run");
  lab.write("../go", "");
  await page.getByRole("button", { name: "Rerun unfinished" }).click();
  await expect(page.getByRole("status")).toHaveText(/^1 test\s*1 passed/);
  await expect(page.locator("td.name")).toHaveText(["gated"]);
});

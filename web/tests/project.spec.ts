// What a project's runs say together.
import { expect } from "@playwright/test";
import { inspect, test } from "./lab";
import { rowsOf } from "./pages";

test.use({
  agents: ["lab-1"],
  onPostgresql: true,
  settings: '[[pool]]\nname = "cloud"\nengine = "external"\nmax = 5\nslots = 4\nattributes = ["gpu"]\n',
});

test("a failure is explained and quarantined, and the project and the lab are summed up", async ({ page, lab }) => {
  lab.plan({ "Cart.Adds": "true", "Login.Works": 'test "$OK"' });
  const run = (branch: string, commit: string, ok: string) => {
    const labels = ["--label", `branch=${branch}`, "--label", `commit=${commit}`];
    return lab.muster("run", "--remote", "--project", "shop", ...labels, "--env", `OK=${ok}`).status;
  };
  const indexed = () => expect.poll(() => lab.sql("SELECT id FROM runs WHERE results_state = 'pending'")).toBe("");
  expect([run("main", "aaa", "1"), run("main", "bbb", ""), run("fix", "ccc", "")]).toEqual([0, 1, 1]);
  await indexed();

  await lab.visit(page, "runs/3");
  await expect(page.getByText("It fails on main too, since commit bbb (run 2).")).toBeVisible();
  await page.getByRole("link", { name: "Login.Works" }).click();
  await page.getByRole("link", { name: "This test's history" }).click();
  await page.getByRole("button", { name: "Quarantine…" }).click();
  await page.getByLabel("Reason").fill("the sign-in service is being replaced");
  await page.getByLabel("Last day").fill("2999-01-01");
  await inspect(page, "quarantine");
  await page.getByRole("button", { name: "Quarantine" }).click();
  await expect(page.getByRole("region", { name: "Quarantine" })).toContainText("by admin until 2999-01-01");
  expect(run("fix", "ccc", "")).toBe(0);
  await indexed();
  await page.goto(page.url().replace(/#.*/, "#/runs/4"));
  await expect(page.getByText("Quarantined by admin until 2999-01-01 (the sign-in service")).toBeVisible();
  await expect(page.getByRole("status")).toContainText("1 failed (1 failure in quarantine)");
  await inspect(page, "precedent");

  // The first run moves two weeks back, and each gets times of its own.
  lab.sql(`UPDATE runs SET duration_s = 10 * id, created_at = created_at - CASE id WHEN 1 THEN 14 * 86400 ELSE 0 END;
    UPDATE run_figures SET queued_s = run, testing_s = 5, saved_s = 2 * (run - 1);
    UPDATE results SET duration_s = CASE WHEN run > 2 THEN 3 ELSE 1 END`);
  await page.getByRole("link", { name: "projects" }).click();
  await expect(page.locator("tbody td")).toHaveText(["shop", "4", "Run 4"]);
  await inspect(page, "projects");
  await page.getByRole("link", { name: "shop" }).click();
  const cellsOf = (section: string) => rowsOf(page, section).locator("td.number");
  await expect(cellsOf("The last 12 weeks")).toHaveText([
    ...["33%", "3", "30.0 s", "3.0 s", "12.0 s"],
    ...["", "0", "", "", ""],
    ...["100%", "1", "10.0 s", "1.0 s", ""],
  ]);
  await expect(cellsOf("Fail most often")).toHaveText(["3 of 4 runs", "2"]);
  await expect(cellsOf("Cost the most time")).toHaveText(["8.0 s", "2.0 s", "3.0 s", "8.0 s", "2.0 s", "3.0 s"]);
  await expect(rowsOf(page, "Became slower")).toHaveText([/Cart.Adds.*1.0 s3.0 s/]);
  await inspect(page, "project");
  await page.getByLabel("Branch").fill("fix");
  await expect(cellsOf("The last 12 weeks")).toHaveText(["50%", "2", "35.0 s", "3.5 s", "10.0 s"]);

  await rowsOf(page, "In quarantine").getByRole("link").click();
  await page.getByRole("button", { name: "Lift the quarantine" }).click();
  await expect(page.getByRole("button", { name: "Quarantine…" })).toBeVisible();
  await page.getByRole("link", { name: "lab", exact: true }).click();
  await expect(cellsOf("Pools")).toHaveText(["0", "0", "0", "0 to 5", "4"]);
  await expect(rowsOf(page, "Use in").first().locator("td.number")).toHaveText(["15.0 s", "3", "3.0 s"]);
  await inspect(page, "lab");
  expect(run("fix", "ccc", "")).toBe(1);
});

import { readFileSync } from "node:fs";
import { expect } from "@playwright/test";
import { excuse, inspect, test } from "./lab";
import { rowsOf } from "./pages";

const waitFor = (file: string) => `until [ -e ${file} ]; do sleep 0.02; done`;

test("a live run is watched, cancelled and run again", async ({ page, lab }) => {
  await lab.visit(page);
  await expect(page.getByText("No runs yet")).toBeVisible();
  lab.plan({ quick: "true", gated: waitFor(`${lab.folder}/go`), endless: "sleep 600" });
  lab.muster("run", "--remote", "--detach");
  lab.muster("run", "--remote", "--detach", "--require", "gpu", "--wait", "5m");
  await expect(page.getByText("waiting for an agent with gpu")).toBeVisible();
  await inspect(page, "runs");

  await page.getByRole("link", { name: "agents" }).click();
  await expect(page.getByRole("listitem").filter({ hasText: "endless" })).toContainText("Run 1");
  const busySlots = async () => (await page.getByText("slots busy").allTextContents()).map((text) => parseInt(text));
  await expect.poll(async () => (await busySlots()).reduce((sum, count) => sum + count)).toBe(2);
  await inspect(page, "agents");
  await page.getByRole("link", { name: "Run 1" }).first().click();
  await expect(page.getByRole("list", { name: "Running now" })).toContainText("gated");
  await expect(page.getByRole("status")).toContainText("1 passed");
  lab.write("../go", "");
  await expect(page.getByRole("status")).toContainText("2 passed");
  await inspect(page, "live");
  await page.getByRole("button", { name: "Cancel" }).click();
  await expect(page.getByRole("status")).toContainText("1 not run");
  await page.getByRole("button", { name: "Rerun", exact: true }).click();
  await expect(page.getByRole("heading", { level: 1 })).toContainText("Run 3");
});

test("a failure opens with its output and files, in the dashboard and in a report", async ({ page, lab }) => {
  await page.setContent("<h1>Checkout</h1><p>Your cart is empty.</p>");
  lab.write("shot.png", await page.screenshot({ clip: { x: 0, y: 0, width: 400, height: 120 }, caret: "initial" }));
  const keep = "cp shot.png $MUSTER_ARTIFACTS; echo 'at Cart.Total()' >$MUSTER_ARTIFACTS/stacks.txt";
  lab.plan({
    "Cart.Total": `echo expected 3 items; ${keep}; exit 1`,
    "Cart.Tax": "exit 1",
    "Login.Works": "true",
    "Db.Opens": "kill -SEGV $$",
  });
  expect(lab.muster("run", "--remote", "--files", "shot.png", "--retries", "1", "--report", "run.html").status).toBe(1);

  await lab.visit(page);
  await page.getByRole("link", { name: "1: muster.toml" }).click();
  for (const where of ["dashboard", "report"]) {
    if (where === "report") await page.goto(`file://${lab.project}/run.html`);
    await expect(page.getByRole("heading", { name: "One test" })).toHaveCount(3);
    await page.getByRole("link", { name: "Cart.Total" }).press("Enter");
    await expect(page).toHaveURL(/test=/);
    await page.reload();
    await expect(page.getByText("expected 3 items", { exact: true })).toHaveCount(2);
    await expect(page.getByText("at Cart.Total()").first()).toBeVisible();
    await page.getByAltText("shot.png").first().scrollIntoViewIfNeeded();
    await expect(page.getByAltText("shot.png").first()).toHaveJSProperty("naturalWidth", 400);
    await inspect(page, `failure-in-${where}`);

    await page.getByRole("navigation", { name: "Views" }).getByRole("link", { name: "tests" }).click();
    await page.keyboard.press("/");
    await page.keyboard.type("login");
    await expect(page.getByRole("row")).toHaveText([/Outcome/, /Login.Works/]);
  }
});

test("the grid, the timeline and a test's history explain a failure", async ({ page, lab }) => {
  const areas = ["Cart", "Login", "Search", "Orders"];
  const tests = Object.fromEntries(
    [...Array(16).keys()].map((n) => [`${areas[n % 4]}.Case${n}`, `sleep 0.${(n % 3) + 1}`]),
  );
  lab.plan({ ...tests, "Report.Exports": "sleep 2.5", "Disk.Writes": "test $MUSTER_AGENT = lab-1" });
  lab.muster("run", "--remote", "--every-agent");
  lab.muster("run", "--remote", "--every-agent", "--filter", "Disk", "--repeat", "3");

  await lab.visit(page);
  await page.getByRole("link", { name: "1: muster.toml" }).click();
  await page.getByRole("link", { name: "configurations" }).click();
  await expect(page.getByRole("row").nth(1)).toHaveText(/Disk.Writes\s*passed\s*failed/);
  await inspect(page, "grid");
  await page.getByRole("link", { name: "timeline" }).click();
  await expect(page.getByRole("img", { name: "A timeline of 4 slots" })).toBeVisible();
  await expect(page.getByText("its tests must run on particular agents")).toBeVisible();

  await page.getByRole("link", { name: "failures" }).click();
  await page.getByRole("link", { name: "Disk.Writes" }).click();
  await page.getByRole("link", { name: "This test's history" }).click();
  await expect(page.getByText("It failed")).toHaveText([
    "It failed 4 of 4 times on the agent lab-2, and 0 of 4 otherwise.",
  ]);
  await inspect(page, "test");
  await page.getByRole("link", { name: "tests", exact: true }).click();
  await expect(rowsOf(page, "Cost the most time").first()).toContainText("Report.Exports");
  await inspect(page, "rankings");
});

test("an administrator edits, drains, removes and adds agents", async ({ page, lab }) => {
  await lab.visit(page);
  await page.getByRole("link", { name: "agents" }).click();
  const card = page.getByRole("region", { name: "lab-1" });
  await card.getByRole("button", { name: "Edit" }).click();
  await card.getByLabel("Weight").fill("50");
  await card.getByLabel("Address range").fill("127.0.0.2-127.0.0.9");
  await card.getByLabel("Attributes").fill("os=linux\ngpu=a100");
  await inspect(page, "edit");
  await card.getByRole("button", { name: "Save" }).click();
  await expect(card).toContainText("weight 50");
  expect(JSON.parse(lab.muster("agents", "show", "lab-1", "--json").stdout).attributes).toEqual({
    name: ["lab-1"],
    os: ["linux"],
    gpu: ["a100"],
    ip_range: ["127.0.0.2-127.0.0.9"],
  });

  await card.getByRole("button", { name: "Take offline" }).click();
  page.once("dialog", (dialog) => dialog.accept());
  await card.getByRole("button", { name: "Remove" }).click();
  await expect(card).toHaveCount(0);
  await page.getByRole("button", { name: "Add an agent" }).click();
  const [, token] = /MUSTER_TOKEN=(\S+) muster agent/.exec((await page.locator("pre").textContent())!)!;
  await lab.start(["agent", "--data", `${lab.folder}/new`, "--name", "new"], /is connected/, { MUSTER_TOKEN: token });
  await expect(page.getByRole("region", { name: "new" })).toContainText("ready");
});

test.describe("on the controller's own port", () => {
  test.use({ ignoreHTTPSErrors: true });

  test("a viewer signs in, and may only look", async ({ page, lab }) => {
    await page.goto(`https://${lab.address}/#/agents`);
    await page.getByLabel("token").fill("muster:00@host/00");
    await page.getByRole("button", { name: "Sign in" }).click();
    await expect(page.getByRole("alert")).toContainText("does not know the token");
    await inspect(page, "sign-in");
    await page.getByLabel("token").fill(lab.token("viewer"));
    await page.getByRole("button", { name: "Sign in" }).click();
    await expect(page.getByRole("region", { name: "lab-1" })).toBeVisible();
    await expect(page.getByRole("button")).toHaveText(["Sign out"]);
    expect(await page.evaluate(() => document.cookie)).toBe("");
    const change = () =>
      fetch("/api/v1/agents/lab-1", { method: "PATCH", body: '{"offline": true}' }).then((reply) => reply.status);
    expect(await page.evaluate(change)).toBe(403);
    excuse(/status of 40[13]/);
  });
});

test("names, output and artifacts stay text", async ({ page, lab }) => {
  const name = `</script><img src=x onerror="document.title='owned'"><b>bold</b>`;
  lab.write("page.html", "<script>document.title = 'owned'</script>");
  lab.plan({ [name]: "cat page.html; cp page.html $MUSTER_ARTIFACTS; exit 1" });
  lab.muster("run", "--report", "run.html");
  expect(readFileSync(`${lab.project}/run.html`, "utf8")).not.toContain("<b>bold");

  await lab.visit(page, "", "--local");
  await page.getByRole("link", { name: "1: muster.toml" }).click();
  await page.getByRole("link", { name, exact: true }).click();
  const address = await page.getByRole("link", { name: "page.html" }).getAttribute("href");
  const headers = await page.evaluate((url) => fetch(url!).then((reply) => Object.fromEntries(reply.headers)), address);
  expect(headers["content-type"]).toBe("application/octet-stream");
  expect(headers["content-security-policy"]).toContain("sandbox");
  for (const url of [page.url(), `file://${lab.project}/run.html#/?test=0`]) {
    await page.goto(url);
    await expect(page.getByText("<script>document.title = 'owned'</script>", { exact: true })).toBeVisible();
    await expect(page.locator("main b, main img")).toHaveCount(0);
    await expect(page).toHaveTitle(/Run 1/);
  }
});

// What an impatient user, or a controller that comes and goes, must not turn into harm or a dead end.
import { rmSync } from "node:fs";
import { expect } from "@playwright/test";
import { excuse, inspect, test } from "./lab";

test.use({ agents: ["lab-1"] });

test("a double click acts once, and only the owner is offered Cancel", async ({ page, lab }) => {
  lab.plan({ a: `test -e ${lab.folder}/again && sleep 600` });
  lab.muster("run", "--remote");
  lab.write("../again", "");
  await lab.visit(page, "runs/1");
  const place = (await page.getByRole("button", { name: "Rerun failed" }).boundingBox())!;
  await page.mouse.click(place.x + place.width - 20, place.y + 10);
  await expect(page.getByRole("list", { name: "Running now" })).toBeVisible();
  // The second click of a double click lands on what has taken the button's place.
  await page.getByRole("button", { name: "Cancel" }).hover();
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });

  await page.goto(page.url().replace("runs/2", "runs/1"));
  await page.getByRole("button", { name: "Rerun", exact: true }).dblclick();
  await expect(page.getByRole("heading", { level: 1 })).toContainText("Run 3");
  await page.getByRole("link", { name: "agents" }).click();
  const tokens = () => lab.json("token", "list").length;
  const before = tokens();
  await page.getByRole("button", { name: "Add an agent" }).dblclick();
  await expect(page.locator("pre")).toContainText("MUSTER_TOKEN");
  expect(tokens()).toBe(before + 1);
  expect(lab.json("runs", "list", "--remote").map((run) => run.state)).toEqual(["running", "running", "failed"]);

  await page.getByRole("button", { name: "Sign out" }).click();
  await page.getByLabel("token").fill(lab.token("user"));
  await page.getByRole("button", { name: "Sign in" }).click();
  await page.getByRole("link", { name: "runs" }).click();
  await expect(page.getByText("user (user)")).toBeVisible();
  await expect(page.getByRole("link", { name: /^3: / })).toBeVisible();
  await expect(page.getByRole("button")).toHaveText(["Sign out"]);
  excuse(/status of 401/);
});

test("the editor of agents keeps what is typed changeable, and refuses nonsense", async ({ page, lab }) => {
  lab.muster("agents", "set", "lab-1", "--attr", "Site = berlin");
  await lab.visit(page, "agents");
  const card = page.getByRole("region", { name: "lab-1" });
  const save = async (label: string, value: string) => {
    await card.getByLabel(label).fill(value);
    await card.getByRole("button", { name: "Save" }).click();
  };
  await card.getByRole("button", { name: "Edit" }).click();
  await save("Address range", "10.0.0.9-banana");
  await expect(card.getByRole("alert")).toContainText("is not a range");
  await card.getByLabel("Address range").fill("");
  await save("Weight", "4294967303");
  await expect(card.getByRole("alert")).toContainText("weight must be from 1 to");
  await card.getByLabel("Weight").fill("100");
  await save("Attributes", "site = paris");
  await expect(card.getByRole("listitem")).toHaveText(["site paris"]);
  await card.getByRole("button", { name: "Edit" }).click();
  await save("Attributes", "os=linux");
  await expect(card.getByRole("listitem")).toHaveText(["os linux"]);
  excuse(/status of 400/);
});

test("an agent that waits to restart says so", async ({ page, lab }) => {
  lab.plan({ endless: "sleep 600" });
  lab.muster("run", "--remote", "--detach");
  await lab.visit(page, "agents");
  await expect(page.getByText("endless")).toBeVisible();
  await page.getByRole("button", { name: "Restart" }).click();
  await expect(page.locator(".badge")).toHaveText("restarting");
  await inspect(page, "restarting");
  lab.muster("runs", "cancel", "--remote", "1");
});

test.describe("with no agents", () => {
  test.use({ agents: [], ignoreHTTPSErrors: true });

  test("sign-out says when it failed, and an ended session returns to sign-in", async ({ page, lab }) => {
    await page.goto(`https://${lab.address}/`);
    await page.getByLabel("token").fill(lab.token("viewer"));
    await page.getByRole("button", { name: "Sign in" }).click();
    await expect(page.getByText("No runs yet")).toBeVisible();
    await lab.stopController();
    await page.getByRole("button", { name: "Sign out" }).click();
    await expect(page.getByRole("alert").filter({ hasText: "still signed in" })).toBeVisible();
    await lab.startController();
    lab.muster("token", "revoke", "viewer");
    await expect(page.getByRole("heading", { name: "Sign in" })).toBeVisible();
    excuse(/status of 401|net::ERR_/);
  });

  test("`muster ui` explains a used link, and does not miss a controller's restart", async ({ page, lab }) => {
    const entrance = await lab.visit(page, "no-such-page");
    const statuses = () =>
      page.evaluate(() => Promise.all([...Array(12)].map(async () => (await fetch("/api/v1/me")).status)));
    await statuses();
    await lab.stopController();
    await lab.startController();
    expect(new Set(await statuses())).toEqual(new Set([200]));

    await page.context().clearCookies();
    await page.goto(entrance);
    await expect(page.getByText("That link has been used")).toBeVisible();
    await page.getByLabel("token").fill("muster:00@host/00");
    await page.getByRole("button", { name: "Sign in" }).click();
    await expect(page.getByRole("alert")).toContainText("does not know the token");
    const token = lab.token("viewer");
    await page.getByLabel("token").fill(token);
    await page.getByRole("button", { name: "Sign in" }).click();
    await expect(page.getByText("viewer (viewer)")).toBeVisible();
    // Every server on loopback gets the cookie, so it must not be the token.
    expect(token).not.toContain((await page.context().cookies())[0].value);
    excuse(/status of 401/);
  });
});

test("an artifact that is no longer kept says so", async ({ page, lab }) => {
  lab.plan({ a: "echo text >$MUSTER_ARTIFACTS/notes.txt; exit 1" });
  lab.muster("run", "--remote");
  rmSync(`${lab.folder}/c/artifacts`, { recursive: true });
  await lab.visit(page, "runs/1?test=0");
  await expect(page.getByRole("figure")).toContainText("no longer kept");
  await expect(page.getByRole("figure").locator("pre, a")).toHaveCount(0);
  excuse(/status of 410/);
});

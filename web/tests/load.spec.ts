import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { expect } from "@playwright/test";
import { inspect, test as withLab } from "./lab";
import { figure } from "./pages";

// The address of a server that fails every 96th request for /flaky.
const test = withLab.extend<{ site: string }>({
  site: async ({}, use) => {
    let count = 0;
    const server = createServer((request, reply) => {
      if (request.url === "/flaky" && ++count % 96 === 0) reply.statusCode = 503;
      reply.end("ok");
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    await use(`http://127.0.0.1:${(server.address() as AddressInfo).port}`);
    server.close().closeAllConnections();
  },
});

const loadFile = (top: string, settings: string, url: string) =>
  `${top}\n[[scenario]]\nname = "browse"\n${settings}\n[[scenario.request]]\nurl = "${url}"`;

test("a load run is charted live against its thresholds, and compared with another", async ({ page, lab, site }) => {
  const write = (top: string, settings: string) =>
    lab.write("shop.load.toml", loadFile(top, settings, `${site}/items`));
  const withoutData = write('warm_up = "1m"', "iterations = 1");
  expect(await lab.start(["load", "--remote", withoutData], /PASSED|INVALID/)).toBe("INVALID");
  const top = 'warm_up = "1s"\nthresholds = ["error_rate < 1%", "count < 5"]';
  await lab.start(["load", "--remote", write(top, 'users = 20\nrate = 40\nduration = "2m"')], /./);
  await lab.visit(page);
  await page.getByRole("link", { name: /^2: / }).click();
  await expect(page.getByText("holding error_rate < 1% (0% so far)")).toBeVisible();
  await expect(page.getByText(/broken count < 5 \(\d+ so far\)/)).toBeVisible();
  await expect(page.getByText("The first 1.0 s are a warm-up")).toBeVisible();

  const count = async () =>
    Number(await page.getByRole("row", { name: "items" }).first().getByRole("cell").nth(2).textContent());
  const chart = page.locator("section", { has: page.getByRole("heading", { name: "Requests a second" }) });
  await chart.locator(".u-over").hover();
  const before = await count();
  await expect.poll(count).toBeGreaterThan(before + 60);
  await expect(chart.locator(".u-value").last()).toHaveText(/\d/, { timeout: 1000 });

  await page.getByLabel("Compare with").selectOption("1");
  await expect(page.getByText("Requests, run 1")).toBeVisible();
  await expect(page.getByText("This compares with run 1, which is invalid")).toBeVisible();
  await inspect(page, "load");
  await page.getByRole("button", { name: "Cancel" }).click();
  await expect(page.getByText("cancelled").first()).toBeVisible();
  await expect(page.getByText(/There is no data from lab-1 after/)).toBeVisible();
});

test("the report of a load run gives its figures with units, its warnings and its errors", async ({
  page,
  lab,
  site,
}) => {
  const top = 'thresholds = ["error_rate <= 1%", "p95 < 1m"]\nwarnings = ["count < 1"]';
  const file = lab.write("shop.load.toml", loadFile(top, "iterations = 96", `${site}/flaky`));
  const report = lab.write("load.html", "");
  await lab.start(["load", file, "--report", report], /FAILED/);
  await expect(async () => {
    await page.goto(`file://${report}`);
    await expect(page.getByText("failed error_rate <= 1% (1.04%)")).toBeVisible({ timeout: 1000 });
  }).toPass();
  await expect(figure(page, "Requests")).toHaveText("96");
  await expect(figure(page, "Errors")).toHaveText("1");
  const row = page.getByRole("row", { name: /flaky.*request/ });
  await expect(row.locator("td.number")).toContainText(["96", "1"]);
  await expect(page.getByText(/passed p95 < 1m \([\d.]+m?s\)/)).toBeVisible();
  await expect(page.getByText(/warning "count < 1" did not hold/)).toBeVisible();
  await page.getByText("GET /flaky: status 503 (1)").click();
  await expect(page.getByText("GET /flaky HTTP/1.1")).toBeVisible();
  await inspect(page, "load-report");
  await page.setViewportSize({ width: 390, height: 800 });
  await expect.poll(() => page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(390);
});

// Prints the seconds until run 1 is usable, and the slowest of a few searches. Usage: speed.mjs LINK CHROMIUM
import { argv, stdout } from "node:process";
import { chromium } from "@playwright/test";

const browser = await chromium.launch({
  executablePath: argv[3],
  args: ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
});
const page = await browser.newPage();
await page.goto(argv[2]);
const openings = [];
for (let round = 0; round < 3; round++) {
  await page.goto("about:blank");
  await page.goto(`${new URL(argv[2]).origin}/#/runs/1`);
  const shown = await page.waitForFunction(() => document.querySelector("tbody tr") && performance.now());
  openings.push(await shown.jsonValue());
}
const searches = await page.evaluate(async () => {
  const times = [];
  const field = document.querySelector("input[type=search]");
  for (const text of ["s", "suite42", "test4242 copy=3", "no such test", ""]) {
    const began = performance.now();
    field.value = text;
    field.dispatchEvent(new Event("input", { bubbles: true }));
    await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
    times.push(performance.now() - began);
  }
  return times;
});
stdout.write(`${openings.sort((a, b) => a - b)[1] / 1000} ${Math.max(...searches) / 1000}\n`);
await browser.close();

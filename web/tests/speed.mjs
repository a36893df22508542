// Prints the seconds until run 1 is usable, and the slowest of a few searches. Usage: speed.mjs LINK CHROMIUM
import { argv, stdout } from "node:process";
import { launch, secondsUntil } from "./timing.mjs";

const { browser, page } = await launch(argv[2], argv[3]);
const opening = await secondsUntil(page, argv[2], "runs/1", "Show more");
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
stdout.write(`${opening} ${Math.max(...searches) / 1000}\n`);
await browser.close();

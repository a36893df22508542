// What the benchmarks of the pages share.
import { chromium } from "@playwright/test";

/** A page that is signed in by the link of `muster ui`. */
export async function launch(link, executablePath) {
  const args = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
  const browser = await chromium.launch({ executablePath, args });
  const page = await browser.newPage();
  await page.goto(link);
  return { browser, page };
}

/** The median of three fresh loads, each until the page holds `text` and waits for nothing else. */
export async function secondsUntil(page, link, path, text) {
  const isUsable = (wanted) => {
    const shown = document.querySelector("main")?.textContent ?? "";
    return shown.includes(wanted) && !shown.includes("Loading…") && performance.now();
  };
  const times = [];
  for (let round = 0; round < 3; round++) {
    await page.goto("about:blank");
    await page.goto(`${new URL(link).origin}/#/${path}`);
    times.push(await (await page.waitForFunction(isUsable, text)).jsonValue());
  }
  return times.sort((a, b) => a - b)[1] / 1000;
}

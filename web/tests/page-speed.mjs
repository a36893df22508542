// Prints for each page the seconds until it shows its text and loads nothing more.
// Usage: page-speed.mjs LINK CHROMIUM [PATH TEXT]...
import { argv, stdout } from "node:process";
import { launch, secondsUntil } from "./timing.mjs";

const [link, program, ...pages] = argv.slice(2);
const { browser, page } = await launch(link, program);
for (let index = 0; index < pages.length; index += 2)
  stdout.write(`${await secondsUntil(page, link, pages[index], pages[index + 1])}\n`);
await browser.close();

// Ways to read what a page says.
import type { Locator, Page } from "@playwright/test";

/** The value under a figure's label. */
export const figure = (within: Page | Locator, label: string) =>
  within.getByText(label, { exact: true }).locator("xpath=self::dt/following-sibling::dd");

/** Reads the first time in a text, such as "850 ms" or "2.1 s". */
export async function secondsIn(place: Locator): Promise<number> {
  const [, amount, unit] = /([\d.]+) (ms|s)\b/.exec((await place.textContent())!)!;
  return Number(amount) / (unit === "ms" ? 1000 : 1);
}

export const rowsOf = (page: Page, section: string) => page.getByRole("region", { name: section }).locator("tbody tr");

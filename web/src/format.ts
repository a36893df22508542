import type { Outcome } from "./api";

export function duration(seconds: number): string {
  if (seconds < 0.9995) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 59.95) return `${seconds.toFixed(1)} s`;
  const whole = Math.round(seconds);
  if (whole < 3600) return `${Math.floor(whole / 60)} min ${whole % 60} s`;
  return `${Math.floor(whole / 3600)} h ${Math.floor(whole / 60) % 60} min`;
}

export const number = (value: number) => value.toLocaleString("en", { maximumFractionDigits: 1 });
export const percent = (share: number) => `${Math.round(100 * Math.max(share, 0))}%`;
/** It is 0% or 100% only if that is exactly so. */
export const rate = (count: number, total: number) =>
  percent(count === 0 || count === total ? count / total : Math.min(Math.max(count / total, 0.01), 0.99));
export const counted = (count: number, noun: string) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const words = (name: string) => name.replaceAll("_", " ");
export const moment = (time: string) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
export const outcomes: Outcome[] = ["passed", "flaky", "failed", "crashed", "timed_out", "skipped", "not_run"];
export const isFailure = (outcome?: Outcome) =>
  outcome === "failed" || outcome === "timed_out" || outcome === "crashed";

export function groupBy<Item>(items: Iterable<Item>, keyOf: (item: Item) => string): Map<string, Item[]> {
  const groups = new Map<string, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

// What a test's failures have in common.
import type { Outcome } from "../api";
import { groupBy, isFailure } from "../format";

export interface Result {
  run: number;
  test: number;
  at: string;
  outcome: Outcome;
  duration_s: number;
  agent: string;
  configuration: string;
  after: string;
}

interface Circumstance {
  valueOf: (result: Result) => string;
  phrase: (values: string) => string;
}

const leastShareOfFailures = 0.9;
const leastRatioOfRates = 5;

export const countFailures = (results: Result[]) => results.filter((result) => isFailure(result.outcome)).length;

/** Leaves out the one by which `--every-agent` repeats the agent's name. */
const settingsOf = (result: Result) =>
  result.configuration.split(/,(?=[^,=]*=)/).filter((setting) => setting && setting !== `agent=${result.agent}`);
const keyOf = (setting: string) => setting.split("=")[0];

/** The values that hold nearly all failures, if the test fails far more often with them than otherwise. */
function patternOf(results: Result[], { valueOf, phrase }: Circumstance) {
  const failures = countFailures(results);
  const suspects = [...groupBy(results, valueOf)].filter(
    ([value, group]) => value && countFailures(group) >= Math.max(2, (failures * group.length) / results.length / 2),
  );
  const inside = suspects.flatMap(([, group]) => group);
  const [here, outside] = [countFailures(inside), results.length - inside.length];
  const follows =
    here >= leastShareOfFailures * failures &&
    outside >= 2 &&
    here / inside.length >= (leastRatioOfRates * (failures - here)) / outside;
  if (!follows) return [];
  const values = suspects.map(([value]) => value).sort();
  const text = `It failed ${here} of ${inside.length} times ${phrase(values.join(" or "))}, and ${failures - here} of ${outside} otherwise.`;
  return [{ text, rate: here / inside.length }];
}

/** The results must be of attempts that ran, since a skip says nothing of its circumstances. */
export function patternsIn(results: Result[]): string[] {
  const find = (valueOf: Circumstance["valueOf"], words: string) =>
    patternOf(results, { valueOf, phrase: (values) => `${words} ${values}` });
  const keys = [...new Set(results.flatMap(settingsOf).map(keyOf))];
  const byKey = keys.flatMap((key) =>
    find((result) => settingsOf(result).find((setting) => keyOf(setting) === key) ?? "", "with"),
  );
  // A whole configuration is worth naming only if it explains more than any one of its keys.
  const whole = find((result) => settingsOf(result).join(","), "in the configuration").filter(({ rate }) =>
    byKey.every((pattern) => pattern.rate < rate),
  );
  return [
    ...find((result) => result.agent, "on the agent"),
    ...(whole.length > 0 ? whole : byKey),
    ...find((result) => result.after, "straight after"),
  ].map(({ text }) => text);
}

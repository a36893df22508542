import { expect, test } from "@playwright/test";
import { rate } from "../src/format";
import { patternsIn, type Result } from "../src/history/patterns";

test.describe("a test's failures", () => {
  const history = (variants: Partial<Result>[], fails: (result: Result, round: number) => boolean) =>
    [0, 1, 2, 3].flatMap((run) =>
      variants.map((variant): Result => {
        const usual = { run, test: 0, at: "", duration_s: 1, agent: "a", configuration: "", after: "" };
        const result: Result = { ...usual, outcome: "passed", ...variant };
        return fails(result, run) ? { ...result, outcome: "failed" } : result;
      }),
    );
  const matrix = ["de", "en"].flatMap((lang) => ["x", "y"].map((db) => ({ configuration: `db=${db},lang=${lang}` })));
  const agents = ["a", "b", "c"].map((agent) => ({ agent }));

  test("follow one key of a matrix, one cell of it, or several agents", () => {
    expect(patternsIn(history(matrix, (result) => result.configuration.endsWith("de")))).toEqual([
      "It failed 8 of 8 times with lang=de, and 0 of 8 otherwise.",
    ]);
    expect(patternsIn(history(matrix, (result) => result.configuration === "db=y,lang=de"))).toEqual([
      "It failed 4 of 4 times in the configuration db=y,lang=de, and 0 of 12 otherwise.",
    ]);
    expect(patternsIn(history(agents, (result) => result.agent !== "b"))).toEqual([
      "It failed 8 of 8 times on the agent a or c, and 0 of 4 otherwise.",
    ]);
  });

  test("follow nothing when they are spread evenly, or there are none", () => {
    expect(patternsIn(history(matrix, (_result, round) => round < 2))).toEqual([]);
    expect(patternsIn(history(agents, () => false))).toEqual([]);
  });
});

test("a pass rate is rounded to neither all nor none", () => {
  expect([0, 1, 500, 999, 1000].map((passed) => rate(passed, 1000))).toEqual(["0%", "1%", "50%", "99%", "100%"]);
});

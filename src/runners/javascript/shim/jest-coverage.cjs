// Takes Jest's coverage apart where its reporter has gathered it, and puts it together again.
const fs = require("node:fs");
const path = require("node:path");
const { nameOf, send } = require("./agent.cjs");
const { combineParts, pack, savePart, showTable } = require("./coverage.cjs");

/**
 * @typedef {import("./agent.cjs").Settings} Settings
 * @typedef {typeof import("@jest/reporters").CoverageReporter} CoverageReporter
 * @typedef {import("@jest/test-result").TestResult} TestResult
 * @typedef {Pick<TestResult, "coverage" | "v8Coverage"> & { maps?: Record<string, string> }} Piece
 */

/**
 * A missed threshold must be told from a failed test, which a retry or a quarantine may forgive.
 * @param {CoverageReporter} Reporter
 * @param {() => void} [onMiss]
 */
function watchThresholds({ prototype }, onMiss) {
  const { onRunComplete } = prototype;
  prototype.onRunComplete = async function (/** @type {Parameters<typeof onRunComplete>} */ ...args) {
    await showTable(() => onRunComplete.apply(this, args));
    const error = this.getLastError();
    if (!error) return;
    onMiss?.();
    await send("error", "the coverage is below its threshold", error.message);
  };
}

/**
 * Has the reporter save what it has gathered, in place of judging it.
 * @param {CoverageReporter} Reporter
 * @param {Settings} settings
 * @param {string[]} files
 */
function keepPart({ prototype }, settings, files) {
  prototype.onRunComplete = async function () {
    const pieces = [pack({ coverage: Object(this)._coverageMap })];
    const compiled = new Set();
    for (const v8Coverage of /** @type {NonNullable<Piece["v8Coverage"]>[]} */ (Object(this)._v8CoverageResults)) {
      /** @type {Record<string, string>} */
      const maps = {};
      for (const script of v8Coverage) {
        // Jest uses only the first compiled form of a source.
        if (compiled.has(script.result.url)) script.codeTransformResult = undefined;
        if (script.codeTransformResult) compiled.add(script.result.url);
        const map = script.codeTransformResult?.sourceMapPath;
        if (map && fs.existsSync(map)) maps[script.result.url] = fs.readFileSync(map, "utf8");
      }
      pieces.push(pack({ v8Coverage, maps }));
    }
    savePart(settings, files, pieces);
  };
}

/**
 * @param {CoverageReporter} Reporter
 * @param {Settings} settings
 * @param {string[]} sources
 * @param {{ globalConfig: import("@jest/types").Config.GlobalConfig, tests: import("@jest/test-result").Test[] }} project
 */
async function combine(Reporter, settings, sources, { globalConfig, tests }) {
  watchThresholds(Reporter);
  const coverageDirectory = path.join(settings.artifacts, "coverage");
  const reporter = new Reporter({ ...globalConfig, coverageDirectory }, { firstRun: true, previousSuccess: true });
  const files = tests.map((test) => nameOf(test.path));
  let count = 0;
  await combineParts(settings, sources, files, async (/** @type {Iterable<Piece>} */ pieces, checkCode) => {
    for (const piece of pieces) {
      for (const { result, codeTransformResult: compiled } of piece.v8Coverage ?? []) {
        const map = piece.maps?.[result.url];
        if (!compiled) continue;
        checkCode(compiled.code);
        compiled.sourceMapPath = map ? path.join(settings.scratch, `${++count}.map`) : null;
        if (map && compiled.sourceMapPath) fs.writeFileSync(compiled.sourceMapPath, map);
      }
      reporter.onTestResult(tests[0], /** @type {TestResult} */ (piece));
    }
    await reporter.onRunComplete(new Set(tests.map(({ context }) => context)), Object());
  });
}

module.exports = { combine, keepPart, watchThresholds };

// Runs the files that the agent names with the project's own Jest. Jest loads this file again, as a reporter.
const { createHash } = require("node:crypto");
const { createRequire } = require("node:module");
const path = require("node:path");
const {
  Files,
  describe,
  forbidReuse,
  isObserved,
  judge,
  mostOutput,
  nameOf,
  refuse,
  requireFromProject,
  root,
  send,
  serve,
  survey,
} = require("./agent.cjs");
const coverage = require("./jest-coverage.cjs");
const Sequencer = require("./jest-sequencer.cjs");

/**
 * @typedef {import("@jest/types").Config.Argv} Argv
 * @typedef {import("@jest/test-result").Test} Test
 * @typedef {import("@jest/test-result").AggregatedResult} AggregatedResult
 * @typedef {Awaited<ReturnType<typeof load>>} Project
 */

process.env.NODE_ENV ??= "test";
const requireFromJest = createRequire(requireFromProject.resolve("jest/package.json"));
const requireFromCore = createRequire(requireFromJest.resolve("@jest/core/package.json"));
/** @type {import("@jest/core")} */
const core = requireFromJest("@jest/core");
/** @type {import("jest-config")} */
const jestConfig = requireFromCore("jest-config");

const skips = ["pending", "skipped", "todo", "disabled"];
const printers = ["default", "summary", "agent"];
let files = new Files([]);
/** Suites name their databases and ports by JEST_WORKER_ID, which Jest sets to 1 in each slot. */
let workerId = "";
/** @type {Project | undefined} */
let project;
/** @type {{ file: string, printed: string } | undefined} The test that is running in this process. */
let current;
/** @type {Map<string, string[]>} By the full names of a file's tests, which may repeat. */
const outputs = new Map();

function keepOutput() {
  for (const stream of [process.stdout, process.stderr]) {
    const write = stream.write.bind(stream);
    stream.write = (/** @type {string | Uint8Array} */ chunk, /** @type {never[]} */ ...rest) => {
      if (!current) return write(chunk, ...rest);
      const text = Buffer.from(chunk).toString();
      current.printed = (current.printed + text).slice(-mostOutput);
      void send("said", current.file, text);
      return write("", ...rest);
    };
  }
}

class Reporter {
  /** @param {Test} test */
  onTestCaseStart(test) {
    if (workerId) current = { file: nameOf(test.path), printed: "" };
  }

  /**
   * @param {Test} _test
   * @param {import("@jest/test-result").TestCaseResult} result
   */
  onTestCaseResult(_test, { fullName }) {
    outputs.set(fullName, [...(outputs.get(fullName) ?? []), current?.printed ?? ""]);
    current = undefined;
  }

  /** @param {Test} test */
  async onTestFileStart(test) {
    if (workerId) process.env.JEST_WORKER_ID = workerId;
    await send("started", nameOf(test.path));
  }

  /**
   * @param {Test} test
   * @param {import("@jest/test-result").TestResult} result
   */
  async onTestFileResult(test, result) {
    current = undefined;
    const isPrinted = workerId && Object(test.context.config).verbose !== false;
    for (const { message } of isPrinted ? [] : (result.console ?? []))
      void send("printed", nameOf(test.path), `${message}\n`);
    const cases = result.testResults.map((one) => ({
      title: [...one.ancestorTitles, one.title].join(" > "),
      outcome: skips.includes(one.status) ? "skipped" : one.status === "passed" ? one.status : "failed",
      milliseconds: one.duration ?? 0,
      errors: one.failureMessages,
      output: skips.includes(one.status) ? "" : outputs.get(one.fullName)?.shift(),
    }));
    outputs.clear();
    const errors = result.testExecError ? [result.failureMessage || describe(result.testExecError)] : [];
    await files.report(test.path, test.context.config.displayName?.name, cases, errors);
  }
}

/**
 * @param {string[]} args
 * @param {boolean} isListed Whether another process has listed the tests.
 */
async function load(args, isListed) {
  const cli = path.dirname(requireFromJest.resolve("jest-cli"));
  const buildArgv = require(cli).buildArgv ?? require(path.join(cli, "run.js")).buildArgv;
  /** @type {Argv} */
  const argv = { ...(await buildArgv(args)), watch: false, watchAll: false, bail: 0 };
  // Watchman would look at the files where no tracer sees it.
  if (isObserved) argv.watchman = false;
  refuse({ "--shard": argv.shard, "--onlyFailures": argv.onlyFailures, "--collectTests": argv.collectTests });
  const folders = /** @type {string[]} */ (argv.projects ?? [root]);
  const { globalConfig, configs } = await jestConfig.readConfigs({ ...argv }, folders);
  const { config: stated } = argv.config?.startsWith("{")
    ? { config: JSON.parse(argv.config) }
    : await jestConfig.readInitialOptions(argv.config);

  // Jest prints its list as well.
  const log = console.log;
  console.log = () => {};
  const listing = {
    ...argv,
    listTests: true,
    outputFile: undefined,
    testSequencer: require.resolve("./jest-sequencer.cjs"),
  };
  // A search for related tests resolves their imports, and the run then relies on that.
  const isRepeat = isListed && !globalConfig.onlyChanged && !globalConfig.findRelatedTests;
  await survey(isRepeat, () => core.runCLI(listing, folders)).finally(() => (console.log = log));

  const reporters = (globalConfig.reporters ?? []).filter(([name]) => !printers.includes(name));
  const allowed = argv.runInBand || argv.maxWorkers || stated.maxWorkers ? globalConfig.maxWorkers : Infinity;
  const limit = globalConfig.detectOpenHandles ? 1 : allowed;
  const hasSequencer = Boolean(argv.testSequencer ?? stated.testSequencer);
  return { argv, folders, globalConfig, configs, reporters, limit, hasSequencer, tests: Sequencer.tests };
}

/**
 * A digest of what Jest learns from its index of the files: manual mocks, modules with a global name, and snapshots
 * that have lost their test file.
 * @param {Test[]} tests
 */
async function digestOfIndex(tests) {
  /** @type {import("jest-snapshot")} */
  const { buildSnapshotResolver, cleanup } = requireFromCore("jest-snapshot");
  const entries = [];
  for (const { config, hasteFS, moduleMap } of new Set(tests.map(({ context }) => context))) {
    const { duplicates, map, mocks } = moduleMap.getRawModuleMap();
    const orphans = cleanup(hasteFS, "none", await buildSnapshotResolver(config), config.testPathIgnorePatterns);
    entries.push(...mocks, ...map, ...duplicates.keys(), ...orphans.filesRemovedList.map(nameOf));
  }
  const lines = entries.map((entry) => JSON.stringify(entry)).sort();
  return createHash("sha256").update(lines.join("\n")).digest("hex");
}

/** @param {Project} project */
function sharingOf({ globalConfig, configs, reporters, limit, hasSequencer }) {
  // A reporter may judge the whole run.
  const hasJudge = reporters.some(([name]) => !/jest-junit|^github-actions$/.test(name));
  // Another runner than Jest's own may keep files apart.
  const hasRunner = configs.some(({ runner }) => !/(^|[\\/])jest-runner($|[\\/])/.test(runner));
  const needsAll = hasJudge || globalConfig.testResultsProcessor;
  if (limit === 1 || hasSequencer || hasRunner || needsAll) return "none";
  const hasGlobalSetup = [globalConfig, ...configs].some((config) => config.globalSetup || config.globalTeardown);
  return hasGlobalSetup || limit < Infinity || globalConfig.workerIdleMemoryLimit ? "machines" : "slots";
}

/** @type {Set<string>} */
const complaints = new Set();

/** @param {AggregatedResult} results */
async function check({ success, snapshot }) {
  const obsolete = [
    ...snapshot.uncheckedKeysByFile.map(({ filePath }) => filePath),
    ...(snapshot.filesRemovedList ?? []),
  ];
  if (success || !snapshot.failure || obsolete.length === 0) return judge("Jest", !success, files.hasFailures);
  for (const file of obsolete.filter((file) => !complaints.has(file))) {
    complaints.add(file);
    await send("error", "Jest fails the run for obsolete snapshots", `${nameOf(file)}\nhint: \`jest -u\` removes them`);
  }
}

/**
 * @param {Project} project
 * @param {Test[]} tests
 */
async function runHere({ globalConfig }, tests) {
  // A verbose run prints at once, so that a file that hangs has its last words.
  const config = { ...globalConfig, reporters: [[__filename, {}]], runInBand: true, maxWorkers: 1, verbose: true };
  const scheduler = await core.createTestScheduler(/** @type {typeof globalConfig} */ (config), {
    firstRun: true,
    previousSuccess: true,
  });
  /** @type {import("jest-watcher")} */
  const { TestWatcher } = requireFromCore("jest-watcher");
  await check(await scheduler.scheduleTests(tests, new TestWatcher({ isWatchMode: false })));
}

/** @returns {import("./jest-coverage.cjs").CoverageReporter} */
const coverageReporter = () => requireFromCore("@jest/reporters").CoverageReporter;

/**
 * @param {Project} project
 * @param {import("./agent.cjs").Order} order
 * @param {import("./agent.cjs").Settings} settings
 */
async function runInWorkers({ argv, folders, globalConfig, reporters, limit }, { mode, workers, selectors }, settings) {
  if (globalConfig.collectCoverage) forbidReuse("measures coverage");
  if (reporters.length > 0 || globalConfig.testResultsProcessor) forbidReuse("has Jest write a report");
  const options = { ...argv };
  Object.assign(options, { reporters: [...reporters, [__filename, {}]] });
  if (!argv.runInBand) options.maxWorkers = Math.min(limit, workers);
  if (settings.artifacts) options.coverageDirectory = path.join(settings.artifacts, "coverage");
  if (mode !== "all" && mode !== "part") {
    if (globalConfig.collectCoverage) void send("note", "coverage is measured only when all the files run");
    Object.assign(options, { coverage: false, collectCoverage: false });
  }
  if (mode !== "all") {
    Object.assign(options, { _: selectors.map((name) => path.resolve(root, name)), runTestsByPath: true });
    Object.assign(options, { findRelatedTests: false, onlyChanged: false });
    for (const name of ["changedSince", "lastCommit", "testPathPattern", "testPathPatterns"])
      delete Object(options)[name];
  }
  if (mode === "sequence") {
    Sequencer.order = options._.map(String);
    options.testSequencer = require.resolve("./jest-sequencer.cjs");
  }
  if (mode === "part") {
    coverage.keepPart(coverageReporter(), settings, selectors);
  } else {
    coverage.watchThresholds(coverageReporter(), () => (files.hasFailures = true));
  }
  const { results } = await core.runCLI(options, folders);
  await check({ ...results, success: results.success && !process.exitCode });
}

/** @type {import("./agent.cjs").Framework} */
const framework = {
  async list({ args }) {
    project = await load(args, false);
    const { globalConfig, reporters, tests } = project;
    void send("sharing", sharingOf(project));
    // These narrow the sources that count, in ways that only a whole run repeats.
    const isNarrowed = globalConfig.onlyChanged || globalConfig.findRelatedTests;
    if (globalConfig.collectCoverage) void send("coverage", isObserved || isNarrowed ? "whole" : "divisible");
    if (globalConfig.collectCoverage && globalConfig.coverageThreshold) void send("thresholds");
    if (globalConfig.passWithNoTests) void send("optional");
    if (sharingOf(project) === "slots" && !globalConfig.collectCoverage && reporters.length > 0)
      void send("note", "Jest's reporters are not used; --report writes Muster's own reports");
    await new Files(tests.map((test) => test.path)).list(isObserved ? await digestOfIndex(tests) : "");
  },

  async run(settings, order) {
    project ??= await load(settings.args, true);
    const wanted = new Set(order.selectors.map((name) => path.resolve(root, name)));
    const tests = project.tests.filter((test) => wanted.has(test.path));
    files = new Files(tests.map((test) => test.path));
    workerId = order.mode === "one" ? settings.slot : "";
    await (order.mode === "one" ? runHere(project, tests) : runInWorkers(project, order, settings));
  },

  combine: (settings, sources) => coverage.combine(coverageReporter(), settings, sources, Object(project)),

  // Jest itself would then run the tests in its own process, whose exit status they can change.
  heedsLateErrors() {
    if (!project || project.globalConfig.forceExit) return false;
    return project.globalConfig.maxWorkers <= 1 || project.tests.length <= 1;
  },
};

module.exports = Reporter;
if (require.main === module) {
  keepOutput();
  void serve(framework);
}

// Runs the files that the agent names with the project's own Vitest.
const path = require("node:path");
const { pathToFileURL } = require("node:url");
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
  send,
  serve,
  survey,
} = require("./agent.cjs");
const { savePart, showTable } = require("./coverage.cjs");
const { combine, gather } = require("./vitest-coverage.cjs");

/**
 * @typedef {import("vitest/node", { with: { "resolution-mode": "import" } }).TestModule} TestModule
 * @typedef {import("vitest/node", { with: { "resolution-mode": "import" } }).Reporter} Reporter
 * @typedef {import("vitest/node", { with: { "resolution-mode": "import" } }).ResolvedConfig} ResolvedConfig
 * @typedef {Awaited<ReturnType<typeof load>>} Project
 */

const printers = ["default", "basic", "verbose", "dot", "tree", "agent", "minimal", "github-actions"];
/** @type {Project | undefined} */
let project;
let files = new Files([]);
/** @type {WeakSet<TestModule>} */
const reported = new WeakSet();
/** @type {Set<string>} */
const started = new Set();
/** @type {Map<string, string>} What each test has printed, by its id. */
const outputs = new Map();

/** @param {TestModule} module */
async function report(module) {
  if (reported.has(module)) return;
  reported.add(module);
  const cases = [...module.children.allTests()].map((test) => {
    const { state, errors = [] } = test.result();
    return {
      title: test.fullName,
      outcome: state === "pending" ? "failed" : state,
      milliseconds: test.diagnostic()?.duration ?? 0,
      errors: state === "pending" ? ["Vitest gave no result for it"] : state === "failed" ? errors.map(describe) : [],
      output: outputs.get(test.id),
    };
  });
  const errors = [module, ...module.children.allSuites()].flatMap((suite) => suite.errors()).map(describe);
  const isExplained = errors.length > 0 || cases.some(({ outcome }) => outcome === "failed");
  if (module.state() === "failed" && !isExplained) errors.push("Vitest failed the file, and did not say why");
  await files.report(module.moduleId, module.project.name, cases, errors);
}

/** @type {Reporter} */
const reporter = {
  onInit(vitest) {
    const provider = Object(vitest).coverageProvider;
    const reportCoverage = provider?.reportCoverage.bind(provider);
    if (provider)
      provider.reportCoverage = (/** @type {unknown[]} */ ...args) => showTable(() => reportCoverage(...args));
  },

  onTestModuleQueued({ moduleId }) {
    started.add(nameOf(moduleId));
    void send("started", nameOf(moduleId));
  },

  onTestModuleEnd: report,

  onUserConsoleLog({ taskId = "", content }) {
    const task = project?.vitest.state.idMap.get(taskId);
    if (task?.type === "test") outputs.set(taskId, ((outputs.get(taskId) ?? "") + content).slice(-mostOutput));
    if (task) void send(task.type === "test" ? "said" : "printed", nameOf(task.file.filepath), content);
  },

  async onTestRunEnd(modules, unhandled) {
    for (const module of modules) if (!["queued", "pending"].includes(module.state())) await report(module);
    const errors = project?.vitest.config.dangerouslyIgnoreUnhandledErrors ? [] : unhandled.map(describe);
    for (const error of errors) void send("error", "Vitest caught an unhandled error", error);
    for (const name of files.unfinished())
      void send("finished", name, started.has(name) ? "crashed" : "not_run", "Vitest gave no result for it");
    await judge("Vitest", Boolean(process.exitCode), files.hasFailures || errors.length > 0);
    // Coverage is judged next, and a missed threshold must not hide behind a test whose failure is forgiven.
    process.exitCode = 0;
  },
};

/** @param {string} mode */
const measures = (mode) => mode === "all" || mode === "part";

/**
 * @param {import("./agent.cjs").Settings} settings
 * @param {string} mode That of an order, or "list".
 */
async function load({ artifacts, args }, mode) {
  Object.assign(process.env, { TEST: "true", VITEST: "true", NODE_ENV: process.env.NODE_ENV ?? "test" });
  /** @type {typeof import("vitest/node", { with: { "resolution-mode": "import" } })} */
  const { createVitest, parseCLI } = await import(pathToFileURL(requireFromProject.resolve("vitest/node")).href);
  const { filter, options } = parseCLI(["vitest", "run", ...args]);
  refuse({ "--shard": options.shard, "--merge-reports": options.mergeReports, "--ui": options.ui });
  // Vitest's own command does the same.
  if (options.exclude) Object.assign(options, { cliExclude: [options.exclude].flat(), exclude: undefined });
  if (filter.some((word) => word.includes(":"))) options.includeTaskLocation ??= true;
  if (options.typecheck?.only !== undefined) options.typecheck.enabled ??= true;

  const coverage = { ...options.coverage, reportOnFailure: true };
  if (artifacts) coverage.reportsDirectory = path.join(artifacts, "coverage");
  if (mode !== "list" && !measures(mode)) coverage.enabled = false;
  const vitest = await createVitest("test", { ...options, coverage, bail: 0, run: true, watch: false });
  Object(vitest).reporters.push(reporter);
  // A search for related tests resolves their imports, and the run then relies on that.
  const isRepeat = mode !== "list" && !vitest.config.changed && !vitest.config.related;
  return { vitest, filter, specifications: await survey(isRepeat, () => vitest.getRelevantTestSpecifications(filter)) };
}

/** @param {ResolvedConfig} config */
const writesReport = ({ reporters }) => reporters.some((one) => !printers.includes(String([one].flat()[0])));

/** @param {ResolvedConfig} config */
const needsOneProcessOnAMachine = (config) =>
  [config.globalSetup ?? []].flat().length > 0 || config.maxWorkers || config.browser?.enabled;

/** @param {ResolvedConfig} config */
function needsOneProcess(config) {
  const { fileParallelism, poolOptions } = Object(config);
  const pool = poolOptions?.[config.pool] ?? {};
  const isSerial = fileParallelism === false || config.maxWorkers === 1 || pool.singleFork || pool.singleThread;
  const { groupOrder, sequencer } = config.sequence;
  const isOrdered = groupOrder || !["BaseSequencer", "RandomSequencer"].includes(sequencer?.name ?? "BaseSequencer");
  return isSerial || isOrdered || config.typecheck?.enabled;
}

/** @param {ResolvedConfig} config */
const keepsCoverageWhole = ({ browser, changed, coverage, related }) =>
  browser?.enabled || changed || related || Object(coverage).changed || coverage?.provider === "custom";

/**
 * Gets Vitest ready for files of our choice, and gives its coverage provider.
 * @param {Project["vitest"]} vitest
 * @returns {Promise<import("./vitest-coverage.cjs").Provider>}
 */
async function prepare(vitest) {
  await (vitest.standalone ?? vitest.init).call(vitest);
  return Object(vitest).coverageProvider;
}

/** @param {Project["vitest"]} vitest */
function reportExitCode({ config }) {
  if (process.exitCode)
    void send("error", config.coverage.enabled ? "the coverage is below its threshold" : "Vitest failed the run");
  process.exitCode = 0;
}

/** @param {string[]} names */
function sequencerFor(names) {
  /** @typedef {Project["specifications"]} Specifications */
  const placeOf = (/** @type {Specifications[number]} */ { moduleId }) => names.indexOf(nameOf(moduleId));
  return class {
    shard = (/** @type {Specifications} */ all) => all;
    sort = (/** @type {Specifications} */ all) => all.sort((one, other) => placeOf(one) - placeOf(other));
  };
}

void serve({
  async list(settings) {
    project = await load(settings, "list");
    const { vitest, specifications } = project;
    const configs = [vitest, ...vitest.projects].map(({ config }) => config);
    if (configs.some(needsOneProcess)) {
      void send("sharing", "none");
    } else if (isObserved && !writesReport(vitest.config) && !configs.some(needsOneProcessOnAMachine)) {
      // A process for each file is slower, but shows what each takes in.
      void send("sharing", "slots");
    }
    if (vitest.config.coverage.enabled)
      void send("coverage", isObserved || configs.some(keepsCoverageWhole) ? "whole" : "divisible");
    if (vitest.config.coverage.enabled && vitest.config.coverage.thresholds) void send("thresholds");
    if (vitest.config.passWithNoTests) void send("optional");
    await new Files(specifications.map(({ moduleId }) => moduleId)).list();
  },

  async run(settings, { mode, workers, selectors }) {
    if (!measures(mode) && project?.vitest.config.coverage.enabled) {
      void send("note", "coverage is measured only when all the files run");
      await project.vitest.close();
      project = undefined;
    }
    project ??= await load(settings, mode);
    const { vitest, filter, specifications } = project;
    Object.assign(vitest.config, { maxWorkers: Math.min(vitest.config.maxWorkers || workers, workers), minWorkers: 1 });
    for (const { config } of vitest.projects) config.maxWorkers &&= Math.min(config.maxWorkers, workers);
    // Suites name their databases and ports by this variable, which Vitest sets to 1 in each slot.
    for (const { config } of mode === "one" ? vitest.projects : [])
      config.env = { ...config.env, VITEST_POOL_ID: settings.slot };
    if (vitest.config.coverage.enabled) forbidReuse("measures coverage");
    if (writesReport(vitest.config)) forbidReuse("has Vitest write a report");
    const wanted = new Set(selectors);
    const chosen = specifications.filter(({ moduleId }) => wanted.has(nameOf(moduleId)));
    files = new Files(chosen.map(({ moduleId }) => moduleId));
    if (mode === "sequence") vitest.config.sequence.sequencer = sequencerFor(selectors);
    if (mode === "all") {
      await vitest.start(filter);
    } else {
      const provider = await prepare(vitest);
      const pieces = mode === "part" && gather(provider);
      await vitest.runTestSpecifications(chosen, false);
      if (pieces) savePart(settings, selectors, pieces);
    }
    reportExitCode(vitest);
  },

  async combine(settings, sources) {
    const { vitest, specifications } = /** @type {Project} */ (project);
    const names = specifications.map(({ moduleId }) => nameOf(moduleId));
    await combine(vitest, await prepare(vitest), settings, sources, names);
    reportExitCode(vitest);
  },

  async close() {
    // Vitest only prints a global tear-down's failure.
    if (project)
      project.vitest.logger.error = (title, error) => {
        if (title === "error during close") void send("error", "Vitest failed in its tear-down", describe(error));
      };
    await project?.vitest.close();
    if (process.exitCode) await send("error", "Vitest failed in its tear-down");
  },
});

// Runs the tests that the agent names with the project's own Playwright Test, which loads this file as a reporter.
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { stripVTControlCharacters } = require("node:util");
const { describe, forbidReuse, judge, nameOf, refuse, requireFromProject, send, serve } = require("./agent.cjs");

/**
 * @typedef {import("@playwright/test/reporter").TestCase} TestCase
 * @typedef {import("@playwright/test/reporter").TestResult} TestResult
 * @typedef {import("@playwright/test/reporter").Suite} Suite
 * @typedef {import("@playwright/test/reporter").Reporter} PlaywrightReporter
 *
 * @typedef {object} Selector
 * @property {string} id
 * @property {string} project
 * @property {string} output The project's folder for results.
 * @property {number} count How many tests the project has.
 */

/** The reporters whose work no other program goes on to read. */
const printers = ["list", "line", "dot", "github", "html", "null", __filename];

/**
 * The command under way. A process runs only one.
 * @type {{ isListing: boolean, scratch: string, selectors: Selector[], resolve: () => void }}
 */
let command;
/** Set if the number of workers has been worked out from this one. */
let slots = 0;

/** @param {TestCase} test */
function titleOf(test) {
  const [, project, file, ...titles] = test.titlePath();
  const name = [file.split(path.sep).join("/"), ...titles].join(" > ");
  return (project ? `[${project}] ` : "") + name + (test.repeatEachIndex ? ` (repeat ${test.repeatEachIndex})` : "");
}

/**
 * The modes of `describe.configure` around a test, which the reporter's interface leaves out.
 * @param {TestCase | Suite} entry
 * @returns {string[]}
 */
const modesOf = ({ parent }) => (parent ? [Object(parent)._parallelMode, ...modesOf(parent)] : []);

/**
 * The tests that `.only` leaves, which a listing does not work out. Empty if there is none.
 * @param {TestCase | Suite} entry
 * @returns {TestCase[]}
 */
function focusOf(entry) {
  if (entry.type === "test") return Object(entry)._only ? [entry] : [];
  const inner = entry.entries().flatMap(focusOf);
  return inner.length === 0 && Object(entry)._only ? entry.allTests() : inner;
}

/** @param {Suite} root */
function list(root) {
  const projects = root.suites.map((suite) => suite.project());
  const supporting = new Set(projects.flatMap((one) => [...(one?.dependencies ?? []), one?.teardown]));
  const focus = new Set(command.isListing ? focusOf(root) : []);
  /** @param {TestCase} test */
  const keyOf = (test) => {
    const modes = modesOf(test);
    const isFree = modes.includes("parallel") && !modes.includes("serial") && !modes.includes("default");
    return isFree ? test.id : test.titlePath().slice(1, 3).join(" ");
  };
  // A project that others need runs with them on each machine, and is reported with the first of their tests.
  const first = root.allTests().find((test) => !supporting.has(test.titlePath()[1]));
  for (const suite of root.suites) {
    const { name: project = "", outputDir = "" } = suite.project() ?? {};
    const tests = suite.allTests().filter((test) => focus.size === 0 || focus.has(test) || supporting.has(project));
    for (const test of tests) {
      const selector = JSON.stringify({ id: test.id, project, output: nameOf(outputDir), count: tests.length });
      const together = keyOf(supporting.has(project) ? (first ?? test) : test);
      const tags = test.tags.map((tag) => tag.slice(1));
      void send("test", titleOf(test), selector, test.titlePath()[2], together, project, ...tags);
    }
  }
}

/** @param {TestCase} test */
function finish(test) {
  const errors = test.results.flatMap((result) => result.errors.map(describe)).join("\n\n");
  const seconds = test.results.reduce((sum, result) => sum + Math.max(result.duration, 0), 0) / 1000;
  /** @type {(outcome: string, message: string) => Promise<unknown>} */
  const end = (outcome, message) => send("finished", titleOf(test), outcome, message, seconds);
  if (test.outcome() === "expected") return end("passed", "");
  if (test.outcome() === "flaky") return end("flaky", errors);
  const isLate = test.results.at(-1)?.status === "timedOut";
  if (!test.ok()) return end(isLate ? "timed_out" : "failed", errors || "it passed, but was expected to fail");
  if (test.expectedStatus === "skipped") return end("skipped", test.annotations.at(-1)?.description ?? "");
  return end("not_run", "Playwright did not run it, since something before it failed");
}

/** @implements {PlaywrightReporter} */
class Reporter {
  /** @type {Set<TestCase>} */
  #open = new Set();
  #isExplained = false;
  #hasError = false;
  #attachments = 0;

  constructor() {
    delete process.env.PW_TEST_REPORTER;
  }

  /**
   * A global set-up, which a listing does not run, may change which tests there are.
   * @param {{ suite: Suite }} loaded
   */
  async preprocess({ suite }) {
    for (const one of suite.suites) {
      const { length } = one.allTests();
      const listed = command.selectors.find(({ project }) => project === one.title)?.count ?? length;
      if (listed !== length)
        void send("error", `Playwright listed ${listed} tests of a project, and then found ${length}`);
    }
  }

  /**
   * @param {import("@playwright/test/reporter").FullConfig} config
   * @param {Suite} suite
   */
  onBegin(config, suite) {
    if (slots > 0) fixWorkers(config, Math.min(config.workers, slots));
    if (config.shard) void send("error", "Muster cannot honour Playwright's `shard`", "hint: use Muster's --shard");
    if (config.reporter.some(([name]) => !printers.includes(name))) forbidReuse("has Playwright write a report");
    if (command.selectors.length === 0) list(suite);
    if (!command.isListing) this.#open = new Set(suite.allTests());
  }

  /** @param {TestCase} test */
  onTestBegin(test) {
    void send("started", titleOf(test));
  }

  /**
   * @param {string | Buffer} chunk
   * @param {TestCase | void} test
   */
  onStdOut(chunk, test) {
    if (test) void send("printed", titleOf(test), stripVTControlCharacters(String(chunk)));
  }

  onStdErr = this.onStdOut;

  /**
   * @param {TestCase} test
   * @param {TestResult} result
   */
  onTestEnd(test, result) {
    for (const one of result.attachments) void send("attach", titleOf(test), one.path ?? this.#save(one));
    // A retry of a serial group runs all its tests again.
    const mayRunAgain = result.retry < test.retries && (!test.ok() || modesOf(test).includes("serial"));
    if (mayRunAgain || (test.outcome() === "skipped" && test.expectedStatus !== "skipped")) {
      void send("ended", titleOf(test));
    } else {
      this.#finish(test);
    }
  }

  /** @param {import("@playwright/test/reporter").TestError} error */
  onError(error) {
    this.#isExplained = true;
    if (command.selectors.length === 0 && /^(Error: )?No tests found/.test(error.message ?? "")) return;
    this.#hasError = true;
    void send("error", "Playwright failed outside its tests", describe(error));
  }

  /** @param {import("@playwright/test/reporter").FullResult} result */
  async onEnd({ status }) {
    for (const test of this.#open) this.#finish(test);
    if (this.#hasError) void send("abandoned", "Playwright did not run it, since it failed outside its tests");
    await judge("Playwright", status !== "passed", this.#isExplained);
  }

  /** Playwright would now end the process, which the agent has yet to ask for. */
  async onExit() {
    command.resolve();
    await new Promise(() => {});
  }

  printsToStdio() {
    return true;
  }

  /** @param {TestCase} test */
  #finish(test) {
    this.#open.delete(test);
    this.#isExplained ||= !test.ok();
    void finish(test);
  }

  /** @param {TestResult["attachments"][number]} attachment */
  #save({ name, body, contentType }) {
    const extension = path.extname(name) ? "" : `.${contentType.split(/[/+;]/)[1]?.replace("plain", "txt")}`;
    const file = path.join(command.scratch, String(++this.#attachments), (name + extension).replace(/[^\w.-]/g, "_"));
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, body ?? "");
    return file;
  }
}

/**
 * @param {string[]} args
 * @param {string} scratch
 * @param {Selector[]} selectors
 * @returns {Promise<void>}
 */
function runPlaywright(args, scratch, selectors) {
  return new Promise((resolve) => {
    command = { isListing: args.includes("--list"), scratch, selectors, resolve };
    const cli = requireFromProject.resolve("@playwright/test/cli");
    process.argv = [process.argv[0], cli, "test", ...args];
    require(cli);
  });
}

/**
 * Returns the arguments that run just these tests. Playwright selects by id only the tests that failed last time.
 * @param {string[]} args
 * @param {Selector[]} selectors
 */
function select(args, selectors) {
  delete process.env.PLAYWRIGHT_LAST_RUN_OUTPUT_FILE;
  const lastRun = JSON.stringify({ status: "failed", failedTests: selectors.map(({ id }) => id) });
  for (const folder of new Set(selectors.map(({ output }) => output))) {
    fs.mkdirSync(folder, { recursive: true });
    fs.writeFileSync(path.join(folder, ".last-run.json"), lastRun);
  }
  let isProject = false;
  const others = args.filter((word) => {
    if (word.startsWith("-")) isProject = word === "--project";
    return !isProject && !word.startsWith("--project=");
  });
  return [...others, "--last-failed", ...new Set(selectors.map(({ project }) => `--project=${project}`))];
}

/**
 * Unless its settings give a number, Playwright has a worker for every other core. This makes that one for each slot.
 * @param {number} count
 */
function offerSlots(count) {
  const { cpus } = os;
  os.cpus = () => {
    if (!new Error().stack?.includes("resolveWorkers")) return cpus();
    slots = count;
    return Array(2 * count).fill(cpus()[0]);
  };
}

/**
 * Each worker reads the settings again, and must come to the same number.
 * @param {import("@playwright/test/reporter").FullConfig} config
 * @param {number} workers
 */
function fixWorkers(config, workers) {
  config.workers = workers;
  for (const key of Object.getOwnPropertySymbols(config))
    Object.assign(Object(config)[key]?.configCLIOverrides ?? {}, { workers });
}

/** @param {string[]} args */
function checked(args) {
  const names = ["--ui", "--debug", "--list", "--last-failed"];
  refuse(Object.fromEntries(names.map((name) => [name, args.some((word) => word.split("=")[0] === name)])));
  return args;
}

module.exports = Reporter;
if (require.main === module) {
  void serve({
    async list({ args, scratch }) {
      if (args.includes("--pass-with-no-tests")) void send("optional");
      await runPlaywright([...checked(args), "--list", `--reporter=${__filename}`], scratch, []);
    },

    async run({ args, scratch }, order) {
      // This adds a reporter to the project's own.
      process.env.PW_TEST_REPORTER = __filename;
      // After a failure, Playwright would serve its HTML report until someone stopped it.
      process.env.PLAYWRIGHT_HTML_OPEN = "never";
      offerSlots(order.workers);
      const selectors = order.selectors.map((selector) => JSON.parse(selector));
      const words = order.mode === "all" ? checked(args) : select(args, selectors);
      await runPlaywright(order.workers === 1 ? [...words, "--workers=1"] : words, scratch, selectors);
    },
  });
}

// What the three shims share. node_process.h describes the messages.
const fs = require("node:fs");
const { createRequire } = require("node:module");
const net = require("node:net");
const path = require("node:path");
const readline = require("node:readline");
const { stripVTControlCharacters } = require("node:util");

/**
 * @typedef {object} Settings
 * @property {string} slot Counts from 1.
 * @property {string} scratch
 * @property {string} artifacts Empty when the tests run in place.
 * @property {string} top The folder that holds all the project's files.
 * @property {string[]} args The user's arguments for the framework.
 *
 * @typedef {object} Order
 * @property {string} mode Whether the selectors are `all` the tests, `some` of them, a `part` whose coverage is
 *   combined later, a `sequence` to run in that order, or `one` of many orders.
 * @property {number} workers The most that the framework may use.
 * @property {string[]} selectors
 *
 * @typedef {object} Framework
 * @property {(settings: Settings) => Promise<void>} list
 * @property {(settings: Settings, order: Order) => Promise<void>} run
 * @property {(settings: Settings, files: string[]) => Promise<void>} [combine] Follows `list`.
 * @property {() => Promise<void>} [close]
 * @property {() => boolean} [heedsLateErrors] Whether what tests leave running can still fail the framework's own run.
 */

const [port, secret] = String(process.env.MUSTER_CHANNEL).split(":");
delete process.env.MUSTER_CHANNEL;
const isObserved = Boolean(process.env.MUSTER_NODE_OBSERVED);
delete process.env.MUSTER_NODE_OBSERVED;
const socket = net.connect({ host: "127.0.0.1", port: Number(port), noDelay: true });
const lines = readline.createInterface({ input: socket })[Symbol.asyncIterator]();
const exit = process.exit.bind(process);
const root = process.cwd();
/** How many characters of a case's output are kept. */
const mostOutput = 1 << 16;
/** After this long, Jest says that it did not exit. */
const lateErrorsMs = 1000;

/**
 * Resolves once the message has left, so that it outlives a crash.
 * @param {...(string | number)} fields
 * @returns {Promise<unknown>}
 */
function send(...fields) {
  const line = fields.map((field) => String(field).replace(/[%\t\n]/g, encodeURIComponent)).join("\t");
  return new Promise((resolve) => socket.write(`${line}\n`, resolve));
}

/** @returns {Promise<string[]>} */
async function receive() {
  const { value, done } = await lines.next();
  return done ? exit(1) : value.split("\t").map(decodeURIComponent);
}

/**
 * @param {unknown} error
 * @returns {string}
 */
function describe(error) {
  const { stack = "", message = "", value, diff, cause } = Object(error);
  const text = [stack.includes(message) ? "" : message, stack, value, diff].filter(Boolean).join("\n");
  return (
    stripVTControlCharacters(text || String(error)) +
    (cause && cause !== error ? `\ncaused by: ${describe(cause)}` : "")
  );
}

/** @param {string} file */
const nameOf = (file) => path.relative(root, file).split(path.sep).join("/");

/**
 * Throws for the first of the framework's options that is in use.
 * @param {Record<string, unknown>} options
 */
function refuse(options) {
  const name = Object.keys(options).find((name) => options[name]);
  if (name) throw `Muster cannot honour ${name}. Leave it out, and select tests with Muster's own options.`;
}

/**
 * Tells the tracer of `--changed` what system calls do not show.
 * @param {string} text
 */
const remark = (text) => isObserved && fs.existsSync(`/proc/muster/${text}`);

/**
 * Has `--changed` reuse nothing from this process.
 * @param {string} obstacle Completes "it ...".
 */
const forbidReuse = (obstacle) => remark(`obstacle ${obstacle}`);

/**
 * Runs a search for test files. What it only looks at counts for their listing, and not again for each unit.
 * @template Result
 * @param {boolean} isRepeat
 * @param {() => Promise<Result>} search
 */
async function survey(isRepeat, search) {
  if (isRepeat) remark("survey");
  return search().finally(() => remark("surveyed"));
}

/** The files of one order. A file runs once in each project that has it, and has its verdict after the last. */
class Files {
  /** @type {Map<string, { runs: number, left: number, errors: string[] }>} */
  #files = new Map();
  hasFailures = false;

  /** @param {string[]} paths One for each time that a file is to run. */
  constructor(paths) {
    for (const name of paths.map(nameOf)) {
      const runs = (this.#files.get(name)?.runs ?? 0) + 1;
      this.#files.set(name, { runs, left: runs, errors: [] });
    }
  }

  async list(setting = "") {
    await Promise.all([...this.#files.keys()].sort().map((name) => send("file", name, setting)));
  }

  /**
   * @param {string} file
   * @param {string | undefined} project
   * @param {{ title: string, outcome: string, milliseconds: number, errors: string[], output?: string }[]} cases
   * @param {string[]} errors Those outside its cases.
   */
  report(file, project, cases, errors) {
    const name = nameOf(file);
    const known = this.#files.get(name);
    if (!known) return send("error", `${name} ran, although it was not asked for`, errors.join("\n\n"));
    const prefix = known.runs > 1 && project ? `[${project}] ` : "";
    for (const { title, outcome, milliseconds, errors, output = "" } of cases)
      void send("case", name, prefix + title, outcome, milliseconds / 1000, errors.join("\n\n"), output);
    this.hasFailures ||= errors.length > 0 || cases.some(({ outcome }) => outcome === "failed");
    known.errors.push(...errors);
    if (--known.left > 0) return send("ended", name);
    return send("finished", name, known.errors.length > 0 ? "failed" : "passed", known.errors.join("\n\n"));
  }

  unfinished() {
    return [...this.#files].filter(([, { left }]) => left > 0).map(([name]) => name);
  }
}

/**
 * Compares the framework's own verdict on a run with its tests' results.
 * @param {string} title
 * @param {boolean} hasFailed
 * @param {boolean} isExplained
 */
async function judge(title, hasFailed, isExplained) {
  if (hasFailed)
    await (isExplained ? send("doubt") : send("error", `${title} failed the run, although no test failed`));
}

/** @param {Framework} framework */
async function serve(framework) {
  void send(secret);
  const [, slot, scratch, artifacts, top, ...args] = await receive();
  const settings = { slot, scratch, artifacts, top, args };
  for (;;) {
    const [order, ...fields] = await receive();
    const [mode, workers, ...selectors] = fields;
    try {
      if (order === "list") await framework.list(settings);
      if (order === "run") await framework.run(settings, { mode, workers: Number(workers), selectors });
      if (order === "combine") await framework.combine?.(settings, fields);
      if (order === "finish") await framework.close?.();
    } catch (error) {
      await send("error", "the framework failed outside its tests", describe(error));
    }
    await send("done");
    if (order === "finish") break;
  }
  if (!framework.heedsLateErrors?.()) exit(0);
  socket.unref();
  setTimeout(() => exit(), lateErrorsMs).unref();
}

const requireFromProject = createRequire(path.join(root, "package.json"));

module.exports = {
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
};

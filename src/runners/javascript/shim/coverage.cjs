// Carries what a framework has measured, before any conversion, from each agent to the one that combines it.
const fs = require("node:fs");
const path = require("node:path");
const readline = require("node:readline");
const { pathToFileURL } = require("node:url");
const { stripVTControlCharacters } = require("node:util");
const { gunzipSync, gzipSync } = require("node:zlib");
const { send } = require("./agent.cjs");

/**
 * @typedef {import("./agent.cjs").Settings} Settings
 *
 * @typedef {object} Part What one process measured.
 * @property {number} attempt
 * @property {string[]} files The test files that it ran.
 * @property {string[]} tops Each way in which its pieces may spell the project's folder.
 * @property {string[]} pieces
 */

/** Says why parts do not add up to what the framework would have measured by itself. */
class Unmerged extends Error {}

const hint = "`--slice assembly` keeps the suite on one agent";

/** @param {Settings} settings */
function topsOf({ top }) {
  const real = fs.realpathSync(top);
  return [real, real.replaceAll(path.sep, "/"), pathToFileURL(real).href];
}

/** @param {unknown} piece */
const pack = (piece) => gzipSync(JSON.stringify(piece), { level: 1 }).toString("base64");

/**
 * @param {Settings} settings
 * @param {string[]} files
 * @param {string[]} pieces From `pack`.
 */
function savePart(settings, files, pieces) {
  /** @type {Part} */
  const part = { attempt: Number(process.env.MUSTER_ATTEMPT), files, tops: topsOf(settings), pieces };
  fs.writeFileSync(path.join(settings.scratch, "coverage-part"), JSON.stringify(part));
}

/**
 * Leaves out retries, since the framework's own run would have no second try at a file.
 * @param {string[]} sources
 * @param {string[]} files
 */
async function readParts(sources, files) {
  /** @type {Part[]} */
  const all = [];
  for (const source of sources) {
    for await (const line of readline.createInterface(fs.createReadStream(source)))
      if (line) all.push(JSON.parse(line));
  }
  const missing = new Set(files);
  all.sort((one, other) => one.attempt - other.attempt);
  const parts = all.filter((part) => part.files.filter((file) => missing.delete(file)).length > 0);
  if (missing.size > 0) throw new Unmerged(`the coverage of ${[...missing].slice(0, 5).join(", ")} was lost`);
  return parts;
}

/**
 * Gives the pieces with this agent's paths.
 * @param {Part[]} parts
 * @param {string[]} here
 */
function* piecesOf(parts, here) {
  const quoted = (/** @type {string} */ text) => JSON.stringify(text).slice(0, -1);
  for (const { tops, pieces } of parts) {
    if (tops[0].startsWith("/") !== here[0].startsWith("/"))
      throw new Unmerged(`it was measured both on Windows and elsewhere; ${hint}`);
    const moves = new Map(tops.map((top, index) => [quoted(top), quoted(here[index])]));
    for (const piece of pieces) {
      const text = gunzipSync(Buffer.from(piece, "base64")).toString();
      yield JSON.parse([...moves].reduce((text, [from, to]) => text.replaceAll(from, () => to), text));
    }
  }
}

/**
 * Hands `report` the pieces, and a check for each compiled source that V8's offsets point into.
 * @template Piece
 * @param {Settings} settings
 * @param {string[]} sources
 * @param {string[]} files Every test file.
 * @param {(pieces: Iterable<Piece>, checkCode: (code: string) => void) => Promise<void>} report
 */
async function combineParts(settings, sources, files, report) {
  try {
    const here = topsOf(settings);
    const parts = await readParts(sources, files);
    const tops = [...new Set([here, ...parts.map((part) => part.tops)].map((tops) => tops[1]))];
    const differ = tops.some((top) => top.length !== here[1].length);
    await report(piecesOf(parts, here), (code) => {
      if (differ && tops.some((top) => code.includes(top)))
        throw new Unmerged(`the compiled code holds the project's path, which differs among the agents; ${hint}`);
    });
  } catch (error) {
    if (!(error instanceof Unmerged)) throw error;
    await send("unmerged", error.message);
  }
}

/**
 * Shows the user the table that a coverage report prints.
 * @param {() => unknown} report
 */
async function showTable(report) {
  const write = process.stdout.write;
  let table = "";
  process.stdout.write = (chunk) => Boolean((table += Buffer.from(chunk).toString()));
  try {
    await report();
  } finally {
    process.stdout.write = write;
  }
  if (table.trim()) await send("note", `the coverage:\n${stripVTControlCharacters(table).trimEnd()}`);
}

module.exports = { Unmerged, combineParts, hint, pack, savePart, showTable };

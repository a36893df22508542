// Takes Vitest's coverage apart where its workers hand it over, and puts it together again.
const fs = require("node:fs");
const { unescape } = require("node:querystring");
const { fileURLToPath } = require("node:url");
const { Unmerged, combineParts, hint, pack } = require("./coverage.cjs");

/**
 * @typedef {import("vitest/node", { with: { "resolution-mode": "import" } }).Vitest} Vitest
 * @typedef {import("vitest/node", { with: { "resolution-mode": "import" } }).CoverageProvider} Provider
 * @typedef {Parameters<Provider["onAfterSuiteRun"]>[0] & { transformMode?: string }} Measured
 * @typedef {{ measured: Measured, present: string[] }} Piece `present` has the scripts that were there as files.
 */

/** @param {string} url */
const exists = (url) => url.startsWith("file://") && fs.existsSync(fileURLToPath(url));

/**
 * Has the provider keep what the workers measure, in place of judging it.
 * @param {Provider} provider
 * @returns {string[]} The pieces, once the run has ended.
 */
function gather(provider) {
  /** @type {string[]} */
  const pieces = [];
  provider.onAfterSuiteRun = (measured) => {
    /** @type {{ url: string }[]} */
    const scripts = Object(measured.coverage).result ?? [];
    pieces.push(pack({ measured, present: scripts.map(({ url }) => url).filter(exists) }));
  };
  provider.generateCoverage = provider.reportCoverage = () => undefined;
  return pieces;
}

/**
 * @param {Vitest} vitest
 * @param {Provider} provider
 * @param {import("./agent.cjs").Settings} settings
 * @param {string[]} sources
 * @param {string[]} files
 */
async function combine(vitest, provider, settings, sources, files) {
  await combineParts(settings, sources, files, async (/** @type {Iterable<Piece>} */ pieces, checkCode) => {
    const scripts = new Set();
    for (const { measured, present } of pieces) {
      await provider.onAfterSuiteRun(measured);
      for (const url of present) scripts.add(unescape(url));
      // Vitest 3 looks for each script among those that it has compiled for that kind of environment.
      const { vitenode } = Object(vitest.getProjectByName(measured.projectName ?? ""));
      for (const url of vitenode ? present : [])
        await vitenode.fetchModule(fileURLToPath(url), measured.transformMode).catch(() => {});
    }
    const { getSources } = Object(provider);
    Object(provider).getSources = async (/** @type {string} */ url, /** @type {unknown[]} */ ...rest) => {
      if (scripts.has(unescape(url)) && !exists(url))
        throw new Unmerged(`${url} was made during the tests, and is not here; ${hint}`);
      const compiled = await getSources.call(provider, url, ...rest);
      checkCode(compiled.code ?? compiled.source);
      return compiled;
    };
    await provider.reportCoverage(await provider.generateCoverage({ allTestsRun: true }), { allTestsRun: true });
  });
}

module.exports = { combine, gather };

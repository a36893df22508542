/** Keeps the tests that Jest finds, each with the settings and the module map of its project. */
module.exports = class Sequencer {
  /** @type {import("@jest/test-result").Test[]} */
  static tests = [];

  /** @param {import("@jest/test-result").Test[]} tests */
  sort(tests) {
    return (Sequencer.tests = tests);
  }

  cacheResults() {}
};

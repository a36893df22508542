/** Keeps the tests that Jest finds, each with the settings and the module map of its project, and orders a replay. */
module.exports = class Sequencer {
  /** @type {import("@jest/test-result").Test[]} */
  static tests = [];

  /** @type {string[]} The paths of a replay. */
  static order = [];

  /** @param {import("@jest/test-result").Test[]} tests */
  sort(tests) {
    const { order } = Sequencer;
    return (Sequencer.tests = tests.sort((one, other) => order.indexOf(one.path) - order.indexOf(other.path)));
  }

  cacheResults() {}
};

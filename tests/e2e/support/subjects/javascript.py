"""Jest and Vitest, where each test is a file, and Playwright without a browser."""

import pytest
from conformance import FAILURE, LAST_WORDS, Subject
from languages import use_node

BODIES = {
    "pass": "",
    "skip": "",
    "fail": f"throw new Error('{FAILURE}')",
    "crash": "process.kill(process.pid, 'SIGKILL')",
    "exit": "process.exit(0)",
    "hang": f"console.log('{LAST_WORDS}'); await new Promise((resolve) => setTimeout(resolve, 600_000))",
}
FILE = """{opening}
const failIn = (step) => {{ if (step === '{fault}') throw new Error('{failure}') }};
{hooks}beforeAll(() => failIn('setup'));
{hooks}afterAll(() => failIn('teardown'));
{test}('works', async () => {{
  require('fs').appendFileSync(process.env.CONFORMANCE_LOG, '{name}\\n');
  {body}
}}{limit});
"""


class Jest(Subject):
    id = "jest"
    has_files = True
    limit = "5s"
    places = ("local",)  # Shipping a framework takes long, so the tests in projects/ do that once for each.
    marks = (pytest.mark.slow,)
    lacks = dict.fromkeys(["odd_names", "shuffle", "only_listed"], "the framework finds files by a pattern")
    opening, hooks, own_limit, settings = "", "", ", 600_000", "{}"

    def write(self, muster, tests, fault):
        use_node(muster, self.id)
        broken = f"throw new Error('{FAILURE}');" * (fault == "discovery")
        muster.write(f"{self.id}.config.mjs", f"{broken} export default {self.settings}")
        for name, behaviour in tests.items():
            test = "test.skip" if behaviour == "skip" else "test"
            parts = {"opening": self.opening, "hooks": self.hooks, "limit": self.own_limit, "body": BODIES[behaviour]}
            muster.write(f"{name}.test.js", FILE.format(fault=fault, failure=FAILURE, test=test, name=name, **parts))
        return []

    def reported(self, name):
        return f"{name}.test.js"


class Vitest(Jest):
    id = "vitest"
    opening = "import { test, beforeAll, afterAll } from 'vitest';"
    lacks = {**Jest.lacks, "exit": "Vitest turns it into a failure"}


class Playwright(Jest):
    id = "playwright"
    has_files = False
    death_outcome = "failed"  # Playwright outlives its worker, and reports that.
    opening, hooks, own_limit = "const { test } = require('@playwright/test');", "test.", ""

    def reported(self, name):
        return f"{name}.test.js > works"


SUBJECTS = [Jest(), Vitest(), Playwright()]

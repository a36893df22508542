"""The coverage of Jest and Vitest in a lab, where several agents measure it."""

import json
import subprocess

import pytest
from harness import lines_of
from languages import copy_with_dependencies, use_node

pytestmark = pytest.mark.slow

PLAN = """[run]
same_paths = {same_paths}
[[suite]]
target = "."
[[rule]]
filter = "left.test.js"
require = ["side=left"]
[[rule]]
filter = "right.test.js"
require = ["side=right"]
"""
CART = """function price(side) {
  if (side === 'left') {
    return 1;
  }
  return side === 'right' ? 2 : 3;
}
"""


def write_project(muster, tool, provider, same_paths="true", ending=""):
    """Each side takes one branch. Of the three functions, only both together reach two."""
    use_node(muster, tool, to_ship=True)
    if tool == "vitest":
        copy_with_dependencies("@vitest/coverage-v8", muster.project / "node_modules")
    export, load = ("exports.{0} = ", "require") if tool == "jest" else ("export const {0} = ", "await import")
    muster.write("src/cart.js", CART + "".join(f"{export.format(s)}() => price('{s}');\n" for s in ("left", "right")))
    muster.write("src/unused.js", export.format("unused") + "() => 0;\n")
    for side in ("left", "right"):
        body = f"test('pays', async () => {{ ({load}('./src/cart')).{side}(); {ending} }}, 600_000)"
        muster.write(f"{side}.test.js", ("import { test } from 'vitest';" if tool == "vitest" else "") + body)
    muster.write("muster.toml", PLAN.format(same_paths=same_paths))
    muster.write(".gitignore", "node_modules\nback\ncoverage\n")
    require_functions(muster, tool, provider, 1)


def require_functions(muster, tool, provider, percent):
    limits = {"functions": percent}
    settings = {
        "jest": {
            "collectCoverage": True,
            "coverageProvider": provider,
            "collectCoverageFrom": ["src/*.js"],
            "coverageReporters": ["text", "json-summary"],
            "coverageThreshold": {"global": limits},
        },
        "vitest": {
            "test": {
                "coverage": {
                    "enabled": True,
                    "include": ["src/*.js"],
                    "reporter": ["text", "json-summary"],
                    "thresholds": limits,
                }
            }
        },
    }
    muster.write(f"{tool}.config.mjs", f"export default {json.dumps(settings[tool])}")


def add_agent(lab, name, side):
    return lab.add_agent(name, "--attr", f"side={side}", hide=lab.muster.project)


def totals_in(folder):
    (summary,) = folder.rglob("coverage-summary.json")
    return {name.rpartition("/")[2]: counts for name, counts in json.loads(summary.read_text()).items()}


@pytest.mark.parametrize(
    ("tool", "provider", "same_paths"), [("jest", "babel", "true"), ("jest", "v8", "false"), ("vitest", "v8", "false")]
)
def test_two_agents_give_the_frameworks_own_totals_and_verdict(muster, lab, tool, provider, same_paths):
    write_project(muster, tool, provider, same_paths)
    command = ["node_modules/jest/bin/jest.js"] if tool == "jest" else ["node_modules/vitest/vitest.mjs", "run"]
    subprocess.run(["node", *command], cwd=muster.project, env=muster.env, check=True, capture_output=True)
    native = totals_in(muster.project / "coverage")
    reached = native["total"]["functions"]["pct"]
    add_agent(lab, "one", "left")
    add_agent(lab, "another", "right")

    require_functions(muster, tool, provider, reached)
    result = lab.run("--artifacts", "back").expect(0)
    assert totals_in(muster.project / "back") == native and "unused.js" in result.text
    require_functions(muster, tool, provider, reached + 1)
    result = lab.run().expect(1)
    assert result.count("passed") == 2 and len(result.errors) == 1 and "below its threshold" in result.text


def test_the_files_of_a_lost_agent_run_again_for_their_coverage(muster, lab):
    log, go = muster.folder / "log", muster.folder / "go"
    ending = f"""const fs = require('fs');
      fs.appendFileSync('{log}', process.env.MUSTER_AGENT + '\\n');
      while (process.env.MUSTER_AGENT === 'slow' && !fs.existsSync('{go}'))
        await new Promise((resolve) => setTimeout(resolve, 20));"""
    write_project(muster, "jest", "babel", ending=ending)
    require_functions(muster, "jest", "babel", 75)
    lost = add_agent(lab, "lost", "left")
    add_agent(lab, "slow", "right")
    running = lab.start_run("-v")
    running.wait_for_text("left.test.js > pays")
    lost.process.kill()
    add_agent(lab, "spare", "left")
    go.touch()
    running.finish().expect(0)
    assert sorted(lines_of(log)) == ["lost", "slow", "spare"]


def test_a_shard_has_all_the_files_or_none_so_that_one_judges_the_thresholds(muster, lab):
    write_project(muster, "jest", "babel")
    require_functions(muster, "jest", "babel", 76)
    muster.write("muster.toml", '[[suite]]\ntarget = "."\n')
    add_agent(lab, "one", "left")
    results = [lab.run("--shard", f"{index}/2") for index in (1, 2)]
    assert sorted((result.code, result.count("passed")) for result in results) == [(0, 0), (1, 2)]

"""Frameworks that are too old are refused by name. Scripts stand in for them, and answer as they did."""

GOOGLETEST_1_8_0 = """#!/bin/sh
# It knows gtest_list_tests, but only prints the list.
printf 'Shop.\\n  Opens\\n'
"""

DOCTEST_2_4_6 = """#!/bin/sh
for word; do case $word in --dt-out=*) report=${word#*=};; --dt-list-test-cases) lists=1;; esac; done
case='<TestCase name="opens" filename="shop.cpp" line="1"'
if [ "$lists" ]; then
  echo "<doctest>$case/></doctest>"
else
  printf '<doctest>\\n%s>\\n<OverallResultsAsserts successes="1" failures="0"/>\\n</TestCase>\\n' "$case"
  printf '<OverallResultsAsserts successes="1" failures="0"/>\\n'
  printf '<OverallResultsTestCases successes="1" failures="0"/>\\n</doctest>\\n'
fi >"$report"
"""


def run_as(muster, runner, script):
    muster.write("shop", script, executable=True)
    muster.write("muster.toml", f'[[suite]]\ntarget = "shop"\nrunner = "{runner}"\n')
    return muster.run().expect(1)


def test_an_old_googletest_is_refused(muster):
    assert "GoogleTest 1.8.1 or later" in run_as(muster, "googletest", GOOGLETEST_1_8_0).text


def test_an_old_doctest_is_refused(muster):
    assert "doctest 2.4.7 or later" in run_as(muster, "doctest", DOCTEST_2_4_6).text

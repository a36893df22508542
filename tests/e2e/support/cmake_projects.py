"""Writes and configures CMake projects, and asks the real ctest what it makes of them."""

import subprocess

from lxml import etree


def configure(muster, body, languages="NONE", *options, build="build"):
    head = f"cmake_minimum_required(VERSION 3.25)\nproject(sample {languages})\nenable_testing()\n"
    muster.write("CMakeLists.txt", head + body)
    cmake(muster.project, "-B", build, *options)
    return muster.project / build


def cmake(folder, *arguments):
    done = subprocess.run(["cmake", *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def shell_test(name, script, *properties):
    """Bracket arguments keep CMake from reading anything in a name or a script."""
    text = f"add_test(NAME [==[{name}]==] COMMAND sh -c [==[{script}]==])\n"
    return text + (f"set_tests_properties([==[{name}]==] PROPERTIES {' '.join(properties)})\n" if properties else "")


def ctest_verdicts(build, *options):
    """Each test as "passed", "skipped" or "failed". ctest counts one that it could not start as failed."""
    report = build.parent.parent / "ctest.xml"
    subprocess.run(["ctest", "--output-junit", report, *options], cwd=build, capture_output=True)

    def verdict(case):
        if case.get("status") == "notrun":
            return "skipped" if case.find("skipped").get("message").startswith("SKIP_") else "failed"
        return {"run": "passed", "disabled": "skipped", "fail": "failed"}[case.get("status")]

    return {case.get("name"): verdict(case) for case in etree.parse(report).iter("testcase")}


def verdicts(result):
    return {
        name: outcome if outcome in ("passed", "skipped") else "failed" for name, outcome in result.outcomes.items()
    }

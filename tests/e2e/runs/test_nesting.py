"""Input that nests without limit is refused, and crashes nothing."""

import pytest
from diagnosing import commands
from raw_api import Api, message

DEEP = 200_000


@pytest.mark.parametrize(
    "text",
    [
        "a" + ".a" * DEEP + " = 1",
        "[" + '"a".' * DEEP + "a]",
        "a = { " + "'#'." * DEEP + "a = 1 }",
        'a = """\\""""" # "\n' + "b." * DEEP + "b = 1",
        "a = " + "[" * DEEP,
    ],
    ids=["key", "heading", "inline", "after a long string", "lists"],
)
def test_deep_toml_is_refused(muster, text):
    muster.write("deep.toml", text)
    for command in ("run", "load"):
        assert "64 levels of nesting" in muster(command, "deep.toml").expect(2).err


def test_dots_and_brackets_in_text_and_comments_are_no_nesting(muster):
    marks = ".[{" * 100
    muster.write("muster.toml", f'# {marks}\n[run]\ntitle = "\\"{marks}"\n' + commands(a=f': "{marks}"'))
    muster.run().expect(0)


@pytest.mark.parametrize("arguments", [["merge"], ["run", "--timings"]])
def test_a_deep_json_report_is_refused(muster, arguments):
    muster.write("muster.toml", commands(a="true"))
    muster.write("deep.json", '{"tests": [], "errors": ' + "[" * DEEP + "]" * DEEP + "}")
    assert "deep.json:1: this is over the limit of 64 levels" in muster(*arguments, "deep.json").expect(2).err


def test_deep_xml_is_refused(muster):
    muster.write("deep.playlist", "<Playlist>" + '<Rule Match="Any">' * DEEP + "</Rule>" * DEEP + "</Playlist>")
    assert "deep.playlist nests elements over 256 deep" in muster("import", "deep.playlist").expect(2).err


def at(position, member):
    return message(*[None] * (position - 1), member)


def test_a_controller_refuses_a_deep_plan(muster, lab):
    step = b""
    for _ in range(20_000):
        step = at(12, step)  # Step::steps
    plan = at(29, at(2, at(26, at(4, step))))  # Plan::load, LoadPlan::scenarios, Scenario::tests, Test::steps
    api = Api(lab, muster.env["MUSTER_TOKEN"])
    status, reply = api("POST", "runs", message(plan))
    assert (status, b"levels of nesting" in reply, api.health()) == (400, True, 200)

"""The checked-in schema is that of the structs, real messages follow it, and it changes only by additions."""

import shutil
import subprocess
import sys

import pytest
from harness import PROGRAM, ROOT, need
from raw_api import Api, first_field

LOCKED = ROOT / "src" / "protocol" / "muster.proto"
GENERATOR = PROGRAM.with_name("muster_schema")


def protoc(action, data):
    need(shutil.which("protoc"), "install protobuf-compiler")
    command = ["protoc", f"--proto_path={LOCKED.parent}", action, LOCKED]
    return subprocess.run(command, input=data, stdout=subprocess.PIPE, check=True).stdout


def fields_in(message, data):
    lines = [line.strip() for line in protoc(f"--decode=muster.{message}", data).decode().splitlines()]
    assert not [line for line in lines if line[0].isdigit()], "protoc shows fields that the schema lacks by number"
    return lines


def test_the_checked_in_schema_is_that_of_the_structs():
    assert subprocess.check_output([GENERATOR], text=True) == LOCKED.read_text(), "run scripts/schema"


def test_protoc_submits_a_plan_and_reads_what_a_run_sends(lab, muster):
    lab.add_agent("a")
    muster.write("muster.toml", "[[test]]\nname = 'sums'\ncommand = 'echo wrong total; false'\n")
    lab.run("--priority", "-3").expect(1)
    api = Api(lab, muster.env["MUSTER_TOKEN"])
    plan = fields_in("Plan", api("GET", "runs/1/plan")[1])
    assert {'name: "sums"', "priority: -3", "purpose: run"} <= set(plan)

    page = fields_in("RunPage", api("GET", "runs/1/events")[1])
    stored = protoc("--encode=muster.RunPage", " ".join(line for line in page if line.startswith("batches:")).encode())
    events = []
    while stored:
        _, batch, stored = first_field(stored)
        events += fields_in("EventBatch", batch)
    assert {"outcome: failed", r'output: "wrong total\n"', "exit_code: 1"} <= set(events)

    request = protoc("--encode=muster.SubmitRequest", "\n".join(["detach: true plan {", *plan, "}"]).encode())
    assert "run: 2" in fields_in("SubmitReply", api("POST", "runs", request)[1])
    assert "wrong total" in muster("runs", "watch", "--remote", 2).expect(1).text


BEFORE = """
message Roots {
  optional Lease lease = 1;
}
message Lease {
  optional bytes name = 1;
  optional bytes folder = 2;
  repeated Order orders = 3;
  optional Colour.Value colour = 4 [default = green];
}
message Order {
  oneof kind {
    Recall recall = 1;
    Revoke revoke = 2;
  }
}
message Recall {
  optional uint32 id = 1;
}
message Revoke {
  optional uint32 id = 1;
}
message Colour {
  enum Value {
    red = 0;
    green = 1;
  }
}
"""


def regenerate(folder, changes):
    """Returns the refusal, if there is one."""
    after = BEFORE
    for old, new in changes.items():
        assert old in after
        after = after.replace(old, new)
    locked, generator = folder / "locked.proto", folder / "generator"
    locked.write_text(BEFORE)
    generator.write_text(f"#!/bin/sh\ncat <<'END'\n{after}END\n")
    generator.chmod(0o755)
    command = [sys.executable, ROOT / "scripts" / "lib" / "schema.py", generator, locked]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert locked.read_text() == (BEFORE if result.returncode else after)
    return result.stderr if result.returncode else None


@pytest.mark.parametrize(
    "changes",
    [
        {"green];": "green];\n  optional bool more = 5;"},
        {"green = 1;": "green = 1;\n    blue = 2;"},
        {"revoke = 2;": "revoke = 2;\n    Lease lease = 3;"},
        {"Lease": "Grant", "lease": "grant", "Recall": "Ask", "recall": "ask", "folder": "place", "green": "lime"},
    ],
)
def test_additions_and_new_names_are_accepted(tmp_path, changes):
    assert regenerate(tmp_path, changes) is None


@pytest.mark.parametrize(
    ("changes", "refusal"),
    [
        ({"name = 1": "folder = 1", "folder = 2": "name = 2"}, "Lease.name has moved"),
        ({"Lease": "Grant", "name = 1": "folder = 1", "folder = 2": "place = 2"}, "Lease.folder has moved"),
        ({"  optional bytes folder = 2;\n": ""}, "Lease.folder has been removed"),
        ({"uint32": "double"}, "Recall.id has changed"),
        ({"optional bytes name": "repeated bytes name"}, "Lease.name has changed"),
        ({"Recall recall = 1": "Revoke revoke = 1", "Revoke revoke = 2": "Recall recall = 2"}, "recall has moved"),
        ({"Recall recall": "Revoke recall"}, "Order.recall has changed"),
        ({"green = 1;": "blue = 1;\n    green = 2;"}, "Lease.colour has another default"),
        ({"red = 0;": "blue = 0;", "green = 1;": "green = 1;\n    red = 2;"}, "Colour.red has moved"),
    ],
)
def test_any_other_change_is_refused(tmp_path, changes, refusal):
    assert refusal in regenerate(tmp_path, changes)

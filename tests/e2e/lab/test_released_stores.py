"""The stores of released versions open whole.

Each fixture is a dump of a store, with what that version printed and the identity of its agent. The PostgreSQL dump has
lost the fingerprint of its data folder and its lease has run out, so that it suits a new folder.
"""

import contextlib
import json
import sqlite3

import pytest
from harness import FIXTURES, Lab, wait_until
from lab_files import one_test
from stores import Sql


def holds_all_of(found, expected):
    """Later versions may add to what they print."""
    if isinstance(expected, dict):
        return all(key in found and holds_all_of(found[key], value) for key, value in expected.items())
    if isinstance(expected, list):
        return len(found) == len(expected) and all(map(holds_all_of, found, expected))
    return found == expected


def restore(muster, fixture, database):
    dump = (fixture / "muster.sql").read_text()
    if fixture.name.endswith("postgresql"):
        database.sql(f"SET ROLE muster; {dump}")
        return
    data = muster.folder / "controller"
    data.mkdir()
    with contextlib.closing(sqlite3.connect(data / "muster.db")) as file:
        file.executescript(dump)
    if database:
        muster("controller", "copy", "--data", data, env={"MUSTER_DATABASE": database.url}).expect(0)
        assert [file.name for file in data.glob("muster.db*")] == ["muster.db.copied"]


@pytest.mark.parametrize(
    ("release", "store"),
    [("0.1.0", "sqlite"), ("0.1.0", "postgresql"), ("0.2.0", "sqlite"), ("0.2.0-postgresql", "postgresql")],
)
def test_a_released_store_opens_whole(muster, request, release, store):
    fixture = FIXTURES / f"store-{release}"
    released = json.loads((fixture / "printed.json").read_text())
    database = request.getfixturevalue("database") if store == "postgresql" else None
    restore(muster, fixture, database)
    muster.write("../controller/controller.toml", '[retention]\nruns = "forever"')
    lab = Lab(muster, database)
    sql = Sql(lab.data, database)
    sql.wait_for_results()
    wait_until(lambda: not sql("SELECT id FROM runs WHERE repack_from IS NOT NULL"))
    assert not sql("SELECT run FROM events WHERE full_size = 0 AND length(batch) > 500")

    place = muster.env["MUSTER_TOKEN"].split("@")[1]
    admin = {"MUSTER_TOKEN": f"muster:{released['admin_secret']}@{place}"}
    # Those versions ranked the tests of all projects together.
    slowest = released["commands"].pop("tests slow --remote")
    for test in slowest:
        released["commands"].setdefault(f"tests slow --remote --project {test['project']}", []).append(test)
    for command, expected in released["commands"].items():
        found = json.loads(muster(*command.split(), "--json", env=admin).out)
        # This test's lab has made two more tokens.
        old_rows = {"token list": slice(-2), "audit": slice(2, None)}.get(command)
        assert holds_all_of(found[old_rows] if old_rows else found, expected), command
    assert sql("SELECT run, name, outcome FROM results JOIN tests ON id = test ORDER BY run, position") == [
        f"{run}|{test['name']}|{test['outcome']}"
        for run in (1, 2)
        for test in released["commands"][f"runs show {run} --remote"]["tests"]
    ]

    identity = released["agent.json"]
    (muster.folder / "old").mkdir()
    credential = f"{identity['credential']}@{place}"
    (muster.folder / "old/agent.json").write_text(json.dumps({**identity, "credential": credential}))
    muster.start("agent", "--data", muster.folder / "old", env={"MUSTER_TOKEN": None})
    lab.wait_for_state("old", "ready")
    one_test(muster, "true")
    assert lab.run().expect(0).report["id"] == 5  # Run 4 had been removed.

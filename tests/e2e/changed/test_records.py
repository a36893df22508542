"""Where the records of `--changed` are kept, and whom they serve."""

import shutil

from pytest_projects import use_pytest, write
from reusing import edit, plan, ran, reasons

DESK = {"CI": None}
CI = {"CI": "true"}


def second_checkout(muster):
    return shutil.copytree(muster.project, muster.folder / "elsewhere" / "project")


def test_a_folder_serves_a_fresh_machine_and_checkout(muster):
    muster.write("data", "one")
    plan(muster, {"reads": 'cat "$PWD/data"', "lists": "ls", "looks beside": "test ! -e ../neighbour/x"})
    muster.run("--changed", "--records", ".records", env=CI).expect(0)
    options = {"cwd": second_checkout(muster), "env": {**CI, "MUSTER_HOME": muster.folder / "another-home"}}
    assert ran(muster.run("--changed", "--records", ".records", **options).expect(0)) == set()

    (options["cwd"] / "data").write_text("two")
    (options["cwd"].parent / "neighbour").mkdir()
    assert ran(muster.run("--changed", "--records", ".records", **options).expect(0)) == {"reads", "looks beside"}


def test_a_damaged_record_is_not_used(muster):
    plan(muster, {"one": "true"})
    folder = muster.folder / "records"
    muster.run("--changed", "--records", folder).expect(0)
    files = sorted(folder.glob("*/*/*"))
    reruns = 0
    for file in files:
        whole = file.read_bytes()
        file.write_bytes(whole[:-3])
        reruns += len(reasons(muster, "--records", folder))
        file.write_bytes(whole)
    assert reruns == len(files) - 1, "only the conditions, which serve to explain a difference, may be lost"


def test_the_key_may_be_kept_out_of_the_folder(muster):
    plan(muster, {"one": "true"})
    arguments = ["--changed", "--records", muster.folder / "records"]
    muster.run(*arguments, env={"MUSTER_RECORDS_KEY": "one"}).expect(0)
    assert not (muster.folder / "records" / "key").exists()
    assert ran(muster.run(*arguments, env={"MUSTER_RECORDS_KEY": "one"}).expect(0)) == set()
    assert ran(muster.run(*arguments, env={"MUSTER_RECORDS_KEY": "two"}).expect(0)) == {"one"}


def test_a_secret_is_an_input_and_is_never_kept(muster):
    plan(muster, {"uses": 'test -n "$PASSWORD"', "names a file by it": 'test ! -e "$PASSWORD"'})
    arguments = ["--changed", "--records", muster.folder / "records", "--secret", "PASSWORD"]
    muster.run(*arguments, env={"PASSWORD": "open-sesame"}).expect(0)
    assert not any(b"open-sesame" in file.read_bytes() for file in (muster.folder / "records").glob("*/*/*"))
    assert ran(muster.run(*arguments, env={"PASSWORD": "open-sesame"}).expect(0)) == {"names a file by it"}
    assert len(ran(muster.run(*arguments, env={"PASSWORD": "shut-sesame"}).expect(0))) == 2


def test_a_controller_serves_other_users_checkouts_and_agents(muster, lab):
    use_pytest(muster, 9)
    muster.write("pytest.ini", "")
    muster.write("shop.py", "def add():\n    return 1\n\n\ndef remove():\n    return 2\n")
    write(muster, "test_add.py", "import shop\ndef test_add(): assert shop.add()")
    write(muster, "test_remove.py", "import shop\ndef test_remove(): assert shop.remove()")
    arguments = ["--changed", "--project", "shop"]
    first_agent = lab.add_agent("first", hide=muster.project)
    first = lab.run(*arguments, env=DESK).expect(0)
    first_agent.stop()

    lab.add_agent("second", hide=muster.project)
    options = {"cwd": second_checkout(muster), "env": {**DESK, "MUSTER_TOKEN": lab.token("user", "--name", "bob")}}
    assert reasons(muster, "--remote", "--project", "shop", **options) == {}
    second = lab.run(*arguments, **options).expect(0)
    assert {test["reused_from"] for test in second.tests.values()} == {first.report["id"]}
    edit(options["cwd"] / "shop.py", "return 2", "return 0")
    assert ran(lab.run(*arguments, **options).expect(1)) == {"test_remove.py::test_remove"}
    assert len(ran(lab.run("--changed", "--project", "another", env=DESK).expect(0))) == 2
    assert "--records is for local runs" in lab.run(*arguments, "--records", "x").expect(2).err


def test_ci_reuses_only_what_its_own_token_recorded_in_ci(muster, lab):
    plan(muster, {"one": "true"})
    lab.add_agent("agent")
    pipeline, ann = (lab.token("user", "--name", name) for name in ("pipeline", "ann"))

    def is_run(token, variables, *arguments):
        return ran(lab.run("--changed", *arguments, env={**variables, "MUSTER_TOKEN": token}).expect(0)) == {"one"}

    assert is_run(pipeline, DESK)
    assert is_run(ann, CI)
    assert not is_run(ann, CI)
    assert is_run(pipeline, CI)
    assert not is_run(pipeline, CI)

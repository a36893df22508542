"""Set-ups that run once for each content, only on agents, and side by side."""

import pytest
from far import Desk, plan_of
from harness import lines_of


@pytest.fixture
def desk(muster):
    return Desk(muster)


@pytest.mark.parametrize("remote", [False, True])
def test_a_set_up_runs_once_for_each_content_of_its_inputs(desk, remote):
    log = desk.muster.folder / "set-ups"
    setup = f"cat lock >> {log}; mkdir -p made; cp lock made/copy; echo MADE=yes >$MUSTER_VALUES"
    keys = f"[run]\nsetup = '{setup}'\nsetup_inputs = ['lock']\nsetup_outputs = ['made']"
    spoils = " && echo spoilt >made/copy" if remote else ""
    desk.write("muster.toml", plan_of("cmp lock made/copy && test $MADE = yes" + spoils, keys))
    if remote:
        desk.add_agent()
    for content in ["1", "1", "2", "2", "1"]:
        desk.write("lock", content + "\n")
        (desk.run if remote else desk.muster.run)().expect(0)
    assert lines_of(log) == (["1", "2"] if remote else ["1", "2", "1"])


def test_a_set_up_for_agents_is_left_out_at_the_desk(desk):
    desk.write("muster.toml", plan_of("test -e made", "[run]\nsetup = 'touch made'\nsetup_on = 'agents'"))
    desk.add_agent()
    desk.run().expect(0)
    desk.muster.run().expect(1)


def test_keys_of_a_set_up_that_cannot_be_honoured_are_refused(muster):
    for keys, cause in {
        "setup_on = 'agents'": "has no `setup`",
        "setup = 'true'\nsetup_inputs = ['absent']": "no file matches",
        "setup = 'true'\nsetup_outputs = ['..']": "not inside",
    }.items():
        muster.write("muster.toml", plan_of("true", "[run]\n" + keys))
        assert cause in muster.run().expect(2).err


def test_agents_set_up_side_by_side(desk):
    meeting = desk.muster.folder
    waits = f"touch {meeting}/at-$MUSTER_AGENT; until [ -e {meeting}/at-a -a -e {meeting}/at-b ]; do sleep 0.02; done"
    desk.write("muster.toml", f"[run]\nsetup = '{waits}'")
    desk.write("pytest.ini", "")
    desk.write("test_it.py", "def test_it(): pass")
    for name in "ab":
        desk.add_agent(name)
    desk.run().expect(0)


def test_a_script_is_an_input_wherever_the_command_names_it(desk):
    keys = "[run]\nsetup = '(sh make.sh); true'\nsetup_inputs = ['muster.toml']\nsetup_outputs = ['made']"
    desk.write("muster.toml", plan_of("grep good made", keys))
    for content, code in [("good", 0), ("bad", 1)]:
        desk.write("make.sh", f"echo {content} > made")
        desk.muster.run().expect(code)


def test_outputs_that_hold_a_secret_are_not_kept(desk):
    keys = (
        "[run]\nsecrets = ['KEY']\nsetup = 'echo $KEY > made'\nsetup_inputs = ['muster.toml']\nsetup_outputs = ['made']"
    )
    desk.write("muster.toml", plan_of("test $(cat made) = $KEY", keys))
    desk.add_agent()
    for key in ("first-made-up-key", "second-made-up-key"):
        desk.run(env={"KEY": key}).expect(0)
    assert not list(desk.muster.folder.glob("home-far/**/set-up-*"))

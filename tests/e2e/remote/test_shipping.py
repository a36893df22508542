"""Files reach agents that cannot see the client's folder, and only once."""

import os
import subprocess

import pytest
from harness import compile_cpp


@pytest.fixture
def far_lab(lab, muster):
    lab.add_agent("far", hide=muster.project)
    return lab


def plan(muster, script, files='"data/**"'):
    muster.write("check.sh", f"#!/bin/sh\nset -eux\n{script}\n", executable=True)
    muster.write("muster.toml", f'[[test]]\nname = "check"\ncommand = ["./check.sh"]\nfiles = [{files}]\n')


def test_files_arrive_with_their_modes_and_links(far_lab, muster):
    muster.write("data/deep/er/a b.txt", "hello")
    muster.write("data/tool", "#!/bin/sh\necho works", executable=True)
    muster.write("data/.hidden", "")
    muster.write("elsewhere/target", "linked")
    muster.write("private", "not shipped")
    (muster.project / "data/empty").mkdir()
    os.symlink("../elsewhere/target", muster.project / "data/relative")
    os.symlink(muster.project / "data/tool", muster.project / "data/absolute")
    os.symlink("nowhere", muster.project / "data/dangling")
    os.symlink("..", muster.project / "data/loop")
    checks = [
        f"test -f {muster.project}/data/.hidden",
        f'test "$(ls . {muster.project} | grep -cx private)" = 0',
        'test "$(cat "data/deep/er/a b.txt")" = hello',
        'test "$(data/absolute)" = works',
        'test "$(cat data/relative)" = linked',
        "test -L data/relative -a -L data/dangling -a -d data/empty -a -f data/.hidden",
        'test "$(stat -c %a data/tool data/.hidden | xargs)" = "755 644"',
    ]
    plan(muster, "\n".join(checks))
    far_lab.run().expect(0)


def test_only_missing_content_travels(far_lab, muster):
    for number in range(5):
        muster.write(f"data/{number}", f"content {number}")
    (muster.project / "data/large").write_bytes(os.urandom(20 << 20))
    digest = subprocess.check_output("cat data/* | sha256sum", shell=True, cwd=muster.project, text=True).strip()
    plan(muster, "cat data/* | sha256sum")
    first = far_lab.run().expect(0)
    assert "Sent 7 files" in first.out
    assert digest in first.tests["check"]["output"]
    assert "Sent" not in far_lab.run().expect(0).out

    stamp = (muster.project / "data/3").stat()
    os.utime(muster.write("data/3", "CONTENT 3"), ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    changed = far_lab.run().expect(0)
    assert "Sent 1 file," in changed.out
    assert digest not in changed.tests["check"]["output"]


def test_a_test_that_damages_its_workspace_harms_no_later_run(far_lab, muster):
    for name in ("same-size", "deleted", "replaced", "folder/inner"):
        muster.write(f"data/{name}", "good")
    checks = (
        'test "$(cat data/same-size data/deleted data/replaced data/folder/inner)" = goodgoodgoodgood; test ! -e litter'
    )
    damage = (
        "cp -p data/same-size old; printf evil >data/same-size; touch -r old data/same-size;"
        "rm data/deleted data/replaced;"
        f"mkdir data/replaced litter; rm -r data/folder; ln -s {muster.folder}/outside data/folder; chmod 500 litter"
    )
    (muster.folder / "outside").mkdir()
    plan(muster, f"{checks}\n{damage}")
    for _ in range(2):
        far_lab.run().expect(0)
    assert list((muster.folder / "outside").iterdir()) == []


def test_private_shared_libraries_are_shipped(far_lab, muster):
    libraries = muster.project / "lib"
    answer = muster.write("answer.cpp", "int answer() { return 42; }")
    compile_cpp(answer, libraries / "libanswer.so.1.2", "-fPIC", "-shared", "-Wl,-soname,libanswer.so.1")
    for link in ("libanswer.so.1", "libanswer.so"):
        os.symlink("libanswer.so.1.2", libraries / link)
    source = muster.write("t.cpp", "#include <gtest/gtest.h>\nint answer();\nTEST(S, T) { EXPECT_EQ(answer(), 42); }")
    flags = [f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lanswer", "-lgtest_main", "-lgtest"]
    result = far_lab.run(compile_cpp(source, muster.project / "bin/t", *flags)).expect(0)
    assert result.outcomes == {"S.T": "passed"}
    assert "Sent 2 files" in result.out


def test_a_preinstalled_suite_ships_nothing(far_lab, muster, scripted):
    installed = muster.folder / "installed"
    installed.mkdir()
    scripted({"S.T": ""}, scripted.program.rename(installed / "suite"))
    muster.write(
        "muster.toml", f'[[suite]]\ntarget = "{installed}/suite"\ndirectory = "{installed}"\npreinstalled = true'
    )
    result = far_lab.run().expect(0)
    assert result.outcomes == {"S.T": "passed"}
    assert "Sent" not in result.out


def test_a_pattern_that_matches_nothing_is_refused(far_lab, muster):
    plan(muster, "true", '"tesdata/*.json"')
    assert "no file matches" in far_lab.run().expect(2).err

"""An HTML report holds its artifacts whichever command writes it."""

import base64
import json
import shutil

import pytest

PLAN = "".join(
    f'[[test]]\nname = "{name}"\ncommand = "echo seen by {name} >$MUSTER_ARTIFACTS/notes.txt; false"\n' for name in "ab"
)


def embedded(muster, page: str) -> list[str]:
    text = (muster.project / page).read_text()
    files = json.loads(text.split('id="report">')[1].split("</script>")[0])["files"]
    return sorted(base64.b64decode(address.split(",")[1]).decode().strip() for address in files.values())


@pytest.mark.parametrize("command", [("export", "1"), ("show", "1", "--report")])
def test_a_stored_run_s_report_has_its_artifacts(muster, command):
    muster.write("muster.toml", PLAN)
    muster.run().expect(1)
    shutil.rmtree(muster.project / "muster-results")
    muster("runs", *command, "run.html")
    assert embedded(muster, "run.html") == ["seen by a", "seen by b"]
    assert not (muster.project / "muster-results").exists()

    shutil.rmtree(muster.folder / "home" / "local" / "artifacts")
    muster("runs", *command, "run.html")
    assert embedded(muster, "run.html") == []
    assert "no longer kept" in (muster.project / "run.html").read_text()


def test_a_merged_report_has_the_artifacts_that_came_with_its_shards(muster):
    muster.write("muster.toml", PLAN)
    for number in (1, 2):
        muster("run", "--shard", f"{number}/2", "--report", "job/run.json", "--artifacts", "job/files").expect(1)
        (muster.project / "job").rename(muster.project / f"downloaded-{number}")
    merge = ("merge", "downloaded-1/run.json", "downloaded-2/run.json", "--report", "all.html")
    muster(*merge).expect(1)
    assert embedded(muster, "all.html") == ["seen by a", "seen by b"]

    next((muster.project / "downloaded-1").rglob("notes.txt")).write_text("another file")
    muster(*merge).expect(1)
    assert len(embedded(muster, "all.html")) == 1

"""Annotations and job summaries."""

import pytest

NAME = "a, b: <i>c</i> ##vso[task.complete] 100%"


@pytest.fixture
def failing(muster, scripted):
    muster.write("cart.cpp", "")
    return scripted({f"S.{NAME}": "print ::error::mine ##[error]mine;fail cart.cpp:12: wrong", "S.Passes": ""})


def test_github_gets_annotations_and_a_summary(muster, failing):
    summary = muster.folder / "summary.md"
    out = muster.run(*failing, env={"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": summary}).expect(1).out
    (annotation,) = [line for line in out.splitlines() if line.lstrip().startswith("::")]
    assert annotation.startswith(
        "::error file=cart.cpp,line=12,title=S.a%2C b%3A <i>c</i> ## vso[task.complete] 100%25::"
    )
    assert annotation.endswith("%0Acart.cpp:12: wrong")
    assert "##[" not in out
    assert "1 passed, 1 failed" in summary.read_text()
    assert "<i>" not in summary.read_text()


def test_a_merge_adds_a_summary_and_leaves_no_old_report(muster, failing):
    summary = muster.folder / "summary.md"
    muster("run", *failing, "--report", "shard.json").expect(1)
    env = {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": summary}
    assert "::error file=cart.cpp" in muster("merge", "shard.json", "--report", "all.xml", env=env).expect(1).out
    assert "1 passed, 1 failed" in summary.read_text()
    muster("merge", "shard.json", "lost.json", "--report", "all.xml", "--report", "shard.json").expect(2)
    assert not (muster.project / "all.xml").exists() and (muster.project / "shard.json").exists()


def test_azure_gets_issues_and_a_summary(muster, failing):
    out = muster.run(*failing, env={"TF_BUILD": "True", "AGENT_TEMPDIRECTORY": muster.folder}).expect(1).out
    issue, upload = [line for line in out.splitlines() if "##vso[" in line]
    assert issue.startswith("##vso[task.logissue type=error;sourcepath=cart.cpp;linenumber=12;]S.a, b")
    assert issue.count("##vso[") == 1 and "100%AZP25" in issue
    with open(upload.removeprefix("##vso[task.uploadsummary]")) as summary:
        assert "1 passed, 1 failed" in summary.read()


@pytest.mark.parametrize("start", [".", "backend"])
@pytest.mark.parametrize("checkout", [".", "sources"])
def test_an_annotation_names_its_file_from_the_top_of_the_checkout(muster, checkout, start):
    top = muster.write(f"{checkout}/.git/HEAD", "").parents[1]
    muster.write(f"{checkout}/cart.py", "")
    muster.write(f"{checkout}/backend/cart.py", "def test_sum():\n    assert 1 + 1 == 3\n")
    muster.write(f"{checkout}/backend/pytest.ini", "[pytest]\npython_files = cart.py\n")
    variables = {"GITHUB_ACTIONS": "true", "GITHUB_WORKSPACE": muster.project, "GITHUB_STEP_SUMMARY": None}
    out = muster.run(top / "backend", cwd=top / start, env=variables).expect(1).out
    assert "::error file=backend/cart.py,line=2," in out

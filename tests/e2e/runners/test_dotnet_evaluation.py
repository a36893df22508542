"""MSBuild's evaluation of a project is kept, and dropped as soon as anything that decides it changes."""

import json
import os
import re
import shutil
import subprocess

import pytest
from dotnet_projects import kinds

pytestmark = pytest.mark.slow

# A file that comes and goes is no input, but its folder's time shows that MSBuild has run.
TRACE = """<Target Name="Trace">
  <Touch Files="$(MSBuildProjectDirectory)/../trace/mark" AlwaysCreate="true" />
  <Delete Files="$(MSBuildProjectDirectory)/../trace/mark" />
</Target>"""


def naming(name, condition="true"):
    return f'<PropertyGroup Condition="{condition}"><TargetName>{name}</TargetName></PropertyGroup>'


def project_of(body):
    return f"<Project>{body}</Project>"


class Project:
    """A restored project. Muster names the assembly that it lacks, which shows the evaluation and starts no host."""

    def __init__(self, muster):
        self.muster = muster
        shutil.copytree(kinds() / "Repeats", muster.project / "Repeats")
        self.file = muster.project / "Repeats" / "Repeats.csproj"
        self.original = self.file.read_text().replace("<Project ", '<Project InitialTargets="Trace" ')
        self.trace = muster.project / "trace"
        self.trace.mkdir()
        self.define("")

    def define(self, body, name="Old"):
        self.file.write_text(self.original.replace("</Project>", f"{TRACE}{naming(name)}{body}</Project>"))

    def run(self, *options, **more):
        os.utime(self.trace, (0, 0))
        result = self.muster.run("Repeats", "--no-build", *options, **more)
        self.was_evaluated = self.trace.stat().st_mtime != 0
        return result

    def assembly(self, *options, **more):
        return re.search(r"(\w+)\.dll has not been built", self.run(*options, **more).expect(2).err)[1]

    def keep(self):
        assert (self.assembly(), self.was_evaluated) == ("Old", True)
        assert (self.assembly(), self.was_evaluated) == ("Old", False)


@pytest.fixture
def project(muster):
    return Project(muster)


def test_a_repeat_runs_the_same_tests_without_msbuild(muster, project):
    selection = "<PropertyGroup><VSTestTestCaseFilter>Name={}</VSTestTestCaseFilter></PropertyGroup>"
    copyright_notice = "<PropertyGroup><Copyright>$([System.DateTime]::UtcNow.Year)</Copyright></PropertyGroup>"
    project.define(selection.format("Waits") + copyright_notice, name="Repeats")
    for is_first in (True, False):
        assert project.run().expect(0).outcomes == {"Till.Tools.Waits": "passed"}
        assert project.was_evaluated == is_first
        muster.write("Repeats/Tests.cs", "// Sources decide nothing.")
    project.define(selection.format("FindsDotnet"), name="Repeats")
    assert project.run().expect(0).outcomes == {"Till.Tools.FindsDotnet": "passed"}


def test_an_edit_that_keeps_an_imports_size_and_time_is_noticed(muster, project):
    imported = muster.write("shared/names.xml", project_of(naming("Old")))
    project.define('<Import Project="../shared/names.xml" />')
    project.keep()
    before = imported.stat()
    imported.write_text(project_of(naming("New")))
    os.utime(imported, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert project.assembly() == "New"


@pytest.mark.parametrize(
    ("body", "file", "text"),
    [
        (naming("New", "'$(Site)' != ''"), "Directory.Build.props", "<PropertyGroup><Site>a</Site></PropertyGroup>"),
        ("", "Directory.Build.targets", "<PropertyGroup><TargetPath>New.dll</TargetPath></PropertyGroup>"),
        ('<Import Project="../parts/**/*.props" />', "parts/deep/b.props", naming("New")),
        (naming("New", "Exists('../marks/nightly')"), "marks/nightly", ""),
    ],
    ids=["props", "targets", "wildcard", "condition"],
)
def test_a_file_that_was_absent_is_noticed(muster, project, body, file, text):
    muster.write("parts/deep/a.props", project_of(""))
    project.define(body)
    project.keep()
    muster.write(file, project_of(text))
    assert project.assembly() == "New"


def test_a_link_that_leads_elsewhere_is_noticed(muster, project):
    for name in ("Old", "New"):
        muster.write(f"{name}/name.txt", name)
    link = muster.project / "current"
    link.symlink_to("Old")
    project.define(naming("$([System.IO.File]::ReadAllText('../current/name.txt'))"))
    project.keep()
    link.unlink()
    link.symlink_to("New")
    assert project.assembly() == "New"


def test_variables_and_properties_are_noticed(muster, project):
    project.define(naming("$(SHOP_NAME)", "'$(SHOP_NAME)' != ''"))
    project.keep()
    assert project.assembly(env={"shop_name": "Variable"}) == "Variable"
    assert project.assembly("-p:SHOP_NAME=Property") == "Property"
    assert "bin/Release/" in project.run("-c", "Release").expect(2).err
    muster.write("Directory.Build.rsp", "-p:SHOP_NAME=Response")
    assert project.assembly() == "Response"


def test_another_choice_of_sdk_is_noticed(muster, project):
    project.keep()
    muster.write("global.json", json.dumps({"sdk": {"version": "99.0.100"}}))
    assert "MSBuild cannot read" in project.run().expect(2).err


def test_a_newly_installed_sdk_is_noticed(muster, project):
    (muster.project / "own" / "sdk").mkdir(parents=True)
    muster.write("global.json", json.dumps({"sdk": {"paths": ["own", "$host$"]}}))
    project.keep()
    muster.write("own/sdk/10.0.999/dotnet.dll", "broken")
    assert "MSBuild cannot read" in project.run().expect(2).err


def before_trace(task):
    return f'<Target Name="Own" BeforeTargets="Trace">{task}</Target>'


@pytest.mark.parametrize(
    "body",
    [
        naming("Sunday", "$([System.DateTime]::Now.Ticks) == 0"),
        naming("Lucky", "'$([System.Guid]::NewGuid())' == ''"),
        before_trace('<Exec Command="true" />'),
        before_trace('<WriteLinesToFile File="../log.txt" Lines="evaluated" />'),
    ],
    ids=["clock", "chance", "program", "side-effect"],
)
def test_what_files_do_not_decide_is_evaluated_each_time(project, body):
    project.define(body)
    for _ in range(2):
        assert (project.assembly(), project.was_evaluated) == ("Old", True)


def test_a_damaged_evaluation_is_made_anew(muster, project):
    project.keep()
    [kept] = (muster.folder / "home").rglob("dotnet-evaluation-*")
    kept.write_bytes(kept.read_bytes().replace(b"Old.dll", b"Odd.dll"))
    assert (project.assembly(), project.was_evaluated) == ("Old", True)


def test_a_project_that_joins_a_solution_is_noticed(muster, project):
    shutil.copytree(kinds() / "TwoHosts", muster.project / "TwoHosts", ignore=shutil.ignore_patterns("bin"))
    project.define("", name="Repeats")
    muster.write("All.slnx", '<Solution><Project Path="Repeats/Repeats.csproj" /></Solution>')
    arguments = ["All.slnx", "--no-build", "--filter", "Name=Waits"]
    muster.run(*arguments).expect(0)
    os.utime(project.trace, (0, 0))
    muster.run(*arguments).expect(0)
    assert project.trace.stat().st_mtime == 0
    subprocess.run(["dotnet", "solution", "All.slnx", "add", "TwoHosts"], cwd=muster.project, check=True)
    assert "TwoHosts.dll has not been built" in muster.run(*arguments).expect(2).err

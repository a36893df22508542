"""Visual Studio's .testsettings, .runsettings, .playlist and .orderedtest files, and `muster import`."""

import socket

import pytest
import tomllib
from diagnosing import commands, files_of, install_shop
from harness import CORPUS

corpus = pytest.mark.usefixtures("corpus")


def imported(muster, *files):
    result = muster("import", *files, "--output", "-")
    result.expect(3 if "results may differ" in result.err else 0)
    return tomllib.loads(result.out), result.err


def linked(muster, name):
    """A corpus file, whose paths then start in the project."""
    link = muster.project / (CORPUS / name).name
    link.symlink_to(CORPUS / name)
    return link.name


SYSTEM_LOG = {"kind": "system-log", "keep": "always"}
CORPUS_PLANS = {
    "testsettings/blrchen-remote-minimal.testsettings": {"run": {"remote": True}},
    "testsettings/nugetgallery-local-deployment.testsettings": {
        "run": {"title": "TestResults", "timeout": "15m", "run_timeout": "30m"},
        "deploy": [{"from": "NuGet.exe"}],
    },
    "testsettings/vstest-legacy-all-nodes.testsettings": {
        "run": {"timeout": "2m", "run_timeout": "1m", "parallel": 2, "script_timeout": "5m", "collect": [SYSTEM_LOG]}
        | {"setup": ["./setup.bat"], "cleanup": ["./cleanup.bat"]},
        "deploy": [{"from": "test.txt"}],
    },
    "runsettings/gta-all-settings.runsettings": {"run": {"settings": "gta-all-settings.runsettings"}},
    "runsettings/nunit-adapter.runsettings": {"run": {"settings": "nunit-adapter.runsettings", "parallel": 1}},
    "runsettings/testfx-mstest.runsettings": {"run": {"settings": "testfx-mstest.runsettings"}},
    "runsettings/vstest-coverage.runsettings": {
        "run": {"settings": "vstest-coverage.runsettings", "collect": ["coverage"]}
    },
    "runsettings/vstest-forced-legacy.runsettings": {
        "run": {"settings": "vstest-forced-legacy.runsettings", "timeout": "7s"}
    },
    "playlist/winforms-v2-trait.playlist": {"run": {"filter": "TestCategory=IntegrationTests"}},
}


@corpus
@pytest.mark.parametrize("name", CORPUS_PLANS)
def test_corpus_settings(muster, name):
    old = '<TestSettings><Execution><Timeouts testTimeout="7000"/></Execution></TestSettings>'
    muster.write("OLDtestsettings.testsettings", old)
    assert imported(muster, linked(muster, name))[0] == CORPUS_PLANS[name]


@corpus
@pytest.mark.parametrize(
    ("name", "count", "part"),
    [
        (
            "quartz-v1",
            None,
            "FullyQualifiedName=Quartz.DynamoDB.Tests.Unit.CalendarSerialisationTests.DailyInvertTimeRange|",
        ),
        ("playlisttools-v2-flat", 8, "=BlazorWebFormsComponents.Test.TreeView.StaticNodes.Simple.RazorTest)"),
        ("playlisttools-v2-nested", 5, "Namespace=Microsoft.Health.Fhir.CodeGen.Tests&((Class=GenerationTestsR5&"),
    ],
)
def test_corpus_playlists(muster, name, count, part):
    file = CORPUS / "playlist" / f"{name}.playlist"
    expression = imported(muster, file)[0]["run"]["filter"]
    assert part in expression and expression.count("FullyQualifiedName=") == (count or file.read_text().count("<Add "))


@corpus
@pytest.mark.slow
def test_the_corpus_s_ordered_test_runs_in_one_process_until_a_failure(muster):
    install_shop(muster)
    (muster.project / "Bin").rename(muster.project / "built")
    plan, _ = imported(muster, linked(muster, "orderedtest/vstest-mixed.orderedtest"))
    (suite,) = plan["suite"]
    assert suite["target"] == "bin/debug/net451/MstestV1UnitTestProject.dll"
    muster.write("muster.toml", f"[[suite]]\ntarget = 'built/Shop.Tests.dll'\norder = {suite['order']}\n")
    result = muster.run().expect(1)
    assert [(name.split(".")[-1], outcome) for name, outcome in result.outcomes.items()] == [
        ("PassingTest1", "passed"),
        ("PassingTest2", "passed"),
        ("FailingTest1", "failed"),
        ("FailingTest2", "not_run"),
    ]
    assert "step 3" in result.text


ORDERED = """<OrderedTest continueAfterFailure="True"><TestLinks>
<TestLink id="05D8FE14-597A-7F95-C021-A020669296F1" name="PassingTest1" storage="bin\\shop.tests.dll"/>
<TestLink id="080755a1-efc5-3620-f352-0c0c9d220cf3" name="FailingTest2" storage="bin\\shop.tests.dll"/>
<TestLink id="4e29cabf-6b42-433d-43ac-55a67fe11ab2" name="PassingTest2" storage="bin\\shop.tests.dll" enabled="false"/>
<TestLink id="26da5e66-905a-30e9-2bd8-754df1300777" name="FailingTest1" storage="bin\\shop.tests.dll"/>
</TestLinks></OrderedTest>"""


@pytest.mark.slow
def test_an_ordered_test_that_continues(muster, place):
    install_shop(muster)
    result = place.run(muster.write("steps.orderedtest", ORDERED)).expect(1)
    assert [name.split(".")[-1] for name in result.tests] == ["PassingTest1", "FailingTest2", "FailingTest1"]
    assert "step 2" in result.text and "step 3" in result.text and result.count("passed") == 1


def test_an_order_that_names_an_absent_test_fails(muster, scripted):
    scripted({"Suite.A": ""})
    muster.write("muster.toml", "[[suite]]\ntarget = 'suite'\norder = ['Suite.A', 'Suite.Gone']\n")
    assert "Suite.Gone" in muster.run().expect(1).text


@pytest.mark.parametrize(("order", "processes"), [("ABC", 1), ("CAB", 3)])
def test_an_order_holds_in_a_framework_that_has_its_own(muster, scripted, order, processes):
    scripted({f"Suite.{name}": "" for name in "ABC"})
    names = [f"Suite.{name}" for name in order]
    muster.write("muster.toml", f"[[suite]]\ntarget = 'suite'\norder = {names}\n")
    muster.run("--slice", "assembly").expect(0)
    assert [event.test for event in scripted.events("start")] == names
    assert len({event.pid for event in scripted.events("start")}) == processes


def rule(match, *children):
    return f'<Rule Match="{match}">{"".join(children)}</Rule>'


def leaf(name, value):
    return f'<Property Name="{name}" Value="{value}"/>'


@pytest.mark.slow
def test_playlists_select_tests(muster):
    assembly = install_shop(muster)
    shop = [leaf("Solution", ""), leaf("Project", "Shop.Tests"), leaf("Namespace", "Shop.Tests")]
    tea = leaf("Trait", "IntegrationTests")
    for content, names in {
        '<Add Test="Shop.Tests.Pricing.Jam"/><Add Test="Shop.Tests.Web.Hangs"/>': ["Hangs", "Jam"],
        rule("Any", tea, leaf("DisplayName", "Orders")): ["Orders", "Tea"],
        rule("All", *shop, rule("Not", leaf("Class", "Web"), tea)): ["Cake", "Jam"],
        rule("All", *shop, rule("Not", rule("All", leaf("Class", "Pricing"), rule("Not", tea)))): [
            "Hangs",
            "Orders",
            "Tea",
        ],
        rule("Any", leaf("TestWithNormalizedFullyQualifiedName", "Shop.Tests.Pricing.Cake")): ["Cake"],
        rule("Any", leaf("Namespace", "Shop")): [],
        "": [],
    }.items():
        listed = muster("list", assembly, muster.write("a.playlist", f"<Playlist>{content}</Playlist>"))
        assert sorted(name.split(".")[-1] for name in listed.expect(0 if names else 4).out.split()) == names


TWO_ROLES = """<?xml version="1.0" encoding="UTF-8"?>
<TestSettings name="Läb" xmlns="http://microsoft.com/schemas/VisualStudio/TeamTest/2010">
  <RemoteController name="{controller}" />
  <Deployment><DeploymentItem filename="assets\\items.txt" outputDirectory="data\\" /></Deployment>
  <Scripts setupScript=".\\scripts\\setup.sh" />
  <Execution location="Remote">
    <Buckets size="50" />
    <AgentRule name="Client">
      <SelectionCriteria><AgentProperty name="RAM &gt; 16GB" value="True" /></SelectionCriteria>
      <DataCollectors>
        <DataCollector uri="datacollector://Microsoft/SystemInfo/1.0" />
        <DataCollector uri="datacollector://microsoft/TraceDebugger/1.0" friendlyName="Ablaufverfolgung" />
        <DataCollector uri="datacollector://microsoft/VideoRecorder/1.0" enabled="False" />
      </DataCollectors>
    </AgentRule>
  </Execution>
  <CollectionOnlyAgents><AgentRules><AgentRule name="Web Server">
    <SelectionCriteria><AgentProperty name="IIS" value="" /></SelectionCriteria>
    <DataCollectors><DataCollector uri="datacollector://muster/log">
      <Configuration><Setting name="path" value="{log}" xmlns="" /></Configuration>
    </DataCollector></DataCollectors>
  </AgentRule></AgentRules></CollectionOnlyAgents>
  <Properties><Property name="serverLog" value="{log}" /></Properties>
</TestSettings>
"""


def write_two_roles(muster, **values):
    muster.write("Assets/Items.txt", "tea\n")
    muster.write("Scripts/SetUp.sh", 'test -d "$DeploymentDirectory/data" && echo CUSTOMER=Zoë >"$MUSTER_VALUES"')
    return muster.write("lab.testsettings", TWO_ROLES.format(**values))


@pytest.mark.slow
@pytest.mark.parametrize("way", ["settings", "import"])
def test_two_roles_run_mstest_while_a_log_is_collected(muster, lab, way):
    log = muster.folder / "server.log"
    log.write_text("yesterday\n")
    lab.add_agent("idle", hide=muster.project)
    lab.add_agent("client", "--attr", "ram gt 16gb=true", hide=muster.project)
    lab.add_agent("web", "--attr", "iis", hide=muster.project)
    with socket.create_server(("127.0.0.1", 0)) as other_controller:
        settings = write_two_roles(muster, controller=f"127.0.0.1:{other_controller.getsockname()[1]}", log=log)
        arguments = [install_shop(muster), "--filter", "Orders"]
        if way == "import":
            importing = muster("import", settings).expect(0)
        result = muster.run(*arguments, *(["--settings", settings] if way == "settings" else ["muster.toml"])).expect(0)
        other_controller.setblocking(False)
        with pytest.raises(BlockingIOError):
            other_controller.accept()
    assert "the run goes to your token's" in (importing if way == "import" else result).err
    files = files_of(result)
    assert files["server.log"].read_text() == "order by Zoë on client\n" and "Web Server-web" in str(
        files["server.log"]
    )
    assert files["system-info.txt"].parent.name.startswith("client")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_encodings_line_ends_and_paths_in_the_wrong_case(muster, encoding):
    settings = write_two_roles(muster, controller="lab", log="/var/log/café.log")
    mark = "\ufeff" if encoding == "utf-16-be" else ""
    settings.write_bytes((mark + settings.read_text().replace("\n", "\r\n")).encode(encoding))
    plan, notes = imported(muster, settings)
    assert plan == {
        "run": {"remote": True, "require": ["RAM gt 16GB=True"], "collect": ["system-info"]}
        | {"slice": "bucket", "slice_size": 50, "setup": ["./Scripts/SetUp.sh"], "script_timeout": "5m"}
        | {"parameters": {"serverLog": "/var/log/café.log"}},
        "deploy": [{"from": "Assets/Items.txt", "to": "data"}],
        "role": [{"name": "Web Server", "require": ["IIS"], "collect": [{"kind": "log", "path": "/var/log/café.log"}]}],
    }
    assert "lab.testsettings:12: the data collector IntelliTrace has no equivalent" in notes


def test_legacy_settings_need_legacy_mode(muster):
    legacy = '<LegacySettings><Scripts setupScript="up.sh"/>'
    legacy += '<Execution><Timeouts testTimeout="200"/></Execution></LegacySettings>'
    muster.write("up.sh", "echo READY=yes >$MUSTER_VALUES")
    muster.write("muster.toml", commands(a='[ -z "$READY" ] || sleep 600'))
    muster.write("a.runsettings", f"<RunSettings>{legacy}</RunSettings>")
    assert "has no effect without <ForcedLegacyMode>" in muster.run("--settings", "a.runsettings").expect(0).err
    muster.write(
        "a.runsettings",
        f"<RunSettings><MSTest><ForcedLegacyMode>True</ForcedLegacyMode></MSTest>{legacy}</RunSettings>",
    )
    assert muster.run("--settings", "a.runsettings").expect(1).outcomes == {"a": "timed_out"}


def test_parallel_test_count_limits_a_machine(muster, scripted):
    tests = scripted({f"Suite{number}.Test": "sleep 30" for number in range(8)})
    muster.write("a.testsettings", '<TestSettings><Execution parallelTestCount="1"/></TestSettings>')
    muster.run(*tests, "-j4", "--settings", "a.testsettings").expect(0)
    assert scripted.most_at_once() == 1


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.testsettings", "<TestSettings>\n<Execution>\n</TestSettings>", "a.testsettings:3: malformed XML"),
        ("a.playlist", '<!DOCTYPE a [<!ENTITY e SYSTEM "secret">]><Playlist>&e;</Playlist>', "declares XML entities"),
        ("a.testsettings", "<Project/>", "a.testsettings:1: the root is <Project>"),
        (
            "a.testsettings",
            '<TestSettings>\n<Execution parallelTestCount="many"/></TestSettings>',
            ":2: parallelTestCount",
        ),
        ("a.playlist", f"<Playlist>{rule('Any', leaf('Outcome', 'Failed'))}</Playlist>", 'select tests by "Outcome"'),
        ("a.orderedtest", "<OrderedTest/>", "has no tests"),
        ("a.orderedtest", ORDERED.replace("bin\\shop.tests.dll", "A.orderedtest"), ":2: this link leads back here"),
        ("a.orderedtest", ORDERED.replace("bin", "other", 1), ":3: FailingTest2 is in another assembly"),
        ("a.sln", "", "cannot import"),
    ],
)
def test_bad_files_are_refused(muster, name, content, message):
    muster.write("secret", "hunter2")
    result = muster("import", muster.write(name, content)).expect(2)
    assert message in result.err and "hunter2" not in result.text and not (muster.project / "muster.toml").exists()


def test_import_keeps_an_existing_plan(muster):
    plan = muster.write("muster.toml", "# mine\n")
    settings = muster.write("a.testsettings", '<TestSettings abortRunOnError="true"/>')
    assert "--force" in muster("import", settings).expect(2).err and plan.read_text() == "# mine\n"
    muster("import", settings, "--force").expect(0)
    assert tomllib.loads(plan.read_text()) == {"run": {"fail_fast": True}}


def execution(content, attributes=""):
    return f"<TestSettings><Execution {attributes}>{content}</Execution></TestSettings>"


NETWORK = '<DataCollectors><DataCollector uri="datacollector://microsoft/NetworkEmulation/1.0"/></DataCollectors>'


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.testsettings", execution("", 'hostProcessPlatform="X86"'), '"target_platform" means nothing'),
        ("a.testsettings", execution('<ExecutionThread apartmentState="1"/>'), "<ExecutionThread>"),
        ("a.testsettings", execution('<Hosts type="ASP.NET"/>'), "type of <Hosts>"),
        ("a.testsettings", execution(f"<AgentRule>{NETWORK}</AgentRule>"), "Network Emulation"),
        (
            "a.runsettings",
            "<RunSettings><RunConfiguration><TestCaseFilter>A</TestCaseFilter></RunConfiguration></RunSettings>",
            "reaches only .NET tests",
        ),
        ("a.runsettings", "<RunSettings><GoogleTestAdapterSettings/></RunSettings>", "<GoogleTestAdapterSettings>"),
        ("a.playlist", f"<Playlist>{leaf('Project', 'suite')}{leaf('Project', 'Gone')}</Playlist>", "the project Gone"),
    ],
)
def test_a_setting_that_could_change_the_result_is_refused(muster, scripted, name, content, message):
    assert message in muster.run(*scripted({"S.T": ""}), "--settings", muster.write(name, content)).expect(2).err


@corpus
def test_what_visual_studio_always_writes_is_not_refused(muster, scripted):
    settings = CORPUS / "testsettings/blrchen-remote-minimal.testsettings"
    muster.run(*scripted({"S.T": ""}), "-j1", "--settings", settings).expect(0)


def test_a_run_takes_one_runsettings_file(muster, scripted):
    files = [muster.write(f"{name}.runsettings", "<RunSettings/>") for name in "ab"]
    assert "takes one .runsettings" in muster.run(*scripted({"S.T": ""}), *files).expect(2).err


@pytest.mark.parametrize(("written", "timeout"), [("2min", "2m"), ("1.5h", "90m"), ("1500", "1500ms")])
def test_blame_s_limit_for_a_hang_is_the_timeout(muster, written, timeout):
    settings = f"""<RunSettings><DataCollectionRunSettings><DataCollectors><DataCollector friendlyName="blame">
        <Configuration><CollectDumpOnTestSessionHang TestTimeout="{written}"/></Configuration>
        </DataCollector></DataCollectors></DataCollectionRunSettings></RunSettings>"""
    assert imported(muster, muster.write("a.runsettings", settings))[0]["run"]["timeout"] == timeout


def test_an_import_that_leaves_out_a_refused_setting_is_incomplete(muster):
    settings = muster.write("a.testsettings", execution('<Hosts type="ASP.NET"/>'))
    assert "lacks settings" in muster("import", settings).expect(3).err
    assert "<Hosts>" in (muster.project / "muster.toml").read_text()


def test_a_path_of_another_machine_is_imported_as_it_is_and_refuses_a_run(muster):
    item = '<Deployment><DeploymentItem filename="\\\\lab\\data"/></Deployment>'
    settings = muster.write("a.testsettings", f'<TestSettings><Scripts setupScript="C:\\up.bat"/>{item}</TestSettings>')
    muster.write("test_a.py", "def test_a(): pass")
    assert "relative to this file" in muster.run("test_a.py", settings).expect(2).err
    assert "C:\\up.bat is a path on a Windows machine" in muster("import", settings).expect(0).err
    plan = (muster.project / "muster.toml").read_text()
    assert "setup = [" in plan and "from = " in plan
    assert "no deployment item" in muster.run().expect(2).err

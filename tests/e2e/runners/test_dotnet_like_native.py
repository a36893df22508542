"""Muster in place of `dotnet test`: its hosts, selection, rows, versions, options, coverage and TRX."""

import re
import shutil
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from dotnet_projects import built, install, install_kind, kinds, overlap, read_log
from harness import FIXTURES, need
from lxml import etree

pytestmark = pytest.mark.slow

STORES = ["Disk", "Memory", "Sql", "Tape"]
PASSES_IN_STORE = 13


@pytest.fixture(autouse=True)
def log(muster):
    return read_log(muster)


def names(log):
    return Counter(record.name for record in log())


def settings(muster, body):
    return ["--settings", muster.write("ci.runsettings", f"<RunSettings>{body}</RunSettings>")]


def store_project():
    return [kinds() / "Store" / "Store.csproj", "--no-build", "-f", "net10.0"]


def test_a_serial_assembly_runs_in_one_host(muster, log):
    assembly = install_kind(muster, "Store")
    result = muster.run(assembly, "-j", 4).expect(0)
    assert (result.count("passed"), result.count("skipped")) == (PASSES_IN_STORE, 1)
    assert (names(log)["up"], names(log)["down"], names(log)["listed"]) == (1, 1, 1)
    assert "--spread" not in result.text
    saves = [record for record in log() if record.name in STORES]
    assert not any(overlap(one, other) for one in saves for other in saves if one is not other)


def test_the_summary_says_what_spread_would_save(muster):
    result = muster.run(install_kind(muster, "Store"), "-j", 4, env={"SAVING_MS": 1000}).expect(0)
    serial, spread = map(
        int, re.search(r"took (\d+)s .* --spread would take about (\d+)s on 4 slots", result.text).groups()
    )
    assert serial >= 4 and spread < serial


def test_a_cancelled_whole_assembly_is_run_again_whole(muster, log):
    running = muster.start_run(install_kind(muster, "Store"), env={"SAVING_MS": 600000})
    running.wait_for_text("Store.Chores.Wipes")
    assert running.stop(signal.SIGINT).count("passed") < PASSES_IN_STORE
    assert muster.run("last", "--failed", command=("runs", "rerun")).expect(0).count("passed") == PASSES_IN_STORE


def test_a_changing_row_does_not_bring_its_unselected_siblings_along(muster):
    result = muster.run(install_kind(muster, "Store"), "--filter", "Name=Finds&Name!~00000000-0000").expect(3)
    assert list(result.outcomes.values()) == ["not_run"] and "Select the whole method" in result.text


def test_a_row_that_ran_with_its_selected_twin_is_an_error(muster):
    result = muster.run(
        install_kind(muster, "Store"), "--filter", "Name=Ships&FullyQualifiedName!~#2", env={"GOODS": "tea tea"}
    )
    assert "not asked for" in result.expect(1).text


def test_spread_divides_it_among_the_slots(muster, log):
    result = muster.run(install_kind(muster, "Store"), "-j", 2, "--spread").expect(0)
    assert result.count("passed") == PASSES_IN_STORE
    assert names(log)["up"] == names(log)["down"] > 1


def test_agents_share_it_by_class_with_one_host_each(muster, lab, log):
    assembly = install_kind(muster, "Store")
    lab.add_agents(2, slots=2, hide=muster.project)
    result = lab.run(assembly).expect(0)
    assert result.count("passed") == PASSES_IN_STORE
    assert len({test["agent"] for test in result.report["tests"]} - {None}) == names(log)["up"] == 2


def test_a_selection_of_over_2000_leaves_the_rest_alone(muster, log):
    options = ["-q", "--filter", "TestCategory!=Destructive"]
    result = muster.run(install_kind(muster, "Store"), *options, env={"ORDERS": 2101}).expect(0)
    assert result.count("passed") == PASSES_IN_STORE + 2100 - 1 and "wipe" not in names(log)


@pytest.mark.parametrize(
    ("where", "passes"),
    [
        ("cat != Destructive", PASSES_IN_STORE - 1),
        ("class =~ /Store[.](Disk|Sql)$/ or (test == Store.Orders and !(method == Finds))", 5),
    ],
)
def test_nunit_where_selects_as_nunit_does(muster, log, where, passes):
    result = muster.run(install_kind(muster, "Store"), *settings(muster, f"<NUnit><Where>{where}</Where></NUnit>"))
    assert result.expect(0).count("passed") == passes and "wipe" not in names(log)


def test_filters_and_arguments_of_the_project_file_count(muster, log):
    result = muster.run(*store_project(), "-p:VSTestTestCaseFilter=TestCategory!=Destructive").expect(0)
    assert result.count("passed") == PASSES_IN_STORE - 1 and "wipe" not in names(log)
    arguments = "/p:TestingPlatformCommandLineArguments=--filter-not-trait Category=Destructive"
    result = muster.run(kinds() / "OldPlatform", "--no-build", arguments).expect(0)
    assert result.count("passed") == 4 and "Cafe.Menu.Wipes" not in result.outcomes


def test_an_explicit_test_runs_if_the_filter_selects_no_other(muster):
    assembly = install_kind(muster, "Store")
    assert muster.run(assembly, "--filter", "TestCategory=Nightly").expect(1).outcomes == {
        "Store.Chores.Migrates": "failed"
    }
    assert muster.run(assembly, "--filter", "Name=Migrates|Name=Wipes").expect(0).outcomes == {
        "Store.Chores.Wipes": "passed"
    }


def test_a_class_is_the_fixture_whatever_the_test_is_called_or_inherited_from(muster):
    result = muster.run(install_kind(muster, "Store"), "--filter", "ClassName=Store.Disk|Name~v1.2").expect(0)
    classes = {name: test["class"] for name, test in result.tests.items()}
    assert classes == {"Store.Disk.Saves": "Store.Disk", "Store.Chores.reads v1.2 files": "Store.Chores"}


@pytest.mark.parametrize(("selection", "passes"), [("", 5), ("Name~café", 1), ("Name=Expires", 2)])
def test_the_older_testing_platform_takes_any_name_and_changing_rows(muster, selection, passes):
    result = muster.run(install_kind(muster, "OldPlatform"), "--filter", selection, "--timeout", "20s").expect(0)
    explicit = 0 if selection else 1
    assert (result.count("passed"), result.count("skipped"), len(result.tests)) == (passes, explicit, passes + explicit)


def read_trx(file):
    """What Azure Pipelines reads of each test."""
    trx = etree.parse(str(file))
    tests = Counter()
    for result in trx.iterfind(".//{*}UnitTestResult"):
        test = trx.find(f".//{{*}}UnitTest[@id='{result.get('testId')}']")
        method = test.find("{*}TestMethod")
        fields = [result.get("testName"), result.get("outcome"), Path(test.get("storage")).name, test.get("priority")]
        fields += [method.get("className"), method.get("name"), (result.findtext(".//{*}StackTrace") or "").strip()]
        fields += test.xpath(
            ".//@TestCategory | .//*[local-name()='Owner']/@name | .//*[local-name()='Workitem']/text()"
        )
        tests[tuple(fields)] += result.find("{*}InnerResults") is None
    return +tests


def test_an_older_sdk_gives_each_row_and_the_trx_that_vstest_writes(muster):
    assembly = install_kind(muster, "OldMsTest")
    command = ["dotnet", "test", assembly, "--logger:trx;LogFileName=native.trx", "--results-directory", "out"]
    subprocess.run(command, cwd=muster.project, env=muster.env, capture_output=True)
    native = read_trx(muster.project / "out" / "native.trx")
    assert any({"payments", "Fast", "1"} <= set(fields) and "Cart.Adds" in fields[6] for fields in native)

    result = muster.run(assembly, "--logger:trx;LogFileName=whole.trx", "--results-directory", "out")
    assert (result.expect(1).count("passed"), result.count("failed"), result.errors) == (3, 2, [])
    muster.run(assembly, "--filter", "Cart", "--report", "listed.json").expect(1)
    muster("merge", "listed.json", "--report", "out/merged.trx").expect(1)
    assert read_trx(muster.project / "out" / "whole.trx") == read_trx(muster.project / "out" / "merged.trx") == native


def test_a_filter_finds_an_mstest_test_by_its_display_name(muster):
    assert muster.run(install_kind(muster, "OldMsTest"), "--filter", "Name=Nice").expect(0).count("passed") == 1


def test_net_framework_runs_under_mono_on_the_agent_that_has_it(muster, lab, tmp_path):
    need(shutil.which("mono"), "install mono-devel")
    assembly = install_kind(muster, "Store", "net472")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "dotnet").symlink_to(shutil.which("dotnet"))
    without_mono = {"PATH": tmp_path / "bin"}
    lab.add_agent("plain", env=without_mono)
    lab.add_agent("mono", hide=muster.project)
    reported = {name: agent["attributes"].get("dotnet_framework") for name, agent in lab.list_agents().items()}
    assert reported == {"plain": None, "mono": ["mono"]}
    result = lab.run(assembly).expect(0)
    assert result.count("passed") == PASSES_IN_STORE + 1 and result.outcomes["Store.Chores.ReadsAppConfig"] == "passed"

    result = muster.run(assembly, install_kind(muster, "OldPlatform"), env=without_mono).expect(3)
    assert result.count("passed") == 5 and ".NETFramework,Version=v4.7.2" in str(result.errors)


def test_a_host_that_the_settings_ask_for_is_not_passed_over(muster):
    assembly = install_kind(muster, "OldMsTest")
    configuration = "<RunConfiguration><{0}>{1}</{0}></RunConfiguration>"
    result = muster.run(assembly, *settings(muster, configuration.format("TargetPlatform", "x86"))).expect(3)
    assert "needs .NET for x86" in result.text
    result = muster.run(assembly, *settings(muster, configuration.format("TargetFrameworkVersion", "Framework45")))
    assert "Framework45" in result.expect(2).err


def test_everyday_options_work_and_the_rest_name_their_equivalent(muster, log):
    project, *options = store_project()
    result = muster.run("--project", project, *options, "-c", "Debug", "-e", "GOODS=pie", "--filter", "Name=Ships")
    assert result.expect(0).outcomes == {'Store.Orders.Ships("pie")': "passed"}
    assert "Release" in muster.run(*store_project(), "--configuration", "Release").expect(2).err
    options = ["--blame-hang-timeout", "500ms", "--filter", "ClassName=Store.Disk", "-e", "SAVING_MS=600000"]
    assert muster.run(install_kind(muster, "Store"), *options).expect(1).outcomes == {"Store.Disk.Saves": "timed_out"}
    assert "muster list" in muster.run("--list-tests").expect(2).err
    assert "no logger" in muster.run("--logger", "teamcity").expect(2).err
    muster.write("test_a.py", "def test_a(): pass")
    assert "is for .NET tests" in muster.run("test_a.py", "-f", "net8.0").expect(2).err


def test_the_projects_own_collector_measures_branches_over_agents(muster, lab):
    shutil.copytree(kinds(), muster.project, dirs_exist_ok=True)
    configuration = "<Configuration><Exclude>[*]*Probe</Exclude></Configuration>"
    collector = f'<DataCollector friendlyName="XPlat Code Coverage">{configuration}</DataCollector>'
    section = f"<DataCollectionRunSettings><DataCollectors>{collector}</DataCollectors></DataCollectionRunSettings>"
    lab.add_agents(2, hide=muster.project)
    options = ["--filter", "Name=Sign", "--slice", "count", "--slice-size", 1, "--artifacts", "out"]
    result = lab.run("Store", "--no-build", "-f", "net10.0", *settings(muster, section), *options).expect(0)
    assert len({test["agent"] for test in result.report["tests"]}) == 2
    merged = etree.parse(str(muster.project / "out" / "coverage.xml")).getroot()
    assert (merged.get("branches-covered"), merged.get("branches-valid")) == ("3", "4")
    assert int(merged.get("lines-covered")) == int(merged.get("lines-valid")) - 1
    assert len(list((muster.project / "out").rglob("coverage.cobertura.xml"))) == 2


def test_coverage_that_is_missing_is_no_pass(muster):
    collect = ["--collect", "XPlat Code Coverage"]
    assert "no collector" in muster.run(kinds() / "OldMsTest", "--no-build", *collect).expect(2).err
    shutil.copytree(kinds(), muster.project, dirs_exist_ok=True)
    options = ["--no-build", "-f", "net10.0", "--filter", "Name=Sign", "--collect:XPlat Code Coverage;Exclude=[*]*"]
    assert "nothing was measured" in muster.run("Store", *options).expect(3).text


def test_the_testing_platforms_own_coverage_comes_back(muster):
    result = muster.run(install(muster, "MsTestRunner"), "--filter", "Name=Passes", "--", "--coverage").expect(0)
    assert [Path(file).suffix for file in result.report["artifacts"]] == [".coverage"]


def test_a_failed_test_brings_those_that_nunit_orders_before_it(muster):
    assembly = built(FIXTURES / "dotnet_ordered", "ordered") / "bin/Debug/net10.0/Ordered.dll"
    assert muster.run(assembly, env={"STEPS": "other"}).expect(1).count("passed") == 4
    again = muster.run("--failed", env={"STEPS": "open pick"}).expect(0)
    assert set(again.outcomes) == {"Shop.Opening.Opens", "Shop.Buying.Picks", "Shop.Buying.Pays"}

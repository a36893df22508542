"""What a .NET project says of how it is run: its host, explicit tests, launch profile, collectors and attributes."""

import json
import shutil
from pathlib import Path

import pytest
from dotnet_projects import install_kind, kinds

pytestmark = pytest.mark.slow

LISTED = ["--filter", "FullyQualifiedName!=absent"]
EXPLICIT = ["ByHand", "Folded(crate: Crate { Size = 2 })", "Inline(size: 2)", "Listed(size: 2)"]


def choose_testing_platform(muster):
    muster.write("global.json", '{ "test": { "runner": "Microsoft.Testing.Platform" } /* of .NET 10 */ }')


def with_outcome(result, wanted):
    return sorted(name.split(".", 2)[2] for name, outcome in result.outcomes.items() if outcome == wanted)


def copy_project(muster, name):
    shutil.copytree(kinds() / name, muster.project / name)
    return [name, "--no-build"]


def collector(name, configuration=""):
    element = f'<DataCollector friendlyName="{name}"><Configuration>{configuration}</Configuration></DataCollector>'
    section = f"<DataCollectionRunSettings><DataCollectors>{element}</DataCollectors></DataCollectionRunSettings>"
    return f"<RunSettings>{section}</RunSettings>"


@pytest.mark.parametrize(("on_platform", "equal_rows"), [(False, 1), (True, 2)])
def test_xunit_v3_runs_in_the_host_of_dotnet_test_and_skips_explicit_rows(muster, on_platform, equal_rows):
    if on_platform:
        choose_testing_platform(muster)
    result = muster.run(install_kind(muster, "TwoHosts")).expect(0)
    assert with_outcome(result, "skipped") == EXPLICIT
    assert result.count("passed") == 4 + equal_rows


def test_an_explicit_row_that_is_selected_alone_does_not_run(muster):
    choose_testing_platform(muster)
    result = muster.run(install_kind(muster, "TwoHosts"), "--filter", "Name=Inline", "--isolate", "test").expect(0)
    assert (with_outcome(result, "passed"), with_outcome(result, "skipped")) == (["Inline(size: 1)"], [EXPLICIT[2]])


@pytest.mark.parametrize("on_platform", [False, True])
def test_xunits_own_setting_turns_explicit_tests_on(muster, on_platform):
    arguments = [install_kind(muster, "TwoHosts"), *LISTED]
    if on_platform:
        choose_testing_platform(muster)
        muster.write("TwoHosts/TwoHosts.testconfig.json", '{"xUnit": {"explicit": "on"}}')
    else:
        arguments += ["--", "xUnit.Explicit=on"]
    assert with_outcome(muster.run(*arguments).expect(1), "failed") == EXPLICIT


def test_a_crash_of_the_program_behind_xunits_adapter_is_blamed(muster):
    result = muster.run(install_kind(muster, "TwoHosts"), "--filter", "Name=Counts", env={"FAULT": "crash"})
    assert result.expect(1).outcomes == {"Depot.Stock.Counts": "crashed"}


def test_the_launch_profile_counts_with_the_testing_platform(muster):
    project = copy_project(muster, "TwoHosts")
    profile = {"commandName": "Project", "commandLineArgs": "--filter-class Depot.Stock"}
    profile["environmentVariables"] = {"FAULT": "no %GOODS%"}
    profiles = {"other": {"commandName": "Executable"}, "own": profile}
    muster.write("TwoHosts/Properties/launchSettings.json", f'{{"profiles": {json.dumps(profiles)}, }}')
    muster.run(*project, "--filter", "Name=Counts").expect(0)
    choose_testing_platform(muster)
    result = muster.run(*project, env={"GOODS": "tea"}).expect(1)
    assert len(result.tests) == 3 and with_outcome(result, "failed") == ["Counts"] and "no tea" in result.text


def test_the_testing_platforms_least_number_of_tests_counts(muster):
    arguments = [install_kind(muster, "OldPlatform"), "--filter", "Name=Accent", "--", "--minimum-expected-tests"]
    muster.run(*arguments, 2).expect(0)
    assert "asks for 3 tests" in muster.run(*arguments, 3).expect(1).text


@pytest.mark.parametrize("options", [[], LISTED], ids=["whole", "listed"])
def test_each_result_and_each_attachment_is_its_own(muster, options):
    result = muster.run(install_kind(muster, "Repeats"), *options).expect(1)
    assert result.errors == [] and with_outcome(result, "failed") == ["Rounds #2"]
    assert {"Rounds", "Rounds #3", "Adds (1)", "Adds (1) #2", "FindsDotnet"} < set(with_outcome(result, "passed"))
    for item in ("tea", "pie", "jam"):
        [receipt] = result.tests[f'Till.Receipts.Prints ("{item}")']["artifacts"]
        assert (Path(receipt).name, Path(receipt).read_text()) == ("receipt.txt", item)


def test_equal_rows_run_when_they_are_asked_for(muster):
    assert muster.run(install_kind(muster, "Repeats"), "--filter", "Name=Adds").expect(0).count("passed") == 2


def test_a_projects_own_limit_for_a_hang_counts(muster):
    arguments = [*copy_project(muster, "Repeats"), "--filter", "Name=Waits", "-e", "WAITING_MS=600000"]
    settings = muster.write("own.runsettings", collector("blame", '<CollectDumpOnTestSessionHang TestTimeout="300"/>'))
    for limit in (f"-p:RunSettingsFilePath={muster.project / settings}", "-p:VSTestBlameHangTimeout=300ms"):
        assert muster.run(*arguments, limit).expect(1).outcomes == {"Till.Tools.Waits": "timed_out"}


def test_a_data_collector_that_vstest_would_start_refuses_the_run(muster):
    arguments = [install_kind(muster, "Repeats"), "--filter", "Name=Waits", "--settings"]
    arguments.append(muster.write("ci.runsettings", collector("Seeder")))
    muster.run(*arguments).expect(0)
    muster.write("Repeats/Seeder.Collector.dll", "")
    assert '"Seeder"' in muster.run(*arguments).expect(2).err


def test_a_testsettings_file_chooses_the_x86_host_also_once_imported(muster):
    assembly = install_kind(muster, "Repeats")
    settings = muster.write("a.testsettings", '<TestSettings><Execution hostProcessPlatform="X86"/></TestSettings>')
    assert "needs .NET for x86" in muster.run(assembly, settings).expect(3).text
    plan = muster("import", settings, "--output", "-").expect(0).out
    muster.write("muster.toml", f'{plan}\n[[suite]]\ntarget = "{assembly}"\n')
    assert "needs .NET for x86" in muster.run().expect(3).text

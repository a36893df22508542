"""The six .NET set-ups, on the real frameworks. test_conformance.py has their crashes, hangs and odd names."""

import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from dotnet_projects import SET_UPS, TESTING_PLATFORM, VSTEST, install, overlap, read_log, solution
from lxml import etree

pytestmark = pytest.mark.slow
each_set_up = pytest.mark.parametrize("set_up", SET_UPS)


TRX_OUTCOMES = {"Passed": "passed", "Failed": "failed", "NotExecuted": "skipped", "NotRunnable": "skipped"}


@pytest.fixture(autouse=True)
def log(muster):
    return read_log(muster)


def short_name(name):
    """What a TRX file and Muster agree on: "Sample.Rows.Odd (1) #2" and "Odd (1)" are both "Odd (1)"."""
    name = re.sub(r'^Sample\.\w+(\("[^"]*"\))?\.| #\d+$', "", name)
    name = re.sub(r"^(Alike.*) \(\d\)$", r"\1", name)
    return "twin" if name == "Twins (twin)" else name


def native_outcomes(muster, set_up):
    assembly = muster.project / set_up / f"{set_up}.dll"
    folder = muster.folder / "native"
    command = ["dotnet", "test", assembly, "--logger", "trx;LogFileName=run.trx", "--results-directory", folder]
    if set_up == "NUnitTests":  # With workers, NUnit 5.0 runs a dependent fixture but leaves it out of the report.
        command += ["--", "NUnit.NumberOfTestWorkers=0"]
    elif set_up == "XunitV3":
        command = ["dotnet", assembly, "-result-trx", folder / "run.trx"]
    elif set_up in TESTING_PLATFORM:
        command = ["dotnet", assembly, "--report-trx", "--report-trx-filename", "run.trx"]
        command += ["--results-directory", folder]
    done = subprocess.run(command, env=muster.env, cwd=assembly.parent, capture_output=True, text=True)
    assert (folder / "run.trx").exists(), done.stdout + done.stderr
    outcomes = Counter()
    for result in etree.parse(str(folder / "run.trx")).iterfind(".//{*}UnitTestResult"):
        name = short_name(result.get("testName"))
        if set_up == "XunitV3":  # Its TRX writer escapes names once more.
            name = re.sub(r'\\(["\\])', r"\1", name)
        outcomes[name, TRX_OUTCOMES[result.get("outcome")]] += 1
    return outcomes


def expect_marks_kept(ran):
    by_name = {record.name: record for record in ran}
    assert by_name["together1"].process == by_name["together2"].process
    assert len({by_name[name].process for name in ("before", "misbehaves", "after")}) == 1
    assert len({record.process for record in ran}) > 1
    for one in ran:
        for other in ran:
            if one is not other and (one.name == "apart" or one.process == other.process):
                assert not overlap(one, other), (one, other)


@each_set_up
def test_gives_the_native_answer_here_and_on_three_agents(muster, lab, log, set_up):
    assembly = install(muster, set_up)
    native = native_outcomes(muster, set_up)
    executions = Counter(record.name for record in log())
    lab.add_agents(3, hide=muster.project)

    spellings = set()
    for where in (["-j", 3], ["-j", 3, "--spread"], ["--remote", "--spread"]):
        for file in Path(muster.env["FIXTURE_LOG"]).iterdir():
            file.unlink()
        result = muster.run(assembly, *where).expect(1)
        assert Counter((short_name(test["name"]), test["outcome"]) for test in result.report["tests"]) == native
        assert len(result.tests) == sum(native.values()) and result.errors == []
        # Whether or not the run lists its tests first, history finds them under the same names.
        spellings.add(frozenset(name for name in result.tests if "Alike" not in name))
        assert len(spellings) == 1
        assert Counter(record.name for record in log()) == executions
        if "--spread" in where:
            expect_marks_kept(log())
        else:
            assert len({record.process for record in log()}) == 1
        assert "said before failing" in result.text
        if set_up != "XunitV2":
            [evidence] = result.tests["Sample.Basics.Attaches"]["artifacts"]
            assert Path(evidence).read_text() == "what the test saw"
    assert len({test["agent"] for test in result.report["tests"]}) > 1


@each_set_up
def test_r9_a_retry_repeats_only_the_failed_row(muster, log, set_up):
    options = ["--filter", "FullyQualifiedName~Rows.Flaky", "--retries", 1, "-j", 1]
    result = muster.run(install(muster, set_up), *options, env={"FIXTURE_FAULT": "flaky"}).expect(0)
    assert sorted(("a, b" in name, outcome) for name, outcome in result.outcomes.items()) == [
        (False, "passed"),
        (True, "flaky"),
    ]
    assert Counter(record.name for record in log()) == {"flaky a, b": 2, "flaky c": 1}


@pytest.mark.parametrize("set_up", ["MsTestRunner", "TUnitTests"])
def test_r11_a_row_is_found_on_agents_though_its_id_is_its_position(muster, lab, set_up):
    assembly = install(muster, set_up)
    lab.add_agents(2, hide=muster.project, env={"FIXTURE_FAULT": "unstable"})
    result = lab.run(assembly, "--filter", "Name=Unstable", "--isolate", "test").expect(1)
    outcomes = {re.search(r"good\d|bad|ghost", name)[0]: outcome for name, outcome in result.outcomes.items()}
    assert outcomes == {"bad": "failed", "ghost": "failed"} | {f"good{number}": "passed" for number in range(1, 5)}
    assert "row bad went wrong" in result.text and "not asked for" not in result.text


@pytest.mark.parametrize("set_up", ["MsTestClassic", "MsTestRunner", "NUnitTests", "XunitV3", "TUnitTests"])
def test_a_failed_assembly_tear_down_fails_the_run(muster, set_up):
    options = ["--filter", "Name=Tagged"]
    result = muster.run(install(muster, set_up), *options, env={"FIXTURE_FAULT": "assembly-teardown"}).expect(1)
    assert "planted assembly-teardown fault" in str(result.errors)


@pytest.mark.parametrize("options", [[], ["--filter", "ClassName=Sample.Faults"]], ids=["whole", "part"])
def test_a_crash_that_does_not_happen_again_still_fails_the_run(muster, options):
    result = muster.run(install(muster, "MsTestRunner"), *options, env={"FIXTURE_FAULT": "crash-once"}).expect(1)
    assert [test["outcome"] for test in result.report["tests"] if test["class"] == "Sample.Faults"] == ["passed"] * 3
    assert "none of its tests did that" in result.text and "planted crash" in result.text


@pytest.mark.parametrize("set_up", ["MsTestClassic", "XunitV2"])
def test_a_crash_in_a_whole_assembly_neither_loses_nor_repeats_a_result(muster, set_up):
    assembly = install(muster, set_up)

    def outcomes(result):
        return Counter((short_name(test["name"]), test["outcome"]) for test in result.expect(1).report["tests"])

    plain = outcomes(muster.run(assembly))
    crashed = outcomes(muster.run(assembly, env={"FIXTURE_FAULT": "crash"}))
    assert (plain - crashed, crashed - plain) == (Counter([("B", "passed")]), Counter([("B", "crashed")]))


def test_a_rerun_finds_rows_that_a_listing_lacks_or_numbers_otherwise(muster):
    first = muster.run(install(muster, "XunitV2")).expect(1)
    again = muster.run("last", "--failed", command=("runs", "rerun")).expect(1)
    assert again.count("failed") == first.count("failed") and again.errors == []
    [row] = [name for name, outcome in first.outcomes.items() if "Alike" in name and outcome == "failed"]
    assert "alone: failed" in muster("runs", "why", first.report["id"], row).text


def test_one_host_serves_batch_after_batch_but_no_class_twice(muster, log):
    assembly = install(muster, "XunitV2")
    muster.run(assembly, "--filter", "Name=Passes", "--repeat", 2, "-j", 1, "--spread").expect(0)
    assert len({record.process for record in log()}) == 2


@pytest.mark.parametrize("set_up", ["NUnitTests", "XunitV3", "TUnitTests"])
def test_explicit_tests_run_only_when_asked_for(muster, log, set_up):
    muster.write("muster.toml", f'[[suite]]\ntarget = "{install(muster, set_up)}"\nexplicit = "only"\n')
    assert muster.run("--filter", "Name=OnRequest").expect(1).outcomes == {"Sample.Basics.OnRequest": "failed"}
    assert [record.name for record in log()] == ["explicit"]


def test_threads_take_slots_and_let_the_framework_run_classes_side_by_side(muster, log):
    muster.write("muster.toml", f'[[suite]]\ntarget = "{install(muster, "MsTestClassic")}"\nthreads = 2\n')
    muster.run("--filter", "ClassName~Free", "-j", 2).expect(0)
    one, other = log()
    assert not overlap(one, other) or one.process == other.process


def test_a_solution_folder_is_listed_by_category_and_trait(muster):
    listed = muster("list", "--no-build", "--filter", "TestCategory=Fast&Area=Cart", cwd=solution()).expect(0)
    assert [line.split()[-1] for line in listed.out.splitlines()] == ["Sample.Basics.Tagged"] * len(SET_UPS)


def test_a_pattern_passes_over_the_libraries_in_an_output_folder(muster):
    install(muster, "XunitV2")
    result = muster.run("**/*.dll", "--filter", "Name=Passes").expect(0)
    assert [test["source"] for test in result.report["tests"]] == ["XunitV2/XunitV2.dll"]


SETTINGS = """<RunSettings>
  <RunConfiguration>
    <EnvironmentVariables><FROM_SETTINGS>yes</FROM_SETTINGS></EnvironmentVariables>
    <TestCaseFilter>Name=ReadsSettings|ClassName~Free</TestCaseFilter>
    <DisableParallelization>true</DisableParallelization>
  </RunConfiguration>
  <TestRunParameters><Parameter name="shop" value="s3cret" /></TestRunParameters>
  <DataCollectionRunSettings><DataCollectors><DataCollector friendlyName="Video" /></DataCollectors>
  </DataCollectionRunSettings>
</RunSettings>"""


def test_run_settings_reach_every_framework_on_an_agent(muster, lab, log):
    assemblies = [install(muster, set_up) for set_up in [*VSTEST, "MsTestRunner", "TUnitTests"]]
    muster.write("ci.runsettings", SETTINGS)
    lab.add_agents(2, hide=muster.project)
    result = lab.run(*assemblies, "--settings", "ci.runsettings").expect(0)

    assert result.count("passed") == 3 * len(assemblies)
    seen = Counter(record.name for record in log() if record.name.startswith("settings"))
    assert seen == {"settings s3cret yes": 3, "settings yes": 2}
    assert len({record.process for record in log()}) == len(assemblies)
    assert "collector Video" in result.text and "<TestRunParameters> has no effect" in result.text
    assert "s3cret" not in result.text + str(result.report)


def test_the_filter_of_run_settings_may_empty_an_assembly(muster):
    only = "<RunConfiguration><TestCaseFilter>Name=Absent</TestCaseFilter></RunConfiguration>"
    muster.write("ci.runsettings", f"<RunSettings>{only}</RunSettings>")
    muster.write("test_a.py", "def test_a(): pass")
    assert (
        muster.run(install(muster, "XunitV2"), "test_a.py", "--settings", "ci.runsettings").expect(0).count("passed")
        == 1
    )


def test_bad_input_is_refused_with_its_cause(muster):
    assembly = install(muster, "XunitV2")
    muster.write("bad.runsettings", "<RunSettings>\n<A></RunSettings>")
    assert "bad.runsettings:2" in muster.run(assembly, "--settings", "bad.runsettings").expect(2).err
    assert "--blame" in muster.run(assembly, "--", "--blame").expect(2).err
    muster.write("adapters/Other.TestAdapter.dll", "")
    paths = "<RunConfiguration><TestAdaptersPaths>absent;adapters</TestAdaptersPaths></RunConfiguration>"
    muster.write("more.runsettings", f"<RunSettings>{paths}</RunSettings>")
    assert "Other.TestAdapter.dll" in muster.run(assembly, "--settings", "more.runsettings").expect(2).err
    (muster.project / "XunitV2" / "xunit.runner.visualstudio.testadapter.dll").unlink()
    assert "no test adapter" in muster.run(assembly).expect(2).err
    whole = (muster.project / assembly).read_bytes()
    (muster.project / assembly).write_bytes(whole[: len(whole) // 2])
    assert "damaged" in muster.run(assembly).expect(2).err


@pytest.mark.parametrize("set_up", ["XunitV2", "XunitV3"])
def test_a_missing_runtime_is_named(muster, set_up):
    assembly = install(muster, set_up)
    configuration = muster.project / set_up / f"{set_up}.runtimeconfig.json"
    configuration.write_text(configuration.read_text().replace('"10.0.0"', '"99.0.0"'))
    result = muster.run(assembly, install(muster, "NUnitTests"), "--filter", "Name=Passes").expect(3)
    assert result.count("passed") == 3 and "needs the runtime Microsoft.NETCore.App 99.0.0" in result.text
    assert "99.0.0" in muster.run(assembly).expect(3).text
    result = muster.run(assembly, env={"PATH": "/nowhere", "DOTNET_ROOT": None})
    assert "no `dotnet` in PATH" in result.expect(3).text


def public_key():
    """A strong-name public key. Neither kind of signing below needs its private half."""
    blob = bytes.fromhex("0602000000240000") + b"RSA1" + (1024).to_bytes(4, "little") + (65537).to_bytes(4, "little")
    blob += b"\xa5" * 128
    return bytes.fromhex("0024000004800000") + len(blob).to_bytes(4, "little") + blob


def test_a_project_is_built_signed_and_listed_anew_when_it_changes(muster):
    shutil.copy(solution() / "Directory.Build.props", muster.project)
    (muster.project / "key.snk").write_bytes(public_key())

    def write(signing, *methods):
        muster.write(
            "Shop.csproj",
            f"""<Project Sdk="Microsoft.NET.Sdk">
              <PropertyGroup>
                <SignAssembly>true</SignAssembly><{signing}>true</{signing}>
                <AssemblyOriginatorKeyFile>key.snk</AssemblyOriginatorKeyFile>
              </PropertyGroup>
              <ItemGroup><PackageReference Include="MSTest" Version="4.5.3" /></ItemGroup>
            </Project>""",
        )
        body = "Assert.IsNotEmpty(GetType().Assembly.GetName().GetPublicKey());"
        tests = "".join(f"[TestMethod] public void {name}() {{ {body} }}" for name in methods)
        using = "using Microsoft.VisualStudio.TestTools.UnitTesting;"
        muster.write("Cart.cs", f"{using} namespace Shop; [TestClass] public class Cart {{ {tests} }}")

    write("DelaySign", "Adds")
    assert "has not been built" in muster.run("--no-build").expect(2).err
    assert muster.run().expect(0).outcomes == {"Shop.Cart.Adds": "passed"}
    muster("list", "--no-build").expect(0)
    [cached] = (muster.folder / "home").rglob("dotnet-listings/*")
    cached.write_bytes(cached.read_bytes()[:80])
    assert "Shop.Cart.Adds" in muster("list", "--no-build").expect(0).out

    write("PublicSign", "Adds", "Removes")
    assert muster.run("Shop.csproj", "--filter", "Cart").expect(0).outcomes == {
        "Shop.Cart.Adds": "passed",
        "Shop.Cart.Removes": "passed",
    }
    limit = "<RunConfiguration><TestSessionTimeout>1000</TestSessionTimeout></RunConfiguration>"
    settings = muster.write("own.runsettings", f"<RunSettings>{limit}</RunSettings>")
    assert "with --settings" in muster.run("--no-build", env={"RunSettingsFilePath": settings}).expect(2).err
    write("PublicSign", "not a name")
    assert re.search(r"Shop.csproj did not build:\s.*Cart.cs.* error CS", muster.run().expect(2).err)


def test_a_listing_that_runs_a_data_source_is_never_cached(muster):
    muster("list", install(muster, "NUnitTests")).expect(0)
    assert list((muster.folder / "home").rglob("dotnet-listings/*")) == []

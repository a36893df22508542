"""Seeded changes to a .NET library, and builds that change nothing."""

import shutil
import subprocess

from dotnet_projects import SOURCES, need_dotnet
from reusing import edit, failed, ran, reasons

LIBRARY = """\
namespace Shop;
public static class Prices {
    public static int Net() => 10;
    public static string Label() => "net";
    public static int Unused() => 1;
    public static async Task<int> Later() { await Task.Yield(); return 20; }
}
public class Box<T> { public class Lid { public int Size<U>() { Func<int> size = () => 30; return size(); } } }
public class Cart { public virtual int Limit() => 40; }
public class BigCart : Cart { }
"""

TESTS = """\
using Shop;
using Xunit;
public class Net { [Fact] public void Test() => Assert.Equal(10, Prices.Net()); }
public class Label { [Fact] public void Test() => Assert.Equal("net", Prices.Label()); }
public class Nested {
    [Fact] public async Task Test() => Assert.Equal(50, await Prices.Later() + new Box<string>.Lid().Size<int>());
}
public class Limit { [Fact] public void Test() => Assert.Equal(40, new BigCart().Limit()); }
"""

NUNIT_TESTS = """\
using NUnit.Framework;
using Shop;
namespace Outer {
    [SetUpFixture] public class Around {
        [OneTimeTearDown] public void End() => Assert.That(Prices.Unused(), Is.EqualTo(1));
    }
}
namespace Outer.Inner {
    public class Rows {
        static int[] Source() => [Prices.Net()];
        [Test] public void Test([ValueSource(nameof(Source))] int net) => Assert.That(net, Is.Positive);
    }
    public class Label {
        [Test] public void Test() => Assert.That(Prices.Label(), Is.EqualTo("net"));
        [Test, Explicit] public void OnlyIfAsked() => Assert.Fail();
        [TestCase(1, TestName = "A name of its own")] public void Row(int one) { }
    }
}
namespace Other {
    public class Scan {
        [Test] public void Test() {
            File.ReadAllBytes(Path.Combine(AppContext.BaseDirectory, "nunit.engine.core.dll"));
            Assert.That(Directory.GetFiles(Path.Combine(AppContext.BaseDirectory, "../../../.."), "*.txt"), Is.Empty);
        }
    }
    [TestFixture(typeof(int))] public class Generic<T> { [Test] public void Test([Random(2)] int drawn) { } }
}
"""


def make_project(muster, fixture, tests):
    """Returns the library's source, the tests' assembly, and what builds that as of a commit."""
    need_dotnet()
    shutil.copy(SOURCES / "Directory.Build.props", muster.project)
    muster.write("Shared/Shared.csproj", '<Project Sdk="Microsoft.NET.Sdk" />')
    muster.write("Tests/Tests.cs", tests)
    shutil.copy(SOURCES / fixture / f"{fixture}.csproj", muster.project / "Tests" / "Tests.csproj")

    def build(commit, *options):
        command = ["dotnet", "build", "Tests", "--disable-build-servers", f"-p:SourceRevisionId={commit * 40}"]
        done = subprocess.run([*command, *options], cwd=muster.project, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout

    return muster.write("Shared/Shop.cs", LIBRARY), muster.project / "Tests/bin/Debug/net10.0/Tests.dll", build


def test_nunit_builds_only_a_units_fixtures_and_what_surrounds_them(muster):
    library, assembly, build = make_project(muster, "NUnitTests", NUNIT_TESTS)
    build("a")
    (muster.folder / "link").symlink_to("notes.txt")
    assert muster.run("--changed", assembly).expect(0).count("passed") == 6

    edit(library, "Net() => 10", 'Net() => int.Parse("10")')
    build("a", "--no-restore")
    for folder in (muster.project, muster.folder):
        (folder / "notes.txt").touch()
    result = muster.run("--changed", assembly).expect(1)
    assert failed(result) == {"Other.Scan.Test"}
    again = ran(result)
    assert "Outer.Inner.Rows.Test(10)" in again
    assert "Outer.Inner.Label.Test" not in again

    (muster.project / "notes.txt").unlink()
    edit(library, "Unused() => 1", "Unused() => 2")
    build("a", "--no-restore")
    assert "Around" in muster.run("--changed", assembly).expect(1).text


def test_a_change_to_a_method_runs_the_classes_that_reach_it(muster):
    library, assembly, build = make_project(muster, "XunitV2", TESTS)
    build("a")
    assert len(ran(muster.run("--changed", assembly).expect(0))) == 4

    built = assembly.read_bytes()
    # The new string and the new reference renumber those of the other methods.
    edit(library, "Net() => 10", 'Net() => Math.Abs("new".Length)')
    edit(library, "Unused() => 1", "Unused() => 2")
    edit(library, "() => 30", "() => 31")
    build("b", "--no-restore")
    assert assembly.read_bytes() != built
    assert reasons(muster, assembly)["Net.Test"].startswith("Shop.Prices::Net in ")
    result = muster.run("--changed", assembly).expect(1)
    assert ran(result) == failed(result) == {"Net.Test", "Nested.Test"}

    library.write_text(LIBRARY.replace("BigCart : Cart { }", "BigCart : Cart { public override int Limit() => 0; }"))
    build("c", "--no-restore")
    assert "Limit.Test" in reasons(muster, assembly)

    library.write_text("// Only the lines move.\n" + LIBRARY)
    build("d", "--no-restore")
    result = muster.run("--changed", assembly).expect(0)
    assert ran(result) == set()
    assert "host_start" not in {phase["kind"] for phase in result.report["phases"]}

"""The suites that `muster init` writes for frameworks without a runner, run with those frameworks."""

import shutil
from pathlib import Path

import pytest
from harness import need

MAVEN_REPOSITORY = Path("/usr/share/maven-repo")
POM = """<project><modelVersion>4.0.0</modelVersion><groupId>shop</groupId><artifactId>shop</artifactId>
<version>1</version>
<properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target></properties>
<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency>
</dependencies><build><plugins>{}</plugins></build></project>"""


def test_rspec_reports_each_example(muster):
    need(shutil.which("rspec"), "scripts/test installs it")
    muster.write(".rspec", "")
    muster.write("spec/cart_spec.rb", "RSpec.describe('cart') { it('adds') {}; it('breaks') { raise 'no' } }")
    muster("init").expect(0)
    start = "spec/cart_spec.rb > spec.cart_spec cart"
    assert muster.run().expect(1).outcomes == {f"{start} adds": "passed", f"{start} breaks": "failed"}


@pytest.mark.parametrize(
    ("first", "code"),
    [("it('quits') { exit 0 }", 1), ("before(:all) { exit }", 1), ("it { Process.wait fork { exit } }", 0)],
)
def test_rspec_does_not_pass_when_a_spec_exits(muster, first, code):
    need(shutil.which("rspec"), "scripts/test installs it")
    muster.write(".rspec", "")
    muster.write("spec/cart_spec.rb", f"RSpec.describe('a') {{ it {{}} }}; RSpec.describe('b') {{ {first}; it {{}} }}")
    muster("init").expect(0)
    assert ("cut short by a call of exit" in muster.run().expect(code).text) == bool(code)


@pytest.mark.slow
def test_maven_does_not_pass_when_a_test_ends_its_jvm(muster):
    plugins = MAVEN_REPOSITORY / "org/apache/maven/plugins"
    need(shutil.which("mvn") and (plugins / "maven-surefire-plugin").exists(), "scripts/test installs it")

    def plugin(name):
        newest = max((plugins / name).iterdir(), key=lambda path: [int(part) for part in path.name.split(".")])
        return f"<plugin><artifactId>{name}</artifactId><version>{newest.name}</version></plugin>"

    muster.write(
        "pom.xml", POM.format("".join(plugin(f"maven-{job}-plugin") for job in ("resources", "compiler", "surefire")))
    )
    options = ["--offline", f"-Dmaven.repo.local={MAVEN_REPOSITORY}", "-Dsurefire.runOrder=alphabetical"]
    muster.write(".mvn/maven.config", "\n".join(options))
    muster.env["JAVA_TOOL_OPTIONS"] = "-XX:TieredStopAtLevel=1"
    for name, body in {"ATest": "", "BTest": "System.exit(0);"}.items():
        muster.write(
            f"src/test/java/{name}.java", f"public class {name} {{ @org.junit.Test public void works() {{ {body} }} }}"
        )
    muster("init").expect(0)
    result = muster.run().expect(1)
    assert result.outcomes["pom.xml > ATest works"] == "passed" and "forked VM terminated" in result.text

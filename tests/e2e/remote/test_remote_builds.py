"""CTest tests that build a target, which are often meant to fail."""

import shutil

import pytest
from cmake_projects import cmake, configure, ctest_verdicts, shell_test, verdicts
from far import Desk

MUST_NOT_BUILD = """
add_custom_target({name} COMMAND {command})
add_test(NAME {name} COMMAND ${{CMAKE_COMMAND}} --build ${{CMAKE_BINARY_DIR}} --target {name})
set_tests_properties({name} PROPERTIES WILL_FAIL TRUE)
"""


@pytest.fixture
def desk(muster):
    return Desk(muster)


def configure_builds(desk, *options):
    targets = [MUST_NOT_BUILD.format(name="builds", command="true"), MUST_NOT_BUILD.format(name="not", command="false")]
    return configure(desk.muster, "".join(targets), "NONE", *options)


@pytest.mark.parametrize("generator", ["Unix Makefiles", "Ninja"])
def test_a_build_on_an_agent_ends_as_it_does_at_the_desk(desk, generator):
    build = configure_builds(desk, "-G", generator)
    desk.add_agent()
    assert verdicts(desk.run(build).expect(1)) == ctest_verdicts(build) == {"builds": "failed", "not": "passed"}


def test_an_agent_that_cannot_build_drops_out(desk):
    tool = shutil.copy(shutil.which("ninja"), desk.folder)
    build = configure_builds(desk, "-G", "Ninja", f"-DCMAKE_MAKE_PROGRAM={tool}")
    desk.add_agent()
    assert f"has no {tool}" in desk.run(build).expect(3).text
    desk.write("muster.toml", "[run]\nsame_paths = false")
    assert "not at its own path" in desk.run("muster.toml", build).expect(3).text


@pytest.mark.parametrize("generator", ["Unix Makefiles", "Ninja"])
def test_a_build_among_the_sources_ships_its_output_and_no_other_ignored_file(desk, generator):
    desk.write(".gitignore", "*\n!CMakeLists.txt\n")
    for name in (".env", "private/key.pem"):
        desk.write(name, "secret")
    body = 'file(WRITE written/data.txt "")\nadd_custom_target(make ALL COMMAND touch "made file")\n'
    body += shell_test("it", "test -f written/data.txt -a -f 'made file' && ! ls -aR | grep -e '[.]en[v]' -e 'ke[y]'")
    body += MUST_NOT_BUILD.format(name="builds", command="true")
    cmake(configure(desk.muster, body, "NONE", "-G", generator, build="."), "--build", ".")
    desk.add_agent()
    assert verdicts(desk.run(".").expect(1)) == {"it": "passed", "builds": "failed"}

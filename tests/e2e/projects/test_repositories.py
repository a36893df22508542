"""Repositories with projects of several kinds."""

import json

import pytest
from languages import use_go, use_node
from pytest_projects import use_pytest

GO_TEST = 'package shop\nimport "testing"\nfunc Test{}(t *testing.T) {{}}\n'


def test_run_and_init_find_every_project_once(muster):
    use_pytest(muster)
    muster.write("api/pyproject.toml", "[tool.pytest.ini_options]\n")
    muster.write("api/test_api.py", "def test_answers(): pass\n")
    use_node(muster, "jest", "apps/web")
    muster.write("apps/web/page.test.js", "test('renders', () => {})")
    for folder, name in {"svc": "Serves", "svc/tools": "Helps", "third_party/other": "IsForeign"}.items():
        use_go(muster, folder)
        muster.write(f"{folder}/a_test.go", GO_TEST.format(name))
    expected = ["TestHelps", "TestServes", "page.test.js > renders", "test_api.py::test_answers"]
    assert sorted(test["name"] for test in muster.run().expect(0).report["tests"]) == expected
    muster("init").expect(0)
    assert sorted(test["name"] for test in muster.run().expect(0).report["tests"]) == expected


@pytest.mark.parametrize(
    ("files", "remedy"),
    [
        ({"web/package.json": '{"scripts": {"test": "jest"}}'}, "npm install"),
        ({"web/package.json": '{"scripts": {"test": "mocha"}}'}, "muster init"),
        ({"java/pom.xml": "<project/>", "java/src/test/A.java": ""}, "muster init"),
        ({"app/build.gradle": "", "app/src/test/A.java": ""}, "muster init"),
        ({"gem/.rspec": "", "gem/spec/a_spec.rb": ""}, "muster init"),
        ({"lib/CMakeLists.txt": "project(lib)\nenable_testing()\n"}, "cmake"),
    ],
)
def test_a_project_that_cannot_be_run_is_an_error(muster, files, remedy):
    use_pytest(muster)
    for name, text in {"pytest.ini": "", "test_a.py": "def test_a(): pass\n", **files}.items():
        muster.write(name, text)
    assert remedy in muster.run().expect(2).err
    if remedy == "muster init":
        muster("init").expect(0)
        assert len(muster("list").expect(0).out.splitlines()) == 2


def test_a_package_runs_by_itself_unless_the_outer_project_lists_its_files(muster):
    use_node(muster, "jest", jest={"roots": ["inside"]})
    for name in ("inside", "apart"):
        muster.write(f"{name}/package.json", '{"scripts": {"test": "jest"}}')
        muster.write(f"{name}/a.test.js", "test('works', () => {})")
    assert sorted(muster("list").expect(0).out.splitlines()) == ["a.test.js", "inside/a.test.js"]


@pytest.mark.parametrize(
    "package",
    [
        {"scripts": {"test": "pytest -x"}},
        {"scripts": {"test": "muster run"}},
        {"scripts": {"test": "run-s lint:*", "lint:js": "eslint ."}},
        {"scripts": {"test": "cd web && npm test"}},
        {"scripts": {"test": 'echo "Error: no test specified" && exit 1'}},
        {"devDependencies": {"jest": "*"}},
    ],
)
def test_a_package_file_without_tests_of_its_own_changes_nothing(muster, package):
    use_pytest(muster)
    muster.write("package.json", json.dumps(package))
    muster.write("template/package.json", '{"name": {{ name }}}')
    muster.write("test_a.py", "def test_a(): pass\n")
    assert muster("list").expect(0).out.splitlines() == ["test_a.py::test_a"]


def test_a_project_does_not_hide_the_loose_tests_in_its_folder(muster):
    use_pytest(muster)
    use_go(muster)
    muster.write("a_test.go", GO_TEST.format("Serves"))
    muster.write("tools/test_a.py", "def test_a(): pass\n")
    assert sorted(muster("list").expect(0).out.splitlines()) == ["TestServes", "tools/test_a.py::test_a"]


def test_a_framework_that_only_another_script_runs_is_found(muster):
    use_node(muster, "jest", scripts={"test": "eslint .", "unit": "jest --watch -c unit.json"})
    muster.write("unit.json", '{"testMatch": ["**/*.check.js"]}')
    muster.write("a.check.js", "test('works', () => {})")
    assert muster("list").expect(0).out.splitlines() == ["a.check.js"]


def test_an_inner_project_has_tests_unless_it_says_that_it_may_not(muster):
    use_pytest(muster)
    muster.write("test_a.py", "def test_a(): pass\n")
    use_node(muster, "jest", "web", scripts={"test": "jest"})
    assert "it has no tests" in muster.run().expect(4).text
    use_node(muster, "jest", "web", scripts={"test": "jest --passWithNoTests"})
    muster.run().expect(0)


def test_init_writes_a_suite_for_a_framework_that_is_too_old_for_its_runner(muster):
    muster.write("package.json", '{"scripts": {"test": "vitest"}}')
    muster.write("node_modules/vitest/package.json", '{"version": "2.1.0"}')
    muster.write("a.test.js", "")
    assert "Vitest before 3.2" in muster.run().expect(2).err
    muster("init").expect(0)
    assert muster("list").expect(0).out.splitlines() == ["a.test.js"]

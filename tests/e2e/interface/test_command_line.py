import json

PLAN = '[[test]]\nname = "adds"\ncommand = ["true"]\n'


def test_an_option_before_a_subcommand_reaches_it(muster, lab):
    muster.write("muster.toml", PLAN)
    for team in ["red", "blue"]:
        muster.run("--label", f"team={team}").expect(0)

    def listed(*words):
        return [run["id"] for run in json.loads(muster("runs", *words).expect(0).out)]

    assert listed("--json", "--label", "team=red", "list") == [1]
    assert listed("--json", "-n", "1", "list") == [2]
    assert listed("--json", "-n", "1", "list", "-n", "2") == [2, 1]
    assert listed("--remote", "list", "--json") == []
    muster("controller", "--data", lab.data, "backup", "saved").expect(0)
    assert any((muster.project / "saved").iterdir())


def test_a_plan_spells_min_tests_as_the_option_does(muster):
    muster.write("muster.toml", "[run]\nmin_tests = 2\n" + PLAN)
    assert "at least 2 were expected" in muster.run().expect(1).text
    muster.run("--min-tests", "1").expect(0)

"""Every key that a settings file allows is in that file's reference page.

The keys come from the program: it answers an unknown key with the list of those that the table allows.
"""

import re

import pytest
from harness import ROOT

UNKNOWN = "zzzzzzzzzzzz = 'z'"
COMMON, CONSTRAINTS = "Common keys", "Constraints"
COLLECTORS = ("system-info", "counters", "system-log", "log", "stacks", "screenshot", "video", "coverage", "command")
SCENARIO = "[[scenario]]\nusers = 2\n"
STEP = SCENARIO + "[[scenario.step]]\n"
REQUEST = STEP + "url = 'http://127.0.0.1:1/'\n"

# The start of a file that ends inside some table, and the sections of the page that describe that table.
PLAN = {
    "": ["muster.toml"],
    "[run]": ["[run]", COMMON],
    "[[suite]]": ["[[suite]]", COMMON],
    "[[test]]": ["[[test]]", COMMON, CONSTRAINTS],
    "[[rule]]": ["[[rule]]", CONSTRAINTS],
    **{f"[[{table}]]": [f"[[{table}]]"] for table in ("resource", "configuration", "role", "deploy")},
    **{f"[[run.collect]]\nkind = '{kind}'": ["Collectors"] for kind in COLLECTORS},
}
CONTROLLER = {
    "": ["controller.toml"],
    **{table: [table] for table in ("[retention]", "[limits]", "[proxy]", "[[hook]]")},
    "[[pool]]\nname = 'a'\nengine = 'external'": ["[[pool]]"],
    "[[pool]]\nname = 'a'\nengine = 'slurm'": ["[[pool]]", "Slurm"],
    "[[pool]]\nname = 'a'\nengine = 'nomad'": ["[[pool]]", "Nomad and Kubernetes"],
    "[[pool]]\nname = 'a'\nengine = 'kubernetes'": ["[[pool]]", "Nomad and Kubernetes"],
}
LOAD = {
    "": ["The top level"],
    "[[role]]": ["Roles"],
    "[[data]]": ["Data tables"],
    SCENARIO: ["Scenarios", "Tests"],
    SCENARIO + "[scenario.increase]": ["Stepped load"],
    SCENARIO + "[scenario.goal]": ["Goals"],
    SCENARIO + "[[scenario.browser]]": ["Browsers and networks"],
    SCENARIO + "[[scenario.network]]": ["Browsers and networks"],
    SCENARIO + "[[scenario.test]]": ["Tests"],
    **{STEP + kind: ["Steps"] for kind in ("transaction = 'a'", "repeat = 1", "if = {}", "set = {}", "include = 'a'")},
    REQUEST: ["Requests"],
    REQUEST + "[[scenario.step.form]]": ["Fields"],
    REQUEST + "[scenario.step.auth]": ["Credentials"],
    REQUEST + "[[scenario.step.extract]]": ["Reading a response", "Extractions"],
    REQUEST + "[[scenario.step.check]]": ["Reading a response", "Checks"],
}


def words_in_tables(page, headings):
    """The words that those sections' tables set as code. Of `[[scenario.test]]`, that is `test`."""
    parts = re.split(r"^#+ (.*)\n", (ROOT / "docs" / page).read_text(), flags=re.MULTILINE)
    sections = {heading.replace("`", ""): text for heading, text in zip(parts[1::2], parts[2::2], strict=True)}
    rows = [row for heading in headings for row in sections[heading].splitlines() if row.startswith("|")]
    return set(re.findall(r"`\[*(?:\w+\.)*(\w+)[^`]*`", "\n".join(rows)))


@pytest.mark.parametrize(
    ("page", "file", "command", "tables"),
    [
        ("plan.md", "muster.toml", ["list"], PLAN),
        (
            "administration/controller-toml.md",
            "controller.toml",
            ["controller", "--data", ".", "--listen", "127.0.0.1:0"],
            CONTROLLER,
        ),
        ("load-files.md", "a.load.toml", ["load", "a.load.toml", "--once"], LOAD),
    ],
    ids=["plan", "controller", "load"],
)
def test_every_key_is_in_its_reference(muster, page, file, command, tables):
    missing = {}
    for start, headings in tables.items():
        muster.write(file, f"{start}\n{UNKNOWN}\n")
        refusal = muster(*command).expect(2).err
        choices = re.search(r"zzz.*the choices are ([^\n]*)", refusal, re.DOTALL)
        assert choices, refusal
        if absent := set(choices[1].split(", ")) - words_in_tables(page, headings):
            missing[start] = absent
    assert missing == {}

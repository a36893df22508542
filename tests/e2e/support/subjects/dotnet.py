import json
from collections import Counter
from pathlib import Path

import pytest
from conformance import Subject
from dotnet_projects import install

ROW_IS_SENT = {"only_listed": "the host is sent the row itself, so it runs whether or not its source still has it"}


class Dotnet(Subject):
    marks = (pytest.mark.slow,)
    limit = "4s"
    places = ("local",)  # A host takes half a second to start. test_dotnet.py runs each set-up on agents.

    def __init__(self, project, row, lacks=None):
        self.id, self.project, self.row, self.lacks = f"dotnet-{project}", project, row, lacks or {}

    def write(self, muster, tests, fault):
        assembly = install(muster, self.project, scripted=True)
        lines = [fault or "none", *(f"{behaviour} {name}" for name, behaviour in tests.items())]
        muster.write(f"{self.project}/script", "\n".join(lines))
        muster.env["FIXTURE_LOG"] = str(muster.folder / "probe")
        return [assembly]

    def reported(self, name):
        return "Sample.Scripted.Run" + self.row.format(plain=name, quoted=json.dumps(name, ensure_ascii=False))

    def starts(self, muster):
        return Counter(file.read_text() for file in Path(muster.env["CONFORMANCE_LOG"]).glob("*"))


SUBJECTS = [
    Dotnet("MsTestClassic", " ({quoted})", ROW_IS_SENT),
    Dotnet("XunitV2", "(name: {quoted})", {**ROW_IS_SENT, "skip": "it skips by attribute only; see test_dotnet.py"}),
    Dotnet("NUnitTests", "({quoted})"),
    Dotnet("MsTestRunner", " ({quoted})"),
    Dotnet("XunitV3", "(name: {quoted})"),
    Dotnet("TUnitTests", "({plain})"),
]

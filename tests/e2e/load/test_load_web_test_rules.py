"""A web test's rules give Visual Studio's answers, and still do once it is imported."""

from html import escape

import pytest
from test_load_visual_studio import rule, webtest

PAGE = """<p id="a">  One <i>two</i>\n three &lt; four </p><input name="Field" value="a&amp;b">
<input type="hidden" name="H" value="1&amp;"><input type="hidden" name="H" value="2"><a href="?a&amp;b">x</a>
<select name="s"><option selected>o</option></select><script>write('<img src="in-script">')</script>
<link>L</link><n:Item id="7"/><b><b>x</b>\nstart n=  42 a-b.c"""
TAG = {"TagName": "p", "AttributeName": "id", "AttributeValue": "a"}
LINK = {"TagName": "a", "AttributeName": "href"}


def escaped(element, name, attributes, parameters):
    return rule(element, name, attributes, **{key: escape(str(value)) for key, value in parameters.items()})


@pytest.fixture
def run_both(load, muster, site):
    """Runs a web test and its import, and gives the outcome and the requests on which they agree."""

    def run(items, code, rest="", attributes="", options=(), env=None):
        file = muster.write("a.webtest", webtest(items, rest, attributes))
        muster("import", file, "--force").expect(0)
        runs = []
        for test in (file, muster.project / "a.load.toml"):
            site.seen.clear()
            result = load(test, "--map-host", f"*={site.url}", *options, env=env or {}).expect(code)
            runs.append(sorted(site.paths))
        assert runs[0] == runs[1]
        return result

    return run


def request(path, inside="", attributes='ParseDependentRequests="False"'):
    return f'<Request Url="http://a.invalid{path}" {attributes}>{inside}</Request>'


def test_extractions(run_both, site):
    site.routes["/"] = (200, {"X-A": "1", "x-a": "2"}, PAGE)
    site.routes["/update"] = "1|#||4|3|updatePanel|p|é|b|3|hiddenField|__VIEWSTATE|a|c|"
    cases = [
        ("ExtractHtmlTagInnerText", {**TAG, "Index": -1}, "One two three &lt; four"),
        ("ExtractHtmlTagInnerText", {**TAG, "RemoveInnerTags": False}, "One <i>two</i> three &lt; four"),
        ("ExtractHtmlTagInnerText", {"TagName": "link"}, "L"),
        ("ExtractFormField", {"Name": "field"}, "a&b"),
        ("ExtractFormField", {"Name": "Field", "HtmlDecode": False}, "a&amp;b"),
        ("ExtractAttributeValue", {**LINK, "HtmlDecode": False}, "?a&amp;b"),
        ("ExtractAttributeValue", {"TagName": "img", "AttributeName": "src"}, "in-script"),
        ("ExtractText", {"StartsWith": "<b>", "EndsWith": "</b>", "Index": 1}, "x"),
        ("ExtractRegularExpression", {"RegularExpression": "^start"}, "start"),
        ("ExtractRegularExpression", {"RegularExpression": r"(?<=n=\s*)\d+"}, "42"),
        ("ExtractRegularExpression", {"RegularExpression": r"a-[\w-.]+"}, "a-b.c"),
        ("ExtractHttpHeader", {"Header": "x-a"}, "1, 2"),
    ]
    rules = [
        escaped("ExtractionRule", name, f'VariableName="V{at}"', given) for at, (name, given, _) in enumerate(cases)
    ]
    hidden = rule("ExtractionRule", "ExtractHiddenFields", 'VariableName="1"')
    names = [f"v{at}" for at in range(len(cases))] + ["$hidden1.h", "$HIDDEN1.__VIEWSTATE"]
    headers = "".join(f'<Header Name="X-{at}" Value="{{{{{name}}}}}"/>' for at, name in enumerate(names))
    items = request("/", f"<ExtractionRules>{''.join(rules)}{hidden}</ExtractionRules>")
    items += request("/update", f"<ExtractionRules>{hidden}</ExtractionRules>")
    run_both(items + request("/end", f"<Headers>{headers}</Headers>"), 0)
    assert [site.seen[2].headers[f"X-{at}"] for at in range(len(names))] == [c[2] for c in cases] + ["1&", "a|c"]


def test_rules_that_pass_and_rules_that_fail(run_both, site):
    site.routes.update({"/": PAGE, "/a%20b": PAGE})
    cases = [
        ("ValidateHtmlTagInnerText", {**TAG, "ExpectedInnerText": "One two three &lt; four"}, True),
        ("ValidateHtmlTagInnerText", {**TAG, "ExpectedInnerText": "One two three < four"}, False),
        ("ValidateFormField", {"Name": "Field", "ExpectedValue": "a&amp;b"}, True),
        ("ValidateFormField", {"Name": "Field", "ExpectedValue": "a&b"}, False),
        ("ValidationRuleRequiredAttributeValue", {**LINK, "ExpectedValue": "?a&amp;b", "Index": -1}, True),
        ("ValidationRuleRequiredAttributeValue", {**LINK, "Index": -1}, False),
        ("ValidationRuleRequiredTag", {"RequiredTagName": "table", "MinOccurrences": 0}, False),
        ("ValidationRuleFindText", {"FindText": "^start", "UseRegularExpression": True}, True),
        ("ExtractFormField", {"Name": "s"}, False),
        ("ExtractAttributeValue", {"TagName": "n:Item", "AttributeName": "id"}, False),
        ("ValidateResponseUrl", {"url": "a b#top"}, True),
        ("ValidateResponseUrl", {"url": "A%20B"}, False),
    ]
    items = ""
    for at, (name, given, _) in enumerate(cases):
        kind = "ExtractionRule" if name.startswith("Extract") else "ValidationRule"
        inside = f"<{kind}s>" + escaped(kind, name, 'VariableName="x"', given) + f"</{kind}s>"
        expected = f'ExpectedResponseUrl="http://A.invalid:80/{given.get("url")}"'
        items += request("/a%20b", inside, f'ParseDependentRequests="False" ReportingName="{at}" {expected}')
    series = run_both(items, 1).series
    assert [series["request", str(at)]["errors"] == 0 for at in range(len(cases))] == [case[2] for case in cases]


def condition(name, path, **parameters):
    then = f"<Then><Items>{request(path)}</Items></Then>"
    return f"<Condition>{rule('ConditionalRule', name, **parameters)}{then}</Condition>"


def test_conditions_as_they_are_saved(run_both, load, muster, site):
    site.routes["/"] = (200, {"Set-Cookie": "a=b; Path=/only"}, "")
    cookie = {"CookieName": "a", "ComparisonOperator": "Equals", "CookieValue": "b"}
    items = request("/")
    items += condition("LastResponseCodeRule", "/1", ComparisonOperator="Equals", ResponseCode="200 - OK")
    items += condition(
        "StringComparisonRule", "/2", ContextParameterName="P", ComparisonOperator="Not Equals", Value="x"
    )
    items += condition("CookieComparisonRule", "/3", Webpage="http://a.invalid/only", **cookie)
    items += condition("CookieExistenceRule", "/no", Webpage="http://a.invalid/", CookieName="a")
    rest = '<ContextParameters><ContextParameter Name="p" Value="x"/></ContextParameters>'
    run_both(items + request("/{{p}}"), 0, rest, options=["--param", "P=y/z"])
    assert site.paths == ["/", "/1", "/2", "/3", "/y/z"]
    unknown = condition("NumericalComparisonRule", "/", ContextParameterName="n", ComparisonOperator="!=", Value=3)
    assert "variable n" in load(muster.write("b.webtest", webtest(unknown))).expect(2).text


def test_a_loop_advances_only_its_own_tables(run_both, muster, site):
    rest = ""
    for name in "ab":
        muster.write(f"{name}.csv", "id\n1\n2\n3\n")
        table = '<Tables><DataSourceTable Name="t"/></Tables>'
        rest += f'<DataSource Name="{name}" Provider="A.CSV" Connection="{name}.csv">{table}</DataSource>'
    counting = rule("ConditionalRule", "CountingLoopRule", 'AdvanceDataCursors="True"', IterationsCount=3)
    loop = f"<Loop>{counting}<Items>{request('/b{{B.T.ID}}')}</Items></Loop>"
    run_both(loop + request("/a{{a.t.id}}"), 0, f"<DataSources>{rest}</DataSources>")
    assert site.paths == ["/b1", "/b2", "/b3", "/a1"]


def test_dependents_are_not_icons_or_frames(run_both, site):
    site.routes["/"] = """<link rel="icon" href="no"><link rel="stylesheet" href="1"><body background="2">
        <iframe src="no"></iframe><input src="3"><img src="4"><script src="5"></script>"""
    run_both(request("/", attributes=""), 0)
    assert sorted(site.paths) == ["/", "/1", "/2", "/3", "/4", "/5"]


def test_stored_credentials_go_only_to_a_server_that_asks(run_both, site):
    site.routes["/"] = lambda seen: "in" if seen.headers["Authorization"] else (401, {"WWW-Authenticate": "Basic"}, "")
    items = request("/") + request("/again") + '<Request Url="http://other.invalid/open"/>'
    stored = 'CredentialUserName="a" CredentialPassword="b" PreAuthenticate="True"'
    run_both(items, 0, attributes=stored, env={"LOAD_PASSWORD": "b"})
    assert [bool(seen.headers["Authorization"]) for seen in site.seen] == [False, True, True, False]


def test_an_encrypted_password_is_never_sent(load, muster, site):
    site.routes["/"] = lambda seen: "in" if seen.headers["Authorization"] else (401, {"WWW-Authenticate": "Basic"}, "")
    stored = 'CredentialUserName="a" CredentialPassword="AAECAwQFBgcICQoLDA0ODw=="'
    file = muster.write("a.webtest", webtest(f'<Request Url="{site.url}"/>', "", stored))
    assert "CredentialPassword is encrypted" in load(file).expect(2).text and site.seen == []
    load(file, "--param", "CredentialPassword={{env.P}}", env={"P": "b"}).expect(0)
    assert site.seen[1].headers["Authorization"] == "Basic YTpi"

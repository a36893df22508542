"""Visual Studio's web and load tests. Every host is mapped to a stand-in, so none that a file names is looked up."""

import base64
from collections import Counter

import pytest
from harness import CORPUS

RULES = "Microsoft.VisualStudio.TestTools.WebTesting.Rules"
needs_corpus = pytest.mark.usefixtures("corpus")


def rule(element, name, attributes="", **parameters):
    written = "".join(f'<RuleParameter Name="{key}" Value="{value}"/>' for key, value in parameters.items())
    classname = name if "." in name else f"{RULES}.{name}"
    return f'<{element} Classname="{classname}, X" {attributes}><RuleParameters>{written}</RuleParameters></{element}>'


def webtest(items, rest="", attributes=""):
    return f'<WebTest Name="Shop" {attributes}>\n<Items>{items}</Items>\n{rest}</WebTest>'


@pytest.fixture
def everywhere(site):
    return ["--map-host", f"*={site.url}"]


@pytest.fixture
def shop(muster, site):
    site.routes["/form"] = '<input type="hidden" name="__VIEWSTATE" value="a+b">id=41;'
    muster.write("Data/Users.csv", '\ufeffname;city\r\n"Ann; B";Köln\r\n')
    muster.write("Part.webtest", webtest('<Request Url="{{Server}}/part"/>'))
    body = base64.b64encode("{{Data.Users#csv.city}} {{id}}".encode("utf-16-le")).decode()
    loop = dict(ContextParameterName="i", InitialValue=2, IncrementValue=2, TerminatingValue=4)
    items = f"""
      <Comment CommentText="c"/>
      <TransactionTimer Name="enter"><Items><Request Url="{{{{Server}}}}/form"><ExtractionRules>
        {rule("ExtractionRule", "ExtractHiddenFields", 'VariableName="1"')}
        {rule("ExtractionRule", "ExtractText", 'VariableName="id"', StartsWith="id=", EndsWith=";")}
      </ExtractionRules><ValidationRules>
        {rule("ValidationRule", "ValidationRuleFindText", 'Level="High"', FindText="ID=", IgnoreCase=True)}
      </ValidationRules></Request></Items></TransactionTimer>
      <Request Method="POST" Url="{{{{Server}}}}/post"><FormPostHttpBody>
        <FormPostParameter Name="v" Value="{{{{$HIDDEN1.__VIEWSTATE}}}}"/>
        <FormPostParameter Name="n" Value="{{{{Data.Users#csv.name}}}}"/></FormPostHttpBody></Request>
      <Loop>{rule("ConditionalRule", "ForLoopRule", 'MaxIterations="-1"', ComparisonOperator="&lt;=", **loop)}
        <Items><Request Method="PUT" Url="{{{{Server}}}}/{{{{i}}}}">
        <StringHttpBody ContentType="text/plain">{body}</StringHttpBody></Request></Items></Loop>
      <Condition>{rule("ConditionalRule", "LastResponseCodeRule", ComparisonOperator="Equality", ResponseCode="Ok")}
        <Then><Items><IncludedWebTest Path="part.webtest"/></Items></Then><Else/></Condition>"""
    rest = """<DataSources><DataSource Name="Data" Provider="A.CSV" Connection="|DataDirectory|\\data\\users.csv">
      <Tables><DataSourceTable Name="Users#csv" AccessMethod="Sequential"/></Tables></DataSource></DataSources>
      <ContextParameters><ContextParameter Name="Server" Value="http://shop.invalid"/></ContextParameters>"""
    return muster.write("Shop.webtest", webtest(items, rest))


SHOP_SENDS = [
    ("GET", "/form", ""),
    ("POST", "/post", "v=a%2Bb&n=Ann%3B+B"),
    ("PUT", "/2", "Köln 41"),
    ("PUT", "/4", "Köln 41"),
    ("GET", "/part", ""),
]


def sent_to(site):
    return [(seen.method, seen.path, seen.body.decode()) for seen in site.seen]


def test_a_webtest_and_its_import_send_the_same(load, muster, site, shop, everywhere):
    assert load(shop, *everywhere).expect(0).total["errors"] == 0
    muster("import", shop).expect(0)
    assert load(muster.project / "Shop.load.toml", *everywhere).expect(0).total["errors"] == 0
    assert sent_to(site) == SHOP_SENDS * 2


def test_a_webtest_is_an_ordinary_test(place, site, shop, everywhere):
    assert place.run(shop, "--", *everywhere, slots=1).expect(0).outcomes == {"Shop": "passed"}
    assert sent_to(site) == SHOP_SENDS
    site.routes["/part"] = (500, {}, "")
    assert "status 500" in place.run(shop, "--", *everywhere, slots=1).expect(1).text


def test_a_loadtest_and_its_import(load, muster, site, shop, everywhere):
    profile = '<TestProfile Name="{0}" Path="{0}.webtest" Percentage="50" Type="A.DeclarativeWebTestElement, X"/>'
    file = muster.write(
        "Shop.loadtest",
        f"""<LoadTest Name="L" CurrentRunConfig="Count"><Scenarios>
        <Scenario Name="S" TestMixType="PercentageOfUsersRunning" PercentNewUsers="0">
          <ThinkProfile Pattern="Off"/><LoadProfile Pattern="Constant" InitialUsers="2"/>
          <InitializeTest>{profile.format("shop")}</InitializeTest><TestMix>{profile.format("part")}</TestMix>
          <BrowserMix><BrowserProfile Percentage="100"><Browser Name="B" MaxConnections="2"><Headers>
            <Header Name="Accept-Language" Value="{{{{$IEAcceptLanguage}}}}"/></Headers></Browser></BrowserProfile>
          </BrowserMix></Scenario></Scenarios>
        <RunConfigurations><RunConfiguration Name="Long" RunDuration="60"/>
          <RunConfiguration Name="Count" UseTestIterations="true" TestIterations="6" RunDuration="60" WarmupTime="9">
          <ContextParameters><ContextParameter Name="Server" Value="http://other.invalid"/></ContextParameters>
        </RunConfiguration></RunConfigurations></LoadTest>""",
    )
    muster("import", file).expect(0)
    for test in (file, muster.project / "Shop.load.toml"):
        site.seen.clear()
        assert load(test, *everywhere, "-j", 2).expect(0).total["errors"] == 0
        assert Counter(site.paths) == {"/form": 2, "/post": 2, "/2": 2, "/4": 2, "/part": 8}
        assert {(s.headers["Host"], s.headers["Accept-Language"]) for s in site.seen} == {("other.invalid", "en-US")}


def test_custom_code_is_refused_unless_skipped(load, muster, site, everywhere):
    rest = f"<ValidationRules>{rule('ValidationRule', 'Acme.Strict')}</ValidationRules>"
    file = muster.write("a.webtest", webtest('<Request Url="http://a.invalid/"/>', rest))
    assert "a.webtest:3: the validation rule Acme.Strict is .NET code" in load(file, *everywhere).expect(2).text
    assert site.seen == []
    assert "skipped the validation rule Acme.Strict" in load(file, *everywhere, "--skip-custom").expect(0).text


def test_credentials_can_wait_for_a_challenge(load, muster, site, everywhere):
    site.routes["/"] = lambda seen: "in" if seen.headers["Authorization"] else (401, {"WWW-Authenticate": "Basic"}, "")
    attributes = 'CredentialUserName="a" CredentialPassword="b" PreAuthenticate="False"'
    load(muster.write("a.webtest", webtest('<Request Url="http://a.invalid/"/>', "", attributes)), *everywhere).expect(
        0
    )
    assert [seen.headers["Authorization"] for seen in site.seen] == [None, "Basic YTpi"]


@needs_corpus
def test_corpus_web_tests_that_are_whole(load, site, everywhere):
    site.routes["/"] = '<input type="hidden" name="a" value="1">'
    for name in ("blrchen-form-post", "vstest-hidden-fields"):
        assert load(CORPUS / "webtest" / f"{name}.webtest", *everywhere).expect(0).total["errors"] == 0
    assert sent_to(site) == [("POST", "/api/test/post", "foo=1&bar=2"), ("GET", "/", "")]


@needs_corpus
@pytest.mark.parametrize(
    ("name", "named"),
    [
        ("webtest/dfc-csv-plugin.webtest", ["JCSource.csv", "Tls12Plugin"]),
        ("webtest/eshop-xml-unique.webtest", ["app.config"]),
        ("webtest/mspnp-csv-random.webtest", ["CustomerIds.csv"]),
        ("loadtest/dfc-step-context.loadtest", ["jobcategory.webtest", "search.webtest"]),
        ("loadtest/eshop-step-initialize.loadtest", ["addproducts.webtest"]),
        ("loadtest/mspnp-sequential-network.loadtest", ["toomanyrows_sales_total_aggregate_on_database.webtest"]),
        ("loadtest/nugetgallery-constant-unit-tests.loadtest", ["functionaltests.dll", "coded test LogonTest"]),
    ],
)
def test_corpus_files_that_lack_something_name_it(load, site, everywhere, name, named):
    text = load(CORPUS / name, *everywhere).expect(2).text
    assert all(word in text for word in named), text
    assert site.seen == []


def test_the_passwords_of_a_web_test_are_sent_but_neither_stored_nor_imported(load, muster, site, everywhere):
    site.routes["/admin"] = lambda seen: (
        "in" if seen.headers["Authorization"] else (401, {"WWW-Authenticate": "Basic"}, "")
    )
    text = base64.b64encode('{"a": "{{Password}}", "pwd": "hidden\\"3"}'.encode("utf-16-le")).decode()
    binary = b"\xff\x00{{a}}<password>hidden&4</password>\xfe"
    post = '<Request Method="POST" Url="http://a.invalid/admin{}">{}</Request>'
    items = [
        (
            "?pwd=hidden%201",
            '<FormPostHttpBody><FormPostParameter Name="password" Value="hidden 2"/></FormPostHttpBody>',
        ),
        ("", f'<StringHttpBody ContentType="application/json">{text}</StringHttpBody>'),
        ("", f'<BinaryHttpBody ContentType="a/b" Data="{base64.b64encode(binary).decode()}"/>'),
    ]
    parameters = '<ContextParameters><ContextParameter Name="Password" Value="hidden5"/></ContextParameters>'
    credentials = 'CredentialUserName="a" CredentialPassword="admin"'
    file = muster.write("a.webtest", webtest("".join(post.format(*item) for item in items), parameters, credentials))

    def sent():
        requests = [(seen.path, seen.headers["Authorization"], seen.body) for seen in site.seen]
        site.seen.clear()
        return requests

    muster("load", file, *everywhere, "--once").expect(0)
    as_written = sent()
    assert as_written[-1][1:] == ("Basic YTphZG1pbg==", binary)
    result = load(file, *everywhere, "--threshold", "POST /admin: errors < 1").expect(0)
    assert sent() == as_written and "hidden" not in result.text + str(result.report)
    stored = b"".join(path.read_bytes() for path in (muster.folder / "home").rglob("*") if path.is_file())
    assert b"a.invalid" in stored and b"hidden" not in stored

    imported = muster("import", file, "-o", "-").expect(0)
    assert "set it as the variable LOAD_PASSWORD" in imported.text
    assert all(word not in imported.out for word in ("hidden", b"hidden".hex(), '"admin"', "body_base64"))


def test_a_network_that_loses_packets_is_refused_unless_skipped(load, muster, site, everywhere):
    site.routes["/"] = "ok"
    muster.write("a.webtest", webtest('<Request Url="http://a.invalid/"/>'))
    rules = "&lt;a>&lt;LinkRule>&lt;Loss/>&lt;/LinkRule>&lt;/a>"
    file = muster.write(
        "a.loadtest",
        f"""<LoadTest Name="L"><Scenarios><Scenario Name="S" IPSwitching="true">
          <LoadProfile Pattern="Constant" InitialUsers="1"/>
          <TestMix><TestProfile Name="a" Path="a.webtest" Percentage="100"/></TestMix>
          <NetworkMix><NetworkProfile Percentage="100">
            <Network Name="3G" NetworkProfileConfigurationXml="{rules}"/></NetworkProfile></NetworkMix>
        </Scenario></Scenarios><RunConfigurations>
          <RunConfiguration Name="R" UseTestIterations="true" TestIterations="1"/></RunConfigurations></LoadTest>""",
    )
    assert "loss and reordering of packets in 3G" in load(file, *everywhere).expect(2).text
    load(file, *everywhere, "--skip-custom").expect(0)

"""Values arrive as they were, and secrets only where they belong."""

import base64
import hashlib
import json
from urllib.parse import parse_qs, unquote

import pytest

from web import scenario

AWKWARD = 'a "b" \\ & c+d/e #1?\né'


def steps(*requests, settings="iterations = 1", top=""):
    return f"{top}\n[[scenario]]\n{settings}\n" + "".join(f"[[scenario.step]]\n{request}\n" for request in requests)


def test_values_are_escaped_where_they_stand(load, site):
    site.routes["/"] = json.dumps({"v": AWKWARD, "next": site.url + "/a/b?c=1"})[:-1] + ', "n": [1.10, 1e3, -0]}'
    extract = ", ".join(f'{{ json = "{name}", into = "{name}" }}' for name in ("v", "n", "next"))
    test = steps(
        f'url = "{site.url}/"\nextract = [{extract}]',
        'url = "{{base}}/{{v}}?q={{v}}"\njson = \'{"s": "\\"{{v}}", "n": {{n}}, "p": "{{quote}}"}\'',
        'url = "{{next}}"',
        'url = "{{base}}/{{path | raw}}"',
    )
    load(test, "--param", f"base={site.url}", "--param", 'quote="', "--param", "path=x/y?z").expect(0)
    path, query = site.paths[1].split("?")
    assert [unquote(part) for part in path.split("/")] == ["", AWKWARD] and parse_qs(query) == {"q": [AWKWARD]}
    assert json.loads(site.seen[1].body)["s"] == '"' + AWKWARD
    assert site.seen[1].body.endswith(b'"n": [1.10,1e3,-0], "p": "\\""}')
    assert site.paths[2:] == ["/a/b?c=1", "/x/y?z"]


def test_filters_and_a_range_of_think_times(load, site):
    body = "{{p | base64}} {{p | sha256 | upper}} {{t | plus(24h) | date(%Y-%m-%d)}} {{t | date}} {{$user | md5}}"
    test = steps('think = "100ms..150ms"', f'url = "{site.url}"\nbody = "{body}"')
    assert load(test, "--param", "p=é", "--param", "t=1500").expect(0).report["measured_s"] >= 0.1
    digests = hashlib.sha256("é".encode()).hexdigest().upper(), hashlib.md5(b"1").hexdigest()
    assert site.seen[0].body.decode() == "w6k= {} 1970-01-02 1970-01-01T00:00:01.500Z {}".format(*digests)


@pytest.mark.parametrize(
    ("request_keys", "message"),
    [
        ('body = "{{$now | rot13}}"', 'no filter "rot13"'),
        ('check = [{ json = "a", below = "soon" }]', "compared as a number"),
        ('check = [{ variable = "typo", equals = "1", not = true }]', "nothing gives the variable typo"),
        ('check = [{ count_tags = "div.error", number = 0 }]', "not the name of a tag"),
        ('check = [{ json = "a", where = { id = "x" } }]', "where has no effect"),
        ('check = [{ json = "$.a[?@.* == 1]", not = true }]', "only a single value"),
    ],
    ids=range(6),
)
def test_what_is_not_understood_is_refused(load, site, request_keys, message):
    assert message in load(scenario(site.url, request=request_keys)).expect(2).text and site.seen == []


@pytest.mark.parametrize(
    ("content_type", "body"),
    [
        ("text/plain; charset=windows-1252", "système €".encode("cp1252") + b"\x81"),
        ("text/html", b'<meta charset="iso-8859-15">' + "système €".encode("iso-8859-15")),
        ("text/xml; charset=utf-16", "système €".encode("utf-16")),
        ("text/html", "système €".encode("cp1252")),
    ],
    ids=["header", "meta", "mark", "none"],
)
def test_a_body_is_decoded_by_its_charset(load, site, content_type, body):
    site.routes["/"] = (200, {"Content-Type": content_type}, body)
    load(scenario(site.url, request='check = [{ contains = "système €" }]')).expect(0)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('id, name\n1, "é, b" \n'.encode(), None),
        ("id;name\n1;é\n".encode("cp1252"), "rows.csv:2: the text is not UTF-8"),
        ("id,name\n1,b\n".encode("utf-16-le"), "not UTF-8"),
        (b"Accounts\n\nid,name\n1,b\n", "title"),
        (b"Accounts\nid;name\n1;b\n", "title"),
        (b"Accounts,2027\nid,name\n1,b\n", "title"),
        (b"name,kg\na,1.5\nb,2\n\nTotal,3.5\n", "rows.csv:5: this row seems to hold a total"),
        (b"id,name\n1,a\n2,b\nGrand Total:,\n", "a total"),
        (b"name;kg\na;1,5\nb;2\n;3,5\n", "a total"),
        (b"id,name,kg\n1,a,1\n2,b,2\nRazem,,3\n", "a total"),
        (b"name,weight\n,stone\na,1\n", "rows.csv:2: this row seems to hold units"),
        (b"name,weight\ntext,[kg]\na,1\n", "units"),
        (b"id,name\n1,a\nid,name\n2,b\n", "rows.csv:3: this row repeats the header"),
        (b"name,name\na,b\n", 'more than one column "name"'),
        ('id,name\n1,"é, b"\n2,c\n3,d\n'.encode(), None),
        ('name\n"é, b"\ntotal\n'.encode(), None),
        ('name,pin\n"é, b",none\nc,1234\n'.encode(), None),
    ],
    ids=range(17),
)
def test_a_data_file_is_read_right_or_refused(load, muster, site, content, message):
    (muster.project / "rows.csv").write_bytes(content)
    result = load(scenario(site.url, request='body = "[{{rows.name}}]"', top='data = [{ file = "rows.csv" }]'))
    assert (message or "") in result.expect(2 if message else 0).text
    assert [seen.body.decode() for seen in site.seen] == ([] if message else ["[é, b]"])


@pytest.mark.parametrize("number", ["1,5", "1.234,5", "1,234.50"])
def test_a_number_with_a_comma_is_not_put_into_json(load, muster, site, number):
    muster.write("rows.csv", f"id;n\n1;{number}\n")
    data = 'data = [{ file = "rows.csv" }]'
    assert f"a row has {number}" in load(scenario(site.url, request="json = '[{{rows.n}}]'", top=data)).expect(2).text
    load(scenario(site.url, request="""json = '["{{rows.n}}", {{rows.n | raw}}]'""", top=data)).expect(0)
    assert [seen.body.decode() for seen in site.seen] == [f'["{number}", {number}]']


def test_a_link_in_a_response_gets_the_tests_credentials_only_at_a_server_that_the_test_names(load, site):
    site.routes["/"] = json.dumps({"own": "http://shop.invalid/own", "other": "http://other.invalid"})
    test = steps(
        'url = "http://shop.invalid/"\nextract = [{ json = "own", into = "own" }, { json = "other", into = "other" }]',
        'url = "{{other}}/link"',
        'url = "{{own}}"',
        'url = "{{other}}/meant"\nauth = { bearer = "its own" }',
        settings='iterations = 1\nheaders = { X-Api-Key = "k", Cookie = "c=1" }\nauth = { bearer = "t" }',
    )
    load(test, "--map-host", f"*={site.url}").expect(0)
    names = ("X-Api-Key", "Cookie", "Authorization")
    secrets = {seen.path: sum(name in seen.headers for name in names) for seen in site.seen}
    assert secrets == {"/": 3, "/link": 0, "/own": 3, "/meant": 1}


def test_a_redirect_takes_no_secret_in_a_body_to_another_server(load, site):
    site.routes["/"] = (307, {"Location": "http://other.invalid/end"}, "")
    options = ["--map-host", f"*={site.url}"]
    result = load(scenario("http://shop.invalid/", request='body = "{{env.A}}"'), *options, env={"A": "hush"}).expect(1)
    assert "would take a secret in the body" in result.errors[0] and site.paths == ["/"]
    load(scenario("http://shop.invalid/", request='body = "plain"'), *options).expect(0)
    assert (site.seen[-1].path, site.seen[-1].body) == ("/end", b"plain")


def test_secrets_that_a_server_repeats_are_hidden(load, site):
    def complain(seen):
        field = '<input name="csrf_token" type="hidden" value="field-value">'
        return 403, {}, f"who is {seen.headers['Authorization'][6:]} with {seen.headers['Cookie'][3:]}? {field}"

    site.routes.update({"/": (302, {"Location": "/end", "Set-Cookie": "id=cookie-value"}, ""), "/end": complain})
    result = load(scenario(site.url, request='auth = { user = "ann", password = "{{env.P}}" }'), env={"P": "hush"})
    (sample,) = result.expect(1).series["request", "GET /"]["error_samples"]
    assert sample["response"].endswith('who is *** with ***? <input name="csrf_token" type="hidden" value="***">')


def test_secrets_go_only_to_their_own_origin(load, site):
    site.routes["/"] = (302, {"Location": "http://other.invalid/end"}, "")
    site.routes["/page"] = '<img src="http://other.invalid/found">'
    test = steps(
        'url = "http://shop.invalid/"',
        'url = "http://shop.invalid/page"\ndependents = true\ndependent = [{ url = "http://other.invalid/named" }]',
        settings='iterations = 1\nheaders = { X-A = "{{env.A}}", X-Plain = "p" }\n'
        'auth = { user = "u", password = "p" }\n'
        'browser = [{ headers = { X-B = "{{env.A | base64}}" } }]',
    )
    load(test, "--map-host", f"*={site.url}", env={"A": "secret"}).expect(0)
    secrets = {seen.path: sum(name in seen.headers for name in ("X-A", "X-B", "Authorization")) for seen in site.seen}
    assert secrets == {"/": 3, "/end": 0, "/page": 3, "/found": 0, "/named": 0}
    assert site.seen[1].headers["X-Plain"] == "p"


def test_own_cookies_and_the_servers_share_one_line(load, site):
    site.routes["/"] = (302, {"Location": "/next", "Set-Cookie": "visit=1", "set-cookie": "consent=no"}, "")
    load(scenario(site.url, request='headers = { Cookie = "consent=yes" }')).expect(0)
    assert site.seen[1].headers.get_all("Cookie") == ["consent=yes; visit=1"]


def test_an_oauth_token_is_shared_and_renewed(load, site):
    def issue(_):
        number = site.paths.count("/token")
        return json.dumps({"access_token": f"t{number}", "expires_in": 0.4 if number == 1 else 3600})

    site.routes["/token"] = issue
    auth = f'auth = {{ token_url = "{site.url}/token", client_id = "id", client_secret = "s", scope = ["a", "b"] }}'
    # The pauses alone outlast the first token, so it is renewed once at any speed.
    test = scenario(site.url + "/api", 'users = 4\niterations = 120\npause = "20ms"', auth)
    assert load(test, "-j", 1).expect(0).total["requests"] == len(site.seen)
    asked = [seen for seen in site.seen if seen.path == "/token"]
    assert len(asked) == 2 and asked[0].body == b"grant_type=client_credentials&scope=a+b"
    assert asked[0].headers["Authorization"] == "Basic " + base64.b64encode(b"id:s").decode()
    used = {seen.headers["Authorization"] for seen in site.seen if seen.path == "/api"}
    assert used == {"Bearer t1", "Bearer t2"}
    site.routes["/token"] = (401, {}, "")
    assert "there is no OAuth token: status 401" in load(scenario(site.url + "/api", request=auth)).expect(1).text

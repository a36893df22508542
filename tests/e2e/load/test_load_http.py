"""What a virtual user sends, and what it makes of the answers."""

import base64
import gzip
import zlib
from collections import Counter
from email import message_from_bytes

import pytest

from web import free_ports, scenario

PAGE = """<html><head><link rel="stylesheet" href="../a.css"><script src="/b.js?v=1&amp;w=%2F"></script></head>
<body><img src="c d.png"><img src="c d.png"><img src="data:x"><a id="next" href="/n?x=1&amp;y=2">Café <b>on</b></a>
<input type="hidden" name="state" value="a&lt;b"><input name="q" value="shoes">
<select name="size"><option value="1">S<option value="2" selected>M</select>[one][t&amp;o]</body></html>"""


@pytest.mark.parametrize(
    ("url", "version", "protocol"),
    [("url", "1.1", "1.1"), ("h2_url", "2", "2.0"), ("tls_url", "1.1", "1.1"), ("tls_url", "auto", "2.0")],
)
def test_counts_agree_with_the_servers_log(load, nginx, url, version, protocol):
    test = scenario(getattr(nginx, url) + "/x", 'users = 8\nduration = "300ms"', 'check = [{ equals = "ok" }]')
    result = load(test, "--http", version, "--ca-file", nginx.certificate, "-j", 2).expect(0)
    log = nginx.log(result.total["requests"])
    assert (len(log), result.total["errors"]) == (result.total["requests"], 0)
    assert {line[1] for line in log} == {f"HTTP/{protocol}"}
    assert len({line[3] for line in log}) <= 8 + len(log) // 100


def test_certificates_are_verified_unless_the_user_says_otherwise(load, nginx):
    assert "certificate was refused" in load(scenario(nginx.tls_url)).expect(3).errors[0]
    other_name = ["--map-host", f"*={nginx.tls_url}", "--ca-file", nginx.certificate]
    assert "hostname mismatch" in load(scenario("https://shop.invalid/"), *other_name).expect(3).errors[0]
    assert nginx.log() == []
    load(scenario(nginx.tls_url), "--insecure").expect(0)


def test_bodies_and_authentication(load, muster, site):
    large = "x" * 3_000_000
    muster.write("up.txt", large)
    load(
        f"""
        [[scenario]]
        iterations = 1
        headers = {{ X-All = "1" }}
        [[scenario.request]]
        url = "{site.url}/form"
        query = {{ q = "a b&é" }}
        form = [{{ name = "z", value = "é ü" }}, {{ name = "a", value = "%41", encode = false }}]
        charset = "windows-1252"
        auth = {{ user = "ann", password = "{{{{env.SECRET}}}}" }}
        [[scenario.request]]
        url = "{site.url}/json"
        method = "put"
        json = '{{"a":{{"user":{{{{$user}}}}}}}}'
        auth = {{ bearer = "t" }}
        [[scenario.request]]
        url = "{site.url}/upload"
        form = [{{ name = "note", value = "hi" }}, {{ name = "f", file = "up.txt" }}]
        """,
        env={"SECRET": "p:w"},
    ).expect(0)
    form, json, upload = site.seen
    assert (form.method, form.path, form.body) == ("POST", "/form?q=a%20b%26%E9", b"z=%E9+%FC&a=%41")
    assert form.headers["Authorization"] == "Basic " + base64.b64encode(b"ann:p:w").decode()
    assert (json.method, json.body, json.headers["Authorization"]) == ("PUT", b'{"a":{"user":1}}', "Bearer t")
    assert (json.headers["Content-Type"], json.headers["X-All"]) == ("application/json", "1")
    parts = message_from_bytes(f"Content-Type: {upload.headers['Content-Type']}\n\n".encode() + upload.body)
    assert [(part.get_filename(), part.get_payload()) for part in parts.get_payload()] == [
        (None, "hi"),
        ("up.txt", large),
    ]


def test_redirects_keep_cookies_and_take_no_credentials_elsewhere(load, site):
    site.routes["/a/start"] = (307, {"Location": "next?x=%2F", "Set-Cookie": "id=7; Path=/"}, "")
    site.routes["/a/next"] = (302, {"Location": "http://other.invalid/end"}, "")
    test = scenario("http://shop.invalid/a/start", request='body = "b"\nauth = { bearer = "t" }')
    assert load(test, "--map-host", f"*={site.url}").expect(0).total["requests"] == 3
    assert [(s.method, s.path, s.body, s.headers["Cookie"], s.headers["Authorization"]) for s in site.seen] == [
        ("POST", "/a/start", b"b", None, "Bearer t"),
        ("POST", "/a/next?x=%2F", b"b", "id=7", "Bearer t"),
        ("GET", "/end", b"", None, None),
    ]
    assert site.seen[2].headers["Host"] == "other.invalid"


@pytest.mark.parametrize(("percent", "with_cookie"), [(0, 4), (100, 0)])
def test_cookies_are_each_users_own_and_new_users_have_none(load, site, percent, with_cookie):
    site.routes["/"] = lambda seen: (200, {"Set-Cookie": "user=" + seen.path[-1]}, "")
    settings = f"users = 2\niterations = 6\nnew_users_percent = {percent}"
    load(scenario(site.url + "/?{{$user}}", settings), "-j", 2).expect(0)
    sent = [seen for seen in site.seen if seen.headers["Cookie"]]
    assert len(sent) == with_cookie
    assert all(seen.headers["Cookie"] == "user=" + seen.path[-1] for seen in sent)


def test_an_expired_cookie_is_dropped(load, site):
    site.routes["/in"] = (302, {"Location": "/out", "Set-Cookie": "a=1; Expires=Fri, 01-Jan-2100 00:00:00 GMT"}, "")
    site.routes["/out"] = (302, {"Location": "/end", "Set-Cookie": "a=; Expires=Thu, 01 Jan 1970 00:00:00 GMT"}, "")
    load(scenario(site.url + "/in")).expect(0)
    assert [seen.headers["Cookie"] for seen in site.seen] == [None, "a=1", None]


@pytest.mark.parametrize(
    "reply",
    [
        (200, {"Content-Encoding": "gzip"}, gzip.compress(b"hello")),
        (200, {"Content-Encoding": "deflate"}, zlib.compress(b"hello")),
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\nConnection: close\r\n\r\n2\r\nhe\r\n3\r\nllo\r\n0\r\n\r\n",
        b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.0 200 OK\r\n\r\nhello",
    ],
    ids=["gzip", "deflate", "chunked", "until-close"],
)
def test_ways_of_sending_a_body(load, site, reply):
    site.routes["/"] = reply
    assert load(scenario(site.url, "iterations = 2", 'check = [{ equals = "hello" }]')).expect(0).total["errors"] == 0


def test_broken_and_late_responses_are_errors(load, site):
    site.routes.update({"/short": b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nabc", "/junk": b"junk junk\r\n\r\n"})
    site.routes.update({"/late": site.slow(60), "/500": (500, {}, ""), "/loop": (302, {"Location": "/loop"}, "")})
    steps = "".join(f'[[scenario.request]]\nurl = "{site.url}/{path}"\n' for path in ("short", "junk", "500", "loop"))
    result = load(scenario(site.url + "/late", request='timeout = "300ms"') + steps, "--threshold", "errors < 1")
    assert result.expect(1).total["errors"] == len(result.causes) == 5
    assert result.causes["timed out after 300ms"] == result.causes["status 500"] == 1
    assert result.series["request", "GET /late"]["latency_ms"]["p50"] >= 300


def test_a_server_that_is_down_or_always_fails_never_passes(load, site):
    assert "refused" in load(scenario(f"http://127.0.0.1:{free_ports(1)[0]}/")).expect(3).errors[0]
    site.routes["/"] = (503, {}, "")
    assert load(scenario(site.url)).expect(1).errors == ["every request failed: status 503"]


def test_dependents_are_fetched_once_and_cached(load, site):
    site.routes.update({"/p/page": PAGE, "/a.css": (200, {"Cache-Control": "max-age=600"}, "")})
    site.routes["/b.js"] = lambda seen: (304 if seen.headers["If-None-Match"] == '"1"' else 200, {"ETag": '"1"'}, "")
    site.routes["/p/c%20d.png"] = (404, {}, "")
    request = f'dependents = true\ndependent = [{{ url = "{site.url}/p/c d.png", status = 404 }}]'
    result = load(scenario(site.url + "/p/page", "iterations = 2", request)).expect(0)
    assert Counter(site.paths) == {"/p/page": 2, "/a.css": 1, "/b.js?v=1&w=%2F": 2, "/p/c%20d.png": 2}
    assert (result.total["requests"], result.total["errors"]) == (7, 0)
    assert result.series["page", "GET /p/page"]["count"] == 2
    assert [seen.headers["If-None-Match"] for seen in site.seen if "b.js" in seen.path] == [None, '"1"']


def test_extractions(load, site):
    site.routes.update({"/": (200, {"X-Id": "9"}, PAGE), "/json": '{"items": [{"id": 4}, {"id": "five"}]}'})
    test = f"""
        [[scenario]]
        iterations = 1
        [[scenario.step]]
        url = "{site.url}/"
        extract = [
          {{ after = "[", before = "]", index = 1, html_decode = true, into = "a" }},
          {{ regex = 'VALUE="(sh\\w+)', ignore_case = true, into = "b" }},
          {{ header = "x-id", into = "c" }},
          {{ tag = "a", attribute = "href", where = {{ id = "next" }}, into = "d" }},
          {{ field = "size", into = "e" }},
          {{ text_of = "a", into = "f" }},
          {{ response = "hidden_fields", into = "1" }},
        ]
        check = [{{ count_tags = "img", number = 3 }}, {{ selected = "size", equals = "M" }}]
        [[scenario.step]]
        url = "{site.url}/json"
        extract = [{{ json = "items[1].id", into = "g" }}]
        check = [{{ json = "$.items[*].id", index = "any", equals = 4 }}, {{ contains = "five", not = true }}]
        [[scenario.step]]
        url = "{site.url}/end"
        body = "{"|".join("{{" + name + "}}" for name in [*"abcdefg", "$HIDDEN1.state"])}"
        """
    assert load(test).expect(1).causes == {'check failed: body not contains "five"': 1}
    assert site.seen[2].body.decode() == "t&o|shoes|9|/n?x=1&y=2|2|Café on|five|a<b"


def test_loops_conditions_transactions_and_includes(load, muster, site):
    muster.write("part.toml", '[[request]]\nurl = "{{base}}/part"')
    muster.write("ids.xml", '<ids><id n="x"/><id><n>y</n></id></ids>')
    test = """
        parameters = { base = "http://unused.invalid" }
        data = [{ file = "ids.xml", element = "id" }]
        [[scenario]]
        iterations = 1
        setup = { request = [{ url = "{{base}}/in" }] }
        teardown = { request = [{ url = "{{base}}/out" }] }
        [[scenario.step]]
        transaction = "all"
        [[scenario.step.step]]
        repeat = 3
        counter = "i"
        advance_data = true
        [[scenario.step.step.step]]
        if = { variable = "i", number = 2 }
        step = [{ include = "part.toml" }]
        else = [{ url = "{{base}}/{{i}}{{ids.n}}" }]
        """
    result = load(test, "--param", f"base={site.url}", "--map-host", f"*={site.url}").expect(0)
    assert site.paths == ["/in", "/1x", "/part", "/3x", "/out"]
    assert result.series["transaction", "all"]["count"] == 1


def test_a_value_that_was_not_extracted_is_never_sent(load, site):
    test = scenario(site.url, request='extract = [{ header = "X", into = "x" }]')
    result = load(
        test + f'[[scenario.request]]\nurl = "{site.url}/{{{{x}}}}"\n[[scenario.request]]\nurl = "{site.url}"'
    ).expect(1)
    assert site.paths == ["/"] and result.total["requests"] == 1
    assert result.causes["GET /{{x}}: {{x}} has no value"] == 1


@pytest.mark.parametrize(
    ("test", "message"),
    [
        (scenario("http://a.invalid/", "user = 3"), 'toml:4: unknown key "user"'),
        (scenario("http://a.invalid/", "users = 3"), "would never end"),
        (scenario("a.invalid/x"), "toml:5: a.invalid/x does not make an http"),
        (scenario("http://a.invalid/{{id}}"), "toml:5: nothing gives {{id}} a value"),
        (scenario("http://ann:secret@a.invalid/"), "with `auth`"),
        (scenario("http://a.invalid/", request='check = [{ matches = "(" }]'), "bad regular expression"),
        (scenario("http://a.invalid/", top='thresholds = ["p95 < 200"]'), 'toml:1: "200" needs a unit'),
        (scenario("http://a.invalid/", top='thresholds = ["x: p95 < 1s"]'), 'is called "x"'),
        (scenario("http://a.invalid/", top='data = [{ file = "no.csv" }]'), "there is no file"),
    ],
    ids=range(9),
)
def test_bad_input_is_refused_before_any_request(load, site, test, message):
    text = load(test, "--map-host", f"*={site.url}").expect(2).text
    assert message in text and "secret" not in text
    assert site.seen == []

"""Load from a URL, a curl command or a browser's recording."""

import json

import pytest


def test_a_url_needs_no_file(muster, site):
    muster("load", site.url + "/x?a=1", "--iterations", 3).expect(0)
    assert site.paths == ["/x?a=1"] * 3


def test_a_curl_command(load, muster, site):
    command = (
        f"""curl -sL '{site.url}/a?b=1' \\\n -XPUT -H 'X-A: 1' -H "X-Api-Key: hidden" --data-raw $'it\\'s\\n\\u00e9'"""
    )
    assert "set it as the variable X_API_KEY" in muster("import", command).expect(0).text
    file = muster.project / "curl.load.toml"
    assert "hidden" not in file.read_text()
    load(file, env={"X_API_KEY": "k"}).expect(0)
    (seen,) = site.seen
    assert (seen.method, seen.path, seen.body.decode()) == ("PUT", "/a?b=1", "it's\né")
    assert (seen.headers["X-A"], seen.headers["X-Api-Key"]) == ("1", "k")
    assert "curl's --ntlm" in muster("import", f"curl --ntlm {site.url}", "-o", "-").expect(2).text


def test_a_password_in_the_url_of_a_curl_command_is_left_out(load, muster, site):
    muster("import", "curl " + site.url.replace("//", "//ann:hidden@")).expect(0)
    file = muster.project / "curl.load.toml"
    assert "hidden" not in file.read_text()
    load(file, env={"PASSWORD": "p"}).expect(0)
    assert site.seen[0].headers["Authorization"] == "Basic YW5uOnA="


def test_each_recorded_secret_has_a_variable_of_its_own(load, muster, site):
    def entry(host, **more):
        headers = [{"name": "Authorization", "value": f"Bearer of-{host}"}]
        request = {"method": "GET", "url": f"http://{host}.invalid/", "headers": headers}
        return {"request": request, "response": {"status": 200}, **more}

    entries = [entry("a"), entry("b"), entry("b", _fromCache="disk"), entry("a")]
    text = muster("import", muster.write("shop.har", json.dumps({"log": {"entries": entries}}))).expect(0).text
    assert "for http://b.invalid is left out; set it as the variable AUTHORIZATION_2" in text
    env = {"AUTHORIZATION": "first", "AUTHORIZATION_2": "second"}
    load(muster.project / "shop.load.toml", "--map-host", f"*={site.url}", env=env).expect(0)
    assert [seen.headers["Authorization"] for seen in site.seen] == ["first", "second", "first"]


def test_a_har_file(load, muster, site):
    def entry(second, url, status, **request):
        headers = [{"name": name, "value": "v"} for name in (":path", "Cookie", "X-A")]
        request = {"method": "GET", "url": url, "headers": headers, **request}
        started = f"2027-01-02T10:00:{second}Z"
        return {"startedDateTime": started, "time": 100, "request": request, "response": {"status": status}}

    site.routes.update({"/in": (302, {"Location": "/gone", "Set-Cookie": "id=1"}, ""), "/gone": (404, {}, "")})
    post = {"method": "POST", "postData": {"mimeType": "application/json", "text": '{"a": "{{b}}"}'}}
    entries = [
        entry("01.0", site.url + "/in", 302, **post),
        entry("01.1", "data:,", 200),
        entry("03.1", site.url + "/gone", 404),
    ]
    muster("import", muster.write("shop.har", json.dumps({"log": {"entries": entries}}))).expect(0)
    file = muster.project / "shop.load.toml"
    assert 'think = "2s"' in file.read_text()
    load(file, "--no-think").expect(0)
    sent = [(seen.method, seen.path, seen.body, seen.headers["Cookie"], seen.headers["X-A"]) for seen in site.seen]
    assert sent == [("POST", "/in", b'{"a": "{{b}}"}', None, "v"), ("GET", "/gone", b"", "id=1", "v")]
    assert "is not a HAR file" in muster("import", muster.write("bad.har", "{}")).expect(2).text


@pytest.mark.parametrize(
    ("kind", "recorded", "sent"),
    [
        (
            "application/x-www-form-urlencoded",
            "key=a&user%5Bpassword%5D=hidden&b=1",
            "key=a&user%5Bpassword%5D=%22%26&b=1",
        ),
        ("application/x-www-form-urlencoded", '{"pwd": "hidden"}', '{"pwd": "\\"&"}'),
        ("application/json", '{"password": "hid\\"hidden", "key": "a"}', '{"password": "\\"&", "key": "a"}'),
        ("application/json", '{"a": "{{b}}", "password": "hidden"}', '{"a": "{{b}}", "password": "\\"&"}'),
        ("text/xml", "<a><w:Password>hidden</w:Password></a>", '<a><w:Password>"&</w:Password></a>'),
    ],
)
def test_a_password_in_a_body_is_left_out(load, muster, site, kind, recorded, sent):
    request = {"method": "POST", "url": site.url + "/?pass=hidden", "postData": {"mimeType": kind, "text": recorded}}
    har = json.dumps({"log": {"entries": [{"request": request, "response": {"status": 200}}]}})
    assert "seems to hold" not in muster("import", muster.write("shop.har", har.replace("key", "k"))).expect(0).text
    (muster.project / "shop.load.toml").unlink()
    muster("import", muster.write("shop.har", har)).expect(0)
    file = muster.project / "shop.load.toml"
    assert "hidden" not in file.read_text()
    load(file, env={"PASS": "p", "PASSWORD": '"&', "USER_PASSWORD": '"&'}).expect(0)
    assert (site.seen[0].path, site.seen[0].body.decode()) == ("/?pass=p", sent)


def test_a_password_in_a_form_of_a_curl_command_is_left_out(muster, site):
    out = muster("import", f"curl -u ann:hidden -F password=other -F name=ann {site.url}", "-o", "-").expect(0).out
    assert "hidden" not in out and "other" not in out and "{{env.PASSWORD_2}}" in out

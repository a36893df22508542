"""The server is held to docs/openapi.yaml, and browsers to the dashboard's own origin."""

import http.client
import json
import re
import ssl
from urllib.parse import urlencode

import jsonschema
import pytest
import yaml
from harness import ROOT

DOCUMENT = yaml.safe_load((ROOT / "docs" / "openapi.yaml").read_text())
OPERATIONS = {(method.upper(), path): body for path, item in DOCUMENT["paths"].items() for method, body in item.items()}


def ask(connection, method, target, body=None, **headers):
    try:
        connection.request(method, target, None if body is None else json.dumps(body), headers)
        reply = connection.getresponse()
        return reply.status, reply.read(), reply.headers
    finally:
        connection.close()


@pytest.fixture
def server(lab):
    return http.client.HTTPSConnection(
        lab.address, context=ssl.create_default_context(cafile=lab.data / "authority.pem")
    )


def secret_of(token):
    return token.split(":")[1].split("@")[0]


def check_schema(schema, body):
    jsonschema.Draft202012Validator({**schema, "components": DOCUMENT["components"]}).validate(json.loads(body))


def test_every_route_is_documented():
    sources = "".join(file.read_text() for file in (ROOT / "src" / "controller").rglob("*_routes.cpp"))
    served = set(re.findall(r'\{"(GET|POST|PATCH|DELETE)",\s+"([^"]+)"', sources))
    assert served == {(method, re.sub(r"\{\w+\}", "*", path[1:])) for method, path in OPERATIONS}


def test_each_call_needs_its_role_and_answers_as_documented(lab, muster, scripted, server):
    lab.add_agents(1)
    lab.run(*scripted({"S.Fails": "print out;artifact a.txt;fail", "S.Skips": "skip"})).expect(1)
    tokens = {
        role: {"Authorization": "Bearer " + secret_of(lab.token(role))} for role in ("viewer", "user", "admin", "agent")
    }
    log = json.loads(ask(server, "GET", "/api/v1/runs/1/log", **tokens["viewer"])[1])
    values = {"run": 1, "ranking": "slow", "agent": "agent-1", "source": "suite", "name": "S.Fails"}
    values |= {"key": log["attempts"][0][-1], "hash": log["artifacts"][0]["hash"]}

    for (method, path), operation in OPERATIONS.items():
        required = [
            item["name"] for item in operation.get("parameters", []) if item["in"] == "query" and item.get("required")
        ]
        target = f"/api/v1{path.format(**values)}?{urlencode({name: values[name] for name in required})}"
        assert ask(server, method, target)[0] == 401, path
        for role in tokens.keys() - operation["x-roles"]:
            status, body, _ = ask(server, method, target, **tokens[role])
            assert status == 403, (path, role)
            check_schema({"$ref": "#/components/schemas/Refusal"}, body)
        if operation.get("x-binary"):
            continue
        if path.endswith("/load"):
            assert b"is not a load run" in ask(server, method, target, **tokens["viewer"])[1]
            continue
        if (method, path) == ("DELETE", "/agents/{agent}"):
            muster("runs", "cancel", "--remote", "last")
            lab.wait_for_state("agent-1", "offline")
            muster("runs", "watch", "--remote")
        example = operation.get("requestBody", {}).get("content", {}).get("application/json", {}).get("example")
        status, body, _ = ask(server, method, target, example, **tokens[operation["x-roles"][-1]])
        assert status == 200, (path, body)
        for media in operation["responses"]["200"].get("content", {}).values():
            check_schema(media["schema"], body)


def test_runs_are_paged(lab, scripted, server):
    for _ in range(3):
        lab.run(*scripted({"S.T": ""})).expect(3)
    viewer = {"Authorization": "Bearer " + secret_of(lab.token("viewer"))}
    pages = [json.loads(ask(server, "GET", f"/api/v1/runs?limit=2{more}", **viewer)[1]) for more in ("", "&before=2")]
    assert [[run["id"] for run in page] for page in pages] == [[3, 2], [1]]


def test_health_is_open_and_metrics_are_not(lab, server):
    lab.add_agents(1, slots=3)
    assert ask(server, "GET", "/health")[:2] == (200, b'{"status":"ok"}')
    assert ask(server, "GET", "/metrics")[0] == 401
    metrics = ask(server, "GET", "/metrics", Authorization="Bearer " + secret_of(lab.token("viewer")))[1].decode()
    assert {'muster_agents{state="ready"} 1', "muster_slots 3", "muster_live_runs 0"} <= set(metrics.splitlines())


@pytest.mark.parametrize("through", ["controller", "ui"])
def test_a_cookie_works_only_from_the_dashboards_own_origin(lab, muster, server, through):
    if through == "controller":
        origin = f"https://{lab.address}"
        cookie = ask(server, "POST", "/session", Authorization="Bearer " + secret_of(lab.token("admin")))[2][
            "Set-Cookie"
        ]
        assert "Secure" in cookie
    else:
        ui = muster.start("ui", "--no-open")
        ui.wait_for_text("Ctrl-C")
        origin, address, entrance = re.search(r"(http://([^/]+))(\S+)", ui.text).groups()
        server = http.client.HTTPConnection(address)
        cookie = ask(server, "GET", entrance)[2]["Set-Cookie"]
        assert "Set-Cookie" not in ask(server, "GET", entrance)[2]
    assert "HttpOnly" in cookie and "SameSite=Strict" in cookie
    signed_in = {"Cookie": cookie.split(";")[0]}

    assert ask(server, "GET", "/")[0] == ask(server, "GET", "/api/v1/runs")[0] == 401
    status, _, headers = ask(server, "GET", "/", **signed_in)
    assert status == 200
    assert "default-src 'none'" in headers["Content-Security-Policy"]
    assert "unsafe" not in headers["Content-Security-Policy"]
    create = ("POST", "/api/v1/tokens", {"role": "viewer"})
    assert ask(server, *create, Origin=origin, **signed_in)[0] == 200
    assert ask(server, *create, Origin="http://127.0.0.1:1", **signed_in)[0] == 403
    assert ask(server, *create, **signed_in)[0] == 403
    assert ask(server, "GET", "/api/v1/runs", Host="rebound.invalid", **signed_in)[0] == 403

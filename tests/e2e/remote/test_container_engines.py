"""A container engine is outside a test's mount namespace, and must not be handed the project's paths."""

import json
import socketserver
import tempfile
import threading

import pytest
from far import Desk, plan_of

# It passes whatever becomes of its request, as a test does that skips without an engine.
CLIENT = """import contextlib, os, socket, sys
body = open("request.json", "rb").read()
with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX) as engine:
    engine.connect(os.environ["DOCKER_HOST"].removeprefix("unix://"))
    engine.sendall(b"POST %s HTTP/1.1\\r\\nContent-Length: %d\\r\\n\\r\\n" % (sys.argv[1].encode(), len(body)))
    engine.sendall(body)
    engine.shutdown(socket.SHUT_WR)
    print("echoed", engine.makefile("rb").read().endswith(body))
"""
CREATE = "/v1.43/containers/create?name=it"


class Echo(socketserver.StreamRequestHandler):
    def handle(self):
        request = self.rfile.read()
        self.server.heard.append(request)
        self.wfile.write(request)


@pytest.fixture
def engine():
    with tempfile.TemporaryDirectory() as folder, socketserver.UnixStreamServer(f"{folder}/mock.sock", Echo) as server:
        server.heard = []
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def desk(muster):
    desk = Desk(muster)
    desk.write("client.py", CLIENT)
    return desk


def send(desk, request, route=CREATE, settings=""):
    desk.write("request.json", json.dumps(request))
    desk.write("muster.toml", plan_of(f"python3 client.py '{route}'", settings))
    return desk.run()


@pytest.mark.parametrize("add_agent", [Desk.add_agent, Desk.add_unprivileged_agent])
def test_a_request_to_mount_the_project_is_an_error(desk, engine, add_agent):
    add_agent(desk, DOCKER_HOST=f"unix://{engine.server_address}")
    requests = [
        {"HostConfig": {"Binds": ["cache:/cache", f"{desk.repository}:/src:ro"]}},
        {"Env": ["x" * 200_000], "HostConfig": {"Mounts": [{"Type": "bind", "Source": f"{desk.repository}/data"}]}},
        {"DriverOpts": {"o": "bind", "device": str(desk.folder)}},
    ]
    for request in requests:
        result = send(desk, request).expect(3)
        assert "same_paths = false" in result.text and result.outcomes == {"it": "not_run"}
        assert not any(heard.endswith(json.dumps(request).encode()) for heard in engine.heard)
    assert "echoed True" in send(desk, requests[0], settings="[run]\nsame_paths = false").tests["it"]["output"]


def test_other_requests_reach_the_engine_whole(desk, engine):
    desk.add_agent(DOCKER_HOST=f"unix://{engine.server_address}")
    harmless = {"WorkingDir": str(desk.repository), "HostConfig": {"Binds": [f"/etc/ssl:{desk.repository}"]}}
    build_context = {"source": str(desk.repository), "data": "x" * 3_000_000}
    for request, route in [(harmless, CREATE), (build_context, "/v1.43/build")]:
        assert "echoed True" in send(desk, request, route).expect(0).tests["it"]["output"]


def test_a_request_in_the_last_tear_down_is_an_error_too(desk, engine):
    desk.add_agent(DOCKER_HOST=f"unix://{engine.server_address}")
    desk.write("request.json", json.dumps({"HostConfig": {"Binds": [f"{desk.repository}:/src"]}}))
    desk.write("pytest.ini", "")
    desk.write("conftest.py", f"import os\ndef pytest_unconfigure(): os.system('python3 client.py {CREATE}')")
    desk.write("test_it.py", "def test_it(): pass")
    assert "same_paths = false" in desk.run().expect(3).text


def test_an_engine_that_cannot_be_watched_must_not_have_an_old_copy(desk):
    desk.write("muster.toml", plan_of("true"))
    desk.add_agent(before=f"mkdir {desk.repository} && touch {desk.repository}/client.py")
    desk.run().expect(0)
    assert "same_paths = false" in desk.run("--env", "DOCKER_HOST=tcp://engine.invalid:2375").expect(3).text

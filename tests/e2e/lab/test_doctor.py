"""`muster doctor` names the step of a connection that fails."""

import contextlib
import http.server
import json
import ssl
import threading
import time

from raw_api import secret_of

STEPS = ["name", "port", "certificate", "token", "clock", "version"]


def verdicts(result):
    rows = [line.split() for line in result.out.splitlines() if line.startswith(("ok", "warning", "FAILED"))]
    return {row[1]: row[0] for row in rows}


def fails_at(step):
    return {**dict.fromkeys(STEPS[: STEPS.index(step)], "ok"), step: "FAILED"}


@contextlib.contextmanager
def stand_in(lab, about=None):
    """A token for a server that gives `about` under the lab's certificate. With none, it speaks no TLS."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def handle(self):
            if about:
                super().handle()

        def do_GET(self):
            body = json.dumps(about).encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        if about:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain(lab.data / "authority.pem")
            server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield lab.token("user", "--address", f"127.0.0.1:{server.server_port}")
        server.shutdown()


def test_all_is_well_for_a_user_and_for_an_agent(lab, muster):
    lab.add_agent("a")
    for arguments in ([], [lab.agent_token], ["--data", muster.folder / "agent-a"]):
        result = muster("doctor", *arguments).expect(0)
        assert verdicts(result) == dict.fromkeys(STEPS, "ok")
        assert secret_of(muster.env["MUSTER_TOKEN"]) not in result.text
    assert "no token to try" in muster("doctor", env={"MUSTER_TOKEN": None}).expect(2).err


def test_an_unknown_name(lab, muster):
    # With no network at all, the question cannot leave this machine.
    offline = ["unshare", "--map-root-user", "--net"]
    result = muster("doctor", lab.token("user", "--address", "no..name:1"), prefix=offline).expect(3)
    assert verdicts(result) == fails_at("name")


def test_a_closed_port(lab, muster):
    lab.controller.stop()
    assert verdicts(muster("doctor").expect(3)) == fails_at("port")


def test_another_certificate_or_none(lab, muster):
    assert verdicts(muster("doctor", lab.token("user")[:-64] + "0" * 64).expect(2)) == fails_at("certificate")
    with stand_in(lab) as token:
        result = muster("doctor", token).expect(3)
    assert verdicts(result) == fails_at("certificate") and "Another program" in result.out


def test_a_revoked_token(lab, muster):
    token = lab.token("user")
    muster("token", "revoke", token).expect(0)
    result = muster("doctor", token).expect(2)
    assert verdicts(result) == fails_at("token") and "revoked" in result.out


def test_another_clock_and_version(lab, muster):
    caller = {"name": "ann", "role": "user", "project": ""}
    with stand_in(lab, {"caller": caller, "time": time.time() + 7200, "version": "99.0", "protocol": 99}) as token:
        result = muster("doctor", token).expect(2)
    assert verdicts(result) == {**fails_at("version"), "clock": "warning"}
    assert "behind" in result.out and "Upgrade Muster on this machine" in result.out

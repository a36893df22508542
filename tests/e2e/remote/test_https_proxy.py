"""Agents and clients reach their controller through the proxy that HTTPS_PROXY names."""

import base64
import contextlib
import select
import socket
import socketserver
import threading

import pytest
from far import Desk, plan_of

NAME = "lab.invalid"


class Tunnel(socketserver.StreamRequestHandler):
    """Leads to this machine, whatever host is asked for."""

    def handle(self):
        head = b"".join(iter(lambda: self.rfile.readline().strip(b"\r\n"), b""))
        if base64.b64encode(b"ann:p@ss") not in head:
            self.wfile.write(b"HTTP/1.1 407 Who are you\r\n\r\n")
            return
        port = int(head.split()[1].split(b":")[1])
        with socket.create_connection(("127.0.0.1", port)) as far, contextlib.suppress(OSError):
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            other = {far: self.request, self.request: far}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                other[ready].sendall(data)


@pytest.fixture
def proxy():
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"127.0.0.1:{server.server_address[1]}"
        server.shutdown()


def test_a_run_goes_through_the_proxy(muster, proxy):
    desk = Desk(muster)
    lab = desk.lab
    lab.controller.stop()
    advertised = lab.address.replace("127.0.0.1", NAME)
    muster.start("controller", "--data", lab.data, "--listen", lab.address, "--advertise", advertised).wait_for_text(
        "listening on"
    )
    lab.agent_token = lab.token("agent")
    through = {
        "HTTPS_PROXY": f"http://ann:p%40ss@{proxy}",
        "https_proxy": None,
        "NO_PROXY": "example.invalid",
        "no_proxy": None,
    }
    muster.env |= {"MUSTER_TOKEN": lab.token("admin", "--name", "far"), **through}
    desk.add_agent(**through)
    desk.write("muster.toml", plan_of("true"))
    desk.run().expect(0)
    refused = desk.run(env={"HTTPS_PROXY": f"http://ann:wrong@{proxy}"}).expect(3)
    assert "407" in refused.err and "wrong" not in refused.err

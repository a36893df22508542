"""Servers on loopback for load tests to aim at, and a way to run those tests."""

import json
import os
import shutil
import socket
import subprocess
import threading
from collections import Counter
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil
from harness import lines_of, need, wait_until


@dataclass
class Seen:
    method: str
    path: str
    headers: Message
    body: bytes
    port: int


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        seen = Seen(self.command, self.path, self.headers, body, self.client_address[1])
        self.server.seen.append(seen)
        route = self.server.routes.get(self.path.split("?")[0], "ok")
        reply = route(seen) if callable(route) else route
        if isinstance(reply, bytes):
            self.close_connection = True
            self.wfile.write(reply)
            return
        status, headers, content = (200, {}, reply) if isinstance(reply, str) else reply
        content = content.encode() if isinstance(content, str) else content
        self.send_response(status)
        for name, value in {"Content-Type": "text/html", "Content-Length": len(content), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = answer

    def log_message(self, *_):
        pass


class StandIn(ThreadingHTTPServer):
    """Keeps every request. A route is a text, (status, headers, content), raw bytes, or a function that gives one."""

    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.seen, self.routes = [], {}
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def slow(self, seconds):
        return lambda _: self.closing.wait(seconds) and "closing" or "slow"

    @property
    def paths(self):
        return [seen.path for seen in self.seen]

    def handle_error(self, *_):
        """Clients that time out hang up."""

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()


def free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [one.getsockname()[1] for one in sockets]
    for one in sockets:
        one.close()
    return ports


class Nginx:
    """One process, with HTTP/1.1 at `url`, HTTP/2 at `h2_url`, and both over TLS at `tls_url`."""

    def __init__(self, folder):
        program = shutil.which("nginx", path=os.environ["PATH"] + ":/usr/sbin")
        need(program, "install nginx-light")
        folder.mkdir()
        self.log_file, self.certificate = folder / "access.log", folder / "cert.pem"
        make_certificate = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=test"
        names = "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
        subprocess.run(f"{make_certificate} {names}".split(), cwd=folder, check=True, capture_output=True)
        plain, h2, tls = free_ports(3)
        self.url, self.h2_url = f"http://127.0.0.1:{plain}", f"http://127.0.0.1:{h2}"
        self.tls_url = f"https://127.0.0.1:{tls}"
        temporary = "".join(f"{kind}_temp_path .;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        (folder / "nginx.conf").write_text(f"""
            daemon off; master_process off; pid pid; events {{ worker_connections 900; }}
            http {{
              {temporary}
              log_format short '$remote_addr $server_protocol $request_uri $connection';
              access_log access.log short; keepalive_requests 100;
              server {{
                listen 127.0.0.1:{plain}; listen 127.0.0.1:{h2} http2; listen 127.0.0.1:{tls} ssl http2;
                ssl_certificate cert.pem; ssl_certificate_key key.pem;
                location / {{ return 200 "ok"; }}
                location /unlogged {{ access_log off; return 200 "ok"; }}
              }}
            }}""")
        self.process = psutil.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "error.log"])
        wait_until(lambda: (folder / "pid").exists() or self.process.poll() is not None)
        assert self.process.poll() is None, (folder / "error.log").read_text()

    def log(self, count=0):
        """[address, protocol, path, connection] for each request. nginx writes a line just after its response."""
        wait_until(lambda: len(lines_of(self.log_file)) >= count, 20)
        return [line.split() for line in lines_of(self.log_file)]

    def close(self):
        self.process.kill()
        self.process.wait()


class Outcome:
    def __init__(self, result, report_file):
        self.text, self.code = result.text, result.code
        self.report = json.loads(report_file.read_text()) if report_file.exists() else {}
        self.total = self.report.get("total")
        self.series = {(entry["kind"], entry["name"]): entry for entry in self.report.get("series", [])}
        self.errors = [error["message"] for error in self.report.get("errors", [])]
        self.causes = sum((Counter(entry["causes"]) for entry in self.series.values()), Counter())

    def expect(self, code):
        assert self.code == code, self.text
        if code != 2:
            assert self.report["verdict"] == {0: "passed", 1: "failed"}.get(code, "invalid")
        return self


class Loader:
    """Runs `muster load` on a file, or on the text of a scenario."""

    def __init__(self, muster):
        self.muster = muster

    def start(self, test, *options, **more):
        file = self.muster.write("test.load.toml", test) if isinstance(test, str) else test
        report = self.muster.folder / f"load-{len(self.muster.started)}.json"
        running = self.muster.start("load", file, "--report", report, *options, **more)
        running.outcome = lambda: Outcome(running.finish(), report)
        return running

    def __call__(self, test, *options, **more):
        return self.start(test, *options, **more).outcome()


def scenario(url, settings="iterations = 1", request="", top=""):
    return f'{top}\n[[scenario]]\nname = "s"\n{settings}\n[[scenario.request]]\nurl = "{url}"\n{request}\n'

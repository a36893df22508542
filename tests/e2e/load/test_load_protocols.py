"""HTTP as other clients speak it, WebSockets, and server-sent events."""

import base64
import hashlib
import select
import shutil
import socket
import socketserver
import ssl
import struct
import subprocess
import threading

import pytest
from harness import need

from web import scenario


@pytest.fixture
def serve():
    """Starts a server that calls `talk` with each connection."""
    servers = []

    def start(talk, address=("127.0.0.1", 0)):
        server = socketserver.ThreadingTCPServer(address, lambda connection, *_: talk(connection))
        server.daemon_threads, server.handle_error = True, lambda *_: None
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        servers.append(server)
        return server.server_address[1]

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def read_head(connection):
    head = b""
    while not head.endswith(b"\r\n\r\n"):
        head += connection.recv(1) or b"\r\n\r\n"
    return head.decode()


def read_exactly(connection, size):
    return connection.recv(size, socket.MSG_WAITALL) if size else b""


def send_frame(connection, kind, flags, stream, payload=b""):
    connection.sendall(len(payload).to_bytes(3, "big") + struct.pack(">BBI", kind, flags, stream) + payload)


def http2_requests(connection):
    """Yields the number of each stream that the client opens."""
    while head := read_exactly(connection, 9):
        read_exactly(connection, int.from_bytes(head[:3], "big"))
        kind, _, stream = struct.unpack(">BBI", head[3:])
        if kind == 1:
            yield stream


@pytest.mark.parametrize(
    "reply",
    [
        b"HTTP/1.1 200\r\nContent-Length: 5\r\n\r\nhello",
        b"HTTP/1.1 200 OK\nContent-Length : 5\nA: b\n c\n\nhello",
        b"HTTP/1.1 100\n\nHTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\n\n2;x\nhe\n3\nllo\n0\nA: b\n\n",
        b"HTTP/1.1 200 OK\r\nContent-Encoding: br\r\n\r\n\x0b\x02\x80hello\x03",
        b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\nTransfer-Encoding: chunked\r\n\r\n5\r\nhello\r\n0\r\n\r\n",
    ],
    ids=["no-reason", "line-feeds", "chunks", "brotli", "chunks-and-length"],
)
def test_responses_that_curl_accepts(load, site, reply):
    site.routes["/"] = reply
    load(scenario(site.url, request='check = [{ equals = "hello" }]')).expect(0)


EMPTY = b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n"


def reset(connection):
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    connection.close()


@pytest.mark.parametrize("method", ["GET", "POST"])
@pytest.mark.parametrize("ending", ["close", "reset", "close and reset"])
def test_a_request_that_the_server_drops_is_an_error_and_is_not_sent_again(load, serve, method, ending):
    seen = []

    def answer_one(connection):
        seen.append(read_head(connection))
        connection.sendall(EMPTY + b"\r\n")
        seen.append(read_head(connection))
        if "close" in ending:
            connection.shutdown(socket.SHUT_WR)
        if "reset" in ending:
            reset(connection)

    test = scenario(f"http://127.0.0.1:{serve(answer_one)}", "iterations = 4", f'method = "{method}"')
    total = load(test).expect(1).total
    assert (total["requests"], total["errors"], total["failed_connections"], len(seen)) == (4, 2, 0, 4)


def test_a_server_that_closes_after_each_response_without_saying_so_causes_no_error(load, serve):
    seen = []

    def answer_one(connection):
        seen.append(read_head(connection))
        # The close goes out with the response's last bytes, however busy this machine is.
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_CORK, 1)
        connection.sendall(EMPTY + b"\r\n")

    test = scenario(f"http://127.0.0.1:{serve(answer_one)}", "iterations = 20", 'method = "POST"')
    total = load(test).expect(0).total
    assert (total["requests"], total["errors"], len(seen)) == (20, 0, 20)


def test_a_connection_is_not_used_as_the_servers_idle_time_runs_out(load, site):
    site.routes["/"] = (200, {"Keep-Alive": "timeout=0.2, max=9"}, "")
    load(scenario(site.url, 'iterations = 2\npause = "190ms"')).expect(0)
    assert len({seen.port for seen in site.seen}) == 2


def test_the_streams_of_an_http2_connection_that_is_reset_are_not_sent_again(load, serve):
    taken = []

    def answer_one(connection):
        read_exactly(connection, 24)
        send_frame(connection, 4, 0, 0)
        for stream in http2_requests(connection):
            taken.append(stream)
            if stream > 1:
                return reset(connection)
            send_frame(connection, 1, 5, stream, b"\x88")

    total = load(scenario(f"http://127.0.0.1:{serve(answer_one)}", "iterations = 4"), "--http", 2).expect(1).total
    assert (total["requests"], total["errors"], len(taken)) == (4, 2, 4)


def test_refused_http2_streams_are_sent_again(load, serve):
    taken = []

    def take_two(connection):
        read_exactly(connection, 24)
        send_frame(connection, 4, 0, 0)
        for stream in http2_requests(connection):
            if stream <= 3:
                taken.append(stream)
                send_frame(connection, 1, 5, stream, b"\x88")
            if stream == 3:
                send_frame(connection, 7, 0, 0, struct.pack(">II", 3, 0))

    settings = 'users = 20\niterations = 20\nconnections = "pooled"\npool_size = 1'
    test = scenario(f"http://127.0.0.1:{serve(take_two)}", settings, 'method = "POST"')
    assert load(test, "--http", 2, "-j", 1).expect(0).total["requests"] == len(taken) == 20


def test_connections_take_turns_over_the_addresses_of_a_name(load, muster, serve):
    unshare = ["unshare", "--map-root-user", "--mount"]
    need(shutil.which("unshare") and subprocess.run([*unshare, "true"]).returncode == 0, "needs namespaces")
    reached = []

    def answer(connection):
        read_head(connection)
        reached.append(connection.getsockname()[0])
        connection.sendall(b"HTTP/1.0 200 OK\r\n\r\n")

    port = serve(answer)
    serve(answer, ("127.0.0.2", port))
    hosts = muster.write("hosts", "".join(f"127.0.0.{last} shop.invalid\n" for last in (1, 2, 3)))
    prefix = [*unshare, "sh", "-c", f'mount --bind {hosts} /etc/hosts && exec "$@"', "sh"]
    load(scenario(f"http://shop.invalid:{port}", "iterations = 12"), prefix=prefix).expect(0)
    assert len(reached) == 12 and min(reached.count("127.0.0.1"), reached.count("127.0.0.2")) >= 4


@pytest.mark.parametrize(("new_users", "resumed"), [(0, [False, True, True]), (100, [False] * 3)])
def test_client_certificates_and_resumed_sessions(load, nginx, serve, new_users, resumed):
    key = nginx.certificate.with_name("key.pem")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(nginx.certificate, key)
    context.load_verify_locations(nginx.certificate)
    context.verify_mode = ssl.CERT_REQUIRED
    sessions = []

    def answer(connection):
        with context.wrap_socket(connection, server_side=True) as secure:
            read_head(secure)
            sessions.append(secure.session_reused)
            secure.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")

    test = scenario(f"https://127.0.0.1:{serve(answer)}", f"iterations = 3\nnew_users_percent = {new_users}")
    files = ["--ca-file", nginx.certificate, "--client-cert", nginx.certificate, "--client-key", "{{env.KEY}}"]
    total = load(test, *files, env={"KEY": str(key)}).expect(0).total
    assert sessions == resumed and all(total[name]["max"] > 0 for name in ("connect_ms", "tls_ms", "first_byte_ms"))


def test_a_request_that_tls_turns_away_reached_no_server(load, nginx, serve):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(nginx.certificate, nginx.certificate.with_name("key.pem"))
    context.verify_mode = ssl.CERT_REQUIRED
    port = serve(lambda connection: context.wrap_socket(connection, server_side=True))
    total = load(scenario(f"https://127.0.0.1:{port}", "iterations = 3"), "--insecure").expect(3).total
    assert (total["requests"], total["failed_connections"]) == (0, 3)


def test_a_proxy_is_asked_for_plain_requests_and_tunnels_the_rest(load, nginx, serve):
    heads = []

    def proxy(connection):
        heads.append(read_head(connection))
        connection.sendall(b"HTTP/1.0 200 OK\r\n\r\n")
        if heads[-1].startswith("CONNECT"):
            with socket.create_connection(("127.0.0.1", int(nginx.tls_url.split(":")[2]))) as server:
                other = {server: connection, connection: server}
                while data := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                    other[ready].sendall(data)

    test = scenario(nginx.url + "/plain?a") + f'[[scenario.request]]\nurl = "{nginx.tls_url}/secure"'
    url = f"http://u:{{{{env.P}}}}@127.0.0.1:{serve(proxy)}"
    load(test, "--proxy", url, "--ca-file", nginx.certificate, env={"P": "p"}).expect(0)
    assert [head.split(" HTTP")[0] for head in heads] == [f"GET {nginx.url}/plain?a", f"CONNECT {nginx.tls_url[8:]}"]
    assert all("Proxy-Authorization: Basic dTpw\r\n" in head for head in heads)
    assert [line[2] for line in nginx.log(1)] == ["/secure"]


@pytest.mark.parametrize(
    ("written", "value"), [("ann:{{env.P}}", "a%41@/"), ("{{env.P}}", "ann:a%41@/"), ("ann:a%2541%40%2F", "")]
)
def test_a_proxy_gets_its_password_as_it_is(load, serve, written, value):
    heads = []

    def proxy(connection):
        heads.append(read_head(connection))
        connection.sendall(b"HTTP/1.0 200 OK\r\n\r\n")

    place = f"127.0.0.1:{serve(proxy)}"
    load(scenario(f"http://{place}/"), "--proxy", f"http://{written}@{place}", env={"P": value}).expect(0)
    assert f"Proxy-Authorization: Basic {base64.b64encode(b'ann:a%41@/').decode()}\r\n" in heads[0]


def test_a_requests_own_proxy_authorization_stays_outside_the_tunnel(load, nginx, serve):
    heads = []
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(nginx.certificate, nginx.certificate.with_name("key.pem"))

    def proxy_and_origin(connection):
        heads.append(read_head(connection))
        connection.sendall(b"HTTP/1.0 200 OK\r\n\r\n")
        with context.wrap_socket(connection, server_side=True) as tunnel:
            heads.append(read_head(tunnel))
            tunnel.sendall(b"HTTP/1.0 200 OK\r\nContent-Length: 0\r\n\r\n")

    place = f"127.0.0.1:{serve(proxy_and_origin)}"
    test = scenario(f"https://{place}/", request='headers = { Proxy-Authorization = "Bearer mine" }')
    load(test, "--proxy", place, "--insecure").expect(0)
    assert ["Proxy-Authorization: Bearer mine" in head for head in heads] == [True, False]


def test_a_password_that_a_proxy_repeats_is_masked(load, serve):
    def proxy(connection):
        read_head(connection)
        connection.sendall(b"HTTP/1.0 407 No\r\n\r\nunknown: ann with open-sesame")

    port = serve(proxy)
    options = ("--proxy", f"http://ann:{{{{env.P}}}}@127.0.0.1:{port}")
    report = str(load(scenario(f"http://127.0.0.1:{port}/"), *options, env={"P": "open-sesame"}).expect(1).report)
    assert "unknown: ann with ***" in report and "open-sesame" not in report


def websocket_echo(received):
    def talk(connection):
        key = read_head(connection).split("Sec-WebSocket-Key: ")[1].split()[0]
        accept = base64.b64encode(hashlib.sha1(f"{key}258EAFA5-E914-47DA-95CA-C5AB0DC85B11".encode()).digest())
        connection.sendall(b"HTTP/1.1 101 OK\r\nSec-WebSocket-Accept: " + accept + b'\r\n\r\n\x81\x0b{"n": "\\""}')
        while head := read_exactly(connection, 2):
            size = head[1] & 127
            size = int.from_bytes(read_exactly(connection, 2), "big") if size == 126 else size
            mask = read_exactly(connection, 4)
            data = bytes(byte ^ mask[at % 4] for at, byte in enumerate(read_exactly(connection, size)))
            received.append((head[0] & 15, data))
            if data == b"bye":
                connection.sendall(b"\x88\x02\x03\xf3")
            elif head[0] == 0x81 and data != b"quiet":
                # A heartbeat, and then the echo in two parts with a ping between them.
                rest = b"\x80\x7e" + struct.pack(">H", size - 1) + data[1:]
                connection.sendall(b"\x81\x01-\x01\x01" + data[:1] + b"\x89\x01p" + rest)

    return talk


def test_a_websocket_sends_waits_checks_and_closes(load, serve):
    received, padding = [], "x" * 200
    opening = f'[[scenario]]\niterations = 1\n[[scenario.step]]\nwebsocket = "ws://127.0.0.1:{serve(websocket_echo(received))}/c"\n'
    check = f"""check = [{{ json = "n", equals = '"{padding}' }}]"""
    steps = f"""step = [
      {{ receive = true, extract = [{{ json = "n", into = "n" }}] }},
      {{ send = "quiet", receive = false }},
      {{ name = "echo", send = ' {{"n": "{{{{n}}}}{padding}"}}', until = {{ json = "n" }}, {check} }},
    ]"""
    result = load(opening + steps).expect(0)
    assert (result.total["requests"], result.series["request", "echo"]["count"]) == (4, 1)
    assert received[:3] == [(1, b"quiet"), (1, f' {{"n": "\\"{padding}"}}'.encode()), (10, b"p")]
    result = load(opening + 'step = [{ receive = true }, { send = "bye" }, { send = "never" }]').expect(1)
    assert result.causes == {"the server closed the WebSocket with code 1011": 1}
    result = load(opening + 'step = [{ receive = true }, { send = "quiet", timeout = "100ms" }]').expect(1)
    assert result.causes == {"timed out after 100ms": 1}


def test_server_sent_events(load, site):
    events = b": hello\r\n\r\ndata: 1\n\nevent: price\ndata: a\ndata: b\n\n"
    head = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
    site.routes["/"] = head + b"".join(b"1\r\n%c\r\n" % byte for byte in events) + b"0\r\n\r\n"
    wanted = '{ receive = true, until = { header = "event", equals = "price" }, check = [{ equals = "a\\nb" }] }'
    test = f'[[scenario]]\niterations = 1\n[[scenario.step]]\nevents = "{site.url}"\nstep = [{wanted}'
    assert load(test + "]").expect(0).total["requests"] == 2
    assert load(test + ", { receive = true }]").expect(1).causes == {"the server ended the stream": 1}
    site.routes["/"] = "a page"
    assert load(test + "]").expect(1).causes == {"status 200, and the server opened no stream": 1}

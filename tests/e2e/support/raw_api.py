"""Speaks to a lab's controller as no `muster` command would, and stands between the two."""

import contextlib
import hashlib
import http.client
import json
import socket
import ssl
import threading


def secret_of(token):
    return token.split(":")[1].split("@")[0]


def digest(content):
    return hashlib.sha256(content).hexdigest()


def varint(number):
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + varint(number >> 7)


def message(*members):
    """Encodes a struct as src/protocol/codec.h does. A list is a repeated member, and None an absent one."""
    encoded = b""
    for number, member in enumerate(members, 1):
        for value in member if isinstance(member, list) else [member]:
            if isinstance(value, int):
                encoded += varint(number << 3) + varint(value)
            elif value is not None:
                data = value.encode() if isinstance(value, str) else value
                encoded += varint(number << 3 | 2) + varint(len(data)) + data
    return encoded


def first_field(data):
    """Its number, its content and what follows it. It must be bytes or a message, with a number below 16."""
    start = next(index for index in range(1, len(data)) if data[index] < 0x80) + 1
    end = start + sum((byte & 0x7F) << 7 * place for place, byte in enumerate(data[1:start]))
    return data[0] >> 3, data[start:end], data[end:]


def pack(content):
    """One small blob, in a zstd frame of one raw block."""
    size = len(content)
    frame = b"\x28\xb5\x2f\xfd\xa0" + size.to_bytes(4, "little") + (size << 3 | 1).to_bytes(3, "little") + content
    return message(message(digest(content), size, 0, frame))


class Api:
    def __init__(self, lab, token):
        self.lab = lab
        self.headers = {"Authorization": f"Bearer {secret_of(token)}"}

    @classmethod
    def of_agent(cls, lab, name):
        return cls(lab, json.loads((lab.muster.folder / f"agent-{name}" / "agent.json").read_text())["credential"])

    def connect(self):
        trust = ssl.create_default_context(cafile=self.lab.data / "authority.pem")
        return http.client.HTTPSConnection(self.lab.address, context=trust, timeout=120)

    def send(self, method, path, body=None, headers=None, connection=None):
        """Returns the connection, with the reply unread."""
        connection = connection or self.connect()
        connection.request(method, f"/api/v1/{path}", body, {**self.headers, **(headers or {})})
        return connection

    def __call__(self, *arguments, **options):
        with contextlib.closing(self.send(*arguments, **options)) as connection:
            reply = connection.getresponse()
            return reply.status, reply.read()

    def health(self):
        with contextlib.closing(self.connect()) as connection:
            connection.request("GET", "/health")
            return connection.getresponse().status

    def fetch(self, path, content):
        return self("POST", f"{path}/fetch", message(digest(content)))

    def submit(self, project, manifest):
        """A plan of no suites. The reply names what the controller lacks."""
        return self("POST", "runs", message(message(project, "title", None, None, None, None, digest(manifest))))


class FlakyRelay:
    """Passes connections on to a controller, and breaks each one once it has carried `most_bytes` one way."""

    def __init__(self, address, most_bytes):
        host, port = address.split(":")
        self.target = (host, int(port))
        self.most_bytes = most_bytes
        self.carried = self.breaks = 0
        self.may_break = threading.Event()
        self.may_break.set()
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self.listener.getsockname()[1]}"
        threading.Thread(target=self.serve, daemon=True).start()

    def serve(self):
        with contextlib.suppress(OSError):
            while True:
                near, _ = self.listener.accept()
                try:
                    far = socket.create_connection(self.target)
                except OSError:
                    near.close()
                    continue
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=self.pump, args=ends, daemon=True).start()

    def pump(self, source, sink):
        carried = 0
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 18):
                carried += len(data)
                self.carried += len(data)
                if carried > self.most_bytes:
                    self.breaks += 1
                    self.may_break.wait()
                    break
                sink.sendall(data)
        for end in (source, sink):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
        source.close()

    def close(self):
        self.may_break.set()
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

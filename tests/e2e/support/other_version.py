"""Stands between a lab's controller and its callers, and makes one side look like another version of Muster."""

import contextlib
import socket
import ssl
import threading


def read_frame(stream):
    """The first byte and the unmasked payload of a WebSocket frame."""
    first, second = stream.read(2)
    size = second & 0x7F
    if size > 125:
        size = int.from_bytes(stream.read(2 if size == 126 else 8), "big")
    mask = stream.read(4) if second & 0x80 else bytes(4)
    return first, bytes(byte ^ mask[index % 4] for index, byte in enumerate(stream.read(size)))


def frame(first, payload, masked):
    size, flag = len(payload), 0x80 if masked else 0
    length = bytes([flag | size]) if size < 126 else bytes([flag | 126]) + size.to_bytes(2, "big")
    return bytes([first]) + length + bytes(4 if masked else 0) + payload


def unchanged(data):
    return data


class OtherVersion:
    """`request` rewrites the head of an agent's request for a link; `up` and `down` rewrite the messages on it."""

    def __init__(self, lab, request=unchanged, up=unchanged, down=unchanged):
        self.lab, self.request, self.up, self.down = lab, request, up, down
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.token = lab.token("agent", "--address", f"127.0.0.1:{self.listener.getsockname()[1]}")
        threading.Thread(target=self.serve, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

    def serve(self):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self.relay, args=self.listener.accept()[:1], daemon=True).start()

    def relay(self, caller):
        identity = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        identity.load_cert_chain(self.lab.data / "authority.pem")
        trust = ssl.create_default_context(cafile=self.lab.data / "authority.pem")
        host, port = self.lab.address.split(":")
        with (
            contextlib.suppress(OSError),
            identity.wrap_socket(caller, server_side=True) as near,
            trust.wrap_socket(socket.create_connection((host, int(port))), server_hostname=host) as far,
        ):
            threading.Thread(target=self.pump, args=(far, near, False), daemon=True).start()
            self.pump(near, far, True)

    def pump(self, source, sink, upwards):
        with contextlib.suppress(OSError, ValueError), source.makefile("rb") as stream:
            head = b"".join(iter(lambda: stream.readline() or b"\r\n", b"\r\n")) + b"\r\n"
            is_link = b"sec-websocket-" in head.lower()
            sink.sendall(self.request(head) if is_link and upwards else head)
            while is_link:
                first, payload = read_frame(stream)
                if first == 0x82:
                    payload = (self.up if upwards else self.down)(payload)
                sink.sendall(frame(first, payload, upwards))
            while data := stream.read1():
                sink.sendall(data)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

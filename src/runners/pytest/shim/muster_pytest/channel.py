"""The private connection to the agent: one message a line, with tabs between its fields."""

from __future__ import annotations

# Names are bound now, and below the socket module, because suites patch both to block the network or to fake a fork.
from _socket import AF_INET, IPPROTO_TCP, SOCK_STREAM, TCP_NODELAY, socket
from os import _exit, getpid
from urllib.parse import unquote

ESCAPES = str.maketrans({"%": "%25", "\t": "%09", "\n": "%0A"})


class Channel:
    def __init__(self, address: str) -> None:
        port, secret = address.split(":")
        self._socket = socket(AF_INET, SOCK_STREAM)
        self._socket.settimeout(None)
        self._socket.connect(("127.0.0.1", int(port)))
        self._socket.setsockopt(IPPROTO_TCP, TCP_NODELAY, 1)
        self._owner = getpid()
        self._unsent: list[str] = []
        self._unread = b""
        self.send(secret)

    def adopt(self) -> None:
        """Takes the connection over after a fork."""
        self._owner = getpid()

    def queue(self, *fields: object) -> None:
        """Adds a message to the next `send`."""
        line = "\t".join(map(str, fields))
        if "%" in line or "\n" in line or line.count("\t") >= len(fields):
            line = "\t".join(str(field).translate(ESCAPES) for field in fields)
        self._unsent.append(line + "\n")

    def send(self, *fields: object) -> None:
        if getpid() != self._owner:
            # A test forked, and its child came back into pytest. It must not speak for the worker.
            _exit(0)
        self.queue(*fields)
        text = "".join(self._unsent)
        self._unsent.clear()
        self._socket.sendall(text.encode("utf-8", "backslashreplace"))

    def receive(self) -> list[str]:
        """The next message. Raises ConnectionError when the agent has gone."""
        while b"\n" not in self._unread:
            received = self._socket.recv(65536)
            if not received:
                raise ConnectionError("Muster closed the connection")
            self._unread += received
        line, _, self._unread = self._unread.partition(b"\n")
        fields = line.decode("utf-8", "surrogateescape").split("\t")
        return [unquote(field, errors="surrogateescape") for field in fields] if b"%" in line else fields

    def fileno(self) -> int:
        return self._socket.fileno()

    def close(self) -> None:
        self._socket.close()

"""Runs a command with loopback ports of its own, as on another machine. One port still leads to this machine's.

Usage: own_network.py PORT COMMAND...
"""

from __future__ import annotations

import ctypes
import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from queue import SimpleQueue
from threading import Thread

CLONE_NEWNET = 0x40000000


def pump(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := source.recv(1 << 20):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)


def relay(listeners: SimpleQueue[socket.socket], address: tuple[str, int]) -> None:
    listener = listeners.get()
    while True:
        inner, _ = listener.accept()
        with suppress(ConnectionError):
            outer = socket.create_connection(address)
            for ends in ((inner, outer), (outer, inner)):
                Thread(target=pump, args=ends, daemon=True).start()


def main() -> int:
    address = ("127.0.0.1", int(sys.argv[1]))
    listeners: SimpleQueue[socket.socket] = SimpleQueue()
    # A network namespace belongs to a thread, so this one stays in the old.
    Thread(target=relay, args=(listeners, address), daemon=True).start()
    if ctypes.CDLL(None, use_errno=True).unshare(CLONE_NEWNET) != 0:
        raise SystemExit(f"cannot make a network namespace: {os.strerror(ctypes.get_errno())}")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    listeners.put(socket.create_server(address))
    process = subprocess.Popen(sys.argv[2:])
    signal.signal(signal.SIGTERM, lambda *_: process.terminate())
    return process.wait()


sys.exit(main())

"""A relay on loopback that delays every byte, as a long link does."""

from __future__ import annotations

import asyncio
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress


async def carry(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, delay_s: float) -> None:
    on_the_way: asyncio.Queue[tuple[float, bytes]] = asyncio.Queue()

    async def take() -> None:
        with suppress(ConnectionError):
            while data := await reader.read(1 << 16):
                on_the_way.put_nowait((time.monotonic() + delay_s, data))
        on_the_way.put_nowait((0, b""))

    taking = asyncio.create_task(take())
    while (parcel := await on_the_way.get())[1]:
        await asyncio.sleep(parcel[0] - time.monotonic())
        writer.write(parcel[1])
    writer.close()
    await taking


@contextmanager
def slow_link(address: str, round_trip_s: float) -> Iterator[str]:
    """Yields the address to dial in place of `address`."""
    host, port = address.split(":")

    async def relay(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        await asyncio.sleep(round_trip_s)  # TCP's own handshake.
        far_reader, far_writer = await asyncio.open_connection(host, int(port))
        await asyncio.gather(carry(reader, far_writer, round_trip_s / 2), carry(far_reader, writer, round_trip_s / 2))

    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(asyncio.start_server(relay, "127.0.0.1", 0))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    try:
        yield f"127.0.0.1:{server.sockets[0].getsockname()[1]}"
    finally:
        loop.call_soon_threadsafe(server.close)

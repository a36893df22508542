"""A controller and agents on loopback."""

from __future__ import annotations

import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

PATIENCE_S = 60
OWN_NETWORK = Path(__file__).with_name("own_network.py")


@contextmanager
def serving(command: list[str], log: Path, environment: dict[str, str], ready: str) -> Iterator[str]:
    """Gives what the program printed after `ready`."""
    with log.open("wb") as output:
        process = subprocess.Popen(command, cwd=log.parent, env=environment, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + PATIENCE_S
        while ready not in (text := log.read_text(errors="replace")):
            if process.poll() is not None or time.monotonic() > deadline:
                raise SystemExit(f"{log.stem} did not start:\n{text}")
            time.sleep(0.05)
        yield text.partition(ready)[2]
    finally:
        process.terminate()
        process.wait()


@contextmanager
def lab(
    muster: str, agents: int, scratch: Path, environment: dict[str, str], hidden: Path | None = None
) -> Iterator[dict[str, str]]:
    """Gives the environment of a user of the lab.

    With `hidden`, the agents see an empty folder in its place, and each has its own ports for the tests' servers.
    """
    script = 'mount -t tmpfs none "$0" && exec "$@"'
    far = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, str(hidden)] if hidden else []
    data = ["--data", str(scratch / "controller")]

    def with_token(role: str) -> dict[str, str]:
        command = [muster, "token", "create", "--role", role, *data]
        token = subprocess.run(command, env=environment, check=True, capture_output=True, text=True).stdout
        return {**environment, "MUSTER_TOKEN": token.strip()}

    with ExitStack() as stack:
        command = [muster, "controller", *data, "--listen", "127.0.0.1:0"]
        address = stack.enter_context(serving(command, scratch / "controller.log", environment, "listening on"))
        if hidden:
            far += [sys.executable, "-I", str(OWN_NETWORK), re.findall(r":(\d+)", address)[0]]
        joining = with_token("agent")
        for name in (f"agent-{number + 1}" for number in range(agents)):
            command = [muster, "agent", "--data", str(scratch / name), "--name", name, "--slots", "1"]
            stack.enter_context(serving([*far, *command], scratch / f"{name}.log", joining, "is connected"))
        yield with_token("admin")

"""A network namespace with nothing but loopback, and Nomad inside one, for the tests and the benchmarks."""

from __future__ import annotations

import json
import os
import subprocess
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
TOOLS = Path(os.environ.get("MUSTER_TOOLS", Path.home() / ".cache" / "muster-tools"))
NOMAD = TOOLS / "nomad" / "bin" / "nomad"


class Namespace:
    """What runs behind `prefix` can reach only what else does. Mounts are private to it too."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.env = {"PATH": os.environ["PATH"] + ":/usr/sbin", "HOME": str(folder)}
        self.servers: dict[str, subprocess.Popen[bytes]] = {}
        is_root = os.geteuid() == 0
        # Name look-ups with AI_ADDRCONFIG, as Slurm's are, find nothing while 127.0.0.1 is the only address.
        script = "ip link set lo up && ip address add 127.0.0.2/8 dev lo && echo ready && exec cat"
        command = ["unshare", "--net", "--mount", *([] if is_root else ["--map-root-user"]), "sh", "-c", script]
        self.holder = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=self.env)
        if not self.holder.stdout or self.holder.stdout.readline() != b"ready\n":
            raise RuntimeError("this account cannot make a network namespace")
        user = "" if is_root else "--user --preserve-credentials"
        enter = f'exec nsenter --target={self.holder.pid} {user} --net --mount env --chdir="$PWD" "$@"'
        self.prefix = ["sh", "-c", enter, "sh"]

    def attempt(self, *command: object, stdin: str = "") -> subprocess.CompletedProcess[str]:
        words = [*self.prefix, *map(str, command)]
        return subprocess.run(
            words, input=stdin, capture_output=True, text=True, env=self.env, cwd=self.folder, timeout=60
        )

    def run(self, *command: object, stdin: str = "") -> str:
        done = self.attempt(*command, stdin=stdin)
        if done.returncode != 0:
            raise RuntimeError(f"{command} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
        return done.stdout

    def serve(self, name: str, *command: object, env: Mapping[str, str] | None = None) -> None:
        """Starts a server in a process namespace of its own, so that all that it starts ends with it."""
        words = [*self.prefix, "unshare", "--pid", "--mount-proc", "--kill-child", *map(str, command)]
        with (self.folder / f"{name}.log").open("wb") as log:
            self.servers[name] = subprocess.Popen(
                words,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env={**self.env, **(env or {})},
                cwd=self.folder,
            )

    def wait_until(self, is_ready: Callable[[], object]) -> None:
        deadline = time.monotonic() + 120
        while not is_ready():
            if time.monotonic() > deadline or any(server.poll() is not None for server in self.servers.values()):
                logs = (f"{name}: {(self.folder / f'{name}.log').read_text()[-2000:]}" for name in self.servers)
                raise RuntimeError("the servers did not get ready\n" + "\n".join(logs))
            time.sleep(0.1)

    def close(self) -> None:
        for process in [*reversed(self.servers.values()), self.holder]:
            process.kill()
            process.wait()


class Nomad:
    """One agent as server and client, with ACLs. `token_file` has only the rights of deploy/'s policy."""

    url = "http://127.0.0.1:4646"

    def __init__(self, space: Namespace) -> None:
        self.space = space
        space.env["NOMAD_ADDR"] = self.url
        # As root, Nomad would make control groups on the machine and leave them there.
        as_a_user = "unshare", "--map-user=1000", "--map-group=1000"
        config = ROOT / "tests" / "fixtures" / "engines" / "nomad.hcl"
        space.serve("nomad", *as_a_user, NOMAD, "agent", "-dev", "-config", config, "-data-dir", space.folder / "nomad")
        space.wait_until(lambda: "node registration complete" in (space.folder / "nomad.log").read_text())
        space.env["NOMAD_TOKEN"] = json.loads(self("acl", "bootstrap", "-json"))["SecretID"]
        self("namespace", "apply", "muster-agents")
        self("acl", "policy", "apply", "muster-pools", ROOT / "deploy" / "nomad" / "pools-policy.hcl")
        self.token_file = space.folder / "nomad-token"
        self.token_file.write_text(
            json.loads(self("acl", "token", "create", "-policy=muster-pools", "-json"))["SecretID"]
        )
        space.env["NOMAD_NAMESPACE"] = "muster-agents"
        space.wait_until(lambda: self.get("nodes")[0]["Status"] == "ready")

    def __call__(self, *arguments: object, stdin: str = "") -> str:
        return self.space.run(NOMAD, *arguments, stdin=stdin)

    def get(self, resource: str) -> Any:
        return json.loads(self("operator", "api", "-X", "GET", f"/v1/{resource}?namespace=muster-agents"))

    def pool_settings(self) -> dict[str, object]:
        access = {"url": self.url, "token_file": str(self.token_file), "namespace": "muster-agents"}
        return {"engine": "nomad", **access, "driver": "raw_exec", "cpus": 0.05, "memory": "64MiB"}


def pool_table(settings: Mapping[str, object]) -> str:
    """For controller.toml. Settings that are None are left out."""
    return "[[pool]]\n" + "".join(
        f"{key} = {json.dumps(value)}\n" for key, value in settings.items() if value is not None
    )

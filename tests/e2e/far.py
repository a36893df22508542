"""Agents as on another machine: they see neither the desk's files nor its variables."""

import os
import subprocess
import sys

from harness import Lab


def plan_of(command, more=""):
    """A plan with one test, which runs a line of shell."""
    return f"{more}\n[[test]]\nname = \"it\"\ncommand = [\"sh\", \"-c\", '''{command}''']\n"


class Desk:
    """A user whose project lies in a git repository, and a lab."""

    def __init__(self, muster):
        self.muster = muster
        self.folder = muster.project
        self.repository = muster.project = self.folder / "shop"
        self.repository.mkdir()
        subprocess.run(["git", "init", "-q", self.repository], check=True)
        self.lab = Lab(muster)
        self.write, self.run = muster.write, self.lab.run

    def add_agent(self, name="far", before="true", prefix=(), **env):
        """`before` is a line of shell that runs first on that machine."""
        home = self.muster.folder / f"home-{name}"
        home.mkdir(exist_ok=True)
        user = [] if os.geteuid() == 0 else ["--map-root-user"]
        script = f'mount -t tmpfs none {self.folder} && {before} && exec "$@"'
        path = f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}"
        own = {"PATH": path, "HOME": home, "MUSTER_TOKEN": self.lab.agent_token, **env}
        agent = self.lab.agents[name] = self.muster.start(
            *("agent", "--data", home / "data", "--name", name, "--slots", 1),
            cwd=self.muster.folder,
            env={name: None for name in self.muster.env if "SAN_OPTIONS" not in name} | own,
            prefix=["unshare", *user, "--mount", "sh", "-c", script, "sh", *prefix],
        )
        agent.wait_for_text("is connected")
        self.lab.wait_for_state(name, "ready")

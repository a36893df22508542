"""Agents as on another machine: they see neither the desk's files nor its variables."""

import os
import subprocess
import sys

from harness import Lab

NOBODY = 65534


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

    def add_agent(self, name="far", before="true", prefix=(), slots=1, **env):
        """`before` is a line of shell that runs first on that machine."""
        home = self.muster.folder / f"home-{name}"
        home.mkdir(exist_ok=True)
        user = [] if os.geteuid() == 0 else ["--map-root-user"]
        script = f'mount -t tmpfs none {self.folder} && {before} && exec "$@"'
        path = f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}"
        own = {"PATH": path, "HOME": home, "MUSTER_TOKEN": self.lab.agent_token, **env}
        agent = self.lab.agents[name] = self.muster.start(
            *("agent", "--data", home / "data", "--name", name, "--slots", slots),
            cwd=self.muster.folder,
            env={name: None for name in self.muster.env if "SAN_OPTIONS" not in name} | own,
            prefix=["unshare", *user, "--mount", "sh", "-c", script, "sh", *prefix],
        )
        agent.wait_for_text("is connected")
        self.lab.wait_for_state(name, "ready")

    def add_unprivileged_agent(self, name="far", **env):
        """It has no capabilities, and may not write where the project would be."""
        user = [f"--map-user={NOBODY}", f"--map-group={NOBODY}"]
        self.add_agent(name, f"touch {self.folder}/neighbour && chmod 555 {self.folder}", ["unshare", *user], **env)

    def add_agent_without_namespaces(self, name="far", before="true"):
        self.add_agent(name, before, ["setpriv", "--bounding-set=-sys_admin", "--inh-caps=-sys_admin"])

"""A minimal Debian system in a folder, with nothing of the build in it."""

import os
import shutil
import subprocess

from harness import TOOLS, need

# How this machine reaches its package mirrors.
NETWORK_FILES = ["/etc/resolv.conf", "/etc/hosts", "/etc/ssl/certs/ca-certificates.crt"]


def mirror():
    command = ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Origin: Debian", "Codename: bookworm"]
    return subprocess.check_output(command, text=True).split()[0]


class CleanRoot:
    def __init__(self, folder):
        need(os.geteuid() == 0 and shutil.which("debootstrap"), "run `sudo scripts/test --packages`")
        pristine = TOOLS / "clean-root"
        if not pristine.exists():
            draft = pristine.with_suffix(".draft")
            shutil.rmtree(draft, ignore_errors=True)
            command = ["unshare", "--mount", "debootstrap", "--variant=minbase", "bookworm", draft, mirror()]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            draft.rename(pristine)
        subprocess.run(["cp", "-a", pristine, folder], check=True)
        self.folder = folder

    def add(self, source, name):
        target = self.folder / name.lstrip("/")
        target.parent.mkdir(parents=True, exist_ok=True)
        subprocess.run(["cp", "-rL", source, target], check=True)

    def run(self, script, online=False):
        """Returns what it printed. Whatever it starts ends with it."""
        for file in NETWORK_FILES if online else []:
            self.add(file, "/etc/host-authorities.crt" if file.endswith(".crt") else file)
        enter = 'mount --rbind /dev "$0/dev" && mount -t proc proc "$0/proc" && exec chroot "$0" bash -euc "$1"'
        isolation = ["--mount", "--pid", "--fork", "--kill-child"]
        if not online:
            isolation.append("--net")
            enter = f"ip link set lo up && {enter}"
        environment = {"PATH": "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "HOME": "/root"}
        environment["NODE_EXTRA_CA_CERTS"] = "/etc/host-authorities.crt"
        command = ["unshare", *isolation, "sh", "-c", enter, self.folder, script]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=3600)
        assert done.returncode == 0, (done.stdout + done.stderr)[-6000:]
        return done.stdout

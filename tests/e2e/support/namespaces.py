import subprocess


class Network:
    """A network namespace, which lasts as long as its holder process."""

    def __init__(self, *unshare):
        command = [*unshare, "--net", "sh", "-c", "ip link set lo up && echo up && exec cat"]
        self.holder = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self.holder.stdout.readline() == b"up\n"
        self.prefix = ["nsenter", f"--target={self.holder.pid}", "--user", "--net", "--preserve-credentials"]

    def ip(self, words):
        subprocess.run([*self.prefix, "ip", *words.split()], check=True)

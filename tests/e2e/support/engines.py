"""Real cluster engines, each in a loopback-only network namespace, and labs that have pools."""

import json
import os
import secrets
import shutil
import sys

import isolation
import pytest
from harness import FIXTURES, PROGRAM, ROOT, TOOLS, Lab, need, wait_until

KUBERNETES = TOOLS / "kubernetes" / "bin"


def need_engines_option(request):
    if not request.config.getoption("--engines"):
        pytest.skip("run scripts/test --engines")


def make_certificate(space, name, *alternative_names, subject=None):
    key = f"-newkey rsa:2048 -nodes -keyout {name}.key"
    names = "subjectAltName=" + ",".join(alternative_names)
    space.run(*f"openssl req -x509 {key} -days 2 -subj /CN={subject or name} -addext {names} -out {name}.crt".split())
    return space.folder / f"{name}.crt", space.folder / f"{name}.key"


class Nomad(isolation.Nomad):
    def __init__(self, space):
        need(isolation.NOMAD.exists(), "scripts/test installs Nomad with micromamba")
        super().__init__(space)

    def jobs(self):
        return {job["ID"] for job in self.get("jobs")}

    def kill(self, job):
        self("alloc", "signal", "-s", "SIGKILL", self.get(f"job/{job}/allocations")[0]["ID"])


class Slurm:
    def __init__(self, space):
        need(os.geteuid() == 0 and shutil.which("sbatch"), "run scripts/test --engines as root")
        self.space, folder = space, space.folder
        space.env["SLURM_CONF"] = str(folder / "slurm.conf")
        (folder / "slurm.conf").write_text((FIXTURES / "engines" / "slurm.conf").read_text().format(folder=folder))
        space.run("mungekey", "--keyfile=munge.key")
        files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
        space.serve("munged", "munged", "--foreground", "--force", f"--socket={folder}/munge", *files)
        space.wait_until((folder / "munge").exists)
        space.serve("slurmctld", "slurmctld", "-D")
        space.serve("slurmd", "slurmd", "-D", "-N", "node")
        space.wait_until(lambda: space.attempt("sinfo", "--noheader", "--format=%T").stdout.strip() == "idle")

    def pool_settings(self):
        return {"engine": "slurm", "sbatch": ["--partition=tests"]}

    def jobs(self):
        return set(self.space.run("squeue", "--noheader", "--format=%j").split())

    def kill(self, job):
        self.space.run("scancel", "--full", "--signal=KILL", f"--name={job}")


class Kubernetes:
    """The API server and its controllers are real, and have deploy/kubernetes.yaml applied. The node is a stand-in."""

    url = "https://127.0.0.1:6443"
    account = "system:serviceaccount:muster:muster-controller"

    def __init__(self, space):
        need(KUBERNETES.exists(), "scripts/test --engines installs Kubernetes with micromamba")
        self.space = space
        self.ca_file, key = make_certificate(space, "apiserver", "IP:127.0.0.1")
        self.client_files = make_certificate(space, "client", "DNS:client", subject=self.account)
        admin = secrets.token_hex(16)
        (space.folder / "tokens.csv").write_text(f"{admin},admin,admin,system:masters\n")
        space.env["KUBECONFIG"] = str(space.folder / "kubeconfig")
        self("config", "set-cluster", "test", f"--server={self.url}", f"--certificate-authority={self.ca_file}")
        self("config", "set-credentials", "admin", f"--token={admin}")
        self("config", "set-context", "test", "--cluster=test", "--user=admin", "--namespace=muster-agents")
        self("config", "use-context", "test")

        space.serve("etcd", KUBERNETES / "etcd", "--data-dir=etcd")
        options = f"""--etcd-servers=http://127.0.0.1:2379 --bind-address=127.0.0.1 --advertise-address=127.0.0.1
            --endpoint-reconciler-type=none --service-cluster-ip-range=10.0.0.0/24 --cert-dir=.
            --tls-cert-file={self.ca_file} --tls-private-key-file={key} --token-auth-file=tokens.csv
            --authorization-mode=RBAC --service-account-issuer={self.url} --service-account-key-file={key}
            --service-account-signing-key-file={key} --client-ca-file=client.crt"""
        space.serve("apiserver", KUBERNETES / "kube-apiserver", *options.split())
        space.wait_until(lambda: space.attempt(KUBERNETES / "kubectl", "get", "--raw=/readyz").returncode == 0)
        options = f"""--kubeconfig={space.env["KUBECONFIG"]} --leader-elect=false --secure-port=0
            --controllers=job,garbagecollector,serviceaccount,statefulset,resourcequota"""
        space.serve("controllers", KUBERNETES / "kube-controller-manager", *options.split())

        self("apply", "--validate=strict", "--warnings-as-errors", "-f", ROOT / "deploy" / "kubernetes.yaml")
        space.wait_until(lambda: self.get("serviceaccounts"))
        self.token_file = space.folder / "token"
        self.token_file.write_text(self("create", "token", "muster-controller", "--namespace=muster"))
        node = FIXTURES / "engines" / "kubelet.py"
        path = {"PATH": f"{PROGRAM.parent}:{space.env['PATH']}"}
        space.serve("node", sys.executable, node, self.url, self.ca_file, admin, "muster-agents", env=path)

    def __call__(self, *arguments, stdin=""):
        return self.space.run(KUBERNETES / "kubectl", *arguments, stdin=stdin)

    def get(self, kinds, *options):
        return json.loads(self("get", kinds, "--output=json", *options))["items"]

    def pool_settings(self):
        access = {"url": self.url, "token_file": str(self.token_file), "ca_file": str(self.ca_file)}
        return {"engine": "kubernetes", **access, "namespace": "muster-agents", "image": "muster:latest"}

    def jobs(self):
        """With whatever else is left of them."""
        left = self.get("jobs,secrets,pods")
        return {item["metadata"].get("labels", {}).get("job-name", item["metadata"]["name"]) for item in left}

    def kill(self, job):
        self("delete", "pod", f"--selector=job-name={job}", "--force")


def started(kind, tmp_path_factory):
    """The body of a fixture."""
    space = isolation.Namespace(tmp_path_factory.mktemp(kind.__name__))
    try:
        yield kind(space)
    finally:
        space.close()


class PoolLab(Lab):
    """A lab whose pools each have the engine's settings and then their own. With no engine they are external."""

    def __init__(self, muster, engine, *pools, database=None):
        self.engine, self.data = engine, muster.folder / "controller"
        if engine:
            muster.prefix = engine.space.prefix
            muster.env.update({name: value for name, value in engine.space.env.items() if name == "SLURM_CONF"})
        self.data.mkdir(exist_ok=True)
        if pools:
            self.configure(*pools)
        super().__init__(muster, database)

    def configure(self, *pools):
        usual = {"name": "cloud", "engine": "external", "max": 3, "idle": "300ms", "finish_within": "100ms"}
        if self.engine:
            usual |= {"command": [str(PROGRAM), "agent"], **self.engine.pool_settings()}
        (self.data / "controller.toml").write_text("".join(isolation.pool_table(usual | pool) for pool in pools))

    def pool(self):
        return json.loads(self.muster("pools", "--json").expect(0).out)[0]

    def jobs(self):
        mark = self.agent_token.rsplit("/", 1)[1][:8]
        return {job for job in self.engine.jobs() if job.startswith(f"muster-{mark}-")}

    def job_of(self, agent):
        return next(job for job in self.jobs() if job.endswith(agent))

    def wait_until_empty(self):
        wait_until(lambda: not any("pool" in agent["attributes"] for agent in self.list_agents().values()))
        wait_until(lambda: not self.engine or not self.jobs())
        # The counts are those of the pool's last pass, which may be the one that stopped the job.
        wait_until(lambda: [self.pool()[count] for count in ("desired", "starting", "agents")] == [0, 0, 0])

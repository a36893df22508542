"""The files of deploy/, as far as they can run without a container engine. test_engines.py has Kubernetes'."""

import json
import random
import shutil
import signal

import pytest
from engines import KUBERNETES, Nomad, make_certificate, need_engines_option
from harness import ROOT, Lab, need, wait_until
from isolation import Namespace
from scripted import numbered
from test_api import secret_of

DEPLOY = ROOT / "deploy"
NAME = "muster.example.com"


@pytest.fixture
def space(muster):
    made = Namespace(muster.folder / "space")
    muster.prefix = made.prefix
    yield made
    muster.close()
    made.close()


class ProxiedLab(Lab):
    """Set up as docs/administration/operating.md says. Only the folder /etc/muster is another."""

    def __init__(self, muster, space):
        need(shutil.which("nginx", path=space.env["PATH"]), "install nginx-light")
        folder = space.folder
        (folder / "hosts").write_text(f"127.0.0.1 localhost {NAME}\n")
        space.run("mount", "--bind", "hosts", "/etc/hosts")
        (muster.folder / "controller").mkdir()
        (muster.folder / "controller" / "controller.toml").write_text(f'[proxy]\naddress = "{NAME}"\n')
        super().__init__(muster)
        self.certificate, _ = make_certificate(space, "proxy", f"DNS:{NAME}")
        muster.env["SSL_CERT_FILE"] = str(self.certificate)
        space.run("openssl", "x509", "-in", self.data / "authority.pem", "-out", "authority.crt")
        (folder / "muster.conf").write_text((DEPLOY / "nginx.conf").read_text().replace("/etc/muster", str(folder)))
        temporary = "".join(f"{kind}_temp_path .;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        http = f"http {{ {temporary} access_log access.log; include muster.conf; }}"
        (folder / "nginx.conf").write_text(f"daemon off; master_process off; user root; pid pid; events {{}} {http}")
        space.serve("nginx", "nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr")
        space.wait_until((folder / "pid").exists)

    def start_controller(self):
        options = "--data", self.data, "--listen", "127.0.0.1:6901", "--advertise", "localhost"
        self.controller = self.muster.start("controller", *options)
        self.controller.wait_for_text("listening on")


def test_a_run_goes_through_nginx_even_across_a_restart(muster, scripted, space):
    lab = ProxiedLab(muster, space)
    lab.add_agents(2)
    large = muster.project / "large.bin"
    large.write_bytes(random.Random(1).randbytes(20 << 20))
    run = lab.start_run(*scripted(numbered(4, "wait go;artifact a.txt")), "--files", large)
    wait_until(lambda: len(scripted.events("start")) == 2)
    lab.controller.stop(signal.SIGKILL)
    wait_until(lambda: '" 502 ' in (space.folder / "access.log").read_text())
    lab.start_controller()
    scripted.release("go")
    assert run.finish().expect(0).count("passed") == 4
    assert set(scripted.starts().values()) == {1}
    assert len(list(muster.project.glob("muster-results/**/a.txt"))) == 4
    assert all(f"connected to {NAME}:443" in agent.text for agent in lab.agents.values())


def test_the_proxy_must_be_trusted_and_direct_tokens_still_work(muster, space):
    lab = ProxiedLab(muster, space)
    muster("doctor").expect(0)
    distrustful = {"SSL_CERT_FILE": make_certificate(space, "other", f"DNS:{NAME}")[0]}
    assert "is not trusted: self-signed certificate" in muster("agents", env=distrustful).expect(3).err
    assert "does not trust the proxy's" in muster("doctor", env=distrustful).expect(2).out
    by_number = muster.env["MUSTER_TOKEN"].replace(NAME, "127.0.0.1")
    assert "is not trusted: IP address mismatch" in muster("agents", env={"MUSTER_TOKEN": by_number}).expect(3).err
    assert (space.folder / "access.log").read_text().count("/agents") == 0

    direct = lab.token("viewer", "--address", "127.0.0.1:6901")
    muster("agents", env={**distrustful, "MUSTER_TOKEN": direct}).expect(0)


def test_a_browser_can_sign_in_through_the_proxy(muster, space):
    lab = ProxiedLab(muster, space)

    def status_of(path, *headers, method="GET"):
        options = "-sS", "--cacert", lab.certificate, "-b", "jar", "-c", "jar", "-o", "/dev/null", "-w", "%{http_code}"
        return space.run(
            "curl", *options, "-X", method, *(f"-H{header}" for header in headers), f"https://{NAME}{path}"
        )

    assert status_of("/") == "401"
    bearer = "Authorization: Bearer " + secret_of(lab.token("viewer"))
    assert status_of("/session", bearer, f"Origin: https://{NAME}", method="POST") == "200"
    assert status_of("/") == status_of("/api/v1/agents", f"Origin: https://{NAME}") == "200"
    assert status_of("/api/v1/agents", "Origin: https://other.example.com") == "403"


@pytest.mark.slow
def test_nomad_accepts_the_controllers_job_and_the_controller_its_settings(muster, space):
    nomad = Nomad(space)
    job = "-var=image=muster", "-var=address=localhost", f"-var=nomad_url={nomad.url}"
    del space.env["NOMAD_NAMESPACE"]
    nomad("job", "run", "-detach", *job, DEPLOY / "nomad" / "controller.nomad.hcl")
    policy = "muster-pools", DEPLOY / "nomad" / "pools-policy.hcl"
    nomad("acl", "policy", "apply", "-namespace=default", "-job=muster", *policy)
    task = json.loads(nomad("job", "inspect", "muster"))["Job"]["TaskGroups"][0]["Tasks"][0]
    settings = task["Templates"][0]["EmbeddedTmpl"].replace("/secrets/nomad_token", str(nomad.token_file))
    (muster.folder / "controller").mkdir()
    (muster.folder / "controller" / "controller.toml").write_text(settings + "min = 1\n")
    Lab(muster)
    wait_until(lambda: "missing drivers" in muster("pools").expect(0).out)


def test_compose_accepts_its_file(request, space):
    need_engines_option(request)
    space.env["MUSTER_HOST"] = "lab"
    config = space.run(KUBERNETES / "docker-compose", "--file", DEPLOY / "compose.yaml", "config", "--format=json")
    assert json.loads(config)["services"]["controller"]["command"][-2:] == ["--advertise", "lab:6901"]

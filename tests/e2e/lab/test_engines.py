"""Pools on real engines: what must hold on each, and then what is peculiar to one."""

import contextlib
import json
import signal

import psutil
import pytest
import yaml
from engines import KUBERNETES, Kubernetes, Nomad, PoolLab, Slurm, need_engines_option, started
from harness import ROOT, wait_until
from scripted import numbered


@pytest.fixture(scope="module")
def nomad(tmp_path_factory):
    yield from started(Nomad, tmp_path_factory)


@pytest.fixture(scope="module")
def slurm(request, tmp_path_factory):
    need_engines_option(request)
    yield from started(Slurm, tmp_path_factory)


@pytest.fixture(scope="module")
def kubernetes(request, tmp_path_factory):
    need_engines_option(request)
    yield from started(Kubernetes, tmp_path_factory)


@pytest.fixture(params=["nomad", "slurm", "kubernetes"])
def engine(request):
    return request.getfixturevalue(request.param)


def wait_for_agents_at_work(scripted, count):
    wait_until(lambda: len({event.agent for event in scripted.events("start")}) >= count)
    return sorted({event.agent for event in scripted.events("start")})


def test_a_run_scales_a_pool_up_from_zero_and_back(muster, scripted, engine):
    muster.env["CONTROLLER_SECRET"] = "hush"
    lab = PoolLab(muster, engine, {"slots": 2, "attributes": ["gpu=a100"]})
    assert not lab.jobs() and not lab.list_agents()
    steps = "wait go;fail_if MUSTER_TOKEN;fail_if CONTROLLER_SECRET"
    run = lab.start_run(*scripted(numbered(12, steps)), "--require", "gpu", "--require", "agent-type=cloud")
    names = wait_for_agents_at_work(scripted, 3)

    wait_until(lambda: lab.pool()["agents"] == 3)
    assert len(lab.jobs()) == 3
    agents = lab.list_agents()
    assert sorted(agents) == names
    assert all(agent["slots"] == 2 and agent["attributes"]["pool"] == ["cloud"] for agent in agents.values())
    servers = [psutil.Process(server.pid) for server in engine.space.servers.values()]
    lines = []
    for child in (child for server in servers for child in server.children(recursive=True)):
        with contextlib.suppress(psutil.NoSuchProcess):
            lines.append(" ".join(child.cmdline()))
    assert any("agent --pool cloud" in line for line in lines)
    assert not any(lab.address in line for line in lines), "a token is on a command line"

    scripted.release("go")
    result = run.finish().expect(0)
    assert result.count("passed") == 12 and "no available agent" not in result.text
    lab.wait_until_empty()
    assert lab.pool()["state"] == "ok"


@pytest.mark.slow
def test_a_killed_allocation_is_replaced(muster, scripted, engine):
    lab = PoolLab(muster, engine, {"max": 2})
    run = lab.start_run(*scripted(numbered(4, "wait go")))
    victim, _ = wait_for_agents_at_work(scripted, 2)
    engine.kill(lab.job_of(victim))
    wait_for_agents_at_work(scripted, 3)
    scripted.release("go")
    result = run.finish().expect(0)
    assert result.count("passed") == 4 and victim not in {test["agent"] for test in result.tests.values()}
    lab.wait_until_empty()


@pytest.mark.slow
def test_a_restarted_controller_finds_its_agents_again(muster, scripted, engine):
    lab = PoolLab(muster, engine, {"max": 2})
    run = lab.start_run(*scripted(numbered(4, "wait go")))
    names = wait_for_agents_at_work(scripted, 2)
    jobs = lab.jobs()
    lab.controller.stop(signal.SIGKILL)
    lab.start_controller()
    wait_until(lambda: lab.pool()["agents"] == 2)
    assert lab.jobs() == jobs and "asked" not in lab.controller.text
    scripted.release("go")
    assert {test["agent"] for test in run.finish().expect(0).tests.values()} == set(names)
    assert set(scripted.starts().values()) == {1}
    lab.wait_until_empty()


@pytest.mark.slow
def test_orphans_are_removed_and_other_jobs_are_not(muster, engine):
    stuck = {"min": 1, "command": ["/bin/sh", "-c", "exec sleep 100"]}
    lab = PoolLab(muster, engine, stuck, {"name": "cloud-2", **stuck})
    wait_until(lambda: len(lab.jobs()) == 2)
    other = {job for job in lab.jobs() if "-cloud-2-" in job}
    for pool, left in [({}, other), ({"name": "cloud-2"}, set())]:
        lab.controller.stop(signal.SIGKILL)
        lab.configure(pool)
        lab.start_controller()
        wait_until(lambda left=left: lab.jobs() == left)


@pytest.mark.slow
def test_a_run_gives_up_on_a_pool_whose_agents_keep_failing_and_says_why(muster, scripted, engine):
    lab = PoolLab(muster, engine, {"command": ["/bin/sh", "-c", "echo 'error: no licence' >&2; exit 7"]})
    result = lab.run(*scripted(numbered(2))).expect(3)
    reason = {
        Nomad: "Terminated: Exit Code: 7 (error: no licence)",
        Slurm: "its job is FAILED: NonZeroExitCode, exit code 7",
        Kubernetes: "exit code 7, Error: error: no licence",
    }[type(engine)]
    assert f"cannot start agents: {reason}" in result.text
    assert f"cloud: {reason}" in muster("pools").expect(0).out
    assert lab.pool()["state"] == "failing" and lab.controller.text.count("asked") == 5
    lab.wait_until_empty()


@pytest.mark.slow
def test_a_job_that_the_engine_holds_back_is_explained_and_given_up(muster, scripted, engine):
    settings, reason = {
        Nomad: ({"memory": "900GiB"}, "Nomad cannot place it: memory exhausted"),
        Slurm: ({"sbatch": ["--partition=closed"]}, "its job is PENDING: PartitionDown"),
        Kubernetes: ({"template": "job.json"}, "violates PodSecurity"),
    }[type(engine)]
    (muster.folder / "controller").mkdir()
    as_root = {"spec": {"template": {"spec": {"containers": [{"name": "agent"}]}}}}
    (muster.folder / "controller" / "job.json").write_text(json.dumps(as_root))
    lab = PoolLab(muster, engine, {**settings, "start_timeout": "5s"})
    result = lab.run(*scripted(numbered(2))).expect(3)
    assert "no agent joined within 5" in result.text and reason in result.text
    lab.wait_until_empty()


@pytest.mark.slow
def test_a_standby_takes_the_pool_over_and_the_thawed_leader_leaves_it_alone(muster, scripted, nomad, database):
    lab = PoolLab(muster, nomad, {"max": 1}, database=database)
    environment = {"MUSTER_DATABASE": database.url}
    standby = muster.start("controller", "--data", lab.data, "--listen", "127.0.0.1:0", env=environment)
    standby.wait_for_text("as a standby")
    muster.env["MUSTER_TOKEN"] = lab.token("admin")
    run = lab.start_run(*scripted(numbered(2, "wait go")))
    (first,) = wait_for_agents_at_work(scripted, 1)
    assert "asked" not in standby.text

    lab.controller.process.send_signal(signal.SIGSTOP)
    standby.wait_for_text(f"{first} connected")
    nomad.kill(lab.job_of(first))
    wait_for_agents_at_work(scripted, 2)
    lab.controller.process.send_signal(signal.SIGCONT)
    lab.controller.wait_for_text("as a standby")
    scripted.release("go")
    assert run.finish().expect(0).count("passed") == 2
    assert lab.controller.text.count("asked") == standby.text.count("asked") == 1
    lab.wait_until_empty()


def test_a_token_enrols_one_agent_once(muster, nomad):
    lab = PoolLab(muster, nomad, {"min": 1})
    wait_until(lambda: lab.pool()["agents"] == 1)
    (job,) = lab.jobs()
    token = nomad.get(f"job/{job}")["TaskGroups"][0]["Tasks"][0]["Env"]["MUSTER_TOKEN"]
    assert "does not know the token" in muster("agent", "--pool", "cloud", env={"MUSTER_TOKEN": token}).expect(2).err
    assert token.split(":")[1].split("@")[0] not in lab.controller.text
    refused = muster("agent", "--pool", "cloud", env={"MUSTER_TOKEN": lab.agent_token}).expect(2)
    assert "starts the agents of the pool cloud itself" in refused.err

    # Restarting a single-use agent replaces it.
    muster("agents", "restart", *lab.list_agents()).expect(0)
    wait_until(lambda: (jobs := lab.jobs()) and job not in jobs)


def test_a_nomad_template_is_filled_in(muster, scripted, nomad):
    job = 'job "x" {\n group "g" {\n task "t" {\n driver = "raw_exec"\n config {}\n env { FROM = "template" }\n}\n}\n}'
    template = muster.write("job.json", nomad("job", "run", "-output", "-", stdin=job))
    lab = PoolLab(muster, nomad, {"template": str(template), "driver": None})
    assert "FROM=template" in lab.run(*scripted({"S.T": "show FROM;fail"})).expect(1).text
    lab.wait_until_empty()


def test_an_engine_that_refuses_the_controller_is_shown_until_that_is_put_right(muster, scripted, nomad):
    token_file = muster.write("token", "00000000-0000-0000-0000-000000000000")
    lab = PoolLab(muster, nomad, {"token_file": str(token_file)})
    run = lab.start_run(*scripted(numbered(1)), "--wait", "2m")
    run.wait_for_text("the pool cloud could not start an agent: 127.0.0.1:4646 answered 403")
    token_file.write_text(nomad.token_file.read_text())
    run.finish().expect(0)
    # Why a slow job has yet to start is shown until the pass after its agent joins, which the run may not outlast.
    wait_until(lambda: (lab.pool()["state"], lab.pool()["reason"]) == ("ok", ""))
    lab.wait_until_empty()


def test_what_sbatch_refuses_is_shown(muster, slurm):
    lab = PoolLab(muster, slurm, {"min": 1, "sbatch": ["--partition=nowhere"]})
    assert "invalid partition specified: nowhere" in wait_until(lambda: lab.pool()["reason"])


def test_a_client_certificate_can_stand_in_for_a_token(muster, scripted, kubernetes):
    certificate, key = map(str, kubernetes.client_files)
    lab = PoolLab(muster, kubernetes, {"token_file": None, "cert_file": certificate, "key_file": key})
    lab.run(*scripted(numbered(1))).expect(0)
    lab.wait_until_empty()


def test_the_kubernetes_manifests_grant_only_what_pools_use(kubernetes):
    def may(verb, resource, namespace):
        question = "auth", "can-i", verb, resource, f"--namespace={namespace}", f"--as={kubernetes.account}"
        return kubernetes.space.attempt(KUBERNETES / "kubectl", *question).stdout.strip() == "yes"

    assert may("create", "jobs", "muster-agents")
    for verb, resource in [("get", "secrets"), ("list", "secrets"), ("create", "pods"), ("patch", "jobs")]:
        assert not may(verb, resource, "muster-agents")
    assert not may("create", "jobs", "muster") and not may("create", "jobs", "default")
    # The controller's own pod has passed the namespace's security standard.
    wait_until(lambda: kubernetes.get("pods", "--namespace=muster"))


def test_a_controller_inside_kubernetes_needs_only_the_manifests_settings(muster, scripted, kubernetes):
    manifests = yaml.safe_load_all((ROOT / "deploy" / "kubernetes.yaml").read_text())
    (settings,) = [item["data"]["controller.toml"] for item in manifests if item["kind"] == "ConfigMap"]
    (muster.folder / "controller").mkdir()
    (muster.folder / "controller" / "controller.toml").write_text(settings + 'idle = "300ms"\n')
    # What a kubelet gives each pod, here on the namespace's own mounts.
    account = "/run/secrets/kubernetes.io/serviceaccount"
    kubernetes.space.run("mount", "-t", "tmpfs", "none", "/run")
    kubernetes.space.run("install", "-D", kubernetes.token_file, f"{account}/token")
    kubernetes.space.run("install", "-D", kubernetes.ca_file, f"{account}/ca.crt")
    muster.env |= {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": "6443"}

    lab = PoolLab(muster, kubernetes)
    run = lab.start_run(*scripted(numbered(1, "wait go")), "--require", "os=linux")
    wait_for_agents_at_work(scripted, 1)
    (pod,) = kubernetes.get("pods")
    assert lab.address not in json.dumps(pod) and "volumes" not in pod["spec"]
    assert pod["spec"]["containers"][0]["resources"]["limits"] == {"memory": "2Gi"}
    scripted.release("go")
    run.finish().expect(0)
    lab.wait_until_empty()

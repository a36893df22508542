"""The load engine on one core, beside wrk and k6, against servers on loopback."""

from __future__ import annotations

import ctypes
import json
import os
import re
import resource
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from harness import MUSTER, Command, Figure, environment, medians

K6 = Path(os.environ.get("MUSTER_TOOLS", Path.home() / ".cache" / "muster-tools")) / "k6" / "bin" / "k6"
ECHO_SERVER = Path(__file__).with_name("tools") / "websocket_echo.js"
CONNECTIONS = 64
SECONDS = 3
PR_SET_CHILD_SUBREAPER = 36

SCRIPTED = """
[[scenario.request]]
url = "URL/token"
extract = [{ json = "token", into = "token" }]
[[scenario.request]]
url = "URL/echo"
headers = { X-Token = "{{token}}" }
json = '{"token":"{{token}}"}'
check = [{ contains = "{{token}}" }]
"""

SCRIPTED_FOR_K6 = """
import http from "k6/http";
import { check } from "k6";
export default function () {
  const token = http.get("URL/token").json("token");
  const headers = { "X-Token": token, "Content-Type": "application/json" };
  check(http.post("URL/echo", `{"token":"${token}"}`, { headers }), { echoed: (r) => r.body.includes(token) });
}
"""

WEBSOCKET = """
[[scenario.step]]
websocket = "URL"
[[scenario.step.step]]
repeat = 1000
step = [{ send = "hello", check = [{ equals = "hello" }] }]
"""

WEBSOCKET_FOR_K6 = """
import ws from "k6/ws";
import { check } from "k6";
export default function () {
  ws.connect("URL", (socket) => {
    let left = 1000;
    socket.on("open", () => socket.send("hello"));
    socket.on("message", (message) => {
      check(message, { echoed: (text) => text === "hello" });
      if (--left > 0) socket.send("hello");
      else socket.close();
    });
  });
}
"""


@contextmanager
def websocket_echo() -> Iterator[str]:
    """Yields its address. Like nginx, it has the last core."""
    command = ["taskset", "-c", str(max(os.sched_getaffinity(0))), "node", str(ECHO_SERVER)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            yield f"ws://127.0.0.1:{int(server.stdout.readline())}/"
        finally:
            server.kill()


@contextmanager
def nginx(folder: Path) -> Iterator[tuple[str, str]]:
    """Yields its plain and its TLS address. It has the last core, and the generators the first."""
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        plain, tls = first.getsockname()[1], second.getsockname()[1]
    certificate = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=bench"
    names = "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
    subprocess.run(f"{certificate} {names}".split(), cwd=folder, check=True, capture_output=True)
    temporary = "".join(f"{kind}_temp_path .;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (folder / "pid").unlink(missing_ok=True)
    (folder / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid pid; events {{ worker_connections 12000; }}
        http {{
          {temporary} access_log off; keepalive_requests 100000000;
          server {{
            listen 127.0.0.1:{plain} backlog=4096; listen 127.0.0.1:{tls} ssl;
            ssl_certificate cert.pem; ssl_certificate_key key.pem;
            location / {{ return 200 "ok\\n"; }}
            location /token {{ return 200 '{{"user":"ann","token":"t$connection_requests"}}'; }}
            location /echo {{ return 200 '{{"echo":"$http_x_token"}}'; }}
          }}
        }}""")
    program = shutil.which("nginx", path=os.environ["PATH"] + ":/usr/sbin") or "nginx"
    core = str(max(os.sched_getaffinity(0)))
    server = subprocess.Popen(["taskset", "-c", core, program, "-p", str(folder), "-c", "nginx.conf", "-e", "log"])
    try:
        while not (folder / "pid").exists() and server.poll() is None:
            time.sleep(0.01)
        yield f"http://127.0.0.1:{plain}", f"https://127.0.0.1:{tls}"
    finally:
        server.kill()
        server.wait()


def children_of(process: str) -> list[str]:
    return [child for file in Path("/proc", process, "task").glob("*/children") for child in file.read_text().split()]


def on_one_core(command: Command, folder: Path) -> tuple[str, float]:
    """What a command printed, and the processor seconds of it and all its descendants."""
    words = ["taskset", "-c", str(min(os.sched_getaffinity(0))), *map(str, command)]
    # The time of a descendant counts only once it is waited for, so those that outlive the command are adopted.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    others = set(children_of("self"))
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output = subprocess.check_output(words, cwd=folder, env=environment(folder / "home"), text=True)
    for adopted in set(children_of("self")) - others:
        os.waitpid(int(adopted), 0)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return output, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def muster_command(folder: Path, settings: str, requests: str) -> list[str]:
    (folder / "load.toml").write_text(f"[[scenario]]\n{settings}\n{requests}")
    options = ["-j", "1", "--threshold", "errors <= 0", "--report", "report.json"]
    if "https:" in requests:
        options += ["--ca-file", "cert.pem"]
    return [str(MUSTER), "load", "load.toml", *options]


def get(url: str) -> str:
    return f'[[scenario.request]]\nurl = "{url}/"'


def muster_rate(folder: Path, requests: str) -> float:
    _, cpu_s = on_one_core(muster_command(folder, f'users = {CONNECTIONS}\nduration = "{SECONDS}s"', requests), folder)
    report = json.loads((folder / "report.json").read_text())
    if cpu_s < report["agents"][0]["busy_s"] / 10:
        raise RuntimeError("the worker's processor time was not counted")
    return float(report["total"]["requests"]) / cpu_s


def wrk_rate(folder: Path, url: str) -> float:
    output, cpu_s = on_one_core(["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{SECONDS}s", url + "/"], folder)
    return int(re.findall(r"(\d+) requests in", output)[0]) / cpu_s


def k6_rate(folder: Path, script: str, counter: str = "http_reqs") -> float:
    (folder / "k6.js").write_text(script)
    options = ["--no-usage-report", "-q", "--address", "127.0.0.1:0", "--summary-export", "k6.json"]
    _, cpu_s = on_one_core([K6, "run", *options, "-u", CONNECTIONS, "-d", f"{SECONDS}s", "k6.js"], folder)
    metrics = json.loads((folder / "k6.json").read_text())["metrics"]
    if metrics["checks"]["fails"]:
        raise RuntimeError("k6's checks failed")
    return float(metrics[counter]["count"]) / cpu_s


def rate_figure(name: str, ours: float, peer: str, theirs: float, target: float) -> Figure:
    return Figure(
        f"Load, {name} a CPU-second",
        f"{ours:,.0f}",
        f"{peer} {theirs:,.0f}",
        f"{ours / theirs:.2f}",
        f"at least {target}",
        ours / theirs >= target,
    )


def bench_requests(folder: Path) -> Iterator[Figure]:
    with nginx(folder) as (plain, tls):
        k6_flow = partial(k6_rate, folder, SCRIPTED_FOR_K6.replace("URL", plain))
        for name, requests, peer, peer_rate, target in [
            ("plain GET", get(plain), "wrk", partial(wrk_rate, folder, plain), 0.9),
            ("GET over TLS", get(tls), "wrk", partial(wrk_rate, folder, tls), 0.7),
            ("scripted flow", SCRIPTED.replace("URL", plain), "k6", k6_flow, 10),
        ]:
            ours, theirs = medians(partial(muster_rate, folder, requests), peer_rate)
            yield rate_figure(f"{name}: requests", ours, peer, theirs, target)


def bench_websockets(folder: Path) -> Iterator[Figure]:
    with websocket_echo() as echo:
        ours, theirs = medians(
            partial(muster_rate, folder, WEBSOCKET.replace("URL", echo)),
            partial(k6_rate, folder, WEBSOCKET_FOR_K6.replace("URL", echo), "ws_msgs_received"),
            rounds=9,  # k6's rate varies twofold from one round to the next.
        )
        yield rate_figure("WebSocket: messages", ours, "k6", theirs, 5)


def peak_kib(folder: Path, settings: str, requests: str) -> int:
    """The sum of the peak resident memory of the command and of each of its descendants."""
    command = muster_command(folder, settings, requests)
    process = subprocess.Popen(command, cwd=folder, env=environment(folder / "home"), stdout=subprocess.DEVNULL)
    peaks: dict[str, int] = {}
    while process.poll() is None:
        family = [str(process.pid)]
        try:
            for member in family:
                family += children_of(member)
                for peak in re.findall(r"VmHWM:\s+(\d+)", Path("/proc", member, "status").read_text()):
                    peaks[member] = int(peak)
        except OSError:
            continue
        time.sleep(0.1)
    if process.returncode != 0:
        raise RuntimeError(f"muster load exited with {process.returncode}")
    return sum(peaks.values())


def bench_memory(folder: Path) -> Iterator[Figure]:
    with nginx(folder) as (plain, _):
        settings = 'ramp_up = "1s"\npause = "1s"\nduration = "3s"\nusers = '
        one, many = (peak_kib(folder, settings + users, get(plain)) for users in ("1", "10000"))
        each = (many - one) / 10_000
        beside = f"{one / 1024:.0f} MiB at one user, {many / 1024:.0f} MiB in all"
        yield Figure("Load, 10,000 users: memory for each", f"{each:.1f} KiB", beside, "", "at most 8 KiB", each <= 8)
        distinct = get(plain + "/item/{{$guid}}")
        short, long = (
            peak_kib(folder, f"users = 64\niterations = {count}", distinct) for count in (200_000, 2_000_000)
        )
        yield Figure(
            "Load, 2,000,000 distinct URLs: memory",
            f"{long / 1024:.1f} MiB",
            f"200,000: {short / 1024:.1f} MiB",
            f"{long / short:.2f}",
            "at most 1.05",
            long / short <= 1.05,
        )

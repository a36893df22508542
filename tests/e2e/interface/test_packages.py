"""The packages and a fresh clone, each on a system that has nothing else."""

import json
import subprocess

import pytest
from clean_root import CleanRoot
from harness import ROOT, compile_cpp

MAIN_JOB = """
cd /home/shop
muster --version
muster run --report /local.json
muster controller --data /srv/muster --listen 127.0.0.1:6901 >/controller.log 2>&1 &
until grep -qs "listening on" /controller.log; do kill -0 $!; sleep 0.05; done
muster agent --data /srv/agent --name clean --join "$(muster token create --role agent --data /srv/muster)" &
muster login "$(muster token create --role user --data /srv/muster)"
muster run --remote --wait 1m --report /remote.json
"""


@pytest.fixture
def root(tmp_path, request):
    if not request.config.getoption("--packages"):
        pytest.skip("run `sudo scripts/test --packages`")
    return CleanRoot(tmp_path / "root")


def build(kind):
    return ROOT / subprocess.check_output([ROOT / "scripts" / "package", kind], text=True).split()[-1]


def check_main_job(root, installing):
    root.add(ROOT / "examples" / "shop", "/home/shop")
    shop = root.folder / "home" / "shop"
    compile_cpp(shop / "shop_test.cpp", shop / "build" / "shop_test", "-lgtest_main", "-lgtest")
    assert "muster 0." in root.run(installing + MAIN_JOB)
    local, remote = (json.loads((root.folder / f"{place}.json").read_text())["tests"] for place in ("local", "remote"))
    assert len(local) == len(remote) > 10
    assert {test["agent"] for test in remote if test["outcome"] == "passed"} == {"clean"}


def test_the_deb_installs_runs_and_leaves(root):
    root.add(build("deb"), "/muster.deb")
    check_main_job(root, "dpkg -i /muster.deb")
    files = root.run("dpkg -L muster").split()
    for name in ("man/man1/muster.1.gz", "bash-completion/completions/muster", "doc/muster/licences/libssl.txt"):
        assert f"/usr/share/{name}" in files
    for part in ("agent", "controller"):
        unit = (root.folder / f"lib/systemd/system/muster-{part}.service").read_text()
        assert f"ExecStart=/usr/bin/muster {part} --data /var/lib/muster-{part}\n" in unit
    root.run("dpkg --purge muster && ! test -e /usr/bin/muster")


def test_the_tarball_needs_only_glibc(root):
    root.add(build("tarball"), "/muster.tar.gz")
    check_main_job(root, "tar -C /usr/local --strip-components=1 -xf /muster.tar.gz")
    libraries = [line.split()[0] for line in root.run("ldd /usr/local/bin/muster").splitlines() if "=>" in line]
    assert sorted(libraries) == ["libc.so.6", "libm.so.6"]


def test_a_clone_runs_the_demo_with_nothing_installed_by_hand(root):
    subprocess.run(["git", "clone", "-q", ROOT.as_uri(), root.folder / "muster"], check=True)
    printed = root.run("/muster/scripts/demo", online=True)
    assert "lab-3" in printed and printed.count("Passed [") == 2

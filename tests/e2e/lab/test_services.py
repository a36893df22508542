"""`muster service`, always below a temporary root, and interactive agents."""

import configparser
import os
import shlex
import shutil
import subprocess

import pytest
from diagnosing import commands, use_tools
from harness import PROGRAM, need


@pytest.mark.parametrize("part", ["agent", "controller"])
def test_a_unit_is_installed_verified_and_removed(muster, lab, part):
    need(shutil.which("systemd-analyze"), "install systemd")
    root = muster.folder / "root"
    options = ["--join", lab.agent_token, "--attr", 'lab=50% "$north"'] if part == "agent" else ["--listen", "[::1]:7"]
    assert "not installed" in muster("service", "status", part, "--root", root).expect(3).out
    muster("service", "install", part, "--root", root, *options).expect(0)
    assert "installed, enabled" in muster("service", "status", part, "--root", root).expect(0).out

    unit = root / "etc/systemd/system" / f"muster-{part}.service"
    text = unit.read_text()
    assert f"\nUser=muster-{part}\n" in text and "\nNoNewPrivileges=yes\n" in text and lab.agent_token not in text
    if part == "agent":
        assert '--attr "lab=50%% \\"$$north\\""' in text
        secrets = root / "etc/muster/muster-agent.env"
        assert lab.agent_token in secrets.read_text() and secrets.stat().st_mode & 0o777 == 0o600

    # The root gets what any system has: the program, and the standard targets.
    program = root / text.split("ExecStart=/")[1].split()[0]
    if not program.exists():
        program.parent.mkdir(parents=True)
        shutil.copy(PROGRAM, program)
    shutil.copy("/lib/systemd/system/sysinit.target", unit.parent)
    verified = subprocess.run(
        ["systemd-analyze", "verify", f"--root={root}", unit.name], capture_output=True, text=True
    )
    assert (verified.returncode, verified.stdout + verified.stderr) == (0, "")
    subprocess.run(["unshare", "--map-root-user", "systemd-sysusers", f"--root={root}"], check=True)
    assert f"muster-{part}:x:" in (root / "etc/passwd").read_text()

    muster("service", "uninstall", part, "--root", root).expect(0)
    assert list((root / "etc").rglob("muster-*")) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["agent"], "needs a token"),
        (["controller", "--account", "root"], "must not run as root"),
        (["controller", "--account", "a b"], "is not an account's name"),
        (["controller", "--slots", "2"], "--slots is not for the controller"),
        (["agent", "--display", "desktop"], "a service has no desktop"),
    ],
)
def test_a_bad_service_is_refused(muster, arguments, message):
    root = muster.folder / "root"
    assert message in muster("service", "install", *arguments, "--root", root).expect(2).err
    assert not root.exists()


@pytest.fixture
def desktop(muster):
    use_tools(muster, "Xvfb", "xset")
    server = subprocess.Popen(["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset"], stdout=subprocess.PIPE)
    yield ":" + server.stdout.readline().decode().strip()
    server.terminate()
    server.wait()


def test_an_interactive_agent_starts_at_log_on_and_keeps_the_screen_saver_off(muster, lab, desktop):
    muster.env["XDG_CONFIG_HOME"] = str(muster.folder / "config")
    muster("service", "install", "agent", "--interactive", "--name", "desk", "--join", lab.agent_token).expect(0)
    muster("service", "status", "agent", "--interactive").expect(0)
    entry = configparser.ConfigParser()
    entry.read(muster.folder / "config/autostart/muster-agent.desktop")
    program, *arguments = shlex.split(entry["Desktop Entry"]["Exec"])
    assert os.path.samefile(program, PROGRAM)

    without = {"MUSTER_TOKEN": None, "DISPLAY": None, "WAYLAND_DISPLAY": None}
    assert "there is no desktop" in muster(*arguments, env=without).expect(2).err
    assert "timeout:  0 " not in subprocess.check_output(["xset", "-display", desktop, "q"], text=True)
    muster.start(*arguments, env={**without, "DISPLAY": desktop})
    lab.wait_for_state("desk", "ready")
    muster.write("muster.toml", commands(awake="xset q | grep 'timeout:  0 '"))
    lab.run("--require", "interactive").expect(0)

    muster("service", "uninstall", "agent", "--interactive").expect(0)
    muster("service", "status", "agent", "--interactive").expect(3)


def test_an_agent_s_unit_has_its_cache_size(muster, lab):
    install = ["service", "install", "agent", "--root", muster.folder / "root", "--join", lab.agent_token]
    muster(*install, "--cache-size", "much").expect(2)
    muster(*install, "--cache-size", "1GiB").expect(0)
    assert "--cache-size 1GiB" in (muster.folder / "root/etc/systemd/system/muster-agent.service").read_text()

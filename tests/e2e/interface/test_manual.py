"""Runs the commands that the README, the tutorial and the lab page show, as they are written."""

import re
import shlex
import shutil
import subprocess

import dotnet_projects
import pytest
from cmake_projects import configure
from harness import FIXTURES, PROGRAM, ROOT, Result, compile_cpp, wait_until
from namespaces import Network

READY = {"controller": "listening on", "agent": "is connected", "ui": "Ctrl-C"}


def commands_in(page, heading):
    text = (ROOT / page).read_text()
    block = re.search(rf"{heading}\n.*?```sh\n(.*?)```", text, re.DOTALL)[1]
    return [words for line in block.splitlines() if (words := shlex.split(line, comments=True))]


def wait_until_ready(muster, server, kind):
    server.wait_for_text(READY[kind])
    if kind == "agent":
        # An agent says so before the controller has its greeting, and until then a run finds no agent.
        controller = next(command for command in muster.started if READY["controller"] in command.text)
        controller.wait_for_text(" connected\n")


def obey(muster, words, **options):
    """Leaves a server running, and returns what any other command printed."""
    assert words[0] == "muster"
    command = muster.start(*words[1:], **options)
    if words[1] in READY:
        wait_until_ready(muster, command, words[1])
        return command
    return command.finish().expect(0).out


@pytest.mark.slow
def test_the_readme(muster):
    dotnet_projects.need_dotnet()
    build = configure(muster, "add_test(NAME unit COMMAND ${CMAKE_BINARY_DIR}/unit_tests)")
    source = muster.write("unit.cpp", "#include <gtest/gtest.h>\nTEST(Cart, Adds) {}")
    compile_cpp(source, build / "unit_tests", "-lgtest_main", "-lgtest")
    muster.write("tests/test_cart.py", "def test_adds(): pass")
    project = (FIXTURES / "dotnet" / "XunitV2" / "XunitV2.csproj").read_text()
    muster.write("Shop/Shop.csproj", re.sub("<ProjectReference .*/>", "", project))
    muster.write("Shop/T.cs", 'public class T { [Xunit.Fact, Xunit.Trait("Category", "Fast")] public void A() {} }')
    shutil.copy(FIXTURES / "dotnet" / "Directory.Build.props", muster.project)
    for arguments in (["new", "sln", "--format", "sln", "--name", "Shop"], ["sln", "add", "Shop"]):
        subprocess.run(["dotnet", *arguments], cwd=muster.project, check=True, capture_output=True)

    environment = {"PATH": f"/usr/bin:{muster.env['PATH']}", "DISPLAY": None, "BROWSER": None, "WAYLAND_DISPLAY": None}
    printed = [obey(muster, words, env=environment) for words in commands_in("README.md", "## Use it")]
    assert [isinstance(text, str) and "1 passed" in text for text in printed] == [True] * 4 + [False]
    assert "test_adds" in (muster.project / "junit.xml").read_text()


def as_pattern(shown):
    """Matches output as a page shows it, but for times and ports. `...` stands for any text."""
    pieces = re.split(r"(\.\.\.|\[ *[\d.]+s\]|(?<=127\.0\.0\.1:)\d+)", shown)
    varying = {".": ".*", "[": r"\[ *[\d.]+s\]"}
    return "".join(varying.get(piece[0], r"\d+") if odd % 2 else re.escape(piece) for odd, piece in enumerate(pieces))


def test_the_tutorial(muster):
    page = (ROOT / "docs" / "tutorial.md").read_text()
    for name, content in re.findall(r"Save this as `(.*?)`:\n\n```python\n(.*?)```", page, re.DOTALL):
        muster.write(f"shop/{name}", content)
    programs = muster.folder / "bin"
    programs.mkdir()
    (programs / "muster").symlink_to(PROGRAM)
    environment = {"PATH": f"{programs}:/usr/bin:{muster.env['PATH']}", "VIRTUAL_ENV": None}

    sessions = "".join(re.findall(r"```console\n(.*?)```", page, re.DOTALL))
    steps = re.findall(r"^\$ ([^\n]*)\n(.*?)(?=^\$ |\Z)", sessions, re.DOTALL | re.MULTILINE)
    assert any("FAIL" in shown for _, shown in steps) and any("--remote" in line for line, _ in steps)
    code = 0
    for line, shown in steps:
        if line == "echo $?":
            assert code == int(shown)
            code = 0
            continue
        assert code == 0, "the page does not show that the last command failed"
        ready = READY.get(line.split()[1])
        shell = ["sh", "-c", f"exec {line}" if ready else f"exec 2>&1; {line}"]
        command = muster.start(prefix=shell, cwd=muster.project / "shop", env=environment)
        if ready:
            wait_until_ready(muster, command, line.split()[1])
        else:
            code = command.finish().code
        printed = re.sub(" +$", "", command.text, flags=re.MULTILINE)
        matches = re.match if ready else re.fullmatch
        assert matches(as_pattern(shown.strip()), printed.strip(), re.DOTALL), f"$ {line}\n{printed}"
    assert code == 0
    assert "test_twenty_items" in (muster.project / "shop" / "junit.xml").read_text()


def test_links_lead_to_pages_and_headings():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}

    broken = []
    for page in [ROOT / "README.md", ROOT / "CHANGELOG.md", *(ROOT / "docs").rglob("*.md")]:
        for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_the_lab_page(muster):
    machine = Network("unshare", "--map-root-user", "--mount", "--uts")
    prefix = [*machine.prefix, "--mount", "--uts", f"--wd={muster.project}"]
    subprocess.run([*prefix, "sh", "-c", "mount -t tmpfs none /srv && hostname localhost"], check=True)
    muster.write("muster.toml", '[[test]]\nname = "smoke"\ncommand = ["true"]')
    blanks = {"NAME": "localhost"}

    def follow(words):
        return obey(muster, [blanks.get(word, word) for word in words], prefix=prefix)

    for words in commands_in("docs/lab.md", "# Setting up a lab"):
        done = follow(words)
        if "--role" in words:
            blanks[words[words.index("--role") + 1].upper() + "_TOKEN"] = done.strip()
        if words[1] == "agent":
            agent = done
    assert "1 passed" in done

    muster.env["MUSTER_TOKEN"] = follow(
        ["muster", "token", "create", "--role", "admin", "--data", "/srv/muster"]
    ).strip()
    blanks["TOKEN"] = blanks["AGENT_TOKEN"]
    table = (ROOT / "docs" / "lab.md").read_text().split("## Agents")[1].split("\n\n")[1]
    *managing, moving = re.findall("`(muster [^`]*)`", table)
    for line in managing:
        follow(line.split())
    assert "localhost" not in follow(["muster", "agents"])
    agent.stop()
    follow(moving.split())
    wait_until(lambda: "ready" in follow(["muster", "agents"]))


def test_the_man_page_and_completions_know_every_command(muster):
    commands = re.findall(r"^  ([a-z]+)  ", muster("--help").expect(0).out, re.MULTILINE)
    page = muster.write("muster.1", muster("man-page").expect(0).out)
    shown = subprocess.run(["man", "--warnings", "-l", page], capture_output=True, text=True, check=True)
    assert shown.stderr == "" and "--fail-fast" in shown.stdout
    assert len(commands) > 10 and all(f"   muster {command}\n" in shown.stdout for command in commands)

    def offered(shell, line):
        script = muster.write(shell, muster("completions", shell).expect(0).out)
        asking = {
            "bash": f'. {script}; COMP_WORDS=({line}); COMP_CWORD={line.count(" ")}; _muster; echo "${{COMPREPLY[@]}}"',
            "fish": f"source {script}; complete -C '{line}' | cut -f1",
            "zsh": f"compadd() {{ print -- ${{(M)${{(P)2}}:#$PREFIX*}} }}; words=({line}); CURRENT=$#words; "
            f"PREFIX=$words[-1]; () {{ . {script} }}",
        }
        done = subprocess.run([shell, "-c", asking[shell]], capture_output=True, text=True, env=muster.env)
        return sorted(Result(done.returncode, done.stdout, done.stderr).expect(0).out.split())

    for shell in ("bash", "zsh", "fish"):
        assert offered(shell, "muster runs re") == ["replay", "rerun"]
        assert offered(shell, "muster run tests --fail-") == ["--fail-fast", "--fail-on-flaky"]

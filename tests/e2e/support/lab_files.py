"""What the tests of transfers, storage and guards share."""

from raw_api import digest


def one_test(muster, script, data=None):
    """Plans one shell test, which is shipped with a file named data."""
    (muster.project / "data").write_bytes(data or b"plain data")
    muster.write("check.sh", f"#!/bin/sh\nset -eu\n{script}\n", executable=True)
    muster.write("muster.toml", '[[test]]\nname = "check"\ncommand = ["./check.sh"]\nfiles = ["data"]\n')


def checks_its_data(muster, data, then=""):
    one_test(muster, f"echo '{digest(data)}  data' | sha256sum --check\n{then}", data)


def blobs_of(folder, content):
    while True:
        try:
            return list(folder.glob(f"**/{digest(content)}"))
        except FileNotFoundError:
            continue  # A folder was cleared away meanwhile.


def reconfigure(lab, settings):
    lab.controller.stop().expect(0)
    (lab.data / "controller.toml").write_text(settings)
    lab.start_controller()
    for name in lab.agents:
        lab.wait_for_state(name, "ready", "running")

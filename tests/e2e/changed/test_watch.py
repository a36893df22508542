"""`muster watch`."""

import signal

from harness import wait_until
from reusing import plan


def wait_for_rounds(watch, count):
    wait_until(lambda: watch.text.count("Watching") >= count or watch.process.poll() is not None)
    assert watch.text.count("Watching") == count, watch.text
    return watch.text.split("Watching")[count - 1]


def test_each_save_runs_what_it_affects(place, muster):
    muster.write("one.txt", "good")
    muster.write("two.txt", "good")
    plan(
        muster,
        {"one": "grep good one.txt && date > made.txt", "two": "grep good two.txt"},
        '[run]\nfiles = ["*.txt"]\n',
    )
    watch = muster.start("watch", *place.options(1))
    assert "2 ran and 0 reused" in wait_for_rounds(watch, 1)

    muster.write("two.txt", "bad")
    second = wait_for_rounds(watch, 2)
    assert "Saved two.txt" in second and "1 ran and 1 reused" in second and "FAIL" in second

    muster.write("muster.toml", "[[test")
    wait_for_rounds(watch, 3)
    assert "muster.toml" in watch.err_file.read_text()
    assert watch.stop(signal.SIGINT).code != 0


def test_a_save_cancels_the_run_that_it_makes_stale(muster):
    started = muster.folder / "started"
    muster.write("speed.txt", "slow")
    plan(muster, {"waits": f"if grep slow speed.txt; then touch {started}; sleep 600; fi"})
    watch = muster.start("watch")
    wait_until(started.exists)
    muster.write("speed.txt", "quick")
    text = wait_for_rounds(watch, 1)
    assert text.index("Cancelled") < text.index("Saved speed.txt") < text.index("Passed")

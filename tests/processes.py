"""Waits on processes that the tests have started."""

import time


def finish(process):
    log = process.communicate(timeout=300)[1]
    assert process.returncode == 0, log
    return log


def wait_for(workdir, pattern, process):
    deadline = time.monotonic() + 300
    while not any(workdir.glob(pattern)):
        assert process.poll() is None, process.communicate()
        assert time.monotonic() < deadline, "The process hangs."
        time.sleep(0.002)

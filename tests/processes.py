"""Waits on processes that the tests have started."""

import time


def finish(process):
    log = process.communicate()[1]
    assert process.returncode == 0, log
    return log


def wait_for(workdir, pattern, process):
    while not any(workdir.glob(pattern)):
        assert process.poll() is None, process.communicate()
        time.sleep(0.002)

"""Lets Ctrl-C and SIGTERM stop a run between steps."""

import contextlib
import signal
import threading
from collections.abc import Iterator

from tsr_jax.errors import TsrError

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class StoppedError(TsrError):
    """A run was asked to stop, and has saved."""

    def __init__(self, when: str, signal_number: int) -> None:
        super().__init__(f"Stopped and saved {when}; run the same command to resume.")
        self.exit_code = 128 + signal_number


@contextlib.contextmanager
def deferred_signals() -> Iterator[list[int]]:
    """Yields a list that collects the signals. A second Ctrl-C is not deferred."""
    received: list[int] = []

    def note(number: int, _: object) -> None:
        if number == signal.SIGINT and number in received:
            raise KeyboardInterrupt
        received.append(number)

    allowed = threading.current_thread() is threading.main_thread()
    previous = {number: signal.signal(number, note) for number in _SIGNALS if allowed}
    try:
        yield received
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)

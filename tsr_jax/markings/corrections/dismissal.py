"""Which alarm an operator called false. Another alarm on the same segment is still open."""

import re
from typing import NamedTuple

from tsr_jax.markings.scans.scan import PITCH_M

_LENGTH = re.compile(r"(\d+\.\d+) m\b")
# Another model may move the end of a neighbouring dash by a row.
_SAME_WITHIN_M = 1.5 * PITCH_M


class Dismissal(NamedTuple):
    """The segment's type, and what the alarm said was expected."""

    kind: str
    expected: str

    def covers(self, kind: str, expected: str) -> bool:
        """Whether an alarm has the same type and words, and about the same lengths."""
        ours, theirs = _LENGTH.split(self.expected), _LENGTH.split(expected)
        return (self.kind, ours[::2]) == (kind, theirs[::2]) and all(
            abs(float(x) - float(y)) <= _SAME_WITHIN_M
            for x, y in zip(ours[1::2], theirs[1::2], strict=True)
        )

"""An edit of a scan. It is stored as pixels at distances, so that no new model can shift it."""

import enum
import io
from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Float, Int

from tsr_jax.data.edits.edit_log import LoggedEdit
from tsr_jax.markings.scans.scan import PITCH_M, Scan


class Action(enum.StrEnum):
    PAINT = enum.auto()
    TYPE = enum.auto()
    DISMISS = enum.auto()
    RESTORE = enum.auto()
    CHECK = enum.auto()
    UNCHECK = enum.auto()


class Edit(NamedTuple):
    """Every action but `UNCHECK` also pins its pixels' paint, as the operator saw or drew it.

    Attributes:
        shares: Each pixel's share of paint, or NaN where the edit leaves it alone.
        kind: The segment's type, for `DISMISS` and `TYPE`. An empty one restores automatic typing.
        expected: For `DISMISS`, what the alarm said. Format 1 did not store it.
        id: The id of its entry in the log, once it has one.
    """

    action: Action
    rows: slice
    shares: Float[np.ndarray, "rows channels"]
    kind: str = ""
    expected: str = ""
    id: str = ""

    def serialise(self, scan: Scan) -> tuple[Mapping[str, str], bytes]:
        file, shares = io.BytesIO(), self.shares.astype(np.float16)
        np.savez_compressed(file, distance_m=scan.distance_m[self.rows], shares=shares)
        alarm = {"expected": self.expected} if self.expected else {}
        return {"action": self.action, "type": self.kind, **alarm}, file.getvalue()

    @classmethod
    def of(cls, entry: LoggedEdit, scan: Scan) -> Self:
        """Maps a logged edit onto the scan, which may since have been cut or resampled."""
        with np.load(io.BytesIO(entry.data), allow_pickle=False) as arrays:
            along_m, shares = scan.to_along(arrays["distance_m"]), arrays["shares"]
        if along_m[0] > along_m[-1]:
            along_m, shares = along_m[::-1], shares[::-1]
        first, last = _nearest(scan.along_m, along_m[[0, -1]]).tolist()
        here_m, count = scan.along_m[first : last + 1], scan.rl.shape[1]
        rows = _nearest(along_m, here_m)
        shares = shares[rows][:, ((np.arange(count) + 0.5) * shares.shape[1] / count).astype(int)]
        shares[abs(along_m[rows] - here_m) > PITCH_M] = np.nan
        action, kind = Action(entry.fields["action"]), entry.fields["type"]
        expected = entry.fields.get("expected", "")
        return cls(action, slice(first, last + 1), shares, kind, expected, entry.id)


def _nearest(ordered: np.ndarray, values: Float[np.ndarray, " n"]) -> Int[np.ndarray, " n"]:
    after = np.searchsorted(ordered, values).clip(0, len(ordered) - 1)
    before = np.maximum(after - 1, 0)
    return np.where(values - ordered[before] < ordered[after] - values, before, after)

"""The type of every pixel of a scan and all its alarms, kept up to date an edit at a time."""

import dataclasses
from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np
from jaxtyping import UInt8

from tsr_jax.data import memmap
from tsr_jax.markings.consistency.checker import Checker
from tsr_jax.markings.corrections.corrected import Corrected, Findings
from tsr_jax.markings.corrections.edits import Edit
from tsr_jax.markings.corrections.stretches import true_runs

# A pixel holds 0 for road, 1 more than its type's index, or this for paint that is no segment.
SPECK = 255
# An alarm covers at most this many rows, from the start of its segment.
ALARM_ROWS = 40


class Alarm(NamedTuple):
    """`row` and `channel` are those of a pixel at the segment's start."""

    row: int
    channel: int
    end_row: int
    kind: str
    expected: str
    is_dismissed: bool


@dataclasses.dataclass
class Overview:
    """`edits` has the first and the end row of each edit that it includes, by the edit's id."""

    kinds: UInt8[np.ndarray, "rows channels"]
    alarms: list[Alarm]
    edits: dict[str, tuple[int, int]]

    @classmethod
    def of(cls, corrected: Corrected, whole: Findings, edits: Mapping[str, Edit]) -> Self:
        return cls(*_rasterise(corrected, whole), _spans(edits))

    def update(
        self, corrected: Corrected, checker: Checker | None, edits: Mapping[str, Edit]
    ) -> None:
        """Recomputes the rows around each edit that was added or removed."""
        spans, is_stale = _spans(edits), np.zeros(len(self.kinds), bool)
        all_spans = self.edits | spans
        for name in self.edits.keys() ^ spans.keys():
            is_stale[corrected.expand(slice(*all_spans[name]))] = True
        for rows in true_runs(is_stale):
            while True:
                findings = corrected.findings(checker, corrected.expand(rows))
                kinds, alarms = _rasterise(corrected, findings)
                kinds = kinds[rows.start - findings.first_row : rows.stop - findings.first_row]
                # A change that reaches an end, as along a continuous line, goes on beyond it.
                ends = [0] * (rows.start > 0) + [-1] * (rows.stop < len(self.kinds))
                if (kinds[ends] == self.kinds[rows][ends]).all():
                    break
                rows = corrected.expand(rows, rows.stop - rows.start)
            self.kinds[rows] = kinds
            self.alarms = sorted(
                [x for x in self.alarms if not rows.start <= x.row < rows.stop]
                + [x for x in alarms if rows.start <= x.row < rows.stop]
            )
        self.edits = spans


def _spans(edits: Mapping[str, Edit]) -> dict[str, tuple[int, int]]:
    return {name: (x.rows.start, x.rows.stop) for name, x in edits.items()}


def _rasterise(corrected: Corrected, findings: Findings) -> tuple[np.ndarray, list[Alarm]]:
    segments, pieces = findings.found.segments, findings.found.pieces
    numbers = {kind: corrected.type_number(kind) for kind in corrected.country.types}
    of_segment = np.array([numbers[x.kind] for x in segments] + [SPECK], np.uint8)
    kinds = memmap.zeros(findings.scan.rl.shape, np.uint8)
    kinds[pieces.pixel_rows, pieces.pixel_channels] = of_segment[findings.found.segment_of_pixel()]
    alarms = []
    for number, expected in (findings.alarms or {}).items():
        segment = segments[number]
        first = pieces.first_slice[segment.pieces[0]]
        last = pieces.first_slice[segment.pieces[-1] + 1] - 1
        row, last_row = (findings.first_row + pieces.slices.row[[first, last]]).tolist()
        channel = int(pieces.pixel_channels[pieces.slices.first[first]])
        state = segment.kind, expected, number in findings.dismissed
        alarms.append(Alarm(row, channel, min(last_row + 1, row + ALARM_ROWS), *state))
    return kinds, sorted(alarms)

"""Matches predicted segments to ground-truth ones, greedily by IoU."""

import numpy as np
from jaxtyping import Bool, Int, UInt8

from tsr_jax.errors import TsrError
from tsr_jax.markings.country import Country
from tsr_jax.markings.datasets.labels import Truth
from tsr_jax.markings.identification.segments import Identification
from tsr_jax.markings.scans.scan import Scan

_MIN_IOU = 0.1


def match(scan: Scan, found: Identification, truth: Truth) -> Int[np.ndarray, " true"]:
    """For each true segment, the index of the found one that matches, or -1. One to one."""
    true_m = np.sort(scan.to_along(np.stack([truth.start_m, truth.end_m], -1)))
    found_m = np.reshape([x[:2] for x in found.segments], (-1, 2))
    offsets_m, reached_m = found.offsets_m(), np.maximum.accumulate(found_m[:, 1])
    begun_m = np.minimum.accumulate(found_m[::-1, 0])[::-1]
    candidates = []
    for number, (start_m, end_m) in enumerate(true_m):
        for other in range(np.searchsorted(reached_m, start_m), np.searchsorted(begun_m, end_m)):
            low, high = found_m[other]
            iou = (min(end_m, high) - max(start_m, low)) / (max(end_m, high) - min(start_m, low))
            if iou >= _MIN_IOU:
                apart_m = abs(offsets_m[other] - truth.offset_m[number])
                candidates.append((iou - (apart_m if apart_m > 0 else 0), number, other))
    matches, taken = np.full(len(true_m), -1), set()
    for _, number, other in sorted(candidates, reverse=True):
        if matches[number] < 0 and other not in taken:
            matches[number] = other
            taken.add(other)
    return matches


def true_types(scan: Scan, truth: Truth, country: Country) -> Int[np.ndarray, " true"]:
    """Indices into the country's types, however they were spelt."""
    numbers = {x.casefold(): index for index, x in enumerate(country.types)}
    for kind in {x for x in truth.kind if x.casefold() not in numbers}:
        raise TsrError(f"{scan.name}: {country.name} has no type {kind}; give --country.")
    return np.array([numbers[x.casefold()] for x in truth.kind], int)


def true_type_mask(
    scan: Scan, found: Identification, truth: Truth, country: Country
) -> UInt8[np.ndarray, "rows channels"]:
    """A `typed` mask for `identify`, which gives each matched segment its true type."""
    numbers = np.zeros(len(found.segments) + 1, np.uint8)
    numbers[match(scan, found, truth)] = true_types(scan, truth, country) + 1
    numbers[-1] = 0
    typed = np.zeros(scan.rl.shape, np.uint8)
    typed[found.pieces.pixel_rows, found.pieces.pixel_channels] = numbers[found.segment_of_pixel()]
    return typed


def faults(found: Identification, truth: Truth, matches: np.ndarray) -> Bool[np.ndarray, " found"]:
    """Whether each found segment is matched to a true one that is at fault."""
    return np.isin(np.arange(len(found.segments)), matches[truth.is_fault])

"""Plain scans that owe nothing to the simulator."""

import numpy as np

from tsr_jax.markings.scans.regular import make_regular
from tsr_jax.markings.scans.scan import Readings

PARIS = (48.85, 2.35)


def dashes(start_m, count, dash_m, gap_m, *more):
    starts = start_m + np.arange(count) * (dash_m + gap_m)
    return [(x, x + dash_m, *more) for x in starts]


# T1 with one dash missing, T3, and a continuous line.
WITH_A_FAULT = dashes(5, 6, 3, 10) + dashes(96, 6, 3, 10) + dashes(174, 12, 3, 1.33) + [(226, 390)]


def coverage(marks, distance_m, channels=32):
    """A mark is its start and end, and perhaps its offset and width. Samples each footprint."""
    along = distance_m[:, None] + np.linspace(-0.24, 0.24, 25)
    across = (np.arange(channels)[:, None] + np.linspace(0.05, 0.95, 10)) / channels - 0.5
    image = np.zeros((len(distance_m), channels), np.float32)
    for mark in marks:
        start_m, end_m, offset_m, width_m = (*mark, *(0, 0.15)[len(mark) - 2 :])
        rows = ((along >= start_m) & (along < end_m)).mean(1)
        image += np.outer(rows, (abs(across - offset_m) < width_m / 2).mean(1))
    return image.clip(0, 1)


def readings(marks, length_m, *, rl=300, pitch_m=0.4, channels=32, origin=None):
    rng, distance_m = np.random.default_rng(0), np.arange(0, length_m, pitch_m).round(2)
    paint = coverage(marks, distance_m, channels)
    level = np.reshape(rl(distance_m) if callable(rl) else rl, (-1, 1))
    images = [12 + paint * (level - 12), 400 * (1 + paint * level / 250)]
    images = [np.float32(np.rint(x * rng.normal(1, 0.06, x.shape))) for x in images]
    position = origin and origin + np.outer(distance_m / 111_200, [1, 0])
    return Readings(distance_m, *images, position, paint)


def scan(marks, length_m, **options):
    return make_regular("scan", readings(marks, length_m, **options))


def as_rows(given):
    """The cells of a scan's table, under its header."""
    header, columns = ["distance_m"], [[f"{x:.2f}" for x in given.distance_m]]
    if given.position is not None:
        header += ["latitude", "longitude"]
        columns += [[f"{x:.7f}" for x in each] for each in given.position.T]
    for name, image in (("rl", given.rl), ("l", given.luminance)):
        for channel, values in enumerate(() if image is None else image.T):
            header.append(f"{name}_{channel:02}")
            columns.append([f"{x:.1f}" for x in values])
    return [header, *map(list, zip(*columns, strict=True))]


def write(path, rows):
    rows = as_rows(rows) if isinstance(rows, Readings) else rows
    path.write_text("".join(",".join(row) + "\n" for row in rows))
    return path


def painted(lines, length_m, *, channels=32, road=12, noise=0.06, sideways=np.zeros_like, seed=0):
    """A line is its marks, its R_L (or a function of the distance), its offset and its width."""
    distance_m = np.arange(0, length_m, 0.4).round(2)
    at_m, edges_m = distance_m[:, None], np.linspace(-0.5, 0.5, channels + 1)
    excess = np.zeros((len(distance_m), channels))
    for marks, rl, offset_m, width_m in lines:
        start_m, end_m = np.transpose(marks)
        along = (end_m.clip(at_m - 0.25, at_m + 0.25) - start_m.clip(at_m - 0.25, at_m + 0.25)) * 2
        across = np.diff((edges_m - offset_m - sideways(at_m)).clip(-width_m / 2, width_m / 2))
        level = rl(at_m) if callable(rl) else rl
        excess += along.sum(1, keepdims=True) * across * channels * (level - road)
    rng = np.random.default_rng(seed)
    images = road + excess, 400 + 40 * np.sqrt(excess.clip(0))
    return Readings(
        distance_m, *(np.float32(np.rint(x * rng.normal(1, noise, x.shape))) for x in images)
    )


def driven_back(given):
    """The same road from its far end, so that left and right change places."""
    return Readings(given.distance_m[::-1], *(x[::-1, ::-1] for x in given[1:3]))

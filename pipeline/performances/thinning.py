"""Thins a sampled curve to few Bézier keyframes, within a stated error.

Between two keyframes the curve is the cubic that has their values and slopes, which is a Bézier segment whose handles
are a third of its length. The thinning starts from the curve's ends and peaks. Each round then splits every segment
that misses a sample by more than the tolerance, at its worst sample. Slopes are limited so that each segment is
monotone (Fritsch and Carlson, 1980), so the curve never overshoots between frames.
"""

from __future__ import annotations

import numpy as np

from ...solver.model.arrays import Floats, Ints

TOLERANCE = 0.01  # A thinned curve misses no sample by more than this fraction of a key's full weight.
_PEAK_TOLERANCES = 10  # A peak stands out from its surroundings by at least this many tolerances.
_PEAK_RADIUS = 6  # Those surroundings are this many samples to each side.


def peaks(values: Floats, height: float, radius: int = _PEAK_RADIUS) -> Ints:
    """Return the indices of the (k,) `values` that are the highest within `radius`, and `height` above the lowest.

    Of a flat top, only the two ends are returned.
    """
    padded = np.pad(values, radius, "edge")
    highest, lowest = values.copy(), values.copy()
    for shift in range(2 * radius + 1):
        np.maximum(highest, padded[shift : shift + len(values)], out=highest)
        np.minimum(lowest, padded[shift : shift + len(values)], out=lowest)
    is_flat = (padded[radius - 1 : -radius - 1] == values) & (padded[radius + 1 :][: len(values)] == values)
    return np.flatnonzero((values == highest) & (values - lowest >= height) & ~is_flat)


def thinned(values: Floats, tolerance: float = TOLERANCE) -> Floats:
    """Return (n, 3) keyframes for (k,) evenly spaced `values`: each one's sample index, value, and slope per sample.

    The curve through them misses no sample by more than `tolerance`. Peaks and troughs, such as a blink or a lip
    closure, are keyframes themselves and so are exact.
    """
    values = np.asarray(values, float)
    if len(values) < 2:
        return np.array([[0.0, values[0], 0.0]])
    is_kept, height = np.zeros(len(values), bool), _PEAK_TOLERANCES * tolerance
    is_kept[np.r_[0, -1, peaks(values, height), peaks(-values, height)]] = True
    gradient, settled = np.gradient(values), np.full(len(values), np.nan)
    while True:
        kept = np.flatnonzero(is_kept)
        slopes = _slopes(kept, values, gradient)
        is_changed = slopes != settled[kept]  # Only the segments beside a new or changed keyframe are measured again.
        settled[kept] = slopes
        segments = np.flatnonzero((is_changed[:-1] | is_changed[1:]) & (np.diff(kept) > 1))
        if not len(worst := _worst_samples(values, settled, kept[segments], kept[segments + 1], tolerance)):
            return np.column_stack([kept, values[kept], slopes])
        is_kept[worst] = True


def _slopes(kept: Ints, values: Floats, gradient: Floats) -> Floats:
    """Return the curve's own (k,) `gradient` at the (n,) `kept` samples, limited so that no segment overshoots."""
    secants = np.diff(values[kept]) / np.diff(kept)
    before, after = np.r_[secants[0], secants], np.r_[secants, secants[-1]]
    limit = 3 * np.minimum(np.abs(before), np.abs(after)) * (before * after > 0)
    slopes: Floats = np.sign(after) * np.clip(np.sign(after) * gradient[kept], 0, limit)
    return slopes


def _worst_samples(values: Floats, slopes: Floats, first: Ints, last: Ints, tolerance: float) -> Ints:
    """Return the worst sample of each segment from `first` to `last`, both (s,), that misses it by over `tolerance`."""
    if not len(first):
        return first
    lengths = last - first
    starts, segment = np.cumsum(lengths) - lengths, np.repeat(np.arange(len(first)), lengths)
    steps = np.arange(len(segment)) - starts[segment]
    samples, t = first[segment] + steps, steps / lengths[segment]
    rise, leaving, arriving = values[last] - values[first], slopes[first] * lengths, slopes[last] * lengths
    square, cube = 3 * rise - 2 * leaving - arriving, leaving + arriving - 2 * rise
    curve = values[first][segment] + t * (leaving[segment] + t * (square[segment] + t * cube[segment]))
    errors = np.abs(curve - values[samples])
    worst = np.flatnonzero((errors > tolerance) & (errors == np.maximum.reduceat(errors, starts)[segment]))
    one_each: Ints = samples[worst[np.diff(segment[worst], prepend=-1) > 0]]
    return one_each

"""Thins a sampled curve to few Bézier keyframes, within a stated error.

Between two keyframes the curve is the cubic that has their values and slopes, which is a Bézier segment whose handles
are a third of its length. The thinning starts from the curve's ends and peaks. Each round then splits every segment
that misses a sample by more than the tolerance, at its worst sample. The slopes are fitted by least squares, and then
limited so that each segment is monotone (Fritsch and Carlson, 1980), so the curve never overshoots between frames.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...solver.model.arrays import Floats, Ints

TOLERANCE = 0.01  # A thinned curve misses no sample by more than this fraction of a key's full weight.
_EXACT = 0.002  # This fraction of a key's full weight moves a lip by less than 0.1 mm.
_RIDGE = 0.01  # A slope is drawn to the curve's own gradient with this weight, which is about one sample's.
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


def thinned(values: Floats, tolerance: float = TOLERANCE, exact: Sequence[int] = ()) -> Floats:
    """Return (n, 3) keyframes for (k,) evenly spaced `values`: each one's sample index, value, and slope per sample.

    The curve through them misses no sample by more than `tolerance`. Its peaks and troughs, such as blinks, are
    keyframes. The `exact` samples, such as those where other curves shut the lips, are met within 0.002.
    """
    values = np.asarray(values, float)
    if len(values) < 2:
        return np.array([[0.0, values[0], 0.0]])
    is_kept, height = np.zeros(len(values), bool), _PEAK_TOLERANCES * tolerance
    is_kept[np.r_[0, -1, peaks(values, height), peaks(-values, height)]] = True
    # These hold, at each keyframe's sample, its slope and the sums of the segment that starts there.
    slopes, sums, is_new = np.full(len(values), np.nan), np.zeros((5, len(values))), is_kept.copy()
    gradient = np.gradient(values)
    allowed = np.full(len(values), tolerance)
    allowed[list(exact)] = min(_EXACT, tolerance)
    while True:
        kept = np.flatnonzero(is_kept)
        first, last = kept[:-1], kept[1:]
        split = is_new[first] | is_new[last]
        sums[:, first[split]] = _normal_equations(values, first[split], last[split])
        fitted = _fitted_slopes(sums[:, first], gradient[kept], np.diff(values[kept]) / np.diff(kept))
        is_changed = is_new[kept] | (fitted != slopes[kept])
        slopes[kept] = fitted
        changed = (is_changed[:-1] | is_changed[1:]) & (last - first > 1)
        if not len(worst := _worst_samples(values, slopes, first[changed], last[changed], allowed)):
            return np.column_stack([kept, values[kept], slopes[kept]])
        is_new[:] = False
        is_kept[worst] = is_new[worst] = True


def _samples(first: Ints, last: Ints) -> tuple[Ints, Ints, Ints, Floats]:
    """List the samples of the segments from `first` up to `last`, both (s,).

    Returns where each segment starts in the list, and each sample's segment, index, and place from 0 to 1.
    """
    lengths = last - first
    starts, segment = np.cumsum(lengths) - lengths, np.repeat(np.arange(len(first)), lengths)
    steps = np.arange(len(segment)) - starts[segment]
    return starts, segment, first[segment] + steps, steps / lengths[segment]


def _normal_equations(values: Floats, first: Ints, last: Ints) -> Floats:
    """Return the (5, s) sums aa, ab, bb, ar and br of each segment.

    a and b are what the slopes at its two ends add to the curve, and r is what is left for them to add.
    """
    starts, segment, samples, t = _samples(first, last)
    bulge = (last - first)[segment] * t * (1 - t)
    a, b = bulge * (1 - t), -bulge * t
    r = values[samples] - values[first][segment] - (values[last] - values[first])[segment] * t * t * (3 - 2 * t)
    return np.add.reduceat([a * a, a * b, b * b, a * r, b * r], starts, axis=1)


def _fitted_slopes(sums: Floats, gradient: Floats, secants: Floats) -> Floats:
    """Return the (n,) slopes that fit the samples best, limited so that no segment overshoots.

    Where there are too few samples between keyframes, the curve's own (n,) `gradient` decides.
    """
    from scipy.linalg import solveh_banded  # The command reads takes before it knows whether it needs scipy.

    aa, ab, bb, ar, br = sums
    matrix = [np.r_[0, ab], np.r_[aa, 0] + np.r_[0, bb] + _RIDGE]
    slopes = solveh_banded(matrix, np.r_[ar, 0] + np.r_[0, br] + _RIDGE * gradient, check_finite=False)
    before, after = np.r_[secants[0], secants], np.r_[secants, secants[-1]]
    limit = 3 * np.minimum(np.abs(before), np.abs(after)) * (before * after > 0)
    limited: Floats = np.sign(after) * np.clip(np.sign(after) * slopes, 0, limit)
    return limited


def _worst_samples(values: Floats, slopes: Floats, first: Ints, last: Ints, allowed: Floats) -> Ints:
    """Return each segment's worst sample from `first` to `last`, both (s,), if it is missed by more than `allowed`."""
    if not len(first):
        return first
    lengths, (starts, segment, samples, t) = last - first, _samples(first, last)
    rise, leaving, arriving = values[last] - values[first], slopes[first] * lengths, slopes[last] * lengths
    square, cube = 3 * rise - 2 * leaving - arriving, leaving + arriving - 2 * rise
    curve = values[first][segment] + t * (leaving[segment] + t * (square[segment] + t * cube[segment]))
    errors = np.abs(curve - values[samples]) / allowed[samples]
    worst = np.flatnonzero((errors > 1) & (errors == np.maximum.reduceat(errors, starts)[segment]))
    one_each: Ints = samples[worst[np.diff(segment[worst], prepend=-1) > 0]]
    return one_each

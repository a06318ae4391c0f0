"""An eye or the mouth in face space: its size, its axes, and which points face each other across it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist

from ..geometry.curves import blend, fractions, resample
from ..geometry.vectors import length, unit
from ..model.arrays import Bools, Floats, Ints
from .frame import UP

_DENSE = 1.5  # a rim is thinned if it has more than this many edges per spacing
_FLATTENING = 0.8  # this fraction of an opening's height is removed before its two chains are matched
# Without pairs, knots on the lower chain are matched to the nearest of these steps on the upper.
_KNOTS, _STEPS = (0.1, 0.9, 9), 201  # the knots' first and last fraction of the chain, and their number
_BY_NEAREST, _BY_LENGTH = 0.9, 0.1  # the match blends the nearest point with the same fraction of the length


@dataclass(frozen=True, eq=False)
class Opening:
    """Upper and lower chains of skin vertices, from the character's right to left.

    Arrays over the *rim* hold the upper chain and then the lower, so each corner is there twice.
    """

    upper: Ints
    lower: Ints
    points: Floats  # (rim, 3)
    along: Floats  # (rim,) fractions of the chain's length. Two faces correspond where these are equal
    pairs: Floats  # (k, 2, 3): upper and lower points that the artist paired

    @classmethod
    def of(cls, upper: Ints, lower: Ints, points: Floats, pairs: Floats) -> Opening:
        along = np.concatenate([fractions(line) for line in np.split(points, [len(upper)])])
        return cls(upper, lower, points, along, pairs)

    def thinned(self, spacing: float) -> Opening:
        """Return the opening with a dense rim thinned to about one vertex per `spacing`."""
        kept = []
        for line in self.lines:
            steps = length(np.diff(line, axis=0))
            walked = np.rint(np.cumsum(steps) / spacing)
            is_dense = np.median(steps) < spacing / _DENSE
            kept.append(np.r_[True, (np.diff(walked, prepend=0)[:-1] > 0) | (not is_dense), True])
        rim = np.concatenate(kept)
        return Opening(self.upper[kept[0]], self.lower[kept[1]], self.points[rim], self.along[rim], self.pairs)

    @cached_property
    def rim(self) -> Ints:
        return np.concatenate([self.upper, self.lower])

    @cached_property
    def is_upper(self) -> Bools:
        return np.arange(len(self.rim)) < len(self.upper)

    @cached_property
    def lines(self) -> tuple[Floats, Floats]:
        return self.points[: len(self.upper)], self.points[len(self.upper) :]

    @cached_property
    def axes(self) -> Floats:
        """(3, 3) rows: from corner to corner, up, and out of the opening."""
        across = unit(self.lines[0][-1] - self.lines[0][0])
        up = unit(np.eye(3)[UP] - across * across[UP])
        return np.array([across, up, np.cross(across, up)])

    @cached_property
    def width(self) -> float:
        return float(np.ptp(self.points @ self.axes[0]))

    @cached_property
    def height(self) -> float:
        return float(max((self.gaps @ self.axes[UP]).max(), 0))

    @cached_property
    def centre(self) -> Floats:
        """Midway between the middles of the two chains."""
        return np.asarray(sum(resample(line, 3)[1] for line in self.lines) / 2)

    @cached_property
    def gap_rows(self) -> Floats:
        """The (rim, rim) matrix that gives, at each vertex, the upper chain's value less the lower's opposite it."""
        count = len(self.upper)
        top, bottom = self._parameters
        return np.block([[np.eye(count), -blend(bottom, top)], [blend(top, bottom), -np.eye(len(bottom))]])

    @cached_property
    def gaps(self) -> Floats:
        """The (rim, 3) vectors from the lower chain to the upper."""
        return np.asarray(self.gap_rows @ self.points)

    @cached_property
    def weights(self) -> Floats:
        """The (rim,) fraction of the rim's length that each vertex stands for."""
        spans = np.concatenate([np.gradient(along) for along in np.split(self.along, [len(self.upper)])])
        return np.asarray(spans / spans.sum())

    @property
    def _parameters(self) -> tuple[Floats, Floats]:
        """A parameter along each chain that is equal where the two face each other."""
        up = self.axes[UP]
        flat = [line - _FLATTENING * np.outer(line @ up, up) for line in self.lines]
        top, bottom = (fractions(line) for line in flat)
        if len(self.pairs):
            ours, theirs = (cdist(self.pairs[:, i], self.lines[i]).argmin(axis=1) for i in (0, 1))
            goals, knots = np.sort(top[ours]), np.sort(bottom[theirs])
        else:
            steps = np.linspace(0, 1, _STEPS)
            knots = np.linspace(*_KNOTS)
            apart = length((blend(bottom, knots) @ flat[1])[:, None] - blend(top, steps) @ flat[0])
            goals = _BY_NEAREST * np.sort(steps[apart.argmin(axis=1)]) + _BY_LENGTH * knots
        return top, np.interp(bottom, np.r_[0, knots, 1], np.r_[0, goals, 1]) + 1e-9 * bottom

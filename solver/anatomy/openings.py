"""An eye or the mouth in face space: its size, its own axes, and what faces what across it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist

from ..geometry.curves import blend, fractions, resample
from ..geometry.vectors import length, unit
from ..model.arrays import Floats, Ints
from .frame import UP

_DENSE = 1.5  # steps to a spacing, from which a rim is thinned
_FLATTENING = 0.8  # the share of an opening's height that is left out in matching its chains
# Without pairs, knots on the lower chain are matched to the nearest of these steps on the upper.
_KNOTS, _STEPS = (0.1, 0.9, 9), 201  # the knots' first and last fraction of the chain, and their number
_BY_NEAREST, _BY_LENGTH = 0.9, 0.1  # weights of that match, and of the same fraction of the chain


@dataclass(frozen=True, eq=False)
class Opening:
    """Upper and lower chains of skin vertices, from the character's right to left.

    Arrays over the *rim* hold the upper chain and then the lower, so each corner is there twice.
    """

    upper: Ints
    lower: Ints
    points: Floats  # of the rim
    along: Floats  # per rim vertex, the fraction of its chain's length; two faces correspond by it
    pairs: Floats  # (k, 2, 3): upper and lower points that the artist paired

    @classmethod
    def of(cls, upper: Ints, lower: Ints, points: Floats, pairs: Floats) -> Opening:
        along = np.concatenate([fractions(line) for line in np.split(points, [len(upper)])])
        return cls(upper, lower, points, along, pairs)

    def thinned(self, spacing: float) -> Opening:
        """Without the vertices of a dense rim that are closer together than about `spacing`."""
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
    def is_upper(self) -> Floats:
        return np.arange(len(self.rim)) < len(self.upper)

    @cached_property
    def lines(self) -> tuple[Floats, Floats]:
        return self.points[: len(self.upper)], self.points[len(self.upper) :]

    @cached_property
    def axes(self) -> Floats:
        """Rows: corner to corner, up, and out of the opening."""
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
        """(rim, rim): takes values on the rim to upper minus lower, at each vertex and opposite it."""
        count = len(self.upper)
        top, bottom = self._places
        return np.block([[np.eye(count), -blend(bottom, top)], [blend(top, bottom), -np.eye(len(bottom))]])

    @cached_property
    def gaps(self) -> Floats:
        """Per rim vertex, the vector from the lower chain to the upper."""
        return np.asarray(self.gap_rows @ self.points)

    @cached_property
    def shares(self) -> Floats:
        """Per rim vertex, its share of the rim's length."""
        spans = np.concatenate([np.gradient(along) for along in np.split(self.along, [len(self.upper)])])
        return np.asarray(spans / spans.sum())

    @property
    def _places(self) -> tuple[Floats, Floats]:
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

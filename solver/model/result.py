"""What comes out of the solver."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain, repeat

import numpy as np

from .arrays import Floats, Ints
from .names import Role


@dataclass(frozen=True, eq=False)
class Motion:
    """One key: the (k, 3) float32 `offsets` of the (k,) ascending `vertices` that it moves."""

    vertices: Ints
    offsets: Floats

    @classmethod
    def of(cls, offsets: Floats) -> Motion:
        """Keep the rows of (n, 3) offsets that are not zero."""
        differs = offsets != 0  # Joining three columns is several times faster than `any`.
        vertices = np.flatnonzero(differs[:, 0] | differs[:, 1] | differs[:, 2])
        return cls(vertices, offsets.take(vertices, axis=0).astype(np.float32, copy=False))

    @classmethod
    def sum(cls, motions: Iterable[Motion], weights: Iterable[float] = ()) -> Motion:
        """Add motions, each at its weight or else at 1. An empty sum moves nothing."""
        terms = [(cls.of(np.zeros((0, 3))), 1.0), *zip(motions, chain(weights, repeat(1.0)), strict=False)]
        vertices, rows = np.unique(np.concatenate([motion.vertices for motion, _ in terms]), return_inverse=True)
        offsets = np.concatenate([weight * motion.offsets for motion, weight in terms])
        return cls(vertices, np.stack([np.bincount(rows, axis) for axis in offsets.T], axis=1).astype(np.float32))

    def dense(self, count: int) -> Floats:
        """Return (count, 3) offsets, which are exactly zero where the key moves nothing."""
        offsets = np.zeros((count, 3), np.float32)
        offsets[self.vertices] = self.offsets
        return offsets


@dataclass(frozen=True, eq=False)
class Part:
    """All vertices of a face that were given one role."""

    role: Role
    vertices: Ints


@dataclass(frozen=True, eq=False)
class KeyQuality:
    """Figures measured on one finished key, or on a mix of keys. None means that the figure does not apply to it.

    lid_gap:     mean distance between lids that the key shuts, in % of the eye's width.
    eye_showing: eye left in view by lids that the key shuts, in % of the open eye.
    lip_error:   shift between paired lips unlike the source's, in % of the mouth's width.
    folds:       length of edges folded where the source's are not, in % of the mouth's width.
    problems:    why the key needs a look, in the artist's words. Empty when it is fine.
    trouble:     the target's vertices where those problems are.
    weights:     the pose that was looked at, as key name to weight.
    """

    lid_gap: float | None
    eye_showing: float | None
    lip_error: float
    folds: float
    problems: tuple[str, ...]
    trouble: Ints
    weights: dict[str, float]


@dataclass(frozen=True)
class Progress:
    """How far a transfer has come, from 0 to 1, and what it does next."""

    fraction: float
    stage: str


@dataclass(frozen=True, eq=False)
class Result:
    """A finished transfer.

    keys:          every transferred key, in the source's order. A `Solver` returns the very same
                   `Motion` object for as long as it would not change by a thousandth of the face's size.
    parts:         the role that each of the target's parts was given.
    same_topology: whether vertices were matched by index.
    fit_error:     RMS distance between the fitted faces, in % of the face's height.
    warnings:      what may have gone wrong, such as a poor fit. Never to be shown as success.
    notes:         what was mended or decided on the way, such as swapped marks.
    skipped:       key name to the reason why it could not be transferred.
    """

    keys: dict[str, Motion]
    parts: tuple[Part, ...]
    same_topology: bool
    fit_error: float
    warnings: tuple[str, ...]
    notes: tuple[str, ...]
    skipped: dict[str, str]

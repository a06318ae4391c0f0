"""Keys that move, turn or scale the whole head, skull and all."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from ..anatomy.anatomy import Anatomy
from ..anatomy.frame import UP
from ..anatomy.probe import STILL, Probe
from ..geometry.fields import homogeneous
from ..geometry.vectors import length, smoothstep
from ..matching.extent import chin_height
from ..model.arrays import Floats
from ..model.face import Face

# In face sizes below the chin.
_NECK = 1.0, 0.1  # The head's motion fades in over this range.
_BODY = 2.0  # A mesh that reaches farther down has a body, and not only a neck.

_UPPER_HEAD = 0.5  # In face sizes. The upper head begins this far above the mouth.
_SKULL_QUANTILE = 0.8  # The skull is the part of the upper head beyond this quantile of distance from the rims.
_RANK_CUTOFF = 1e-3  # The fit to the skull ignores singular values below this fraction of the largest.
_MOVING, _NEARLY_ALL = 10 * STILL, 0.9  # A probe moves as a whole if this fraction moves by so many face sizes.


class WholeHead:
    """Splits a key into an affine motion of the skull and an expression on top of it.

    The target's body only goes along if the source has one that does.
    """

    def __init__(self, source: Face, theirs: Anatomy, target: Face, ours: Anatomy) -> None:
        self._source, self._target = _Figure(source, theirs), _Figure(target, ours)
        head, skin = theirs.head, theirs.head.skin
        upper = skin.outer[skin.points[skin.outer, UP] > _UPPER_HEAD]
        depth = skin.depth[upper]
        skull = upper[depth >= np.quantile(depth, _SKULL_QUANTILE)] if len(upper) else skin.outer
        self._skull = Probe(head, skin.vertices[skull])
        self._face = Probe(head, skin.vertices[skin.points[:, UP] > chin_height(theirs)])

    def affine(self, offsets: Floats) -> Floats | None:
        """Return the skull's (4, 3) motion in face space, or None if the (n, 3) offsets leave it still."""
        if _all_moving(self._face, offsets) is None or (motion := _all_moving(self._skull, offsets)) is None:
            return None
        return np.asarray(np.linalg.lstsq(homogeneous(self._skull.points), motion, rcond=_RANK_CUTOFF)[0])

    def expression(self, offsets: Floats, affine: Floats) -> Floats:
        """Return the source's (n, 3) offsets without the skull's motion."""
        return np.asarray(offsets - self._source.offsets(affine, self._moves_whole(offsets, affine)))

    def on_target(self, offsets: Floats, affine: Floats) -> Floats:
        """Return the skull's motion as (n, 3) offsets of the target."""
        takes_body_along = self._source.has_body or not self._target.has_body
        return self._target.offsets(affine, takes_body_along and self._moves_whole(offsets, affine))

    def _moves_whole(self, offsets: Floats, affine: Floats) -> bool:
        """Tell whether the lowest tenth of the source moves with its skull."""
        heights = self._source.points[:, UP]
        lowest = heights <= heights.min() + np.ptp(heights) / 10
        with_skull = self._source.offsets(affine, whole=True)[lowest]
        return bool(np.linalg.norm(offsets[lowest] - with_skull) < np.linalg.norm(with_skull) / 2)


def _all_moving(probe: Probe, offsets: Floats) -> Floats | None:
    """Return the probe's (k, 3) motion, or None unless nearly all of it moves."""
    motion = probe.read(offsets)
    return motion if motion is not None and (length(motion) > _MOVING).mean() >= _NEARLY_ALL else None


class _Figure:
    """All vertices of a face, with whatever body it has."""

    def __init__(self, face: Face, anatomy: Anatomy) -> None:
        self._vertices, self._frame, self._chin = face.vertices.copy(), anatomy.head.frame, chin_height(anatomy)

    @cached_property
    def points(self) -> Floats:
        return homogeneous(self._frame.points_in(self._vertices))

    @cached_property
    def has_body(self) -> bool:
        return bool(self.points[:, UP].min() < self._chin - _BODY)

    def offsets(self, affine: Floats, whole: bool) -> Floats:
        offsets = self.points @ (affine @ self._frame.outward).astype(np.float32)
        return offsets if whole else offsets * smoothstep(*_NECK, self._chin - self.points[:, UP, None])

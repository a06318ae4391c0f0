"""Measures what an artist's key really moves, whatever it is called."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..anatomy.anatomy import Anatomy
from ..anatomy.closure import closed_fraction, gap_change
from ..anatomy.frame import LEFT, UP
from ..geometry import mesh
from ..geometry.vectors import dot, length
from ..model.arrays import Bools, Floats
from ..model.names import Role

_FACE_REACH = 2.2  # In face sizes from the mouth. This includes the throat and the forehead.
_UPPER_FACE = 0.4  # The upper face begins at this fraction of the way from the mouth to the eyes.
_ELSEWHERE = 0.05  # The usual motion has this weight where a key has none, so that the two must overlap.
_COUNTS_FULLY = 0.1  # A point that moves less than this fraction of a key's largest motion counts less.
# A part is hidden or revealed if it jumps this many face sizes from its usual motion, or its area changes this much.
_JUMP, _SHRINKING = 0.35, 5.0


@dataclass(frozen=True)
class KeyTraits:
    """Lengths are in face sizes.

    largest:  the key's largest motion on the face.
    off_face: the fraction of its squared motion that is on the body or the back of the head.
    by_eyes:  the fraction of its squared motion that is on the upper face.
    closing:  the `closed_fraction` of each eye.
    parting, widening: what it adds to the mouth's mean height and to its width.
    """

    largest: float
    off_face: float
    by_eyes: float
    closing: dict[str, float]
    parting: float
    widening: float


class Reader:
    def __init__(self, anatomy: Anatomy) -> None:
        self._head = head = anatomy.head
        self._surface = mesh.vertex_areas(head.points, head.triangles)
        self._on_face = (length(head.points) < _FACE_REACH) & ~anatomy.parts.having(Role.STILL)
        self._is_loose = anatomy.parts.having(Role.FOLLOWER, Role.EYEBALL, Role.STILL)
        self._by_eyes = head.points[:, UP] > _UPPER_FACE * min(eye.centre[UP] for eye in head.skin.eyes.values())
        self.areas = self._surface * self._on_face  # (points,) weights for comparing motions.
        self.areas[head.skin.vertices[head.skin.inside]] = 0

    def read(self, offsets: Floats, beyond: float) -> KeyTraits:
        """Measure (points, 3) offsets. `beyond` is the summed squared motion of the vertices outside the head."""
        skin, squares = self._head.skin, dot(offsets, offsets)
        on_skin, total = offsets[skin.vertices], squares.sum() + beyond + 1e-30
        corners = on_skin[skin.mouth.upper[[0, -1]], LEFT]
        return KeyTraits(
            float(np.sqrt(squares[self._on_face].max())),
            float(1 - squares[length(self._head.points) < _FACE_REACH].sum() / total),
            float(squares[self._by_eyes].sum() / total),
            {side: float(closed_fraction(eye, on_skin[eye.rim])) for side, eye in skin.eyes.items()},
            float(gap_change(skin.mouth, on_skin[skin.mouth.rim])),
            float(corners[1] - corners[0]),
        )

    def likeness(self, offsets: Floats, usual: Floats) -> float:
        """Return the cosine between two (points, 3) motions, where the first moves. A brow may move without skin."""
        moved = length(offsets)
        counts = self.areas * np.minimum(moved / (_COUNTS_FULLY * moved.max() + 1e-30), 1)
        sizes = (counts @ np.square(moved)) * ((counts + _ELSEWHERE * self.areas) @ dot(usual, usual))
        return float(counts @ dot(offsets, usual) / np.sqrt(sizes + 1e-30))

    def overlap(self, offsets: Floats, usual: Floats) -> float:
        """Return the cosine between the motions' lengths, which says whether they move the same places."""
        return self.likeness(length(offsets)[:, None], length(usual)[:, None])

    def swapped(self, offsets: Floats, usual: Floats) -> Bools:
        """Return the (points,) mask of parts that a key hides or reveals, such as tears, a blush or a highlight."""
        head = self._head
        after = mesh.vertex_areas(head.points + offsets, head.triangles)
        areas = [np.bincount(head.island, one) + 1e-12 for one in (self._surface, after)]
        jumps = np.bincount(head.island, length(offsets - usual)) / np.bincount(head.island)
        is_swapped = (np.abs(np.log(areas[1] / areas[0])) > np.log(_SHRINKING)) | (jumps > _JUMP)
        is_swapped[head.island[head.skin.vertices]] = False
        return np.asarray(is_swapped[head.island] & self._is_loose)

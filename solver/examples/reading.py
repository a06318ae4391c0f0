"""What a key of the artist's really moves, whatever it is called."""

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

_FACE_REACH = 2.2  # in face sizes from the mouth: the throat and the forehead are nearer
_UPPER_FACE = 0.4  # of the way from the mouth up to the eyes
_ELSEWHERE = 0.05  # how much the usual motion counts where a key has none, so that the two must overlap at all
_COUNTS_FULLY = 0.1  # of a key's largest motion: a point that moves less counts less
# A part is hidden or brought out if it leaves the skin's motion by this many face sizes, or its area changes so much.
_JUMP, _SHRINKING = 0.35, 5.0


@dataclass(frozen=True)
class Reading:
    """Lengths are in face sizes, and shares are of the squared motion.

    largest:  its largest motion on the face.
    off_face: the share that is on the body or the back of the head.
    by_eyes:  the share that is on the upper face.
    closing:  per side, the share of the eye that its lids cover.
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
        self.areas = self._surface * self._on_face  # how much each point counts
        self.areas[head.skin.vertices[head.skin.inside]] = 0

    def read(self, offsets: Floats, beyond: float) -> Reading:
        """`beyond` is the sum of the squared motion of the vertices that are out of the head's reach."""
        skin, squares = self._head.skin, dot(offsets, offsets)
        on_skin, total = offsets[skin.vertices], squares.sum() + beyond + 1e-30
        corners = on_skin[skin.mouth.upper[[0, -1]], LEFT]
        return Reading(
            float(np.sqrt(squares[self._on_face].max())),
            float(1 - squares[length(self._head.points) < _FACE_REACH].sum() / total),
            float(squares[self._by_eyes].sum() / total),
            {side: float(closed_fraction(eye, on_skin[eye.rim])) for side, eye in skin.eyes.items()},
            float(gap_change(skin.mouth, on_skin[skin.mouth.rim])),
            float(corners[1] - corners[0]),
        )

    def likeness(self, offsets: Floats, usual: Floats) -> float:
        """The cosine between two motions where the first is, since an artist may move a brow and not its skin."""
        moved = length(offsets)
        counts = self.areas * np.minimum(moved / (_COUNTS_FULLY * moved.max() + 1e-30), 1)
        sizes = (counts @ np.square(moved)) * ((counts + _ELSEWHERE * self.areas) @ dot(usual, usual))
        return float(counts @ dot(offsets, usual) / np.sqrt(sizes + 1e-30))

    def overlap(self, offsets: Floats, usual: Floats) -> float:
        """The same between their lengths: whether they move the same places, in whatever directions."""
        return self.likeness(length(offsets)[:, None], length(usual)[:, None])

    def swapped(self, offsets: Floats, usual: Floats) -> Bools:
        """The points of parts that a key hides or brings out, such as tears, a blush or a highlight."""
        head = self._head
        after = mesh.vertex_areas(head.points + offsets, head.triangles)
        areas = [np.bincount(head.island, one) + 1e-12 for one in (self._surface, after)]
        jumps = np.bincount(head.island, length(offsets - usual)) / np.bincount(head.island)
        is_swapped = (np.abs(np.log(areas[1] / areas[0])) > np.log(_SHRINKING)) | (jumps > _JUMP)
        is_swapped[head.island[head.skin.vertices]] = False
        return np.asarray(is_swapped[head.island] & self._is_loose)

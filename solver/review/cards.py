"""Checks that lashes, liner, brows and beards stay above the skin."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..anatomy.frame import FORWARD, UP
from ..geometry.camera import Camera
from ..geometry.vectors import length, mask_of
from ..model.arrays import Bools, Floats, Ints
from .faults import Fault
from .poses import Metric, Pose
from .stage import Stage, View

_MOST_BURIED = 50.0  # In % of what is visible at rest.
_LEAST_ALPHA = 0.25  # A more transparent triangle is not part of a card.
_LEAST_PIXELS = 12
_PIXELS = 144

# In face sizes.
_ON_SKIN = 0.12  # A card lies at most this far in front of the skin.
_SIDE_MARGIN, _HEIGHT_MARGIN = 0.6, 0.7  # The picture extends this far beside the eyes, and above and below them.
_SKIN_DEPTH = 1  # Skin that is farther behind the eyes than this is not drawn.
_TRAVEL = 0.3  # A triangle that starts this far outside the picture may move into it.
_BESIDE = 0.05  # A group is checked when a point this near to its bounding box moves.

_UPPER_LASHES = 0.2  # In eye heights. Upper lashes begin this far above the eye's centre.
_BROW_RISE = 0.35  # In eye widths. The brow begins this far above the eye's top.


class CardCheck:
    """The pieces that lie on the face at rest, in groups: over each eye's lid, its brow, and around the mouth."""

    def __init__(self, stage: Stage, others: Bools) -> None:
        """`others` is the mask of the triangles of the eyes and in the mouth."""
        self._stage, skin = stage, stage.head.skin
        cards = ~stage.is_skin & ~others & stage.on_face
        cards[cards] = stage.evidence.colours_of(stage.numbers[cards])[:, 3] > _LEAST_ALPHA
        self._group = self._groups(cards)
        eyes = np.array([eye.centre for eye in skin.eyes.values()])
        half = float(max(np.abs(eyes[:, 0]).max() + _SIDE_MARGIN, eyes[:, UP].max() / 2 + _HEIGHT_MARGIN))
        camera = Camera(np.array([0, eyes[:, UP].max() / 2, 0]), np.eye(3), half, _PIXELS)
        in_front = stage.corners[..., FORWARD].max(axis=0) > eyes[:, FORWARD].min() - _SKIN_DEPTH
        self._skin = View(stage, camera, stage.is_outer & in_front, _TRAVEL)
        self._views: list[tuple[View, Ints, Floats]] = []
        for group in np.unique(self._group[self._group >= 0]):
            view = View(stage, camera, self._group == group, _TRAVEL)
            over, triangles = self._over_skin(view, None)
            if ((over > 0) & (over < _ON_SKIN)).sum() >= _LEAST_PIXELS:
                # Roots are meant to be under the skin.
                view = View(stage, camera, mask_of(triangles[over > 0], len(cards)), _TRAVEL)
                over = self._over_skin(view, None)[0]
                places = stage.points[view.points]
                low, high = places.min(axis=0) - _BESIDE, places.max(axis=0) + _BESIDE
                beside = np.flatnonzero(((stage.points > low) & (stage.points < high)).all(axis=1))
                self._views.append((view, beside, over))

    def _groups(self, cards: Bools) -> Ints:
        """Return each triangle's group, or -1. Lower lashes and tear lines have none, since a shut lid hides them."""
        openings = list(self._stage.head.skin.openings.values())
        centres = self._stage.centres[cards]
        nearest = np.argmin([length(centres - opening.centre) for opening in openings], axis=0)
        group = np.full(len(cards), -1)
        found = 2 * nearest
        for number, opening in enumerate(openings):
            if opening is not self._stage.head.skin.mouth:
                rise = centres[:, UP] - opening.centre[UP]
                is_brow = rise > opening.height / 2 + _BROW_RISE * opening.width
                is_upper = rise > _UPPER_LASHES * opening.height
                found = np.where(nearest == number, np.where(is_upper, found + is_brow, -1), found)
        group[cards] = found
        return group

    def _over_skin(self, view: View, motion: Floats | None) -> tuple[Floats, Ints]:
        """Return, for each pixel of the cards, its distance in front of the skin and its triangle."""
        cards = view.picture(motion)
        drawn = cards.triangle >= 0
        over = cards.nearness[drawn] - self._skin.picture(motion, drawn).nearness[drawn]
        return over * view.camera.pixel, cards.triangle[drawn]

    def inspect(self, pose: Pose) -> Iterator[Metric]:
        for view, beside, at_rest in self._views:
            if pose.moved[beside].any():
                over, triangles = self._over_skin(view, pose.motion)
                # Lashes that turn edge-on have few pixels, so the divisor is at least their count at rest.
                buried = (over <= 0).sum() / max(len(over), len(at_rest)) - (at_rest <= 0).mean()
                yield Metric(Fault.CARD_CUT, 100 * buried, _MOST_BURIED, self._stage.points_of(triangles[over <= 0]))

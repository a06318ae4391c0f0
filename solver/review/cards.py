"""Whether lashes, liner, brows and beards stay above the skin."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..anatomy.frame import FORWARD, UP
from ..geometry.vectors import length, mask_of
from ..model.arrays import Bools, Floats, Ints
from .faults import Fault
from .poses import Finding, Pose
from .stage import Camera, Stage, View

_MOST_BURIED = 50.0  # in % of what is in view at rest
_ON_SKIN = 0.12  # in face sizes: how far in front of the skin a card lies at most
_LEAST_PIXELS = 12
_PIXELS = 144


class Cards:
    """The pieces that lie on the face at rest, in groups: over each eye's lid, its brow, and around the mouth."""

    def __init__(self, stage: Stage, others: Bools) -> None:
        """`others` are the triangles of the eyes and in the mouth."""
        self._stage, skin = stage, stage.head.skin
        cards = ~stage.is_skin & ~others & stage.on_face
        cards[cards] = stage.evidence.colours_of(stage.numbers[cards])[:, 3] > 0.25
        self._group = self._groups(cards)
        eyes = np.array([eye.centre for eye in skin.eyes.values()])
        half = float(max(np.abs(eyes[:, 0]).max() + 0.6, eyes[:, UP].max() / 2 + 0.7))
        camera = Camera(np.array([0, eyes[:, UP].max() / 2, 0]), np.eye(3), half, _PIXELS)
        self._skin = View(
            stage, camera, stage.is_outer & (stage.corners[..., FORWARD].max(axis=0) > eyes[:, FORWARD].min() - 1), 0.3
        )
        self._views: list[tuple[View, Ints, Floats]] = []
        for group in np.unique(self._group[self._group >= 0]):
            view = View(stage, camera, self._group == group, 0.3)
            over, triangles = self._over_skin(view, None)
            if ((over > 0) & (over < _ON_SKIN)).sum() >= _LEAST_PIXELS:
                # Roots are meant to be under the skin.
                view = View(stage, camera, mask_of(triangles[over > 0], len(cards)), 0.3)
                over = self._over_skin(view, None)[0]
                low, high = stage.points[view.points].min(axis=0) - 0.05, stage.points[view.points].max(axis=0) + 0.05
                beside = np.flatnonzero(((stage.points > low) & (stage.points < high)).all(axis=1))
                self._views.append((view, beside, over))

    def _groups(self, cards: Bools) -> Ints:
        """Per triangle, its group or -1. Lower lashes and tear lines have none, as a shut lid hides them."""
        openings = list(self._stage.head.skin.openings.values())
        centres = self._stage.centres[cards]
        nearest = np.argmin([length(centres - opening.centre) for opening in openings], axis=0)
        group = np.full(len(cards), -1)
        found = 2 * nearest
        for number, opening in enumerate(openings):
            if opening is not self._stage.head.skin.mouth:
                rise = centres[:, UP] - opening.centre[UP]
                is_brow = rise > opening.height / 2 + 0.35 * opening.width
                found = np.where(nearest == number, np.where(rise > 0.2 * opening.height, found + is_brow, -1), found)
        group[cards] = found
        return group

    def _over_skin(self, view: View, motion: Floats | None) -> tuple[Floats, Ints]:
        """Per pixel of the cards, how far they are in front of the skin, and the triangle."""
        cards = view.picture(motion)
        drawn = cards.triangle >= 0
        over = cards.nearness[drawn] - self._skin.picture(motion, drawn).nearness[drawn]
        return over * view.camera.pixel, cards.triangle[drawn]

    def inspect(self, pose: Pose) -> Iterator[Finding]:
        for view, beside, at_rest in self._views:
            if pose.moved[beside].any():
                over, triangles = self._over_skin(view, pose.motion)
                # Lashes that are seen edge-on have few pixels, of which any share may be hidden.
                buried = (over <= 0).sum() / max(len(over), len(at_rest)) - (at_rest <= 0).mean()
                yield Finding(Fault.CARD_CUT, 100 * buried, _MOST_BURIED, self._stage.points_of(triangles[over <= 0]))

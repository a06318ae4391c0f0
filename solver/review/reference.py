"""Reads what a key is meant to do from the source's key of the same name. Differing from that is not a fault."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..anatomy.closure import BLINK, closed_fraction, crosses_lips, is_open
from ..anatomy.head import Head
from ..anatomy.openings import Opening
from ..geometry.curves import blend
from ..geometry.vectors import length
from ..model.arrays import Floats
from .body import allowed_drift
from .creases import Creases
from .stage import distance_from_rims

_WHOLE_HEAD, _NOISE = 0.9, 0.2  # A key moves the skull if it moves this fraction of the skin by this % of a face size.


@dataclass(frozen=True, eq=False)
class Intent:
    """What one key does on the source."""

    shuts: tuple[str, ...]  # The sides of the eyes that it shuts.
    crosses_lips: bool
    reaches_far: bool
    motion: Floats  # (points, 3) on the source's head, in its face space.


class Reference:
    """A source's head, and the offsets of its keys by name."""

    def __init__(self, head: Head, offsets: Callable[[str], Floats]) -> None:
        self._head, self._offsets, self.creases = head, offsets, Creases(head)
        self._allowed = allowed_drift(distance_from_rims(head))

    def intent(self, name: str) -> Intent:
        head, skin = self._head, self._head.skin
        motion = (self._offsets(name).take(head.originals, axis=0) @ head.frame.inward).astype(np.float32)
        on_skin = motion[skin.vertices]
        eyes = {side: eye for side, eye in skin.eyes.items() if is_open(eye)}
        shuts = [side for side, eye in eyes.items() if closed_fraction(eye, on_skin[eye.rim]) > BLINK]
        travel = 100 * length(motion)
        reaches_far = (travel > self._allowed).any() or (travel[skin.vertices] > _NOISE).mean() > _WHOLE_HEAD
        return Intent(tuple(shuts), bool(crosses_lips(skin.mouth, on_skin[skin.mouth.rim])), bool(reaches_far), motion)

    def lip_error(self, intent: Intent, mouth: Opening, parting: Floats) -> float:
        """Return how far another mouth's (rim, 3) `parting` is from the source's, in % of that mouth's width.

        Along each axis, the source's parting may have any scale between the ratios of the mouths and of the faces.
        """
        theirs = self._head.skin.mouth
        wanted = np.split(theirs.gap_rows @ intent.motion[self._head.skin.vertices[theirs.rim]], [len(theirs.upper)])
        places = (np.split(opening.along, [len(opening.upper)]) for opening in (theirs, mouth))
        across = np.vstack([blend(knots, at) @ chain for knots, at, chain in zip(*places, wanted, strict=True)])
        gains = mouth.weights @ (parting * across) / (mouth.weights @ across**2 + 1e-30)
        gains = gains.clip(*sorted((1, mouth.width / theirs.width)))
        return float(100 * mouth.weights @ length(parting - gains * across) / mouth.width)

"""The lower jaw as one rigid bone: the vertices that it carries, and those that show how it moves."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from ..geometry.rigid import Rigid
from ..geometry.vectors import length
from ..model.arrays import Bools, Floats, Ints
from ..model.names import Role
from .anatomy import Anatomy
from .frame import FORWARD, LEFT, UP
from .probe import Probe

# In face sizes.
_CHIN_SIZE = 0.35  # The chin reaches this far to either side, and this far behind the mouth's corners.
CHIN_REACH = 1.0  # It ends this far from the point between those corners.
UNDER_LIP, _BARE_CHIN = 0.1, 0.45  # Skin this far from the lips lies on the bone, and this far moves with it alone.
_HINGE = 0.7, -0.5, -1.1  # The left hinge lies here, from the point between the eyes.

_MIDDLE_OF_LIP = 0.25  # This fraction of a lip's length, to either side of its middle, moves as the jaw does.
_WHOLE_WEIGHT = 0.99  # A vertex with more weight than this belongs to one bone.
_FEWEST_TEETH = 8  # Fewer vertices of teeth do not define a rigid motion.
# A key moves the jaw if a rigid motion leaves less than this fraction unexplained. Lips also move a chin.
_MOST_NON_RIGID_TEETH, _MOST_NON_RIGID_CHIN = 0.5, 0.25


def on_chin(points: Floats, from_lips: Floats, least: float) -> Bools:
    """Tell which (k, 3) points of the skin are on the chin, at least `least` from the lips by their (k,) distances."""
    in_front = (np.abs(points[:, LEFT]) < _CHIN_SIZE) & (points[:, FORWARD] > -_CHIN_SIZE) & (points[:, UP] < 0)
    return np.asarray(in_front & (from_lips > least) & (length(points) < CHIN_REACH))


class Jaw:
    """The jaw of a source or a target. All indices are into the head's points.

    carried: the lower teeth, the tongue and whatever else is skinned to the jaw, apart from the skin.
    weights: their skinning weights.
    """

    def __init__(self, anatomy: Anatomy) -> None:
        self._head, self._mouth = anatomy.head, anatomy.parts.mouth
        self.carried = np.flatnonzero((self._mouth.of_parts > 0) & ~anatomy.parts.having(Role.SKIN))
        self.weights = self._mouth.of_parts[self.carried].astype(np.float32)

    @cached_property
    def hinges(self) -> Floats:
        """The (2, 3) places where the jaw is guessed to join the skull."""
        eyes = np.mean([eye.centre for eye in self._head.skin.eyes.values()], axis=0) * (0, 1, 1)
        return np.asarray(eyes + np.multiply(_HINGE, [(-1, 1, 1), (1, 1, 1)]))

    @cached_property
    def rigid(self) -> Ints:
        """All that moves with the bone alone: the lower teeth, even if joined to the skin, and the mouth's floor."""
        return np.flatnonzero((self._mouth.jaw > _WHOLE_WEIGHT) & (self._mouth.tongue < 1 - _WHOLE_WEIGHT))

    def chin(self, from_lips: float = UNDER_LIP) -> Ints:
        """Return the outer skin of the chin that is at least this many face sizes from the lips."""
        skin = self._head.skin
        return np.asarray(skin.vertices[on_chin(skin.points, skin.depth, from_lips) & ~skin.inside])

    def read(self, offsets: Floats) -> Rigid | None:
        """Return the jaw's motion in a key with these (n, 3) offsets of the face, or None if the jaw is still."""
        probe, most = (self.teeth, _MOST_NON_RIGID_TEETH) if self.teeth else (self.bare_chin, _MOST_NON_RIGID_CHIN)
        if (motion := probe.read(offsets)) is None:
            return None
        if self.bare_chin.read(offsets) is None and self.lower_lip.read(offsets) is None:
            return None  # The key moves or hides the teeth alone.
        rigid = Rigid.fit(probe.points, motion)
        return rigid if rigid.unexplained(probe.points, motion) < most else None

    @cached_property
    def teeth(self) -> Probe | None:
        """Samples the lower teeth that are separate from the skin."""
        teeth = self.carried[(self.weights.round(2) == 1) & (self._mouth.tongue[self.carried].round(2) == 0)]
        return Probe(self._head, teeth) if len(teeth) >= _FEWEST_TEETH else None

    @cached_property
    def bare_chin(self) -> Probe:
        """Samples the skin that moves with the bone alone."""
        return Probe(self._head, self.chin(_BARE_CHIN))

    @cached_property
    def lower_lip(self) -> Probe:
        """Samples the middle of the lower lip's edge."""
        skin, mouth = self._head.skin, self._head.skin.mouth
        return Probe(
            self._head, skin.vertices[mouth.rim[~mouth.is_upper & (np.abs(mouth.along - 0.5) < _MIDDLE_OF_LIP)]]
        )

"""Sources whose vowels move the lower teeth out of sight behind a chin that stays still, as on most anime heads."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from scipy.spatial.transform import Rotation

from ..anatomy.anatomy import Anatomy
from ..anatomy.frame import FORWARD, LEFT, UP
from ..anatomy.jaw import Jaw
from ..geometry import mesh
from ..geometry.heights import lowest_hits
from ..geometry.rigid import Rigid
from ..geometry.vectors import dot, length, scattered, smoothstep
from ..matching.correspondence import Correspondence
from ..matching.scaling import mouth_scale
from ..model.arrays import Floats
from ..model.names import Role

_FOLLOWING = 0.4  # A chin is still if it drops by less than this fraction of what the teeth do.
_JAW_IN_LIP = 0.8  # The jaw makes this fraction of an open lower lip's drop, and the lip itself the rest.
_USABLE_ROOM = 0.3  # The teeth may use up this fraction of the room below them before the chin has to move.
_SAME_FACE = 0.9  # A target whose match has this mean certainty is the source's own face, on which its keys work.
# In face sizes.
_UNDER_MOUTH = 0.1  # The bone carries the skin from this far below the mouth. The ramp widens towards the cheeks.
_THROAT = 1.6, 1.0  # It lets go of the skin between these distances from the mouth.
_SAMPLES = 100


class StillChin:
    """Turns such a key into one that opens the jaw, since another face's teeth would come through its chin."""

    def __init__(self, source: Anatomy, jaw: Jaw, target: Anatomy, fit: Correspondence) -> None:
        self._head, self._jaw, self._target, self._fit = source.head, jaw, target, fit

    def with_jaw(self, offsets: Floats) -> Floats:
        """Return the source's (n, 3) `offsets`, with the teeth and the chin on a real jaw if the key needs one."""
        jaw, head = self._jaw, self._head
        teeth, lip, chin = (
            -float(motion[:, UP].mean()) if probe and (motion := probe.read(offsets)) is not None else 0.0
            for probe in (jaw.teeth, jaw.lower_lip, jaw.bare_chin)
        )
        drop = float(np.median([0, teeth, _JAW_IN_LIP * lip]))  # It is negative in a key that shuts the jaw again.
        if not drop or chin / teeth > _FOLLOWING or self._fit.certainty.mean() > _SAME_FACE:
            return offsets
        hinge = jaw.hinges.mean(axis=0)
        angle = drop / (head.skin.mouth.centre - hinge)[FORWARD]
        bone = Rigid(Rotation.from_rotvec(angle * np.eye(3)[LEFT]).as_matrix(), hinge, np.zeros(3))
        offsets = offsets.copy()
        on_jaw = jaw.weights[:, None] * bone.offsets(head.points[jaw.carried])
        offsets[head.originals[jaw.carried]] = on_jaw @ head.frame.outward

        points, rows = head.skin.points, head.originals[head.skin.vertices]
        below = (head.skin.mouth.centre[UP] - points[:, UP]) / (_UNDER_MOUTH + np.abs(points[:, LEFT]))
        weights = smoothstep(0, 1, below) * smoothstep(*_THROAT, length(points)) * ~head.skin.inside
        target_drop = abs(drop) * mouth_scale(self._target.head.skin.mouth, head.skin.mouth)[UP]
        carried = max(1 - _USABLE_ROOM * self._room / target_drop, 0) * bone.offsets(points)
        lacking = 1 - (dot(offsets[rows] @ head.frame.inward, carried) / (dot(carried, carried) + 1e-12)).clip(0, 1)
        offsets[rows] += (weights * lacking)[:, None] * carried @ head.frame.outward
        return offsets

    @cached_property
    def _room(self) -> float:
        """How far the target's lower teeth can drop before they meet its outer skin, in face sizes, or infinity."""
        head = self._target.head
        teeth = scattered(np.flatnonzero(self._target.parts.having(Role.LOWER_TEETH)), head.points, _SAMPLES)
        if not len(teeth):
            return np.inf
        outer = head.skin.triangles[mesh.within(~head.skin.inside, head.skin.triangles)]
        lowest = lowest_hits(head.points[teeth], head.skin.points, outer, UP)
        return float(-lowest[lowest < 0].max(initial=-np.inf))

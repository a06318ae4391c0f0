"""The constraints at the mouth: lips keep their bite, seal and do not cross, and skin stays outside the teeth."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from ..anatomy.anatomy import Anatomy
from ..anatomy.frame import FORWARD, LEFT, UP
from ..geometry import mesh
from ..geometry.fields import mixed
from ..geometry.obstacle import Obstacle
from ..geometry.vectors import dot, smoothstep, unit
from ..matching.correspondence import Correspondence
from ..model.arrays import Bools, Floats, Ints
from ..model.settings import Settings
from .active_set import Constraint, softened
from .constraints.clearance import Clearance
from .constraints.containment import Contained
from .constraints.limits import Limits
from .energies.lips import LipTerm, Parting
from .lining import hard_parts
from .poses import Poses
from .region import Contacts, Energy, Region

# In face sizes.
_ROOM = 0.03  # Skin stays this far from the teeth, or half as far as at rest if that is less.
_LIP_OVERLAP, _LIP_DEPTH = 0.04, 0.16  # A lip hides this much overlap with the teeth, up to this far from its edge.
_THROAT, _FACING_OUT = (0, 0, -0.6), (0.8, 0.3)  # Skin that faces away from this point, by this cosine, hides none.
_BESIDE_LIP, _BAND = 0.24, 0.05  # A lip's roll is measured against skin this far from its edge, in bands this wide.
_PROBE_SPACING = 0.08
_BEHIND_TEETH = 0.1  # The teeth's depth map is taken from this far behind their middle, inside even a short row.
# The jaw's is taken from at least this far above a hard floor of the mouth, or it would push the chin out sideways.
_OVER_FLOOR = 0.25

_LOOKING_DOWN = np.array([[1, 0, 0], [0, 0.8, 0.6], [0, -0.6, 0.8]])  # The lower teeth's map looks towards the chin.
_ROLLING = 1.5  # A rolled lip may sink into the teeth this many times as far as its edge has moved back.
_MIDDLE = 0.8  # The part of a lip that rolls has a `Skin.side` above this.
_ALL_ROUND = 2.7  # In radians. The map is this wide because on a narrow muzzle the back teeth are near the skin too.
_PRESSED = 0.7  # A pose that shuts this fraction of a gap at rest must seal the lips.
_TOGETHER = 0.01  # In mouth widths. That only holds if it parts the source's lips by less than this.
_LIP_SOFTNESS = 1e-3  # This is a tenth of a gap's own compliance under the lip term.
_ADDED_KEY_YIELD = 3  # A key that is never seen alone has this many times the mobility of others.
_TRACE = 0.15  # It does not give way in a mix in which it weighs less, or it would move far to mend a little.


class MouthContact:
    def __init__(
        self, fit: Correspondence, target: Anatomy, lips: LipTerm, hard: Floats, energy: Energy, settings: Settings
    ) -> None:
        """`hard` is the hardness of each skin vertex."""
        proxy, self._lips, self._weight = fit.proxy, lips, settings.lip_weight * settings.lips
        self._tolerance = settings.lip_tolerance / 100 * lips.rim.opening.width
        self.region = region = Region(fit, lips.rim, hard[proxy.nodes] < 1, energy, _PROBE_SPACING)
        self._on_lip = smoothstep(_LIP_DEPTH, 0, region.probes.rows @ region.depth)
        facing = dot(region.probes.rows @ region.normals, unit(region.probes.points - _THROAT))
        side = proxy.skin.side[proxy.nodes[region.nodes]] * ~proxy.inside[region.nodes]
        self._covered = _LIP_OVERLAP * smoothstep(*_FACING_OUT, facing * np.abs(region.probes.rows @ side))
        self._is_lower = (region.probes.rows @ side < 0).astype(int)
        # (2, nodes): how much farther each lip's edge moves than the skin beside it, and away from the other.
        edge, beside = (np.exp(-(((region.depth - depth) / _BAND) ** 2)) for depth in (0, _BESIDE_LIP))
        middles = np.outer((1, -1), side) > _MIDDLE
        edge, beside = (middles * band + 1e-12 for band in (edge, beside))
        edge, beside = (band / band.sum(axis=1, keepdims=True) for band in (edge, beside))
        self._beyond, self._away = edge - beside, edge * [[1], [-1]]
        self._teeth_obstacles = _teeth_obstacles(target, hard)
        # The head behind a loose muzzle runs through the mouth, so it may cross the teeth.
        is_behind = ~np.isin(proxy.skin.island[proxy.nodes[region.nodes]], proxy.skin.island[proxy.skin.mouth.rim])
        self._tolerated = region.probes.rows @ np.maximum(region.likeness, is_behind)

    def constrain(
        self, motion: Floats, mobility: Floats, mixes: Floats, parting: Parting, jaw: Floats, is_added: Bools
    ) -> Bools:
        """Correct `motion` as in `Region.constrain`. A key that `is_added` is only tested in its mixes."""
        per_key = jaw, is_added, parting.gaps, parting.closing, parting.pressure, parting.parted
        is_ever_seen = ~is_added | mixes.any(axis=1)
        return self.region.constrain(motion, mobility * is_ever_seen, mixes, self._contacts, *per_key)

    def _contacts(self, keys: Floats, mixes: Floats, jaw: Floats, is_added: Bools, *parting: Floats) -> Contacts:
        poses, probes = Poses.of(mixes, ~is_added), self.region.probes
        poses = replace(poses, gives_way=~is_added[:, None] | (poses.weights > _TRACE))
        free, jaw = mixed(keys, poses.weights), mixed(jaw, poses.weights)
        tolerated = np.outer(self._tolerated, np.ones(len(poses)))
        # A lip that is drawn away from the other also moves back, over a receding chin, but it does not roll in.
        drawn_away = (self._away @ free[:, UP]).clip(0)
        room = partial(self._room, (-self._beyond @ free[:, FORWARD] - drawn_away).clip(0))
        constraints: list[Constraint] = [
            self._lip_limits(poses, *(values @ poses.weights for values in parting)),
            Contained(self.region.lining, free),
            *(
                Clearance(probes, teeth, on_jaw * jaw, free, room, tolerated)
                for on_jaw, teeth in self._teeth_obstacles.items()
            ),
        ]
        yield_scale = np.where(is_added, _ADDED_KEY_YIELD, 1).astype(np.float32)
        return Contacts(poses, softened(constraints, self._weight), np.zeros(free[:, 0].shape), yield_scale)

    def _room(self, rolled: Floats, probes: Ints, poses: Ints, at_rest: Floats, _: Floats) -> Floats:
        """Return the clearance to keep, as a `Least`. Lips that are `rolled` in, (2, poses), go between the teeth."""
        hidden = self._on_lip[probes] * (self._covered[probes] + _ROLLING * rolled[self._is_lower[probes], poses])
        return np.asarray(np.minimum(np.minimum(at_rest, at_rest / 2), _ROOM) - hidden)

    def _lip_limits(self, poses: Poses, gaps: Floats, closing: Floats, pressure: Floats, parted: Floats) -> Limits:
        """Keep each gap near the lip term's goal, except that lips never cross and must meet when pressed."""
        rim, weights = self._lips.rim, poses.weights
        goal = gaps.transpose(1, 0, 2)
        tolerance = self._tolerance * np.maximum(weights.sum(axis=0), 1) / rim.off_corners[:, None] ** 2
        low, high = goal - tolerance, goal + tolerance
        at_rest, excess = rim.opening.gaps[:, UP, None], self._lips.excess
        theirs = self._lips.source_gaps + goal[UP] + closing
        # The source's soft lips sink into each other. A gap at rest is used up first, so a beak only shuts.
        low[UP] = np.minimum(theirs.clip(max=0) + excess, at_rest.clip(max=0)) - at_rest - tolerance
        is_pressed = (pressure > _PRESSED) & (parted < _TOGETHER)
        # Keys that press together share the gap. If each had to shut it alone, their sum would cross.
        is_sharing = weights[:, is_pressed & poses.is_mix].any(axis=1)
        is_pressed &= poses.is_mix | ~weights[is_sharing].any(axis=0)
        sealed = (at_rest + goal[UP]) * rim.likeness[:, None] - at_rest + self._tolerance
        high[UP] = np.maximum(np.where(is_pressed, sealed, high[UP] + closing.clip(0)), low[UP] + self._tolerance)
        return Limits(self.region.gaps, np.eye(3), low, high, _LIP_SOFTNESS)


def _teeth_obstacles(target: Anatomy, hard: Floats) -> dict[bool, Obstacle]:
    """Return an obstacle for the hard parts on the skull, under False, and for those on the jaw, under True."""
    head, (upper, lower) = target.head, hard_parts(target, hard)
    if not len(points := head.points[upper | lower]):
        return {}
    centre, extent = (points.min(axis=0) + points.max(axis=0)) / 2, np.ptp(points, axis=0) + _BEHIND_TEETH
    centre[FORWARD] -= _BEHIND_TEETH
    axes = np.diag([1, 1, min(extent[LEFT] / extent[FORWARD], 1)])
    floor, raised = head.skin.points[lower[head.skin.vertices], UP], centre.copy()
    if len(floor):
        raised[UP] = max(centre[UP], floor.min() + _OVER_FLOOR)
    obstacles = {}
    for on_jaw, chosen, origin, view in ((False, upper, centre, axes), (True, lower, raised, _LOOKING_DOWN @ axes)):
        vertices, triangles = mesh.submesh(head.triangles, chosen)
        if len(triangles):
            obstacles[on_jaw] = Obstacle(head.points[vertices], triangles, origin, view, blunting=1, widest=_ALL_ROUND)
    return obstacles

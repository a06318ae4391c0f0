"""How the inside of a mouth that stands open gives way as its jaw shuts, so that nothing comes through the skin.

Such a mouth was never modelled shut, and often has no room for its own fangs. A tooth that would pierce the other jaw
draws back whole into its own, like a claw. One that fits, or that passes in front of the lip, stays on its bone.
"""

from __future__ import annotations

import numpy as np

from ..anatomy.anatomy import Anatomy
from ..anatomy.frame import LEFT
from ..deform.hinge import Hinge
from ..geometry import mesh
from ..geometry.rays import hits
from ..model.arrays import Floats, Ints
from ..model.names import Role

_ROW = 0.5  # In mouth widths. A wider piece is a whole row, which must not sink because a molar grazes the cheek.
_WORTHWHILE = 0.5  # A tooth stays put in a jaw that is too thin for this fraction of the way, or its root would show.


def shutting_weights(target: Anatomy, hinge: Hinge, skin_weights: Floats) -> Floats:
    """Return the (points,) weights of the head's loose parts on a rising jaw, given the (skin,) weights on it."""
    head, parts = target.head, target.parts
    # A tongue is soft, so it is flattened between the jaws.
    weights = parts.mouth.of_parts * ~parts.having(Role.SKIN)
    weights *= 1 - parts.mouth.tongue * hinge.across_gap(head.points)
    if len(teeth := np.flatnonzero(parts.having(Role.UPPER_TEETH, Role.LOWER_TEETH))):
        is_lower, (least, most) = parts.having(Role.LOWER_TEETH)[teeth], _room(target, hinge, skin_weights, teeth)

        def greatest(values: Floats) -> Floats:
            """Return, for each point of the teeth, the greatest of the values on its piece."""
            found = np.full(head.island.max() + 1, -np.inf)
            np.maximum.at(found, head.island[teeth], values)
            return np.asarray(found[head.island[teeth]])

        needed, allowed = greatest(np.where(is_lower, 1 - most, least)), -greatest(np.where(is_lower, least - 1, -most))
        is_free = (
            greatest(head.points[teeth, LEFT]) + greatest(-head.points[teeth, LEFT]) < _ROW * head.skin.mouth.width
        )
        is_free &= ~np.isin(teeth, head.skin.vertices) & (allowed > _WORTHWHILE * needed)
        weights[teeth] += np.where(is_lower, -1, 1) * is_free * np.minimum(needed, allowed).clip(0, 1)
    return np.asarray(weights, np.float32)


def _room(target: Anatomy, hinge: Hinge, skin_weights: Floats, teeth: Ints) -> tuple[Floats, Floats]:
    """Return the least and the most weight that keep each of the points `teeth` from crossing skin or an eyeball."""
    head, skin = target.head, target.head.skin
    places, on_jaw = hinge.swung(head.points), np.zeros(len(head.points))
    on_jaw[skin.vertices] = skin_weights
    is_seen = target.parts.having(Role.EYEBALL)
    is_seen[skin.vertices[skin.outer]] = True
    walls = head.triangles[mesh.within(is_seen & np.isfinite(places[:, 2]), head.triangles)]
    point, wall, above = hits(np.nan_to_num(places[teeth].T), np.nan_to_num(places.T), walls.T, 0)
    meeting = on_jaw[walls[wall]].mean(axis=1) + above
    least, most = np.zeros(len(teeth)), np.ones(len(teeth))
    np.maximum.at(least, point[above < 0], meeting[above < 0])
    np.minimum.at(most, point[above > 0], meeting[above > 0])
    return least, most

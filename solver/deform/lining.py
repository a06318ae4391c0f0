"""Decides where the mouth's lining is rigid: where teeth are joined to it, or the source has none to match it."""

from __future__ import annotations

import numpy as np

from ..anatomy.anatomy import Anatomy
from ..geometry import mesh
from ..geometry.vectors import smoothstep
from ..marks.tracing import MOUTH
from ..matching.correspondence import Correspondence
from ..model.arrays import Bools, Floats
from ..model.names import Role

# In face sizes behind the lips. The lining goes from soft to hard over this range.
_SOFT_TO_HARD = 0.1, 0.28
_USUAL_LINING = 0.6  # The range shrinks in proportion in a lining that is shallower than this.
_USUAL_MOUTH = 0.8  # It grows in proportion in a mouth that is wider than this.
_DEEP_LINING = 0.4  # A source's lining that is shallower than this cannot show how a whole mouth bends.
_HALF = 0.5  # Above this weight, a vertex counts as hard, or as on the jaw.


def hardness(fit: Correspondence, source: Anatomy, target: Anatomy) -> Floats:
    """Return (skin,) weights, which are 1 where the lining is skinned to the skull and the jaw."""
    skin, theirs = fit.proxy.skin, fit.source
    is_soft = theirs.depth[theirs.insides[MOUTH]].max(initial=0) > _DEEP_LINING
    is_soft = is_soft and source.parts.mouth.has_teeth and target.parts.mouth.has_teeth
    # A shallow lining that ends in a hole is only the back of the lips.
    is_open = mesh.border_vertices(skin.edges)[skin.lining].any() and not target.parts.having(Role.MOUTH).any()
    is_soft = is_soft or (is_open and skin.depth[skin.lining].max() < _DEEP_LINING)
    size = np.clip(skin.depth[skin.lining].max(initial=0) / _USUAL_LINING, _SOFT_TO_HARD[0], 1)
    size *= max(skin.mouth.width / _USUAL_MOUTH, 1)
    hard = smoothstep(*_SOFT_TO_HARD, skin.depth / size) * (skin.insides[MOUTH] & (not is_soft))
    return np.asarray(hard * (1 - fit.certainty[fit.proxy.cell]), np.float32)


def hard_parts(target: Anatomy, hard: Floats) -> tuple[Bools, Bools]:
    """Return two (points,) masks of what is hard in the mouth: on the skull, and on the jaw. `hard` is `hardness`."""
    head, parts = target.head, target.parts
    is_hard = parts.having(Role.UPPER_TEETH, Role.LOWER_TEETH, Role.MOUTH, Role.TONGUE) & ~parts.protruding
    is_hard[head.skin.vertices[hard > _HALF]] = True
    on_jaw = (parts.mouth.jaw if hard.any() else parts.mouth.of_parts) > _HALF
    return is_hard & ~on_jaw, is_hard & on_jaw

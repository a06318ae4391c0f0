"""Recognises lips that are a bare slit in a hollow head. A jaw would open them on the back of the skull."""

from __future__ import annotations

from ..geometry import rays
from ..model.names import Role
from .anatomy import Anatomy

# These are in mouth widths.
_LEAST_LINING = 0.3  # Lips that turn inwards have at least this area of skin behind them.
_BEHIND = 0.5  # The back of a head is at least this far behind the lips.


def is_bare_slit(anatomy: Anatomy) -> bool:
    """Tell whether the lips have no lining, teeth or tongue behind them. A mask, which has no back, is meant so."""
    skin = anatomy.head.skin
    mouth = skin.mouth
    if skin.areas[skin.lining].sum() > _LEAST_LINING * mouth.width**2:
        return False
    if anatomy.parts.having(Role.UPPER_TEETH, Role.LOWER_TEETH, Role.TONGUE, Role.MOUTH).any():
        return False
    ahead = rays.hits(mouth.centre[:, None], skin.points.T, skin.triangles.T, -1e-6)[2]
    return bool((ahead < -_BEHIND * mouth.width).any())

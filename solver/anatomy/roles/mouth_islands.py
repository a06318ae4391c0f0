"""Which loose islands are in the mouth: teeth, gums and the tongue. Lengths are in face sizes."""

from __future__ import annotations

import numpy as np
from scipy.spatial import cKDTree

from ...geometry.curves import resample
from ...geometry.vectors import length, scattered
from ...model.arrays import Bools, Floats
from ...model.vocabulary import Term
from ..frame import FORWARD, LEFT, UP
from ..head import Head
from .islands import Islands
from .lip_pieces import AtLips, lip_features

# A tooth's middle is at most this far beyond the mouth's corners, above or below the lips, and behind them.
_BESIDE_LIPS, _OFF_LIPS, _BEHIND_LIPS = 0.3, 0.55, 1.5
_LOWEST = 1.5  # no part of an island in the mouth is farther below the lips
UNDER_THE_SKIN = 0.1
_THROAT = (0, 0, -0.6)  # anything nearer to this point than the lips are is behind them
# A tusk's root is this near the lips, this near their level, and at least this much nearer to the throat.
_ROOT_REACH, _ROOT_OFF_LEVEL, _ROOT_DEPTH = 0.2, 0.1, 0.04
_NEARER_THE_SKIN = 2  # a sample under the cheek is this many times as far from the mouth as from the skin
# Fractions of an island's samples.
_MOSTLY_WITHIN, _MOSTLY_TUCKED, _MOSTLY_NAMED, _HIDDEN = 0.6, 0.8, 0.5, 0.8
_LIP_SAMPLES, _LINING_SAMPLES = 33, 2000


def islands_in_mouth(head: Head, islands: Islands, distance: Floats, is_under: Bools) -> tuple[Bools, AtLips]:
    """Return which islands are plainly in the mouth, and those that stand out at the lips and have to be scored.

    `distance` is each sample's from the outer skin, and `is_under` its side of it.
    """
    skin, points = head.skin, islands.samples
    low, high = islands.bounds(points)
    middle = (low + high) / 2
    eye_top = max(eye.points[:, UP].max() for eye in skin.eyes.values())
    near = (np.abs(middle[:, LEFT]) < skin.mouth.width / 2 + _BESIDE_LIPS) & (np.abs(middle[:, UP]) < _OFF_LIPS)
    near &= (middle[:, FORWARD] > -_BEHIND_LIPS) & (high[:, UP] < eye_top) & (low[:, UP] > -_LOWEST)

    lips = np.vstack([resample(line, _LIP_SAMPLES) for line in skin.mouth.lines])
    lip_distance, lip = cKDTree(lips).query(points)
    lining = skin.points[scattered(np.flatnonzero(skin.lining), skin.points, _LINING_SAMPLES)]
    from_cavity = np.minimum(lip_distance, cKDTree(lining).query(points)[0] if len(lining) else np.inf)
    # A blush or a tear that is stored under the cheek is much nearer to the skin than to the mouth.
    under_cheek = (distance < UNDER_THE_SKIN) & (_NEARER_THE_SKIN * distance < from_cavity)
    tucked = islands.mean(under_cheek) > _MOSTLY_TUCKED

    throat = np.array(_THROAT)
    to_throat, lip_to_throat = length(points - throat), length(lips[lip] - throat)
    # A tusk or a buck tooth is mostly in the open, but comes from behind the lips.
    behind_lips = (lip_distance < _ROOT_REACH) & (to_throat < lip_to_throat - _ROOT_DEPTH)
    behind_lips &= np.abs(points[:, UP] - lips[lip, UP]) < _ROOT_OFF_LEVEL
    in_cavity = (from_cavity < distance + 1e-6) & (to_throat < lip_to_throat)
    within, rooted = islands.mean(is_under | in_cavity), islands.mean(behind_lips)

    teeth_or_tongue = np.maximum(*map(head.hints.named, (Term.TEETH, Term.TONGUE)))
    named = islands.mean(teeth_or_tongue[islands.sampled]) > _MOSTLY_NAMED
    is_nose = (low[:, UP] > lips[:, UP].max()) & (within < _HIDDEN) & ~named
    near &= (islands.areas > 0) & ~(is_nose & (islands.bounds(lip_distance)[0] > _ROOT_REACH))
    stands_out = (islands.bounds(lip_distance)[0] < _ROOT_REACH) & (within < _HIDDEN) & ~named
    chosen = np.flatnonzero(near & stands_out)
    features = lip_features(head, islands, chosen, distance, lip_distance) if len(chosen) else {}
    features |= {"within": within[chosen], "behind the lips": rooted[chosen]}
    return near & ~is_nose & (named | ((within > _MOSTLY_WITHIN) & ~tucked)), AtLips(chosen, features, is_nose[chosen])

"""Fits the target's jaw bone to its solved chin, so that the teeth keep their place behind the lip."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..anatomy.anatomy import Anatomy
from ..anatomy.closure import gapes
from ..anatomy.frame import FORWARD, LEFT, UP
from ..anatomy.jaw import CHIN_REACH, UNDER_LIP, Jaw, on_chin
from ..geometry.rigid import Rigid
from ..geometry.vectors import apply, smoothstep
from ..matching.correspondence import Correspondence
from ..matching.scaling import mouth_scale
from ..model.arrays import Bools, Floats
from ..model.names import Role
from .lining import hard_parts

_HINGE_WEIGHT = 0.05  # Each hinge counts this much against the chin, which alone would leave the rotation loose.
_AJAR = 0.08, 0.16  # In mouth widths. The lips shut a smaller gap at rest by themselves, and the jaw a larger one.
_TEETH_APART = 0.3  # The teeth of an open jaw leave more than this fraction of the lips' gap free.
_LIPS_ALONE = 0.35  # In mouth widths. Lips can part this far over a shut jaw, so a smaller gap needs teeth to tell.
_BEHIND_LIPS = 0.5  # In mouth widths. What spans the gap farther back than this is a throat, and no clenched teeth.
_FRONT_TEETH = 0.15  # In face sizes. Front teeth are this near to the midline and to the front of their row.


class JawFit:
    def __init__(self, fit: Correspondence, source: Anatomy, target: Anatomy, scales: Floats, hardness: Floats) -> None:
        """`scales` is (nodes, 3, 3), and `hardness` has a value for each vertex of the skin."""
        proxy, self._open_at_rest = fit.proxy, _open_at_rest(target, hardness)
        self._chin = np.flatnonzero(on_chin(fit.places, fit.source_depth, UNDER_LIP) & ~proxy.inside)
        weights = proxy.areas[self._chin] * smoothstep(CHIN_REACH, 2 * UNDER_LIP, fit.source_depth[self._chin])
        self._weights = np.r_[weights / max(weights.sum(), 1e-12), _HINGE_WEIGHT, _HINGE_WEIGHT]
        self._scales, self._mouth_scale = scales[self._chin], mouth_scale(proxy.skin.mouth, fit.source.mouth)
        self._places = np.vstack([fit.places[self._chin], Jaw(source).hinges])
        self._points = np.vstack([proxy.points[self._chin], Jaw(target).hinges])

    def bone(self, theirs: Sequence[Rigid | None], sampled: Floats, motion: Floats, pressure: Floats) -> Floats:
        """Return the (4, 3, keys) bone, given the source's jaw in each key.

        `sampled` and `motion` are the (nodes, 3, keys) motion of the source and of the target. What the source's lips
        add to its chin is left out. A jaw that is open at rest, such as a beak, also closes under (keys,) `pressure`.
        """
        bone = np.zeros((4, 3, len(theirs)), np.float32)
        for key, rigid in enumerate(theirs):
            if amount := 1 if rigid else self._open_at_rest * (pressure[key] > 0):
                offsets = rigid.offsets(self._places) if rigid else np.zeros_like(self._places)
                chin = motion[self._chin, :, key] - apply(self._scales, sampled[self._chin, :, key] - offsets[:-2])
                hinges = offsets[-2:] * self._mouth_scale
                bone[..., key] = Rigid.fit(self._points, amount * np.vstack([chin, hinges]), self._weights).affine
        return bone


def stands_open(target: Anatomy) -> bool:
    """Tell whether the jaw is wide open at rest, as opposed to lips that grin over clenched teeth."""
    teeth = target.parts.having(Role.UPPER_TEETH, Role.LOWER_TEETH, Role.MOUTH)
    mouth, on_jaw = target.head.skin.mouth, target.parts.mouth.of_parts > 0.5
    if not teeth.any():
        return mouth.height > _LIPS_ALONE * mouth.width
    return gapes(mouth) and _between(target, teeth & ~on_jaw, teeth & on_jaw) > _TEETH_APART


def _open_at_rest(target: Anatomy, hardness: Floats) -> float:
    """Return the fraction of the lips' gap at rest that the jaw can close. It is 0 for a grin over clenched teeth."""
    mouth = target.head.skin.mouth
    gaping = float(smoothstep(*_AJAR, mouth.height / mouth.width))
    return gaping and gaping * _between(target, *hard_parts(target, hardness))


def _between(target: Anatomy, *rows: Bools) -> float:
    """Return the gap between the fronts of an upper and a lower (points,) mask, as a fraction of the lips' gap."""
    head, mouth = target.head, target.head.skin.mouth
    is_at_lips = head.points[:, FORWARD] > mouth.centre[FORWARD] - _BEHIND_LIPS * mouth.width
    is_at_lips &= np.abs(head.points[:, LEFT]) < _FRONT_TEETH
    upper, lower = (head.points[is_at_lips & chosen] for chosen in rows)
    if not len(upper) or not len(lower):
        return 1
    above, below = (row[row[:, FORWARD] > row[:, FORWARD].max() - _FRONT_TEETH, UP] for row in (upper, lower))
    return float(np.clip((above.min() - below.max()) / mouth.height, 0, 1))

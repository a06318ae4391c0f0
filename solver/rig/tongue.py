"""The tongue's own motion, over and above the jaw's."""

from __future__ import annotations

import numpy as np
from scipy.spatial.distance import cdist

from ..anatomy.anatomy import Anatomy
from ..anatomy.frame import FORWARD, UP
from ..anatomy.probe import Probe
from ..geometry.rigid import Rigid
from ..geometry.vectors import scattered
from ..matching.scaling import mouth_scale
from ..model.arrays import Floats

_BLUR = 0.12  # Matching is blurred over this fraction of the tongue's bounding box.
_AXIS_WEIGHTS = (0.7, 0.3, 1)  # These weigh distances across, up and along the tongue in a match.
_SURELY_TONGUE, _BODY = 0.9, 0.5  # Above these weights, the source's tongue is read and the target's is bounded.
_SOURCE_SAMPLES, _BODY_SAMPLES = 250, 2000
_BY_LIPS = 0.25  # A tongue's height at the lips is measured over this fraction of its length.
_LEAST_REACH = 0.3  # A part that moves less than this fraction of the tip's travel is the root, and is lifted less.
_THICKEST = 1.15  # Between the lips, a tongue is at most this many times as thick as the source's.
_LAG = 0.35  # A tongue that follows the jaw to within this fraction has no motion of its own.


class Tongue:
    """Matches two tongues by place within their bounding boxes."""

    def __init__(self, source: Anatomy, target: Anatomy) -> None:
        weights = target.parts.mouth.tongue
        self.vertices = np.flatnonzero(weights > 0)
        self._probe = Probe(source.head, np.flatnonzero(source.parts.mouth.tongue > _SURELY_TONGUE), _SOURCE_SAMPLES)
        self._points, self._weights = target.head.points[self.vertices], weights[self.vertices, None]
        self._body = self._points[scattered(np.flatnonzero(self._weights > _BODY), self._points, _BODY_SAMPLES)]
        self._scale = mouth_scale(target.head.skin.mouth, source.head.skin.mouth)
        self._lips = source.head.skin.mouth.centre, target.head.skin.mouth.centre

    def own_motion(self, offsets: Floats, jaw: Rigid | None) -> Floats | None:
        """Return the (vertices, 3) motion that a key's (n, 3) offsets add to the jaw's, or None."""
        if not len(self._body) or (motion := self._probe.read(offsets)) is None:
            return None
        theirs = self._probe.points
        if jaw:
            with_jaw = jaw.offsets(theirs)
            # The root lags behind an opening jaw on most rigs, which is not a gesture to copy.
            if np.linalg.norm(motion - with_jaw) < _LAG * np.linalg.norm(with_jaw):
                return None
            motion = motion - with_jaw
        nearness = np.exp(-cdist(_boxed(self._points, self._body), _boxed(theirs, theirs), "sqeuclidean") / _BLUR**2)
        nearness += 1e-200
        carried = nearness / nearness.sum(axis=1, keepdims=True) @ motion * self._scale
        return np.asarray((carried + self._aim(motion, carried)) * self._weights)

    def _aim(self, motion: Floats, carried: Floats) -> Floats:
        """Return the (vertices, 3) correction that sends the tongue between the lips, as far out as the source's.

        Matching the tip's height fails: where a thick tongue droops over the lower lip, a thin one would go through it.
        """
        theirs = self._probe.points + motion - self._lips[0]
        if (beyond := theirs[:, FORWARD].max()) <= 0:
            return np.zeros(3)
        ours = self._points + carried * self._weights - self._lips[1]
        tip = ours[:, FORWARD].argmax()
        reach = np.clip(carried[:, FORWARD] / max(carried[tip, FORWARD], 1e-9), 0, 1)
        ahead = reach * (beyond * self._scale[FORWARD] - ours[tip, FORWARD])
        ours[:, FORWARD] += ahead * self._weights[:, 0]

        is_body = self._weights[:, 0] > _BODY
        their_height, their_thickness = _at_lips(theirs, theirs[:, UP])
        height, thickness = _at_lips(ours[is_body], ours[is_body, UP])
        bulk = thickness / (their_thickness * self._scale[UP] + 1e-9)
        rise = their_height * self._scale[UP] * min(bulk, 1) ** 2 - height
        # A tongue that fills its mouth flattens as it comes out.
        rise = rise + (_THICKEST / max(bulk, _THICKEST) - 1) * (ours[:, UP] - height)
        at_lips = max(_at_lips(ours[is_body], (reach * self._weights[:, 0])[is_body])[0], _LEAST_REACH)
        return np.column_stack([np.zeros(len(reach)), np.minimum(reach / at_lips, 1) * rise, ahead])


def _at_lips(points: Floats, values: Floats) -> tuple[float, float]:
    """Return the mean and the deviation of (k,) `values` where the (k, 3) `points` pass the lips, at the origin."""
    ahead = points[:, FORWARD]
    weights = np.exp(-np.square(ahead / (_BY_LIPS * np.ptp(ahead) + 1e-9))) + 1e-9
    line = np.c_[np.ones(len(ahead)), ahead]
    fitted = np.linalg.lstsq(line * weights[:, None], values * weights, rcond=None)[0]
    return float(fitted[0]), float(np.sqrt(np.average(np.square(values - line @ fitted), weights=weights**2)))


def _boxed(points: Floats, body: Floats) -> Floats:
    return np.asarray((points - body.min(axis=0)) / (np.ptp(body, axis=0) + 1e-9) * _AXIS_WEIGHTS)

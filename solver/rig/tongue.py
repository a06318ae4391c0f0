"""The tongue's own motion, over and above the jaw's."""

from __future__ import annotations

import numpy as np
from scipy.spatial.distance import cdist

from ..anatomy.anatomy import Anatomy
from ..anatomy.frame import FORWARD, UP
from ..anatomy.probe import Probe
from ..geometry.rigid import Rigid
from ..geometry.vectors import evenly
from ..matching.scaling import mouth_scale
from ..model.arrays import Floats

_BLUR = 0.12  # of the tongue's extent
_AXIS_WEIGHTS = (0.7, 0.3, 1)  # how much a place across, up and along the tongue counts in a match
_SURELY_TONGUE, _BODY = 0.9, 0.5  # the tongue's weights from which the source is read, and the target is boxed
_SOURCE_SAMPLES, _BODY_SAMPLES = 250, 2000
_LAG = 0.35  # of the jaw's motion


class Tongue:
    """Matches two tongues by place within their bounding boxes."""

    def __init__(self, source: Anatomy, target: Anatomy) -> None:
        weights = target.parts.mouth.tongue
        self.vertices = np.flatnonzero(weights > 0)
        self._probe = Probe(source.head, np.flatnonzero(source.parts.mouth.tongue > _SURELY_TONGUE), _SOURCE_SAMPLES)
        self._points, self._weights = target.head.points[self.vertices], weights[self.vertices, None]
        self._body = self._points[evenly(np.flatnonzero(self._weights > _BODY), _BODY_SAMPLES)]
        self._scale = mouth_scale(target.head.skin.mouth, source.head.skin.mouth)
        self._lips = _lips(source), _lips(target)

    def own_motion(self, offsets: Floats, jaw: Rigid | None) -> Floats | None:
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
        """What to add so that a tip which passes the source's lips passes the target's, as far and as high."""
        theirs = self._probe.points + motion
        beyond = theirs[theirs[:, FORWARD].argmax()] - self._lips[0]
        if beyond[FORWARD] <= 0:
            return np.zeros(3)
        ours = self._points + carried * self._weights
        tip = ours[:, FORWARD].argmax()
        short = self._lips[1] + beyond * self._scale - ours[tip]
        reach = np.clip(carried[:, FORWARD] / max(carried[tip, FORWARD], 1e-9), 0, 1)
        return np.outer(reach, (0, short[UP], short[FORWARD]))


def _lips(anatomy: Anatomy) -> Floats:
    return anatomy.head.skin.mouth.centre


def _boxed(points: Floats, body: Floats) -> Floats:
    return np.asarray((points - body.min(axis=0)) / (np.ptp(body, axis=0) + 1e-9) * _AXIS_WEIGHTS)

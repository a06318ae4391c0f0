"""Tells from the source's lips alone which keys hold them together, as for a P."""

from __future__ import annotations

import numpy as np

from ..anatomy.closure import gap_change, mean_gap
from ..anatomy.frame import LEFT, UP
from ..geometry.fields import travel
from ..geometry.vectors import smoothstep
from ..marks.tracing import MOUTH
from ..matching.correspondence import Correspondence
from ..model.arrays import Floats
from .rim import ProxyRim

# All are in the source's mouth widths. A pair is a ramp: the effect is 0 at the first value and 1 at the second.
_OPEN_AT_REST = 0.04
_LIP_BODY = 0.2, 0.1  # The outside of a lip is this far from its edge, in a band this wide.
_ALONG_LIP = 0.15  # The squeeze of a pair is averaged this far along the lips.
_SQUEEZED = 0.02, 0.066  # The outsides of the lips come together by this much.
_PARTED = 0.03, 0.01
_CROSSED = 0.2, 0.1  # Lips that cross this far are meant for an open jaw, and are not pressed.
_PULLED = 0.25, 0.15  # A smile also squeezes the lips, but it moves their corners this far.
_ONE_SIDED = 0.5  # This is a fraction. A key is one-sided if its squeeze is this unbalanced between left and right.
_MIDDLE = 0.1  # This is a fraction of the lips' length. Left fades into right this far to either side of their middle.


class Pressing:
    """The source's own vertices are read, so that a key presses every target's lips alike, however coarse they are."""

    def __init__(self, fit: Correspondence, rim: ProxyRim) -> None:
        source, self._rim, self._mouth = fit.source, rim, fit.source.mouth
        self._width = width = self._mouth.width
        body = np.flatnonzero(source.nearest_to(MOUTH) & ~source.inside & (source.depth < width / 2))
        self.vertices = np.r_[self._mouth.rim, body]
        from_edge = (source.depth[body] / width - _LIP_BODY[0]) / _LIP_BODY[1]
        aside = (self._mouth.points[:, None, LEFT] - source.points[body, LEFT]) / (_ALONG_LIP * width)
        near, above = source.areas[body] * np.exp(-(from_edge**2) - aside**2), source.side[body] > 0
        upper, lower = (near * lip + 1e-99 for lip in (above, ~above))
        squeeze = lower / lower.sum(axis=1, keepdims=True) - upper / upper.sum(axis=1, keepdims=True)
        self._squeeze = (squeeze / width).astype(np.float32)

    def parted(self, sampled: Floats) -> Floats:
        """Return how far each key parts the source's lips, given their (nodes, 3, keys) motion."""
        return np.asarray(self._rim.mean(self._rim.change(sampled)[:, UP]) / self._width)

    def pressure(self, on_lips: Floats) -> Floats:
        """Return the (rim, keys) fraction of a gap at rest that each key shuts, given its motion at `vertices`."""
        mouth, (on_rim, on_body) = self._mouth, np.split(on_lips, [len(self._mouth.rim)])
        at_rest, parted = mean_gap(mouth) / self._width, gap_change(mouth, on_rim) / self._width
        in_reach = smoothstep(*_CROSSED, -parted - at_rest)
        if at_rest > _OPEN_AT_REST:
            return np.tile((-parted / at_rest).clip(0, 1) * in_reach, (len(self._rim.nodes), 1))
        squeezed = (self._squeeze @ on_body[:, UP]).clip(0)
        # A one-sided key shuts its own side, so that the left and the right key add up to the whole.
        sides = ((mouth.along - 0.5) / _MIDDLE).clip(-1, 1)
        lean = (mouth.weights * sides) @ squeezed / (mouth.weights @ squeezed + 1e-9)
        theirs, ours = (
            1 - smoothstep(0, _ONE_SIDED, np.abs(lean)) * smoothstep(0.5, -0.5, np.outer(along - 0.5, np.sign(lean)))
            for along in (mouth.along, self._rim.opening.along)
        )
        pressed = smoothstep(*_SQUEEZED, mouth.weights @ squeezed / (mouth.weights @ theirs))
        pulled = travel(on_rim[[0, -1]]).max(axis=0) / self._width
        return np.asarray(ours * pressed * in_reach * smoothstep(*_PARTED, parted) * smoothstep(*_PULLED, pulled))

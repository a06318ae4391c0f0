"""Tells from the source's lips alone which keys hold them together, as for a P."""

from __future__ import annotations

import numpy as np

from ..anatomy.frame import LEFT, UP
from ..geometry.fields import travel
from ..geometry.vectors import smoothstep
from ..matching.correspondence import Correspondence
from ..model.arrays import Floats
from .rim import ProxyRim

# All are in the source's mouth widths. A pair is a ramp: the effect is 0 at the first value and 1 at the second.
_OPEN_AT_REST = 0.04
_LIP_BODY = 0.2, 0.1  # The outside of a lip is this far from its edge, in a band this wide.
_ALONG_LIP = 0.15  # The squeeze of a pair is averaged this far along the lips.
_SQUEEZED = 0.022, 0.06  # The outsides of the lips come together by this much.
_PARTED = 0.03, 0.01
_CROSSED = 0.2, 0.1  # Lips that cross this far are meant for an open jaw, and are not pressed.
_PULLED = 0.25, 0.15  # A smile also squeezes the lips, but it moves their corners this far.
_ONE_SIDED = 0.5  # This is a fraction. A key is one-sided if its squeeze is this unbalanced between left and right.


class Pressing:
    def __init__(self, fit: Correspondence, rim: ProxyRim) -> None:
        proxy, self._rim, self._width = fit.proxy, rim, fit.source.mouth.width
        self._body = body = rim.zone[~proxy.inside[rim.zone] & (fit.source_depth[rim.zone] < self._width / 2)]
        from_edge = (fit.source_depth[body] / self._width - _LIP_BODY[0]) / _LIP_BODY[1]
        aside = (fit.places[rim.nodes, None, LEFT] - fit.places[body, LEFT]) / (_ALONG_LIP * self._width)
        above = proxy.skin.side[proxy.nodes[body]] > 0
        upper, lower = (np.exp(-(from_edge**2) - aside**2) * lip + 1e-99 for lip in (above, ~above))
        squeeze = lower / lower.sum(axis=1, keepdims=True) - upper / upper.sum(axis=1, keepdims=True)
        self._squeeze = (squeeze / self._width).astype(np.float32)
        self._at_rest = float(rim.mean(rim.source_gaps[:, UP])) / self._width

    def parted(self, sampled: Floats) -> Floats:
        """Return how far each key parts the source's lips, given their (nodes, 3, keys) motion."""
        return np.asarray(self._rim.mean(self._rim.change(sampled)[:, UP]) / self._width)

    def pressure(self, sampled: Floats) -> Floats:
        """Return the (rim, keys) fraction of a gap at rest that each key shuts."""
        parted = self.parted(sampled)
        in_reach = smoothstep(*_CROSSED, -parted - self._at_rest)
        if self._at_rest > _OPEN_AT_REST:
            return np.tile((-parted / self._at_rest).clip(0, 1) * in_reach, (len(self._squeeze), 1))
        squeezed = (self._squeeze @ sampled[self._body, UP]).clip(0)
        # A one-sided key shuts its own side, so that the left and the right key add up to the whole.
        aside = self._rim.opening.along[:, None] - 0.5
        lean = self._rim.mean(np.sign(aside) * squeezed) / (self._rim.mean(squeezed) + 1e-9)
        fractions = 1 - smoothstep(0, _ONE_SIDED, np.abs(lean)) * smoothstep(0.5, -0.5, aside * np.sign(lean))
        pressed = smoothstep(*_SQUEEZED, self._rim.mean(squeezed) / self._rim.mean(fractions))
        pulled = travel(sampled[self._rim.nodes[[0, -1]]]).max(axis=0) / self._width
        return np.asarray(fractions * pressed * in_reach * smoothstep(*_PARTED, parted) * smoothstep(*_PULLED, pulled))

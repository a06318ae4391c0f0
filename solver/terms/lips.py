"""The lip term: paired lips part, meet and shift in depth as the source's do.

For each pair, the *change* in upper minus lower is tied to the source's change, scaled to the
mouth. So the target keeps its own bite, and keys that cancel on the source cancel here too.
"""

from __future__ import annotations

import numpy as np

from ..arrays import Floats, smoothstep
from ..frame import LEFT, UP
from ..marks import MOUTH
from ..pairing import Pairing
from ..settings import Settings
from .rim import Rim

# In mouth widths: lips that pass through each other by more belong to a key for use with an open jaw.
_CROSSED = 0.2


class Lips:
    def __init__(self, pairing: Pairing, settings: Settings) -> None:
        self.rim = rim = Rim(pairing, MOUTH, 0.45, settings.lip_weight * settings.lips)
        self.tolerance = settings.lip_tolerance / 100 * rim.opening.width
        self._scale = pairing.mouth_scale
        self._source_width = width = pairing.source.head.skin.mouth.width
        self._source_gap = rim.opening.shares @ rim.source_gaps[:, UP] / width
        slack = rim.opening.gaps[:, UP] - self._scale[UP] * rim.source_gaps[:, UP]
        self._slack = slack * smoothstep(0.02, 0.04, abs(rim.opening.shares @ slack) / rim.opening.width)

        # The outsides of the two lips, which come together when lips press that already touch.
        proxy, places = pairing.proxy, pairing.fit.places
        body = np.abs(pairing.source_depth[rim.zone] - 0.2 * width) < 0.1 * width
        body &= ~proxy.inside[rim.zone] & (np.abs(places[rim.zone, LEFT]) < 0.3 * width)
        above = proxy.skin.side[proxy.nodes[rim.zone]] > 0
        self._bodies = rim.zone[body & above], rim.zone[body & ~above]

    def opening(self, sampled: Floats) -> float:
        """The mean gap that the source's motion adds, in mouth widths."""
        return float(self.rim.opening.shares @ self.rim.change(sampled)[:, UP] / self._source_width)

    def cross(self, sampled: Floats) -> bool:
        """Whether the key, like ARKit's mouthClose, only makes sense added to an open jaw."""
        return self._source_gap + self.opening(sampled) < -_CROSSED

    def wanted(self, sampled: Floats) -> Floats:
        """The change of each pair's gap. A gap that only the target has at rest shuts when lips press."""
        change = self.rim.change(sampled) * self._scale
        if self._slack.any() and not self.cross(sampled):
            change[:, UP] -= self._pressure(sampled) * self._slack
        return change

    def _pressure(self, sampled: Floats) -> float:
        opening = self.opening(sampled)
        if self._source_gap > 0.04:
            return float(np.clip(-opening / self._source_gap, 0, 1))
        above, below = (sampled[nodes, UP].sum() / max(len(nodes), 1) for nodes in self._bodies)
        return float(smoothstep(0.01, 0.05, (below - above) / self._source_width) * smoothstep(0.02, 0, opening))

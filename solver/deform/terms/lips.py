"""The lip term: paired lips part, meet and shift in depth as the source's do.

For each pair, the *change* in upper minus lower is tied to the source's change, scaled to the
mouth. So the target keeps its own bite, and keys that cancel on the source cancel here too.
"""

from __future__ import annotations

import numpy as np

from ...anatomy.frame import LEFT, UP
from ...geometry.vectors import length, smoothstep
from ...marks.tracing import MOUTH
from ...matching.pairing import Pairing
from ...model.arrays import Floats
from ...model.settings import Settings
from ..companions import CROSSED
from .rim import Rim

_OPEN_AT_REST = 0.04  # in mouth widths


class Lips:
    def __init__(self, pairing: Pairing, settings: Settings) -> None:
        self.rim = rim = Rim(pairing, MOUTH, 0.45, settings.lip_weight * settings.lips)
        self.tolerance = settings.lip_tolerance / 100 * rim.opening.width
        self._scale = pairing.mouth_scale
        self._source_width = width = pairing.source.head.skin.mouth.width
        self._source_gaps = rim.source_gaps[:, UP] / width
        self._gaps, self._unlike = rim.opening.gaps[:, UP], 1 - pairing.likeness[rim.nodes]

        # The outsides of the two lips, which come together when lips press that already touch.
        proxy, places = pairing.proxy, pairing.fit.places
        self._body = rim.zone[~proxy.inside[rim.zone] & (pairing.source_depth[rim.zone] < 0.35 * width)]
        apart = np.hypot(
            (places[rim.nodes, None, LEFT] - places[self._body, LEFT]) / 0.15,
            (pairing.source_depth[self._body] - 0.2 * width) / 0.1,
        )
        above = proxy.skin.side[proxy.nodes[self._body]] > 0
        upper, lower = (np.exp(-((apart / width) ** 2)) * chosen + 1e-99 for chosen in (above, ~above))
        self._squeeze = (lower / lower.sum(axis=1)[:, None] - upper / upper.sum(axis=1)[:, None]) / width

    def are_moved(self, sampled: Floats) -> bool:
        return bool(np.abs(sampled.take(self._body, axis=0)).max(initial=0) > 0.003)

    def cross(self, sampled: Floats) -> bool:
        """Whether the key, like ARKit's mouthClose, only makes sense added to an open jaw."""
        gaps = self._source_gaps + self.rim.change(sampled)[:, UP] / self._source_width
        return bool(self.rim.opening.shares @ gaps < -CROSSED)

    def wanted(self, sampled: Floats, may_press: bool = True) -> Floats:
        """The change of each pair's gap. A gap that only the target has at rest shuts when lips press."""
        change = self.rim.change(sampled)
        if not self.are_moved(sampled):
            return np.asarray(change * self._scale)
        # Lips that slide past each other, as under a thrust jaw, stay sealed on lips of another shape.
        _, parted, slid = self.rim.opening.shares @ change
        change[:, UP] -= change[:, UP].clip(0) * self._unlike * smoothstep(0.3, 0.15, abs(parted) / (abs(slid) + 1e-9))
        closing = self._closing(change[:, UP], sampled) if may_press and not self.cross(sampled) else 0
        change = change * self._scale
        change[:, UP] -= closing
        return np.asarray(change)

    def _closing(self, parting: Floats, sampled: Floats) -> Floats:
        """How much further than the source's the lips come together."""
        shares = self.rim.opening.shares
        parted = shares @ parting / self._source_width
        if (source_gap := shares @ self._source_gaps) > _OPEN_AT_REST:
            unlike = self._gaps - self._scale[UP] * self._source_gaps * self._source_width
            return np.asarray(unlike * np.clip(-parted / source_gap, 0, 1))
        _, squeeze, slide = (self._squeeze @ sampled.take(self._body, axis=0)).T
        # Lips that slide past each other only give what they are squeezed, and a smile does not press.
        pressure = np.maximum(2.5 * (squeeze - np.abs(slide)), squeeze).clip(0)
        pull = length(sampled[self.rim.nodes[[0, -1]]]).max() / self._source_width
        pressure *= smoothstep(0.25, 0.15, pull) * smoothstep(0.02, 0, parted)
        left = (self._gaps + self._scale[UP] * parting).clip(0) * self._unlike
        return np.asarray(left * np.minimum(pressure * self.rim.opening.width / (left.max() + 1e-9), 1))

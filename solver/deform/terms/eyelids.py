"""The eyelid term: virtual triangles that span the eye collapse as the source's do.

Each lid vertex makes a triangle with the edge that faces it on the other lid. The term acts on
that triangle's altitude, which needs no normal once it has collapsed and no inverse where the lids
are shut at rest. The altitude shrinks by the same share as on the source.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...anatomy.frame import UP
from ...geometry.vectors import smoothstep
from ...matching.pairing import Pairing
from ...model.arrays import Floats
from ...model.settings import Settings
from .rim import Rim

# A key that closes this share of the source's eye is on its way from a squint to a blink.
_NEARLY_SHUT = (0.72, 0.88)
# In eye widths: shut lids overlap by this much, or chinks would show between their straight edges.
_OVERLAP = 0.008


@dataclass(frozen=True, eq=False)
class Closure:
    """What one key does to an eye."""

    closed: float  # the share of the source's eye that the key covers
    shut: float  # 1 when the lids are to meet
    gains: Floats  # per rim vertex: vertical motion on the target per that on the source
    wanted: Floats  # change of each altitude


class Eyelids:
    def __init__(self, pairing: Pairing, side: str, settings: Settings) -> None:
        proxy = pairing.proxy
        eye, theirs = proxy.openings[side], pairing.source.head.skin.eyes[side]
        chosen = settings.eyelids in ("BOTH", {"L": "LEFT", "R": "RIGHT"}[side])
        self.rim = rim = Rim(pairing, side, 0.7 * max(eye.width, 0.4), settings.eyelid_weight * chosen)
        self._up, self._source_up = eye.axes[UP], theirs.axes[UP]
        self._scale, self._ratio = pairing.eye_scale(side), eye.width / theirs.width

        self._heights = np.maximum(eye.gaps @ self._up, 0)
        source_heights = np.maximum(rim.source_gaps @ self._source_up, 0)
        self._source_height = float(eye.shares @ source_heights)
        self._source_is_open = self._source_height > 0.05 * theirs.width
        self._gains = np.full(len(rim.nodes), self._ratio)
        if self._source_is_open:
            # Towards the corners both heights vanish, and their ratio gives way to the whole eye's.
            overall, floor = eye.shares @ self._heights / self._source_height, 0.3 * self._source_height
            self._gains = (self._heights + floor * overall) / (source_heights + floor)

        taper = np.sin(np.pi * eye.along).clip(0) ** 0.25
        left_open = np.minimum((settings.lid_gap / 100 or -_OVERLAP) * eye.width * taper, self._heights)
        self._shutting = np.outer(left_open, self._up) - eye.gaps
        # The upper lid ends at the target's own brow, however low that sits.
        self.brow_depth = self._headroom = rim.reach
        if (brow := pairing.target.landmarks.get(f"brow.{side}")) is not None:
            self.brow_depth = float(np.clip(proxy.skin.depth[proxy.skin.nearest_outer(brow)[1]], 0.1, rim.reach))
            self._headroom = brow @ self._up - (eye.points @ self._up).max()
        above = proxy.skin.side[proxy.nodes[rim.zone]].clip(0, 1)
        lid_end = above * self.brow_depth + (1 - above) * min(rim.reach, 0.3)
        self._lid = smoothstep(lid_end, 0.25 * lid_end, rim.depth) * rim.firmness

    def are_moved(self, sampled: Floats) -> bool:
        """Whether the key moves the lids, or the skin around them, by more than a scan's noise."""
        on_rim, around = (np.abs(sampled.take(nodes, axis=0)).max() for nodes in (self.rim.nodes, self.rim.zone))
        return bool(on_rim > 0.004 or around > 0.03)

    def closure(self, sampled: Floats) -> Closure:
        change = self.rim.change(sampled)
        rise = change @ self._source_up
        closed = -(self.rim.opening.shares @ rise) / self._source_height if self._source_is_open else 0.0
        gains = self._gains if closed >= 0 else self._opening_gains(sampled)
        wanted = change @ self._scale.T
        wanted += np.outer(np.maximum(gains * rise, -self._heights) - wanted @ self._up, self._up)
        shut = float(smoothstep(*_NEARLY_SHUT, closed))
        return Closure(closed, shut, gains / max(closed, 1), wanted + shut * (self._shutting - wanted))

    def _opening_gains(self, sampled: Floats) -> Floats:
        """A lid rises no more than halfway to the brow, and one that is shut at rest can still open."""
        rise = max((sampled[self.rim.nodes] @ self._source_up).max(), 1e-9)
        return np.asarray(
            np.maximum(np.minimum(self._gains, min(0.5 * self._headroom / rise, 1.8 * self._ratio)), 0.6 * self._ratio)
        )

    def adapt(self, guess: Floats, sampled: Floats, closure: Closure) -> None:
        """Scale the lids' share of the motion to the eye's height. A brow that moves more keeps the rest."""
        rim = self.rim
        edge = rim.spread @ (sampled[rim.nodes] @ self._source_up)
        with_lid = np.clip(sampled[rim.zone] @ self._source_up, np.minimum(edge, 0), np.maximum(edge, 0))
        guess[rim.zone] += np.outer(self._lid * (rim.spread @ closure.gains - self._ratio) * with_lid, self._up)
        if closure.shut:
            rim.settle(guess, closure.wanted)

"""Where each node of the target's proxy lies on the source, and how far that match can be relied on."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..anatomy.skin import Skin
from ..anatomy.surface import Matches
from ..geometry import mesh
from ..geometry.vectors import length, smoothstep
from ..model.arrays import Floats
from .proxy import Proxy

# Mean strain between matched edges: above the first two skins differ, below the second they are the same.
_UNLIKE_TO_ALIKE = 0.08, 0.02
_BLUR_ROUNDS = 4
_FACE_DEPTH = 0.7  # in face sizes from the lids and lips: the fit's error is taken over this much skin


@dataclass(frozen=True, eq=False)
class Correspondence:
    """Its arrays have one row for each node."""

    source: Skin
    proxy: Proxy
    matches: Matches
    misfit: Floats  # how far the fitted skin stayed from the source's
    same_topology: bool

    @cached_property
    def sides(self) -> list[str]:
        """The sides on which both faces have an eye."""
        return [side for side in self.proxy.skin.eyes if side in self.source.eyes]

    @cached_property
    def places(self) -> Floats:
        """The matched points, in the source's face space."""
        return self.matches.sample(self.source.points)

    @cached_property
    def source_depth(self) -> Floats:
        return self.matches.sample(self.source.depth)

    @cached_property
    def likeness(self) -> Floats:
        """1 where the target has the very shape of the source, so that there is nothing to adapt."""
        edges = self.proxy.graph
        start, end = mesh.row_indices(edges), edges.indices
        apart = self.proxy.points - self.places
        stretch = np.bincount(start, length(apart[start] - apart[end]), len(apart))
        strain = stretch / (np.bincount(start, edges.data, len(apart)) + 1e-12)
        return smoothstep(*_UNLIKE_TO_ALIKE, self.proxy.blurred(strain, _BLUR_ROUNDS))

    @cached_property
    def certainty(self) -> Floats:
        """1 where the match is beyond doubt: the skins are alike, or share their vertex order."""
        return np.ones(len(self.misfit)) if self.same_topology else self.likeness

    @cached_property
    def error(self) -> float:
        """RMS distance left between the skins over the face, in percent of its size."""
        weights = self.proxy.areas * (self.proxy.depth < _FACE_DEPTH) * ~self.proxy.inside
        return float(100 * np.sqrt(weights @ self.misfit**2 / weights.sum()))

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

# `likeness` goes from 0 to 1 as the mean strain between matched edges falls through this range.
_UNLIKE_TO_ALIKE = 0.08, 0.02
_BLUR_ROUNDS = 4
_FACE_DEPTH = 0.7  # In face sizes. The fit's error is measured up to this far from the lids and lips.


@dataclass(frozen=True, eq=False)
class Correspondence:
    """Each of its arrays has one row for each node of the proxy."""

    source: Skin
    proxy: Proxy
    matches: Matches
    misfit: Floats  # The distance left between the fitted skin and the source's, in face sizes.
    same_topology: bool

    @cached_property
    def sides(self) -> list[str]:
        """The sides on which both faces have an eye."""
        return [side for side in self.proxy.skin.eyes if side in self.source.eyes]

    @cached_property
    def places(self) -> Floats:
        """The (nodes, 3) matched points, in the source's face space."""
        return self.matches.sample(self.source.points)

    @cached_property
    def source_depth(self) -> Floats:
        return self.matches.sample(self.source.depth)

    @cached_property
    def likeness(self) -> Floats:
        """(nodes,) 1 where the target has the same shape as the source, so that there is nothing to adapt."""
        edges = self.proxy.graph
        start, end = mesh.row_indices(edges), edges.indices
        apart = self.proxy.points - self.places
        stretch = np.bincount(start, length(apart[start] - apart[end]), len(apart))
        strain = stretch / (np.bincount(start, edges.data, len(apart)) + 1e-12)
        return smoothstep(*_UNLIKE_TO_ALIKE, self.proxy.blurred(strain, _BLUR_ROUNDS))

    @cached_property
    def certainty(self) -> Floats:
        """(nodes,) 1 where the match is certain, because the skins are alike or share their vertex order."""
        return np.ones(len(self.misfit)) if self.same_topology else self.likeness

    @cached_property
    def error(self) -> float:
        """The RMS distance left between the skins over the face, in percent of its size."""
        weights = self.proxy.areas * (self.proxy.depth < _FACE_DEPTH) * ~self.proxy.inside
        return float(100 * np.sqrt(weights @ self.misfit**2 / weights.sum()))

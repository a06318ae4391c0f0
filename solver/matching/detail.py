"""Wrinkles finer than the proxy, sampled from the source at each vertex of a dense target."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from ..anatomy.surface import Surface, rim_coordinates
from ..geometry.vectors import smoothstep
from ..model.arrays import Floats
from .correspondence import Correspondence
from .fitting import by_index
from .source_keys import sampler


class Detail:
    """The skin moves by `between (u - gain d) + sampler d`: the nodes' motion, plus what they miss of the source's.

    The sampler reads the source's skin at `vertices`.
    """

    def __init__(
        self, fit: Correspondence, source: Surface, between: sparse.csr_matrix, scales: Floats, hardness: Floats
    ) -> None:
        proxy, skin = fit.proxy, fit.proxy.skin
        # Only a source as dense as the target has more than facets to offer it, and unlike lids and
        # lips have no detail in common.
        finer = smoothstep(1.5, 1.0, fit.matches.sample(fit.source.areas) / (skin.areas[proxy.nodes] + 1e-12))
        finer *= smoothstep(3, 6, proxy.areas / (skin.areas[proxy.nodes] + 1e-12))
        open_skin = smoothstep(0.1, 0.25, proxy.depth) * ~proxy.inside * smoothstep(0.05, 0.02, fit.misfit)
        wanted = smoothstep(0.25, 0.95, proxy.blurred(np.maximum(fit.certainty, finer * open_skin), 3))
        gain = wanted * (hardness[proxy.nodes] == 0) * np.cbrt(np.abs(np.linalg.det(scales)))
        self.gain: Floats = gain.astype(np.float32)[:, None, None]

        gains = between @ gain
        vertices = np.flatnonzero(gains)
        if fit.same_topology:
            matches = by_index(fit.source, vertices)
        else:
            places = between[vertices] @ (fit.places - proxy.points) + skin.points[vertices]
            matches = source.nearest(places, rim_coordinates(skin)[vertices])
            is_node = proxy.nodes[proxy.cell[vertices]] == vertices
            cells = proxy.cell[vertices[is_node]]
            matches.corners[is_node], matches.weights[is_node] = fit.matches.corners[cells], fit.matches.weights[cells]
        rows = sparse.csr_matrix((gains[vertices], (vertices, np.arange(len(vertices)))), (len(gains), len(vertices)))
        self.vertices, at_matches = sampler(matches, len(fit.source.points))
        self.sampler = rows.astype(np.float32) @ at_matches
        self.sampler.data[np.abs(self.sampler.data) < 1e-4] = 0
        self.sampler.eliminate_zeros()

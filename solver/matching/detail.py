"""Wrinkles finer than the proxy, sampled from the source at each vertex of a dense target."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from ..anatomy.surface import bearings
from ..geometry.vectors import smoothstep
from ..model.arrays import Floats
from .correspondence import by_index
from .pairing import Pairing


class Detail:
    """The skin moves by `P (u - gain d) + sampler d`: the nodes' motion, plus what they miss of the source's."""

    def __init__(self, pairing: Pairing) -> None:
        proxy, fit, source = pairing.proxy, pairing.fit, pairing.source
        skin = proxy.skin
        # Only a source as dense as the target has more than facets to offer it, and unlike lids and
        # lips have no detail in common.
        finer = smoothstep(1.5, 1.0, fit.matches.sample(source.head.skin.areas) / (skin.areas[proxy.nodes] + 1e-12))
        finer *= smoothstep(3, 6, proxy.areas / (skin.areas[proxy.nodes] + 1e-12))
        open_skin = smoothstep(0.1, 0.25, proxy.depth) * ~proxy.inside * smoothstep(0.05, 0.02, fit.misfit)
        wanted = proxy.blurred(np.maximum(pairing.likeness, finer * open_skin), 3)
        size = np.cbrt(np.abs(np.linalg.det(pairing.scales)))
        self.gain: Floats = (
            smoothstep(0.25, 0.95, wanted) * (pairing.hardness[proxy.nodes] == 0) * size * pairing.presence
        )[:, None]

        gains = pairing.interpolation @ self.gain[:, 0]
        vertices = np.flatnonzero(gains)
        if fit.same_topology:
            matches = by_index(source.head.skin, vertices)
        else:
            places = pairing.interpolation[vertices] @ (fit.places - proxy.points) + skin.points[vertices]
            matches = source.surface.nearest(places, bearings(skin)[vertices])
            is_node = proxy.nodes[proxy.cell[vertices]] == vertices
            cells = proxy.cell[vertices[is_node]]
            matches.corners[is_node], matches.weights[is_node] = fit.matches.corners[cells], fit.matches.weights[cells]
        rows = sparse.csr_matrix((gains[vertices], (vertices, np.arange(len(vertices)))), (len(gains), len(vertices)))
        self.sampler = rows.astype(np.float32) @ pairing.sampler(matches)
        self.sampler.data[np.abs(self.sampler.data) < 1e-4] = 0
        self.sampler.eliminate_zeros()

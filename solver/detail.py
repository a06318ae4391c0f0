"""Wrinkles finer than the proxy, sampled from the source at each vertex of a dense target."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from .arrays import Floats, smoothstep
from .fitting.correspondence import by_index
from .fitting.surface import bearings
from .pairing import Pairing


class Detail:
    """The skin moves by `P (u - gain d) + sampler d`: the nodes' motion, plus what they miss of the source's."""

    def __init__(self, pairing: Pairing) -> None:
        proxy, fit, source = pairing.proxy, pairing.fit, pairing.source
        skin = proxy.skin
        # A coarse source has only facets to offer, and unlike lids and lips have no detail in common.
        finer = smoothstep(0.7, 0.35, fit.matches.sample(source.head.skin.areas) / proxy.areas)
        open_skin = smoothstep(0.1, 0.25, proxy.depth) * ~proxy.inside * smoothstep(0.05, 0.02, fit.misfit)
        wanted = proxy.blurred(np.maximum(pairing.likeness, finer * open_skin), 2) * smoothstep(
            0, 0.5, pairing.presence
        )
        size = np.cbrt(np.abs(np.linalg.det(pairing.scales)))
        self.gain: Floats = np.where(wanted > 0.05, wanted, 0) * size * pairing.presence

        gains = proxy.interpolation @ self.gain
        vertices = np.flatnonzero(gains)
        if fit.same_topology:
            matches = by_index(source.head.skin, vertices)
        else:
            places = proxy.interpolation[vertices] @ (fit.places - proxy.points) + skin.points[vertices]
            matches = source.surface.nearest(places, bearings(skin)[vertices])
            is_node = proxy.nodes[proxy.cell[vertices]] == vertices
            cells = proxy.cell[vertices[is_node]]
            matches.corners[is_node], matches.weights[is_node] = fit.matches.corners[cells], fit.matches.weights[cells]
        rows = sparse.csr_matrix((gains[vertices], (vertices, np.arange(len(vertices)))), (len(gains), len(vertices)))
        self.sampler = rows @ pairing.sampler(matches)

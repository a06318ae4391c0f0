"""Wrinkles finer than the proxy, sampled from the source at each vertex of a dense target."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from ..anatomy.surface import SkinSearch, rim_coordinates
from ..geometry.vectors import smoothstep
from ..model.arrays import Floats
from .correspondence import Correspondence
from .fitting import by_index
from .source_keys import sampler

# Each pair is a ramp: there is no detail at the first value, and full detail at the second.
_SOURCE_COARSENESS = 1.5, 1.0  # The area per vertex on the source, over that on the target.
_VERTICES_PER_NODE = 3, 6
_FROM_RIMS, _MISFIT = (0.1, 0.25), (0.05, 0.02)  # In face sizes.
_WANTED = 0.25, 0.95  # This applies to the blurred product of the ramps above, or to the match's certainty.

_BLUR_ROUNDS = 3
_LEAST_WEIGHT = 1e-4  # Smaller weights are dropped from the sampler.


class Detail:
    """The skin moves by `between (u - gain d) + sampler d`, where u is the nodes' motion and d is the source's.

    That adds what the nodes miss of d. The (skin, vertices) `sampler` reads the source's skin at `vertices`.
    """

    def __init__(
        self, fit: Correspondence, source: SkinSearch, between: sparse.csr_matrix, scales: Floats, hardness: Floats
    ) -> None:
        proxy, skin = fit.proxy, fit.proxy.skin
        # A source that is coarser than the target would only add facets. Lids and lips that differ share no detail.
        vertex_areas = skin.areas[proxy.nodes] + 1e-12
        finer = smoothstep(*_SOURCE_COARSENESS, fit.matches.sample(fit.source.areas) / vertex_areas)
        finer *= smoothstep(*_VERTICES_PER_NODE, proxy.areas / vertex_areas)
        open_skin = smoothstep(*_FROM_RIMS, proxy.depth) * ~proxy.inside * smoothstep(*_MISFIT, fit.misfit)
        wanted = smoothstep(*_WANTED, proxy.blurred(np.maximum(fit.certainty, finer * open_skin), _BLUR_ROUNDS))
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
        self.sampler.data[np.abs(self.sampler.data) < _LEAST_WEIGHT] = 0
        self.sampler.eliminate_zeros()

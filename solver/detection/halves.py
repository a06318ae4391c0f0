"""The missing half of a loop whose other half the artist has marked."""

from __future__ import annotations

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from ..geometry import mesh
from ..geometry.vectors import mask_of
from ..marks.patch import Patch
from ..model.arrays import Ints

_ALONG_THE_CHAIN = 0.05  # cost per length, against 1 elsewhere
_ALONG_THE_MARK = 20.0
_LEAST_MARKED = 0.7  # of the way from corner to corner. Less does not show the corners


def other_half(patch: Patch, chains: tuple[Ints, ...], marked: Ints) -> Ints:
    """Whichever of a traced loop's `chains` is not the `marked` one, led to the corners that the artist chose."""
    distance = csgraph.dijkstra(patch.spans, indices=marked, min_only=True)
    chain = max(chains, key=lambda each: distance[each].mean())
    chord = patch.vertices[chain[-1]] - patch.vertices[chain[0]]
    across = patch.vertices[marked] @ chord
    if np.ptp(across) < _LEAST_MARKED * chord @ chord:
        return chain
    first, last = marked[across.argmin()], marked[across.argmax()]

    start, end = mesh.row_indices(patch.spans), patch.spans.indices
    on_chain, on_mark = (mask_of(each, len(distance)) for each in (chain, marked))
    factor = np.where(on_chain[start] & on_chain[end], _ALONG_THE_CHAIN, 1.0)
    factor[on_mark[start] & on_mark[end]] = _ALONG_THE_MARK
    costs = sparse.csr_matrix((patch.spans.data * factor, end, patch.spans.indptr), patch.spans.shape)
    return mesh.path_to(csgraph.dijkstra(costs, indices=first, return_predecessors=True)[1], last)

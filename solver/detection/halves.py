"""Traces the second lid or lip of an opening whose first one the artist has marked."""

from __future__ import annotations

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from ..geometry import mesh
from ..geometry.vectors import mask_of
from ..marks.patch import WeldedPatch
from ..model.arrays import Ints

# An edge's length is multiplied by these on the traced chain and on the artist's mark, and by 1 elsewhere.
_CHAIN_COST = 0.05
_MARK_COST = 20.0
# A mark that spans less than this fraction of the opening's width does not show where the corners are.
_LEAST_MARKED = 0.7


def other_half(patch: WeldedPatch, chains: tuple[Ints, ...], marked: Ints) -> Ints:
    """Return the one of the two `chains` that is not `marked`, rerouted to end at the marked corners."""
    distance = csgraph.dijkstra(patch.spans, indices=marked, min_only=True)
    chain = max(chains, key=lambda each: distance[each].mean())
    chord = patch.vertices[chain[-1]] - patch.vertices[chain[0]]
    across = patch.vertices[marked] @ chord
    if np.ptp(across) < _LEAST_MARKED * chord @ chord:
        return chain
    first, last = marked[across.argmin()], marked[across.argmax()]

    start, end = mesh.row_indices(patch.spans), patch.spans.indices
    on_chain, on_mark = (mask_of(each, len(distance)) for each in (chain, marked))
    factor = np.where(on_chain[start] & on_chain[end], _CHAIN_COST, 1.0)
    factor[on_mark[start] & on_mark[end]] = _MARK_COST
    costs = sparse.csr_matrix((patch.spans.data * factor, end, patch.spans.indptr), patch.spans.shape)
    return mesh.path_to(csgraph.dijkstra(costs, indices=first, return_predecessors=True)[1], last)

"""Edge loops, and the regions that they enclose."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from expression_transfer.solver.geometry.mesh import edge_uses, islands
from expression_transfer.solver.geometry.vectors import mask_of
from expression_transfer.solver.model.arrays import Bools, Floats, Ints

from .head import Head


def edge_loop(quads: Ints, first: int, second: int) -> Ints:
    """The closed loop through an edge, as Alt+click selects it."""
    loop = [first, second]
    while loop[-1] != first:
        around = quads[(quads == loop[-1]).any(axis=1)]
        ahead = around[~(around == loop[-2]).any(axis=1)]
        (following,) = set(ahead[0]) & set(ahead[1]) - {loop[-1]}
        loop.append(int(following))
    return np.array(loop[:-1])


def upper_and_lower(loop: Ints, vertices: Floats) -> tuple[Ints, Ints]:
    """The two chains from the loop's least to its greatest x."""
    loop = np.roll(loop, -int(vertices[loop, 0].argmin()))
    corner = int(vertices[loop, 0].argmax())
    one, other = loop[: corner + 1], np.r_[loop[0], loop[: corner - 1 : -1]]
    return (one, other) if vertices[one, 2].mean() > vertices[other, 2].mean() else (other, one)


def region(head: Head, fence: Ints, seed: int) -> Bools:
    """The vertices that can be reached from `seed` without crossing `fence`, and the fence itself."""
    on_fence = mask_of(fence, len(head.vertices))
    free = sparse.diags((~on_fence).astype(np.float32))
    pieces = islands((free @ edge_uses(head.triangles, len(head.vertices)) @ free).tocsr())
    return np.asarray(on_fence | (pieces == pieces[seed]))

"""Deformation transfer: each edge of the target deforms as the source's triangle under it does.

With x the target's nodes, y their places on the source, d the source's motion there, A the local
scale and F the triangle's deformation gradient, an edge ij should move by

    u_j - u_i = A (F - I) A^-1 (x_j - x_i)
              = A (d_j - d_i) + A (F - I) m_ij,      m_ij = A^-1 (x_j - x_i) - (y_j - y_i).

The first part is the sampled motion A d, which the solve starts from. So only the mismatch m
between the two edges is left for the right-hand side, and a face copied to itself is exact.
"""

from __future__ import annotations

import numpy as np
from scipy import sparse

from ...anatomy.surface import Matches, slopes
from ...geometry import mesh
from ...geometry.fields import times, travel
from ...geometry.vectors import apply, cross, dot, length, smoothstep, unit
from ...matching.correspondence import Correspondence
from ...matching.source_keys import sampler
from ...model.arrays import Floats

# In face sizes of misfit. A matched triangle is ignored above the first, and is fully trusted below the second.
_LOOSE_TO_CLOSE = 0.1, 0.03
# A sliver at a mouth corner can stretch tenfold. An edge beside it copies at most this strain.
_MOST_STRAIN = 1.0


class Gradients:
    """The sum of squared edge errors, weighted by the symmetric (nodes, nodes) `edges`."""

    def __init__(self, fit: Correspondence, scales: Floats, edges: sparse.csr_matrix) -> None:
        proxy, count = fit.proxy, len(scales)
        self.hessian = mesh.laplacian(edges)
        self._scales = scales.astype(np.float32)

        corners = fit.source.points[fit.matches.corners]
        normal = unit(cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))
        tangent = unit(corners[:, 1] - corners[:, 0])
        axes = np.stack([tangent, cross(normal, tangent), normal]).astype(np.float32)
        self._axes = axes[..., None]
        rates = np.einsum("nji,ani->anj", slopes(corners), axes[:2]).reshape(-1, 3)
        self._rates = sampler(Matches(np.vstack([fit.matches.corners] * 2), rates), len(fit.source.points))[1]

        start, end = mesh.row_indices(edges), edges.indices
        ours, theirs = proxy.points[end] - proxy.points[start], fit.places[end] - fit.places[start]
        scaled, unscaled = apply(np.linalg.inv(scales)[start], ours) - theirs, ours - theirs
        # Full-sized cheeks beside a tiny mouth are not stretched ones, which should move farther.
        mismatch = np.where((length(scaled) <= length(unscaled))[:, None], scaled, unscaled)
        reliable = smoothstep(*_LOOSE_TO_CLOSE, fit.misfit) * ~proxy.inside * (length(normal) > 0)
        values = (dot(axes[:, start], mismatch) * (edges.data * reliable[start] / 2)).ravel().astype(np.float32)
        columns = (start + count * np.arange(3)[:, None]).ravel()
        rows = np.r_[np.tile(end, 3), np.tile(start, 3)]
        self._divergence = sparse.csr_matrix((np.r_[values, -values], (rows, np.tile(columns, 2))), (count, 3 * count))
        self._divergence.eliminate_zeros()

    def rhs(self, around: Floats) -> Floats:
        """Return the (nodes, 3, keys) right-hand side, given the motion of the source's sampled vertices."""
        change = np.empty((3, len(self._scales), *around.shape[1:]), np.float32)  # (F - I) times each axis
        change[:2] = times(self._rates, around).reshape(change[:2].shape)
        first, second = self._axes[:2] + change[:2]
        normal = change[2]
        for x, y, z in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
            normal[:, x] = first[:, y] * second[:, z] - first[:, z] * second[:, y]
        normal /= travel(normal)[:, None] + np.float32(1e-20)
        normal -= self._axes[2]
        change = change.reshape(-1, *around.shape[1:])
        change /= np.maximum(travel(change) / _MOST_STRAIN, 1)[:, None]
        return np.asarray(self._scales @ times(self._divergence, change))

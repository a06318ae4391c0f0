"""Gives new lids the texture of the skin beside them, mirrored at the cut.

A lid is one row of quads, which is folded away at rest and spans the eye in a blink. Its texture is laid out for the
blink. It matches the skin at the cut and has the skin's own scale, so fur and pores are not drawn out into streaks.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import ndimage, sparse

from ...geometry import mesh
from ...geometry.vectors import length
from ...model.arrays import Bools, Floats, Ints
from ..paint import Paint
from ..picture import SurfacePicture
from ..pieces import NewPiece

_STEPS = 12  # The skin is sampled this many times along each column of the lid.
# A colour is a brow or a marking if it is farther from the skin's than both of these: a distance with channels from 0
# to 1, and a multiple of the skin's own median deviation.
_UNLIKE_SKIN, _DEVIATIONS = 0.12, 3
_GLARING = 0.35  # A colour this far from the skin's is kept off a lid. A shadow or a bag under the eye is nearer.
_SEAM_JUMP = 3  # A column has crossed a UV seam if its UV has moved this many times as far as is usual.
_SMOOTHING = 3  # The mirrored depth is evened out over this many columns.


def with_mirrored_skin(lids: NewPiece, cut: Floats, spans: Floats, skin: SurfacePicture, paint: Paint) -> NewPiece:
    """Return the `lids`, a `pouch`, with their first row of quads textured from the picture of the uncut `skin`.

    `cut` has the (k, 2) places of the pouch's ring, and `spans` the (k, 2) vectors from the shut lids' edge to them.
    A column that would reach a brow or a UV seam takes only the skin before it. One that begins on a brow, a
    beak or the eye's own paint takes the skin's plain colour, since it would draw that out across the eye.
    """
    assert lids.corners is not None and lids.parents is not None and paint.corners is not None
    count, fractions = len(cut), np.linspace(0, 1, _STEPS + 1)
    places = cut[:, None] + fractions[:, None] * spans[:, None]
    triangles = skin.triangles_at(places)
    weights = skin.weights_in(triangles, places)
    colours = paint.at(triangles.ravel(), weights.reshape(-1, 3)).reshape(count, -1, 3)
    unlike = length(colours - np.median(colours, axis=(0, 1)))
    is_skin = (unlike < max(_UNLIKE_SKIN, _DEVIATIONS * np.median(unlike))) & skin.is_covered[skin.pixels_at(places)]
    is_skin[:, 0] = True

    at_cut = replace(paint, parents=lids.parents, corners=lids.corners)
    uvs = np.einsum("ksc,ksci->ksi", weights, paint.uvs[triangles])
    usable = _on_chart(at_cut, uvs, paint.materials[triangles], places) & is_skin & np.roll(is_skin, -1, axis=0)
    of_quads = fractions[np.cumprod(usable[:, 1:], axis=1).sum(axis=1)]
    reach = ndimage.minimum_filter1d(np.minimum(of_quads, np.roll(of_quads, 1)), _SMOOTHING, mode="wrap")
    far = cut + ndimage.uniform_filter1d(reach, _SMOOTHING, mode="wrap")[:, None] * spans
    under = skin.triangles_at(far)
    spots = mesh.weighted_rows(3 * under[:, None] + np.arange(3), skin.weights_in(under, far), paint.corners.shape[0])

    vertices, rows = lids.triangles[: 2 * count].ravel(), np.arange(lids.corners.shape[0])
    on_edge = np.flatnonzero((vertices >= 0) & np.repeat(of_quads > 0, 6))
    rows[on_edge] = len(rows) + vertices[on_edge]
    mirrored = replace(lids, corners=sparse.vstack([lids.corners, spots @ paint.corners], "csr")[rows])

    is_glaring = np.maximum(unlike[:, 0], np.roll(unlike[:, 0], -1)) > _GLARING
    plainest = np.unravel_index(unlike.argmin(), unlike.shape)
    plain = paint.spot(triangles[plainest], weights[plainest])
    return mirrored.repainted(np.resize(np.repeat(is_glaring, 2), len(lids.triangles)), plain)


def _on_chart(lids: Paint, uvs: Floats, materials: Ints, places: Floats) -> Bools:
    """Return a (k, s) mask of the samples at which both sides of each of k quads are on that quad's own UV chart.

    `uvs`, `materials` and `places` are those of the s samples along each of the k columns.
    """
    first = 2 * np.arange(len(uvs))  # Each quad is two triangles.
    own, middles = lids.uvs[first].mean(axis=1), (places[:, 0] + np.roll(places[:, 0], -1, axis=0)) / 2
    usual = np.median(length(np.diff(uvs, axis=1)) / (length(np.diff(places, axis=1)) + 1e-9))
    slack = np.median(length(np.diff(places[:, 0], axis=0)))
    found = np.ones(materials.shape, bool)
    for side in (0, -1):
        jump = length(np.roll(uvs, side, axis=0) - own[:, None])
        found &= jump <= _SEAM_JUMP * usual * (length(np.roll(places, side, axis=0) - middles[:, None]) + slack) + 1e-6
        found &= np.roll(materials, side, axis=0) == lids.materials[first, None]
    return found

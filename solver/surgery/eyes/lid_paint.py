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
_NEAR_STEPS = 3  # Only the first few give the skin's colour, since a brow or a beard may fill the rest.
_IN_TRIANGLE = np.array([(a, b, 6 - a - b) for a in range(7) for b in range(7 - a)]) / 6  # Barycentric samples.
_NEIGHBOURHOOD = 0.2  # A column is compared with this fraction of the ring around it.
# A colour is a brow or a marking if it is farther from the skin's than both of these: a distance with channels from 0
# to 1, and a multiple of the skin's own median deviation.
_UNLIKE_SKIN, _DEVIATIONS = 0.12, 3
_GLARING = 0.35  # A colour this far from the skin's is kept off a lid. A shadow or a bag under the eye is nearer.
_SEAM_JUMP = 3  # A column has crossed a UV seam if its UV has moved this many times as far as is usual.
_SMOOTHING = 3  # The mirrored depth is evened out over this many columns.


def with_mirrored_skin(lids: NewPiece, cut: Floats, spans: Floats, skin: SurfacePicture, paint: Paint) -> NewPiece:
    """Return the `lids`, a `pouch`, with their first row of quads textured from the picture of the uncut `skin`.

    `cut` has the (k, 2) places of the pouch's ring, and `spans` the (k, 2) vectors from the shut lids' edge to them.
    A column that would reach a brow or a UV seam takes only the skin before it. One that would still draw other
    paint out across the eye takes the plain colour of the columns beside it.
    """
    assert lids.corners is not None and lids.parents is not None and paint.corners is not None
    count, fractions = len(cut), np.linspace(0, 1, _STEPS + 1)
    places = cut[:, None] + fractions[:, None] * spans[:, None]
    triangles = skin.triangles_at(places)
    weights = skin.weights_in(triangles, places)
    colours = paint.at(triangles.ravel(), weights.reshape(-1, 3)).reshape(count, -1, 3)
    skin_colour = np.median(colours[:, :_NEAR_STEPS], axis=(0, 1))
    unlike = length(colours - skin_colour)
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

    for quad, wanted in _streaks(replace(at_cut, corners=mirrored.corners), count, skin_colour).items():
        # A renderer blends texels, so the spot's neighbours must have that colour too.
        best = np.unravel_index(ndimage.maximum_filter(length(colours - wanted), 3).argmin(), unlike.shape)
        is_own = np.arange(len(lids.triangles)) // 2 == quad
        mirrored = mirrored.repainted(is_own, paint.spot(int(triangles[best]), weights[best]))
    return mirrored


def _streaks(lids: Paint, count: int, skin_colour: Floats) -> dict[int, Floats]:
    """Return the colour that each should have, for those of the first `count` quads that would show as a streak."""
    weights = np.tile(_IN_TRIANGLE, (2 * count, 1))
    colours = lids.at(np.repeat(np.arange(2 * count), len(_IN_TRIANGLE)), weights).reshape(count, -1, 3)
    usual = ndimage.median_filter(colours.mean(axis=1), (round(_NEIGHBOURHOOD * count) | 1, 1), mode="wrap")
    wanted = np.where(length(usual - skin_colour)[:, None] > _GLARING, skin_colour, usual)
    off_colour = np.sqrt((length(colours - wanted[:, None]) ** 2).mean(axis=1))
    return {int(quad): wanted[quad] for quad in np.flatnonzero(off_colour > _UNLIKE_SKIN)}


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

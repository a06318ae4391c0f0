"""Scores the loose pieces that stand out at the lips: a tusk, a cigar and a moustache all touch them.

Lengths are in face sizes.
"""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from scipy.spatial import cKDTree

from ...geometry import mesh
from ...geometry.vectors import length, unit
from ...model.arrays import Bools, Floats, Ints
from ...model.colours import is_red, is_white
from ...model.vocabulary import Term
from ..frame import FORWARD, LEFT, UP
from ..head import Head
from ..openings import Opening
from .islands import Islands
from .scoring import Features

_ON_THE_SKIN = 0.06
_FARTHEST = 1.0  # sizes and distances count up to this
# In mouth widths from the middle of the lips. Half of a beak reaches this far ahead, and this far towards both corners.
_BEAK_TIP, _BEAK_CORNER = 0.4, 0.35
_BEAK_OFF_LINE = 0.2  # it does so within this distance of the lips' line
_BEAK_SLOPE = 0.4  # a longer beak may point up or down by this slope


class LipPiece(IntEnum):
    OTHER = 0  # a moustache, a drawn mouth or a mask, which is placed like any piece on the face
    MOUTHPART = 1  # a buck tooth, a tusk, or a tongue that hangs out
    TRINKET = 2  # a ring, a stud or a cigar, which rides one lip


@dataclass(frozen=True, eq=False)
class AtLips:
    """The islands that are `chosen` for scoring, and their features."""

    chosen: Ints
    features: Features
    is_above: Bools  # For each of those: it lies wholly above the lips, as the nose over a small mouth does.


def beak_halves(mouth: Opening, points: Floats, island: Ints) -> Bools:
    """Tell which of (k, 3) points are on half of a beak, which spans the lips and juts out from them."""
    local = (points - mouth.centre) / mouth.width
    ahead = local[:, FORWARD] - _BEAK_TIP
    is_tip = (ahead > 0) & (np.abs(local[:, :FORWARD]).max(axis=1) < _BEAK_OFF_LINE + _BEAK_SLOPE * ahead)
    is_root = (local[:, FORWARD] < _BEAK_OFF_LINE) & (np.abs(local[:, UP]) < _BEAK_OFF_LINE)
    at_corners = (is_root & (way * local[:, LEFT] > _BEAK_CORNER) for way in (1, -1))
    return np.asarray(np.all([np.bincount(island, each) > 0 for each in (is_tip, *at_corners)], axis=0)[island])


def lip_features(head: Head, islands: Islands, chosen: Ints, from_skin: Floats, from_lips: Floats) -> dict[str, Floats]:
    """Measure the `chosen` islands, given each sample's distance from the outer skin and from the lips."""
    points, hints, count = islands.samples, head.hints, len(islands.sizes)
    centre = islands.mean(points)
    spread = points - centre[islands.owners]
    covariance = islands.mean((spread[:, :, None] * spread[:, None]).reshape(-1, 9)).reshape(-1, 3, 3)[chosen]
    variances, axes = np.linalg.eigh(covariance)
    thinnest, middle, longest = np.sqrt(variances.clip(1e-10)).T
    low, high = (bound[chosen] for bound in islands.bounds(points))
    extent = high - low + 1e-4

    triangles, owner = islands.triangles
    is_chosen = np.isin(owner, chosen)
    triangles, owner = triangles[is_chosen], owner[is_chosen]
    normals = mesh.area_normals(head.points, head.triangles[triangles])
    areas, colours = length(normals), hints.colours(triangles)

    def by_area(values: Floats | Bools) -> Floats:
        return np.asarray(np.bincount(owner, areas * values, count)[chosen] / islands.areas[chosen])

    def named(*terms: Term) -> Floats:
        return islands.mean(np.max([hints.named(term, by_bones=False) for term in terms], 0)[islands.sampled])[chosen]

    # A closed surface has Euler characteristic 2 and a ring 0. The normals of a closed surface cancel.
    edges = np.bincount(islands.number, np.diff(head.edges.indptr)[islands.vertices])[chosen] / 2
    faces = np.bincount(owner, minlength=count)[chosen]
    is_ring = (islands.sizes[chosen] - edges + faces <= 0) & (2 * edges == 3 * faces)
    mirrored = cKDTree(centre[chosen]).query(centre[chosen] * (-1, 1, 1) + (2 * head.skin.mouth.centre[LEFT], 0, 0))[0]
    return {
        "named as hard": named(Term.HARD),
        "named as hair or worn": named(Term.LASH_OR_BROW, Term.WORN),
        "white": by_area(is_white(colours)),
        "red": by_area(is_red(colours)),
        "another colour": by_area(np.isfinite(colours[:, 0]) & ~is_white(colours) & ~is_red(colours)),
        "ring": 1.0 * is_ring,
        "sheet": length(np.stack([by_area(axis) for axis in unit(normals).T], axis=1)),
        "symmetric": np.exp(-mirrored / _ON_THE_SKIN),
        "log length": np.log(longest.clip(0.01, _FARTHEST)),
        "log width": np.log(middle.clip(0.003, _FARTHEST)),
        "roundness": thinnest / middle,
        "upright": np.abs(axes[:, UP, -1]) * (1 - middle / longest),
        "level": np.abs(axes[:, LEFT, -1]) * (1 - middle / longest),
        "pointing out": np.abs(axes[:, FORWARD, -1]) * (1 - middle / longest),
        "across the mouth": np.minimum(extent[:, LEFT] / head.skin.mouth.width, 1),
        "on the skin": islands.mean(from_skin < _ON_THE_SKIN)[chosen],
        "farthest from the skin": np.minimum(islands.bounds(from_skin)[1][chosen], _FARTHEST),
        "nearest to the lips": islands.bounds(from_lips)[0][chosen],
    }

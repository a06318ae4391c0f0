"""Finds the piece of a face that has the rims of its eyes and mouth, and says which features have none."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from ..geometry import cells, mesh
from ..geometry.vectors import length, mask_of
from ..geometry.welding import weld
from ..model.arrays import Bools, Floats, Ints
from ..model.face import Face
from ..model.names import EYE_OUTLINES, MOUTH_OUTLINE
from .pieces import Pieces, split_pieces
from .places import Place, face_span, place_centres
from .reduction import Reduction
from .rim_search import CERTAIN, MOST_DOUBT, Rim, RimSearch, lip_gap

_MOST_UNCONFIRMED = 1.0  # The most doubt on a less likely piece, or about an eye of a face that is partly sealed.
_TOUCHING = 0.05  # Lips touch if their middles are closer than this many of their widths.
_MOSTLY_HEAD = 0.6  # A mesh is a bust if this fraction of its vertices is near the face.
# These are in spans of the face, as `face_span` defines them.
_HEAD_REACH = 3  # Only the triangles within this radius are searched.
_SKIN_REACH = 0.4  # The skin comes this close to a place.
_SEAM_REACH = 0.75  # A seam that is farther from every place is on no lid or lip.
_LARGEST_STUCK_ON = 1.5  # A piece that is stuck on is smaller than this.
_STUCK_REACH = 0.2  # It is at most this many of its feature's widths farther from the place than the skin is.


@dataclass(frozen=True, eq=False)
class Finding:
    """The `rims` of the modelled features. Of the others, some are pieces that are `stuck_on`. The rest are painted.

    If any rim is lacking, `on_skin` is a vertex of the face's skin.
    """

    rims: dict[str, Rim]
    stuck_on: frozenset[str] = frozenset()
    on_skin: int | None = None


def find_rims(face: Face, places: Mapping[str, Place], axes: Floats | None) -> Finding:
    """`places` has the mouth and at least one eye. `axes` are the face's left, up and forward, if it was seen."""
    centres, span = place_centres(places), face_span(places)
    is_near = length(face.vertices - centres.mean(axis=0)) < _HEAD_REACH * span
    # A bust is searched whole, so that its rims do not depend on exactly where the face was seen.
    is_near |= is_near.mean() > _MOSTLY_HEAD
    partial, whole = Finding({}), None
    for pieces in _welded_then_unwelded(face, is_near, places):
        distances = pieces.distances(centres)
        for number, skin in enumerate(pieces.likely_skins(face, (distances < _SKIN_REACH * span).sum(axis=0))):
            search = RimSearch(face, pieces, skin, places, axes)
            rims = search.rims()
            # Teeth, a beard or a mask can have a rim too, so a less likely piece counts only with a whole face.
            limit = _doubt(whole) if whole else _MOST_UNCONFIRMED if number else np.inf
            if len(rims) == len(places) and _doubt(rims) < limit:
                whole = rims
            if whole and _doubt(whole) < CERTAIN:
                break
            if partial.on_skin is None:
                confirmed = _confirmed(rims, places, _MOST_UNCONFIRMED + search.piece_doubt)
                partial = _partial(face, places, pieces, skin, distances, confirmed)
            elif number == 0 and MOUTH_OUTLINE in rims and lip_gap(rims[MOUTH_OUTLINE].lines) < _TOUCHING:
                # Any seam looks like a rim once it is unwelded, but welding can only have hidden lips that touch.
                partial.rims.setdefault(MOUTH_OUTLINE, rims[MOUTH_OUTLINE])
        if whole:
            # The hollow under a stuck-on ball can pass for a poor socket. Both eyes then have that doubt.
            eyes = [name for name in EYE_OUTLINES if name in places]
            are_stuck = all(
                name in partial.stuck_on - partial.rims.keys() and whole[name].doubt > _MOST_UNCONFIRMED
                for name in eyes
            )
            return partial if are_stuck else Finding(whole)
    return partial


def _confirmed(rims: Mapping[str, Rim], places: Mapping[str, Place], most_doubt: float) -> dict[str, Rim]:
    """Leave out the doubtful eyes, unless the artist has pointed at them.

    Two eyes are nearly always built alike, so one that is not certain stands or falls with the other.
    """
    doubts = {name: rims[name].doubt if name in rims else MOST_DOUBT for name in EYE_OUTLINES if name in places}
    if sum(doubts.values()) < most_doubt * len(doubts):
        return dict(rims)
    unconfirmed = [name for name, doubt in doubts.items() if doubt >= CERTAIN and not len(places[name].pointed)]
    return {name: rim for name, rim in rims.items() if name not in unconfirmed}


def _partial(
    face: Face, places: Mapping[str, Place], pieces: Pieces, skin: int, distances: Floats, rims: dict[str, Rim]
) -> Finding:
    """Describe a face that may lack rims. `distances` are (places, pieces)."""
    is_small = (pieces.sizes < _LARGEST_STUCK_ON * face_span(places)) & (np.arange(len(pieces.sizes)) != skin)
    beyond = distances[:, is_small].min(axis=1, initial=np.inf) - distances[:, skin]
    stuck = {name for name, gap in zip(places, beyond, strict=True) if gap < _STUCK_REACH * places[name].width}
    on_skin = face.triangles[pieces.sources[pieces.labels == skin], 0]
    nearest = on_skin[length(face.vertices[on_skin] - places[MOUTH_OUTLINE].centre).argmin()]
    return Finding(rims, frozenset(stuck), int(nearest))


def _doubt(rims: Mapping[str, Rim]) -> float:
    return max(rim.doubt for rim in rims.values())


def _welded_then_unwelded(face: Face, is_near: Bools, places: Mapping[str, Place]) -> Iterator[Pieces]:
    """Yield the pieces of the triangles at the vertices in the (n,) mask, first with seams welded and then unwelded.

    The second try is needed because welding also joins lips that touch. It is left out if the face has no seam.
    """
    chosen = np.flatnonzero(mesh.touching(is_near, face.triangles))
    triangles = face.triangles.take(chosen, axis=0)
    is_used = mask_of(triangles, len(is_near))
    # The vertices that are left out all become one more, which no triangle has.
    own = np.where(is_used, np.cumsum(is_used, dtype=np.int32) - 1, is_used.sum(dtype=np.int32))
    vertices = np.r_[face.vertices[is_used], face.vertices[~is_used][:1]].astype(float)

    def pieces(points: Floats, index: Ints) -> Pieces:
        if len(chosen) <= 2 * cells.DENSE:  # Triangles are counted, since seams multiply the vertices.
            return split_pieces(face, chosen, points, index)
        corners = index.take(triangles)
        is_proper = mesh.is_proper(corners)
        reduction = Reduction(points, corners[is_proper], index, places, face_span(places))
        copy = reduction.cells
        found = split_pieces(face, chosen[is_proper][copy.rows], copy.points, copy.cell[index])
        return replace(found, reduction=reduction)

    welded, proper, index = weld(vertices, own.take(triangles), kinds=face.kinds(chosen))
    if len(proper):
        yield pieces(welded, index[own])
        on_seams = welded[np.bincount(index) > 1]
        if (length(on_seams - place_centres(places)[:, None]) < _SEAM_REACH * face_span(places)).any():
            yield pieces(vertices, own)

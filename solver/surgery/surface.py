"""A sealed face as it is before the first cut: its skin, its axes, and whether the outlines suit it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
from scipy.spatial import cKDTree

from ..anatomy.frame import FORWARD, Frame
from ..geometry import mesh
from ..geometry.closest import closest_points, closest_weights
from ..geometry.vectors import dot, length, mask_of, smoothstep, unit
from ..model.arrays import Bools, Floats, Ints
from ..model.face import Face
from ..model.names import FEATURE_WORDS, LEAST_OUTLINE_POINTS, MOUTH_OUTLINE
from .outlines import Outlines, frame_of, refusal, smooth_curve, width_of
from .paint import Paint
from .patch import Patch
from .rims import longest_edge
from .sheets import Sheets

# In widths of an outline.
_ON_SURFACE, _OFF_SURFACE = 0.02, 0.2
_LEAST_APART = 0.15  # Two outlines need this much room for their lids between them.
_BULGING = 0.2  # Two bulging eyes may touch, so each is shrunk by this fraction first.
_PATCH_REACH = 0.4  # The loops round an outline are cut within this distance of it.
_SKIN_REACH = 1.5  # The skin is looked for within this distance of an outline's middle.
_FARTHEST_MISS = 0.3  # A piece that is farther from a point of the outline counts as this far.
_NEAR = 1.2  # A small triangle can be in the patch only within this distance of the outline's middle.

_SMOOTH = np.cos(np.radians(35))  # A vertex is on a sharp edge if the normal of one of its faces differs by more.
_SILHOUETTE = (0.3, 0.8)  # A normal fades in over these cosines to forward, so that the silhouette stays as it is.
_BY_SHELL = 0.3  # In radii of a triangle. If another piece is nearer, smoothed skin could come through it.
_OUTLINE_SAMPLES = 16  # The skin is looked for at this many points of an outline at most.
_MOUTH_WEIGHT = 3  # A piece's distance from the mouth counts this many times as much as that from an eye.
_LEAST_MUZZLE = 1.0  # In squared mouth widths. The piece that a mouth is cut into has at least this area.
_HEAD_AREA = 1.5  # The head behind a loose muzzle has at least this many times the muzzle's area.
_CURVE_SAMPLES = 24
_SEARCH_SLACK = 0.1  # A measured distance from an outline may be too long by this fraction.
# A large triangle reaches farther. This many of its longest edges are added to `_NEAR`, and taken off its distance.
_NEAR_SPANS, _CLOSER_SPANS = 4, 2


@dataclass(frozen=True, eq=False)
class Surface:
    """The welded face in face space. `point_of` goes with its vertices, `welded`, `island`, `spans` and
    `is_skin` with its triangles.

    `afloat` are the outlines that lie off it, and `under` is the island that each outline is cut into.
    """

    frame: Frame
    points: Floats
    point_of: Ints
    welded: Ints
    island: Ints
    spans: Floats
    is_skin: Bools
    afloat: frozenset[str]
    under: dict[str, int]

    @classmethod
    def of(cls, sheets: Sheets, outlines: Outlines) -> Surface:
        points, welded, island = sheets.points, sheets.welded, sheets.island
        middles, radii = sheets.middles, sheets.radii

        # The skin is the piece that runs under all the outlines. A bead or a pair of glasses is only near some.
        misses, afloat = {name: np.zeros(island.max() + 1) for name in outlines}, set()
        for name, outline in outlines.items():
            width = width_of(outline)
            near = np.flatnonzero(length(middles - outline.mean(axis=0)) - radii < _SKIN_REACH * width)
            for point in (samples := outline[:: len(outline) // _OUTLINE_SAMPLES + 1]):
                close = near[length(middles[near] - point) - radii[near] < _FARTHEST_MISS * width]
                nearest = np.full(island.max() + 1, _FARTHEST_MISS)
                np.minimum.at(nearest, island[close], _distance_to_triangles(point, points[welded[close]]) / width)
                if nearest.min() > _OFF_SURFACE:
                    afloat.add(name)
                misses[name] += nearest / len(samples)
        areas = np.bincount(island, sheets.areas).astype(float)
        if MOUTH_OUTLINE in outlines:  # A sticker of a mouth is nearest to its outline, but has no room for lips.
            misses[MOUTH_OUTLINE][areas < _LEAST_MUZZLE * width_of(outlines[MOUTH_OUTLINE]) ** 2] = _FARTHEST_MISS
        of_eyes, of_mouth = _skin_islands(misses, areas)
        eyes = [name for name in outlines if name != MOUTH_OUTLINE]
        if of_eyes == of_mouth and np.allclose([misses[name][of_eyes] for name in eyes], _FARTHEST_MISS):
            of_eyes = _behind_beads(sheets, [outlines[name].mean(axis=0) for name in eyes], of_mouth)
            of_mouth = of_eyes if misses[MOUTH_OUTLINE][of_eyes] < _ON_SURFACE else of_mouth
        under = {name: of_mouth if name == MOUTH_OUTLINE else of_eyes for name in LEAST_OUTLINE_POINTS}
        is_skin = (island == of_eyes) | (island == of_mouth)
        frame = frame_of(outlines, middles[is_skin], sheets.areas[is_skin], sheets.face.evidence.up)
        local = frame.points_in(points).astype(float)
        spans = sheets.spans / frame.size
        return cls(frame, local, sheets.point_of, welded, island, spans, is_skin, frozenset(afloat), under)

    def check(self, outlines: Outlines, to_cut: list[str]) -> None:
        """Refuse those of the outlines `to_cut` that are off the surface, or that run into another."""
        for name in to_cut:
            if name in self.afloat:
                raise refusal(name, "lies off the surface. Move its points onto the head")
        _check_apart(outlines, to_cut)

    def in_objects_of(self, face: Face, chosen: Bools) -> Bools:
        """Return a mask of the triangles that share an object with the `chosen` ones. Only one object is ever cut."""
        if (object_of := face.evidence.object_of) is None:
            return np.ones(len(chosen), bool)
        owners = object_of[face.triangles[:, 0]]
        return np.isin(owners, owners[chosen])

    def patch(self, face: Face, paint: Paint, chosen: Bools) -> Patch:
        """The `chosen` triangles, less those without area, and any where the skin goes on in another object."""
        chosen = chosen & (self.welded != np.roll(self.welded, 1, axis=1)).all(axis=1)
        if (object_of := face.evidence.object_of) is not None:
            owners = object_of[face.triangles[:, 0]]
            chosen &= owners == np.bincount(owners[chosen]).argmax()
        patch = Patch(self.points, self.point_of, face.triangles, chosen, paint, self._smooth_normals(chosen))
        for vertices in face.marks.values():
            patch.is_pinned[self.point_of[vertices]] = True
        return patch

    def _smooth_normals(self, chosen: Bools) -> Floats:
        """Zero at a sharp edge, on the silhouette, and beside a sticker or a shell that skin could come through."""
        around = self.welded[self.is_skin & mesh.touching(mask_of(self.welded[chosen], len(self.points)), self.welded)]
        facets = unit(mesh.area_normals(self.points, around))
        normals = unit(mesh.corner_sums(around, len(self.points)) @ facets)
        normals[around[dot(normals[around], facets[:, None]) < _SMOOTH]] = 0
        normals *= smoothstep(*_SILHOUETTE, np.abs(normals[:, FORWARD]))[:, None]
        corners = self.points[around]
        low, high, others = corners.min(axis=(0, 1)), corners.max(axis=(0, 1)), self.welded[~self.is_skin]
        others = others[((self.points > low) & (self.points < high)).all(axis=1)[others].any(axis=1)]
        if len(others):
            middles = corners.mean(axis=1)
            apart = closest_points(self.points, others, middles)[2]
            normals[around[apart < _BY_SHELL * length(corners - middles[:, None]).max(axis=1)]] = 0
        return normals

    @cached_property
    def _middles(self) -> Floats:
        return mesh.middles(self.points, self.welded)

    def near(self, outlines: Outlines) -> Bools:
        """The skin's triangles that a cut along `outlines`, in face space, may change."""
        middles, spans = self._middles, self.spans
        chosen = np.zeros(len(spans), bool)
        for name, outline in outlines.items():
            width = width_of(outline)
            is_near = length(middles - outline.mean(axis=0)) < _NEAR * width + _NEAR_SPANS * spans
            near = np.flatnonzero(is_near & (self.island == self.under[name]))
            tree = cKDTree(smooth_curve(name, outline, _CURVE_SAMPLES))
            apart = tree.query(middles[near], eps=_SEARCH_SLACK)[0] - _CLOSER_SPANS * spans[near]
            chosen[near] |= (apart < _PATCH_REACH * width) | (spans[near] > longest_edge(apart, width))
        return chosen


def _skin_islands(misses: dict[str, Floats], areas: Floats) -> tuple[int, int]:
    """Return the islands under the eyes and under the mouth. They differ if a muzzle is a piece of its own.

    `misses` has each island's mean distance from each outline, in that outline's widths, and `areas` its area.
    """
    of_eyes = [miss for name, miss in misses.items() if name != MOUTH_OUTLINE]
    of_mouth = misses.get(MOUTH_OUTLINE, 0 * of_eyes[0])
    best = int((np.sum(of_eyes, axis=0) + _MOUTH_WEIGHT * of_mouth).argmin())
    farthest = np.max(of_eyes, axis=0)
    # The head behind a muzzle is much larger than it, unlike an eyeball or an outline shell.
    is_head = (areas > _HEAD_AREA * areas[best]) & (farthest < min(farthest[best], _OFF_SURFACE))
    return int(np.where(is_head, farthest, np.inf).argmin()) if is_head.any() else best, best


def _behind_beads(sheets: Sheets, eyes: list[Floats], of_mouth: int) -> int:
    """Return the head's island, when the (3,) `eyes` were outlined on beads that stand far off every skin.

    The mouth's island may then be a beak or a muzzle. The head is it or a much larger one: the nearest for its size.
    """
    areas = np.bincount(sheets.island, sheets.areas)
    chosen = np.flatnonzero((areas > _HEAD_AREA * areas[of_mouth])[sheets.island] | (sheets.island == of_mouth))
    corners, apart = sheets.points[sheets.welded[chosen]], np.full((len(eyes), len(areas)), np.inf)
    for eye, row in zip(eyes, apart, strict=True):
        np.minimum.at(row, sheets.island[chosen], _distance_to_triangles(eye, corners))
    return int((apart.max(axis=0) / np.sqrt(areas + 1e-30)).argmin())


def _check_apart(outlines: Outlines, to_cut: list[str]) -> None:
    for one, other in combinations(outlines, 2):
        if one in to_cut or other in to_cut:
            first, second = (smooth_curve(name, outlines[name]) for name in (one, other))
            least = _LEAST_APART * min(width_of(first), width_of(second))
            inside = length(first.mean(axis=0) - second.mean(axis=0)) < max(width_of(first), width_of(second)) / 4
            if MOUTH_OUTLINE not in (one, other):
                first, second = (each + _BULGING * (each.mean(axis=0) - each) for each in (first, second))
            if inside or cKDTree(first).query(second)[0].min() < least:
                raise refusal(one, f"crosses that of {FEATURE_WORDS[other]}, or nearly. Move them apart")


def _distance_to_triangles(point: Floats, corners: Floats) -> Floats:
    weights = closest_weights(corners, point)
    return length(np.einsum("kc,kci->ki", weights, corners) - point)

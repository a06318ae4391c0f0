"""The skin of a head, and where each of its vertices lies relative to the eyes and the mouth.

A *rim* is the marked loop round an eye or the mouth. Unless stated, arrays have one row for each vertex of the skin.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial import cKDTree

from ..geometry import mesh
from ..geometry.curves import resample
from ..geometry.fields import product
from ..geometry.vectors import evenly, mask_of, smoothstep
from ..marks.tracing import MOUTH
from ..model.arrays import Bools, Floats, Ints
from .frame import FORWARD, LEFT, UP
from .openings import Opening

_BRIDGE = 0.01  # extra length of a link to loose skin, in face sizes, so that its `depth` is never 0
_LOPSIDED = 3e-4  # this fraction of a length is above rounding errors, and too little to see
_BESIDE_RIM = 0.4  # the lid or the lip itself reaches this far from the rim, in widths of the opening
_OFF_AXIS = 0.01  # the ray into a socket is this far off its axis, in eye widths, to miss a central vertex
_OVER_LIP = 0.2, 0.7  # skin goes from beside the mouth to above it as `side` rises over this range
# Distances over the skin from the rims, in face sizes.
_FACE = 0.6
_BEHIND_LIPS, _BEFORE_THROAT = (0.35, 0.15), (2.0, 1.5)  # the lining's weight rises from 0 to 1 over these
_LEAST_LINING = 0.15  # a lining with less area than this, per mouth width, gives no direction
_MIDLINE = 0.2  # the midline's half-width in mouth widths. Farther out, a smile or a frown tilts the lining

_SEARCH_SLACK, _LONE_SEARCH_SLACK = 0.1, 0.3  # a found vertex may be this fraction farther than the nearest
_WINDING_SAMPLES, _OUTLINE_SAMPLES = 5000, 7


@dataclass(frozen=True, eq=False)
class Skin:
    """The islands that carry the marks, in face space."""

    vertices: Ints  # indices into the head
    points: Floats
    triangles: Ints
    edges: sparse.csr_matrix
    areas: Floats
    island: Ints
    openings: dict[str, Opening]

    @property
    def mouth(self) -> Opening:
        return self.openings[MOUTH]

    @cached_property
    def eyes(self) -> dict[str, Opening]:
        return {side: eye for side, eye in self.openings.items() if side != MOUTH}

    @cached_property
    def rims(self) -> Ints:
        return np.unique(np.concatenate([opening.rim for opening in self.openings.values()]))

    @cached_property
    def graph(self) -> sparse.csr_matrix:
        """The edges' lengths. Those on the left count as a little longer, so that mirrored paths never tie."""
        points = self.points.copy()
        points[:, LEFT] += _LOPSIDED * points[:, LEFT].clip(0)
        return mesh.edge_lengths(points, self.edges)

    @cached_property
    def _from_rims(self) -> tuple[Floats, Ints]:
        graph = self.graph
        if self.island.min() < self.island.max():
            graph = graph + self._bridges(self.island)
        distance, _, nearest = csgraph.dijkstra(graph, indices=self.rims, min_only=True, return_predecessors=True)
        return distance, nearest.astype(np.intp)

    def _bridges(self, island: Ints) -> sparse.csr_matrix:
        """Return graph edges that link loose lids and other loose skin to the piece that has the mouth."""
        is_main = island == island[self.mouth.rim[0]]
        main, loose = np.flatnonzero(is_main), np.flatnonzero(~is_main)
        apart, nearest = cKDTree(self.points[main]).query(self.points[loose])
        links = sparse.csr_matrix((apart + _BRIDGE, (loose, main[nearest])), self.edges.shape)
        return links + links.T

    @property
    def depth(self) -> Floats:
        """The distance along edges to the nearest rim."""
        return self._from_rims[0]

    @property
    def nearest_rim(self) -> Ints:
        """The rim vertex that each vertex's `depth` is measured from."""
        return self._from_rims[1]

    def nearest_to(self, name: str) -> Bools:
        """Return which vertices are nearer to this opening than to the others."""
        return np.asarray(mask_of(self.openings[name].rim, len(self.points)).take(self.nearest_rim))

    @cached_property
    def side(self) -> Floats:
        """1 near the middle of an upper lid or lip, 0 beyond the corners, and -1 near the middle of a lower one."""
        on_rims = np.zeros(len(self.points))
        for opening in self.openings.values():
            on_rims[opening.rim] = np.where(opening.is_upper, 1, -1) * np.sqrt(np.abs(np.sin(np.pi * opening.along)))
        return np.asarray(on_rims[self.nearest_rim])

    @cached_property
    def over_mouth(self) -> Floats:
        """1 on the front of the face above the mouth. It follows the surface, so it includes a nose that hangs low."""
        share = np.where(self.nearest_to(MOUTH), smoothstep(*_OVER_LIP, self.side), 1)
        return np.asarray(share * ~self.inside * (self.points[:, FORWARD] > 0))

    @cached_property
    def insides(self) -> dict[str, Bools]:
        """For each opening, a mask of the skin that its rim cuts off: a socket, or the lining of the mouth."""
        on_rims = mask_of(self.rims, len(self.points))
        piece = mesh.islands(mesh.without_vertices(self.edges, on_rims))
        area = np.bincount(piece, self.areas)
        found = {}
        for name, opening in self.openings.items():
            # The largest piece beside each chain is the outer skin. It is one piece, unless a lid is loose.
            beside = [self.edges[chain[1:-1]].indices for chain in (opening.upper, opening.lower)]
            pieces = [np.unique(piece[vertices[~on_rims[vertices]]]) for vertices in beside]
            outer = [among[area[among].argmax()] for among in pieces if len(among)]
            found[name] = mask_of(np.setdiff1d(np.concatenate(pieces), outer), len(area))[piece]
        return found

    @cached_property
    def inside(self) -> Bools:
        return np.asarray(np.logical_or.reduce(list(self.insides.values())))

    @property
    def lining(self) -> Bools:
        return self.insides[MOUTH]

    @cached_property
    def winding(self) -> int:
        """1 if the triangles face out of the head, and -1 if they face into it."""
        triangles = self.triangles[evenly(np.flatnonzero(~self.inside[self.triangles[:, 0]]), _WINDING_SAMPLES)]
        of_face = triangles[self.depth[triangles[:, 0]] < _FACE]
        return -1 if mesh.area_normals(self.points, of_face)[:, FORWARD].sum() < 0 else 1

    @cached_property
    def normals(self) -> Floats:
        return self.winding * mesh.vertex_normals(self.points, self.triangles)

    @cached_property
    def outer(self) -> Ints:
        return np.flatnonzero(~self.inside)

    @cached_property
    def _outer_tree(self) -> cKDTree:
        return cKDTree(self.points[self.outer], balanced_tree=False, compact_nodes=False)

    def nearest_outer(self, points: Floats, count: int = 1, reach: float = np.inf) -> tuple[Floats, Ints]:
        """Return the distances and indices of the `count` outer vertices nearest to each of (k, 3) points.

        Outer vertices are those not inside an opening. Beyond `reach`, the distance is infinite and the index invalid.
        """
        slack = _SEARCH_SLACK if count > 1 else _LONE_SEARCH_SLACK
        distance, nearest = self._outer_tree.query(points, count, slack, distance_upper_bound=reach)
        return distance, self.outer.take(nearest, mode="clip")

    def with_openings(self, openings: dict[str, Opening], points: Floats | None = None) -> Skin:
        """Return the skin with other `openings` on the same rims, keeping the distances that were already computed."""
        skin = replace(self, points=self.points if points is None else points, openings=openings)
        vars(skin).update(graph=self.graph, _from_rims=self._from_rims, insides=self.insides)
        return skin

    def turned(self, rotation: Floats) -> Skin:
        openings = {
            name: replace(opening, points=opening.points @ rotation, pairs=opening.pairs @ rotation)
            for name, opening in self.openings.items()
        }
        return self.with_openings(openings, product(self.points, rotation))

    def outline(self, names: Iterable[str]) -> Floats:
        """Return (k, 3) points at even steps along the named openings' chains, in the same order on any skin."""
        return np.vstack([resample(line, _OUTLINE_SAMPLES) for name in names for line in self.openings[name].lines])

    def mouth_directions(self) -> Floats | None:
        """Return (2, 3) vectors to the lips' middle: from the lining just behind them, and from its whole midline."""
        inside, mouth = self.lining, self.mouth
        points, areas, depth = self.points[inside], self.areas[inside], self.depth[inside]
        near = areas * smoothstep(*_BEHIND_LIPS, depth)
        if near.sum() < _LEAST_LINING * mouth.width:
            return None
        aside = (points[:, LEFT] - mouth.centre[LEFT]) / (_MIDLINE * mouth.width)
        weights = np.array([near, areas * smoothstep(*_BEFORE_THROAT, depth) * (np.exp(-(aside**2)) + 1e-9)])
        return np.asarray(mouth.centre - weights @ points / weights.sum(axis=1, keepdims=True))

    def socket_floor(self, side: str) -> float:
        """Return how far behind the lids the eye's axis hits the socket, in eye widths, or infinity for a hole."""
        eye = self.eyes[side]
        corners = (
            self.points[self.triangles[mesh.touching(self.insides[side], self.triangles)]] - eye.centre
        ) @ eye.axes.T
        met = mesh.surround_origin(corners[..., LEFT] + 1j * corners[..., UP] + _OFF_AXIS * eye.width * (1 + 1j))
        return float((-corners[met, :, FORWARD].mean(axis=1) / eye.width).min(initial=np.inf))

    def is_upside_down(self, name: str) -> bool:
        """Return whether the skin beside the upper chain is lower than the skin beside the lower chain.

        The chains' own heights cannot tell, as they may touch, and an overbite hangs below the lower lip.
        """
        around = self.nearest_to(name) & (self.depth < _BESIDE_RIM * self.openings[name].width) & ~self.inside
        rise, weight = self.points[around, UP] - self.points[self.nearest_rim[around], UP], self.areas[around]
        return bool((weight * self.side[around]) @ (rise - np.average(rise, weights=weight + 1e-12)) < 0)

"""The skin of a head, and where each of its vertices lies from the eyes and the mouth."""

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
from ..geometry.vectors import mask_of, smoothstep
from ..marks.tracing import MOUTH
from ..model.arrays import Bools, Floats, Ints
from .frame import UP
from .openings import Opening


@dataclass(frozen=True, eq=False)
class Skin:
    """The islands that carry the marks, in face space."""

    vertices: Ints  # indices into the head
    points: Floats
    triangles: Ints
    edges: sparse.csr_matrix
    areas: Floats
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
        return mesh.edge_lengths(self.points, self.edges)

    @cached_property
    def _from_rims(self) -> tuple[Floats, Ints]:
        distance, _, nearest = csgraph.dijkstra(self.graph, indices=self.rims, min_only=True, return_predecessors=True)
        # A separate piece that the artist calls skin is measured through the air, and kept off the rims.
        if len(apart := np.flatnonzero(nearest < 0)):
            straight, rim = cKDTree(self.points[self.rims]).query(self.points[apart])
            distance[apart], nearest[apart] = straight + 0.01, self.rims[rim]
        return distance, nearest.astype(np.intp)

    @property
    def depth(self) -> Floats:
        """Distance over the skin to the nearest rim."""
        return self._from_rims[0]

    def nearest_to(self, name: str) -> Bools:
        """The vertices that are nearer to this opening than to the others."""
        return np.asarray(mask_of(self.openings[name].rim, len(self.points)).take(self._from_rims[1]))

    @cached_property
    def side(self) -> Floats:
        """From 1 by the middle of an upper chain, through 0 beyond the corners, to -1 by a lower."""
        on_rims = np.zeros(len(self.points))
        for opening in self.openings.values():
            on_rims[opening.rim] = np.where(opening.is_upper, 1, -1) * np.sqrt(np.abs(np.sin(np.pi * opening.along)))
        return np.asarray(on_rims[self._from_rims[1]])

    @cached_property
    def insides(self) -> dict[str, Bools]:
        """Per opening, the skin that its loop cuts off: a socket, or the lining of the mouth."""
        count = len(self.points)
        free = ~mask_of(self.rims, count)
        cut = self.edges.copy()
        cut.data = cut.data * (free[mesh.row_indices(cut)] & free[cut.indices])
        cut.eliminate_zeros()
        piece = mesh.islands(cut)
        area = np.bincount(piece, self.areas)
        found = {}
        for name, opening in self.openings.items():
            beside = self.edges[opening.rim].indices
            pieces = np.unique(piece[beside[free[beside]]])
            found[name] = mask_of(pieces[np.argsort(area[pieces])[:-1]], len(area))[piece]
        return found

    @cached_property
    def inside(self) -> Bools:
        return np.asarray(np.logical_or.reduce(list(self.insides.values())))

    @cached_property
    def outer(self) -> Ints:
        return np.flatnonzero(~self.inside)

    @cached_property
    def _outer_tree(self) -> cKDTree:
        return cKDTree(self.points[self.outer], balanced_tree=False, compact_nodes=False)

    def nearest_outer(self, points: Floats, count: int = 1) -> tuple[Floats, Ints]:
        """Distance to, and index of, the `count` nearest vertices that are not inside an opening."""
        distance, nearest = self._outer_tree.query(points, count, eps=0.1 if count > 1 else 0.3)
        return distance, self.outer[nearest]

    def with_openings(self, openings: dict[str, Opening], points: Floats | None = None) -> Skin:
        """The same skin and rims, without measuring over it again."""
        skin = replace(self, points=self.points if points is None else points, openings=openings)
        vars(skin).update(graph=self.graph, _from_rims=self._from_rims, insides=self.insides)
        return skin

    def turned(self, rotation: Floats) -> Skin:
        openings = {
            name: replace(opening, points=opening.points @ rotation, pairs=opening.pairs @ rotation)
            for name, opening in self.openings.items()
        }
        return self.with_openings(openings, self.points @ rotation)

    def outline(self, names: Iterable[str]) -> Floats:
        """Points at even steps along the chains of the named openings, in the same order on any skin."""
        return np.vstack([resample(line, 7) for name in names for line in self.openings[name].lines])

    def way_out_of_mouth(self) -> Floats | None:
        """From the lining just behind the lips to their middle, if the mouth has a lining."""
        areas = self.areas * self.insides[MOUTH] * smoothstep(0.35, 0.15, self.depth)
        if areas.sum() < 0.15 * self.mouth.width:
            return None
        return np.asarray(self.mouth.centre - areas @ self.points / areas.sum())

    def is_upside_down(self, name: str) -> bool:
        """Whether the skin beyond the upper chain lies below that beyond the lower. The chains may touch."""
        around = self.nearest_to(name) & (self.depth < 0.4 * self.openings[name].width) & ~self.inside
        height, weight = self.points[around, UP], self.areas[around]
        return bool((weight * self.side[around]) @ (height - np.average(height, weights=weight + 1e-12)) < 0)

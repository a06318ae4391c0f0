"""An opened face, and the sparse maps that carry the sealed face's attributes onto it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import sparse

from ..anatomy.frame import Frame
from ..geometry import mesh
from ..geometry.vectors import length, mask_of, unit
from ..model.arrays import Bools, Floats, Ints
from ..model.evidence import Bone, Evidence, Material
from ..model.face import Face
from ..model.names import LIP_PAIR_PREFIX, POINT_PREFIX, Role
from .patch import Patch
from .pieces import MATERIALS, OWN_PAINT, NewPiece, swatches

_UNMOVED = 1e-5  # A vertex within this many face sizes of its old position keeps that position exactly.
_WHOLLY = 0.999  # A new vertex joins a mark if this fraction of it is interpolated from the mark's vertices.


@dataclass(frozen=True, eq=False)
class OpenedFace:
    """A face of n vertices and m triangles, made from one of N and M.

    face:       with marks on its lids and lips, roles for its new parts, and its keys and evidence carried over.
    vertex_map: (n, N) interpolates per-vertex values, such as skin weights and keys, from the old vertices.
    corner_map: (3m, 3M) the same for UVs and colours. The rows of a plain material are empty.
    originals:  (n,) the old vertex that each still is, or -1. Those come first, in their old order.
    parents:    (m,) the old triangle that each takes its material and other values from.
    is_intact:  (m,) which triangles are identical to their parents. Those come first, in their old order.
    is_added:   (m,) which have a surface or paint of their own. Two in a row, (a, b, c) and (a, c, d), are a quad.
    materials:  (m,) an index into `MATERIALS`, or -1 for the parent's.
    is_glossy:  (m,) which are wet, and get a glossy copy of the parent's material.
    made:       what was made, in words.
    outlines:   those that were cut along, given or proposed.
    """

    face: Face
    vertex_map: sparse.csr_matrix
    corner_map: sparse.csr_matrix
    parents: Ints
    originals: Ints
    is_intact: Bools
    is_added: Bools
    materials: Ints
    is_glossy: Bools
    made: tuple[str, ...] = ()
    outlines: Mapping[str, Floats] = field(default_factory=dict)

    def corner_values(self, values: Floats, plain: float = 0) -> Floats:
        """Interpolate (M, 3, c) corner values to (m, 3, c). Triangles of a plain material get `plain`."""
        found = (self.corner_map @ values.reshape(-1, values.shape[-1])).reshape(-1, 3, values.shape[-1])
        found[self.materials != OWN_PAINT] = plain
        return np.asarray(found)

    def vertex_colours(self, colours: Floats, triangles: Ints) -> Floats:
        """Interpolate (N, c) colours on the old `triangles` to (n, c). They are white where the material is plain."""
        found = np.asarray(self.vertex_map @ colours)
        added = self.face.triangles[self.is_added]
        is_own = ~mask_of(self.face.triangles[~self.is_added], len(found))[added]
        found[added[is_own]] = self.corner_values(colours[triangles], plain=1)[self.is_added][is_own]
        return found

    def within(self, vertices: slice, triangles: slice) -> OpenedFace:
        """Return, without keys, the part that came from the cut object, which had these old vertices and triangles."""
        is_own = (self.originals < 0) | ((self.originals >= vertices.start) & (self.originals < vertices.stop))
        rows = (self.parents >= triangles.start) & (self.parents < triangles.stop)
        number = np.cumsum(is_own, dtype=np.int32) - 1
        marks = {name: number[mark[is_own[mark]]] for name, mark in self.face.marks.items() if is_own[mark].any()}
        protect = None if self.face.protect is None else self.face.protect[is_own]
        return replace(
            self,
            face=Face(self.face.vertices[is_own], number[self.face.triangles[rows]], marks, protect=protect),
            vertex_map=self.vertex_map[is_own][:, vertices],
            corner_map=self.corner_map[np.repeat(rows, 3)][:, 3 * triangles.start : 3 * triangles.stop],
            originals=np.maximum(self.originals[is_own] - vertices.start, -1),
            parents=self.parents[rows] - triangles.start,
            is_intact=self.is_intact[rows],
            is_added=self.is_added[rows],
            materials=self.materials[rows],
            is_glossy=self.is_glossy[rows],
        )

    def corner_normals(self, normals: Floats) -> Floats:
        """Interpolate (M, 3, 3) normals to (m, 3, 3). The skin keeps its shading, and added surfaces are smooth."""
        found, added = self.corner_values(normals), self.face.triangles[self.is_added]
        found[self.is_added] = mesh.vertex_normals(self.face.vertices.astype(float), added)[added]
        return unit(found)


def assemble(
    face: Face, frame: Frame, patch: Patch, pieces: Sequence[NewPiece], rims: Mapping[str, Ints], skull: int
) -> OpenedFace:
    """Return the face with the patch put back, and the `pieces` added.

    `rims` are marks as the patch's points, and `skull` is the old vertex that new parts go with.
    """
    count, changed = len(face.vertices), ~patch.is_intact
    intact = np.flatnonzero(~patch.chosen | mask_of(patch.parents[~changed], len(patch.chosen)))
    starts = len(patch.point_of) + np.cumsum([0, *(len(piece.points) for piece in pieces)])
    added = [
        np.where(piece.triangles < 0, -1 - piece.triangles, piece.triangles + start)
        for piece, start in zip(pieces, starts, strict=False)
    ]
    triangles = np.vstack([face.triangles[intact], patch.triangles[changed], *added])

    places = np.vstack([patch.points[patch.point_of], *(piece.points for piece in pieces)])
    places = frame.points_out(places)
    moved = mask_of(patch.triangles[changed], len(places))[:count]
    moved &= length(places[:count] - face.vertices) > _UNMOVED * frame.size
    places[:count][~moved] = face.vertices[~moved]
    used = mask_of(triangles, len(places))
    used[:count] |= ~mask_of(face.triangles, count)  # loose vertices are the artist's
    number, kept = np.cumsum(used) - 1, np.flatnonzero(used)
    vertex_map = _vertex_map(face, patch, pieces, skull)[kept]
    vertex_map.eliminate_zeros()
    is_added = np.repeat([not piece.keeps_shading for piece in pieces], list(map(len, added))).astype(bool)
    opened = OpenedFace(
        Face(places[kept].astype(np.float32), number[triangles].astype(np.int32)),
        vertex_map,
        *_corner_map(face, patch, pieces, intact),
        originals=np.where(kept < count, kept, -1),
        is_intact=np.arange(len(triangles)) < len(intact),
        is_added=np.r_[np.zeros(len(intact), bool), patch.coat_of[changed] >= 0, is_added],
        materials=np.concatenate(
            [np.full(len(intact) + changed.sum(), OWN_PAINT), *(each.materials for each in pieces)]
        ),
        is_glossy=np.repeat(
            [False, *(each.is_glossy for each in pieces)], [len(intact) + changed.sum(), *map(len, added)]
        ),
    )

    marks = _carried_marks(face, opened, kept < starts[0])
    for name, points in rims.items():
        marks[name] = np.flatnonzero(np.isin(patch.point_of[kept[kept < starts[0]]], points))
    for piece, start in zip(pieces, starts, strict=False):
        marks |= {name: number[start + points] for name, points in piece.marks.items()}
        if piece.role is not Role.SKIN:
            own = number[start + np.arange(len(piece.points))]
            marks[piece.role.mark] = np.r_[marks.get(piece.role.mark, own[:0]), own]
    keys = {name: (vertex_map @ offsets).astype(np.float32) for name, offsets in face.keys.items()}
    protect = None if face.protect is None else (vertex_map @ face.protect).clip(0, 1) * (kept < starts[0])
    evidence = _carried_evidence(face.evidence, opened)
    return replace(opened, face=replace(opened.face, marks=marks, keys=keys, protect=protect, evidence=evidence))


def _vertex_map(face: Face, patch: Patch, pieces: Sequence[NewPiece], skull: int) -> sparse.csr_matrix:
    """Return the map for the patch's vertices and then the pieces'. A cut vertex copies one of its corners' rows."""
    count, changed = len(face.vertices), ~patch.is_intact
    cut, corner = np.unique(patch.triangles[changed], return_index=True)
    row = np.minimum(np.arange(len(patch.point_of)), count - 1)
    row[cut] = count + np.arange(len(cut))
    mixed = patch.corners[np.repeat(changed, 3)][corner] @ picks(face.triangles.ravel(), count)
    maps = [sparse.vstack([sparse.identity(count), mixed], "csr")[row]]
    for piece in pieces:
        follows = piece.follows if piece.follows is not None else sparse.csr_matrix((len(piece.points), 0))
        rest = 1 - follows @ np.ones(follows.shape[1])
        maps.append(
            follows @ maps[0][: follows.shape[1]] + sparse.diags(rest) @ picks(np.full(len(rest), skull), count)
        )
    return sparse.vstack(maps, "csr")


def _corner_map(face: Face, patch: Patch, pieces: Sequence[NewPiece], intact: Ints) -> tuple[sparse.csr_matrix, Ints]:
    """Return the corner map and the parents of the `intact` triangles, the patch's changed ones, and the pieces'."""
    changed = np.flatnonzero(~patch.is_intact)
    coat_of, own = patch.coat_of[changed], (3 * changed[:, None] + np.arange(3))
    rows = np.where(coat_of[:, None] < 0, own, patch.corners.shape[0] + coat_of[:, None]).ravel()
    corners = [
        picks((3 * intact[:, None] + np.arange(3)).ravel(), face.triangles.size),
        sparse.vstack([patch.corners, *(spot for spot, _ in patch.coats)], "csr")[rows],
    ]
    coated = np.array([*(parent for _, parent in patch.coats), 0])[coat_of]
    parents = [intact, np.where(coat_of < 0, patch.parents[changed], coated)]
    for piece in pieces:
        size, is_own = len(piece.triangles), np.repeat(piece.materials == OWN_PAINT, 3).astype(float)
        empty = sparse.csr_matrix((3 * size, face.triangles.size))
        corners.append(empty if piece.corners is None else sparse.diags(is_own) @ piece.corners)
        parents.append(np.full(size, patch.parents[0]) if piece.parents is None else piece.parents)
    return sparse.vstack(corners, "csr"), np.concatenate(parents)


def picks(columns: Ints, count: int) -> sparse.csr_matrix:
    """Return the (k, count) selection matrix that picks the (k,) `columns`."""
    return mesh.weighted_rows(columns[:, None], np.ones(len(columns)), count)


def _carried_marks(face: Face, opened: OpenedFace, on_skin: Bools) -> dict[str, Ints]:
    """Carry the marks over. Lines and regions gain the new vertices within them, but pairs and landmarks do not."""
    marks: dict[str, Ints] = {}
    for name, vertices in face.marks.items():
        holds = np.isin(opened.originals, vertices)
        if not name.startswith((LIP_PAIR_PREFIX, POINT_PREFIX)):
            holds |= on_skin & (opened.vertex_map @ mask_of(vertices, len(face.vertices)) > _WHOLLY)
        marks[name] = np.flatnonzero(holds)
    return marks


def _carried_evidence(evidence: Evidence, opened: OpenedFace) -> Evidence:
    vertex_map = opened.vertex_map
    bones = []
    for bone in evidence.bones:
        weights = vertex_map @ np.bincount(bone.vertices, bone.weights, vertex_map.shape[1])
        bones.append(Bone(bone.name, bone.head, np.flatnonzero(weights), weights[weights != 0]))
    materials, material_of = evidence.materials or (Material(""),), evidence.material_of
    plain = [Material(*each) for each in zip(MATERIALS, swatches()[:, None, None], strict=True)]
    own = 0 if material_of is None else material_of[opened.parents]
    return replace(
        evidence,
        object_of=None if evidence.object_of is None else evidence.object_of[main_sources(vertex_map)],
        materials=(*materials, *plain),
        material_of=np.where(opened.materials == OWN_PAINT, own, len(materials) + opened.materials),
        uvs=None if evidence.uvs is None else opened.corner_values(evidence.uvs).astype(np.float32),
        tints=None if evidence.tints is None else _carried_tints(evidence.tints, opened),
        bones=tuple(bones),
        own_keys={name: vertex_map @ offsets for name, offsets in evidence.own_keys.items()},
    )


def _carried_tints(tints: Floats, opened: OpenedFace) -> Floats:
    """The new plain materials are not tinted."""
    return np.where((opened.materials == OWN_PAINT)[:, None, None], opened.corner_values(tints), 1).astype(np.float32)


def main_sources(mixes: sparse.csr_matrix) -> Ints:
    """Return the column of each row's largest weight, or 0 if it has none, for values that cannot be blended."""
    rows, found = mesh.row_indices(mixes), np.zeros(mixes.shape[0], int)
    order = np.argsort(mixes.data, kind="stable")
    found[rows[order]] = mixes.indices[order]
    return found


def holds_ids(name: str, values: Floats) -> bool:
    """Whether an attribute's (n, k) values are ids, which must not be blended.

    glTF starts a custom attribute's name with an underscore, and its exporters store whole numbers as floats.
    """
    return name.startswith("_") and bool((values == np.rint(values)).all())

"""A face made ready for the solver: cut out of its body, welded, and set in its own frame."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from ..geometry import mesh
from ..geometry.curves import signed_distance
from ..geometry.fields import product
from ..geometry.vectors import dot, length, mask_of, unit
from ..geometry.welding import find_twins, weld
from ..marks.tracing import MOUTH, Loop, LoopTracer, lip_pair_names, mark_names, marked_openings
from ..model.arrays import Floats, Ints
from ..model.errors import MarkError
from ..model.face import Face
from ..model.names import SIDES, Role, mark_words
from ..model.result import Motion
from .frame import LEFT, UP, Frame, face_size, find_frame, levelling
from .hints import Hints
from .openings import Opening
from .pinches import pinched_triangles
from .skin import Skin
from .twins import false_twins

# In face sizes from the middle of the face: a head and its neck, and no more of a body.
REACH = 4.0


@dataclass(frozen=True, eq=False)
class Cutout:
    """The part of a face within `REACH` of its marks. `twins` are the (k, 2) vertices that its seams have split."""

    vertices: Ints  # ascending indices into the face
    points: Floats
    triangles: Ints
    edges: sparse.csr_matrix
    marks: dict[str, Ints]
    twins: Ints
    up: Floats
    size: float
    face: Face  # without its keys
    sources: Ints  # each triangle's index in `face`

    @classmethod
    def of(cls, face: Face) -> Cutout:
        mouth, *eyes = (np.median(face.vertices[mark], axis=0) for mark in _opening_marks(face.marks))
        middle = (mouth + np.mean(eyes, axis=0)) / 2
        size = face_size(mouth, np.array(eyes))
        within = length(face.vertices - middle) <= REACH * size
        within[np.concatenate(list(face.marks.values()))] = True
        vertices, triangles = mesh.submesh(face.triangles, within)
        marks: dict[str, Ints] = {name: np.searchsorted(vertices, mark) for name, mark in face.marks.items()}
        points = face.vertices[vertices]
        edges = mesh.edge_uses(triangles, len(points))
        sources = np.flatnonzero(mesh.within(within, face.triangles))
        twins = find_twins(points, triangles, edges, face.kinds(sources))
        twins = np.delete(twins, false_twins(face, vertices, vertices[twins], size), axis=0)
        up, bare = unit(middle - mouth), replace(face, keys={})
        return cls(vertices, points, triangles.copy(), edges, marks, twins, up, size, bare, sources)


@dataclass(frozen=True, eq=False)
class Head:
    """A welded head with its parts, in face space."""

    frame: Frame
    vertices: Ints  # the face's vertices that are within reach
    welded: Ints  # the index of each of those in `points`
    originals: Ints  # for each of `points`, one vertex of the face
    points: Floats
    triangles: Ints
    edges: sparse.csr_matrix
    island: Ints
    marks: dict[str, Ints]
    skin: Skin
    hints: Hints
    notes: tuple[str, ...]

    @classmethod
    def of(cls, cutout: Cutout, twins: Ints) -> Head:
        """Weld the (k, 2) `twins` and trace the marks. A `MarkError` gives its vertices as indices into the face."""
        openings = marked_openings(cutout.marks)
        points, triangles, welded = weld(cutout.points, cutout.triangles, _kept_apart(cutout, openings), twins)
        edges = cutout.edges if triangles is cutout.triangles else mesh.edge_uses(triangles, len(points))
        welded, sources = welded.astype(np.intp), cutout.sources
        if len(triangles) < len(sources):
            sources = sources[mesh.is_proper(welded.take(cutout.triangles))]
        island, lids = mesh.islands(edges), [welded[mark] for mark in _opening_marks(cutout.marks)[1:]]
        if len(dropped := np.r_[_doubles(triangles, edges), pinched_triangles(points, triangles, island, lids)]):
            triangles, sources = np.delete(triangles, dropped, axis=0), np.delete(sources, dropped)
            edges = mesh.edge_uses(triangles, len(points))
            island = mesh.islands(edges)
        originals = np.empty(len(points), int)
        originals[welded] = cutout.vertices
        marks: dict[str, Ints] = {name: np.unique(welded[mark]) for name, mark in cutout.marks.items()}
        try:
            tracer = LoopTracer(points, edges, island, marks)
            loops = {name: tracer.trace(name, cutout.up) for name in openings}
            _refuse_overlap(loops)
            _refuse_eye_round_mouth(loops, points)
            on_rims = [chain[0] for loop in loops.values() for chain in (loop.upper, loop.lower)]
            seeds = np.r_[on_rims, marks.get(Role.SKIN.mark, [])].astype(int)
            is_skin = mask_of(island[seeds], island.max() + 1)[island]
            on_skin, skin_triangles = mesh.submesh(triangles, is_skin)
            areas = mesh.vertex_areas(points[on_skin], skin_triangles)
            frame = find_frame(points, loops, areas @ points[on_skin] / areas.sum())
        except MarkError as error:
            error.vertices = cutout.vertices[np.isin(welded, error.vertices)].tolist()
            raise
        points, notes = frame.points_in(points), tracer.notes
        loops = _sided(loops, points, notes)
        measures = edges[on_skin][:, on_skin], areas / frame.size**2, island[on_skin]
        skin = Skin(on_skin, points[on_skin], skin_triangles, *measures, _openings(loops, points, on_skin))
        # Level the head before testing for upside-down marks, since on a snout "up" would otherwise point backwards.
        rotation = levelling(skin.mouth.centre, skin.mouth.width, skin.mouth_directions())
        frame, points, skin = frame.turned(rotation), product(points, rotation), skin.turned(rotation)
        for name in [name for name in loops if skin.is_upside_down(name)]:
            loops[name] = loops[name].swapped()
            upper, lower = mark_names(name)
            if upper in marks:
                notes.append(f"Swapped {mark_words(upper)} and the lower one, which were upside down")

        skin = skin.with_openings(_openings(loops, points, on_skin))
        hints = Hints(cutout.face, originals, sources)
        return cls(
            frame, cutout.vertices, welded, originals, points, triangles, edges, island, marks, skin, hints, (*notes,)
        )

    def area_normals(self, triangles: Ints) -> Floats:
        """Return the normals of (m, 3) triangles, as long as their areas, and flipped if the head is inside out."""
        return self.skin.winding * mesh.area_normals(self.points, triangles)

    def motion(self, moves: Floats, least: float = 0.0) -> Motion:
        """Convert (points, 3) moves in face space to the face's own vertices. Moves up to `least` are dropped."""
        rows = np.flatnonzero((dot(moves, moves) > least**2).take(self.welded))
        offsets = product(moves.take(self.welded.take(rows), axis=0), self.frame.outward)
        return Motion(self.vertices.take(rows).astype(np.int32), offsets)

    def turned(self, rotation: Floats) -> Head:
        """Return the same head in the frame where its points are these times the (3, 3) `rotation`."""
        frame, skin = self.frame.turned(rotation), self.skin.turned(rotation)
        return replace(self, frame=frame, points=product(self.points, rotation), skin=skin)


def _doubles(triangles: Ints, edges: sparse.csr_matrix) -> Ints:
    """Return the indices of the triangles that repeat others to make the mesh double-sided."""
    crowded = np.flatnonzero(mesh.touching(mask_of(edges.indices[edges.data > 2], edges.shape[0]), triangles))
    return np.delete(crowded, mesh.distinct_triangles(triangles[crowded]))


def _opening_marks(marks: Mapping[str, Ints]) -> list[Ints]:
    """Return all marked vertices of the mouth, and then of each eye."""
    found = []
    for opening in marked_openings(marks):
        names = [*mark_names(opening), *(lip_pair_names(marks) if opening == MOUTH else [])]
        found.append(np.concatenate([marks[name] for name in names if name in marks]))
    return found


def _kept_apart(cutout: Cutout, openings: list[str]) -> list[tuple[Ints, Ints]]:
    named = [mark_names(opening) for opening in openings]
    return [(cutout.marks[a], cutout.marks[b]) for a, b in named if a in cutout.marks and b in cutout.marks]


def _refuse_overlap(loops: Mapping[str, Loop]) -> None:
    taken = np.empty(0, int)
    for opening, loop in loops.items():
        rim = np.union1d(loop.upper, loop.lower)
        if len(shared := np.intersect1d(rim, taken)):
            name = mark_names(opening)[0]
            raise MarkError(f"{mark_words(name).capitalize()} lies on a loop that another mark has", name, shared)
        taken = np.r_[taken, rim]


def _refuse_eye_round_mouth(loops: Mapping[str, Loop], points: Floats) -> None:
    """Refuse lids that surround the lips, as a loop round the whole face does. `points` are (n, 3)."""
    lips = points[np.r_[loops[MOUTH].upper, loops[MOUTH].lower]]
    for side in (side for side in SIDES if side in loops):
        ring = np.r_[loops[side].upper, loops[side].lower[::-1]]
        centre = points[ring].mean(axis=0)
        axes = np.linalg.svd(points[ring] - centre, full_matrices=False)[2]  # the last is its plane's normal
        rim, mouth = (points[ring] - centre) @ axes.T, (lips - centre) @ axes.T
        is_near = length(mouth).max() < np.ptp(rim[:, 0])
        if is_near and (signed_distance(rim[:, :2], mouth[:, :2]) < 0).all():
            name = mark_names(side)[0]
            raise MarkError(
                f"{mark_words(name).capitalize()} runs round the mouth too: mark the rim of one eye", name, ring
            )


def _sided(loops: dict[str, Loop], points: Floats, notes: list[str]) -> dict[str, Loop]:
    """Return the loops running from right to left, with each of two eyes named for the side that it is on."""
    if all(side in loops for side in SIDES):
        left, right = (loops[side] for side in SIDES)
        if points[left.upper, LEFT].mean() < points[right.upper, LEFT].mean():
            loops = loops | dict(zip(SIDES, (right, left), strict=True))
            notes.append("Swapped the left and right eyelid marks: .L is the character's left")
    sided = {}
    for name, loop in loops.items():
        first, last = points[loop.upper[[0, -1]]]
        # An eye on the side of the head runs front to back, so compare directions round the head's vertical axis.
        outward = (first + last) / 2 + (0, 0, 2)
        sided[name] = loop if np.cross(outward, last - first)[UP] > 0 else loop.reversed()
    return sided


def _openings(loops: Mapping[str, Loop], points: Floats, on_skin: Ints) -> dict[str, Opening]:
    openings = {}
    for name, loop in loops.items():
        upper, lower = (np.searchsorted(on_skin, chain) for chain in (loop.upper, loop.lower))
        openings[name] = Opening.of(upper, lower, points[np.r_[loop.upper, loop.lower]], points[loop.pairs])
    return openings

"""What a head already has: lids, lips, eyeballs that are pieces of their own, teeth and a tongue."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial import ConvexHull, cKDTree

from ..anatomy.frame import FORWARD, UP
from ..detection.cut import longest_cycle
from ..detection.places import missing_marks
from ..detection.rim_search import Rim
from ..geometry import mesh
from ..geometry.curves import resample
from ..geometry.vectors import farthest_pair, length, mask_of, unit
from ..geometry.welding import weld
from ..marks.tracing import GAPING, MOUTH, Loop, LoopTracer, lip_pair_names, mark_names
from ..model.arrays import Bools, Floats, Ints
from ..model.colours import is_white
from ..model.errors import MarkError
from ..model.evidence import CLAY
from ..model.face import Face
from ..model.names import ENOUGH_LIP_PAIRS, EYE_OUTLINES, MOUTH_OUTLINE, SIDES, Role
from .outlines import Outlines, smooth_curve, width_of
from .paint import Paint
from .surface import Surface

OPENINGS = {MOUTH_OUTLINE: MOUTH, **dict(zip(EYE_OUTLINES, SIDES, strict=True))}
_AT_LIPS, _LONGEST_TOOTH = 0.15, 0.6  # A loose tooth begins and ends within these distances of the lips, in widths.
_SHORT_LINING = 0.4  # A lining that ends within this many mouth widths of the corners is only the back of the lips.
_LEAST_ROOM = 0.7  # In squared widths. The skin behind modelled lips has this area, and a crease has less.
_GAPING = 0.15  # Lips that stand this many widths apart are no crease, however little is behind them.
# In mouth widths. Real jaws are 0.9 or more deep, so their throat is at the hinge and hardly stretches.
_DEEPEST_DENT = 0.6
_LEAST_DEPTH = 0.1  # In eye widths. The skin within modelled lids is at least this deep.
_MOST_FOLDED = 1.25  # A bare lining has at most this many times the area of its convex hull. Joined teeth add more.
_LEAST_ENAMEL, _MOST_ENAMEL = 0.05, 0.8  # A lining has painted teeth if its white fraction is between these.
_LEAST_IN_MOUTH = 0.2  # A piece is in the mouth if this fraction of its triangles are.
_MIDDLE = 0.15  # A piece's middle reaches this fraction of its width and depth to each side of its centre.

# These are in widths of an outline, along the face's left, up and forward.
# A solid head has no vertex in a box whose centre is this far behind the outline, and which reaches this far from it.
_INSIDE_DEPTH, _INSIDE_REACH = 0.65, (0.3, 0.25, 0.4)
_SOLID_REACH = 0.8  # A solid head also has only unbroken skin within this distance of the outline's middle.
# The mouth's cavity reaches this far beyond the least and the greatest coordinates of the lips.
_ROOM_BELOW, _ROOM_ABOVE = (0.1, 0.25, 0.9), (0.1, 0.25, 0)


@dataclass(frozen=True, eq=False)
class Modelled:
    """An opening that the mesh has, with its `marks` and the clicks that they stand for.

    A mouth also has its `loop` and the `lining` behind that, as the face's vertices. If the skin ends at
    the lips or just behind them, `edge` is where a lining would begin.
    """

    marks: dict[str, Ints]
    outline: Floats
    loop: Loop | None = None
    lining: Ints = field(default_factory=lambda: np.empty(0, int))
    is_hole: bool = False
    edge: Loop | None = None


def find_modelled(face: Face, rims: Iterable[Rim]) -> dict[str, Modelled]:
    """Return the openings that are marked or have one of the detected `rims`, by the names of their outlines."""
    missing = missing_marks(face)
    marked = {name: mark for name, mark in face.marks.items() if name not in missing}
    marks = {**{name: mark for rim in rims for name, mark in rim.marks.items()}, **marked}
    found = {}
    for name, opening in OPENINGS.items():
        own = {mark: marks[mark] for mark in mark_names(opening) if mark in marks}
        is_paired = name == MOUTH_OUTLINE and len(lip_pair_names(marks)) >= ENOUGH_LIP_PAIRS
        if len(own) < 2 and not is_paired:
            continue
        is_detected = not is_paired and not own.keys() & marked.keys()
        pairs = {pair: marks[pair] for pair in lip_pair_names(marks)}
        modelled = _traced(face, own | pairs, MOUTH, is_detected * _LEAST_ROOM) if opening == MOUTH else _eye(face, own)
        if is_detected and opening != MOUTH and _is_flat(face, own, opening):
            continue
        if modelled:
            found[name] = modelled
    return found


def _has_inside(points: Floats, name: str, outline: Floats) -> bool:
    """Whether any points lie behind an outline, where a solid head has none. All are in face space."""
    middle = smooth_curve(name, outline, 3)[1] if name == MOUTH_OUTLINE else outline.mean(axis=0)
    offsets = (points - middle) / width_of(outline) + (0, 0, _INSIDE_DEPTH)
    return bool((np.abs(offsets) < _INSIDE_REACH).all(axis=1).any())


def is_solid_behind(surface: Surface, outlines: Outlines) -> bool:
    """Whether there is only whole skin at the outlines, so that there is no need to look for openings."""
    for name, given in outlines.items():
        outline = surface.frame.points_in(given)
        is_near = length(surface.points - outline.mean(axis=0)) < _SOLID_REACH * width_of(outline)
        near = is_near[surface.welded].any(axis=1)
        borders = mesh.border_vertices(mesh.edge_uses(surface.welded[near], len(is_near)))
        if not surface.is_skin[near].all() or borders[is_near].any() or _has_inside(surface.points, name, outline):
            return False
    return True


def _eye(face: Face, marks: dict[str, Ints]) -> Modelled:
    upper, lower = (face.vertices[mark].astype(float) for mark in marks.values())
    first, last = upper[list(farthest_pair(upper))]
    return Modelled(marks, np.array([first, upper.mean(axis=0), last, lower.mean(axis=0)]))


def _traced(face: Face, own: dict[str, Ints], opening: str, least_room: float) -> Modelled | None:
    """From an opening's `own` marks. None if what lies behind them is neither a hole nor roomy enough."""
    upper, lower = mark_names(opening)
    apart = [(own[upper], own[lower])] if upper in own and lower in own else []
    kinds = face.kinds(np.arange(len(face.triangles)))
    points, triangles, point_of = weld(face.vertices.astype(float), face.triangles, apart, kinds=kinds)
    edges, vertex_of = mesh.edge_uses(triangles, len(points)), np.unique(point_of, return_index=True)[1]
    tracer = LoopTracer(points, edges, mesh.islands(edges), {name: np.unique(point_of[own[name]]) for name in own})
    loop = tracer.trace(opening, np.zeros(3) if face.evidence.up is None else unit(face.evidence.up))
    outline = (resample(points[loop.upper], 3) + resample(points[loop.lower], 3)) / 2
    lining = _cut_off(triangles, mask_of(np.r_[loop.upper, loop.lower], len(points)))
    is_hole = mesh.border_vertices(edges)[np.r_[loop.upper, np.flatnonzero(lining)]].sum() > len(loop.upper) / 2
    gap = length(resample(points[loop.upper], 3) - resample(points[loop.lower], 3))[1]
    is_open = is_hole or gap > _GAPING * width_of(outline)
    if not is_open and mesh.vertex_areas(points, triangles)[lining].sum() < least_room * width_of(outline) ** 2:
        return None
    edge = _open_edge(points, triangles, edges, loop, lining) if is_hole else None
    edge = edge and Loop(vertex_of[edge.upper], vertex_of[edge.lower], edge.pairs)
    loop = Loop(vertex_of[loop.upper], vertex_of[loop.lower], loop.pairs)
    return Modelled(own, outline, loop, np.flatnonzero(lining[point_of]), bool(is_hole), edge)


def _open_edge(points: Floats, triangles: Ints, edges: sparse.csr_matrix, lips: Loop, lining: Bools) -> Loop | None:
    """Return the border at which the skin ends just behind the `lips`, or None if its (n,) `lining` goes on deeper."""
    behind = lining | mask_of(np.r_[lips.upper, lips.lower], len(points))
    start, end = mesh.half_edges(triangles[mesh.touching(behind, triangles)])
    on_border = behind[start] & behind[end] & (np.asarray(edges[start, end]).ravel() == 1)
    ring, corners = longest_cycle(points, start[on_border], end[on_border]), points[lips.upper[[0, -1]]]
    if len(ring) < len(lips.upper):
        return None
    apart = length(points[ring, None] - corners)
    if apart.min(axis=0).max() > _SHORT_LINING * length(corners[0] - corners[1]):
        return None
    first, last = (apart[:, 0] - apart[:, 1]).argmin(), (apart[:, 0] - apart[:, 1]).argmax()
    ring, last = np.roll(ring, -first), (last - first) % len(ring)
    one, other = ring[: last + 1], np.r_[ring[0], ring[: last - 1 : -1]]
    from_upper = csgraph.dijkstra(mesh.edge_lengths(points, edges), indices=lips.upper, min_only=True)
    upper, lower = sorted((one, other), key=lambda chain: from_upper[chain[len(chain) // 2]])
    return Loop(upper, lower, lips.pairs)


def _is_flat(face: Face, own: dict[str, Ints], opening: str) -> bool:
    """Whether what was taken for lids is plain skin, with a bead stuck on it."""
    try:
        found = _traced(face, own, opening, 0)
    except MarkError:
        return False  # the lids are pieces of their own
    if found is None or found.is_hole or not len(found.lining):
        return False
    rim = face.vertices[np.concatenate(list(own.values()))].astype(float)
    depth = (face.vertices[found.lining] - rim.mean(axis=0)) @ np.linalg.svd(rim - rim.mean(axis=0), False)[2][2]
    return bool(np.abs(depth).max() < _LEAST_DEPTH * width_of(found.outline))


def _cut_off(triangles: Ints, rim: Bools) -> Bools:
    """The points behind a rim: all that it parts from the largest piece beside it."""
    start, end = mesh.half_edges(triangles)
    free = ~rim[start] & ~rim[end]
    piece = mesh.components(start[free], end[free], len(rim))
    beside = np.unique(piece[end[rim[start] & ~rim[end]]])
    return np.asarray(np.isin(piece, beside[np.argsort(np.bincount(piece)[beside])[:-1]]))


def is_only_a_dent(surface: Surface, mouth: Modelled) -> bool:
    """Whether the mouth stands open, and is a shallow hollow in the skin with no piece in it."""
    if not _stands_open(surface, mouth) or not len(mouth.lining) or _contents(surface, mouth).any():
        return False
    lips, lining = surface.frame.points_in(mouth.outline), surface.points[surface.point_of[mouth.lining]]
    return bool(lips[1, FORWARD] - lining[:, FORWARD].min() < _DEEPEST_DENT * width_of(lips))


def _stands_open(surface: Surface, mouth: Modelled) -> bool:
    if not mouth.loop or mouth.is_hole:
        return False
    chains = surface.point_of[mouth.loop.upper], surface.point_of[mouth.loop.lower]
    upper, lower = (resample(surface.points[chain], 3)[1] for chain in chains)
    return bool(abs(upper - lower)[UP] > GAPING * width_of(surface.frame.points_in(mouth.outline)))


def _contents(surface: Surface, mouth: Modelled) -> Bools:
    """Return a mask of the triangles of the loose pieces that are in the mouth."""
    lips = surface.frame.points_in(mouth.outline)
    low = lips.min(axis=0) - width_of(lips) * np.array(_ROOM_BELOW)
    high = lips.max(axis=0) + width_of(lips) * np.array(_ROOM_ABOVE)
    within = ((surface.points > low) & (surface.points < high)).all(axis=1)[surface.welded].all(axis=1)
    share = np.bincount(surface.island, within) / np.maximum(np.bincount(surface.island), 1)
    return np.asarray(~surface.is_skin & (share[surface.island] > _LEAST_IN_MOUTH))


def missing_mouthparts(surface: Surface, paint: Paint, mouth: Modelled) -> list[Role]:
    """What a modelled mouth lacks. Anything in it that might be teeth counts as teeth, and then nothing is added."""
    if _stands_open(surface, mouth):  # The inside is in full view, so it is as its artist wants it.
        return []
    points, lining, others = surface.points, surface.point_of[mouth.lining], _contents(surface, mouth)
    if len(lining) > 3:
        own = np.flatnonzero(mask_of(lining, len(points))[surface.welded].all(axis=1))
        areas = length(mesh.area_normals(points, surface.welded[own]))
        colours = paint.at(own, np.full((len(own), 3), 1 / 3))
        is_painted = _LEAST_ENAMEL * areas.sum() < areas @ is_white(colours) < _MOST_ENAMEL * areas.sum()
        if is_painted or areas.sum() > _MOST_FOLDED * ConvexHull(points[lining], qhull_options="QJ").area:
            return []
    if not others.any():
        return [Role.UPPER_TEETH, Role.LOWER_TEETH, Role.TONGUE]
    is_tongue = len(np.unique(surface.island[others])) == 1 and _fills_middle(points[np.unique(surface.welded[others])])
    return [Role.UPPER_TEETH, Role.LOWER_TEETH] if is_tongue else []


def has_loose_teeth(surface: Surface, paint: Paint, line: Floats) -> bool:
    """Whether a small white piece, such as a buck tooth, comes out at the (k, 3) `line` of sealed lips."""
    width, loose = width_of(line), np.flatnonzero(~surface.is_skin)
    apart = cKDTree(line).query(surface.points[surface.welded[loose]])[0] / width
    island = surface.island[loose]
    is_small = np.bincount(island, apart.max(axis=1) > _LONGEST_TOOTH) == 0
    at_lips = (is_small & (np.bincount(island, apart.min(axis=1) < _AT_LIPS) > 0))[island]
    colours = paint.at(loose[at_lips], np.full((at_lips.sum(), 3), 1 / 3))
    white = is_white(colours) & (colours != CLAY).any(axis=1)  # An unpainted piece may as well be a moustache.
    return bool((np.bincount(island[at_lips], white - 0.5) > 0).any())


def _fills_middle(points: Floats) -> bool:
    """Whether a piece has points in its own middle from above, as a tongue has and an arch of teeth has not."""
    shares = (points - points.min(axis=0)) / (np.ptp(points, axis=0) + 1e-12)
    return bool((np.abs(shares[:, ::2] - 0.5) < _MIDDLE).all(axis=1).any())

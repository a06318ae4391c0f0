"""Finds hair, hats and horns that are joined to the skin. Lengths are in face sizes.

The outer skin is gathered into cells, so that its density does not matter. The face is grown from its rims until it
meets a border: a crease, another colour or another material. Each connected region that it does not reach is a
candidate. So are two things that blend into the face with no border: a protrusion, and dark paint.
Each candidate is scored. Brows, a nose, a beard and the markings of fur are skin.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree

from ...geometry import mesh
from ...geometry.vectors import dot, length, mask_of, smoothstep, unit
from ...marks.tracing import MOUTH
from ...model.arrays import Bools, Floats, Ints
from ...model.vocabulary import Term
from ..frame import FORWARD, LEFT, UP
from ..head import Head
from .scoring import Features, Scores, fitted_weights

_CELL, _GRID_CELLS = 0.07, 256  # a cell's side, and the number of cells along each axis
_BY_THE_RIMS = 0.15  # skin this near a rim is always the face
_LEAST_OF_FACE = 0.05  # so is a piece that has this fraction of that skin. Hair that only comes near an eye has less
_JAW = 0.45  # the jaw reaches this far beyond the mouth's corners
_MOVING = 1.0, 0.4  # expressions move no skin at the first distance from the rims, and move it fully at the second
_LEAST_MOVING_AREA = 0.004  # in face sizes squared: a region with less area that moves is not worth holding
_CREASES = np.radians([30, 55])  # borders are tried at both of these angles
_OTHER_COLOUR = 0.15  # a distance in sRGB
_DARK = 0.55  # dark paint has less than this fraction of the face's brightness
_BROW_RADII, _BROW_RISE = (0.55, 0.3), 0.2  # a brow lies in this ellipse, whose centre is this far above the eye
_LAYERS_APART = 0.02, 0.08  # two surfaces count as layers over this range of gaps
_CROWN = 0.7, 0.95  # the crown begins over this range of sines of the elevation from the head's centre
_BALL = 0.35  # a protrusion is too thin for a ball of this radius to enter
_BALL_SLACK = 0.07, 0.1  # the ball may stick out of the skin by the first, and reaches skin within the second
_HEAD_CENTRE = (0, 0, -1.0)  # from the point between the eyes


@dataclass(frozen=True, eq=False)
class Regions:
    """Candidates, which may overlap.

    cells:     (regions, cells) masks.
    corners:   (cells, skin), not zero where a cell has a vertex.
    moving:    the (cells,) area that expressions would move.
    """

    cells: Bools
    corners: sparse.csr_matrix
    moving: Floats
    features: Features

    def vertices(self, chosen: Bools) -> Bools:
        """Return the (skin,) mask of the vertices of the chosen regions."""
        return np.asarray(self.cells[chosen].any(axis=0) @ self.corners > 0)


def find_fused(head: Head) -> tuple[Ints, Ints]:
    """Return the head's vertices that are fused hair, hats or horns, and those for which that is in doubt."""
    is_fused, is_sure, in_doubt = np.zeros((3, len(head.skin.points)), bool)
    for kind, regions in candidate_regions(head).items():
        scores = Scores.of(regions.features, fitted_weights(kind))
        is_fused |= regions.vertices(scores.best == 1)
        is_sure |= regions.vertices((scores.best == 1) & ~scores.in_doubt)
        in_doubt |= regions.vertices(scores.in_doubt)
    # A doubt matters only on skin that would take half of an expression or more.
    in_doubt &= ~is_sure & (head.skin.depth < np.mean(_MOVING))
    return head.skin.vertices[is_fused], head.skin.vertices[in_doubt]


def candidate_regions(head: Head) -> dict[str, Regions]:
    """Return the candidates of each kind that has any. Each kind has weights of its own, under its name."""
    cells = _Cells(head)
    kinds = {"regions": _beyond_borders(cells), "protrusions": [_protruding(cells)], "dark paint": [_dark(cells)]}
    return {kind: regions for kind, masks in kinds.items() if (regions := _connected(cells, masks))}


def _connected(cells: _Cells, masks: list[Bools]) -> Regions | None:
    """Return the connected regions of the (cells,) masks that expressions would move."""
    one, other = cells.links
    found: dict[bytes, Bools] = {}
    for mask in masks:
        # What grows on the jaw goes with it, even if it is one mass with the hair.
        is_beyond = mask & ~cells.by_rim & ~cells.on_jaw
        if cells.moving @ is_beyond <= _LEAST_MOVING_AREA:
            continue
        joined = is_beyond[one] & is_beyond[other]
        region = mesh.components(one[joined], other[joined], len(mask))
        for number in np.flatnonzero(np.bincount(region, cells.moving * is_beyond) > _LEAST_MOVING_AREA):
            found[(region == number).tobytes()] = region == number
    if not (masks := [mask for mask in found.values() if (mask[one] != mask[other]).any()]):
        return None
    rows = [_features(cells, mask) for mask in masks]
    features = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    return Regions(np.array(masks), cells.corners, cells.moving, features)


def _beyond_borders(cells: _Cells) -> list[Bools]:
    """Return, for each kind of border, the (cells,) mask of what it cuts off from the rims."""
    (one, other), masks = cells.links, []
    creased = [cells.crease > angle for angle in _CREASES]
    recoloured = cells.contrast > _OTHER_COLOUR
    borders = *creased, recoloured, cells.changes_material, creased[0] | recoloured
    for is_border in {border.tobytes(): border for border in borders if border.any()}.values():
        piece = mesh.components(one[~is_border], other[~is_border], len(cells.areas))
        by_rims = np.bincount(piece, cells.areas * cells.by_rim)
        masks.append((by_rims < _LEAST_OF_FACE * by_rims.sum())[piece])
    return masks


def _protruding(cells: _Cells) -> Bools:
    """Return the (cells,) mask of what a ball that rolls about inside the head cannot reach, such as a horn."""
    centres = cells.points - _BALL * cells.normals
    room, nearest = cKDTree(cells.points, leafsize=32, balanced_tree=False).query(centres)
    # A ball also fits beyond a thin wall, but its centre is then outside the head.
    fits = (room > _BALL - _BALL_SLACK[0]) & (dot(centres - cells.points[nearest], cells.normals[nearest]) < 0)
    tree, is_beyond = cKDTree(centres[fits], balanced_tree=False), ~fits  # A ball that fits reaches its own cell.
    is_beyond[~fits] = np.isinf(tree.query(cells.points[~fits], distance_upper_bound=_BALL + _BALL_SLACK[1])[0])
    return np.asarray(is_beyond)


def _dark(cells: _Cells) -> Bools:
    """Return the (cells,) mask of the paint that is much darker than the middle of the face, and is outside it.

    Brows and the shadow round an eye are dark too, and may run into the hair.
    """
    middle = cells.within_eyes & (cells.from_rims < _MOVING[1])
    lit = np.median(cells.brightness[plain]) if (plain := middle & ~cells.by_rim).any() else 0
    return np.asarray((cells.brightness < min(_DARK * lit, lit - _OTHER_COLOUR)) & ~middle & (cells.on_brow < 0.5))


class _Cells:
    """Groups of outer triangles with one box of a grid, one material and roughly one direction.

    `links` are the (2, k) pairs of cells that touch, in both orders. `crease`, `contrast` and `changes_material` are
    (k,), and the other arrays have a row for each cell.
    """

    def __init__(self, head: Head) -> None:
        skin, hints = head.skin, head.hints
        # Loose lids are islands of their own, and are left out.
        on_face = skin.vertices[~skin.inside & (skin.island == skin.island[skin.mouth.rim[0]])]
        outer = np.flatnonzero(mesh.within(mask_of(on_face, len(head.points)), head.triangles))
        to_skin = np.cumsum(mask_of(skin.vertices, len(head.points))) - 1
        triangles, materials = to_skin[head.triangles[outer]], hints.materials(outer)
        middles, normals = (
            mesh.middles(skin.points, triangles),
            skin.winding * mesh.area_normals(skin.points, triangles),
        )
        box = np.floor(middles / _CELL).astype(np.int64) % _GRID_CELLS @ _GRID_CELLS ** np.arange(3)
        direction = (np.rint(unit(normals)).astype(np.int64) + 1) @ (1, 3, 9)
        _, first, cell = np.unique((materials * 27 + direction) * _GRID_CELLS**3 + box, True, True)
        shape = len(first), len(skin.points)
        self.corners = sparse.csr_matrix(
            (np.ones(triangles.size, np.float32), (cell.repeat(3), triangles.ravel())), shape
        )
        mean = mesh.row_normalised(self.corners)

        straight = length(skin.points - skin.points[skin.nearest_rim])
        self.points, self.from_rims, self.detour = mean @ skin.points, mean @ straight, mean @ (skin.depth - straight)
        self.normals = unit(np.stack([np.bincount(cell, axis) for axis in normals.T], axis=1))
        self.areas = np.bincount(cell, length(normals)) + 1e-12
        self.moving = self.areas * (mean @ smoothstep(*_MOVING, straight))
        self.by_rim = (mean @ skin.depth < _BY_THE_RIMS) | (self.corners @ (skin.depth == 0) > 0)
        between_cheeks = np.abs(self.points[:, LEFT]) < skin.mouth.width / 2 + _JAW
        self.on_jaw = between_cheeks & (mean @ skin.nearest_to(MOUTH) > 0.5)
        self.worn = mean @ np.maximum(hints.named(Term.WORN), hints.named(Term.HARD))[skin.vertices]
        self.hairy = mean @ hints.named(Term.LASH_OR_BROW)[skin.vertices]
        eyes = skin.eyes.values()
        self.eye_tops = np.array([(eye.centre[LEFT], eye.points[:, UP].max(), eye.centre[FORWARD]) for eye in eyes])
        self.within_eyes = np.abs(self.points[:, LEFT]) < max(np.abs(eye.points[:, LEFT]).max() for eye in eyes) + _CELL
        self.outward = unit(self.points - self.eye_tops.mean(axis=0) - _HEAD_CENTRE)

        one, other = self.links = np.array((self.corners @ self.corners.T).nonzero())
        turn = self.normals[one] - self.normals[other]
        is_concave = dot(turn, self.points[other] - self.points[one]) > 0
        self.crease = 2 * np.arcsin(np.minimum(length(turn) / 2, 1)) * is_concave
        from_brows = (self.points[:, None, :FORWARD] - self.eye_tops[:, :FORWARD] - (0, _BROW_RISE)) / _BROW_RADII
        self.on_brow = smoothstep(1.2, 0.8, np.linalg.norm(from_brows, axis=2).min(axis=1))
        colours = hints.colours(outer[first])[:, :3]
        self.brightness = colours.max(axis=1)
        self.contrast = np.nan_to_num(length(colours[one] - colours[other]))
        self.changes_material = materials[first][one] != materials[first][other]


def _features(cells: _Cells, region: Bools) -> dict[str, float]:
    """Measure a (cells,) region. Its border and its means count most where expressions would move it."""
    one, other = cells.links
    links = np.flatnonzero(region[one] & ~region[other])
    inner, outer = one[links], other[links]
    nearness = smoothstep(*_MOVING, cells.from_rims[outer]) + 1e-3
    along = np.sqrt(np.minimum(cells.areas[inner], cells.areas[outer])) * nearness * (1.001 - cells.on_jaw[outer])
    along /= along.sum()
    points, moving = cells.points[region], cells.moving[region] / cells.moving[region].sum()
    outward, eye_level = cells.outward[region], cells.eye_tops[:, UP].mean()
    # Heights are measured from the nearest skin outside the border.
    foot = outer[cKDTree(cells.points[outer]).query(points)[1]]
    rise = dot(points - cells.points[foot], unit(cells.normals[foot] + outward)).clip(0, 0.5)
    # A fringe or a brim lies over other skin, as seen from the head's centre.
    apart = np.flatnonzero(~region & ~mask_of(outer, len(region)) | cells.by_rim)
    aside, under = cKDTree(cells.outward[apart]).query(outward, distance_upper_bound=_CELL)
    under = apart.take(under, mode="clip")
    gap = np.isfinite(aside) * dot(points - cells.points[under], cells.normals[under])
    return {
        "over other skin": moving @ smoothstep(*_LAYERS_APART, gap),
        "border above the eyes": along @ (cells.points[outer, UP] - eye_level).clip(0, _MOVING[0]),
        "on the crown": smoothstep(*_CROWN, outward[:, UP].max()),
        "named as worn": moving @ cells.worn[region],
        "named as a brow": moving @ cells.hairy[region],
        "crease at the border": along @ np.minimum(cells.crease[links], np.pi / 2),
        "contrast at the border": along @ np.minimum(cells.contrast[links], 2 * _OTHER_COLOUR),
        "another material": along @ cells.changes_material[links],
        "border from the rims": min(along @ cells.from_rims[outer], _MOVING[0]),
        "log area": np.log(min(cells.areas[region].sum(), 2)),
        "log moving area": np.log(cells.moving[region].sum()),
        "rise": moving @ rise,
        "detour": moving @ np.minimum(cells.detour[region], 0.5),
        "facing outward": moving @ np.abs(dot(cells.normals[region], outward)),
        "on a brow": moving @ cells.on_brow[region],
        "below the eyes": moving @ smoothstep(0, -0.2, points[:, UP] - eye_level),
    }

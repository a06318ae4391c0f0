"""Prepares a head for review: it classifies the triangles, and renders small ID buffers of them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import cKDTree

from ..anatomy.anatomy import Anatomy
from ..anatomy.frame import UP
from ..anatomy.head import Head
from ..anatomy.openings import Opening
from ..anatomy.reduction import reduced
from ..geometry import cells, mesh
from ..geometry.camera import Camera
from ..geometry.curves import resample, signed_distance
from ..geometry.heights import DepthMap
from ..geometry.raster import Fragments, rasterize
from ..geometry.vectors import mask_of
from ..model.arrays import Bools, Floats, Ints
from ..model.colours import is_white
from ..model.face import Face
from ..model.names import Role

_FACE_REACH = 1.1  # In face sizes. The face reaches this far from a lid or a lip.
_WHOLE_FACE, _WHOLE_FACE_PIXELS = 2.0, 160  # These are half of the picture's side in face sizes, and its side.
_SURFACE_DEPTH = 0.08  # In face sizes. A point this far behind the visible skin is in a crease, and counts as seen.
_OUTLINE_POINTS = 15  # Each lid or lip is resampled to this many points.
_SEARCH_SLACK = 0.05  # A distance to the nearest rim may be too long by this fraction.


def distance_from_rims(head: Head) -> Floats:
    """Return the (points,) straight distances to the nearest lid or lip."""
    return np.asarray(cKDTree(head.skin.points[head.skin.rims]).query(head.points, eps=_SEARCH_SLACK)[0])


class Stage:
    """`triangles` is (m, 3) into the welded head's points, and `numbers` has their indices in the face.

    Unless it is asked `in_full`, the `head` of a dense face is a reduced one.
    """

    def __init__(self, face: Face, anatomy: Anatomy, in_full: bool = False) -> None:
        self.head, self.evidence, self._parts = anatomy.head, face.evidence, anatomy.parts
        self._kept: Ints = np.arange(len(self.head.points))
        numbers: Ints = np.arange(len(face.triangles))
        if not in_full and len(self.head.points) > cells.DENSE:
            self.head, self._kept = reduced(self.head, self._parts.codes)
            numbers = self.head.hints.sources
        head, skin = self.head, self.head.skin
        self.point_of = np.full(len(face.vertices), -1, np.int32)
        self.point_of[head.vertices] = head.welded
        # Levels of detail and outline shells lie on the skin, and a viewer sees only one of them.
        shown = np.r_[~mask_of(self._parts.copies, len(self._parts.codes))[self._kept], False][self.point_of]
        self.numbers = numbers[mesh.within(shown, face.triangles.take(numbers, axis=0))]
        self.triangles, self.points = self.point_of[face.triangles[self.numbers]], head.points.astype(np.float32)
        self.island = head.island[self.triangles[:, 0]]
        self.corners = self.points.take(self.triangles.T, axis=0)
        self.centres = self.corners.sum(axis=0) / 3
        self.is_skin = self.touching(mask_of(skin.vertices, len(self.points)))
        count = len(self.points)
        self.inside = {name: self.touching(mask_of(skin.vertices[mask], count)) for name, mask in skin.insides.items()}
        self.is_outer = self.is_skin & ~np.logical_or.reduce(list(self.inside.values()))

    @cached_property
    def from_rims(self) -> Floats:
        return distance_from_rims(self.head)

    @cached_property
    def on_face(self) -> Bools:
        """The triangles of pieces that keep near the lids and lips, as hair and clothes do not."""
        return np.asarray(np.bincount(self.head.island, self.from_rims > _FACE_REACH)[self.island] == 0)

    @cached_property
    def is_flesh(self) -> Bools:
        """The skin, less any teeth or tongue that are one surface with its lining."""
        return np.asarray(self.is_skin & ~self.taken_for(Role.UPPER_TEETH, Role.LOWER_TEETH, Role.MOUTH, Role.TONGUE))

    def touching(self, points: Bools) -> Bools:
        """Return the (m,) mask of the triangles that have one of the chosen points."""
        return mesh.touching(points, self.triangles)

    def taken_for(self, *roles: Role) -> Bools:
        return self.touching(self._parts.having(*roles)[self._kept])

    @cached_property
    def protruding(self) -> Bools:
        """The triangles of tusks and buck teeth, which the lips are not meant to cover."""
        return self.touching(self._parts.protruding[self._kept])

    def is_white(self, triangles: Ints) -> Bools:
        """Return which of the triangles are painted white."""
        return is_white(self.evidence.colours_of(self.numbers[triangles]))

    def seen_from_front(self, motion: Floats) -> Bools:
        """Return the (points,) mask of what the outer skin does not hide under the (points, 3) `motion`."""
        camera = Camera(np.zeros(3), np.eye(3), _WHOLE_FACE, _WHOLE_FACE_PIXELS)
        picture = View(self, camera, self.is_outer, _WHOLE_FACE).picture(motion)
        return DepthMap(camera, picture.nearness).heights(self.points + motion) > -_SURFACE_DEPTH

    def points_of(self, triangles: Ints | Bools) -> Ints:
        return np.flatnonzero(mask_of(self.triangles[triangles], len(self.points)))

    def island_pixels(self, picture: IdBuffer, *masks: Bools) -> list[Ints]:
        """For each mask of pixels, count how many of them each island covers in the picture."""
        drawn, count = picture.triangle >= 0, self.island.max() + 1
        return [np.bincount(self.island[picture.triangle[drawn & mask]], minlength=count) for mask in masks]

    def rim(self, opening: Opening) -> Ints:
        return np.asarray(self.head.skin.vertices[opening.rim])

    def gaps(self, opening: Opening, motion: Floats) -> Floats:
        """Return the (rim,) heights of the upper lid or lip over the lower one."""
        return np.asarray(opening.gap_rows @ (opening.points + motion[self.rim(opening)]) @ opening.axes[UP])

    def lines(self, opening: Opening, motion: Floats | None) -> list[Floats]:
        """Return the upper and the lower edge, each as (k, 3) evenly spaced points."""
        posed = opening.points if motion is None else opening.points + motion[self.rim(opening)]
        return [resample(line, _OUTLINE_POINTS) for line in np.split(posed, [len(opening.upper)])]


@dataclass(frozen=True, eq=False)
class IdBuffer:
    """Two images, by column and then row: each pixel's triangle or -1, and its nearness in pixels or -inf."""

    triangle: Ints
    nearness: Floats

    def showing(self, chosen: Bools) -> Bools:
        """Return the mask of the pixels that show one of the chosen triangles."""
        return np.asarray(chosen[self.triangle] & (self.triangle >= 0))


def outside_opening(camera: Camera, lines: list[Floats], pixels: Bools) -> Floats:
    """Return how many pixels each chosen pixel lies outside an opening's two (k, 3) edges. It is negative inside."""
    outline = camera.project(np.vstack([lines[0], lines[1][::-1]]))[:, :2]
    return signed_distance(outline, np.argwhere(pixels).astype(np.float32))


class View:
    """Renders those of the `chosen` triangles that a camera can see if they move by up to `travel`."""

    def __init__(self, stage: Stage, camera: Camera, chosen: Bools, travel: float = 0.0) -> None:
        self.camera, reach = camera, (camera.half + travel) / camera.pixel
        among = np.flatnonzero(chosen)
        across = camera.project_offsets(stage.corners.take(among, axis=1) - camera.centre.astype(np.float32))[..., :2]
        self.triangles = among[((across.min(axis=0) < reach) & (across.max(axis=0) > -reach)).all(axis=1)]
        self.points = stage.points_of(self.triangles)
        place = np.empty(len(stage.points), np.intp)
        place[self.points] = np.arange(len(self.points))
        self._corners = place.take(stage.triangles[self.triangles].T)
        self._rest = camera.project(stage.points[self.points])

    def picture(self, motion: Floats | None = None, within: Bools | None = None) -> IdBuffer:
        """Render under a (points, 3) `motion`. With `within`, only the rectangle around those pixels is drawn."""
        size = self.camera.size
        picture = IdBuffer(np.full((size, size), -1, np.int32), np.full((size, size), -np.inf, np.float32))
        box = None
        if within is not None:
            if not len(pixels := np.argwhere(within)):
                return picture
            box = pixels.min(axis=0), pixels.max(axis=0)
        seen, triangles, nearness = self.fragments(motion, box)
        picture.triangle[seen.columns, seen.rows], picture.nearness[seen.columns, seen.rows] = triangles, nearness
        return picture

    def fragments(self, motion: Floats | None, box: tuple[Ints, Ints] | None = None) -> tuple[Fragments, Ints, Floats]:
        """Return the covered pixels, and the triangle and nearness of each."""
        points = self._rest
        if motion is not None:
            points = points + self.camera.project_offsets(motion.take(self.points, axis=0))
        seen = rasterize(points, self._corners.T, *(box or (np.zeros(2, int), np.full(2, self.camera.size - 1))))
        return seen, self.triangles[seen.triangles], seen.nearness

"""Checks in pictures of the mouth that it opens and seals, and that its contents stay inside."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from ..anatomy.frame import FORWARD, LEFT, UP
from ..geometry.camera import Camera
from ..geometry.heights import DepthMap
from ..geometry.vectors import mask_of
from ..marks.tracing import MOUTH
from ..model.arrays import Bools, Floats, Ints
from ..model.names import Role
from .faults import Fault
from .poke_through import PokeThroughFilter
from .poses import Metric, Pose
from .stage import IdBuffer, Stage, View, outside_opening

# These limit areas, in % of the mouth's width squared. On a person, 1% is a patch of 5 by 5 mm.
_MOST_THROUGH = 0.4
_LEAST_OPENING = 6.0
_MOST_HOLLOW = 1.0
_MOST_WORN = 2.0
_MOST_UNSEALED = 4.0
_MOST_CROSSING = 20.0  # In % of the mouth's width.
# In % of the middle of the open mouth. Long teeth fill much of it even when they part.
_MOST_COVERED = 60.0
_MOST_WALL = {Fault.MOUTH_WALLED: 70.0, Fault.CLENCHED: 88.0}

# In mouth widths.
_WALL_THICKNESS, _WALL_DEPTH = 0.2, 0.55  # A wall is at most this thick, and this far behind the lips.
_CAVITY = 0.1  # A mouth that stands open at rest is at least this deep. Lips that are marked too far out are not.
_OVERBITE = 0.12  # Teeth may stand this far over a lip.
_STUCK_OUT = 0.15  # A tongue is put out if it moves this much farther forwards than the lips.
_VIEW, _VIEW_DEPTH = 1.1, 0.3  # These are half of the picture's side, and how far behind the lips the cameras aim.

# In face sizes.
_WIDE_MOUTH = 0.7  # Depths are measured in mouth widths, but a wider mouth counts as this wide.
_LEAST_VIEW = 0.7  # Half of the picture's side is at least this.
_TRAVEL = 0.4  # A triangle that starts this far outside the picture may move into it.
_SKIN_DEPTH = 1.1  # Skin that is farther behind the lips' corners than this is not drawn.
_SUNK = 0.02  # A piece that is only this far under the skin is stuck on it.
_ABOVE_LIPS = 0.4  # The mouth is checked when a point below this height over the lips moves.
_PAST_MIDDLE = 0.1  # A side view also covers this much of the other side.
# The contents lie in a box. These are its centre behind the lips' corners, and its reach along the three axes.
_ROOM_BEHIND, _ROOM_BESIDE, _ROOM_HEIGHT, _ROOM_DEPTH = 0.4, 0.3, 0.6, 1.0

_OPAQUE = 0.5  # A triangle hides what is behind it if this fraction of it is opaque.
_MOSTLY = 0.4  # A tongue with this fraction of white pixels is really teeth.
_PIXELS = 80
_SIDE_VIEWS = ((38.7, -11), (-38.7, -11))  # In degrees of yaw and pitch.
_VIEW_DROP = 0.3  # The cameras aim this far below the lips, in halves of the picture.
_LEAST_IN_ROOM, _MOST_SEEN = 0.9, 0.5  # These fractions of an inner part are in the box, and in view.
_TUSK_ALLOWANCE = 1.5  # A pose may show this many times the pixels that poke through at rest.
_AT_OPENING = 1.5  # In pixels. A patch this near to the lips' edges comes out between them.
_LEAST_AREA = 0.1  # A glued mouth's opening counts as this fraction of `_LEAST_OPENING`.
_MIDDLE_WIDTH, _MIDDLE_HEIGHT = 0.15, 0.3  # The middle of the open mouth reaches these fractions from its centre.


class MouthCheck:
    """The mouth's contents are the lining and whatever is hidden behind the lips, whichever role it was given."""

    def __init__(self, stage: Stage) -> None:
        self._stage, self._opening = stage, (opening := stage.head.skin.mouth)
        self._rim, half = stage.rim(opening), max(_VIEW * opening.width, _LEAST_VIEW)
        front = Camera(opening.centre - (0, _VIEW_DROP * half, _VIEW_DEPTH * opening.width), np.eye(3), half, _PIXELS)
        self._percent = 100 * (front.pixel / opening.width) ** 2  # This is the area of one pixel.
        cameras = [front, *(front.orbited(*angles) for angles in _SIDE_VIEWS)]
        # The back of the head is left out, so that a mouth with no lining shows nothing.
        self._skin = stage.is_outer & (stage.corners[..., FORWARD].max(axis=0) > -_SKIN_DEPTH)
        self.contents = stage.inside[MOUTH] | self._hidden_parts(front)
        layers = self.contents, self._skin
        self._views = [(View(stage, at, layers[0], _TRAVEL), View(stage, at, layers[1], _TRAVEL)) for at in cameras]
        around = np.union1d(*(view.points for view in self._views[0]))
        self._around = around[stage.points[around, UP] < opening.centre[UP] + _ABOVE_LIPS]
        self._filter = PokeThroughFilter(stage, self.contents)
        self._still = np.zeros_like(stage.points)
        self._through_at_rest = [len(self._through(*views, self._still)) for views in self._views]
        between = self._open(at_rest := self._front(self._still), self._still)
        depths, self._open_at_rest = self._behind_lips(at_rest, self._still)[between], between.sum()
        self._has_cavity = len(depths) * self._percent > _LEAST_OPENING and np.median(depths) > _CAVITY
        pieces = ~stage.is_skin & ~self.contents & stage.on_face & ~stage.protruding
        pieces[pieces] = stage.evidence.colours_of(stage.numbers[pieces])[:, 3] > _OPAQUE
        self._pieces = View(stage, front, pieces, _TRAVEL)
        self._worn = View(stage, front, stage.taken_for(Role.STILL) & ~stage.is_skin & ~self.contents)

    def _hidden_parts(self, camera: Camera) -> Bools:
        stage, count = self._stage, self._stage.island.max() + 1
        offsets = np.abs(stage.centres - self._opening.centre * (1, 1, 0) + (0, 0, _ROOM_BEHIND))
        room = (self._opening.width / 2 + _ROOM_BESIDE, _ROOM_HEIGHT, _ROOM_DEPTH + self._opening.centre[FORWARD])
        in_room = np.bincount(stage.island, (offsets < room).all(axis=1), count)
        within = in_room > _LEAST_IN_ROOM * np.bincount(stage.island, minlength=count)
        near = within[stage.island] & ~stage.is_skin
        parts, skin = (View(stage, camera, chosen).picture() for chosen in (near, stage.is_skin))
        (drawn,) = stage.island_pixels(parts, parts.triangle >= 0)
        taken = stage.taken_for(Role.UPPER_TEETH, Role.LOWER_TEETH, Role.MOUTH, Role.TONGUE)
        # A thin stroke covers too few pixels, so its triangles are counted.
        at_surface = DepthMap(camera, skin.nearness).heights(stage.centres[near]) > -_SUNK
        seen, whole = (np.bincount(stage.island[near], weights, count) for weights in (at_surface, None))
        is_hidden = near & (seen <= _MOST_SEEN * whole)[stage.island]
        # A mouth that is drawn with pieces on the skin cannot come through it, whatever they were taken for.
        on_skin = parts.nearness > skin.nearness
        on_skin[on_skin] = outside_opening(camera, stage.lines(self._opening, None), on_skin) > 0
        is_outside = (stage.island_pixels(parts, on_skin)[0] > _MOST_SEEN * drawn)[stage.island]
        return np.asarray((taken | is_hidden) & ~is_outside & ~stage.protruding)

    def inspect(self, pose: Pose) -> Iterator[Metric]:
        motion, opening = pose.motion, self._opening
        if pose.opens_jaw:
            yield from self._opened(motion)
        if not pose.moved[self._around].any():
            return
        if pose.seals:
            gap = self._open(self._front(motion), motion).sum() - self._open_at_rest
            yield Metric(Fault.LIPS_APART, gap * self._percent, _MOST_UNSEALED, self._rim)
        before, after = ((-self._stage.gaps(opening, at)).clip(0) @ opening.weights for at in (self._still, motion))
        yield Metric(Fault.LIPS_CROSS, 100 * (after - before) / opening.width, _MOST_CROSSING, self._rim)
        if not len(suspects := self._filter.suspects(motion)):
            return
        views = [number for number, side in enumerate((0, 1, -1)) if (side * suspects[:, LEFT] > -_PAST_MIDDLE).any()]
        found = [self._through(*self._views[number], motion) for number in views]
        # Tusks are outside at rest, and show more of themselves in some poses.
        excess = np.array([len(pixels) for pixels in found]) - _TUSK_ALLOWANCE * np.take(self._through_at_rest, views)
        through = found[excess.argmax()]
        fault = Fault.LINING_THROUGH if 2 * self._stage.is_flesh[through].sum() > len(through) else Fault.TEETH_THROUGH
        yield Metric(fault, float(excess.max()) * self._percent, _MOST_THROUGH, self._stage.points_of(through))

    def _through(self, contents: View, skin: View, motion: Floats) -> Ints:
        """Return the triangle of each pixel where the contents show other than through the open lips."""
        inner = contents.picture(motion)
        seen = inner.nearness > skin.picture(motion, inner.triangle >= 0).nearness
        if not seen.any():
            return np.empty(0, int)
        triangles, camera = inner.triangle[seen], contents.camera
        outside = outside_opening(camera, self._stage.lines(self._opening, motion), seen)
        patch = ndimage.label(seen, np.ones((3, 3)))[0][seen]
        from_opening = mask_of(patch[outside < _AT_OPENING], patch.max() + 1)[patch]
        pushed = motion[self._stage.triangles[triangles, 0], FORWARD] - min(motion[self._rim, FORWARD].mean(), 0)
        may_hang_out = self._stage.is_skin[triangles] | (pushed > _STUCK_OUT * self._opening.width)
        over_lip = (outside * camera.pixel > _OVERBITE * self._opening.width) & ~may_hang_out
        return np.asarray(triangles[~from_opening | over_lip])

    def _front(self, motion: Floats) -> IdBuffer:
        inner, skin = (view.picture(motion) for view in self._views[0])
        triangles = np.where(inner.nearness > skin.nearness, inner.triangle, skin.triangle)
        return IdBuffer(triangles, np.maximum(inner.nearness, skin.nearness))

    def _behind_lips(self, picture: IdBuffer, motion: Floats) -> Floats:
        """Return how far each pixel is behind the lips above and below it, in mouth widths."""
        camera = self._views[0][0].camera
        column, _, nearness = camera.project(np.mean(self._stage.lines(self._opening, motion), axis=0)).T
        lips = np.interp(np.arange(_PIXELS), np.sort(column), nearness[np.argsort(column)])
        return np.asarray((lips[:, None] - picture.nearness) * camera.pixel / min(self._opening.width, _WIDE_MOUTH))

    def _open(self, picture: IdBuffer, motion: Floats) -> Bools:
        """Return the mask of the pixels between the lips that show something other than the face."""
        chosen = ~picture.showing(self._skin) | (self._behind_lips(picture, motion) > _WALL_DEPTH)
        chosen[chosen] = outside_opening(self._views[0][0].camera, self._stage.lines(self._opening, motion), chosen) < 0
        return np.asarray(chosen)

    def _opened(self, motion: Floats) -> Iterator[Metric]:
        stage, picture = self._stage, self._front(motion)
        between = self._open(picture, motion)
        area = between.sum() * self._percent
        yield Metric(Fault.MOUTH_GLUED, _LEAST_OPENING, max(area, _LEAST_AREA * _LEAST_OPENING), self._rim)
        if area < _LEAST_OPENING:
            return
        hollow = between & ~picture.showing(self.contents)
        yield Metric(Fault.HOLLOW, hollow.sum() * self._percent, _MOST_HOLLOW, self._rim)
        worn = self._worn.picture(motion, between)
        is_within = between & ~hollow & (worn.nearness > picture.nearness) & (self._behind_lips(worn, motion) > 0)
        seen = worn.triangle[is_within]
        seen = seen[stage.evidence.colours_of(stage.numbers[seen])[:, 3] > _OPAQUE]
        yield Metric(Fault.JAW_IN_COLLAR, len(seen) * self._percent, _MOST_WORN, stage.points_of(seen))
        columns, rows = np.nonzero(between)
        mid_columns = np.abs(columns - columns.mean()) <= _MIDDLE_WIDTH * np.ptp(columns) + 0.5
        mid_rows = np.abs(rows - rows.mean()) <= _MIDDLE_HEIGHT * np.ptp(rows) + 0.5
        middle = mid_columns & mid_rows
        depth, triangles = self._behind_lips(picture, motion)[between][middle], picture.triangle[between][middle]
        if len(depth):
            pieces = self._pieces.picture(motion, between)
            covering = pieces.triangle[between][middle & (pieces.nearness > picture.nearness)[between]]
            yield Metric(
                Fault.MOUTH_COVERED, 100 * len(covering) / len(depth), _MOST_COVERED, stage.points_of(covering)
            )
            wall = triangles[depth < min(depth.min() + _WALL_THICKNESS, _WALL_DEPTH)]
            # A tongue's tip may fill the gap between parted teeth, unless that tongue is really teeth.
            on_tongue = stage.taken_for(Role.TONGUE)[wall]
            if on_tongue.any() and stage.is_white(wall[on_tongue]).mean() < _MOSTLY:
                wall = wall[~on_tongue]
            fault = Fault.MOUTH_WALLED if stage.is_flesh[wall].all() else Fault.CLENCHED
            if fault is Fault.CLENCHED or not self._has_cavity:  # The artist has modelled how deep a cavity is.
                yield Metric(fault, 100 * len(wall) / len(depth), _MOST_WALL[fault], stage.points_of(wall))

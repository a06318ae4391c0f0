"""Checks in pictures of one eye that it shuts, stays behind its lids, and turns."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy.spatial import cKDTree

from ..anatomy.closure import uncovered_fraction
from ..anatomy.frame import FORWARD, LEFT
from ..geometry.camera import Camera
from ..geometry.curves import resample
from ..geometry.spheres import fit_sphere
from ..geometry.vectors import evenly, length, mask_of
from ..model.arrays import Bools, Floats, Ints
from ..model.names import Role
from .faults import Fault
from .poses import Metric, Pose
from .stage import IdBuffer, Stage, View, outside_opening

# These limits are in percent.
_MOST_SHOWING = 6.0  # A blink may leave this much of the eye visible, since a chink at the corners is not noticed.
_UNDER_RAISED_BROWS = 18.0  # Raised brows may uncover this much more.
_MOST_PAINT = 6.0  # This much of the open eye's area may keep the eye's own colours when it is shut.
_MOST_THROUGH = 12.0  # This much of the open eye's area may show outside the lids' edges.
_MOST_OVERLAP = 70.0  # In a plain blink, the lids may overlap by this much of the eye's height.
_MOST_CROSSING = 25.0  # In a mix, they may overlap by this much more than in the plain blink.
_LEAST_GAZE = 6.0  # In a look to the side, the pupil travels at least this much of the eye's width.

_SLIDING_OVER = 0.5  # An overlap counts this much if the upper lid is in front.
_PIXELS = 56
_SIDE_VIEWS = ((19.3, 0), (-19.3, 0))  # In degrees of yaw and pitch.
_LEAST_PIXELS = 40  # An eye with fewer visible pixels is shut at rest.
_LEAST_HEIGHT = 0.25  # In eye widths. A slit counts as this high.
_LEAST_OVERLAP = 0.1  # In eye heights. A smaller overlap is ignored.
_WELL_OUTSIDE = 0.08  # A pixel is outside the lids beyond this fraction of the picture's side from their edges.
_TAPER = 1.5  # An even gap uncovers this many times its fraction of the eye's height, since the eye tapers.
_LEAST_TRAVEL = 0.1  # A still eye counts as travelling this fraction of `_LEAST_GAZE`.
_LOWER_LID = -0.3  # The lower lid has a `Skin.side` below this.
_LID_SAMPLES = 200
_PAST_LIDS = 0.15  # The face's colours are read beyond this fraction of the picture's side from the lids' edges.
# In sRGB. Paint is the eye's if it is this much nearer to the eye's colours, and is brighter than a lash line.
_OTHER_COLOUR, _LASH_LINE = 0.03, 0.25

# In spans of the eye. The span is the larger of its width and its height.
_VIEW = 0.75  # This is half of the picture's side.
_NEAR, _DEEPEST = 4, 1.2  # Triangles that are farther from the eye's centre, or farther behind it, are not drawn.
_TRAVEL = 0.5  # A triangle that starts this far outside the picture may move into it.
_LID_REACH = 0.75  # The eye is checked when a point this near to its centre moves.

# These decide which triangles are the eye. A pixel's inset is its distance inside the lids' edges.
_MOST_LAYERS = 4  # This many layers of pieces are peeled.
_MIDDLE, _OFF_RIM = 0.5, 0.25  # Above these fractions of the largest inset, a pixel is central, and is off the rim.
_LEAST_INSET = 1e-3  # In pixels. The largest inset counts as at least this.
_LEAST_WITHIN, _LEAST_CENTRAL = 0.8, 0.1  # These fractions of a piece's pixels are between the lids, and central.
_LEAST_SOCKET = 0.2  # The socket is the eye's white if it fills this fraction of the central pixels.

# These find eyeballs away from the marked lids.
_FACE_CENTRE, _FACE_VIEW, _FACE_PIXELS = (0, 0.6, 0), 2.0, 128  # The picture's centre and half side are in face sizes.
_LEAST_BALL_PIXELS, _LEAST_BALL_POINTS, _BALL_SAMPLES = 8, 12, 300
_LEAST_SUNK = 0.1  # At least this fraction of a ball's pixels is behind the skin.
_OUT_OF_ROUND = 0.12  # A ball's radii deviate by at most this fraction of their mean.
_LARGEST_RADIUS = 0.8  # In face sizes.


class EyeCheck:
    """The eye is whatever is seen between the lids at rest, whichever role that part was given."""

    def __init__(self, stage: Stage, side: str) -> None:
        self._stage, self.side = stage, side
        self._opening = opening = stage.head.skin.eyes[side]
        self._rim, span = stage.rim(opening), max(opening.width, opening.height)
        self._height = max(opening.height, _LEAST_HEIGHT * opening.width)
        camera = Camera(opening.centre, opening.axes, _VIEW * span, _PIXELS)
        local = (stage.centres - opening.centre) @ opening.axes.T
        near = (local[:, FORWARD] > -_DEEPEST * span) & (length(local) < _NEAR * span)
        # Two large eyes that are close together appear in each other's pictures.
        to_eyes = [length(stage.centres - eye.centre) for eye in stage.head.skin.eyes.values()]
        is_ours = length(local) <= np.min(to_eyes, axis=0) + 1e-6
        self.triangles = near & is_ours & self._between_lids(camera, near)
        self.is_separate = bool((self.triangles & ~stage.is_skin).any())
        shown = self.triangles | (near & stage.is_skin)
        cameras = camera, *(camera.orbited(*angles) for angles in _SIDE_VIEWS)
        self._views = [View(stage, at, shown, _TRAVEL * span) for at in cameras]
        at_rest = self._views[0].picture()
        self._open = int(at_rest.showing(self.triangles).sum())
        self._through_at_rest = len(self._through(at_rest, None))
        pupil = np.zeros((_PIXELS, _PIXELS), bool)
        pupil[(slice(3 * _PIXELS // 8, 5 * _PIXELS // 8),) * 2] = True
        self._middle = stage.points_of(at_rest.triangle[pupil & at_rest.showing(self.triangles)])
        skin = stage.head.skin
        below = skin.vertices[skin.nearest_to(side) & (skin.side < _LOWER_LID)]
        self._is_lower_lid = stage.touching(mask_of(below, len(stage.points))) & ~self.triangles
        drawn = self._views[0].points
        self._lids = drawn[length(stage.points[drawn] - opening.centre) < _LID_REACH * span]

    def _between_lids(self, camera: Camera, near: Bools) -> Bools:
        """Return the triangles of eyeballs, irises and the socket, but not of lashes, hair or glasses over them."""
        stage = self._stage
        skin = View(stage, camera, near & stage.is_outer).picture()
        whole = np.ones(skin.triangle.shape, bool)
        outside = outside_opening(camera, stage.lines(self._opening, None), whole).reshape(whole.shape)
        middle = outside < _MIDDLE * min(outside.min(), -_LEAST_INSET)
        found = stage.taken_for(Role.EYEBALL)
        left = near & ~stage.is_skin
        # Peel the pieces off from the front, as a lens or a cornea may hide the next.
        for _ in range(_MOST_LAYERS):
            picture = View(stage, camera, left | (near & stage.inside[self.side])).picture()
            seen = picture.showing(left) & (picture.nearness > skin.nearness)
            pixels, within, central = stage.island_pixels(picture, seen, seen & (outside < 1), seen & middle)
            found |= ((within > _LEAST_WITHIN * pixels) & (central > _LEAST_CENTRAL * pixels))[stage.island]
            if not central.any():
                break
            left &= (central == 0)[stage.island]
        # The socket's own rim is the lid's edge, which shows on any shut eye.
        socket = View(stage, camera, near & (found | stage.inside[self.side])).picture()
        is_white = socket.showing(stage.inside[self.side])
        if is_white[middle].sum() > _LEAST_SOCKET * middle.sum():
            found |= mask_of(socket.triangle[is_white & (outside < _OFF_RIM * outside.min())], len(found))
        return found

    def _through(self, picture: IdBuffer, motion: Floats | None) -> Ints:
        """Return the triangle of each pixel of the eye that is well outside the lids' edges."""
        seen = picture.showing(self.triangles)
        outside = outside_opening(self._views[0].camera, self._stage.lines(self._opening, motion), seen)
        return np.asarray(picture.triangle[seen][outside > _WELL_OUTSIDE * _PIXELS])

    def _painted_as_eye(self, shut: IdBuffer) -> Ints:
        """Return the triangle of each pixel of the shut lids that has a colour of the eye, and none of the face's."""
        stage, at_rest = self._stage, self._views[0].picture()
        on_skin = at_rest.showing(stage.is_outer)
        outside = outside_opening(self._views[0].camera, stage.lines(self._opening, None), on_skin)
        of_face, of_eye = at_rest.triangle[on_skin][outside > _PAST_LIDS * _PIXELS], at_rest.showing(self.triangles)
        on_lids = shut.triangle[of_eye & shut.showing(stage.is_outer)]
        face, eye, lids = (
            np.nan_to_num(stage.evidence.colours_of(stage.numbers[triangles])[:, :3])
            for triangles in (of_face, at_rest.triangle[of_eye], on_lids)
        )
        to_face, to_eye = (cKDTree(colours).query(lids)[0] for colours in (face, eye))
        return np.asarray(on_lids[(to_face > to_eye + _OTHER_COLOUR) & (lids.max(axis=1) > _LASH_LINE)])

    def lid_gap(self, motion: Floats) -> float:
        """Return the mean distance between the lids under (points, 3) `motion`, in % of the eye's width."""
        posed = self._opening.points + motion[self._rim]
        upper, lower = (resample(line, _LID_SAMPLES) for line in np.split(posed, [len(self._opening.upper)]))
        return float(100 * cKDTree(lower).query(upper)[0].mean() / self._opening.width)

    def left_open(self, motion: Floats) -> float:
        return uncovered_fraction(self._opening, motion[self._rim])

    def overlap(self, motion: Floats, front: IdBuffer | None = None) -> float:
        """Return how far the lower lid shows above the upper lid's edge, in % of the eye's height.

        An upper lid that slides down over the lower one looks right for longer, so that counts for less.
        """
        passed = -self._stage.gaps(self._opening, motion).min()
        if passed < _LEAST_OVERLAP * self._height:
            return 0.0
        view = self._views[0]
        column, row, _ = view.camera.project(self._stage.lines(self._opening, motion)[0]).T
        middle = np.arange(int(column[len(column) // 5]), int(column[-len(column) // 5]) + 1).clip(0, _PIXELS - 1)
        above = np.arange(_PIXELS) > np.interp(middle, column, row)[:, None]
        lower_lid = (front or view.picture(motion)).showing(self._is_lower_lid)
        pixels = (lower_lid[middle] & above).sum() / max(len(middle), 1)
        return float(100 * max(pixels * view.camera.pixel, _SLIDING_OVER * passed) / self._height)

    def inspect(self, pose: Pose, plain_overlap: float | None, lid_gap: float) -> Iterator[Metric]:
        """`plain_overlap` is the `overlap` of the blink alone. `lid_gap` is the gap that the user asked for, in %."""
        stage, motion, is_open = self._stage, pose.motion, self._open >= _LEAST_PIXELS
        if pose.looks_aside and not is_open and self._opening.height > _LEAST_HEIGHT * self._opening.width:
            yield Metric(Fault.NO_EYE, 100, 1, self._rim)
        if pose.looks_aside and is_open and len(self._middle):
            travel = 100 * np.abs(motion[self._middle] @ self._opening.axes[LEFT]).max() / self._opening.width
            yield Metric(Fault.EYE_STILL, _LEAST_GAZE, max(travel, _LEAST_TRAVEL * _LEAST_GAZE), self._middle)
        is_shut = self.side in pose.shuts
        if not is_shut and not pose.moved[self._lids].any():
            return
        limit = _MOST_OVERLAP if plain_overlap is None else plain_overlap + _MOST_CROSSING
        front = self._views[0].picture(motion)
        yield Metric(Fault.LIDS_CROSS, self.overlap(motion, front), limit, self._rim)
        if is_open and is_shut:
            # A plain blink is looked at from the sides too.
            sides = [view.picture(motion) for view in self._views[1:] if plain_overlap is None]
            showing = max(picture.showing(self.triangles).sum() for picture in (front, *sides))
            # A gap that the user asked for has the same height all along, while the open eye tapers.
            limit = _MOST_SHOWING + _TAPER * lid_gap * self._opening.width / self._height
            fault = Fault.EYE_OPEN if 100 * self.left_open(motion) > limit else Fault.EYE_SHOWS
            yield Metric(fault, 100 * showing / self._open, limit + _UNDER_RAISED_BROWS * pose.raises_brows, self._rim)
            # A dot is cut out with a margin of skin, so its colours are no sign of the eye.
            if plain_overlap is None and not stage.taken_for(Role.BLINK_LINE).any():
                painted = self._painted_as_eye(front)
                yield Metric(Fault.EYE_PAINTED, 100 * len(painted) / self._open, _MOST_PAINT, stage.points_of(painted))
        elif is_open:
            through = self._through(front, motion)
            figure = 100 * (len(through) - self._through_at_rest) / self._open
            yield Metric(Fault.EYE_THROUGH_LID, figure, _MOST_THROUGH, self._stage.points_of(through))


def stray_eyeballs(stage: Stage) -> Ints:
    """Return the points of balls that are set into the face and look out of it, away from the marked lids."""
    camera = Camera(np.array(_FACE_CENTRE), np.eye(3), _FACE_VIEW, _FACE_PIXELS)
    skin, parts = (View(stage, camera, chosen).picture() for chosen in (stage.is_skin, ~stage.is_skin))
    in_front, behind = parts.nearness > skin.nearness, parts.nearness < skin.nearness
    pixels, seen, behind_skin = stage.island_pixels(parts, parts.triangle >= 0, in_front, behind)
    found = [np.empty(0, int)]
    for island in np.flatnonzero((seen >= _LEAST_BALL_PIXELS) & (behind_skin > _LEAST_SUNK * pixels)):
        members = np.flatnonzero(stage.head.island == island)
        points = stage.points[evenly(members, _BALL_SAMPLES)].astype(float)
        centre = fit_sphere(points)[0]
        radii = length(points - centre)
        is_round = len(points) >= _LEAST_BALL_POINTS and radii.std() < _OUT_OF_ROUND * radii.mean()
        is_ball = is_round and np.ptp(points, axis=0)[:2].min() > radii.mean()
        to_marks = min(length(one.centre - centre) - one.width / 2 for one in stage.head.skin.openings.values())
        if is_ball and radii.mean() < min(_LARGEST_RADIUS, to_marks):
            found.append(members)
    return np.concatenate(found)

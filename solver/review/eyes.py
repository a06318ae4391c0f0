"""What a viewer sees of one eye: whether it shuts, stays behind its lids, and turns."""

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
from .poses import Finding, Pose
from .stage import IdBuffer, Stage, View, outside_opening

# Limits, each in percent.
_MOST_SHOWING = 6.0  # of the open eye, in a blink: a chink at the corners is not noticed
_UNDER_RAISED_BROWS = 18.0  # more of it
_MOST_THROUGH = 12.0  # of the open eye, outside the lids' edges
_MOST_OVERLAP = 70.0  # of the eye's height, in a plain blink: the upper lid may well lie over the lower
_MOST_CROSSING = 25.0  # of the eye's height, beyond a plain blink's overlap
_LEAST_GAZE = 6.0  # of the eye's width, travelled by its middle in a look aside

_SLIDING_OVER = 0.5  # what an overlap counts for when the upper lid is in front
_PIXELS = 56
_SIDE_VIEWS = ((19.3, 0), (-19.3, 0))  # degrees of yaw and pitch
_LEAST_PIXELS = 40  # an eye with fewer in view is shut at rest
_LEAST_HEIGHT = 0.25  # in eye widths: what a slit's height counts as
_LEAST_OVERLAP = 0.1  # in eye heights: less counts as none
_WELL_OUTSIDE = 0.08  # of the picture's side, from the lids' edges
_TAPER = 1.5  # an even gap shows this many times its share of the eye's height
_LEAST_TRAVEL = 0.1  # of `_LEAST_GAZE`: what a still eye's travel counts as
_LOWER_LID = -0.3  # of `Skin.side`
_LID_SAMPLES = 200  # along each lid

# In spans of the eye: its width, or its height where that is more.
_VIEW = 0.75  # half of its picture
_NEAR, _DEEPEST = 4, 1.2  # triangles further from its centre, or further behind it, are not drawn
_TRAVEL = 0.5  # how far outside the picture a triangle may start
_LID_REACH = 0.75  # the eye is looked at when a point this near to its centre moves

# What is taken for the eye.
_MOST_LAYERS = 4  # of pieces, one behind another
_MIDDLE, _OFF_RIM = 0.5, 0.25  # how far within the lids' edges, in shares of the furthest that any pixel is
_LEAST_INSET = 1e-3  # in pixels: what that furthest counts as
_LEAST_WITHIN, _LEAST_CENTRAL = 0.8, 0.1  # of a piece's pixels in view: between the lids, and in the middle
_LEAST_SOCKET = 0.2  # the share of the middle from which the socket is the eye's white

# Stray eyeballs.
_FACE_CENTRE, _FACE_VIEW, _FACE_PIXELS = (0, 0.6, 0), 2.0, 128  # their picture: middle and half in face sizes, and side
_LEAST_BALL_PIXELS = 8  # in view
_LEAST_SUNK = 0.1  # the share of a ball's pixels that are behind the skin
_LEAST_BALL_POINTS, _BALL_SAMPLES = 12, 300
_OUT_OF_ROUND = 0.12  # the most that a ball's radii deviate, over their mean
_LARGEST_RADIUS = 0.8  # in face sizes


class Eye:
    """The eye is whatever is seen between the lids at rest, whichever part that was taken for."""

    def __init__(self, stage: Stage, side: str) -> None:
        self._stage, self.side = stage, side
        self._opening = opening = stage.head.skin.eyes[side]
        self._rim, span = stage.rim(opening), max(opening.width, opening.height)
        self._height = max(opening.height, _LEAST_HEIGHT * opening.width)
        camera = Camera(opening.centre, opening.axes, _VIEW * span, _PIXELS)
        local = (stage.centres - opening.centre) @ opening.axes.T
        near = (local[:, FORWARD] > -_DEEPEST * span) & (length(local) < _NEAR * span)
        # Of two large eyes that are set close, each is in the other's picture.
        is_ours = np.all(
            [length(local) <= length(stage.centres - eye.centre) + 1e-6 for eye in stage.head.skin.eyes.values()],
            axis=0,
        )
        self.triangles = near & is_ours & self._between_lids(camera, near)
        self.is_separate = bool((self.triangles & ~stage.is_skin).any())
        shown = self.triangles | (near & stage.is_skin)
        self._views = [
            View(stage, at, shown, _TRAVEL * span)
            for at in (camera, *(camera.orbited(*angles) for angles in _SIDE_VIEWS))
        ]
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
        """Eyeballs, irises and the socket, but not the lashes, hair or glasses that also cross the opening."""
        stage, count = self._stage, self._stage.island.max() + 1
        skin = View(stage, camera, near & stage.is_outer).picture()
        outside = outside_opening(camera, stage.lines(self._opening, None), np.ones(skin.triangle.shape, bool)).reshape(
            skin.triangle.shape
        )
        middle = outside < _MIDDLE * min(outside.min(), -_LEAST_INSET)
        found = stage.taken_for(Role.EYEBALL)
        left = near & ~stage.is_skin
        # Peel the pieces off from the front, as a lens or a cornea may hide the next.
        for _ in range(_MOST_LAYERS):
            picture = View(stage, camera, left | (near & stage.inside[self.side])).picture()
            seen = picture.showing(left) & (picture.nearness > skin.nearness)
            pixels, within, central = (
                np.bincount(stage.island[picture.triangle[seen & where]], minlength=count)
                for where in (True, outside < 1, middle)
            )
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
        """Per pixel of the eye that is well outside the lids' edges, its triangle."""
        seen = picture.showing(self.triangles)
        outside = outside_opening(self._views[0].camera, self._stage.lines(self._opening, motion), seen)
        return np.asarray(picture.triangle[seen][outside > _WELL_OUTSIDE * _PIXELS])

    def lid_gap(self, motion: Floats) -> float:
        """Mean distance between the lids, in % of the eye's width."""
        posed = self._opening.points + motion[self._rim]
        upper, lower = (resample(line, _LID_SAMPLES) for line in np.split(posed, [len(self._opening.upper)]))
        return float(100 * cKDTree(lower).query(upper)[0].mean() / self._opening.width)

    def left_open(self, motion: Floats) -> float:
        return uncovered_fraction(self._opening, motion[self._rim])

    def overlap(self, motion: Floats, front: IdBuffer | None = None) -> float:
        """How far the lower lid is seen above the upper's edge, in % of the eye's height.

        An upper lid that slides down over the lower looks right for longer, so that counts for less.
        """
        passed = -self._stage.gaps(self._opening, motion).min()
        if passed < _LEAST_OVERLAP * self._height:
            return 0.0
        view = self._views[0]
        column, row, _ = view.camera.project(self._stage.lines(self._opening, motion)[0]).T
        middle = np.arange(int(column[len(column) // 5]), int(column[-len(column) // 5]) + 1).clip(0, _PIXELS - 1)
        above = np.arange(_PIXELS) > np.interp(middle, column, row)[:, None]
        pixels = ((front or view.picture(motion)).showing(self._is_lower_lid)[middle] & above).sum() / max(
            len(middle), 1
        )
        return float(100 * max(pixels * view.camera.pixel, _SLIDING_OVER * passed) / self._height)

    def inspect(self, pose: Pose, plain_overlap: float | None, lid_gap: float) -> Iterator[Finding]:
        """`plain_overlap` is that of the blink key alone, and `lid_gap` what shut lids are meant to keep, in %."""
        motion, is_open = pose.motion, self._open >= _LEAST_PIXELS
        if pose.looks_aside and not is_open and self._opening.height > _LEAST_HEIGHT * self._opening.width:
            yield Finding(Fault.NO_EYE, 100, 1, self._rim)
        if pose.looks_aside and is_open and len(self._middle):
            travel = 100 * np.abs(motion[self._middle] @ self._opening.axes[LEFT]).max() / self._opening.width
            yield Finding(Fault.EYE_STILL, _LEAST_GAZE, max(travel, _LEAST_TRAVEL * _LEAST_GAZE), self._middle)
        is_shut = self.side in pose.shuts
        if not is_shut and not pose.moved[self._lids].any():
            return
        limit = _MOST_OVERLAP if plain_overlap is None else plain_overlap + _MOST_CROSSING
        front = self._views[0].picture(motion)
        yield Finding(Fault.LIDS_CROSS, self.overlap(motion, front), limit, self._rim)
        if is_open and is_shut:
            # A plain blink is looked at from the sides too.
            sides = [view.picture(motion) for view in self._views[1:] if plain_overlap is None]
            showing = max(picture.showing(self.triangles).sum() for picture in (front, *sides))
            # A gap that is kept on purpose is as high all along, where the open eye tapers.
            limit = _MOST_SHOWING + _TAPER * lid_gap * self._opening.width / self._height
            fault = Fault.EYE_OPEN if 100 * self.left_open(motion) > limit else Fault.EYE_SHOWS
            yield Finding(fault, 100 * showing / self._open, limit + _UNDER_RAISED_BROWS * pose.raises_brows, self._rim)
        elif is_open:
            through = self._through(front, motion)
            figure = 100 * (len(through) - self._through_at_rest) / self._open
            yield Finding(Fault.EYE_THROUGH_LID, figure, _MOST_THROUGH, self._stage.points_of(through))


def stray_eyeballs(stage: Stage) -> Ints:
    """The points of balls that are set into the face and look out of it, away from the marked lids."""
    camera = Camera(np.array(_FACE_CENTRE), np.eye(3), _FACE_VIEW, _FACE_PIXELS)
    skin, parts = (View(stage, camera, chosen).picture() for chosen in (stage.is_skin, ~stage.is_skin))
    drawn, count = parts.triangle >= 0, stage.island.max() + 1
    pixels, seen, behind_skin = (
        np.bincount(stage.island[parts.triangle[drawn & where]], minlength=count)
        for where in (True, parts.nearness > skin.nearness, parts.nearness < skin.nearness)
    )
    found = [np.empty(0, int)]
    for island in np.flatnonzero((seen >= _LEAST_BALL_PIXELS) & (behind_skin > _LEAST_SUNK * pixels)):
        members = np.flatnonzero(stage.head.island == island)
        points = stage.points[evenly(members, _BALL_SAMPLES)].astype(float)
        centre = fit_sphere(points)[0]
        radii = length(points - centre)
        is_ball = (
            len(points) >= _LEAST_BALL_POINTS
            and radii.std() < _OUT_OF_ROUND * radii.mean()
            and np.ptp(points, axis=0)[:2].min() > radii.mean()
        )
        marked = min(
            length(opening.centre - centre) - opening.width / 2 for opening in stage.head.skin.openings.values()
        )
        if is_ball and radii.mean() < min(_LARGEST_RADIUS, marked):
            found.append(members)
    return np.concatenate(found)

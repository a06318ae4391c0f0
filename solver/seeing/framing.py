"""The kinds of picture that are taken. The fit is trained on the same kinds."""

from __future__ import annotations

import numpy as np

from ..geometry.camera import Camera
from ..geometry.vectors import length, unit
from ..model.arrays import Floats
from .network import PATCH

# The sides of the pictures, in pixels. The network's time grows with their area.
_SURVEY_SIZE, _PORTRAIT_SIZE, _CLOSE_UP_SIZE = 14 * PATCH, 12 * PATCH, 10 * PATCH
_PORTRAIT_HALF = 1.4  # Half of a portrait's side, in face sizes.
_CLOSE_UP_HALF = 1.0  # Half of a close-up's side, in widths of its feature.
# The lattice of cameras has these steps in direction and across half of a picture, and this factor between sizes.
_STEPS_PER_RADIAN, _STEPS_PER_HALF, _ZOOM_STEP = 20, 16, 1.07


def survey(points: Floats, axes: Floats) -> Camera:
    """Return the camera whose picture's circle holds all of the (n, 3) points."""
    box = Camera.framing(points, axes, _SURVEY_SIZE)
    return Camera(box.centre, axes, max(box.half, float(length(box.to_view(points)[:, :2]).max())), _SURVEY_SIZE)


def portrait(centre: Floats, axes: Floats, face_size: float) -> Camera:
    """A face's size is the distance between its eyes or that from them to its mouth, whichever looks longer."""
    return Camera(centre, axes, _PORTRAIT_HALF * face_size, _PORTRAIT_SIZE)


def face_size(portrait: Camera) -> float:
    return portrait.half / _PORTRAIT_HALF


def close_up(centre: Floats, axes: Floats, width: float) -> Camera:
    """Return the camera for one eye or the mouth."""
    return Camera(centre, axes, _CLOSE_UP_HALF * width, _CLOSE_UP_SIZE)


def axes_towards(forward: Floats, up: Floats) -> Floats:
    """Return the axes of a camera before a face that looks `forward`. They are the face's left, up and forward."""
    forward = unit(forward)
    left = unit(np.cross(up, forward))
    return np.array([left, np.cross(forward, left), forward])


def snapped(camera: Camera, anchor: Camera) -> Camera:
    """Return the nearest camera of a lattice that the `anchor` is on.

    Each picture aims the next, so a rounding error that flips one pixel grows about tenfold with every picture. Without
    the lattice, a scene and its own file would get outlines that are 5% of their width apart.
    """
    u, _, vt = np.linalg.svd(np.rint(camera.axes @ anchor.axes.T * _STEPS_PER_RADIAN))
    half = anchor.half * _ZOOM_STEP ** round(np.log(camera.half / anchor.half) / np.log(_ZOOM_STEP))
    step = half / _STEPS_PER_HALF
    centre = anchor.from_view(np.rint(anchor.to_view(camera.centre) / step) * step)
    return Camera(centre, u @ vt @ anchor.axes, half, camera.size)


def mirrored(camera: Camera) -> Camera:
    """Return the camera that sees the mirror image, in which a right eye looks like a left one."""
    return Camera(camera.centre, camera.axes * [[-1], [1], [1]], camera.half, camera.size)

"""Tests traced loops by rendering a crude blink or jaw opening. Lengths are in widths of the loop."""

from __future__ import annotations

import numpy as np
from scipy import ndimage
from scipy.sparse import csgraph

from ..geometry import mesh
from ..geometry.camera import Camera
from ..geometry.raster import depth_image
from ..geometry.vectors import length, mask_of
from ..model.arrays import Bools, Floats, Ints
from .shell import Shell

# Each view is this many pixels wide and high.
PIXELS = 48
# The middle of the lower lip is moved down by this much.
_JAW_DROP = 0.4
# A surface at least this far behind the lips is inside the mouth.
_LEAST_MOUTH_DEPTH = 0.16
# These are the half widths of the views.
_EYE_VIEW, _MOUTH_VIEW = 0.9, 0.7
# Skin within the first distance may hide the eye, and skin within the second moves with the jaw.
_AROUND_EYE, _JAW_REACH = 3, 4
# The visible eyeball counts as at least this fraction of the view, so that a few pixels cannot decide.
_LEAST_IN_VIEW = 0.02
# This many pixels next to the lips are ignored.
_CLEAR_OF_LIPS = 2


def depth_buffer(camera: Camera, corners: Floats) -> Floats:
    """Return the nearness of (k, 3, 3) triangles by column and row, or -inf.

    Triangles that lie more than the picture's side before or behind the camera's centre are left out.
    """
    corners = camera.project(corners)
    depths = corners[..., 2].T.copy()
    corners = corners[(depths.max(0) > -camera.size) & (depths.min(0) < camera.size)]
    return depth_image(corners.reshape(-1, 3), np.arange(3 * len(corners)).reshape(-1, 3), camera.size)


def _fan(loop: Floats) -> Floats:
    """Return (k, 3, 3) triangles that close the (k, 3) loop."""
    return np.stack([loop, np.roll(loop, 1, 0), np.broadcast_to(loop.mean(0), loop.shape)], 1)


def eye_in_view(camera: Camera, eyeball: Floats, others: Floats) -> Bools:
    """Return the pixels where the (k, 3, 3) triangles of the eyeball are in front of the others."""
    return depth_buffer(camera, eyeball) > depth_buffer(camera, others)


def eye_left_showing(shell: Shell, loop: Ints, eyeball: Floats, frame: Floats) -> float:
    """Return the fraction of the visible (k, 3, 3) eyeball that would still show if lids covered the whole loop."""
    points = shell.vertices[loop]
    width = float(np.ptp(points @ frame.T, axis=0).max())
    camera = Camera(points.mean(0), frame, _EYE_VIEW * width, PIXELS)
    near = length(shell.middles - points.mean(0)) < _AROUND_EYE * width
    seen = eye_in_view(camera, eyeball, shell.vertices[shell.triangles[near]])
    covered = ndimage.binary_dilation(np.isfinite(depth_buffer(camera, _fan(points))))
    return float((seen & ~covered).sum() / max(seen.sum(), _LEAST_IN_VIEW * PIXELS**2))


def mouth_opened(shell: Shell, upper: Ints, lower: Ints, frame: Floats) -> float:
    """Part the lips, and return the fraction of the gap that shows something well behind them.

    A crease scores low, because it only stretches.
    """
    lips = shell.vertices[np.r_[upper, lower]]
    across = lips @ frame[0]
    width = float(np.ptp(across)) + 1e-30
    seeds = np.r_[upper[1:-1], lower[1:-1]] if min(len(upper), len(lower)) > 2 else np.r_[upper, lower]
    reach = _JAW_REACH * width
    nearest = csgraph.dijkstra(shell.spans, indices=seeds, min_only=True, return_predecessors=True, limit=reach)[2]
    off_middle = 2 * (shell.vertices @ frame[0] - across.min()) / width - 1
    drop = mask_of(lower, len(nearest) + 1)[nearest.clip(-1)] * (1 - off_middle**2).clip(0)
    posed = shell.vertices - np.outer(_JAW_DROP * width * drop, frame[1])
    loop = posed[np.r_[upper, lower[::-1] if lower[0] == upper[0] else lower]]
    camera = Camera(loop.mean(0), frame, _MOUTH_VIEW * width, PIXELS)
    fan = depth_buffer(camera, _fan(loop))
    between = ndimage.binary_erosion(np.isfinite(fan), iterations=_CLEAR_OF_LIPS)
    seen = depth_buffer(camera, posed[shell.triangles[mesh.touching((nearest >= 0), shell.triangles)]])
    return (
        float((seen[between] < fan[between] - _LEAST_MOUTH_DEPTH * width / camera.pixel).mean())
        if between.any()
        else 0.0
    )

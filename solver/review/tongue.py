"""Checks that what `tongueOut` puts out is a tongue, and not teeth."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..anatomy.frame import FORWARD, LEFT, UP
from ..geometry.camera import Camera
from ..geometry.vectors import evenly, mask_of
from ..model.arrays import Bools, Floats, Ints
from .faults import Fault
from .poses import Metric
from .stage import Stage, View

_PIXELS = 32
_PUT_OUT = 0.15  # In mouth widths. A key that pushes nothing this far forwards is not checked.
_CARRIED = 0.4  # A triangle is put out if it moves forwards by this fraction of the farthest one's travel.
_MOST_HOLLOW = 45.0  # In % of its outline from above. A row of teeth is a hollow arch, and a tongue is filled.
_MOST_WHITE = 15.0  # In % of its area from the front.
_WHITE_CLAY, _SAMPLES = 0.95, 200  # A head is white clay if this fraction of its sampled skin is white.


def inspect_tongue(stage: Stage, contents: Bools, motion: Floats) -> Iterator[Metric]:
    """`motion` is the (points, 3) motion of the key alone, and `contents` masks the triangles in the mouth."""
    inner = np.flatnonzero(contents)
    pushed = motion[stage.triangles[inner], FORWARD].min(axis=1)
    if pushed.max(initial=0) < _PUT_OUT * stage.head.skin.mouth.width:
        return
    out = inner[pushed > _CARRIED * pushed.max()]
    points = stage.points_of(out)
    covered = _seen(stage, out, [LEFT, FORWARD, UP]) >= 0
    spanned = np.maximum.accumulate(covered) & np.maximum.accumulate(covered[::-1])[::-1]
    yield Metric(Fault.TEETH_OUT, 100 * (spanned & ~covered).sum() / max(spanned.sum(), 1), _MOST_HOLLOW, points)
    front = _seen(stage, out, [LEFT, UP, FORWARD])
    # On a head of white clay, colour says nothing.
    if (front >= 0).any() and stage.is_white(evenly(np.flatnonzero(stage.is_outer), _SAMPLES)).mean() < _WHITE_CLAY:
        yield Metric(Fault.TEETH_OUT, 100 * stage.is_white(front[front >= 0]).mean(), _MOST_WHITE, points)


def _seen(stage: Stage, triangles: Ints, axes: list[int]) -> Ints:
    """Render the IDs of these triangles alone, looking along the last of the face's `axes`."""
    camera = Camera.framing(stage.points[stage.points_of(triangles)], np.eye(3)[axes], _PIXELS)
    return View(stage, camera, mask_of(triangles, len(stage.triangles))).picture().triangle

"""Whether what `tongueOut` puts out is a tongue."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..anatomy.frame import FORWARD, LEFT, UP
from ..geometry import mesh
from ..geometry.vectors import evenly, length
from ..model.arrays import Bools, Floats, Ints
from .faults import Fault
from .poses import Finding
from .stage import Camera, Stage, View

_PUT_OUT = 0.15  # in mouth widths, forward
_MOST_HOLLOW = 45.0  # in % of its middle, seen from above: a row of teeth is an arch, and a tongue is filled
_MOST_WHITE = 20.0  # in % of its area


def inspect_tongue(stage: Stage, contents: Bools, motion: Floats) -> Iterator[Finding]:
    """`motion` is that of the key alone, and `contents` are the triangles in the mouth."""
    inner = np.flatnonzero(contents)
    pushed = motion[stage.triangles[inner], FORWARD].min(axis=1)
    if pushed.max(initial=0) < _PUT_OUT * stage.head.skin.mouth.width:
        return
    out = inner[pushed > 0.4 * pushed.max()]
    points = stage.points_of(out)
    yield Finding(Fault.TEETH_OUT, _hollow(stage, out, points), _MOST_HOLLOW, points)
    white = _white(stage, out)
    # On a head of white clay, colour says nothing.
    if _white(stage, evenly(np.flatnonzero(stage.is_outer), 200)).mean() < 0.95:
        areas = length(mesh.area_normals(stage.points, stage.triangles[out]))
        yield Finding(Fault.TEETH_OUT, 100 * areas[white].sum() / (areas.sum() + 1e-30), _MOST_WHITE, points)


def _hollow(stage: Stage, triangles: Ints, points: Ints) -> float:
    low, high = stage.points[points].min(axis=0), stage.points[points].max(axis=0)
    camera = Camera((low + high) / 2, np.eye(3)[[LEFT, FORWARD, UP]], float((high - low).max()) / 2 + 1e-6, 32)
    chosen = np.zeros(len(stage.triangles), bool)
    chosen[triangles] = True
    covered = View(stage, camera, chosen).picture().triangle >= 0
    spanned = np.maximum.accumulate(covered) & np.maximum.accumulate(covered[::-1])[::-1]
    return float(100 * (spanned & ~covered).sum() / max(spanned.sum(), 1))


def _white(stage: Stage, triangles: Ints) -> Bools:
    """Pale and not pink, as enamel is. An unknown colour is not."""
    red, green, blue = stage.evidence.colours_of(stage.numbers[triangles])[:, :3].T
    return np.asarray((green > 0.5) & (green > 0.85 * red) & (blue > 0.65 * red))

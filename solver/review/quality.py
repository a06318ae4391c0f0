"""Measures finished keys on the target's own mesh, as a viewer would see them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from ..anatomy.anatomy import Anatomy
from ..anatomy.eyeballs import Eyeball
from ..anatomy.frame import UP
from ..anatomy.head import Head
from ..geometry import mesh
from ..geometry.curves import resample
from ..geometry.raster import depth_image
from ..geometry.vectors import length, mask_of, unit
from ..model.arrays import Floats, Ints
from ..model.face import Face
from ..model.result import KeyQuality, Motion
from ..model.settings import Settings
from .creases import Creases
from .reference import Reference

# Past these a key needs a look. Each is in percent, as in `KeyQuality`, and on top of the settings.
_MOST_LID_GAP, _MOST_EYE_SHOWING, _MOST_FOLDS = 4.0, 2.0, 40.0
_PIXELS = 96
_VIEWS = ((0, 0), (0.4, 0), (-0.4, 0), (0, 0.25), (0, -0.25))  # sideways and up, per unit forward


@dataclass(frozen=True, eq=False)
class _Finding:
    figure: float
    vertices: Ints  # of the head


class Reviewer:
    """Takes finished keys to their `KeyQuality`."""

    def __init__(self, face: Face, anatomy: Anatomy, settings: Settings, reference: Reference) -> None:
        self._count, self._head, self._settings, self._reference = len(face.vertices), anatomy.head, settings, reference
        self._eyes = {side: _EyeView(self._head, side, Eyeball.of(anatomy, side)) for side in self._head.skin.eyes}
        self._creases = Creases(self._head)

    def measure(self, keys: Mapping[str, Motion]) -> dict[str, KeyQuality]:
        return {name: self._measure(name, motion) for name, motion in keys.items()}

    def _measure(self, name: str, key: Motion) -> KeyQuality:
        head, settings, intent = self._head, self._settings, self._reference.intent(name)
        motion = key.dense(self._count)[head.originals] @ head.frame.inward
        shut = [self._eyes[side] for side in intent.shuts if side in self._eyes]
        gap = _worst([eye.gap(motion) for eye in shut])
        showing = _worst([eye.showing(motion) for eye in shut])
        mouth = head.skin.mouth
        rim = head.skin.vertices[mouth.rim]
        lip_error = self._reference.lip_error(intent, mouth, mouth.rungs @ motion[rim])
        folds = _Finding(0.0, rim[:0]) if intent.crosses_lips else _Finding(*self._creases.folded(motion))
        if folds.figure:
            folds = _Finding(max(folds.figure - self._reference.folds(intent), 0), folds.vertices)

        checks = [
            (gap, _MOST_LID_GAP + settings.lid_gap, "The lids do not meet"),
            (showing, np.inf if settings.lid_gap else _MOST_EYE_SHOWING, "The eye shows through shut lids"),
            (folds, _MOST_FOLDS, "The skin folds over"),
        ]
        faults = {text: found.vertices for found, most, text in checks if found and found.figure > most}
        trouble = mask_of(np.concatenate([rim[:0], *faults.values()]), len(head.points))
        return KeyQuality(
            gap.figure if gap else None,
            showing.figure if showing else None,
            lip_error,
            folds.figure,
            tuple(faults),
            head.vertices[trouble[head.welded]],
        )


def _worst(findings: list[_Finding | None]) -> _Finding | None:
    return max(filter(None, findings), key=lambda finding: finding.figure, default=None)


class _EyeView:
    """One eye, seen from the front and from four sides of it."""

    def __init__(self, head: Head, side: str, eyeball: Eyeball | None) -> None:
        skin = head.skin
        self._head, self._eye = head, skin.eyes[side]
        self._rim = skin.vertices[self._eye.rim]
        is_eye = np.zeros(len(head.points), bool)
        is_eye[
            eyeball.vertices if eyeball else skin.vertices[skin.insides[side] & (skin.depth > 0.2 * self._eye.width)]
        ] = True
        self._half = 0.6 * max(self._eye.width, self._eye.height)
        near = mask_of(skin.vertices, len(is_eye)) & (length(head.points - self._eye.centre) < 6 * self._half)
        self._layers = [mesh.submesh(head.triangles, chosen) for chosen in (is_eye, near & ~is_eye)]
        self._open = self._pixels(head.points, _VIEWS[0])

    def _pixels(self, points: Floats, view: tuple[float, float]) -> int:
        forward = unit(np.array([*view, 1.0]) @ self._eye.axes)
        across = unit(np.cross(self._eye.axes[UP], forward))
        axes = np.array([across, np.cross(forward, across), forward]) * (_PIXELS / 2 / self._half)
        eye, skin = (
            depth_image((points[vertices] - self._eye.centre) @ axes.T + _PIXELS / 2, triangles, _PIXELS)
            for vertices, triangles in self._layers
        )
        # Past the head's outline, the back of an eyeball is in view of nothing but this test.
        return int(((eye > skin) & (eye > _PIXELS / 2 - 0.6 * _PIXELS)).sum())

    def gap(self, motion: Floats) -> _Finding:
        posed = self._eye.points + motion[self._rim]
        upper, lower = (resample(line, 200) for line in np.split(posed, [len(self._eye.upper)]))
        return _Finding(float(100 * cKDTree(lower).query(upper)[0].mean() / self._eye.width), self._rim)

    def showing(self, motion: Floats) -> _Finding | None:
        if self._open < 0.02 * _PIXELS**2:
            return None
        posed = self._head.points + motion
        return _Finding(100 * max(self._pixels(posed, view) for view in _VIEWS) / self._open, self._rim)

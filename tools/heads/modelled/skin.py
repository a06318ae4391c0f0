"""The skin: a grid round the skull, with patches of edge loops for the eyes, mouth and ears."""

from __future__ import annotations

from itertools import product

import numpy as np

from expression_transfer.solver.model.arrays import Floats, Ints
from expression_transfer.solver.model.names import LIPS, Role

from ..texturing import Chart
from .sculpt import Sculpt, circle
from .skull import Skull

SIGNS = {"L": 1, "R": -1}
LIP_GAP = 0.3  # mm
# Grid lines that bound the patches: rows from the mouth's lowest, columns from the nose.
MOUTH_ROWS, EYE_ROWS, EAR_ROWS = (0, 2), (5, 7), (4, 6)
EYE_COLUMNS, EAR_COLUMNS = (2, 5), (7, 8)


def _finer(lines: Floats, density: int) -> Floats:
    return np.interp(np.arange((len(lines) - 1) * density + 1) / density, np.arange(len(lines)), lines)


def _rows(skull: Skull) -> tuple[Floats, Floats]:
    """Heights of the grid's rows below the mouth's patch, and from there up."""
    z, eye = skull.sections[:, 0], skull.eye_box[1]
    nose_base = skull.nose_z - 0.8 * skull.nose_width
    under_lip = (skull.mouth_z + skull.chin_z) / 2
    face = [under_lip, skull.mouth_z + skull.smile / 2, nose_base, skull.nose_z, (skull.nose_z - eye) / 2, -eye, 0, eye]
    dome = eye + (skull.crown - eye) * np.sin(np.radians([9, 24, 42, 60, 77]))
    return z[z <= skull.chin_z], np.r_[face, dome]


def _columns(skull: Skull) -> Floats:
    """Azimuths from the nose to the back of the head."""
    inner, outer = (skull.azimuth(skull.eye_x + sign * skull.eye_box[0], 0) for sign in (-1, 1))
    side = np.radians([88, 102, 126, 153, 180])
    return np.asarray(np.r_[0, inner / 2, np.linspace(inner, outer, 4), (outer + side[0]) / 2, side])


class Skin(Sculpt):
    """Starts with ears and lips, and with holes for the eyes. `density` multiplies the grid's lines.

    eye_patches: by side, the ring round the hole.
    lips:        the ring where they meet.
    """

    def __init__(self, skull: Skull, chart: Chart, density: int) -> None:
        super().__init__("head")
        self.skull, self.chart, self.density = skull, chart, density
        below, above = _rows(skull)
        half = _columns(skull)
        azimuths = _finer(np.r_[-half[:0:-1], half], density)[:-1]
        points = skull.around(azimuths, _finer(np.r_[below, above], density)[:, None])
        # The back of the head unfolds sideways, or the face's paint would show there too.
        x, widths = np.abs(points[..., 0]), points[..., :1].max(axis=1)
        uvs = np.dstack([np.where(np.cos(azimuths) > 0, x, 2 * widths - x), points[..., 2]])
        self._grid = self.add(points.reshape(-1, 3), chart, Role.SKIN, uvs.reshape(-1, 2)).reshape(x.shape)
        self._origin = (len(below), len(half) - 1)
        self._filled = np.ones((len(points) - 1, len(azimuths)), bool)

        corner = int(np.searchsorted(half, skull.azimuth(1.15 * skull.mouth_width, skull.mouth_z)))
        self.lips = self._add_lips(self._cut(MOUTH_ROWS, (-corner, corner)))
        self.eye_patches = {side: self._cut(EYE_ROWS, EYE_COLUMNS, sign) for side, sign in SIGNS.items()}
        for sign in SIGNS.values():
            self._add_ear(self._cut(EAR_ROWS, EAR_COLUMNS, sign), sign)
        closed = np.c_[self._grid, self._grid[:, 0]]
        for row, column in product(*map(range, self._filled.shape)):
            if self._filled[row, column]:
                self.polygons.append([*closed[row, column : column + 2], *closed[row + 1, column : column + 2][::-1]])
        self.cap(self._grid[-1], chart, tip=skull.around(np.array(0), np.array(skull.crown)))

    def _cut(self, rows: tuple[int, int], columns: tuple[int, int], sign: int = 1) -> Ints:
        """Leave a patch of the grid open. Returns the ring round it."""
        low, high = (self.density * (self._origin[0] + row) for row in rows)
        first, last = sorted(self.density * (self._origin[1] + sign * column) for column in columns)
        self._filled[low:high, first:last] = False
        box = self._grid[low : high + 1, first : last + 1]
        ring = np.r_[box[:0:-1, 0], box[0, :-1], box[:-1, -1], box[-1, :0:-1]]
        return np.roll(ring, -(high - low) // 2)

    def loops_to(self, patch: Ints, outline: Floats) -> list[Floats]:
        """Rings on the face between a patch's edge and an outline within it, both left out."""
        shares = np.linspace(0, 1, self.density + 2)[1:-1, None, None]
        between = self.points[patch] + shares * (outline - self.points[patch])
        return list(self.skull.front(between[..., 0], between[..., 2]))

    def eye_outline(self, side: str, scale: float = 1, depth: float = 0) -> Floats:
        x, z = circle(len(self.eye_patches[side]))
        skull = self.skull
        return skull.front(SIGNS[side] * skull.eye_x + scale * skull.eye_width * x, scale * skull.eye_height * z, depth)

    def _add_lips(self, patch: Ints) -> Ints:
        skull = self.skull
        across, up = circle(len(patch))

        def ring(width: float, height: float, depth: float) -> Floats:
            x = width * skull.mouth_width * across
            return skull.front(x, skull.mouth_line(x) + height * up, depth * np.abs(up))

        lip = skull.lip_height
        rings = [ring(1.08, lip, -0.3 * lip), ring(1.04, lip / 2, -0.5 * lip), ring(1, LIP_GAP / 2, 0)]
        lips = self.extrude(patch, [*self.loops_to(patch, rings[0]), *rings], self.chart)
        self.mark(LIPS, lips)
        return lips

    def _add_ear(self, patch: Ints, sign: int) -> None:
        back, up = circle(len(patch))
        back, size = sign * back, self.skull.ear_size
        root = self.points[patch].mean(axis=0)

        def ring(scale: float, out: float, flare: float) -> Floats:
            offsets = np.c_[sign * (out + flare * (back + 1)), 0.55 * scale * (back + 0.25 * up + 0.3), scale * up]
            return np.asarray(root + size * offsets)

        rings = [ring(0.95, 0.16, 0.16), ring(1, 0.28, 0.22), ring(0.7, 0.29, 0.18), ring(0.45, 0.16, 0.06)]
        self.cap(self.extrude(patch, rings, self.chart), self.chart)

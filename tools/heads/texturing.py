"""A head's UV islands, materials and textures. A texture is a function, so it can be sampled or baked."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from expression_transfer.solver.model.arrays import Bools, Floats, Ints

Colour = tuple[float, float, float]
Paint = Callable[[Floats, Floats], Floats]  # from the two coordinates of a chart to (..., 4) linear RGBA
CLEAR = (0.0, 0.0, 0.0, 0.0)


def layers(ground: tuple[float, ...], *strokes: tuple[Callable[[Floats, Floats], Bools], tuple[float, ...]]) -> Paint:
    """A ground colour, with further colours over it where their tests hold. Alpha is 1 unless given."""

    def paint(u: Floats, v: Floats) -> Floats:
        colours = np.tile((*ground, 1.0)[:4], (*u.shape, 1))
        for covers, colour in strokes:
            colours[covers(u, v)] = (*colour, 1.0)[:4]
        return colours

    return paint


def oval(u: float, v: float, half_width: float, half_height: float) -> Callable[[Floats, Floats], Bools]:
    return lambda at_u, at_v: np.asarray(np.hypot((at_u - u) / half_width, (at_v - v) / half_height) < 1)


@dataclass(frozen=True, eq=False)
class Chart:
    """A part of a material's texture. With no paint, the vertices' colours show."""

    material: str
    paint: Paint | None = None


@dataclass(frozen=True, eq=False)
class Texturing:
    """Stored per vertex, so that it outlasts new polygons. A polygon lies in the last chart of its corners.

    chart_of: (n,) indices into `charts`.
    uvs:      (n, 2) in the units of the chart's paint.
    """

    charts: tuple[Chart, ...]
    chart_of: Ints
    uvs: Floats

    def of(self, vertices: Ints) -> Texturing:
        return replace(self, chart_of=self.chart_of[vertices], uvs=self.uvs[vertices])

    def colours(self, chart_of: Ints, uvs: Floats, unpainted: Floats) -> Floats:
        """(k, 4) RGBA at k places. Where a chart has no paint, the (k, 3) `unpainted` colours."""
        colours: Floats = np.c_[unpainted, np.ones(len(uvs))]
        for index, chart in enumerate(self.charts):
            if chart.paint:
                colours[chart_of == index] = chart.paint(*uvs[chart_of == index].T)
        return colours


def one_chart(chart: Chart, uvs: Floats) -> Texturing:
    return Texturing((chart,), np.zeros(len(uvs), int), uvs)


def concatenated(parts: list[Texturing]) -> Texturing:
    charts = tuple(dict.fromkeys(chart for part in parts for chart in part.charts))
    chart_of = [np.array([charts.index(chart) for chart in part.charts])[part.chart_of] for part in parts]
    return Texturing(charts, np.concatenate(chart_of), np.concatenate([part.uvs for part in parts]))

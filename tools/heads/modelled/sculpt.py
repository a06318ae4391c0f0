"""A mesh that grows ring by ring."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from expression_transfer.solver.model.arrays import Floats, Ints
from expression_transfer.solver.model.names import Role

from ..head import Head
from ..parts import grid_quads
from ..texturing import Chart, Texturing


def circle(count: int) -> tuple[Floats, Floats]:
    """x and z round a ring. All rings start at their least x and run anticlockwise, seen from the front."""
    angles = np.pi + 2 * np.pi * np.arange(count) / count
    return np.cos(angles).round(12), np.sin(angles).round(12)


@dataclass
class Sculpt:
    """One object. Vertices keep their numbers in the `Head` that it gives."""

    name: str
    points: Floats = field(default_factory=lambda: np.zeros((0, 3)))
    roles: list[str] = field(default_factory=list)
    polygons: list[list[int]] = field(default_factory=list)
    marks: dict[str, Ints] = field(default_factory=dict)
    charts: list[Chart] = field(default_factory=list)
    uvs: Floats = field(default_factory=lambda: np.zeros((0, 2)))

    def add(self, points: Floats, chart: Chart, role: Role, uvs: Floats | None = None) -> Ints:
        """New vertices. Without `uvs` they are painted from the front, the right side as the left."""
        self.uvs = np.r_[self.uvs, np.c_[np.abs(points[:, 0]), points[:, 2]] if uvs is None else uvs]
        self.charts += [chart] * len(points)
        self.points = np.r_[self.points, points]
        self.roles += [role.value] * len(points)
        return np.arange(len(self.points) - len(points), len(self.points))

    def bridge(self, outer: Ints, inner: Ints) -> None:
        self.polygons += np.r_[inner, outer][grid_quads(2, len(outer), True)].tolist()

    def extrude(self, ring: Ints, rings: Iterable[Floats], chart: Chart, role: Role = Role.SKIN) -> Ints:
        """Carry the surface on from `ring` through further rings. Returns the last."""
        for points in rings:
            outer, ring = ring, self.add(points, chart, role)
            self.bridge(outer, ring)
        return ring

    def cap(self, ring: Ints, chart: Chart, role: Role = Role.SKIN, tip: Floats | None = None) -> None:
        (middle,) = self.add((self.points[ring].mean(axis=0) if tip is None else tip)[None], chart, role)
        self.polygons += np.c_[ring, np.roll(ring, -1), np.full(len(ring), middle)].tolist()

    def solid(self, rings: Floats, chart: Chart, role: Role) -> None:
        """A closed piece through (rows, columns, 3) rings."""
        first = self.add(rings[0], chart, role)
        self.cap(first[::-1], chart, role)
        self.cap(self.extrude(first, rings[1:], chart, role), chart, role)

    def sheet(self, points: Floats, chart: Chart, role: Role, uvs: Floats | None = None) -> Ints:
        """An open piece over (rows, columns, 3) points. It faces the front if rows go down and columns along x."""
        added = self.add(points.reshape(-1, 3), chart, role, uvs)
        self.polygons += added[grid_quads(len(points), points.shape[1], False)].tolist()
        return added.reshape(points.shape[:2])

    def mark(self, names: tuple[str, str], ring: Ints) -> None:
        """The upper and the lower half of a ring."""
        half = len(ring) // 2
        self.marks |= dict(zip(names, (np.r_[ring[0], ring[: half - 1 : -1]], ring[: half + 1]), strict=True))

    def head(self) -> Head:
        # By last use, so that the polygons between two rings lie in the later ring's chart.
        charts = tuple(dict.fromkeys(self.charts[::-1]))[::-1]
        texturing = Texturing(charts, np.array([charts.index(chart) for chart in self.charts]), self.uvs)
        colours = texturing.colours(texturing.chart_of, texturing.uvs, np.zeros_like(self.points))
        return Head(
            self.points,
            np.array([len(polygon) for polygon in self.polygons]),
            np.concatenate(self.polygons),
            np.full(len(self.points), self.name),
            np.array(self.roles),
            colours[:, :3].astype(np.float32),
            self.marks,
            texturing=texturing,
        )

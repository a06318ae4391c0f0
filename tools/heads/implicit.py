"""Sculpts with implicit surfaces. A shape is a function of (..., 3) points: roughly their distance, negative inside."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from expression_transfer.solver.geometry.vectors import length
from expression_transfer.solver.model.arrays import Floats, Ints

Shape = Callable[[Floats], Floats]
_RAY_STEPS = np.linspace(0, 3, 1000)


def ellipsoid(points: Floats, centre: object, radii: object, squareness: float = 2) -> Floats:
    halves = np.ones(3) * np.array(radii, float)
    return np.asarray((np.linalg.norm((points - np.array(centre)) / halves, squareness, -1) - 1) * halves.min())


def limb(points: Floats, start: object, end: object, radii: tuple[float, float]) -> Floats:
    """A cone with round ends, which has one radius at each."""
    offsets, along = points - np.array(start), np.subtract(np.array(end), np.array(start))
    fraction = (offsets @ along / (along @ along)).clip(0, 1)
    return np.asarray(length(offsets - fraction[..., None] * along) - radii[0] - fraction * (radii[1] - radii[0]))


def blended(one: Floats, other: Floats, fillet: float) -> Floats:
    """Return the union of two shapes' values, with a fillet of this width between them."""
    return np.asarray(np.minimum(one, other) - (fillet - np.abs(one - other)).clip(0) ** 2 / (4 * fillet))


def exit_point(shape: Shape, inside: Floats, direction: Floats) -> Floats:
    """Return the point at which a ray from `inside` first leaves the shape."""
    points = inside + _RAY_STEPS[:, None] * direction
    return np.asarray(points[(shape(points) > 0).argmax()])


def surface_nets(shape: Shape, ticks: Sequence[Floats]) -> tuple[Floats, Ints]:
    """Return the shape's (n, 3) vertices and (m, 3) triangles, from its values on a grid with `ticks` on each axis.

    Each cell that the surface crosses gets a vertex, and each grid edge that it crosses gets a quad (Gibson, 1998).
    """
    grid = np.stack(np.meshgrid(*ticks, indexing="ij"), axis=-1)
    values = np.array([shape(layer) for layer in grid])
    quads, crossings = [], []
    for axis, step in enumerate(np.eye(3, dtype=int)):
        starts = np.argwhere(np.diff(values < 0, axis=axis))
        starts = starts[(starts > 0).all(axis=1) & (starts < np.subtract(values.shape, 1)).all(axis=1)]
        here, there = tuple(starts.T), tuple((starts + step).T)
        fraction = values[here] / (values[here] - values[there])
        crossings.append(grid[here] + fraction[:, None] * (grid[there] - grid[here]))
        u, v = np.roll(step, 1), np.roll(step, 2)
        around = np.ravel_multi_index(tuple((starts[:, None] - [0 * u, u, u + v, v]).T), values.shape).T
        quads.append(np.where(values[here][:, None] < 0, around, around[:, ::-1]))
    cell = np.unique(np.concatenate(quads), return_inverse=True)[1].ravel()
    sums = [np.bincount(cell, np.repeat(column, 4)) for column in np.concatenate(crossings).T]
    return np.transpose(sums / np.bincount(cell)), cell.reshape(-1, 4)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)

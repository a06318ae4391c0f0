"""The small operations on arrays of vectors that every module needs."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ..model.arrays import Bools, Floats, Ints, Scalar

_OBLIQUE = np.array([0.7548777, 0.5698403, 0.3247180])


def dot(a: Floats, b: Floats) -> Floats:
    """Dot products along the last axis."""
    products = a * b
    if products.shape[-1] != 3:
        return np.asarray(products.sum(axis=-1))
    # numpy reduces over a short axis slowly, and this is the solver's most used operation.
    return np.asarray(products[..., 0] + products[..., 1] + products[..., 2])


def length(vectors: Floats) -> Floats:
    """Lengths along the last axis."""
    return np.asarray(np.sqrt(dot(vectors, vectors)))


def unit(vectors: Floats) -> Floats:
    """Vectors of length one along the last axis. Zero vectors stay zero."""
    return np.asarray(vectors / np.maximum(length(vectors), 1e-30)[..., None])


def smoothstep(start: float | Floats, end: float | Floats, x: float | Floats) -> Floats:
    """Ease from 0 at `start` to 1 at `end`, which may be the smaller of the two."""
    t = np.clip((x - start) / (end - start), 0, 1)
    return np.asarray(t * t * (3 - 2 * t))


def mask_of(indices: Ints, count: int) -> Bools:
    """Return a (count,) mask that is true at `indices`."""
    mask = np.zeros(count, bool)
    mask[indices] = True
    return mask


def farthest_pair(points: Floats) -> tuple[int, int]:
    """Return the indices of two of the (n, d) points that are about as far apart as any."""
    first = int(length(points - points.mean(axis=0)).argmax())
    return first, int(length(points - points[first]).argmax())


def cross(a: Floats, b: Floats) -> Floats:
    """Cross products of (k, 3) rows, at a fraction of `numpy.cross`'s overhead."""
    (ax, ay, az), (bx, by, bz) = a.T, b.T
    return np.stack([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx], axis=-1)


def apply(matrices: Floats, vectors: Floats) -> Floats:
    """Multiply each of (k, 3, 3) matrices by its own row of (k, 3) `vectors`."""
    return np.asarray(np.einsum("kij,kj->ki", matrices, vectors))


def evenly(rows: NDArray[Scalar], most: int) -> NDArray[Scalar]:
    """Return at most `most` of the rows, at even steps."""
    return rows[:: max(1, -(-len(rows) // most))]


def in_spatial_order(points: Floats) -> Ints:
    """Return the indices of (n, 3) points along a direction that no row of a mesh is square to."""
    return np.argsort(points @ _OBLIQUE, kind="stable")


def scattered(vertices: Ints, points: Floats, most: int) -> Ints:
    """Return at most `most` of the vertices of (n, 3) points, ascending: those nearest to a fine stack of planes.

    The choice does not depend on the vertices' order, and moving them slightly exchanges only a few.
    """
    if len(vertices) <= most:
        return vertices
    along = points.take(vertices, axis=0) @ _OBLIQUE
    planes = (along - along.mean()) * (2 * np.sqrt(most) / (along.std() + 1e-30))
    return np.sort(vertices[np.argpartition(np.abs((planes + 0.25) % 1 - 0.5), most)[:most]])


def put_rows(array: Floats, rows: Ints, values: Floats) -> None:
    """`array[rows] = values` for a contiguous (n, 3) array, several times as fast."""
    whole_row = f"V{array.strides[0]}"
    array.view(whole_row).ravel()[rows] = np.ascontiguousarray(values, array.dtype).view(whole_row).ravel()


def ranges(starts: Ints, stops: Ints) -> tuple[Ints, Ints]:
    """Concatenate the ranges from `starts` to `stops`. Return which range each number is from, and the numbers."""
    counts = stops - starts
    which = np.repeat(np.arange(len(starts)), counts)
    return which, np.arange(len(which)) + (stops - np.cumsum(counts)).take(which)

"""Polylines, parametrised by the fraction of their length, and polygons."""

from __future__ import annotations

import numpy as np

from ..model.arrays import Floats
from .vectors import length


def fractions(line: Floats) -> Floats:
    """Return how far along an (n, d) line each of its points is, from 0 to 1."""
    walked = np.concatenate([[0], np.cumsum(length(line[1:] - line[:-1]) + 1e-12)])
    return np.asarray(walked / walked[-1])


def blend(knots: Floats, at: Floats) -> Floats:
    """Return the (len(at), len(knots)) weights that interpolate linearly between ascending `knots`."""
    place = np.interp(at, knots, np.arange(len(knots)))
    return np.asarray(np.maximum(1 - np.abs(place[:, None] - np.arange(len(knots))), 0))


def resample(line: Floats, count: int) -> Floats:
    """Return (count, d) points at even steps from one end of an (n, d) line to the other."""
    return np.asarray(blend(fractions(line), np.arange(count) / (count - 1)) @ line)


def signed_distance(polygon: Floats, points: Floats) -> Floats:
    """Return how far each of (k, 2) points lies outside the closed (n, 2) polygon. It is negative inside."""
    step = np.roll(polygon, -1, axis=0) - polygon
    x, y = (at[:, None] - corners for at, corners in zip(points.T, polygon.T, strict=True))
    crosses = ((y < 0) != (y < step[:, 1])) & ((x * step[:, 1] < y * step[:, 0]) == (step[:, 1] > 0))
    along = ((x * step[:, 0] + y * step[:, 1]) / (length(step) ** 2 + 1e-9)).clip(0, 1)
    distance = np.sqrt(((x - along * step[:, 0]) ** 2 + (y - along * step[:, 1]) ** 2).min(axis=1))
    return np.where(crosses.sum(axis=1) % 2, -distance, distance)

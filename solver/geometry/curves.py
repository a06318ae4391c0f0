"""Polylines, measured by the fraction of their length."""

from __future__ import annotations

import numpy as np

from ..model.arrays import Floats
from .vectors import length


def fractions(line: Floats) -> Floats:
    """How far along the line each of its points is, from 0 to 1."""
    walked = np.concatenate([[0], np.cumsum(length(line[1:] - line[:-1]) + 1e-12)])
    return np.asarray(walked / walked[-1])


def blend(knots: Floats, at: Floats) -> Floats:
    """(len(at), len(knots)) weights that interpolate values at ascending `knots` linearly."""
    place = np.interp(at, knots, np.arange(len(knots)))
    return np.asarray(np.maximum(1 - np.abs(place[:, None] - np.arange(len(knots))), 0))


def resample(line: Floats, count: int) -> Floats:
    """`count` points at even steps from one end of the line to the other."""
    return np.asarray(blend(fractions(line), np.arange(count) / (count - 1)) @ line)

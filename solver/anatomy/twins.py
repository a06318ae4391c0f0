"""Finds coincident vertices that look like the two sides of a seam, but that keys or objects show to be separate."""

from __future__ import annotations

import numpy as np
from scipy.spatial import cKDTree

from ..geometry.vectors import length, scattered
from ..model.arrays import Floats, Ints
from ..model.face import Face

# In face sizes.
_PARTED, _ON_EACH_OTHER = 0.01, 0.04
_MOSTLY = 0.7  # the fraction of an object's vertices that must lie on the other object
_SAMPLES = 100
_MOST_DENSER = 10  # the largest ratio of vertex counts between two levels of detail


def parted_twins(offsets: Floats, twins: Ints, size: float) -> Ints:
    """Return the rows of (k, 2) `twins` that a key's (n, 3) `offsets` move apart: touching lips, lids or teeth."""
    first, second = np.asarray(offsets).take(twins.T, axis=0)
    return np.flatnonzero(length(first - second) > _PARTED * size)


def false_twins(face: Face, among: Ints, twins: Ints, size: float) -> Ints:
    """Return the rows of (k, 2) `twins` that are no seam. They and `among` are indices of the face's vertices."""
    found = [np.zeros(0, int), *(parted_twins(offsets, twins, size) for offsets in face.evidence.own_keys.values())]
    if (object_of := face.evidence.object_of) is not None:
        objects = np.sort(object_of[twins])
        for pair in np.unique(objects[objects[:, 0] != objects[:, 1]], axis=0):
            # Two levels of detail touch all over, whereas a head and a body meet along one line.
            fewer, more = sorted((face.vertices[among[object_of[among] == number]] for number in pair), key=len)
            some = fewer[scattered(np.arange(len(fewer)), fewer, _SAMPLES)]
            apart = cKDTree(more, balanced_tree=False).query(some)[0]
            if (apart < _ON_EACH_OTHER * size).mean() > _MOSTLY and _MOST_DENSER * len(fewer) > len(more):
                found.append(np.flatnonzero((objects == pair).all(axis=1)))
    return np.concatenate(found)

"""Warns of eyeballs or teeth that are drawn as instances, which have no mesh of their own to take keys."""

from __future__ import annotations

import numpy as np

from ..solver.geometry.vectors import length
from ..solver.model.arrays import Floats
from .marking import feature_vertices
from .report import quoted
from .stores.faces import LoadedFace
from .stores.placement import transformed

# An instance belongs to the face if it is within this many spans of the lids and lips from their middle.
_NEAR_FACE = 0.75


def instance_warnings(target: LoadedFace) -> list[str]:
    features = transformed(target.face.vertices[feature_vertices(target)], target.pieces[0].face_to_world)
    middle, span = (features.min(axis=0) + features.max(axis=0)) / 2, float(length(np.ptp(features, axis=0)))

    def is_near(places: Floats) -> bool:
        return bool((length(places - middle) < _NEAR_FACE * span).any())

    names = target.meshes[0].store.instanced_meshes(target.meshes, is_near)
    advice = "Make the instances real objects, and transfer again"
    return [f"Instances get no keys, so these will not follow the face: {quoted(names)}. {advice}"] if names else []

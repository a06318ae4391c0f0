"""Finds the vertices whose object, material or bones are named for a term, such as teeth."""

from __future__ import annotations

import numpy as np

from .arrays import Floats
from .face import Face
from .vocabulary import Term


def named(face: Face, term: Term, *, by_bones: bool = True) -> Floats:
    """Return (n,) weights: 1 where the object or material is named for the term, else the weight on such bones."""
    evidence = face.evidence
    found = np.zeros(len(face.vertices), np.float32)
    for bone in evidence.bones if by_bones else ():
        if term.is_in(bone.name):
            found[bone.vertices] += bone.weights
    objects = np.array([term.is_in(name) for name in evidence.objects], bool)
    if evidence.object_of is not None and objects.any():
        found[objects[evidence.object_of]] = 1
    materials = np.array([term.is_in(material.name) for material in evidence.materials], bool)
    if evidence.material_of is not None and materials.any():
        found[face.triangles[materials[evidence.material_of]]] = 1
    return np.minimum(found, 1)

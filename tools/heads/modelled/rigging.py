"""Bones for the modelled heads, and the step from a sculpt's millimetres to a finished head."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from expression_transfer.solver.geometry.vectors import smoothstep
from expression_transfer.solver.model.arrays import Bools, Floats
from expression_transfer.solver.model.names import Role

from ..head import Bone, Head
from ..parts import MILLIMETRE
from .skull import Skull

UP, FORWARD = np.array([0, 0, 60]), np.array([0, -20, 0])


def with_bone(head: Head, name: str, parent: str | None, at: Floats, towards: Floats, share: Floats | Bools) -> Head:
    """A further bone, which takes `share` of each vertex from the others, so that weights add up to one."""
    weights = share.astype(float)
    bones = head.reweighted(lambda others: others * (1 - weights))
    return replace(head, bones=bones | {name: Bone(parent, np.array([at, at + towards], float), weights)})


def with_neck_and_head(head: Head, skull: Skull, neck: str, name: str) -> Head:
    """The first two bones. Only skin gives way to the neck."""
    _, y, z = head.vertices.T
    pivot = np.array([0, 10, skull.mouth_z])
    above_jawline = smoothstep(skull.chin_z - 25, skull.chin_z - 5, z - 0.4 * np.maximum(y + 40, 0))
    head = with_bone(head, neck, None, pivot - UP, UP, np.ones(len(z)))
    return with_bone(head, name, neck, pivot, UP, np.where(head.having(Role.SKIN), above_jawline, 1))


def finished(head: Head) -> Head:
    """In metres, and without the vertices that the patches left unused."""
    return head.only_faces(np.ones(len(head.face_sizes), bool)).moved(lambda points: points * MILLIMETRE)

"""Fit to Face beside Surface Deform, for a beard and for another level of detail."""

from __future__ import annotations

import numpy as np

from expression_transfer import api

from ..heads import Head, built_in, triangulated
from ..heads.accessories import shell_over
from ..heads.objects import add_object
from . import subjects, surface_deform
from .cost import Cost, cost_of, duration, typical
from .report import Row


def _cost(head: Head, mesh: Head, by_surface_deform: bool) -> Cost:
    subjects.start_afresh()
    donor, obj = add_object(head, "Head", marked=False), add_object(mesh, "Mesh", marked=False)
    return cost_of(surface_deform.transfer if by_surface_deform else api.fit_meshes, donor, [obj])


def rows(case: str) -> list[Row]:
    head = triangulated(subjects.source().only_object("head"))  # Surface Deform binds only to convex faces.
    skin = subjects.target(case, seed=None).only_object("head")
    lips = built_in().vertices[built_in().marks["lip_lower"]].mean(axis=0)
    beard = shell_over(skin, np.linalg.norm(skin.vertices - lips, axis=1) < 0.06, 0.004)
    found = []
    for name, mesh in (("Beard", beard), ("Level of detail", skin)):
        ours, peer = (typical(_cost(head, mesh, way) for _ in range(subjects.ROUNDS)).seconds for way in (False, True))
        times = {"Surface Deform": duration(peer), "Fit to Face": f"{duration(ours)} ({ours / peer:.2f}×)"}
        found.append({"Mesh": name, "Vertices": f"{len(mesh.vertices):,}", **times})
    return found

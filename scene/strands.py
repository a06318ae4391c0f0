"""Warns of hair, brows and lashes made of curves. They get no keys, so they move only if attached to the skin."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import bpy
import numpy as np
from scipy.spatial import KDTree

from ..pipeline.marking import feature_vertices
from ..pipeline.report import quoted
from ..pipeline.shaping.keys import NewKey
from ..pipeline.stores.faces import LoadedFace
from ..pipeline.stores.placement import transformed
from ..solver.geometry.vectors import length
from ..solver.model.arrays import Floats
from .meshes import active_scene, read_array
from .placement import rest_matrices
from .store import objects_of

# A strand within _ROOTED of skin that moves by _LEFT_BEHIND is reported. Both are fractions of the features' span.
_ROOTED, _LEFT_BEHIND = 0.04, 0.02
_DEFORM_NODE = "GeometryNodeDeformCurvesOnSurface"


def strand_warnings(target: LoadedFace, keys: Iterable[NewKey]) -> list[str]:
    """Warn of the curves that grow on skin which these keys move, and that do not follow it."""
    face, meshes = target.face, set(objects_of(target.meshes))
    loose = [obj for obj in active_scene().objects if _is_strands(obj) and not _follows(obj, meshes)]
    if not loose:
        return []
    marked = feature_vertices(target)
    span = float(length(np.ptp(face.vertices[marked], axis=0)))
    moved = [key.motion.vertices[length(key.motion.offsets) > _LEFT_BEHIND * span] for key in keys]
    skin = KDTree(face.vertices[np.unique(np.concatenate([marked, *moved]))])
    names = []
    for obj, matrix in zip(loose, rest_matrices(loose), strict=True):
        points = transformed(_control_points(obj), np.linalg.pinv(target.pieces[0].face_to_world) @ matrix)
        if np.isfinite(skin.query(np.nan_to_num(points), distance_upper_bound=_ROOTED * span)[0]).any():
            names.append(obj.name)
    advice = "Attach them to the head's surface, or convert them to meshes and transfer again"
    return [f"Curves get no keys, so these will not follow the face: {quoted(names)}. {advice}"] if names else []


def _is_strands(obj: Any) -> bool:
    """Tell whether the object is rendered hair. Curves without thickness are controls and guides."""
    is_solid = obj.type == "CURVE" and (obj.data.bevel_depth or obj.data.bevel_object or obj.data.extrude)
    return bool(obj.type == "CURVES" or is_solid) and not obj.hide_render


def _follows(obj: Any, meshes: set[bpy.types.Object]) -> bool:
    is_attached = obj.type == "CURVES" and obj.data.surface in meshes
    for modifier in (modifier for modifier in obj.modifiers if modifier.show_viewport):
        if modifier.type == "SHRINKWRAP" and modifier.target in meshes:
            return True
        if is_attached and modifier.type == "NODES" and _DEFORM_NODE in _nodes(modifier.node_group):
            return True
    return obj.parent in meshes and obj.parent_type in ("VERTEX", "VERTEX_3")


def _nodes(tree: Any) -> Iterator[str]:
    for node in tree.nodes if tree else ():
        yield node.bl_idname
        yield from _nodes(getattr(node, "node_tree", None))


def _control_points(obj: Any) -> Floats:
    if obj.type == "CURVES":
        return read_array(obj.data.position_data, "vector", 3)
    splines = obj.data.splines
    return np.reshape([point.co[:3] for spline in splines for point in spline.bezier_points or spline.points], (-1, 3))

"""Saves an imported character's current keys into a copy of its original file."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...formats.atomic import Approval
from ...formats.matching import EditedMesh
from ...formats.patching import save_back
from ...pipeline.performances.clips import WeightsClip
from ...pipeline.stores.ledger import Ledger
from ...pipeline.stores.store import StoredMesh
from ...solver.model.result import Motion
from ..links import linked_head
from ..meshes import read_array, vertex_positions
from ..performances.clips import sampled_clips
from ..performances.controls.exporting import bake_for_export
from ..performances.layers import is_take, playing_strips
from ..performances.mixing import add_mixed_clip
from ..performances.turning import armature_of, with_turns
from ..sealed.outline_objects import CUT, sealed_mesh
from ..store import object_mode_meshes, object_of
from ..vrm_addon import vrm_armature


def save_keys_back(
    objects: Sequence[bpy.types.Object],
    original: Path,
    copy: Path,
    clips: Sequence[WeightsClip] = (),
    approve: Approval | None = None,
) -> list[str]:
    """Write the copy, and return the names of the keys that were added or replaced. The scene is not changed."""
    return save_back(
        [_edited(mesh, objects[0]) for mesh in object_mode_meshes(objects)], original, copy, clips, approve
    )


def take_clips(face: Sequence[bpy.types.Object], last_take: str, undo: ExitStack) -> list[WeightsClip]:
    """Return what the original file lacks: the takes that play, the last take, their mix, and the controls' actions."""
    armature = armature_of(face[0])
    turned = [armature] if armature and any(map(is_take, playing_strips(armature.animation_data))) else []
    baked, played = bake_for_export(face, undo)[1], add_mixed_clip([*face, *turned], undo)
    names = [name for name in dict.fromkeys([*played, *baked, last_take]) if name]
    clips = {clip.name: clip for clip in sampled_clips(face)} if names else {}
    return [with_turns(clips[name], face[0]) for name in names if name in clips]


def _edited(mesh: StoredMesh, head: bpy.types.Object) -> EditedMesh:
    mesh.check_keys_mix()
    keys = {name: Motion.of(mesh.key_offsets(name)) for name in mesh.key_names()}
    obj = object_of(mesh)
    # Under the VRM add-on, parts have no links, and move with the head through its expressions.
    unlinked = head if obj != head and vrm_armature(obj) and vrm_armature(obj) == vrm_armature(head) else None
    follows = {name: leader.name for name in keys if (leader := linked_head(obj, name) or unlinked)}
    edited = EditedMesh(mesh.name, mesh.rest, mesh.triangles, keys, Ledger(mesh), follows)
    before: Any = sealed_mesh(obj)
    if before is None or CUT not in before:
        return edited
    triangles = read_array(before.loop_triangles, "vertices", 3, np.int32)
    sealed = replace(edited, rest=vertex_positions(before), triangles=triangles, keys={})
    return replace(edited, sealed=sealed, cut=before[CUT])

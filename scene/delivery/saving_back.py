"""Saves an imported character's current keys into a copy of its original file."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import bpy

from ...formats.atomic import Approval
from ...formats.matching import EditedMesh
from ...formats.patching import save_back
from ...pipeline.performances.clips import WeightsClip
from ...pipeline.stores.ledger import Ledger
from ...pipeline.stores.store import StoredMesh
from ...solver.model.result import Motion
from .. import checks
from ..animation import linked_head
from ..meshes import ensure_object_mode
from ..performances.clips import sampled_clips
from ..performances.controls.exporting import bake_for_export
from ..performances.layers import is_take, playing_strips
from ..performances.mixing import add_mixed_clip
from ..performances.takes import frame_rate
from ..performances.turning import armature_of, with_turns
from ..store import object_of, stored_meshes


def save_keys_back(
    objects: Sequence[bpy.types.Object],
    original: Path,
    copy: Path,
    clips: Sequence[WeightsClip] = (),
    approve: Approval | None = None,
) -> list[str]:
    """Write the copy, and return the names of the keys that were added or replaced. The scene is not changed."""
    for obj in objects:
        checks.check_mesh(obj)
        checks.check_relative(obj)
    ensure_object_mode(objects)
    return save_back(list(map(_edited, stored_meshes(objects))), original, copy, clips, approve)


def take_clips(face: Sequence[bpy.types.Object], last_take: str, undo: ExitStack) -> list[WeightsClip]:
    """Return what the original file lacks: the takes that play, the last take, their mix, and the controls' actions."""
    armature = armature_of(face[0])
    turned = [armature] if armature and any(map(is_take, playing_strips(armature.animation_data))) else []
    baked, played = bake_for_export(face, undo)[1], add_mixed_clip([*face, *turned], undo)
    names = [name for name in dict.fromkeys([*played, *baked, last_take]) if name]
    clips = {clip.name: clip for clip in sampled_clips(face)} if names else {}
    return [with_turns(clips[name], face[0], frame_rate()) for name in names if name in clips]


def _edited(mesh: StoredMesh) -> EditedMesh:
    keys = {name: Motion.of(mesh.key_offsets(name)) for name in mesh.key_names()}
    follows = {name: head.name for name in keys if (head := linked_head(object_of(mesh), name))}
    return EditedMesh(mesh.name, mesh.rest, mesh.triangles, keys, Ledger(mesh), follows)

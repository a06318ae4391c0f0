"""What VRM 0.x and 1.0 add to glTF: the humanoid's bones, and the clips that play its morphs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...pipeline.own_keys import Bind
from ..kinds import is_gltf
from ..vrm_clips import LOOKS, OLD_PRESETS, OVERRIDES, Clip, plan_clips
from ..vrm_licence import new_licence_warnings, old_licence_warnings
from .document import Document
from .instances import Instance, target_names
from .structure import Json, array, field

OLD, NEW = ("extensions", "VRM"), ("extensions", "VRMC_vrm")
_GROUPS = (*OLD, "blendShapeMaster", "blendShapeGroups")
# In 0.x, a weight is in percent.
_FULL = 100
_LOOK_DIRECTIONS = ("HorizontalInner", "HorizontalOuter", "VerticalDown", "VerticalUp")
_LOOK_RANGE = 90  # degrees of gaze at which a look clip is at full weight, which is VRM's default
_EYE_OFFSET = (0, 0.06, 0)  # metres from the head bone, which is what players assume


def is_vrm0(root: Json) -> bool:
    return field(root, *OLD) is not None


def is_vrm1(root: Json) -> bool:
    return field(root, *NEW) is not None


def is_vrm(root: Json) -> bool:
    return is_vrm0(root) or is_vrm1(root)


def humanoid_names(root: Json) -> dict[int, str]:
    """Node to its name as a bone of the humanoid."""
    bones = [(field(bone, "bone"), bone) for bone in array(root, *OLD, "humanoid", "humanBones")]
    table = field(root, *NEW, "humanoid", "humanBones", default={})
    bones += [(name, field(table, name, default={})) for name in table]
    return {node: name for name, bone in bones if name and (node := field(bone, "node")) is not None}


def licence_warnings(root: Json) -> list[str]:
    """Return a warning if the file is a VRM whose licence forbids changes."""
    if is_vrm1(root):
        return new_licence_warnings(field(root, *NEW, "meta", "modification"))
    return old_licence_warnings(field(root, *OLD, "meta", "licenseName"))


def file_licence_warnings(path: Path) -> list[str]:
    """Check the licence of a file that Blender's importer has read, since the importer drops it."""
    return licence_warnings(Document(path).json) if is_gltf(path) else []


def _looks_by_clips(root: Json) -> bool:
    old, new = field(root, *OLD, "firstPerson", "lookAtTypeName"), field(root, *NEW, "lookAt", "type")
    return bool(old == "BlendShape" or new == "expression")


def _look_bones(root: Json) -> set[int]:
    """Return the nodes that players turn to look around. They use the eye bones unless the file asks for clips."""
    eyes = {node for node, name in humanoid_names(root).items() if name in ("leftEye", "rightEye")}
    return set() if _looks_by_clips(root) else eyes


def turns_eyes_by_bones(instances: Sequence[Instance]) -> bool:
    """Whether a player looks around with the humanoid's eye bones, which it does also while it plays perfect sync."""
    if not instances or not (eyes := _look_bones(instances[0].document.json)):
        return False
    movers = (np.unique(one.joints[one.weights > 0.5]).tolist() or [one.node] for one in instances)
    return any(not eyes.isdisjoint(instances[0].nodes.lineage(node)) for nodes in movers for node in nodes)


def read_vrm_clips(instances: Sequence[Instance]) -> dict[str, list[Bind]]:
    """Each clip's binds on the meshes of a face. A preset has its name of 1.0."""
    root, new_names = instances[0].document.json, {old: name for name, (old, _) in OLD_PRESETS.items()}

    def played(binds: Sequence[Json], owner: str, numbers: Sequence[int], full: float) -> list[Bind]:
        return [
            Bind(place, instance.key_names[bind["index"]], min(max(field(bind, "weight", default=0) / full, 0), 1))
            for bind in binds
            for place, (instance, number) in enumerate(zip(instances, numbers, strict=True))
            if bind.get(owner) == number and type(bind.get("index")) is int
            if 0 <= bind["index"] < len(instance.key_names)
        ]

    clips = {}
    for group in array(root, *_GROUPS):
        name = new_names.get(field(group, "presetName"), field(group, "name", default=""))
        clips[name] = played(array(group, "binds"), "mesh", [one.mesh_index for one in instances], _FULL)
    for kind in ("custom", "preset"):
        for name in (table := field(root, *NEW, "expressions", kind, default={})):
            clips[name] = played(array(table, name, "morphTargetBinds"), "node", [one.node for one in instances], 1)
    return clips


def copy_mesh_settings(root: Json, original: int, copy: int) -> None:
    """0.x names meshes where 1.0 names nodes, so a mesh's copy needs its binds and its visibility too."""
    lists = [array(group, "binds") for group in array(root, *_GROUPS)]
    for entries in (*lists, array(root, *OLD, "firstPerson", "meshAnnotations")):
        entries += [entry | {"mesh": copy} for entry in entries if entry.get("mesh") == original]


def _made(entry: Json, names: Sequence[str], empty: Any) -> Any:
    """A field, which is added if it is not there."""
    for name in names:
        entry[name] = field(entry, name, default=empty if name is names[-1] else {})
        entry = entry[name]
    return entry


def bind_clips(instances: Sequence[Instance]) -> list[str]:
    """Add or fill the clips that a face's keys can play, and return their names. One that plays anything stays."""
    root = instances[0].document.json
    names = {instance: target_names(root, instance.mesh) for instance in instances}
    clips = plan_clips(names, looks_by_bones=bool(_look_bones(root)))
    bound = [*_bind_old(root, clips, names)] if is_vrm0(root) else []
    bound += _bind_new(root, clips, names) if is_vrm1(root) else ()
    if any(clip.name in LOOKS for clip in clips) and not _looks_by_clips(root):
        _look_by_clips(root)
    return bound


def _look_by_clips(root: Json) -> None:
    """Make players look around with the look clips. The ranges' outputs change from degrees to weights."""
    if is_vrm0(root):
        settings = _made(root, (*OLD, "firstPerson"), {})
        settings["lookAtTypeName"] = "BlendShape"
        for direction in _LOOK_DIRECTIONS:
            settings[f"lookAt{direction}"] = {"curve": [0, 0, 0, 1, 1, 1, 1, 0], "xRange": _LOOK_RANGE, "yRange": 1}
    if is_vrm1(root):
        settings = _made(root, (*NEW, "lookAt"), {"offsetFromHeadBone": list(_EYE_OFFSET)})
        settings["type"] = "expression"
        for direction in _LOOK_DIRECTIONS:
            settings[f"rangeMap{direction}"] = {"inputMaxValue": _LOOK_RANGE, "outputScale": 1}


def _bind_old(root: Json, clips: Sequence[Clip[Instance]], names: dict[Instance, list[str]]) -> Iterator[str]:
    for clip in clips:
        groups, (preset, name) = _made(root, _GROUPS, []), clip.old_names
        own = [group for group in groups if preset != "unknown" and field(group, "presetName") == preset]
        own = own or [group for group in groups if clip.is_called(field(group, "name", default=""))]
        if any(group.get("binds") or group.get("materialValues") for group in own):
            continue
        if not own:
            own = [{"name": name, "presetName": preset, "binds": [], "materialValues": [], "isBinary": False}]
            groups += own
        weights = {(mesh.mesh_index, names[mesh].index(key)): weight for mesh, key, weight in clip.binds}
        if weights:
            own[0]["binds"] = [
                {"mesh": mesh, "index": index, "weight": round(_FULL * weight, 4)}
                for (mesh, index), weight in weights.items()
            ]
            yield clip.name


def _bind_new(root: Json, clips: Sequence[Clip[Instance]], names: dict[Instance, list[str]]) -> Iterator[str]:
    for clip in clips:
        table = _made(root, (*NEW, "expressions", "preset" if clip.is_preset else "custom"), {})
        # Case counts in 1.0, so a clip that the file spells otherwise is filled too, beside the players' spelling.
        spellings = [clip.name] if clip.is_preset else [clip.custom_name, *filter(clip.is_called, table)]
        entries = [_made(table, [name], {}) for name in spellings]
        kinds = ("morphTargetBinds", "materialColorBinds", "textureTransformBinds")
        empty = [entry for entry in entries if clip.binds and not any(map(entry.get, kinds))]
        for entry in empty:
            entry["morphTargetBinds"] = [
                {"node": mesh.node, "index": names[mesh].index(key), "weight": weight}
                for mesh, key, weight in clip.binds
            ]
            for kind in OVERRIDES.get(clip.name, ()):
                if entry.get(f"override{kind}", "none") == "none":
                    entry[f"override{kind}"] = "blend"
        if empty:
            yield clip.name

"""Reads and edits what VRM 0.x and 1.0 add to glTF: the humanoid, gaze, the licence and expression clips."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...pipeline.names.own_keys import Bind
from ..kinds import is_gltf
from ..vrm_clips import LOOKS, OVERRIDES, VRM1_NAMES, VrmClip, plan_clips
from ..vrm_licence import vrm0_licence_warnings, vrm1_licence_warnings
from .document import Document
from .instances import Instance, target_names
from .structure import Json, array, field

VRM0, VRM1 = ("extensions", "VRM"), ("extensions", "VRMC_vrm")
_GROUPS = (*VRM0, "blendShapeMaster", "blendShapeGroups")
_PERCENT = 100  # VRM 0.x gives weights in percent.
_LOOK_DIRECTIONS = ("HorizontalInner", "HorizontalOuter", "VerticalDown", "VerticalUp")
_LOOK_RANGE = 90  # A look clip is at full weight at this many degrees of gaze, which is VRM's default.
_EYE_OFFSET = (0, 0.06, 0)  # Players assume that the eyes are this many metres from the head bone.


def is_vrm0(root: Json) -> bool:
    return field(root, *VRM0) is not None


def is_vrm1(root: Json) -> bool:
    return field(root, *VRM1) is not None


def is_vrm(root: Json) -> bool:
    return is_vrm0(root) or is_vrm1(root)


def humanoid_names(root: Json) -> dict[int, str]:
    """Map each node of the humanoid to its bone name, such as `leftEye`."""
    bones = [(field(bone, "bone"), bone) for bone in array(root, *VRM0, "humanoid", "humanBones")]
    table = field(root, *VRM1, "humanoid", "humanBones", default={})
    bones += [(name, field(table, name, default={})) for name in table]
    return {node: name for name, bone in bones if name and (node := field(bone, "node")) is not None}


def licence_warnings(root: Json) -> list[str]:
    """Return a warning if the file is a VRM whose licence forbids changes."""
    if is_vrm1(root):
        return vrm1_licence_warnings(field(root, *VRM1, "meta", "modification"))
    return vrm0_licence_warnings(field(root, *VRM0, "meta", "licenseName"))


def file_licence_warnings(path: Path) -> list[str]:
    """Check the licence of a file that Blender's importer has read, since the importer drops it."""
    return licence_warnings(Document(path).json) if is_gltf(path) else []


def _looks_by_clips(root: Json) -> bool:
    old, new = field(root, *VRM0, "firstPerson", "lookAtTypeName"), field(root, *VRM1, "lookAt", "type")
    return bool(old == "BlendShape" or new == "expression")


def _look_bones(root: Json) -> set[int]:
    """Return the nodes that players turn to look around. They use the eye bones unless the file asks for clips."""
    eyes = {node for node, name in humanoid_names(root).items() if name in ("leftEye", "rightEye")}
    return set() if _looks_by_clips(root) else eyes


def turns_eyes_by_bones(instances: Sequence[Instance]) -> bool:
    """Whether players turn any of these meshes with the humanoid's eye bones. They do so even during perfect sync."""
    if not instances or not (eyes := _look_bones(instances[0].document.json)):
        return False
    movers = (np.unique(one.joints[one.weights > 0.5]).tolist() or [one.node] for one in instances)
    return any(not eyes.isdisjoint(instances[0].nodes.lineage(node)) for nodes in movers for node in nodes)


def read_vrm_clips(instances: Sequence[Instance]) -> dict[str, list[Bind]]:
    """Return each clip's binds on the meshes of a face. Presets are listed under their VRM 1.0 names."""
    root = instances[0].document.json

    def read_binds(binds: Sequence[Json], owner: str, numbers: Sequence[int], full: float) -> list[Bind]:
        return [
            Bind(place, instance.key_names[bind["index"]], min(max(field(bind, "weight", default=0) / full, 0), 1))
            for bind in binds
            for place, (instance, number) in enumerate(zip(instances, numbers, strict=True))
            if bind.get(owner) == number and type(bind.get("index")) is int
            if 0 <= bind["index"] < len(instance.key_names)
        ]

    clips = {}
    for group in array(root, *_GROUPS):
        name = VRM1_NAMES.get(field(group, "presetName"), field(group, "name", default=""))
        clips[name] = read_binds(array(group, "binds"), "mesh", [one.mesh_index for one in instances], _PERCENT)
    for kind in ("custom", "preset"):
        for name in (table := field(root, *VRM1, "expressions", kind, default={})):
            clips[name] = read_binds(array(table, name, "morphTargetBinds"), "node", [one.node for one in instances], 1)
    return clips


def follow_in_clips(part: Instance, head: Instance, names: Collection[str]) -> None:
    """Let each clip that plays one of these keys on the head play it on the part too."""
    root = head.document.json
    on_part = target_names(root, part.mesh)
    index_of = {number: on_part.index(name) for number, name in enumerate(head.key_names) if name in names}
    tables = [field(root, *VRM1, "expressions", kind, default={}) for kind in ("custom", "preset")]
    lists = [(array(group, "binds"), "mesh", head.mesh_index, part.mesh_index) for group in array(root, *_GROUPS)]
    lists += [(array(one, name, "morphTargetBinds"), "node", head.node, part.node) for one in tables for name in one]
    for binds, owner, old, new in lists:
        played = [bind for bind in binds if bind.get(owner) == old and type(bind.get("index")) is int]
        binds += [bind | {owner: new, "index": index_of[bind["index"]]} for bind in played if bind["index"] in index_of]


def copy_mesh_settings(root: Json, original: int, copy: int) -> None:
    """Give a copied mesh the original's binds and first-person visibility, which VRM 0.x stores by mesh index."""
    lists = [array(group, "binds") for group in array(root, *_GROUPS)]
    for entries in (*lists, array(root, *VRM0, "firstPerson", "meshAnnotations")):
        entries += [entry | {"mesh": copy} for entry in entries if entry.get("mesh") == original]


def _ensure_field(entry: Json, names: Sequence[str], empty: Any) -> Any:
    """Return the field at the path `names`. If it is missing, it is first created with the value `empty`."""
    for name in names:
        entry[name] = field(entry, name, default=empty if name is names[-1] else {})
        entry = entry[name]
    return entry


def bind_clips(instances: Sequence[Instance]) -> list[str]:
    """Add or fill the clips that a face's keys can play, and return their names. Clips with binds are kept."""
    root = instances[0].document.json
    names = {instance: target_names(root, instance.mesh) for instance in instances}
    clips = plan_clips(names, looks_by_bones=bool(_look_bones(root)))
    bound = [*_bind_vrm0(root, clips, names)] if is_vrm0(root) else []
    bound += _bind_vrm1(root, clips, names) if is_vrm1(root) else ()
    if any(clip.name in LOOKS for clip in clips) and not _looks_by_clips(root):
        _look_by_clips(root)
    return bound


def _look_by_clips(root: Json) -> None:
    """Make players look around with the look clips. The ranges' outputs change from degrees to weights."""
    if is_vrm0(root):
        settings = _ensure_field(root, (*VRM0, "firstPerson"), {})
        settings["lookAtTypeName"] = "BlendShape"
        for direction in _LOOK_DIRECTIONS:
            settings[f"lookAt{direction}"] = {"curve": [0, 0, 0, 1, 1, 1, 1, 0], "xRange": _LOOK_RANGE, "yRange": 1}
    if is_vrm1(root):
        settings = _ensure_field(root, (*VRM1, "lookAt"), {"offsetFromHeadBone": list(_EYE_OFFSET)})
        settings["type"] = "expression"
        for direction in _LOOK_DIRECTIONS:
            settings[f"rangeMap{direction}"] = {"inputMaxValue": _LOOK_RANGE, "outputScale": 1}


def _bind_vrm0(root: Json, clips: Sequence[VrmClip[Instance]], names: dict[Instance, list[str]]) -> Iterator[str]:
    for clip in clips:
        groups, (preset, name) = _ensure_field(root, _GROUPS, []), clip.vrm0_names
        own = clip.vrm0_groups([(one, field(one, "presetName"), field(one, "name", default="")) for one in groups])
        if any(group.get("binds") or group.get("materialValues") for group in own):
            continue
        if not own:
            own = [{"name": name, "presetName": preset, "binds": [], "materialValues": [], "isBinary": False}]
            groups += own
        weights = {(mesh.mesh_index, names[mesh].index(key)): weight for mesh, key, weight in clip.binds}
        if weights:
            own[0]["binds"] = [
                {"mesh": mesh, "index": index, "weight": round(_PERCENT * weight, 4)}
                for (mesh, index), weight in weights.items()
            ]
            yield clip.name


def _bind_vrm1(root: Json, clips: Sequence[VrmClip[Instance]], names: dict[Instance, list[str]]) -> Iterator[str]:
    for clip in clips:
        table = _ensure_field(root, (*VRM1, "expressions", "preset" if clip.is_preset else "custom"), {})
        # VRM 1.0 compares names with case, so both the players' spelling and the file's own are filled.
        spellings = [clip.name] if clip.is_preset else [clip.custom_name, *filter(clip.is_called, table)]
        entries = [_ensure_field(table, [name], {}) for name in spellings]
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

"""Animations of morph weights: reads them, adds one, and pads a file's own when its meshes gain morphs."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from ...pipeline.performances.clips import WeightsClip
from ...solver.model.arrays import Floats
from ..limits import MAX_NUMBERS, check_limit
from .accessors import read_floats, read_stored
from .additions import Additions
from .document import Document
from .instances import Z_UP, Instance, target_names
from .structure import Json, array, field
from .vrm import humanoid_names

_POINTER = re.compile(r"/(nodes|meshes)/(\d{1,9})/weights")


def _animated_mesh(root: Json, target: Json) -> int | None:
    """Return the mesh whose morph weights this channel target animates, or None if it animates something else."""
    kind, index = "nodes", field(target, "node") if target.get("path") == "weights" else None
    if found := _POINTER.fullmatch(field(target, "extensions", "KHR_animation_pointer", "pointer", default="")):
        kind, index = found[1], int(found[2])
    if index is None or index >= len(array(root, kind)):
        return None
    return index if kind == "meshes" else field(root["nodes"][index], "mesh")  # type: ignore[no-any-return]


def _frames(document: Document, index: int, values: Floats, width: int) -> Floats:
    if not values.size or values.size % width:
        raise document.error(f"accessors[{index}] has {values.size:,} weights for a mesh with {width} morphs")
    return values.reshape(-1, width)


def widen_animations(document: Document, additions: Additions, widths: Mapping[int, tuple[int, int]]) -> None:
    """Pad weight animations with zeros for new morphs. `widths` maps a mesh to its morph count before and after."""
    root = document.json
    for animation in array(root, "animations"):
        users: dict[int, dict[tuple[int, int] | None, list[Json]]] = {}
        for channel in animation["channels"]:
            mesh = _animated_mesh(root, channel["target"])
            growth = widths[mesh] if mesh is not None and mesh in widths and widths[mesh][0] else None
            users.setdefault(channel["sampler"], {}).setdefault(growth, []).append(channel)
        for number, by_growth in users.items():
            sampler, growths = animation["samplers"][number], list(filter(None, by_growth))
            if not growths:
                continue
            index = sampler["output"]
            stored, like = read_stored(document, index), root["accessors"][index]
            if None not in by_growth:
                additions.release(index)
            for place, (before, after) in enumerate(growths):
                frames = _frames(document, index, stored, before)
                check_limit(document.path, len(frames) * after, MAX_NUMBERS, "weights in one animation, with the new")
                output = additions.scalars(np.pad(frames, ((0, 0), (0, after - before))), like)
                if place == 0 and None not in by_growth:
                    sampler["output"] = output
                    continue
                # Meshes that shared a sampler now differ in their morph counts, so each count needs its own.
                for channel in by_growth[before, after]:
                    channel["sampler"] = len(animation["samplers"])
                animation["samplers"].append(sampler | {"output": output})


def read_clips(instances: Sequence[Instance]) -> Iterator[WeightsClip]:
    """Yield each animation of these meshes' morph weights."""
    for number, animation in enumerate(array(instances[0].document.json, "animations")):
        if curves := _curves(animation, instances):
            yield WeightsClip.of_curves(str(animation.get("name") or f"Anim_{number}"), curves)


def _curves(animation: Json, instances: Sequence[Instance]) -> dict[str, tuple[Floats, Floats]]:
    document, curves = instances[0].document, dict[str, tuple[Floats, Floats]]()
    names = {instance.mesh_index: instance.key_names for instance in instances if instance.key_names}
    for channel in animation["channels"]:
        if (mesh := _animated_mesh(document.json, channel["target"])) in names:
            times, frames = _linear_keyframes(document, animation["samplers"][channel["sampler"]], len(names[mesh]))
            curves = {name: (times, row) for name, row in zip(names[mesh], frames.T, strict=True)} | curves
    return curves


def followed_clips(part: Instance, head: Instance, names: Collection[str]) -> Iterator[tuple[Json, WeightsClip]]:
    """Yield each animation that plays these keys on the head, with what the part is to play in it from now on."""
    for animation in array(head.document.json, "animations") if set(names) & set(head.key_names) else ():
        if gained := {name: curve for name, curve in _curves(animation, [head]).items() if name in names}:
            yield animation, WeightsClip.of_curves("", _curves(animation, [part]) | gained)


def _linear_keyframes(document: Document, sampler: Json, width: int) -> tuple[Floats, Floats]:
    """Return (k,) times and (k, width) weights that follow the sampler when they are interpolated linearly."""
    times = read_floats(document, sampler["input"], 1).ravel()
    frames = _frames(document, sampler["output"], read_floats(document, sampler["output"], 1), width)
    kind = sampler.get("interpolation")
    if len(frames) != len(times) * (3 if kind == "CUBICSPLINE" else 1) or (np.diff(times) <= 0).any():
        raise document.error(f"the times in accessors[{sampler['input']}] do not rise, or do not match their values")
    if kind == "STEP":
        return np.c_[np.nextafter(times, np.float32(-np.inf)), times].ravel()[1:], frames.repeat(2, axis=0)[:-1]
    if kind != "CUBICSPLINE":
        return times, frames
    # Each span of a cubic spline is sampled at eight points.
    t, spans = np.arange(8)[:, None, None] / 8, np.diff(times)[:, None]
    in_tangents, values, out_tangents = frames[0::3], frames[1::3], frames[2::3]
    between = values[:-1] + t * t * (3 - 2 * t) * np.diff(values, axis=0)
    between += spans * t * (1 - t) * ((1 - t) * out_tangents[:-1] - t * in_tangents[1:])
    moments = (times[:-1, None] + spans * t.ravel()).ravel()
    return np.r_[moments, times[-1]], np.vstack([between.transpose(1, 0, 2).reshape(-1, width), values[-1]])


def clip_name(instances: Sequence[Instance], clip: WeightsClip) -> str:
    """Return the name under which the file has this clip, or else a free one. Call it before morphs are added."""
    return clip.name_in_file(animation_names(instances[0].document), read_clips(instances))


def animation_names(document: Document) -> set[str]:
    return {str(animation.get("name")) for animation in array(document.json, "animations")}


def add_weights_clip(instances: Sequence[Instance], clip: WeightsClip) -> None:
    """Add one animation that plays each key on every mesh that has it, unless no mesh has any."""
    root, animation = instances[0].document.json, {"name": clip.name, "channels": [], "samplers": []}
    play_in(animation, instances, clip)
    for bone, turns in clip.turns.items():
        _turn_in(animation, instances[0], bone, clip.times, turns)
    if animation["channels"]:
        root["animations"] = [*array(root, "animations"), animation]


def _turn_in(animation: Json, head: Instance, bone: str, times: Floats, turns: Floats) -> None:
    """Make the animation turn a bone of the head's character by (k, 3, 3) rotations in the world at rest."""
    document, nodes, humanoid = head.document, head.nodes, humanoid_names(head.document.json)
    named = [node for node in range(len(nodes.entries)) if bone in (humanoid.get(node), nodes.name(node))]
    node = max(named, key=lambda node: (node in head.joints, node in nodes.joints), default=None)
    if node is None or field(nodes.entries[node], "matrix"):
        raise document.error(f'it has no bone "{bone}" that an animation can turn')
    above = Z_UP if (parent := nodes.parents[node]) is None else nodes.world[parent]
    local = np.linalg.solve(above[:3, :3], turns @ nodes.world[node, :3, :3])
    local *= np.sign(field(nodes.entries[node], "scale", default=1)) / np.linalg.norm(local, axis=1, keepdims=True)
    additions, quaternions = Additions(document), Rotation.from_matrix(local).as_quat()
    # A quaternion and its negative are the same rotation, but some players go the long way round between them.
    quaternions[1:] *= np.cumprod(np.where((quaternions[1:] * quaternions[:-1]).sum(axis=1) < 0, -1, 1))[:, None]
    output = additions.scalars(quaternions.astype("<f4"), {})
    document.json["accessors"][output] |= {"type": "VEC4", "count": len(times)}
    animation["channels"].append({"sampler": len(animation["samplers"]), "target": {"node": node, "path": "rotation"}})
    animation["samplers"].append({"input": additions.scalars(np.asarray(times, "<f4")), "output": output})


def play_in(animation: Json, instances: Sequence[Instance], clip: WeightsClip) -> None:
    """Make the clip the animation's weights on these meshes. Morphs that it lacks keep their default weights."""
    document, times, values = instances[0].document, clip.times, clip.values
    additions, time_accessor = Additions(document), None
    for instance in instances:
        names = target_names(document.json, instance.mesh)
        if values.keys().isdisjoint(names):
            continue
        frames = np.zeros((len(times), len(names)), "<f4")
        frames[:, : len(instance.key_values)] = instance.key_values
        for column, key in enumerate(names):
            frames[:, column] = values.get(key, frames[:, column])
        if time_accessor is None:
            time_accessor = additions.scalars(np.asarray(times, "<f4"))
        target = {"node": instance.node, "path": "weights"}
        others = [channel for channel in animation["channels"] if channel["target"] != target]
        animation["channels"] = [*others, {"sampler": len(animation["samplers"]), "target": target}]
        animation["samplers"].append({"input": time_accessor, "output": additions.scalars(frames, {})})

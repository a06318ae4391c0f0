"""Adds an animation of blend shapes to an FBX tree, as a take of its own."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from ...pipeline.performances.clips import WeightsClip
from ...solver.model.arrays import Floats
from .objects import Objects, name_of
from .shapes import FbxMesh
from .tree import Long, Node, Tree

_OLD_TICKS_PER_SECOND, _NEW_TICKS_PER_SECOND = 46_186_158_000, 141_120_000
_OLD_TIME_CODE = 127  # This `TCDefinition` asks for the old tick rate.
_TIME_CODE_HEADER_VERSION = 1004  # `TCDefinition` is ignored in older headers.
_NEW_TICKS_VERSION = 8000  # From this FBX version on, the new tick rate is the default.
_LINEAR = 0x104
# A keyframe has two slopes, and two tangent weights of 1/3 each, which FBX packs into the bits of one float.
_PLAIN_TANGENTS = np.array([0, 0, 0x0D050D05, 0], "<u4").view("<f4")


def _ticks_per_second(tree: Tree) -> int:
    for header in tree.root.all(b"FBXHeaderExtension"):
        versions = [node.value(0) for node in header.all(b"FBXHeaderVersion") if isinstance(node.value(0), int)]
        codes = [node.value(0) for flags in header.all(b"OtherFlags") for node in flags.all(b"TCDefinition")]
        if codes and max(versions, default=0) >= _TIME_CODE_HEADER_VERSION:
            return _OLD_TICKS_PER_SECOND if codes[0] == _OLD_TIME_CODE else _NEW_TICKS_PER_SECOND
    return _NEW_TICKS_PER_SECOND if tree.version >= _NEW_TICKS_VERSION else _OLD_TICKS_PER_SECOND


def _read_clips(objects: Objects, keys: Mapping[Node, str]) -> Iterator[WeightsClip]:
    """Yield each take that animates these channels, which `keys` maps to their names. Curves are read as linear."""
    tree = objects.tree
    key_of = {node: key for channel, key in keys.items() for node in objects.inputs(channel, b"AnimationCurveNode")}
    for stack in objects.all(b"AnimationStack"):
        layers = objects.inputs(stack, b"AnimationLayer")
        nodes = (node for layer in layers for node in objects.inputs(layer, b"AnimationCurveNode") if node in key_of)
        curves = {}
        for node in nodes:
            for curve in objects.inputs(node, b"AnimationCurve"):
                ticks, percents = tree.array(curve, b"KeyTime"), tree.array(curve, b"KeyValueFloat")
                if len(ticks) == len(percents) > 0:
                    curves[key_of[node]] = ticks / _ticks_per_second(tree), percents / 100
        if curves:
            yield WeightsClip.of_curves(name_of(stack), curves)


def add_weights_clip(objects: Objects, meshes: Sequence[FbxMesh], clip: WeightsClip) -> None:
    """Add a take that plays the clip on each mesh that has its keys, unless the file has that very take already."""
    keys = {channel: key for mesh in meshes for key in clip.values if (channel := mesh.channel(key))}
    clip = replace(clip, values={key: clip.values[key] for key in keys.values()})
    taken = {name_of(stack) for stack in objects.all(b"AnimationStack")}
    if not keys or (name := clip.name_in_file(taken, _read_clips(objects, keys))) in taken:
        return
    ticks = np.round(np.asarray(clip.times, float) * _ticks_per_second(objects.tree)).astype("<i8")
    span = Long(ticks[0]), Long(ticks[-1])
    stack = objects.add(b"AnimationStack", name, b"AnimStack")
    settings = stack.add(b"Properties70")
    for label, moment in zip((b"LocalStart", b"LocalStop", b"ReferenceStart", b"ReferenceStop"), span * 2, strict=True):
        settings.add(b"P", label, b"KTime", b"Time", b"", moment)
    layer = objects.add(b"AnimationLayer", name, b"AnimLayer", owner=stack)
    layer.is_closed = True  # The FBX SDK expects a null record after a layer, even an empty one.
    for channel, key in keys.items():
        _add_curve(objects, layer, channel, ticks, 100 * np.asarray(clip.values[key], "<f4"))
    for takes in objects.tree.root.all(b"Takes"):
        take = takes.add(b"Take", name.encode(errors="replace"))
        take.add(b"FileName", name.encode(errors="replace") + b".tak")
        take.add(b"LocalTime", *span)
        take.add(b"ReferenceTime", *span)


def follow_takes(objects: Objects, followers: Mapping[Node, Node]) -> None:
    """Make new channels play in the file's takes as others do. `followers` maps each to the channel that it follows."""
    layers = objects.all(b"AnimationLayer") if followers else []
    layer_of = {node: layer for layer in layers for node in objects.inputs(layer, b"AnimationCurveNode")}
    for channel, leader in followers.items():
        for node in (node for node in objects.inputs(leader, b"AnimationCurveNode") if node in layer_of):
            copy = objects.add(b"AnimationCurveNode", name_of(node), b"AnimCurveNode", owner=layer_of[node])
            copy.children, copy.is_closed = list(node.children), node.is_closed
            objects.connect(copy, channel, b"DeformPercent")
            for curve in objects.inputs(node, b"AnimationCurve"):
                own = objects.add(b"AnimationCurve", name_of(curve), b"AnimCurve")
                own.children, own.is_closed = list(curve.children), curve.is_closed
                objects.connect(own, copy, b"d|DeformPercent")


def _add_curve(objects: Objects, layer: Node, channel: Node, ticks: Floats, percents: Floats) -> None:
    node = objects.add(b"AnimationCurveNode", "DeformPercent", b"AnimCurveNode", owner=layer)
    node.add(b"Properties70").add(b"P", b"d|DeformPercent", b"Number", b"", b"A", float(percents[0]))
    objects.connect(node, channel, b"DeformPercent")
    curve = objects.add(b"AnimationCurve", "", b"AnimCurve")
    objects.connect(curve, node, b"d|DeformPercent")
    curve.add(b"Default", float(percents[0]))
    curve.add(b"KeyVer", 4008)
    curve.add(b"KeyTime", ticks)
    curve.add(b"KeyValueFloat", percents)
    curve.add(b"KeyAttrFlags", np.array([_LINEAR], "<i4"))
    curve.add(b"KeyAttrDataFloat", _PLAIN_TANGENTS)
    curve.add(b"KeyAttrRefCount", np.array([len(ticks)], "<i4"))

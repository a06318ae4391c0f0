"""Adds an animation of blend shapes to an FBX tree, as a take of its own."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...pipeline.clips import WeightsClip
from ...solver.model.arrays import Floats
from .objects import Objects
from .shapes import Mesh
from .tree import Long, Node

_TICKS_PER_SECOND = 46_186_158_000
_LINEAR = 0x104
# A key's slopes, and its two tangent weights of a third, which FBX packs into the bits of one float.
_PLAIN_TANGENTS = np.array([0, 0, 0x0D050D05, 0], "<u4").view("<f4")


def add_weights_clip(objects: Objects, meshes: Sequence[Mesh], clip: WeightsClip) -> bool:
    """Returns whether any mesh has one of its keys."""
    name, times, values = clip.name, clip.times, clip.values
    curves = {channel: values[key] for mesh in meshes for key in values if (channel := mesh.channel(key))}
    if not curves:
        return False
    ticks = np.round(np.asarray(times, float) * _TICKS_PER_SECOND).astype("<i8")
    span = Long(ticks[0]), Long(ticks[-1])
    stack = objects.add(b"AnimationStack", name, b"AnimStack")
    settings = stack.add(b"Properties70")
    for label, moment in zip((b"LocalStart", b"LocalStop", b"ReferenceStart", b"ReferenceStop"), span * 2, strict=True):
        settings.add(b"P", label, b"KTime", b"Time", b"", moment)
    layer = objects.add(b"AnimationLayer", name, b"AnimLayer", owner=stack)
    layer.is_closed = True  # the FBX SDK expects that of a layer, even an empty one
    for channel, curve in curves.items():
        _add_curve(objects, layer, channel, ticks, 100 * np.asarray(curve, "<f4"))
    for takes in objects.tree.root.all(b"Takes"):
        take = takes.add(b"Take", name.encode(errors="replace"))
        take.add(b"FileName", name.encode(errors="replace") + b".tak")
        take.add(b"LocalTime", *span)
        take.add(b"ReferenceTime", *span)
    return True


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

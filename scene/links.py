"""Drivers by which a head's sliders move the same keys of its parts, and its corrective keys."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack

import bpy

from .animation import (
    driver_of,
    ensure_animation,
    key_animation,
    key_driver,
    key_path,
)
from .meshes import key_blocks, keys_of, set_sliders

_LINK_VARIABLE = "head_key"  # A driver whose only variable has this name is a link of ours.
_WIDEST_SLIDERS = (-10.0, 10.0)


def is_link(curve: bpy.types.FCurve) -> bool:
    return [variable.name for variable in driver_of(curve).variables] == [_LINK_VARIABLE]


def link_to_head(part: bpy.types.Object, head: bpy.types.Object, names: Iterable[str], undo: ExitStack) -> None:
    """Make the head's sliders drive these keys of a part. Such drivers need no Python to run."""
    for name in names:
        if not key_driver(part, name):
            _drive(part, name, head, {_LINK_VARIABLE: name}, undo).type = "AVERAGE"
    # A key's own range clamps its driver, so the part's is opened to whatever range the artist gives the head's.
    for name, block in key_blocks(part).items():
        if linked_head(part, name) == head:
            undo.callback(set_sliders, block, (block.slider_min, block.slider_max), block.value)
            set_sliders(block, _WIDEST_SLIDERS, block.value)


def drive_by_product(head: bpy.types.Object, name: str, sliders: Sequence[str], undo: ExitStack) -> None:
    """Make a key's value the product of two others'. So simple an expression needs no Python to run."""
    if not key_driver(head, name):
        driver = _drive(head, name, head, dict(zip("ab", sliders, strict=True)), undo)
        driver.type, driver.expression = "SCRIPTED", "a * b"


def _drive(
    obj: bpy.types.Object, name: str, head: bpy.types.Object, reads: Mapping[str, str], undo: ExitStack
) -> bpy.types.Driver:
    """Add a driver to a key. `reads` maps the name of each variable to the head's key that it reads."""
    drivers = ensure_animation(keys_of(obj), undo).drivers
    curve = drivers.new(key_path(name))
    undo.callback(drivers.remove, curve)
    curve.keyframe_points.clear()
    for variable_name, slider in reads.items():
        variable = driver_of(curve).variables.new()
        variable.name = variable_name
        reader = variable.targets[0]
        if obj == head:  # A path through its own object would be a dependency cycle.
            reader.id_type, reader.id, reader.data_path = "KEY", keys_of(head), key_path(slider)
        else:  # The path goes through the object, so that the link follows when the character is duplicated.
            reader.id, reader.data_path = head, "data.shape_keys." + key_path(slider)
    return driver_of(curve)


def linked_head(part: bpy.types.Object, name: str) -> bpy.types.Object | None:
    """Return the head whose slider drives this key through `link_to_head`, if any."""
    curve = key_driver(part, name)
    if curve is None or not is_link(curve):
        return None
    head = driver_of(curve).variables[0].targets[0].id
    return head if isinstance(head, bpy.types.Object) and head.type == "MESH" else None


def unlink_from_head(part: bpy.types.Object, name: str) -> None:
    """Remove the driver that `link_to_head` made, and no other."""
    curve, animation = key_driver(part, name), key_animation(part)
    if curve and animation and is_link(curve):
        head, block = linked_head(part, name), key_blocks(part)[name]
        if head and (model := key_blocks(head).get(name)):
            set_sliders(block, (model.slider_min, model.slider_max), block.value)
        animation.drivers.remove(curve)

"""Writes sampled curves into a new action, on every Blender. Actions have slots from Blender 4.4."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import bpy
import numpy as np

from ...pipeline.performances.thinning import TOLERANCE, thinned
from ...solver.model.arrays import Floats

# These are Blender's numbers for a keyframe's interpolation and for the type of its handles.
_LINEAR, _BEZIER, _ALIGNED = 1, 2, 3


@dataclass(frozen=True, eq=False)
class Channel:
    """A property's (k,) `values`, one for each frame, and the `group` that its F-curve goes into.

    The curve is thinned to within `tolerance`, but not at the `exact` frames, which count from 0. With a tolerance
    of 0 it has a linear keyframe wherever its value changes.
    """

    path: str
    index: int
    group: str
    values: Floats
    tolerance: float = TOLERANCE
    exact: Sequence[int] = ()

    @property
    def address(self) -> tuple[str, int]:
        return self.path, self.index

    @cached_property
    def keyframes(self) -> Floats:
        """The (n, 3) keyframes: each one's frame from the first, its value, and its slope."""
        if self.tolerance:
            return thinned(self.values, self.tolerance, self.exact)
        changes = np.diff(self.values) != 0
        kept = np.flatnonzero(np.r_[True, changes] | np.r_[changes, True])
        return np.column_stack([kept, self.values[kept], np.zeros(len(kept))])


def new_action(
    name: str, id_type: str, channels: Iterable[Channel], first_frame: int, undo: ExitStack
) -> tuple[bpy.types.Action, Any]:
    """Return a new action for an `OBJECT` or a `KEY`, and its slot, which is None before Blender 4.4."""
    action: Any = bpy.data.actions.new(name)
    undo.callback(bpy.data.actions.remove, action)
    if bpy.app.version < (4, 4):
        action.id_root, slot, holder = id_type, None, action
    else:
        slot = action.slots.new(id_type, name)
        holder = action.layers.new("Layer").strips.new(type="KEYFRAME").channelbag(slot, ensure=True)
    for channel in channels:
        curve = holder.fcurves.new(channel.path, index=channel.index)
        if channel.group:
            curve.group = holder.groups.get(channel.group) or holder.groups.new(channel.group)
        _fill(curve, channel, first_frame)
    return action, slot


def _fill(curve: bpy.types.FCurve, channel: Channel, first_frame: int) -> None:
    frames, values, slopes = channel.keyframes.T
    places, tangents = np.column_stack([frames + first_frame, values]), np.column_stack([np.ones(len(slopes)), slopes])
    thirds = np.diff(frames, prepend=frames[0] - 1, append=frames[-1] + 1)[:, None] / 3
    points: Any = curve.keyframe_points
    points.add(len(frames))
    for field, value in (
        ("interpolation", _BEZIER if channel.tolerance else _LINEAR),
        ("handle_left_type", _ALIGNED),
        ("handle_right_type", _ALIGNED),
    ):
        points.foreach_set(field, np.full(len(frames), value, np.int32))
    for field, positions in (
        ("co", places),
        ("handle_left", places - thirds[:-1] * tangents),
        ("handle_right", places + thirds[1:] * tangents),
    ):
        points.foreach_set(field, positions.astype(np.float32).ravel())

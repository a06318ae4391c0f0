"""The emotions and visemes as pose assets. All faces in a file share them, since controls have no size of their own."""

from __future__ import annotations

from contextlib import ExitStack
from typing import Any

import bpy
import numpy as np

from ....pipeline.performances.controls.poses import THUMBNAIL, poses, thumbnails
from ..actions import Channel, new_action
from .drivers import MARKER, channel_path


def pose_assets() -> list[Any]:
    actions: Any = bpy.data.actions
    return [action for action in actions if MARKER in action and not action.library]


def add_pose_assets(undo: ExitStack) -> None:
    present = {action[MARKER] for action in pose_assets()}
    for pose in (pose for pose in poses() if pose.name not in present):
        values = pose.channels.items()
        channels = [Channel(channel_path(one), one.axis, one.bone, np.array([value])) for one, value in values]
        action: Any = new_action(pose.name, "OBJECT", channels, 1, undo)[0]
        action[MARKER] = pose.name
        action.asset_mark()
        preview = action.preview_ensure()
        preview.image_size = THUMBNAIL, THUMBNAIL
        preview.image_pixels_float.foreach_set(thumbnails()[pose.name].ravel())
        action.asset_data.tags.new(pose.kind)
        action.asset_data.description = "A pose for the face controls of Expression Transfer"

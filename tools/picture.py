"""A sheet of posed heads, rendered by Workbench. Only for use inside Blender."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from scipy.spatial.transform import Rotation

from expression_transfer.scene.meshes import active_scene

from .heads import Head
from .heads.objects import add_object

CELL_WIDTH, CELL_HEIGHT = 0.95, 1.05
LABEL_HEIGHT = 0.11


def posed(head: Head, weights: dict[str, float], yaw: float = 0) -> Head:
    """The head in a mix of its keys, as high as 1, about the origin, and turned by `yaw` degrees."""
    turn = Rotation.from_euler("z", yaw, degrees=True)
    points = turn.apply(sum((weight * head.keys[name] for name, weight in weights.items()), head.vertices))
    rest = turn.apply(head.vertices)
    return replace(
        head, vertices=(points - (rest.min(axis=0) + rest.max(axis=0)) / 2) / np.ptp(rest[:, 2]), keys={}, bones={}
    )


def _add_label(label: str, x: float, z: float, turn: float = 0) -> None:
    text: Any = bpy.data.curves.new("Label", "FONT")  # a TextCurve, unknown to the stubs
    text.body, text.size, text.align_x = label, 0.08, "CENTER"
    sign = bpy.data.objects.new("Label", text)
    sign.location, sign.rotation_euler = (x, -2, z), (np.pi / 2, turn, 0)
    active_scene().collection.objects.link(sign)


def render(rows: Mapping[str, list[Head]], labels: list[str], path: Path, pixels_per_head: int = 300) -> None:
    """Draw heads that came from `posed`, in named rows and labelled columns. Replaces the open file."""
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    scene: Any = bpy.context.scene  # the stubs make every pointer optional
    for row, (name, heads) in enumerate(rows.items()):
        _add_label(name, -CELL_WIDTH / 2 - 0.02, -row * CELL_HEIGHT, -np.pi / 2)
        for column, head in enumerate(heads):
            add_object(head, "Head", marked=False).location = (column * CELL_WIDTH, 0, -row * CELL_HEIGHT)
    for column, label in enumerate(labels):
        _add_label(label, column * CELL_WIDTH, CELL_HEIGHT / 2 + 0.02)

    width, height = len(labels) * CELL_WIDTH + LABEL_HEIGHT, len(rows) * CELL_HEIGHT + LABEL_HEIGHT
    lens = bpy.data.cameras.new("Camera")
    lens.type, lens.ortho_scale = "ORTHO", max(width, height)
    scene.camera = bpy.data.objects.new("Camera", lens)
    scene.collection.objects.link(scene.camera)
    scene.camera.location = ((width - CELL_WIDTH) / 2 - LABEL_HEIGHT, -5, (CELL_HEIGHT - height) / 2 + LABEL_HEIGHT)
    scene.camera.rotation_euler = (np.pi / 2, 0, 0)

    scene.world = bpy.data.worlds.new("World")
    scene.world.color = (0.03, 0.033, 0.04)
    scene.render.engine = "BLENDER_WORKBENCH"
    scene.display.render_aa = "5"
    scene.display.shading.show_specular_highlight = False
    scene.view_settings.view_transform, scene.view_settings.exposure = "Standard", 0.8
    scene.render.dither_intensity = 0
    scene.render.resolution_x, scene.render.resolution_y = (round(side * pixels_per_head) for side in (width, height))
    scene.render.filepath = str(path)
    # Workbench shows either vertex colours or textures, so each row is taken from the picture that suits it.
    passes = []
    for colours in ("VERTEX", "TEXTURE"):
        scene.display.shading.color_type = colours
        bpy.ops.render.render(write_still=True)
        image: Any = bpy.data.images.load(str(path))
        passes.append(np.reshape(image.pixels[:], (image.size[1], -1)))
    for row, heads in enumerate(reversed(list(rows.values()))):
        lines = slice(*(round(edge * CELL_HEIGHT * pixels_per_head) for edge in (row, row + 1)))
        passes[0][lines] = passes[heads[0].texturing is not None][lines]
    image.pixels = passes[0].ravel()
    image.save()


def frame_viewports(centre: tuple[float, float, float], distance: float) -> None:
    """Make the open file show `centre` from the front, in the heads' own colours."""
    for screen in bpy.data.screens:
        for area in screen.areas:
            if area.type == "VIEW_3D":
                space: Any = area.spaces.active  # the stubs do not know that it is a 3D view
                space.shading.color_type = "VERTEX"
                space.region_3d.view_location, space.region_3d.view_distance = centre, distance
                space.region_3d.view_rotation = (0.5**0.5, 0.5**0.5, 0, 0)

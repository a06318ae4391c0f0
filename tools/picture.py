"""A sheet of posed heads, rendered by Workbench. Only for use inside Blender."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from expression_transfer.scene.meshes import active_scene, key_blocks, rest_positions

CELL_WIDTH, CELL_HEIGHT = 1.05, 1.05
LABEL_HEIGHT = 0.11
WIDEST = 0.88  # A head is at most 1 high and this wide.
YAW = -12  # In degrees.


def _posed(objects: Sequence[bpy.types.Object], weights: Mapping[str, float], yaw: float) -> list[bpy.types.Mesh]:
    """Copies of a character's meshes in a mix of its keys, fitted to a cell at the origin, and turned by `yaw`."""
    rest = np.concatenate([rest_positions(obj) for obj in objects])
    middle, height = (rest.min(axis=0) + rest.max(axis=0)) / 2, max(np.ptp(rest[:, 2]), np.ptp(rest[:, 0]) / WIDEST)
    for obj in objects:
        for name, block in key_blocks(obj).items():
            block.value = weights.get(name, 0)
    graph = bpy.context.evaluated_depsgraph_get()
    meshes = [bpy.data.meshes.new_from_object(obj.evaluated_get(graph)) for obj in objects]
    for mesh in meshes:
        mesh.transform(
            Matrix.Rotation(np.radians(yaw), 4, "Z") @ Matrix.Scale(1 / height, 4) @ Matrix.Translation(-middle)
        )
    return meshes


def _add_label(label: str, x: float, z: float, turn: float = 0) -> None:
    text: Any = bpy.data.curves.new("Label", "FONT")  # a TextCurve, unknown to the stubs
    text.body, text.size, text.align_x = label, 0.08, "CENTER"
    sign = bpy.data.objects.new("Label", text)
    sign.location, sign.rotation_euler = (x, -2, z), (np.pi / 2, turn, 0)
    active_scene().collection.objects.link(sign)


def render(
    rows: Mapping[str, Sequence[bpy.types.Object]],
    poses: Mapping[str, Mapping[str, float]],
    path: Path,
    pixels_per_head: int = 300,
) -> None:
    """Draw each named character's objects in a row of the named poses. It hides all else, and spoils the scene."""
    for obj in bpy.data.objects:
        obj.hide_render = True
    scene: Any = bpy.context.scene  # the stubs make every pointer optional
    for row, (name, objects) in enumerate(rows.items()):
        _add_label(name, -CELL_WIDTH / 2 - 0.02, -row * CELL_HEIGHT, -np.pi / 2)
        for column, weights in enumerate(poses.values()):
            for mesh in _posed(objects, weights, YAW):
                scene.collection.objects.link(copy := bpy.data.objects.new("Posed", mesh))
                copy.location = (column * CELL_WIDTH, 0, -row * CELL_HEIGHT)
    for column, label in enumerate(poses):
        _add_label(label, column * CELL_WIDTH, CELL_HEIGHT / 2 + 0.02)

    width, height = len(poses) * CELL_WIDTH + LABEL_HEIGHT, len(rows) * CELL_HEIGHT + LABEL_HEIGHT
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
    for row, objects in enumerate(reversed(list(rows.values()))):
        lines = slice(*(round(edge * CELL_HEIGHT * pixels_per_head) for edge in (row, row + 1)))
        passes[0][lines] = passes[bool(objects[0].material_slots)][lines]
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

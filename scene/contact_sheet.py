"""One picture of every expression, each in a labelled tile."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from math import ceil, sqrt
from pathlib import Path
from typing import cast

import bpy
import numpy as np

from ..formats.atomic import atomic_file
from ..pipeline.marking import tracing_marks, with_all_marks
from ..pipeline.report import listed
from ..solver.geometry.raster import rasterize
from ..solver.model.arrays import Floats
from ..solver.model.errors import TransferError
from .faces import key_names, read_face, read_motion
from .inputs import face_objects
from .job import Job
from .portrait import Portrait

TILE, LABEL = 240, 30
LARGEST_SIDE = 8000
OVERSAMPLING = 2
LABEL_GROUND, LABEL_INK = 0.08, 0.95


def save_contact_sheet(
    head: bpy.types.Object, parts: Sequence[bpy.types.Object], path: Path | str, keys: Sequence[str] | None = None
) -> None:
    """Save a PNG of the face at rest and under each key, as the keys are now. The scene is only read."""
    objects = face_objects(Job(head, target_parts=parts))[1]
    present = key_names(objects)
    names = present if keys is None else keys
    if not names:
        raise TransferError(f'"{head.name}" has no shape keys to show. Transfer expressions first')
    if missing := [name for name in names if name not in present]:
        raise TransferError(f'"{head.name}" has no key named {listed(missing)}')
    scene = with_all_marks(read_face(head, objects[1:]), "target").loaded
    count = len(names) + 1
    columns = min(count, ceil(sqrt(1.5 * count)))
    rows, side = ceil(count / columns), min(TILE, LARGEST_SIDE // columns)
    with tracing_marks(target=scene):
        portrait = Portrait(scene.face, side * OVERSAMPLING)
    sheet = np.full((rows, side + LABEL, columns, side, 4), (LABEL_GROUND,) * 3 + (1,), np.float32)
    for index, name in enumerate(["(at rest)", *names]):
        picture = portrait.posed(read_motion(scene, name)) if index else portrait.at_rest
        tile = sheet[rows - 1 - index // columns, :, index % columns, :, :3]
        tile[LABEL:, 1:-1] = _shrunk(picture)[:, 1:-1]
        tile[:LABEL] = _shrunk(_label(name, side * OVERSAMPLING, LABEL * OVERSAMPLING))
    _save_png(sheet.reshape(-1, columns * side, 4), Path(path).absolute())


def _shrunk(picture: Floats) -> Floats:
    steps = range(OVERSAMPLING)
    return np.asarray(np.mean([picture[y::OVERSAMPLING, x::OVERSAMPLING] for y in steps for x in steps], axis=0))


def _label(text: str, width: int, height: int) -> Floats:
    """Drawn from a text object, which has Blender's fonts for every script."""
    with ExitStack() as cleanup:
        curve = cast("bpy.types.TextCurve", bpy.data.curves.new("Label", "FONT"))
        cleanup.callback(bpy.data.curves.remove, curve)
        obj = bpy.data.objects.new("Label", curve)
        cleanup.callback(bpy.data.objects.remove, obj)
        curve.body, curve.align_x, curve.resolution_u = " ".join(text.split()), "CENTER", 3
        mesh = obj.to_mesh()
        points = np.array([vertex.co for vertex in mesh.vertices] if mesh else []).reshape(-1, 3)
        triangles = np.array([face.vertices for face in mesh.loop_triangles] if mesh else [], np.intp).reshape(-1, 3)
    scale = min(0.72 * height, 0.47 * width / np.abs(points[:, 0]).max(initial=1))
    points = points * scale + (width / 2, 0.3 * height, 0)
    ink = rasterize(points, triangles, np.zeros(2, int), np.array([width, height]) - 1)
    picture = np.full((height, width, 1), LABEL_GROUND, np.float32)
    picture[ink.rows, ink.columns] = LABEL_INK
    return picture


def _save_png(pixels: Floats, path: Path) -> None:
    image = bpy.data.images.new("Contact Sheet", pixels.shape[1], pixels.shape[0])
    try:
        image.pixels.foreach_set(pixels.ravel())  # type: ignore[attr-defined]  # the stubs take it for a float
        image.file_format = "PNG"
        with atomic_file(path) as scratch:
            image.save(filepath=str(scratch))
    except (OSError, RuntimeError) as error:
        raise TransferError(f"Cannot write {path}: {error}") from error
    finally:
        bpy.data.images.remove(image)

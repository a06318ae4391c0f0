"""The contact sheet of a face in the open scene."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import bpy
import numpy as np

from ..formats.pictures import save_png
from ..pipeline.review.contact_sheet import contact_sheet
from ..pipeline.stores.reading import read_face
from ..solver.geometry.raster import rasterize
from ..solver.model.arrays import Floats
from ..solver.review.mixes import MIXES, Mix
from .job import Job
from .meshes import text_mesh


def save_contact_sheet(
    head: bpy.types.Object,
    parts: Sequence[bpy.types.Object],
    path: Path | str,
    keys: Sequence[str] | None = None,
    mixes: Sequence[Mix] = MIXES,
) -> None:
    """Save a PNG of the face at rest, under each key and in its worst mixes. The scene is only read."""
    sheet = contact_sheet(read_face(Job(head, target_parts=parts).meshes()[1]), lettering, keys, mixes)
    save_png(sheet, Path(path).absolute())


def lettering(text: str, width: int, height: int) -> Floats:
    """Draw a (height, width) label with a text object, since Blender's fonts cover every script."""
    points, triangles = text_mesh(text, align_x="CENTER", resolution_u=3)
    scale = min(0.72 * height, 0.47 * width / np.abs(points[:, 0]).max(initial=1))
    points = points * scale + (width / 2, 0.3 * height, 0)
    ink = rasterize(points, triangles, np.zeros(2, int), np.array([width, height]) - 1)
    picture = np.zeros((height, width), np.float32)
    picture[ink.rows, ink.columns] = 1
    return picture

"""What a viewer sees of a face that was opened."""

from dataclasses import replace

import numpy as np

from expression_transfer.pipeline.built_in import built_in_face
from expression_transfer.solver import transfer
from expression_transfer.solver.surgery.paint import Paint
from expression_transfer.solver.surgery.picture import SurfacePicture
from tools.heads.sealing import SKIN

SKIN_SRGB = np.array(SKIN) ** (1 / 2.2)
KEYS = ("eyeBlinkLeft", "eyeLookOutLeft", "jawOpen")


def with_keys(face, keys=KEYS):
    source = built_in_face().face
    result = transfer(replace(source, keys={name: source.keys[name] for name in keys}), replace(face, keys={}))
    return {name: motion.dense(len(face.vertices)) for name, motion in result.keys.items()}


def front_view(face, outline, offsets=0, reach=0.6):
    """Of an upright face, `reach` widths of the outline round it: the colours, and the triangle at each pixel."""
    points = (face.vertices + offsets - outline.mean(axis=0))[:, [0, 2, 1]] * (1, 1, -1) / np.ptp(outline[:, 0])
    picture = SurfacePicture(points, face.triangles, reach, 100)
    return picture.colours(Paint(face.evidence, np.arange(len(face.triangles)))), picture.triangle


def share_showing(face, triangles, mark):
    return np.isin(face.triangles[triangles[triangles >= 0], 0], face.marks[mark]).sum() / triangles.size


def is_like(colours, colour, tolerance=0.1):
    return np.abs(colours - colour).max(axis=-1) < tolerance

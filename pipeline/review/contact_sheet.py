"""One picture of every expression and of the worst mixes, each in a labelled tile."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from math import ceil, sqrt

import numpy as np

from ...solver.model.arrays import Floats, Ints
from ...solver.model.errors import TransferError
from ...solver.model.stepping import finished
from ...solver.model.threads import in_parallel
from ...solver.review.mixes import MIXES, Mix
from ...solver.review.quality import Reviewer
from ...solver.review.rig import Rig
from ..marking import tracing_marks, with_all_marks
from ..names.spellings import by_arkit_name
from ..report import listed
from ..stores.faces import LoadedFace
from .portrait import Portrait

TILE, LABEL, LARGEST_SIDE = 240, 30, 8000  # These are in pixels.
OVERSAMPLING = 2
WORST_MIXES = 6  # More are shown if more need a look.
GROUND, ALERT, INK = (0.08, 0.08, 0.08), (0.6, 0.1, 0.08), 0.95

# Draws a text as a (height, width) picture of coverage from 0 to 1, bottom row first.
Lettering = Callable[[str, int, int], Floats]


def contact_sheet(
    target: LoadedFace, lettering: Lettering, keys: Sequence[str] | None = None, mixes: Sequence[Mix] = MIXES
) -> Ints:
    """Return (height, width, 3) bytes, bottom row first. Faults get a red label. With `keys`, no mixes are shown."""
    present = target.key_names()
    names = present if keys is None else keys
    if not names:
        raise TransferError(f'"{target.name}" has no shape keys to show. Transfer expressions first')
    if missing := [name for name in names if name not in present]:
        raise TransferError(f'"{target.name}" has no key named {listed(missing)}')
    marked = with_all_marks(target, "target")
    with tracing_marks(target=target):
        reviewer = Reviewer.of(marked.face)
    arkit, read_motion = by_arkit_name(present), cache(target.motion)
    checked = [name for name in names if name in arkit.values()]
    quality, hardest = finished(reviewer.steps(read_motion, checked, arkit, mixes if keys is None else ()))
    poses = [("(at rest)", {}), *((name, quality[name].weights if name in quality else {name: 1.0}) for name in names)]
    poses += [
        (name, pose) for rank, (name, pose) in enumerate(hardest.items()) if rank < WORST_MIXES or name in quality
    ]

    columns = min(len(poses), ceil(sqrt(1.5 * len(poses))))
    rows, side = ceil(len(poses) / columns), min(TILE, LARGEST_SIDE // columns)
    sheet = np.full((rows, side + LABEL, columns, side, 3), GROUND, np.float32)
    stage = reviewer.full_stage()
    portrait, rig = Portrait(stage, side * OVERSAMPLING), Rig(stage.head, read_motion, arkit)
    pictures = in_parallel(lambda motion: _shrunk(portrait.posed(motion)), (rig.motion(pose) for _, pose in poses))
    for index, ((name, pose), picture) in enumerate(zip(poses, pictures, strict=True)):
        tile = sheet[rows - 1 - index // columns, :, index % columns]
        tile[LABEL:, 1:-1] = picture[:, 1:-1]
        title = " + ".join(pose) if len(pose) > 1 and name in present else name
        ink = _shrunk(lettering(" ".join(title.split()), side * OVERSAMPLING, LABEL * OVERSAMPLING))[..., None]
        tile[:LABEL] = ink * INK + (1 - ink) * (ALERT if name in quality and quality[name].problems else GROUND)
    return np.asarray(255 * sheet.clip(0, 1) + 0.5, np.uint8).reshape(-1, columns * side, 3)


def _shrunk(picture: Floats) -> Floats:
    steps = range(OVERSAMPLING)
    return np.asarray(sum(picture[y::OVERSAMPLING, x::OVERSAMPLING] for y in steps for x in steps) / OVERSAMPLING**2)

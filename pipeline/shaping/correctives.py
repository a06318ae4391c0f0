"""Corrective keys, for mixes that linear keys cannot get right: a shut eye must not also squint, widen or look down."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import cKDTree

from ...solver.geometry.vectors import length, smoothstep
from ...solver.model.arrays import Ints
from ...solver.model.face import Face
from ...solver.model.names import lids
from ...solver.model.result import Motion
from ..names.spellings import by_arkit_name
from ..stores.store import DEFAULT_SLIDERS
from .keys import NewKey

SUFFIX = " (eye shut)"
_MOVE_LIDS = ("eyeLookDown", "eyeLookUp", "eyeSquint", "eyeWide", "cheekSquint", "browDown")
_SIDES = {"L": "Left", "R": "Right"}
# These distances are in eye widths.
_ON_LIDS = 0.45, 0.12  # A key's motion is undone as the distance from the lids' edges falls through this range.
_NOTICEABLE = 0.005  # A key that moves the edges less than this needs no corrective.


@dataclass(frozen=True)
class Corrective:
    """A key whose value should be the product of two `sliders`."""

    key: NewKey
    sliders: tuple[str, str]


def correctives(face: Face, keys: Mapping[str, NewKey], others: Iterable[str], eyeballs: Ints) -> list[Corrective]:
    """Return a corrective for each of the new `keys` that moves a lid. It undoes that motion as the eye shuts.

    `others` names the face's other keys. Cheeks, brows and the `eyeballs` vertices keep their motion.
    """
    found, named = [], by_arkit_name([*keys, *others])
    for side, word in _SIDES.items():
        blink, marks = named.get(f"eyeBlink{word}"), [face.marks[mark] for mark in lids(side) if mark in face.marks]
        if blink is None or not marks:
            continue
        rim = np.concatenate(marks)
        edges, width = cKDTree(face.vertices[rim]), length(face.vertices[rim, None] - face.vertices[rim]).max()
        for key in (keys[name] for stem in _MOVE_LIDS if (name := named.get(stem + word, "")) in keys):
            vertices, offsets = key.motion.vertices, key.motion.offsets
            if key.strength * length(offsets[np.isin(vertices, rim)]).max(initial=0) < _NOTICEABLE * width:
                continue
            weights = smoothstep(*_ON_LIDS, edges.query(face.vertices[vertices])[0] / width)
            rows = (weights > 0) & ~np.isin(vertices, eyeballs)
            undone = Motion(vertices[rows], (-weights[:, None] * offsets)[rows].astype(np.float32))
            made = replace(key, name=key.name + SUFFIX, motion=undone, sliders=DEFAULT_SLIDERS)
            found.append(Corrective(made, (blink, key.name)))
    return found

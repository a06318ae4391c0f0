"""How far a key shuts an eye or the mouth.

Each function takes the `motion` of an opening's rim in face space, as (rim, 3) for one key or (rim, 3, keys) for many.
"""

from __future__ import annotations

import numpy as np

from ..geometry.fields import along
from ..marks.tracing import GAPING
from ..model.arrays import Bools, Floats
from .frame import UP
from .openings import Opening

BLINK = 0.88  # A key that closes more than this fraction of an eye is a blink, not a squint.
NEARLY_SHUT = 0.72, BLINK  # A key turns from a squint into a blink as the closed fraction goes through this range.
_SHUT_GAP = 0.05  # In eye widths. Lids with a smaller mean gap are shut.
_MEAN_PER_MIDDLE = 0.55  # The mean gap of an open mouth is this fraction of the gap in its middle.
_CROSSED = 0.2  # In mouth widths. Lips that pass further through each other only make sense on an open jaw.


def mean_gap(opening: Opening) -> float:
    """Return the mean height of the opening at rest, in face sizes."""
    return float(opening.weights @ opening.gaps @ opening.axes[UP])


def gap_change(opening: Opening, motion: Floats) -> Floats:
    """Return what the motion adds to the `mean_gap`."""
    # Unlike a BLAS product, `einsum` rounds each key the same way however many keys there are.
    weights = (opening.weights @ opening.gap_rows).astype(np.float32)
    return np.asarray(np.einsum("i,i...->...", weights, along(opening.axes[UP], motion)))


def is_open(eye: Opening) -> bool:
    """Tell whether the eye is open at rest. If it is not, no key can be recognised as its blink."""
    return mean_gap(eye) >= _SHUT_GAP * eye.width


def closed_fraction(eye: Opening, motion: Floats, least_gap: float = _SHUT_GAP) -> Floats:
    """Return 0 at rest, 1 where the lids meet on average, more where they cross, and less where the eye widens.

    A slit counts as `least_gap` eye widths high.
    """
    return -gap_change(eye, motion) / max(mean_gap(eye), least_gap * eye.width)


def uncovered_fraction(eye: Opening, motion: Floats) -> float:
    """Return how much of the eye one key leaves open. Here, lids that cross in one place hide no gap in another."""
    before, after = (
        (eye.gap_rows @ points @ eye.axes[UP]).clip(0) @ eye.weights for points in (eye.points, eye.points + motion)
    )
    return float(after / max(before, _SHUT_GAP * eye.width))


def gapes(mouth: Opening) -> bool:
    """Tell whether the lips are wide apart at rest. The mean gap decides, since a cleft lip is high in one place."""
    return mean_gap(mouth) > _MEAN_PER_MIDDLE * GAPING * mouth.width


def crosses_lips(mouth: Opening, motion: Floats) -> Bools:
    """Tell whether the lips pass far through each other, as they do in ARKit's mouthClose alone."""
    return np.asarray(mean_gap(mouth) + gap_change(mouth, motion) < -_CROSSED * mouth.width)

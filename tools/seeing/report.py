"""Measures the whole look, from the search to the eleven points, against the labels."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from expression_transfer.solver.geometry.vectors import length
from expression_transfer.solver.model.names import MOUTH_OUTLINE
from expression_transfer.solver.seeing import see_face
from expression_transfer.solver.seeing.readout import Readout

from .fitting import RIGHT_WITHIN
from .subjects import Entry


def show(cases: Sequence[tuple[Entry, Readout]]) -> None:
    """Print how each character fares with its readout. Distances are as seen from the front."""
    outcomes: dict[str, list[str]] = {}
    misses, errors = [], {"eyes": list[float](), "mouth": list[float]()}
    for entry, readout in cases:
        subject = entry.load()
        sighting = see_face(subject.face, readout=readout)
        sighting = sighting if sighting and sighting.is_clear else None
        if not subject.outlines:
            outcome = "faceless, but a face is seen" if sighting else "faceless and refused"
        elif sighting is None:
            outcome = "not clearly seen"
        elif sighting.spots.keys() != subject.outlines.keys():
            outcome = "seen with the wrong number of eyes"
        else:
            offsets = {
                name: (each - subject.outlines[name]) @ subject.axes[:2].T for name, each in sighting.outlines.items()
            }
            misses.append(max(float(length(each.mean(axis=0))) for each in offsets.values()) / subject.size)
            outcome = "found" if misses[-1] < RIGHT_WITHIN else f"seen, but over {RIGHT_WITHIN} face sizes off"
            for name, points in subject.outlines.items():
                width = length(points[:, None] - points).max()
                errors["mouth" if name == MOUTH_OUTLINE else "eyes"].append(length(offsets[name]).mean() / width)
        outcomes.setdefault(outcome, []).append(entry.name)
    for outcome, names in outcomes.items():
        print(f"{outcome}: {len(names)}", *(() if outcome == "found" else names))
    print(f"worst feature of a face: median {np.median(misses):.3f} face sizes")
    for feature, values in errors.items():
        median, most = 100 * np.quantile(values, (0.5, 0.9))
        print(f"points of the {feature}: median {median:.1f}% of the width, nine in ten within {most:.1f}%")

"""What is left to repair: with our solver, with each of its terms or its mixes left out, and with Surface Deform."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from statistics import fmean

import numpy as np

from expression_transfer.pipeline.typical_mixes import typical_mixes
from expression_transfer.solver import KeyQuality, Motion, Settings, Solver
from expression_transfer.solver.geometry.curves import resample
from expression_transfer.solver.model.names import LIPS, lids
from expression_transfer.solver.model.stepping import finished
from expression_transfer.solver.review.mixes import MIXES

from ..heads import Head, built_in, make_head
from ..heads.objects import add_objects, read_keys
from ..heads.warps import part_lips
from . import subjects, surface_deform
from .report import Row

PARTED = "parted"
# Seed, shape and mesh.
HEADS = {
    "people": [(1, "human", "quads"), (2, "human", "remeshed"), (3, "human", "decimated")],
    "eyes": [(seed, f"{kind}_eyes", "remeshed") for seed, kind in enumerate(("huge", "bulging", "narrow", "flat"), 4)],
    "creatures": [(seed, shape, "remeshed") for seed, shape in enumerate(("anime", "muzzle", "side_eyes"), 8)],
    PARTED: [(11, "human", "remeshed")],
}
SETTINGS = {
    "Expression Transfer": Settings(),
    "No eyelid term": Settings(eyelids="NONE"),
    "No lip term": Settings(lips=False),
    "No smoothing": Settings(smoothing=False),
}
# Title, figure, and how the keys' figures are made one.
FIGURES: list[tuple[str, str, Callable[[list[float]], float]]] = [
    ("Eye showing", "eye_showing", max),
    ("Lid gap", "lid_gap", max),
    ("Lip error", "lip_error", fmean),
    ("Folds", "folds", sum),
]
CAPTURED_BLINK = {"eyeBlink": 0.93, "eyeLookDown": 0.4, "eyeSquint": 0.62, "browDown": 0.9, "cheekSquint": 0.5}
P = {"mouthPress": 0.45, "mouthRollUpper": 0.3, "mouthRollLower": 0.3, "mouthShrugLower": 0.25, "mouthClose": 0.05}


def _by_surface_deform(source: Head, target: Head) -> dict[str, Motion]:
    subjects.start_afresh()
    donor, objects = surface_deform.add_fitted_source(source, target), add_objects(target, "Target")
    surface_deform.transfer(donor, objects.values())
    everything = np.arange(len(target.vertices))
    return {name: Motion(everything, offsets) for name, offsets in read_keys(target, objects).items()}


def _gap(head: Head, marks: Sequence[str], keys: Mapping[str, Motion], mix: Mapping[str, float]) -> float:
    """Between the middles of two lids or lips, in a mix whose names stand for both sides."""
    count = len(head.vertices)
    moves = sum(
        weight * keys[name].dense(count) for stem, weight in mix.items() for name in keys if name.startswith(stem)
    )
    upper, lower = (resample((head.vertices + moves)[head.marks[mark]], 3)[1, 2] for mark in marks)
    return float(upper - lower)


def _in_mixes(head: Head, keys: Mapping[str, Motion]) -> tuple[float, float]:
    overlap = -_gap(head, lids("L"), keys, CAPTURED_BLINK) / _gap(head, lids("L"), keys, {})
    return 100 * overlap, 100 * max(_gap(head, LIPS, keys, P), 0) / np.ptp(head.vertices[head.marks[LIPS[0]], 0])


def _summary(measured: list[tuple[str, KeyQuality]], in_mixes: list[tuple[float, float]]) -> Row:
    row, keys = {}, [quality for name, quality in measured if name in built_in().keys]
    for title, figure, combined in FIGURES:
        values = [value for key in keys if (value := getattr(key, figure)) is not None]
        row[title] = f"{combined(values):.{2 if combined is fmean else 1}f}" if values else "n/a"
    overlap, at_p = np.max(in_mixes, axis=0)
    row |= {"Overlap": f"{overlap:.0f}", "Gap at P": f"{at_p:.1f}"}
    flagged = [name in built_in().keys for name, quality in measured if quality.problems]
    return row | {"Keys flagged": str(flagged.count(True)), "Mixes flagged": str(flagged.count(False))}


def rows(case: str) -> list[Row]:
    solver, source = Solver(), built_in().face()
    measured: dict[str, list[tuple[str, KeyQuality]]] = {}
    in_mixes: dict[str, list[tuple[float, float]]] = {}
    for arguments in HEADS[case]:
        head = part_lips(make_head(*arguments, keys=True)) if case == PARTED else make_head(*arguments)
        results = {
            method: solver.transfer(source, head.face(), settings, mixes=typical_mixes(source.keys)).keys
            for method, settings in SETTINGS.items()
        }
        results["No mixes"] = solver.transfer(source, head.face()).keys
        results["Surface Deform"] = _by_surface_deform(built_in(), head)
        reviewer = solver.reviewer(source, head.face())
        for method, keys in results.items():
            found = finished(reviewer.steps(keys.__getitem__, list(keys), {name: name for name in keys}, MIXES))[0]
            measured.setdefault(method, []).extend(found.items())
            in_mixes.setdefault(method, []).append(_in_mixes(head, keys))
    return [
        {"Heads": "" if index else case, "Method": method, **_summary(found, in_mixes[method])}
        for index, (method, found) in enumerate(measured.items())
    ]

"""What is left to repair: with our solver, with each of its terms or its mixes left out, and with Surface Deform."""

from __future__ import annotations

import numpy as np

from expression_transfer.pipeline.typical_mixes import typical_mixes
from expression_transfer.solver import KeyQuality, Motion, Settings, Solver
from expression_transfer.solver.model.stepping import finished
from expression_transfer.solver.review.mixes import MIXES

from ..heads import Head, built_in, make_head
from ..heads.objects import add_objects, read_keys
from . import subjects, surface_deform
from .report import Row

# Seed, shape and mesh.
HEADS = {
    "people": [(1, "human", "quads"), (2, "human", "remeshed"), (3, "human", "decimated")],
    "eyes": [(seed, f"{kind}_eyes", "remeshed") for seed, kind in enumerate(("huge", "bulging", "narrow", "flat"), 4)],
    "creatures": [(seed, shape, "remeshed") for seed, shape in enumerate(("anime", "muzzle", "side_eyes"), 8)],
}
SETTINGS = {
    "Expression Transfer": Settings(),
    "No eyelid term": Settings(eyelids="NONE"),
    "No lip term": Settings(lips=False),
    "No smoothing": Settings(smoothing=False),
}
FIGURES = {"Eye showing": "eye_showing", "Lid gap": "lid_gap", "Lip error": "lip_error", "Folds": "folds"}


def _by_surface_deform(source: Head, target: Head) -> dict[str, Motion]:
    subjects.start_afresh()
    donor, objects = surface_deform.add_fitted_source(source, target), add_objects(target, "Target")
    surface_deform.transfer(donor, objects.values())
    everything = np.arange(len(target.vertices))
    return {name: Motion(everything, offsets) for name, offsets in read_keys(target, objects).items()}


def _worst(measured: list[tuple[str, KeyQuality]]) -> Row:
    row, keys = {}, [quality for name, quality in measured if name in built_in().keys]
    for title, figure in FIGURES.items():
        values = [value for key in keys if (value := getattr(key, figure)) is not None]
        row[title] = f"{max(values):.1f}" if values else "n/a"
    flagged = [name in built_in().keys for name, quality in measured if quality.problems]
    return row | {"Keys flagged": str(flagged.count(True)), "Mixes flagged": str(flagged.count(False))}


def rows(case: str) -> list[Row]:
    solver, source = Solver(), built_in().face()
    measured: dict[str, list[tuple[str, KeyQuality]]] = {}
    for head in (make_head(*arguments) for arguments in HEADS[case]):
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
    return [
        {"Heads": "" if index else case, "Method": method, **_worst(found)}
        for index, (method, found) in enumerate(measured.items())
    ]

"""What is left to repair: with our solver, with its three terms off, and with Surface Deform."""

from __future__ import annotations

import numpy as np

from expression_transfer.solver import KeyQuality, Motion, Settings, Solver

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
TERMS_OFF = Settings(eyelids="NONE", lips=False, smoothing=False)
FIGURES = {"Eye showing": "eye_showing", "Lid gap": "lid_gap", "Lip error": "lip_error", "Folds": "folds"}


def _by_surface_deform(source: Head, target: Head) -> dict[str, Motion]:
    subjects.start_afresh()
    donor, objects = surface_deform.add_fitted_source(source, target), add_objects(target, "Target")
    surface_deform.transfer(donor, objects.values())
    everything = np.arange(len(target.vertices))
    return {name: Motion(everything, offsets) for name, offsets in read_keys(target, objects).items()}


def _worst(measured: dict[str, KeyQuality]) -> Row:
    row = {}
    for title, figure in FIGURES.items():
        values = [value for key in measured.values() if (value := getattr(key, figure)) is not None]
        row[title] = f"{max(values):.1f}" if values else "n/a"
    return row | {"Keys that need a look": str(sum(bool(key.problems) for key in measured.values()))}


def rows(case: str) -> list[Row]:
    table, solver, source = [], Solver(), built_in().face()
    for seed, shape, mesh in HEADS[case]:
        head = make_head(seed, shape, mesh)
        results = {
            "Expression Transfer": solver.transfer(source, head.face(), Settings()).keys,
            "Three terms off": solver.transfer(source, head.face(), TERMS_OFF).keys,
            "Surface Deform": _by_surface_deform(built_in(), head),
        }
        for index, (method, keys) in enumerate(results.items()):
            title = "" if index else f"{shape.replace('_', ' ')}, {mesh}"
            table.append(
                {"Head": title, "Method": method, **_worst(solver.measure(source, head.face(), keys, Settings()))}
            )
    return table

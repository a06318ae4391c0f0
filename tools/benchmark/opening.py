"""Open Face on a sealed head: on arrays, in a scene, and with the outlines proposed."""

from __future__ import annotations

from expression_transfer import api
from expression_transfer.opening import open_face

from ..heads import make_head, remeshed, subdivided
from ..heads.objects import add_object
from ..heads.sealing import sealed, true_outlines
from . import subjects
from .cost import Cost, cost_of, duration, megabytes, typical
from .report import Row

# The vertices that a head is remeshed to, and how often that is subdivided.
SIZES = {"small": (3_400, 0), "medium": (5_700, 1), "large": (5_700, 2)}


def rows(case: str) -> list[Row]:
    head = remeshed(make_head(1), SIZES[case][0], 1).only_object("head")
    for _ in range(SIZES[case][1]):
        head = subdivided(head)
    scan, outlines = sealed(head), true_outlines(head)
    costs: dict[str, list[Cost]] = {"On arrays": [], "In a scene": [], "In a scene, with no outlines": []}
    for _ in range(subjects.ROUNDS):
        subjects.start_afresh()
        found = (
            cost_of(open_face, scan.face(), outlines),
            cost_of(api.open_face, add_object(scan, "Outlined"), outlines),
            cost_of(api.open_face, add_object(scan, "Plain")),
        )
        for column, cost in zip(costs.values(), found, strict=True):
            column.append(cost)
    summary = {name: typical(column) for name, column in costs.items()}
    cells = {name: f"{duration(cost.seconds)}, {megabytes(cost.peak_bytes)}" for name, cost in summary.items()}
    return [{"Vertices": f"{len(scan.vertices):,}", **cells}]

"""Open Face on a sealed head: on arrays, in a scene, and with the outlines proposed."""

from __future__ import annotations

from expression_transfer import api
from expression_transfer.opening import open_face

from ..heads import Head, make_head, remeshed, subdivided
from ..heads.objects import add_object
from ..heads.sealing import sealed, true_outlines
from . import subjects
from .cost import Costs, cost_of
from .report import Row

# The vertices that a head is remeshed to, and how often that is subdivided.
SIZES = {"small": (3_400, 0), "medium": (5_700, 1), "large": (5_700, 2)}


def rows(case: str) -> list[Row]:
    head = remeshed(make_head(1), SIZES[case][0], 1).only_object("head")
    for _ in range(SIZES[case][1]):
        head = subdivided(head)
    outlines = true_outlines(head)

    def ways(scan: Head) -> Costs:
        yield "On arrays", cost_of(open_face, scan.face(), outlines)
        yield "In a scene", cost_of(api.open_face, add_object(scan, "Outlined"), outlines)
        yield "In a scene, with no outlines", cost_of(api.open_face, add_object(scan, "Plain"))

    return subjects.timed(sealed(head), ways)

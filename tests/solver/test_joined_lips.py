from dataclasses import replace

import numpy as np
import pytest
from array_transfers import rigged

KEYS = ["jawOpen"]


def with_lips_merged(head, count):
    """The head with the neighbours of some vertices in the middle of the lower lip merged into the upper lip's."""
    target = np.arange(len(head.vertices))
    for step in range(count):
        upper, lower = (head.marks[lip][len(head.marks[lip]) // 2 + step] for lip in ("lip_upper", "lip_lower"))
        beside = [np.unique(head.triangles[(head.triangles == vertex).any(axis=1)]) for vertex in (upper, lower)]
        beside = [np.setdiff1d(one, np.r_[head.marks["lip_upper"], head.marks["lip_lower"]]) for one in beside]
        above, below = (one[head.vertices[one, 1].argmin()] for one in beside)
        target[below] = above
    return replace(head, face_vertices=target[head.face_vertices])


@pytest.mark.parametrize("count", [0, 1, 3])
def test_lips_that_share_vertices_are_reported(make_head, count):
    report = rigged(with_lips_merged(make_head(5), count), keys=KEYS)[1]
    assert any("cling together" in warning for warning in report.warnings) == bool(count)

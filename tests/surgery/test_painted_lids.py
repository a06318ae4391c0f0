"""The review sees when a cut has left some of a painted eye on its lids."""

import pytest

from expression_transfer.opening import open_face
from expression_transfer.solver import Solver
from expression_transfer.solver.review.faults import Fault
from tools.heads.sealing import sealed, true_outlines


@pytest.mark.parametrize("scale", [1, 0.55])
def test_an_eye_that_is_outlined_too_small_is_flagged(make_head, built_in, scale):
    head = make_head(2)
    outlines = true_outlines(head)
    middle = outlines["eye.L"].mean(axis=0)
    outlines["eye.L"] = middle + scale * (outlines["eye.L"] - middle)
    face, source, solver = open_face(sealed(head).face(), outlines).face, built_in.face(), Solver()
    found = solver.measure(source, face, solver.transfer(source, face, keys=["eyeBlinkLeft", "eyeBlinkRight"]).keys)
    assert (Fault.EYE_PAINTED.text in found["eyeBlinkLeft"].problems) == (scale < 1)
    assert not found["eyeBlinkRight"].problems

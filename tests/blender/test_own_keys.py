"""The character's own keys shape the new ones."""

import numpy as np
from scene_helpers import add_pair, motions, nudge, set_motion

from expression_transfer import api
from expression_transfer.scene.faces import read_face
from expression_transfer.solver.model.evidence import OPENS_JAW, SHUTS_EYES


def test_own_keys_are_evidence_and_transferred_ones_never_are():
    source, target = add_pair()
    api.transfer(source, target)
    nudge(target, "jawOpen")
    assert not read_face(target).face.evidence.own_keys
    keys = motions(target)
    set_motion(target, "まばたき", keys["eyeBlinkLeft"])
    set_motion(target, "Fcl_MTH_A", keys["jawOpen"] / 2)
    found = read_face(target).face.evidence.own_keys
    assert np.allclose(found[SHUTS_EYES], keys["eyeBlinkLeft"], atol=1e-6)
    assert np.allclose(found[OPENS_JAW], keys["jawOpen"] / 2, atol=1e-6)

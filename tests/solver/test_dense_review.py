"""A dense head is reviewed on a reduced one, which must show the same faults in the same places."""

import numpy as np

from expression_transfer.solver import Solver
from expression_transfer.solver.geometry import cells
from expression_transfer.solver.model.result import Motion
from expression_transfer.solver.review.faults import Fault

GAINS = {"eyeBlinkLeft": 0.7, "eyeBlinkRight": 1, "jawOpen": 1, "mouthSmileLeft": 4}


def test_a_reduced_head_shows_the_faults_of_the_full_one(built_in, make_head, monkeypatch):
    source, face, solver = built_in.face(), make_head(2, mesh="subdivided", split="seams").face(), Solver()
    solved = solver.transfer(source, face, keys=[*GAINS, "cheekPuff"]).keys
    keys = {name: Motion.sum([solved[name]], [gain]) for name, gain in GAINS.items()}
    torn = solved["cheekPuff"].dense(len(face.vertices))
    torn[np.unique(face.vertices, axis=0, return_index=True)[1]] = 0  # One of each seam's twins stays behind.
    keys["cheekPuff"] = Motion.of(torn)
    in_full = solver.measure(source, face, keys)

    monkeypatch.setattr(cells, "DENSE", 0)
    reviewer = solver.reviewer(source, face)
    assert len(reviewer.stage.points) < 0.7 * len(reviewer.full_stage().points)
    found = reviewer.measure(keys)
    assert {name for name in found if found[name].problems} == keys.keys() - {"eyeBlinkRight", "jawOpen"}
    assert Fault.SEAM_TEARS.text in found["cheekPuff"].problems
    for name, quality in found.items():
        assert (quality.problems, quality.folds) == (in_full[name].problems, in_full[name].folds)
        assert np.isin(in_full[name].trouble, quality.trouble).sum() >= 0.8 * len(in_full[name].trouble)

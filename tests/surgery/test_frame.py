"""The frame of a sealed face, which its outlines give."""

import numpy as np

from expression_transfer.solver.surgery.outlines import frame_of


def test_a_face_looks_along_its_snout_though_most_of_the_head_lies_before_the_eyes():
    """The mouth gapes to behind the eyes, as a crocodile's does."""
    eye = np.array([(0, 0, 0.1), (0, 0.05, 0), (0.02, 0, -0.1), (0, -0.05, 0)]) + (0.5, 0, 0)
    mouth = np.array([(-0.6, -0.35, -0.55), (0, -0.7, 1.3), (0.6, -0.35, -0.55)])
    points = np.random.default_rng(0).uniform((-0.6, -1.4, -0.7), (0.6, 0.1, 1.4), (500, 3))
    outlines = {"eye.L": eye, "eye.R": eye * (-1, 1, 1), "mouth": mouth}
    frame = frame_of(outlines, points, np.ones(len(points)), np.eye(3)[1])
    assert np.diag(frame.axes).min() > np.cos(np.radians(25))

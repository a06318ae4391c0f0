"""Runs Google's MediaPipe face detector and face mesh networks on images of a head, through OpenCV."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from scipy.special import expit

from ..model.arrays import Floats
from ..model.errors import TransferError

FILES = ("face_detection_short_range.tflite", "face_landmark.tflite")
DETECTOR_SIDE, MESH_SIDE = 128, 192  # These are the sizes of the networks' input images, in pixels.

# These are MediaPipe's landmark indices. An eye runs from its inner corner over the top, and lips from right to left.
EYES = {"eye.L": [362, 385, 386, 387, 263, 373, 374, 380], "eye.R": [133, 158, 159, 160, 33, 144, 145, 153]}
UPPER_LIP, LOWER_LIP = [61, 80, 82, 13, 312, 310, 291], [61, 88, 87, 14, 317, 318, 291]
FOREHEAD, CHIN = 10, 152


class LandmarkModel:
    """The two networks.

    Images are (side, side, 3) RGB from 0 to 1, indexed by column and then by row from the bottom. Positions in them run
    from -1 to 1.
    """

    def __init__(self, folder: Path) -> None:
        import cv2  # OpenCV is slow to load, and only a head without outlines needs it.

        for name in FILES:
            if not (folder / name).is_file():
                raise TransferError(f"{name} is missing from {folder}. Install the extension's zip again")
        # The files are read as bytes, because OpenCV cannot open every path that Windows allows.
        # The networks keep pointers into these buffers.
        self._files = [np.fromfile(folder / name, np.uint8) for name in FILES]
        self._detector, self._mesh = (cv2.dnn.readNetFromTFLite(data) for data in self._files)
        # The detector has 2 anchor boxes in each cell of a 16 by 16 grid, followed by 6 in each cell of an 8 by 8 grid.
        self._anchors = np.vstack([
            np.repeat((np.argwhere(np.ones((cells, cells)))[:, ::-1] + 0.5) / cells, boxes, axis=0)
            for cells, boxes in ((16, 2), (8, 6))
        ])  # fmt: skip

    def detect(self, image: Floats) -> tuple[float, Floats, float]:
        """Return the probability, the (2,) centre and the half width of the likeliest face."""
        self._detector.setInput(2 * _blob(image) - 1)
        scores, boxes = self._detector.forward(["classificators", "regressors"])
        best = int(scores.argmax())
        box = boxes[0, best] / DETECTOR_SIDE
        return float(expit(scores.max())), (2 * (self._anchors[best] + box[:2]) - 1) * (1, -1), float(box[2])

    def landmarks(self, image: Floats) -> tuple[float, Floats]:
        """Return the probability that the image shows a face, and (468, 3) landmarks as x, y and nearness."""
        self._mesh.setInput(_blob(image))
        score, points = self._mesh.forward(["conv2d_31", "conv2d_21"])
        return float(expit(score.item())), (2 * points.reshape(-1, 3) / MESH_SIDE - (1, 1, 0)) * (1, -1, -1)


def _blob(image: Floats) -> Floats:
    return np.ascontiguousarray(image.T[None, :, ::-1], np.float32)

"""How often mark detection is right, on seeded heads whose true marks are known."""

from __future__ import annotations

import argparse
import time
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csgraph

from . import heads

# isort: split
from expression_transfer.solver.detection import complete_marks
from expression_transfer.solver.geometry import mesh
from expression_transfer.solver.geometry.vectors import length
from expression_transfer.solver.geometry.welding import weld
from expression_transfer.solver.model.arrays import Floats, Ints
from expression_transfer.solver.model.errors import MarkError
from expression_transfer.solver.model.face import Face
from expression_transfer.solver.model.names import LIPS, SIDES, lids

# Both along the skin, in % of the true chain's length.
MEAN_LIMIT = 10.0
CORNER_LIMIT = 20.0


@dataclass(frozen=True)
class Miss:
    """How far the worst detected chain lies from its true one: on average, and at a corner."""

    mean: float
    corner: float

    @property
    def right(self) -> bool:
        return self.mean <= MEAN_LIMIT and self.corner <= CORNER_LIMIT


def miss(face: Face, found: dict[str, Ints]) -> Miss:
    """`found` against the face's own marks, which are ordered chains.

    Distances run along edges, so lips that touch are still told apart.
    """
    if found.keys() != face.marks.keys():
        return Miss(np.inf, np.inf)
    pairs = [names for names in (*map(lids, SIDES), LIPS) if names[0] in found]
    touching = [(face.marks[upper], face.marks[lower]) for upper, lower in pairs]
    vertices, triangles, index = weld(face.vertices, face.triangles, touching)
    spans = mesh.edge_lengths(vertices, mesh.edge_uses(triangles, len(vertices)))

    def distances(start: Ints, end: Ints) -> Floats:
        return np.asarray(csgraph.dijkstra(spans, indices=np.unique(start), min_only=True)[np.unique(end)])

    means, corners = [], []
    for names in pairs:
        ends = np.intersect1d(index[found[names[0]]], index[found[names[1]]])
        for name in names:
            true, chain = index[face.marks[name]], index[found[name]]
            percent = 100 / length(np.diff(vertices[true], axis=0)).sum()
            means.append(percent * (distances(true, chain).mean() + distances(chain, true).mean()) / 2)
            corners.append(percent * distances(ends, true[[0, -1]]).max() if len(ends) == 2 else np.inf)
    return Miss(float(max(means)), float(max(corners)))


def recipe(seed: int) -> dict[str, Any]:
    """Arguments for `make_head`. Any 50 seeds in a row hold every shape in every kind of mesh."""
    random = np.random.default_rng(seed)
    shapes, meshes = list(heads.SHAPES), list(heads.MESHES)
    return {
        "shape": shapes[seed % len(shapes)],
        "mesh": meshes[seed // len(shapes) % len(meshes)],
        "split": str(random.choice(list(heads.SPLITS))),
        "without": ("eyes", "lashes", "teeth", "tongue") if random.random() < 0.25 else (),
        **{extra: random.random() < 0.2 for extra in ("holes", "body", "hair", "beard")},
        "turned": True,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--heads", type=int, default=200, help="how many (default: 200)")
    parser.add_argument("--first", type=int, default=4000, help="the first seed (default: 4000)")
    options = parser.parse_args()
    outcomes, misses, times = Counter[str](), [], []
    for seed in range(options.first, options.first + options.heads):
        head = heads.make_head(seed, **recipe(seed))
        start = time.process_time()
        try:
            detection = complete_marks(head.face(marked=False))
        except MarkError:
            outcome, figures = "refused", ""
        else:
            times.append((time.process_time() - start, len(head.vertices)))
            misses.append(result := miss(head.face(), detection.marks))
            outcome = ("right" if result.right else "wrong") + (", warned" if detection.warnings else "")
            figures = f"mean {result.mean:.1f}, corner {result.corner:.1f}"
        outcomes[outcome] += 1
        if outcome != "right":
            print(f"seed {seed}: {outcome} {figures} {recipe(seed)}", flush=True)
    for outcome in ("right", "right, warned", "refused", "wrong, warned", "wrong"):
        print(f"{outcome}: {outcomes[outcome]}")
    if misses:
        mean, corner = np.median([(each.mean, each.corner) for each in misses], axis=0)
        print(f"median miss: {mean:.1f}% on average, {corner:.1f}% at a corner")
        close = sum(each.mean <= MEAN_LIMIT / 2 and each.corner <= CORNER_LIMIT / 2 for each in misses)
        print(f"within half of both limits: {close}")
        (seconds, count), median = max(times), np.median([seconds for seconds, _ in times])
        print(f"processor time: median {median:.2f} s, longest {seconds:.2f} s ({count:,} vertices)")


if __name__ == "__main__":
    main()

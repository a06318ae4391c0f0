"""A face built the way anime faces are: a smooth mask with no back, dishes for eye whites, and cards for irises."""

import numpy as np
from scipy.spatial import Delaunay

RING = 20


def _on_mask(flat, depth=0.0):
    x, z = flat.T
    bulge = np.sqrt(1 - (x / 0.085) ** 2 - (z / 0.115) ** 2)
    nose = 0.008 * np.exp(-((x / 0.006) ** 2) - ((z + 0.03) / 0.012) ** 2)
    return np.c_[x, depth - 0.07 * bulge - nose, z]


def _oval(centre, width, height, count=RING):
    turn = np.arange(count) * 2 * np.pi / count
    return np.c_[np.cos(turn) * width / 2, np.sin(turn) * height / 2] + centre


def _tube(rings, start):
    """Triangles between `rings` rings of vertices from `start`, and a cap on the last."""
    here, after = np.arange(RING), (np.arange(RING) + 1) % RING
    band = np.r_[np.c_[here, after, after + RING], np.c_[here, after + RING, here + RING]]
    cap = np.c_[np.zeros(RING - 2, int), here[1:-1], here[2:]] + RING * (rings - 1)
    return np.concatenate([band + RING * ring for ring in range(rings - 1)] + [cap]) + start


def toon_face(dish=0.006, irises=True, gap=0.0006, bag=True, eye=(0.036, 0.03)):
    """Vertices, triangles and true marks. Eye whites and the mouth bag are split off, as materials are on export.

    dish: how deep the eye whites lie, or None for holes.
    gap:  between the lips.
    """
    ovals = {".L": ((0.034, 0.0), *eye), ".R": ((-0.034, 0.0), *eye), "": ((0.0, -0.058), 0.022, 0.002)}
    flat = [_oval(at, width + grow, height + grow) for grow in (0, 0.005) for at, width, height in ovals.values()]
    grid = np.stack(np.meshgrid(np.linspace(-0.08, 0.08, 25), np.linspace(-0.11, 0.11, 33)), -1).reshape(-1, 2)
    keep = np.linalg.norm(grid / (0.085, 0.115), axis=1) < 0.92
    for at, width, height in ovals.values():
        keep &= np.linalg.norm((grid - at) / (width + 0.01, height + 0.01), axis=1) > 0.5
    flat = np.concatenate([*flat, grid[keep], _oval((0, 0), 0.166, 0.225, 60)])
    triangles = Delaunay(flat).simplices
    triangles = [triangles[~((triangles < 3 * RING).all(1) & (np.ptp(triangles // RING, axis=1) == 0))]]
    flat[2 * RING : 3 * RING] = _oval(ovals[""][0], 0.022, gap)
    vertices, marks = [_on_mask(flat)], {}

    def add(*rings):
        triangles.append(_tube(len(rings), sum(map(len, vertices))))
        vertices.extend(rings)

    for number, (side, (at, width, height)) in enumerate(ovals.items()):
        feature, rim = "lid" if side else "lip", np.arange(RING) + number * RING
        marks[f"{feature}_upper{side}"] = rim[RING // 2 :: -1]
        marks[f"{feature}_lower{side}"] = np.r_[rim[RING // 2 :], rim[0]]
        if side and dish is not None:
            sizes = ((0.9, 0.7 * dish), (0.5, dish))
            add(vertices[0][rim], *(_on_mask(_oval(at, k * width, k * height), depth) for k, depth in sizes))
        if side and irises:
            add(*(_on_mask(_oval(at, k * width, 1.4 * k * height), 0.002) for k in (0.55, 0.25)))
        if not side and bag:
            add(vertices[0][rim], *(_on_mask(_oval(at, 0.028, 0.014), depth) for depth in (0.004, 0.02)))
    return np.concatenate(vertices), np.concatenate(triangles), marks

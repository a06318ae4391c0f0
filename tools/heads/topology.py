"""The same surface with other polygons: subdivided, opened, split, renumbered."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree

from expression_transfer.solver.model.arrays import Ints
from expression_transfer.solver.model.names import Role

from .head import Head
from .loops import region


def triangulated(head: Head) -> Head:
    return head.with_triangles(head.triangles)


def _means(rows: Ints, columns: Ints, shape: tuple[int, int]) -> sparse.csr_matrix:
    """Row `r` averages the columns that are listed beside `r`."""
    counts = np.bincount(rows, minlength=shape[0])
    return sparse.csr_matrix((1 / counts[rows], (rows, columns)), shape)


def subdivided(head: Head, smooth: bool = True) -> Head:
    """One level of Catmull-Clark, or of plain splitting. Borders keep their shape."""
    count, corners, faces = len(head.vertices), head.face_vertices.astype(np.int64), len(head.face_sizes)

    def code(a: Ints, b: Ints) -> Ints:
        return np.asarray(np.minimum(a, b).astype(np.int64) * count + np.maximum(a, b))

    codes, edge_of, uses = np.unique(code(corners, corners[head.next_corners]), return_inverse=True, return_counts=True)
    ends, edges = np.c_[codes // count, codes % count], len(codes)
    face_of = np.repeat(np.arange(faces), head.face_sizes)
    end_of = np.repeat(np.arange(edges), 2)
    old = sparse.identity(count, format="csr")
    middles, centres = _means(end_of, ends.ravel(), (edges, count)), _means(face_of, corners, (faces, count))
    if smooth:
        share = 1 / np.bincount(ends.ravel(), minlength=count)
        share[ends[uses != 2]] = 0
        around = (
            _means(corners, face_of, (count, faces)) @ centres
            + 2 * _means(ends.ravel(), end_of, (count, edges)) @ middles
        )
        old = old + sparse.diags(share) @ (around - 3 * old)
        middles = middles + sparse.diags((uses == 2) / 2) @ (
            _means(edge_of, face_of, (edges, faces)) @ centres - middles
        )
    spread = sparse.vstack([old, middles, centres]).tocsr()
    spread32 = spread.astype(np.float32)

    def refined(chain: Ints) -> Ints:
        between = count + np.searchsorted(codes, code(chain[:-1], chain[1:]))
        return np.insert(chain, np.arange(1, len(chain)), between)

    parents = np.r_[np.arange(count), ends[:, 0], corners[head.face_starts]]
    quads = np.c_[
        count + edge_of, corners[head.next_corners], count + edge_of[head.next_corners], count + edges + face_of
    ]
    return Head(
        spread @ head.vertices,
        np.full(len(quads), 4),
        quads.ravel(),
        head.objects[parents],
        head.roles[parents],
        spread32 @ head.colours,
        {name: refined(chain) for name, chain in head.marks.items()},
        {name: spread32 @ offsets for name, offsets in head.keys.items()},
        head.reweighted(lambda weights: spread @ weights),
        head.texturing and replace(head.texturing.of(parents), uvs=spread @ head.texturing.uvs),
    )


def with_holes(head: Head) -> Head:
    """No eye sockets and no mouth bag: the skin ends at the marks. The head must be upright."""
    skin = head.having(Role.SKIN)
    crown = int(np.where(skin, head.vertices[:, 2], -np.inf).argmax())
    return head.only(~skin | region(head, np.concatenate(list(head.marks.values())), crown))


def with_joined_teeth(head: Head) -> Head:
    """Both rows of teeth as one island, bridged behind the last molars. The head must be upright."""
    bridges = []
    for sign in (1, -1):
        behind = head.vertices @ (0.2 * sign, 1, 0)
        upper, lower = (
            np.argsort(np.where(head.having(row), -behind, np.inf)) for row in (Role.UPPER_TEETH, Role.LOWER_TEETH)
        )
        bridges += [upper[0], upper[1], lower[1], lower[0]]
    return replace(head, face_sizes=np.r_[head.face_sizes, 4, 4], face_vertices=np.r_[head.face_vertices, bridges])


def _split(head: Head, charts: Ints) -> Head:
    """Give each chart of polygons its own copy of the vertices that it uses."""
    total = int(charts.max()) + 1
    pairs = head.face_vertices.astype(np.int64) * total + np.repeat(charts, head.face_sizes)
    copies, corners = np.unique(pairs, return_inverse=True)
    return head.rebuilt(copies // total, head.face_sizes, corners)


def seam_split(head: Head, seed: int = 0, charts: int = 24) -> Head:
    """Triangles split at UV seams, as glTF imports are. Seams cross the lids and lips, and marks hold all twins."""
    head = triangulated(head)
    centres = head.face_means(head.vertices)
    sites = centres[np.random.default_rng(seed).choice(len(centres), charts, replace=False)]
    corners = np.array([head.vertices[chain[end]] for chain in head.marks.values() for end in (0, -1)]).reshape(-1, 3)
    return _split(head, cKDTree(np.r_[sites, corners]).query(centres)[1])


def chart_split(head: Head) -> Head:
    """Split at the seams between its own charts. Marks hold all twins."""
    return _split(head, head.face_charts)


def flat_split(head: Head) -> Head:
    """Triangles split at every edge, as flat-shaded glTF imports are."""
    head = triangulated(head)
    return _split(head, np.arange(len(head.face_sizes)))


def shuffled(head: Head, seed: int = 0) -> Head:
    """The same mesh with its vertices in another order."""
    order = np.random.default_rng(seed).permutation(len(head.vertices))
    return head.rebuilt(order, head.face_sizes, np.argsort(order)[head.face_vertices])

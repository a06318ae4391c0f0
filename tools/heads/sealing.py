"""Heads as a scanner or an image-to-3D tool gives them: one closed surface, with the eyes and lips painted on."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from expression_transfer.solver.geometry import mesh
from expression_transfer.solver.geometry.curves import fractions, resample
from expression_transfer.solver.geometry.vectors import length
from expression_transfer.solver.model.arrays import Bools, Floats, Ints
from expression_transfer.solver.model.names import EYE_OUTLINES, LIPS, MOUTH_OUTLINE, SIDES, Role, lids

from .head import Head
from .loops import region
from .parts import HAIR, IRIS, PUPIL, SCLERA
from .texturing import Chart, Texturing, layers, oval

SKIN, LIP, LIP_LINE = (0.62, 0.36, 0.25), (0.5, 0.17, 0.15), (0.12, 0.03, 0.03)
_MARKS = {MOUTH_OUTLINE: LIPS, **{name: lids(side) for name, side in zip(EYE_OUTLINES, SIDES, strict=True)}}
_MOUTHPARTS = (Role.UPPER_TEETH, Role.LOWER_TEETH, Role.MOUTH, Role.TONGUE)


def true_outlines(head: Head) -> dict[str, Floats]:
    """The eleven clicks, from the marks of an open head."""
    found = {}
    for name, marks in _MARKS.items():
        if marks[0] in head.marks:
            upper, lower = (resample(head.vertices[head.marks[mark]], 3) for mark in marks)
            inner_first = upper[:: -1 if name == EYE_OUTLINES[1] else 1]
            found[name] = (upper + lower) / 2 if name == MOUTH_OUTLINE else np.r_[inner_first, lower[1:2]]
    return found


def sealed(head: Head, eyes: bool = True, mouth: bool = True, beads: bool = False, liner: float = 0.07) -> Head:
    """An upright head that is not yet split, closed and painted.

    With `beads` its eyeballs are stuck on the skin. `liner` is the thickness of its lash line, in widths of the eye.
    """
    names = [name for name in true_outlines(head) if (mouth if name == MOUTH_OUTLINE else eyes)]
    chains = [[head.marks[mark] for mark in _MARKS[name]] for name in names]
    skin, rims = head.having(Role.SKIN), np.concatenate([chain for pair in chains for chain in pair])
    outer = region(head, rims, int(np.where(skin, head.vertices[:, 2], -np.inf).argmax()))
    kept = [Role.EYEBALL] * (beads or not eyes) + list(_MOUTHPARTS) * (not mouth)
    is_kept = outer | np.isin(head.roles, [role.value for role in kept])
    patches = np.concatenate([_zipped(head.vertices, upper, lower) for upper, lower in chains])
    closed = replace(
        _painted(head, liner),
        face_sizes=np.r_[head.face_sizes, np.full(len(patches), 3)],
        face_vertices=np.r_[head.face_vertices, patches.ravel()],
        marks={
            mark: head.marks[mark]
            for name in _MARKS
            if name not in names
            for mark in _MARKS[name]
            if mark in head.marks
        },
    )
    on_rims = np.isin(np.arange(len(skin)), rims)
    is_patch = np.arange(len(closed.face_sizes)) >= len(head.face_sizes)
    closed = closed.only_faces(is_patch | ((closed.face_means(is_kept) == 1) & (closed.face_means(on_rims) < 1)))
    return _with_beads(closed, true_outlines(head)) if beads else closed


def with_dots(head: Head, whites: bool = False) -> Head:
    """An upright head, closed, with a dark dot for each eye and a brow just above it on plain, smooth skin.

    With `whites` each dot is white, and has a pupil.
    """
    outlines, closed = true_outlines(head), _smoothed(sealed(head), true_outlines(head))
    strokes = []
    for name in EYE_OUTLINES:
        (u, _, v), size = outlines[name].mean(axis=0), float(np.ptp(outlines[name][:, 0]))
        strokes += [
            (oval(u, v, 0.25 * size, 0.35 * size), SCLERA if whites else PUPIL),
            (oval(u, v, 0.08 * size, 0.1 * size), PUPIL),
            (oval(u, v + 0.62 * size, 0.4 * size, 0.1 * size), HAIR),
        ]
    assert closed.texturing
    plain, _, parts = closed.texturing.charts
    return replace(
        closed, texturing=replace(closed.texturing, charts=(plain, Chart("Skin", layers(SKIN, *strokes)), parts))
    )


def _smoothed(head: Head, outlines: dict[str, Floats]) -> Head:
    """A sealed head with its lids smoothed away."""
    vertices, skin = head.vertices.copy(), head.having(Role.SKIN)
    mean = mesh.row_normalised(mesh.edge_uses(head.triangles, len(vertices)))
    for name in EYE_OUTLINES:
        near = skin & (length(vertices - outlines[name].mean(axis=0)) < 0.9 * np.ptp(outlines[name][:, 0]))
        for _ in range(100):
            vertices[near, 1] = (mean @ vertices[:, 1])[near]
    return replace(head, vertices=vertices)


def _with_beads(head: Head, outlines: dict[str, Floats]) -> Head:
    """A sealed head with its lids smoothed away, and its eyeballs shrunk and set half into the skin."""
    vertices, skin = _smoothed(head, outlines).vertices, head.having(Role.SKIN)
    for name in EYE_OUTLINES:
        middle, width = outlines[name].mean(axis=0), np.ptp(outlines[name][:, 0])
        middle[1] = vertices[skin][length(vertices[skin] - middle).argmin(), 1]
        ball = head.having(Role.EYEBALL) & (vertices[:, 0] * middle[0] > 0)
        shape = (vertices[ball] - vertices[ball].mean(axis=0)) / np.ptp(vertices[ball], axis=0)
        vertices[ball] = middle + shape * (0.7, 0.4, 0.7) * width
    return replace(head, vertices=vertices)


def _zipped(vertices: Floats, upper: Ints, lower: Ints) -> Ints:
    """Triangles between two chains that share their ends."""
    along = np.r_[fractions(vertices[upper])[2:], fractions(vertices[lower])[2:-1]]
    above = below = 1
    triangles = [(upper[0], lower[1], upper[1])]
    for step in np.argsort(along, kind="stable"):
        is_upper = step < len(upper) - 2
        triangles.append((upper[above], lower[below], upper[above + 1] if is_upper else lower[below + 1]))
        above, below = above + is_upper, below + (not is_upper)
    return np.array(triangles)


def _between(upper: Floats, lower: Floats, above: float = 0, below: float = 0) -> Callable[[Floats, Floats], Bools]:
    """From the front: between two lines, and a margin beyond each that tapers to their ends."""
    upper, lower = (line[np.argsort(line[:, 0])] for line in (upper, lower))

    def covers(u: Floats, v: Floats) -> Bools:
        taper = np.sin(np.pi * np.interp(u, upper[[0, -1], 0], (0, 1))) ** 0.5
        top, bottom = (np.interp(u, line[:, 0], line[:, 2]) for line in (upper, lower))
        return np.asarray(
            (u > upper[0, 0]) & (u < upper[-1, 0]) & (v < top + above * taper) & (v > bottom - below * taper)
        )

    return covers


def _painted(head: Head, liner: float) -> Head:
    """The face is one chart, seen from the front, and all else another."""
    lips = head.vertices[head.marks[LIPS[0]]]
    width = float(np.ptp(lips[:, 0]))
    strokes = [
        (_between(lips, lips, 0.13 * width, 0.18 * width), LIP),
        (_between(lips, lips, 0.012 * width, 0.012 * width), LIP_LINE),
    ]
    for side in head.sides:
        upper, lower = (head.vertices[head.marks[lid]] for lid in lids(side))
        (u, _, v), size, opening = (
            (resample(upper, 3)[1] + resample(lower, 3)[1]) / 2,
            float(np.ptp(upper[:, 0])),
            _between(upper, lower),
        )
        brow = upper * (1, 1, 0.5) + (0, 0, v / 2 + 0.62 * size)
        strokes += [
            (_between(brow, brow, 0.09 * size, 0.09 * size), HAIR),
            (_between(upper, upper, liner * size), HAIR),
            (opening, SCLERA),
        ]
        for radius, colour in ((0.21 * size, IRIS), (0.08 * size, PUPIL)):
            strokes.append((_both(opening, oval(u, v, radius, radius)), colour))
    marked = head.vertices[np.concatenate(list(head.marks.values()))]
    margin = 0.25 * np.ptp(marked[:, 0])
    on_face = ((head.vertices > marked.min(axis=0) - margin) & (head.vertices < marked.max(axis=0) + margin)).all(
        axis=1
    )
    charts = (Chart("Skin", layers(SKIN)), Chart("Skin", layers(SKIN, *strokes)), Chart("Parts"))
    return replace(
        head, texturing=Texturing(charts, np.where(head.having(Role.SKIN), on_face, 2), head.vertices[:, ::2])
    )


def _both(
    one: Callable[[Floats, Floats], Bools], other: Callable[[Floats, Floats], Bools]
) -> Callable[[Floats, Floats], Bools]:
    return lambda u, v: np.asarray(one(u, v) & other(u, v))

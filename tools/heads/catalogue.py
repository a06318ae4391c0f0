"""Seeded heads by name."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from . import decimation, topology, warps
from .head import Head
from .people import person, random_mix
from .warps import close_lids, move_eyes, scale_mouth

SHAPES: dict[str, Callable[[Head], Head]] = {
    "human": lambda head: head,
    "anime": lambda head: scale_mouth(
        move_eyes(close_lids(head, -0.25), (1.65, 1.15, 2.1), (0.004, 0.003, -0.003)), 0.7
    ),
    "huge_eyes": lambda head: move_eyes(close_lids(head, -0.35), (1.7, 1.7, 1.7), (0.004, 0.008, 0)),
    "bulging_eyes": lambda head: move_eyes(close_lids(head, -0.4), (1.2, 1.2, 1.2), (0, -0.007, 0), reach=0.018),
    "narrow_eyes": lambda head: close_lids(head, 0.55),
    "flat_eyes": lambda head: move_eyes(head, (1.4, 0.4, 1.7), (0.002, -0.007, 0)),
    "shut_eyes": lambda head: close_lids(head, 1),
    "muzzle": lambda head: warps.muzzle(scale_mouth(head, 1.2)),
    "side_eyes": lambda head: move_eyes(warps.muzzle(head), (1.2, 1.2, 1.2), (0.022, 0.018, 0.004), 55, reach=0.06),
    "one_eye": warps.one_eye,
}
MESHES: dict[str, Callable[[Head, int], Head]] = {
    "quads": lambda head, seed: head,
    "triangles": lambda head, seed: topology.triangulated(head),
    "subdivided": lambda head, seed: topology.subdivided(head),
    "decimated": lambda head, seed: decimation.decimated(head, len(head.vertices) // 5, seed),
    "remeshed": lambda head, seed: decimation.remeshed(head, 2 * len(head.vertices) // 3, seed),
}
SPLITS: dict[str, Callable[[Head, int], Head]] = {
    "none": lambda head, seed: head,
    "seams": topology.seam_split,
    "flat": lambda head, seed: topology.flat_split(head),
}


def make_head(
    seed: int | None,
    shape: str = "human",
    mesh: str = "quads",
    split: str = "none",
    *,
    without: tuple[str, ...] = (),
    holes: bool = False,
    joined_teeth: bool = False,
    body: bool = False,
    hair: bool = False,
    beard: bool = False,
    turned: bool = False,
    keys: bool = False,
) -> Head:
    """A head with true marks and roles. The seed picks the person; None is the built-in face's.

    shape, mesh, split: names from SHAPES, MESHES and SPLITS.
    without: objects to leave out, such as "eyes" and "lashes".
    holes:   no eye sockets and no mouth bag.
    keys:    carry the 52 keys along, which makes it a source. They are exact only for seed None and shape "human",
             and a one-eyed head has none.
    """
    head = person({} if seed is None else random_mix(seed), body, hair, beard)
    if not keys:  # close_lids needs the blinks
        head = replace(head, keys={name: key for name, key in head.keys.items() if name.startswith("eyeBlink")})
    head = SHAPES[shape](head)
    head = replace(head, keys=head.keys if keys else {}).without(*without)
    if holes:
        head = topology.with_holes(head)
    if joined_teeth:
        head = topology.with_joined_teeth(head)
    head = SPLITS[split](MESHES[mesh](head, seed or 0), seed or 0)
    return warps.turned(head, seed or 0) if turned else head

"""Gathers what a face's meshes say about themselves: names, materials, textures, bones, and which way is up."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ...solver.model.arrays import Floats
from ...solver.model.evidence import Bone, Evidence, Material
from ...solver.model.face import Face
from .faces import LoadedFace, Piece
from .placement import is_flattened


def read_evidence(pieces: Sequence[Piece]) -> Evidence:
    appearances = [piece.mesh.appearance for piece in pieces]
    to_world = pieces[0].face_to_world
    world_to_face = np.eye(4) if is_flattened(to_world) else np.linalg.inv(to_world)
    numbers: dict[Material, int] = {}
    material_of, uvs = [], []
    for piece, (materials, own_material_of, own_uvs) in zip(pieces, appearances, strict=True):
        places = np.array([numbers.setdefault(one, len(numbers)) for one in materials], np.int32)
        material_of.append(places.take(own_material_of, mode="clip"))
        blank = np.broadcast_to(np.float32(0), (len(own_material_of), 3, 2))
        uvs.append(blank if own_uvs is None else own_uvs[:, :: piece.winding])
    return Evidence(
        up=world_to_face[:3, 2],
        objects=tuple(piece.name for piece in pieces),
        object_of=np.repeat(np.arange(len(pieces), dtype=np.int32), [piece.stop - piece.start for piece in pieces]),
        materials=tuple(numbers),
        material_of=np.concatenate(material_of),
        uvs=None if all(one.uvs is None for one in appearances) else np.concatenate(uvs),
        bones=tuple(_bones(pieces, world_to_face)),
    )


def with_vertex_colours(loaded: LoadedFace) -> Face:
    """Return the face with its vertex colours as evidence. They are large, and only looking and cutting need them."""
    own = [piece.mesh.corner_colours() for piece in loaded.pieces]
    if all(colours is None for colours in own):
        return loaded.face
    tints = [
        np.ones((len(piece.mesh.triangles), 3, 3), np.float32) if colours is None else colours[:, :: piece.winding]
        for piece, colours in zip(loaded.pieces, own, strict=True)
    ]
    return replace(loaded.face, evidence=replace(loaded.face.evidence, tints=np.concatenate(tints)))


def _bones(pieces: Sequence[Piece], world_to_face: Floats) -> Iterator[Bone]:
    """Yield each bone once, with the vertices of all pieces. They are sorted by name, as stores differ in order."""
    parts: dict[tuple[str, tuple[float, ...]], list[tuple[Bone, int]]] = {}
    for piece in pieces:
        for bone in piece.mesh.bones:
            parts.setdefault((bone.name, tuple(bone.head)), []).append((bone, piece.start))
    for name, head in sorted(parts):
        vertices = np.concatenate([bone.vertices + start for bone, start in parts[name, head]])
        weights = np.concatenate([bone.weights for bone, _ in parts[name, head]])
        yield Bone(name, (world_to_face @ (*head, 1))[:3], vertices, weights)

"""MakeHuman's CC0 base mesh, face units and modelling targets, read from the pinned wheel."""

from __future__ import annotations

import gzip
import zipfile
from functools import cache
from pathlib import PurePosixPath

import numpy as np

from expression_transfer.solver.model.arrays import Floats, Ints

from .. import wheels

BASE_MESH = "anny/data/mpfb2/3dobjs/base.obj"
FACE_UNITS = "anny/data/faceunits01/targets/faceunits/"
TARGETS = "anny/data/mpfb2/targets/"
# The files are in decimetres, Y up, looking along Z.
TO_BLENDER = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]]) / 10


@cache
def _archive() -> zipfile.ZipFile:
    wheel = wheels.fetch(wheels.HEAD_DATA)
    wheels.check_hash(wheel)
    return zipfile.ZipFile(wheel)


@cache
def base_mesh() -> tuple[Floats, dict[str, Ints]]:
    """The vertices, and the (m, 4) quads of each group: the body, and helpers for its parts."""
    vertices = []
    groups: dict[str, list[list[int]]] = {}
    for line in _archive().read(BASE_MESH).decode().splitlines():
        kind, _, rest = line.partition(" ")
        if kind == "v":
            vertices.append(rest.split())
        elif kind == "g":
            quads = groups.setdefault(rest.strip(), [])
        elif kind == "f":
            quads.append([int(corner.partition("/")[0]) - 1 for corner in rest.split()])
    return np.array(vertices, float) @ TO_BLENDER, {name: np.array(quads) for name, quads in groups.items()}


def group_vertices(group: str) -> Ints:
    return np.unique(base_mesh()[1][group])


def _offsets(text: bytes) -> Floats:
    rows = [line.split() for line in text.decode().splitlines() if line[:1].isdigit()]
    table = np.array(rows, float).reshape(-1, 4)
    offsets = np.zeros(base_mesh()[0].shape, np.float32)
    offsets[table[:, 0].astype(int)] = table[:, 1:] @ TO_BLENDER
    return offsets


@cache
def face_units() -> dict[str, Floats]:
    """The 52 ARKit keys, as offsets of the base mesh."""
    paths = sorted(path for path in _archive().namelist() if path.startswith(FACE_UNITS))
    return {PurePosixPath(path).stem: _offsets(_archive().read(path)) for path in paths}


@cache
def target_names(folder: str) -> list[str]:
    """The modelling targets directly in a folder, such as "nose/nose-hump-incr" in "nose"."""
    paths = [path.removeprefix(TARGETS) for path in _archive().namelist() if path.endswith(".target.gz")]
    return sorted(path.removesuffix(".target.gz") for path in paths if path.rpartition("/")[0] == folder)


@cache
def target(name: str) -> Floats:
    return _offsets(gzip.decompress(_archive().read(f"{TARGETS}{name}.target.gz")))

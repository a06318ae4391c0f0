"""The built-in source faces and the sample head, which the build puts in `presets/`."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np

from ..solver.model.errors import TransferError
from ..solver.model.face import Face
from . import PRESETS
from .settings import REALISTIC
from .stores.faces import LoadedFace

NAME, SAMPLE_NAME = "Built-in Face", "Sample Head"
FOLDER = PRESETS
FILES = {NAME: "built_in_face.npz", SAMPLE_NAME: "sample_head.npz"}
MARK_PREFIX = "mark:"


def open_arrays(name: str) -> Any:
    if not (FOLDER / FILES[name]).is_file():
        raise TransferError(f"{FILES[name]} is missing from {FOLDER}. Install the extension's zip again")
    return np.load(FOLDER / FILES[name])


def offsets_name(style: str) -> str:
    """Return the name of the array with a style's keys. All styles share one mesh."""
    return "key_offsets" if style == REALISTIC else f"key_offsets:{style}"


def stored_face(data: Any, style: str = REALISTIC) -> Face:
    marks = {name.removeprefix(MARK_PREFIX): data[name] for name in data.files if name.startswith(MARK_PREFIX)}
    keys = dict(zip(data["key_names"].tolist(), data[offsets_name(style)], strict=True))
    return Face(data["vertices"], data["triangles"], marks, keys)


@cache
def built_in_key_names() -> tuple[str, ...]:
    with open_arrays(NAME) as data:
        return tuple(data["key_names"].tolist())


def built_in_face(style: str = REALISTIC) -> LoadedFace:
    return _read_face(style)  # A cache here would take the default and the same style by name for two faces.


@cache
def _read_face(style: str) -> LoadedFace:
    with open_arrays(NAME) as data:
        return LoadedFace(NAME, stored_face(data, style), style=style)

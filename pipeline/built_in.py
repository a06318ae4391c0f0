"""The built-in source face and the sample head, which the build puts in `presets/`."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import Any, Never

import numpy as np

from ..solver.model.errors import TransferError
from ..solver.model.face import Face
from .faces import LoadedFace

NAME, SAMPLE_NAME = "Built-in Face", "Sample Head"
FOLDER = Path(__file__).resolve().parent.parent / "presets"
FILES = {NAME: "built_in_face.npz", SAMPLE_NAME: "sample_head.npz"}
MARK_PREFIX = "mark:"


def open_head(name: str) -> Any:
    if not (FOLDER / FILES[name]).is_file():
        raise TransferError(f"{FILES[name]} is missing from {FOLDER}. Install the extension's zip again")
    return np.load(FOLDER / FILES[name])


def stored_face(data: Any) -> Face:
    marks = {name.removeprefix(MARK_PREFIX): data[name] for name in data.files if name.startswith(MARK_PREFIX)}
    keys = dict(zip(data["key_names"].tolist(), data["key_offsets"], strict=True))
    return Face(data["vertices"], data["triangles"], marks, keys)


@cache
def built_in_key_names() -> tuple[str, ...]:
    with open_head(NAME) as data:
        return tuple(data["key_names"].tolist())


@cache
def built_in_face() -> LoadedFace[Never]:
    with open_head(NAME) as data:
        return LoadedFace(NAME, stored_face(data))

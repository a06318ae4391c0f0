"""Writes the heads that ship with the extension into the folder that is named on the command line."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from expression_transfer.pipeline.built_in import offsets_name
from expression_transfer.pipeline.settings import REALISTIC, STYLES

from .head import Head
from .people import built_in
from .showcase import cartoon


def write(head: Head, path: Path, styles: Mapping[str, Head]) -> None:
    arrays: dict[str, Any] = {
        "vertices": head.vertices.astype(np.float32),
        "face_sizes": head.face_sizes.astype(np.int32),
        "face_vertices": head.face_vertices.astype(np.int32),
        "triangles": head.triangles,
        "objects": head.objects,
        "colours": head.colours.astype(np.float32),
        "key_names": np.array(list(head.keys), str),
        **{offsets_name(style): np.array(list(one.keys.values()), np.float32) for style, one in styles.items()},
        **{f"mark:{name}": chain.astype(np.int32) for name, chain in head.marks.items()},
    }
    np.savez_compressed(path, **arrays)


if __name__ == "__main__":
    write(built_in(), Path(sys.argv[1], "built_in_face.npz"), {style: built_in(style) for style in STYLES})
    write(cartoon(), Path(sys.argv[1], "sample_head.npz"), {REALISTIC: cartoon()})

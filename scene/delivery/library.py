"""Carries a source's objects from one open file into the next, so that their drivers and animation can be copied."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import bpy

from ..meshes import active_scene


def save_library(path: Path, objects: Sequence[bpy.types.Object]) -> None:
    bpy.data.libraries.write(str(path), set(objects), path_remap="ABSOLUTE")


def _all_data() -> set[Any]:
    collections = (
        getattr(bpy.data, about.identifier) for about in bpy.data.bl_rna.properties if about.type == "COLLECTION"
    )
    return {block for collection in collections for block in collection}


@contextmanager
def appended(library: Path | None, names: Sequence[str]) -> Iterator[list[bpy.types.Object]]:
    """Append the library's objects to the open file. Afterwards, remove all of them that the target does not use."""
    if library is None:
        yield []
        return
    data: Any = bpy.data  # The stubs have these calls wrong.
    before = _all_data()
    with data.libraries.load(str(library)) as (_, wanted):
        wanted.objects = list(names)
    added = _all_data() - before
    yield wanted.objects
    users = data.user_map(subset=added)
    while needed := {block for block in added if users[block] - added}:
        added -= needed
    # Shape key data is removed with its mesh.
    bpy.data.batch_remove([block for block in added if not isinstance(block, bpy.types.Key)])
    for obj in (obj for obj in bpy.data.objects if obj not in before and not obj.users_scene):
        active_scene().collection.objects.link(obj)  # It is a control that a driver reads.

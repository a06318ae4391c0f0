"""Carries a source's objects from one open file into the next, for the sake of their drivers and animation."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import bpy

from .meshes import active_scene


def save_library(path: Path, objects: Sequence[bpy.types.Object]) -> None:
    bpy.data.libraries.write(str(path), set(objects), path_remap="ABSOLUTE")


def _all_data() -> set[Any]:
    collections = (
        getattr(bpy.data, about.identifier) for about in bpy.data.bl_rna.properties if about.type == "COLLECTION"
    )
    return {block for collection in collections for block in collection}


@contextmanager
def visiting(library: Path | None, names: Sequence[str]) -> Iterator[list[bpy.types.Object]]:
    """The library's objects in the open file. Afterwards, only what the target uses stays."""
    if library is None:
        yield []
        return
    data: Any = bpy.data  # the stubs have these calls wrong
    before = _all_data()
    with data.libraries.load(str(library)) as (_, wanted):
        wanted.objects = list(names)
    guests = _all_data() - before
    yield wanted.objects
    users = data.user_map(subset=guests)
    while needed := {guest for guest in guests if users[guest] - guests}:
        guests -= needed
    bpy.data.batch_remove([guest for guest in guests if not isinstance(guest, bpy.types.Key)])  # those go with meshes
    for obj in (obj for obj in bpy.data.objects if obj not in before and not obj.users_scene):
        active_scene().collection.objects.link(obj)  # a control that a driver reads

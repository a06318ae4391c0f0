"""The source of a batch. It is read once, and outlasts the opening of each target's file."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import bpy

from ..pipeline.built_in import built_in_face
from ..pipeline.checksums import checksum
from ..pipeline.marking import MarkedFace, with_all_marks
from ..scene.faces import ObjectPiece, SceneFace
from ..scene.files import open_expression_folder, open_file
from ..scene.inputs import read_source_objects
from ..scene.meshes import active_scene
from .faces import FaceChoice, find_head, find_parts, scene_meshes


@dataclass(frozen=True, eq=False)
class Source:
    """A source as arrays.

    found:   its marks that were detected.
    library: a .blend with its `objects`, the head first, where their animation is to be carried over.
    """

    scene: SceneFace
    found: MarkedFace[ObjectPiece] | None = None
    library: Path | None = None
    objects: Sequence[str] = ()

    def signature(self) -> list[object]:
        """Changes whenever the source does."""
        face = self.scene.face
        named = {**face.marks, **face.keys}
        return [checksum(face.vertices, face.triangles, *named.values()), list(named), self.scene.slider_ranges]


def built_in_source() -> Source:
    return Source(built_in_face())


def load_source(choice: FaceChoice, path: Path | None, library: Path | None) -> Source:
    """Read the source from a file or folder, which replaces the open scene, or else from the open scene."""
    if path and path.is_dir():
        choice = replace(choice, head=open_expression_folder(path, choice.head).name)
    elif path:
        open_file(path)
    meshes = scene_meshes()
    head, found = find_head(choice, meshes)
    objects = [head, *find_parts(choice, head, meshes)]
    marked = with_all_marks(read_source_objects(objects), "source")
    if library:
        bpy.data.libraries.write(str(library), set(objects), path_remap="ABSOLUTE")
    scene = replace(marked.loaded, pieces=())
    return Source(scene, replace(found or marked, loaded=scene), library, [obj.name for obj in objects])


def _all_data() -> set[Any]:
    collections = (
        getattr(bpy.data, about.identifier) for about in bpy.data.bl_rna.properties if about.type == "COLLECTION"
    )
    return {block for collection in collections for block in collection}


@contextmanager
def visiting(source: Source | None) -> Iterator[list[bpy.types.Object]]:
    """The source's objects in the open file, if it has a library. Afterwards, only what the target uses stays."""
    if source is None or source.library is None:
        yield []
        return
    data: Any = bpy.data  # the stubs have these calls wrong
    before = _all_data()
    with data.libraries.load(str(source.library)) as (_, wanted):
        wanted.objects = list(source.objects)
    guests = _all_data() - before
    yield wanted.objects
    users = data.user_map(subset=guests)
    while needed := {guest for guest in guests if users[guest] - guests}:
        guests -= needed
    bpy.data.batch_remove([guest for guest in guests if not isinstance(guest, bpy.types.Key)])  # those go with meshes
    for obj in (obj for obj in bpy.data.objects if obj not in before and not obj.users_scene):
        active_scene().collection.objects.link(obj)  # a control that a driver reads

"""--open-face: finds a file's sealed head and its outlines, and has it opened before the transfer."""

from __future__ import annotations

from collections.abc import Sequence

from ..pipeline.stores.outlines import SavedOutlines
from ..pipeline.stores.reading import read_face
from ..pipeline.stores.store import StoredMesh
from ..solver.geometry.vectors import length
from ..solver.model.errors import NothingSealed, TransferError
from ..solver.model.limits import check_size
from .batch import Batch
from .faces import apply_mark_files, find_parts, meshes_but, named_parts
from .opened import Opened


def open_sealed_head(batch: Batch, opened: Opened) -> list[str]:
    """Open the head, and return a note. One that lacks nothing is left as it is, so a folder may hold both kinds."""
    if not batch.options.open_face:
        return []
    choice, source = batch.target_choice, batch.source_choice
    sources = [] if batch.source else [opened.find(batch.options.source), *named_parts(opened, source)]
    meshes = meshes_but(opened, sources)
    apply_mark_files(choice, meshes)
    head = opened.find(choice.head) if choice.head else _sealed_head(batch, opened, meshes)
    check_size(head.vertex_count, 0, f'"{head.name}"')
    parts = find_parts(opened, choice, head, meshes, *sources[:1])
    teeth = batch.options.teeth or not batch.options.no_teeth
    try:
        return [opened.open_face([head, *parts], _outlines_for(batch, head), teeth)]
    except NothingSealed as nothing:
        return [str(nothing)]


def _outlines_for(batch: Batch, head: StoredMesh) -> SavedOutlines | None:
    points = head.in_world()
    return min((one for one in batch.outlines if one.fits(points)), key=lambda one: one.misfit(points), default=None)


def _sealed_head(batch: Batch, opened: Opened, meshes: Sequence[StoredMesh]) -> StoredMesh:
    """Return the mesh that has outlines or marks, or else the one on which a face is seen."""
    from ..pipeline.opening import sealed_piece

    parts = named_parts(opened, batch.target_choice)
    meshes = [mesh for mesh in opened.in_use(meshes) if mesh not in parts and mesh.triangle_count]
    if not meshes:
        raise TransferError("There is no mesh to take as the target")
    meshes.sort(key=lambda mesh: -mesh.vertex_count)
    for mesh in meshes:
        saved = _outlines_for(batch, mesh)
        if len(meshes) == 1 or opened.outlines(mesh) or mesh.is_marked_head() or (saved and saved.bounds is not None):
            return mesh
    if saved := _outlines_for(batch, meshes[0]):  # Outlines without bounds fit any mesh, so the nearest is taken.
        place = next(iter(saved.points.values()))[0]
        return min(meshes, key=lambda mesh: float(length(mesh.in_world() - place).min()))
    return sealed_piece(read_face(meshes)).mesh

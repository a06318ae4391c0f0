"""A character's review and contact sheet, for the report. What is heavy is imported only if they are asked for."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..pipeline.marking import MarkedFace
from ..pipeline.takes import review_mixes
from .batch import Batch
from .host import Host
from .opened import Mesh, Opened, Source, Work
from .showing import Outcome, with_progress

if TYPE_CHECKING:
    from ..pipeline.measuring import Review


def _fields(review: Review) -> Outcome:
    quality = {name: figures.to_dict() for name, figures in review.quality.items()}
    return {"quality": quality, "needs_a_look": review.needs_a_look}


def measure(batch: Batch, opened: Opened[Mesh], work: Work[Mesh]) -> Outcome:
    """Of the keys that a transfer has just made."""
    from ..pipeline.measuring import measure_steps

    source = work.source.face if isinstance(work.source, Source) else opened.read_face(work.source, keys=True)
    face, names = opened.read_face(work.targets, expressions=source.face.keys), opened.key_names(work.targets)
    read = partial(opened.read_motion, face)
    return _fields(with_progress(measure_steps(work, source, face, names, read, review_mixes(batch.take))))


def check(batch: Batch, opened: Opened[Mesh], meshes: Sequence[Mesh], found: MarkedFace[Any] | None) -> Outcome:
    """Of the ARKit keys that the meshes came with. `found` are marks that were detected to find the head."""
    from ..pipeline.measuring import check_steps

    face, names = opened.read_face(meshes), opened.key_names(meshes)
    review = with_progress(check_steps(face, names, partial(opened.read_motion, face), review_mixes(batch.take)))
    return {
        "summary": review.summary(),
        "target": face.name,
        "target_parts": [piece.name for piece in face.pieces[1:]],
        "missing": review.missing,
        "warnings": list(dict.fromkeys([*(found.warnings if found else ()), *review.warnings])),
        "notes": [],
        **_fields(review),
    }


def save_sheet(batch: Batch, opened: Opened[Mesh], meshes: Sequence[Mesh], host: Host, path: Path) -> None:
    from ..formats.pictures import save_png
    from ..pipeline.contact_sheet import contact_sheet

    face, names = opened.read_face(meshes), opened.key_names(meshes)
    read = partial(opened.read_motion, face)
    batch.inputs.check_writable(path)
    sheet = contact_sheet(face, names, read, host.lettering, mixes=review_mixes(batch.take))
    save_png(sheet, path, batch.options.force)

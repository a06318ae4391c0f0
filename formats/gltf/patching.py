"""All that keys bring to a file: their morphs, a VRM's clips, and animations."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path

from ...pipeline.clips import WeightsClip
from ..atomic import Approval
from .animations import add_weights_clip
from .document import Document
from .instances import Instance
from .morphs import Morphs, add_morphs
from .saving import save_document
from .vrm import bind_clips


def save_with_keys(
    document: Document,
    morphs: Morphs,
    clips: Iterable[tuple[Sequence[Instance], WeightsClip]],
    path: Path,
    approve: Approval | None,
) -> list[str]:
    """`morphs` has all meshes of the face, also those that gain none. Returns the VRM's clips that were bound."""
    add_morphs(document, morphs)
    bound = bind_clips(list(morphs)) if morphs else []
    for instances, clip in clips:
        if instances:
            add_weights_clip(instances, clip)
    save_document(document, path, approve)
    return bound

"""Saves a glTF document with new keys: their morph targets, a VRM's expression clips, and animations."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ...pipeline.clips import WeightsClip
from ...pipeline.ledger import RECORD
from ..atomic import Approval
from .animations import add_weights_clip, animation_names, clip_name
from .document import Document
from .instances import Instance
from .morphs import Morphs, add_morphs
from .saving import save_document
from .structure import field
from .vrm import bind_clips


def save_with_keys(
    document: Document,
    morphs: Morphs,
    records: Mapping[Instance, str],
    clips: Iterable[tuple[Sequence[Instance], WeightsClip]],
    path: Path,
    approve: Approval | None,
) -> list[str]:
    """Add the morphs, their `records` and the clips, and save the file. Return the VRM clips that were bound.

    `morphs` must list every mesh of the face, including those that gain no key.
    """
    taken = animation_names(document)
    named = [(meshes, replace(clip, name=clip_name(meshes, clip))) for meshes, clip in clips if meshes]
    add_morphs(document, morphs)
    for instance, text in records.items():  # This comes after the morphs, which may give an instance its own mesh.
        instance.mesh["extras"] = field(instance.mesh, "extras", default={}) | {RECORD: text}
    bound = bind_clips(list(morphs)) if morphs else []
    for instances, clip in named:
        if clip.name not in taken:
            add_weights_clip(instances, clip)
    save_document(document, path, approve)
    return bound

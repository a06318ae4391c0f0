"""Puts a copy of the source's head into exactly the source's frame."""

from __future__ import annotations

from ..anatomy.anatomy import Anatomy
from ..geometry.rigid import Rigid
from ..geometry.vectors import length

_SAME_OUTLINE = 0.01  # In face sizes. Two meshes are the same head if their rims are this close, on average.


def aligned_copy(source: Anatomy, target: Anatomy) -> Anatomy | None:
    """Return the target in the source's frame if it is the same head, even remeshed, or else None.

    Each frame is levelled by its own mesh, and a degree of difference would tilt every key.
    """
    names = [name for name in target.head.skin.openings if name in source.head.skin.openings]
    ours, theirs = target.head.skin.outline(names), source.head.skin.outline(names)
    rigid = Rigid.fit(ours, theirs - ours)
    if length(ours + rigid.offsets(ours) - theirs).mean() > _SAME_OUTLINE:
        return None
    return Anatomy(target.head.turned(rigid.rotation.T), target.count)

"""The motion of platform keys. They are mixed on the source, so that the solver seals their lips and shuts their lids.

A key may be only a share of its mix, and the two shares of each pair add up to the whole:

    left, right:        that side of the face, fading over the middle.
    upper, lower:       that lip, fading over the corners.
    sideways, upright:  the motion along the line from ear to ear, and the rest of it.
    lids:               all but the eyeballs, for a platform that turns those by bones.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

import numpy as np

from ..solver.geometry.vectors import dot, length, smoothstep, unit
from ..solver.model.arrays import Floats
from ..solver.model.face import Face
from ..solver.model.names import Role
from ..solver.model.result import Motion, Part
from .platforms import JAW, SMILES, Recipe, by_plain_spelling, ingredients, shares_of

# How far from the middle one side has faded out, as a share of the distance between the two smiles.
_SIDE_FADE = 0.25
# What follows the jaw by less than the first share of the lower lip's travel is upper lip, and past the second lower.
_LIP_FADE = (0.15, 0.8)


class _Shares:
    """Reads the source's anatomy from how its own keys move it, which tells touching lips apart and needs no marks."""

    def __init__(self, face: Face) -> None:
        self._face, self._by_spelling = face, by_plain_spelling(list(face.keys))

    def _travel(self, arkit_name: str) -> Floats:
        return length(self._face.keys[ingredients(arkit_name, self._by_spelling)[0]]).astype(float)

    @cached_property
    def _smiles(self) -> tuple[Floats, Floats]:
        """The point between the two smiles, and the step from the right one to the left."""
        weights = [self._travel(name) ** 2 + 1e-30 for name in SMILES]
        left, right = (np.average(self._face.vertices, axis=0, weights=one) for one in weights)
        return (left + right) / 2, left - right

    def _left(self, offsets: Floats) -> Floats:
        middle, across = self._smiles
        place = (self._face.vertices - middle) @ across / (dot(across, across) + 1e-30)
        return np.asarray(offsets * smoothstep(-_SIDE_FADE, _SIDE_FADE, place)[:, None])

    def _lower(self, offsets: Floats) -> Floats:
        travel, moved = self._travel(*JAW), length(offsets)
        lower_lip = np.percentile(travel[moved >= moved.max() / 2], 90) + 1e-30
        return np.asarray(offsets * smoothstep(*_LIP_FADE, travel / lower_lip)[:, None])

    def _sideways(self, offsets: Floats) -> Floats:
        across = unit(self._smiles[1])
        return np.outer(offsets @ across, across)

    def of(self, offsets: Floats, share: str) -> Floats:
        shares = {"left": self._left, "lower": self._lower, "sideways": self._sideways}
        others = {"right": self._left, "upper": self._lower, "upright": self._sideways}
        if share in others:
            return np.asarray(offsets - others[share](offsets))
        return shares[share](offsets) if share in shares else offsets


def mix_keys(platforms: Sequence[str], recipes: Mapping[str, Recipe], face: Face) -> dict[str, Floats]:
    """Offsets of each mix."""
    shares, mixes = _Shares(face), {}
    for name, recipe in recipes.items():
        offsets = sum((weight * face.keys[key] for key, weight in recipe.items()), 0 * face.vertices)
        for share in shares_of(platforms, name):
            offsets = shares.of(offsets, share).astype(offsets.dtype)
        mixes[name] = offsets
    return mixes


def as_platform_plays(platforms: Sequence[str], name: str, motion: Motion, parts: Iterable[Part]) -> Motion:
    """A solved key, without its eyeballs if it is only for the lids. The lids were solved over them as they turn."""
    if "lids" not in shares_of(platforms, name):
        return motion
    eyeballs = [part.vertices for part in parts if part.role is Role.EYEBALL]
    kept = ~np.isin(motion.vertices, np.concatenate(eyeballs) if eyeballs else [])
    return Motion(motion.vertices[kept], motion.offsets[kept])

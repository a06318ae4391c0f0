"""Mixes platform keys. They are mixed on the source, so that the solver seals their lips and shuts their lids.

A mask limits a key to a part of its mix. The two masks of each pair add up to the whole:

    left, right:        that side of the face, fading over the middle.
    upper, lower:       that lip, fading over the corners.
    sideways, upright:  the motion along the line from ear to ear, and the rest of it.
    lids:               all but the eyeballs, for a platform that turns those by bones.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property

import numpy as np

from ...solver.geometry.vectors import dot, length, smoothstep, unit
from ...solver.model.arrays import Floats
from ...solver.model.face import Face
from ...solver.model.names import Role
from ...solver.model.result import Motion, Part
from ..names.platforms import JAW, SMILES, Recipe, by_plain_spelling, ingredients, masks_of

# One side has faded out this far past the middle, as a fraction of the distance between the two smiles.
_SIDE_FADE = 0.25
# Upper lip fades into lower lip over this range of travel under jawOpen, as a fraction of the lower lip's travel.
_LIP_FADE = (0.15, 0.8)


class KeyMasks:
    """Masks (n, 3) offsets on a source's (n, 3) `points`. `read` returns the offsets of one of the keys in `names`.

    The masks come from how those keys move the face, which tells touching lips apart and needs no marks.
    """

    def __init__(self, points: Floats, names: Iterable[str], read: Callable[[str], Floats]) -> None:
        self._points, self._by_spelling, self._read = points, by_plain_spelling(list(names)), read

    def _travel(self, arkit_name: str) -> Floats:
        return length(self._read(ingredients(arkit_name, self._by_spelling)[0])).astype(float)

    @cached_property
    def _smiles(self) -> tuple[Floats, Floats]:
        """The point between the two smiles, and the vector from the right one to the left."""
        weights = [self._travel(name) ** 2 + 1e-30 for name in SMILES]
        left, right = (np.average(self._points, axis=0, weights=one) for one in weights)
        return (left + right) / 2, left - right

    def _eyes(self, blink: Floats) -> tuple[Floats, Floats]:
        """Return the same as `_smiles` from a blink of both eyes, which moves down and is at the head's front."""
        weights = dot(blink, blink) + 1e-30
        middle = np.average(self._points, axis=0, weights=weights)
        spreads, axes = np.linalg.eigh(np.cov(self._points.T, aweights=weights, ddof=0))
        left = np.cross(-weights @ blink, middle - self._points.mean(axis=0))
        return middle, axes[:, -1] * np.sqrt(spreads[-1]) * np.sign(left @ axes[:, -1])

    def _left(self, offsets: Floats) -> Floats:
        has_smiles = all(ingredients(name, self._by_spelling) for name in SMILES)
        middle, across = self._smiles if has_smiles else self._eyes(offsets)
        place = (self._points - middle) @ across / (dot(across, across) + 1e-30)
        return np.asarray(offsets * smoothstep(-_SIDE_FADE, _SIDE_FADE, place)[:, None])

    def _lower(self, offsets: Floats) -> Floats:
        travel, moved = self._travel(*JAW), length(offsets)
        lower_lip = np.percentile(travel[moved >= moved.max() / 2], 90) + 1e-30
        return np.asarray(offsets * smoothstep(*_LIP_FADE, travel / lower_lip)[:, None])

    def _sideways(self, offsets: Floats) -> Floats:
        across = unit(self._smiles[1])
        return np.outer(offsets @ across, across)

    def apply(self, offsets: Floats, masks: Iterable[str]) -> Floats:
        parts = {"left": self._left, "lower": self._lower, "sideways": self._sideways}
        complements = {"right": self._left, "upper": self._lower, "upright": self._sideways}
        for mask in masks:
            if mask in parts:
                offsets = parts[mask](offsets).astype(offsets.dtype)
            elif mask in complements:
                offsets = (offsets - complements[mask](offsets)).astype(offsets.dtype)
        return offsets


def mix_keys(recipes: Mapping[str, Recipe], masks: Mapping[str, Sequence[str]], face: Face) -> dict[str, Floats]:
    """Return the (n, 3) offsets of each recipe, limited by its `masks`."""
    key_masks = KeyMasks(face.vertices, face.keys, face.keys.__getitem__)
    keys = {}
    for name, recipe in recipes.items():
        mix = sum((weight * face.keys[key] for key, weight in recipe.items()), 0 * face.vertices)
        keys[name] = key_masks.apply(mix, masks[name])
    return keys


def as_platform_plays(platforms: Sequence[str], name: str, motion: Motion, parts: Iterable[Part]) -> Motion:
    """Drop the eyeballs from a key that has the mask `lids`. Its lids were solved over the turned eyeballs."""
    if "lids" not in masks_of(platforms, name):
        return motion
    eyeballs = [part.vertices for part in parts if part.role is Role.EYEBALL]
    kept = ~np.isin(motion.vertices, np.concatenate(eyeballs) if eyeballs else [])
    return Motion(motion.vertices[kept], motion.offsets[kept])

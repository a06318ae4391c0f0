"""Which keys a transfer makes, and each of them ready to be written."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ..solver.model.errors import TransferError
from ..solver.model.result import Motion
from .faces import AnyPiece, LoadedFace, Piece, SliderRange
from .options import MAX_STRENGTH, Options
from .platforms import mix_keys, mix_recipes
from .report import listed

DEFAULT_SLIDERS = (0.0, 1.0)


@dataclass(frozen=True)
class NewKey:
    """A key to write. Its motion is that of the whole face, in the head's space."""

    name: str
    motion: Motion
    strength: float
    sliders: SliderRange

    def span(self, piece: Piece) -> slice:
        """The rows of the motion that are this object's."""
        first, last = np.searchsorted(self.motion.vertices, (piece.start, piece.stop))
        return slice(int(first), int(last))

    def moves(self, piece: Piece) -> bool:
        span = self.span(piece)
        return bool(span.stop > span.start)


def with_platform_keys(options: Options, source: LoadedFace[AnyPiece]) -> tuple[LoadedFace[AnyPiece], dict[str, str]]:
    """The source with its platform keys, and why any of those could not be mixed."""
    recipes, unmixed = mix_recipes(options.platforms, list(source.face.keys))
    keys = {**source.face.keys, **mix_keys(recipes, source.face)}
    return replace(source, face=replace(source.face, keys=keys)), unmixed


def chosen_keys(options: Options, source: LoadedFace[Piece], unmixed: Mapping[str, str]) -> list[str]:
    """The keys that are asked for, in the source's order."""
    names = list(source.face.keys)
    unknown = [
        name for name in (*(options.keys or ()), *options.strengths) if name not in names and name not in unmixed
    ]
    if unknown:
        raise TransferError(f'The source "{source.name}" has no key named {listed(unknown)}')
    for name, strength in options.strengths.items():
        if not isinstance(strength, int | float) or not 0 <= strength <= MAX_STRENGTH:
            raise TransferError(f"The strength of {name} must be a number from 0 to {MAX_STRENGTH:g}, not {strength!r}")
    if options.keys is not None and not options.keys:
        raise TransferError("No keys are chosen. Choose at least one to transfer")
    return names if options.keys is None else [name for name in names if name in options.keys]

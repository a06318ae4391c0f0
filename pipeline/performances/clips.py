"""An animation of key weights, in the form that the file readers return and the writers take."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count

import numpy as np

from ...solver.model.arrays import Floats
from ..names.spellings import own_spellings

# Times, in seconds, and weights that differ by less than this are equal. Files store both in 32 bits.
_ROUNDING = 1e-3


@dataclass(frozen=True, eq=False)
class WeightsClip:
    """Each key's (k,) `values` at (k,) ascending `times` in seconds. They are interpolated linearly.

    `turns` has the (k, 3, 3) rotations from rest of any bones that turn along, in the space that keys are written in.
    """

    name: str
    times: Floats
    values: Mapping[str, Floats]
    turns: Mapping[str, Floats] = field(default_factory=dict)

    @classmethod
    def of_curves(cls, name: str, curves: Mapping[str, tuple[Floats, Floats]]) -> WeightsClip:
        """Build a clip from a (times, values) curve for each key, by sampling every curve at all the times."""
        times = np.unique(np.concatenate([own for own, _ in curves.values()]).astype(np.float32))
        return cls(name, times, {key: np.interp(times, *curve) for key, curve in curves.items()})

    def on_keys(self, names: Sequence[str]) -> WeightsClip:
        """Return the clip with only the keys in `names`, renamed to the spelling that they have there."""
        spelled = own_spellings(self.values, names)
        renamed = {spelled.get(key, key): values for key, values in self.values.items()}
        return replace(self, values={key: values for key, values in renamed.items() if key in names})

    def plays_like(self, other: WeightsClip) -> bool:
        """Whether both clips give the same weights at the same times. Keys that only `other` has must stay still."""
        return (
            not self.turns  # They are not read from files, so nothing shows that they are the same.
            and abs(self.times[-1] - other.times[-1]) < _ROUNDING
            and self.values.keys() <= other.values.keys()
            and all(
                np.allclose(np.interp(self.times, other.times, values), self.values.get(key, values[0]), atol=_ROUNDING)
                for key, values in other.values.items()
            )
        )

    def name_in_file(self, taken: Collection[str], clips: Iterable[WeightsClip]) -> str:
        """Return the name for this clip in a file whose animations have the `taken` names and include `clips`.

        If the file already has an identical clip, that clip's name is returned. Otherwise the name is a free one.
        """
        copies = (clip.name for clip in clips if is_numbered_copy(clip.name, self.name) and self.plays_like(clip))
        names = (f"{self.name}.{number:03}" if number else self.name for number in count())
        own = next(copies, None) if self.name in taken else None
        return own or next(name for name in names if name not in taken)


def is_numbered_copy(name: str, original: str) -> bool:
    """Whether `name` is `original`, with or without a number such as the one in `Take.001`."""
    stem, _, number = name.rpartition(".")
    return name == original or (stem == original and number.isdecimal())

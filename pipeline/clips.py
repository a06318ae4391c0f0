"""An animation of keys, as a file's writer takes it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..solver.model.arrays import Floats
from .spellings import own_spellings


@dataclass(frozen=True, eq=False)
class WeightsClip:
    """Each key's `values` at rising `times`, in seconds, joined by straight lines."""

    name: str
    times: Floats
    values: Mapping[str, Floats]

    @classmethod
    def of_curves(cls, name: str, curves: Mapping[str, tuple[Floats, Floats]]) -> WeightsClip:
        """From keys that each have times of their own."""
        times = np.unique(np.concatenate([own for own, _ in curves.values()]).astype(np.float32))
        return cls(name, times, {key: np.interp(times, *curve) for key, curve in curves.items()})

    def on_keys(self, names: Sequence[str]) -> WeightsClip:
        """For those keys alone, as they are spelled there."""
        spelled = own_spellings(self.values, names)
        renamed = {spelled.get(key, key): values for key, values in self.values.items()}
        return replace(self, values={key: values for key, values in renamed.items() if key in names})

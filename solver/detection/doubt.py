"""Doubt is a penalty against taking an opening for an eye or the mouth. It is 0 for a flawless one."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

# Full support from `cues` removes this fraction of the doubt about an opening's shape.
SUPPORT_DISCOUNT = 0.7


@dataclass(frozen=True)
class Range:
    """The range in which a measure adds no doubt. Each `step` outside it adds 1.

    If `is_ratio`, the step is a factor. The range's lower end falls to `supported` as support rises from 0 to 1.
    """

    low: float
    high: float
    step: float
    supported: float | None = None
    is_ratio: bool = False

    def doubt(self, value: float, support: float = 0.0) -> float:
        low = self.low if self.supported is None else self.low + (self.supported - self.low) * support
        if self.is_ratio:
            value = float(np.clip(value, 1e-9, 1e9))
            return float(np.log(max(low / value, value / self.high, 1)) / np.log(self.step))
        return float(max(low - value, value - self.high, 0) / self.step)

"""The solver's settings, declared once. The panel, the command line and presets follow them."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from typing import Any

from .errors import TransferError


def setting(default: object, label: str, description: str, **limits: object) -> Any:
    """Return a dataclass field with its interface text, and either `choices` (value to label) or `min` and `max`."""
    return field(default=default, metadata={"label": label, "description": description, **limits})


@dataclass(frozen=True)
class Settings:
    """How keys are transferred. The defaults suit every kind of head."""

    eyelids: str = setting(
        "BOTH",
        "Eyelids",
        "Eyes whose lids are made to meet and to slide over the eyeball",
        choices={"BOTH": "Both", "LEFT": "Left", "RIGHT": "Right", "NONE": "Off"},
    )
    eyelid_weight: float = setting(
        1.0, "Eyelid Weight", "How firmly the lids close as the source's do", min=0.0, max=100.0
    )
    lid_gap: float = setting(
        0.0, "Lid Gap", "Gap that shut lids keep, in percent of the eye's width", min=0.0, max=20.0
    )
    lips: bool = setting(True, "Lips", "Keep the target's own bite, and seal the lips where the source's seal")
    lip_weight: float = setting(
        1.0, "Lip Weight", "How firmly the lips part and meet as the source's do", min=0.0, max=100.0
    )
    lip_tolerance: float = setting(
        0.25,
        "Lip Tolerance",
        "Largest error left between paired lips, in percent of the mouth's width",
        min=0.0,
        max=20.0,
    )
    smoothing: bool = setting(True, "Smoothing", "Even out lumps, and open folds that the source does not have")
    smoothing_weight: float = setting(
        1.0, "Smoothing Weight", "How firmly each moving vertex follows its neighbours", min=0.0, max=100.0
    )

    def eyelid_weight_of(self, side: str) -> float:
        """Return the eyelid weight for the side `L` or `R`, which is zero if `eyelids` leaves that eye out."""
        return self.eyelid_weight * (self.eyelids in ("BOTH", {"L": "LEFT", "R": "RIGHT"}[side]))

    def __post_init__(self) -> None:
        for one in fields(self):
            value, about = getattr(self, one.name), one.metadata
            if "choices" in about:
                valid = isinstance(value, str) and value in about["choices"]
                expected = "one of " + ", ".join(about["choices"])
            elif "min" in about:
                is_number = isinstance(value, int | float) and not isinstance(value, bool)
                valid = is_number and about["min"] <= value <= about["max"]
                expected = f"a number from {about['min']:g} to {about['max']:g}"
            else:
                valid, expected = isinstance(value, bool), "true or false"
            if not valid:
                raise TransferError(f"Setting {one.name} must be {expected}, not {value!r}")

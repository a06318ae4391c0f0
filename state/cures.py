"""The label and the advice of the button for each `Cure`. Editing the key has a button of its own."""

from __future__ import annotations

from ..solver.review.faults import Cure

_AGAIN = "Then transfer again"
CURES = {
    Cure.LID_MARKS: (
        "Check the Lid Marks",
        f"The marks must run along the lids' edges. Mark any that do not. {_AGAIN}",
    ),
    Cure.LIP_MARKS: (
        "Check the Lip Marks",
        f"The marks must run where the lips meet. Mark them if they do not. {_AGAIN}",
    ),
    Cure.PARTS: (
        "Check the Parts",
        f"Press Ctrl+L for the whole piece, and give it the right role under Parts. {_AGAIN}",
    ),
    Cure.LOWER_TEETH: ("Make Them Lower Teeth", "Give that role to what was taken for the tongue, and transfer again"),
    Cure.LINING: ("Line the Mouth", "Let Open Face give the mouth a lining, teeth and a tongue, and transfer again"),
    Cure.PROTECT: ("Hold It Still", f"Select all that must not move, and press Protect under Parts. {_AGAIN}"),
}

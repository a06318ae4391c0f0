"""The label and the advice of the button for each `Cure`. Editing the key has a button of its own."""

from __future__ import annotations

from ..solver.review.faults import Cure

CURES = {
    Cure.LID_MARKS: ("Check the Lid Marks", "The marks must run along the lids' edges. Replace any that do not"),
    Cure.LIP_MARKS: ("Check the Lip Marks", "The marks must run where the lips meet. Replace them if they do not"),
    Cure.PARTS: ("Check the Parts", "Press Ctrl+L to select the whole piece, and say what it is"),
    Cure.LOWER_TEETH: ("Make Them Lower Teeth", "Give that role to what was taken for the tongue, and transfer again"),
    Cure.LINING: ("Line the Mouth", "Let Open Face give the mouth a lining, teeth and a tongue, and transfer again"),
    Cure.PROTECT: ("Hold It Still", "Select all that must not move, and press Protect"),
}

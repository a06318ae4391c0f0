"""What a review can find, in an artist's words, each with its likely cause and what cures it."""

from __future__ import annotations

from enum import Enum


class Cure(Enum):
    """The first thing that an artist should try on a fault."""

    LID_MARKS = "lid_marks"
    LIP_MARKS = "lip_marks"
    PARTS = "parts"
    LOWER_TEETH = "lower_teeth"
    LINING = "lining"
    PROTECT = "protect"
    SCULPT = "sculpt"


_LIP_LOOP = "The lips may be marked on the wrong loop"


class Fault(Enum):
    """What is seen, why that may be, and the cure."""

    EYE_ELSEWHERE = "The eye stays in view", "The lids may be marked on something else", Cure.LID_MARKS
    NO_EYE = (
        "No eye is seen between the lids",
        "They may be marked on something else, or the eyeball is no part",
        Cure.LID_MARKS,
    )
    OTHER_EYE = "The other eye shuts", "Left and right may be swapped: left is the character's own", Cure.SCULPT
    EYE_OPEN = "The lids do not meet", "The key may stop short, or they may be marked on the wrong loop", Cure.LID_MARKS
    EYE_SHOWS = "The eye shows through shut lids", "The lids may pass inside the eyeball", Cure.SCULPT
    EYE_PAINTED = "The eye's paint stays on a shut lid", "The eye may be outlined or marked too small", Cure.LID_MARKS
    EYE_THROUGH_LID = (
        "The eye comes through a lid",
        "A piece of the eye may have been taken for another part",
        Cure.PARTS,
    )
    LIDS_CROSS = "The lids pass through each other", "The keys may push them too far when added up", Cure.SCULPT
    EYE_STILL = (
        "The eye does not turn",
        "The eyeball may not have been taken for one, or only a bone turns it",
        Cure.PARTS,
    )
    CARD_CUT = "The skin cuts through lashes, brows or a beard", "They may have been taken for a still part", Cure.PARTS
    LINER_LOST = (
        "The dark line of the upper lid vanishes",
        "It may roll under the lid, or sink behind the lower one",
        Cure.SCULPT,
    )
    MOUTH_GLUED = "The mouth does not open", _LIP_LOOP, Cure.LIP_MARKS
    MOUTH_WALLED = "The mouth opens on a wall of skin", _LIP_LOOP, Cure.LIP_MARKS
    MOUTH_COVERED = "A piece hangs across the open mouth", "It may have been taken for the wrong part", Cure.PARTS
    JAW_IN_COLLAR = "A collar or the body shows inside the open mouth", "The jaw may drop through it", Cure.SCULPT
    CLENCHED = "The mouth opens on clenched teeth", "Both rows may have been taken for one jaw's", Cure.PARTS
    HOLLOW = (
        "The open mouth shows the inside of the head",
        "It may have a lining that is no part, or none. Open Face adds one",
        Cure.LINING,
    )
    LIPS_APART = "The lips do not seal", "The keys may not cancel when added up", Cure.SCULPT
    LIPS_CROSS = "The lips pass through each other", "The keys may push them too far when added up", Cure.SCULPT
    TEETH_OUT = "Teeth come out with the tongue", "The lower teeth may have been taken for the tongue", Cure.LOWER_TEETH
    TEETH_THROUGH = "Teeth or the tongue come through the skin", "They may be riding the wrong jaw", Cure.PARTS
    LINING_THROUGH = "The mouth's lining comes through the skin", "It may lag behind the lips or cheeks", Cure.SCULPT
    PART_DRIFTS = (
        "Hair or clothes move with the face",
        "They may have been taken for a part that follows it",
        Cure.PARTS,
    )
    SKIN_DRIFTS = "Skin far from the face moves", "Nothing may be holding the neck or the skull still", Cure.PROTECT
    SEAM_TEARS = "A seam tears open", "The piece on its other side may lack this key", Cure.PARTS
    FOLDS = "The skin folds over", "The key may be too strong for this face", Cure.SCULPT

    def __init__(self, seen: str, cause: str, cure: Cure) -> None:
        self.text, self.cure = f"{seen}. {cause}", cure


def cure_for(problem: str) -> Cure:
    """Return the cure for one of a quality's `problems`. An older file may have stored other words for it."""
    return next((fault.cure for fault in Fault if fault.text == problem), Cure.SCULPT)

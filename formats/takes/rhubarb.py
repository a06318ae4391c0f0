"""Reads the mouth cues of Rhubarb Lip Sync and Papagayo. They jump from shape to shape, so the take eases them."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise
from xml.etree import ElementTree

from ...pipeline.performances.takes import MAX_SECONDS, Take, eased
from ...solver.model.errors import TransferError

_SHAPES: dict[str, Mapping[str, float]] = {
    "A": {"vrc.v_pp": 1.0},
    "B": {"vrc.v_ss": 1.0},
    "C": {"vrc.v_e": 1.0},
    "D": {"vrc.v_aa": 1.0},
    "E": {"vrc.v_oh": 0.7},
    "F": {"vrc.v_ou": 1.0},
    "G": {"vrc.v_ff": 1.0},
    "H": {"vrc.v_nn": 1.0, "vrc.v_aa": 0.25},
    "X": {},
}
_PRESTON_BLAIR = {"MBP": "A", "ETC": "B", "E": "C", "AI": "D", "O": "E", "U": "F", "FV": "G", "L": "H", "REST": "X"}
_PRESTON_BLAIR |= {"WQ": "F"}  # Only Papagayo has this one.
_DAT_HEADER, _DAT_RATE = "MohoSwitch1", 24
_EASING = 0.08  # The mouth takes this many seconds to move into a shape.
# Rhubarb's cues already lead the sound, and the easing adds to that lead. This many seconds bring the lips in sync.
_DELAY = 0.045
_CUE = re.compile(r'(?m)^["\t ,;]*(\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?)["\t ,;]+([A-Za-z]+)["\t ,;]*$')
_UNKNOWN = "it is neither a CSV whose header has Time or Timecode, nor a file from Rhubarb Lip Sync or Papagayo"

# A cue is a mouth shape's start time in seconds, and its name.
Cue = tuple[float, str]


def parse(name: str, text: str, rate: float | None) -> Take:
    start = text.lstrip()
    if start.startswith(_DAT_HEADER):
        frames = _text_cues(text.replace(_DAT_HEADER, "", 1))
        cues = [(max(frame - 1, 0) / (rate or _DAT_RATE), shape) for frame, shape in frames]
        note = f"A DAT file does not say its rate. It was read at the usual {_DAT_RATE} frames a second"
        return replace(_take(name, cues), notes=() if rate else (note,))
    return _take(name, _json_or_xml_cues(start) if start.startswith(("{", "<")) else _text_cues(text))


def _text_cues(text: str) -> list[Cue]:
    cues = []
    for number, line in enumerate(text.split("\n"), 1):
        if match := _CUE.fullmatch(line):
            cues.append((float(match[1].replace(",", ".")), match[2]))
        elif line.strip('" \t,;'):
            raise TransferError(
                f'line {number} is "{line[:30]}", not a time and a mouth shape' if _CUE.search(text) else _UNKNOWN
            )
    return cues


def _json_or_xml_cues(text: str) -> list[Cue]:
    """Read the cues of a JSON or XML file. A rest is added where the last cue ends."""
    try:
        if text.startswith("{"):
            spans = [(cue["start"], cue["end"], cue["value"]) for cue in json.loads(text)["mouthCues"]]
        else:
            spans = [
                (cue.attrib["start"], cue.attrib["end"], cue.text)
                for cue in ElementTree.fromstring(text).iter("mouthCue")
            ]
        return [
            *((float(start), str(shape).strip()) for start, _, shape in spans),
            *((float(end), "X") for _, end, _ in spans[-1:]),
        ]
    except KeyError as error:
        raise TransferError(f"it lacks the field {error} of a file from Rhubarb Lip Sync") from None
    except (ValueError, TypeError, RecursionError, ElementTree.ParseError) as error:
        raise TransferError(f"it is not as Rhubarb Lip Sync writes it: {error}") from None


def _take(name: str, cues: list[Cue]) -> Take:
    if not any(shape.upper() not in ("X", "REST") for _, shape in cues):
        raise TransferError("it has no mouth cues but rest" if cues else _UNKNOWN)
    # Rhubarb's letters and Preston Blair's names both include E, so the other names tell which set is used.
    is_preston_blair = any(shape.upper() in _PRESTON_BLAIR.keys() - _SHAPES.keys() for _, shape in cues)
    shapes = (
        {name: _SHAPES[letter] for name, letter in _PRESTON_BLAIR.items()} | {"X": {}} if is_preston_blair else _SHAPES
    )
    for (before, _), (seconds, shape) in pairwise([(0.0, "X"), *cues]):
        if shape.upper() not in shapes:
            raise TransferError(f'"{shape[:30]}" at {seconds:g} s is none of the mouth shapes {", ".join(shapes)}')
        if not before <= seconds <= MAX_SECONDS:
            raise TransferError(
                f"the cue at {seconds:g} s is before the one above it, or past {MAX_SECONDS // 3600} hours"
            )
    poses: list[tuple[float, Mapping[str, float]]] = [(0.0, {})]
    for start, shape in cues:
        seconds = start + _DELAY
        last, held = poses[-1]
        if seconds == last:
            poses.pop()
        else:  # Hold the previous shape until the easing starts, and for at least a third of its time.
            poses.append((max(seconds - _EASING, (2 * last + seconds) / 3), held))
        poses.append((seconds, shapes[shape.upper()]))
    return eased(name, poses)

"""Live Link Face's CSV: a timecode and 52 weights to a row, as the app or a spreadsheet saved it."""

from __future__ import annotations

import csv
import re

import numpy as np

from ...pipeline.report import counted
from ...pipeline.spellings import arkit_name
from ...pipeline.takes import MAX_SECONDS, Take
from ...solver.model.arrays import Floats
from ...solver.model.errors import TransferError

_HEADER = re.compile(r'(?im)^(?:.*[,;\t|])?[" ]*time ?code[" ]*([,;\t|])')
_HEADER_WITHIN = 20_000  # characters: room for a title above it
_TIMECODE = re.compile(r"'?(\d{1,2}):(\d\d?):(\d\d?)[:;](\d\d?(?:[.,]\d+)?)")
_DAY = 24 * 3600
_RATE = 60  # timecode frames a second, also in a take recorded at 30
_SLOWER_RATES = (24, 25, 30)  # of a timecode from elsewhere, whose frames never count past these
_WEIGHTS = (-0.5, 1.5)  # a tracker overshoots a little; more is in other units
_LONG_GAP = 1.0  # seconds
# The app has these on the other side from every other pair of keys.
_SWAPPED = {"mouthLeft": "mouthRight", "mouthRight": "mouthLeft", "jawLeft": "jawRight", "jawRight": "jawLeft"}


def has_header(text: str) -> bool:
    return bool(_HEADER.search(text, 0, _HEADER_WITHIN))


def parse(name: str, text: str, swap_sides: bool) -> Take:
    header = _HEADER.search(text, 0, _HEADER_WITHIN)
    assert header
    first_line = text.count("\n", 0, header.start()) + 1
    try:
        titles, *rows = csv.reader(text[header.start() :].split("\n"), delimiter=header[1], skipinitialspace=True)
    except csv.Error as error:
        raise TransferError(f"it is not a table: {error}") from None
    clock = [title.replace(" ", "").lower() for title in titles].index("timecode")
    columns = _key_columns(titles)
    last = max(clock, *columns.values())
    # A row without weights is a frame in which the app saw no face.
    lines = [
        line
        for line, row in enumerate(rows)
        if len(row) > last and row != titles and any(row[column].strip() for column in columns.values())
    ]
    cut = sum(any(row[min(columns.values()) :]) for row in rows if len(row) <= last)
    if not lines:
        raise TransferError("it has no rows with a weight under each key's name")
    rows, lines = [rows[line] for line in lines], [line + first_line + 1 for line in lines]
    width = max(column for column, title in enumerate(titles) if title.strip()) + 1
    if wide := next((line for line, row in zip(lines, rows, strict=True) if any(row[width:])), None):
        raise TransferError(
            f"line {wide} has more values than the header has names. Are its decimals written with commas?"
        )
    times = _times([row[clock] for row in rows], lines)
    weights = _weights([[row[column] for column in columns.values()] for row in rows], lines, list(columns))
    kept = np.r_[True, np.diff(times) > 0]
    names = [_SWAPPED.get(key, key) if swap_sides else key for key in columns]
    notes = [f"Left out {counted(cut, 'row')} that had too few values"] if cut else []
    if gaps := int((np.diff(times) > _LONG_GAP).sum()):
        notes.append(f"Blended across {counted(gaps, 'gap')} of over a second without a face")
    return Take(name, times[kept], dict(zip(names, weights[kept].T, strict=True)), tuple(notes))


def _key_columns(titles: list[str]) -> dict[str, int]:
    columns: dict[str, int] = {}
    for column, title in enumerate(titles):
        if (key := arkit_name(title)) and columns.setdefault(key, column) != column:
            raise TransferError(f"it has two columns for {key}. Delete one")
    if not columns:
        raise TransferError("none of its columns is named for an ARKit key, such as EyeBlinkLeft")
    return columns


def _times(cells: list[str], lines: list[int]) -> Floats:
    """Seconds from the first row."""
    matches = [_TIMECODE.fullmatch(cell.strip()) for cell in cells]
    if None in matches:
        row = matches.index(None)
        raise TransferError(
            f'line {lines[row]} has the timecode "{cells[row][:30]}", not HH:MM:SS:FF. '
            "If a spreadsheet has changed it, use the app's own file"
        )
    hours, minutes, seconds, frames = np.array(
        [(*match.groups()[:3], match[4].replace(",", ".")) for match in matches if match], float
    ).T
    whole = 3600 * hours + 60 * minutes + seconds
    whole += _DAY * np.cumsum(np.diff(whole, prepend=whole[0]) < -_DAY / 2)  # past midnight
    has_whole_second = len(np.unique(whole)) > 2 and len(whole) > 10 * np.ptp(whole)
    rate = next((rate for rate in _SLOWER_RATES if has_whole_second and frames.max() < rate), _RATE)
    times = whole + frames / rate
    if len(back := np.flatnonzero(np.diff(times) < -1 / rate)):
        raise TransferError(f"its timecode goes back at line {lines[back[0] + 1]}. Sort the rows by Timecode")
    if times[-1] - times[0] > MAX_SECONDS:
        raise TransferError(f"its timecodes span more than {MAX_SECONDS // 3600} hours. Split the take")
    return np.asarray(np.maximum.accumulate(times) - times[0])


def _number(cell: str) -> float:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return np.nan


def _weights(cells: list[list[str]], lines: list[int], keys: list[str]) -> Floats:
    try:
        weights = np.array(cells, float)
    except ValueError:  # decimal commas, or something that is no number
        weights = np.array([[_number(cell) for cell in row] for row in cells])
    if len(wrong := np.argwhere(~((weights >= _WEIGHTS[0]) & (weights <= _WEIGHTS[1])))):
        row, column = wrong[0]
        raise TransferError(
            f'line {lines[row]} has "{cells[row][column][:30]}" for {keys[column]}, which is not a weight from 0 to 1'
        )
    return weights.clip(0, 1)

"""Live Link Face's CSV: a timecode and 52 weights to a row, as the app or a spreadsheet saved it."""

from __future__ import annotations

import csv
import re
from contextlib import suppress

import numpy as np

from ...pipeline.report import counted
from ...pipeline.spellings import arkit_name
from ...pipeline.takes import MAX_SECONDS, Take
from ...solver.model.arrays import Floats
from ...solver.model.errors import TransferError

_HEADER = re.compile(r'(?im)^(?=.*time ?code[" ]*(?:[,;\t|]|$))[^,;\t|\n]*([,;\t|])')
_HEADER_WITHIN = 20_000  # characters: room for a title above it
_TIMECODE = re.compile(r"'?(\d{1,2}):(\d\d?):(\d\d?)[:;](\d\d?(?:\.\d+)?)")
_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
_DAY = 24 * 3600
_RATE = 60  # timecode frames a second, also in a take recorded at 30
_SLOWER_RATES = (24, 25, 30)  # of a timecode from elsewhere, whose frames never count past these
_LEAST, _MOST = -0.5, 1.5  # a tracker overshoots a little; more is in other units
_LONG_GAP = 1.0  # seconds
# The app has these on the other side from every other pair of keys.
_SWAPPED = {"mouthLeft": "mouthRight", "mouthRight": "mouthLeft", "jawLeft": "jawRight", "jawRight": "jawLeft"}


def has_header(text: str) -> bool:
    return bool(_HEADER.search(text, 0, _HEADER_WITHIN))


def parse(name: str, text: str, swap_sides: bool) -> Take:
    header = _HEADER.search(text, 0, _HEADER_WITHIN)
    assert header
    first_line = text.count("\n", 0, header.start()) + 1
    top, *below = _with_tabs(text[header.start() :], header[1])
    titles = top.split("\t")
    clock = next(
        (column for column, title in enumerate(titles) if title.replace(" ", "").lower().endswith("timecode")), 0
    )
    columns = _key_columns(titles)
    rows: dict[int, str] = {}
    cut, last = 0, max(clock, *columns.values())
    for line, row in enumerate(below, first_line + 1):
        if (count := row.count("\t") + 1) > len(titles):
            raise TransferError(
                f"line {line} has more values than the header has names. Are its decimals written with commas?"
            )
        if count > last and row != top:
            rows[line] = row
        elif row != top:  # with no weights at all, it is a frame in which the app saw no face
            cut += count > min(columns.values())
    if not rows:
        raise TransferError("it has no rows with a weight under each key's name")
    times = _times([row.split("\t", clock + 1)[clock] for row in rows.values()], list(rows))
    weights = _weights(rows, columns)
    kept = np.r_[True, np.diff(times) > 0]
    names = [_SWAPPED.get(key, key) if swap_sides else key for key in columns]
    notes = [f"Left out {counted(cut, 'row')} that had too few values"] if cut else []
    if gaps := int((np.diff(times) > _LONG_GAP).sum()):
        notes.append(f"Blended across {counted(gaps, 'gap')} of over a second without a face")
    return Take(name, times[kept], dict(zip(names, weights[kept].T, strict=True)), tuple(notes))


def _with_tabs(text: str, delimiter: str) -> list[str]:
    """The lines with tabs between their cells, decimal points, no quotes and no empty cells at their ends."""
    if '"' not in text:
        text = text.replace(delimiter, "\t")
    else:
        try:
            text = "\n".join(map("\t".join, csv.reader(text.split("\n"), delimiter=delimiter, skipinitialspace=True)))
        except csv.Error as error:
            raise TransferError(f"it is not a table: {error}") from None
    return [line.rstrip() for line in text.replace(",", ".").split("\n")]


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
    hours, minutes, seconds, frames = np.array([match.groups() for match in matches if match], float).T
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


def _weights(rows: dict[int, str], columns: dict[str, int]) -> Floats:
    with suppress(ValueError):
        weights = np.loadtxt(
            list(rows.values()), delimiter="\t", usecols=list(columns.values()), comments=None, ndmin=2
        )
        if weights.min() >= _LEAST and weights.max() <= _MOST:
            return weights.clip(0, 1)
    for line, row in rows.items():
        cells = row.split("\t")
        for key, column in columns.items():
            if not _NUMBER.fullmatch(cell := cells[column].strip()) or not _LEAST <= float(cell) <= _MOST:
                raise TransferError(f'line {line} has "{cell[:30]}" for {key}, which is not a weight from 0 to 1')
    raise TransferError("its weights are not plain numbers")

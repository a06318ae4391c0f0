"""Reads Live Link Face's CSV, also after a spreadsheet has saved it. Each row has a timecode and 52 weights."""

from __future__ import annotations

import csv
import re
from contextlib import suppress

import numpy as np

from ...pipeline.names.spellings import arkit_name
from ...pipeline.performances.takes import MAX_SECONDS, Take
from ...pipeline.report import counted
from ...solver.model.arrays import Floats
from ...solver.model.errors import TransferError
from .sides import with_sides_matched

_HEADER = re.compile(r'(?im)^(?=.*time ?code[" ]*(?:[,;\t|]|$))[^,;\t|\n]*([,;\t|])')
_HEADER_WITHIN = 20_000  # The header must lie within this many characters, which leaves room for a title.
_TIMECODE = re.compile(r"'?(\d{1,2}):(\d\d?):(\d\d?)[:;](\d{1,3}(?:\.\d+)?)")
_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
_DAY = 24 * 3600
_APP_RATE = 60  # The app's timecode counts 60 frames a second, even in a take recorded at 30.
# A tracker overshoots 0 and 1 a little. Values beyond these limits are in other units, such as percent.
_MIN_WEIGHT, _MAX_WEIGHT = -0.5, 1.5
_LONG_GAP = 1.0  # seconds


def has_header(text: str) -> bool:
    return bool(_HEADER.search(text, 0, _HEADER_WITHIN))


def parse(name: str, text: str, swap_sides: bool) -> Take:
    header = _HEADER.search(text, 0, _HEADER_WITHIN)
    assert header
    first_line = text.count("\n", 0, header.start()) + 1
    top, *below = _tab_separated_lines(text[header.start() :], header[1])
    titles = top.split("\t")
    time_column = next(
        (column for column, title in enumerate(titles) if title.replace(" ", "").lower().endswith("timecode")), 0
    )
    columns = _key_columns(titles)
    rows: dict[int, str] = {}
    short_rows, last = 0, max(time_column, *columns.values())
    for line, row in enumerate(below, first_line + 1):
        if (count := row.count("\t") + 1) > len(titles):
            raise TransferError(
                f"line {line} has more values than the header has names. Are its decimals written with commas?"
            )
        if count > last and row != top:
            rows[line] = row
        elif row != top:  # A row with no weights at all is not damaged: the app saw no face in that frame.
            short_rows += count > min(columns.values())
    if not rows:
        raise TransferError("it has no rows with a weight under each key's name")
    times, rate_notes = _times([row.split("\t", time_column + 1)[time_column] for row in rows.values()], list(rows))
    weights = _weights(rows, columns)
    kept = np.r_[True, np.diff(times) > 0]
    curves = dict(zip(columns, weights[kept].T, strict=True))
    notes = [f"Left out {counted(short_rows, 'row')} that had too few values"] if short_rows else []
    if gaps := int((np.diff(times) > _LONG_GAP).sum()):
        notes.append(f"Blended across {counted(gaps, 'gap')} of over a second without a face")
    return Take(name, times[kept], with_sides_matched(curves) if swap_sides else curves, (*notes, *rate_notes))


def _tab_separated_lines(text: str, delimiter: str) -> list[str]:
    """Return the lines as tab-separated cells, with decimal points, and without quotes or trailing empty cells."""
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


def _times(cells: list[str], lines: list[int]) -> tuple[Floats, list[str]]:
    """Return each row's time in seconds from the first row, and a note if the frame rate had to be assumed."""
    matches = [_TIMECODE.fullmatch(cell.strip()) for cell in cells]
    if None in matches:
        row = matches.index(None)
        raise TransferError(
            f'line {lines[row]} has the timecode "{cells[row][:30]}", not HH:MM:SS:FF. '
            "If a spreadsheet has changed it, use the app's own file"
        )
    hours, minutes, seconds, frames = np.array([match.groups() for match in matches if match], float).T
    whole = 3600 * hours + 60 * minutes + seconds
    whole += _DAY * np.cumsum(np.diff(whole, prepend=whole[0]) < -_DAY / 2)  # The clock wraps at midnight.
    measured_rate = _frame_rate(whole, frames)
    rate = measured_rate or max(_APP_RATE, int(frames.max()) + 1)
    times = whole + frames / rate
    if len(back := np.flatnonzero(np.diff(times) < -1 / rate)):
        raise TransferError(f"its timecode goes back at line {lines[back[0] + 1]}. Sort the rows by Timecode")
    if times[-1] - times[0] > MAX_SECONDS:
        raise TransferError(f"its timecodes span more than {MAX_SECONDS // 3600} hours. Split the take")
    # Only the app writes fractions of a frame, and its rate is known.
    is_assumed = not measured_rate and np.ptp(frames) > 0 and not (frames % 1).any()
    notes = [f"The timecodes do not show their rate. They were read at {rate} frames a second"] if is_assumed else []
    return np.maximum.accumulate(times) - times[0], notes


def _frame_rate(seconds: Floats, frames: Floats) -> int | None:
    """Return the number at which the frame count wraps to 0, from each row's whole `seconds` and `frames`, both (n,).

    Rows are evenly spaced, so the step into a new second is as long as the usual step within one. Returns None if rows
    were dropped at the end of every second.
    """
    ticks, steps = np.diff(seconds), np.diff(frames)
    within = steps[(ticks == 0) & (steps > 0)]
    if not len(within):
        return None
    estimates, least = np.median(within) - steps[ticks == 1], int(frames.max()) + 1
    return max(round(float(np.median(estimates))), least) if (estimates.round() >= least).any() else None


def _weights(rows: dict[int, str], columns: dict[str, int]) -> Floats:
    """Return (rows, keys) weights, clamped to 0..1. If parsing fails, the rows are searched for the cell to blame."""
    with suppress(ValueError):
        weights = np.loadtxt(
            list(rows.values()), delimiter="\t", usecols=list(columns.values()), comments=None, ndmin=2
        )
        if weights.min() >= _MIN_WEIGHT and weights.max() <= _MAX_WEIGHT:
            return weights.clip(0, 1)
    for line, row in rows.items():
        cells = row.split("\t")
        for key, column in columns.items():
            if not _NUMBER.fullmatch(cell := cells[column].strip()) or not _MIN_WEIGHT <= float(cell) <= _MAX_WEIGHT:
                raise TransferError(f'line {line} has "{cell[:30]}" for {key}, which is not a weight from 0 to 1')
    raise TransferError("its weights are not plain numbers")

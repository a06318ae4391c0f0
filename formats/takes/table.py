"""Reads and writes a take as a table with a time column and ARKit names, as Live Link Face and Audio2Face write it."""

from __future__ import annotations

import csv
import re
from contextlib import suppress

import numpy as np

from ...pipeline.names.spellings import ARKIT_NAMES, arkit_name, plain_spelling
from ...pipeline.performances.takes import AXES, MAX_SECONDS, TURNED, Take
from ...pipeline.report import counted
from ...solver.model.arrays import Floats
from ...solver.model.errors import TransferError
from .sides import with_sides_matched

# These titles name a time column, the most exact first. A title may end in its unit, as `Time (ms)` does.
_TIME_TITLES = ("timecode", "time", "seconds", "timestamp", "t", "frame")
_UNIT = r"[ _(\[]{0,3}(s|secs?|seconds|ms|milliseconds)?[)\]]?"
_TIME_TITLE = r"([\w .]{0,40}time[ _]?code|time|seconds|time[ _]?stamp|t|frame)" + _UNIT
_HEADER = re.compile(
    rf'(?im)^(?=(?:.*[,;\t|])?[" ]{{0,9}}{_TIME_TITLE}[" ]*(?:[,;\t|]|$))[^,;\t|\n]*(?P<delimiter>[,;\t|])'
)
_HEADER_WITHIN = 20_000  # The header must lie within this many characters, which leaves room for a title.
_TIMECODE = re.compile(r"'?(\d{1,2}):(\d\d?):(\d\d?)[:;](\d{1,3}(?:\.\d+)?)")
_CLOCK = re.compile(r"'?(\d{1,2}):(\d\d?):(\d\d?(?:\.\d+)?)")
_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
_DAY = 24 * 3600
_APP_RATE = 60  # The app's timecode counts 60 frames a second, even in a take recorded at 30.
# A tracker overshoots 0 and 1 a little. Values beyond these limits are in other units, such as percent.
_MIN_WEIGHT, _MAX_WEIGHT = -0.5, 1.5
_LONG_GAP = 1.0  # seconds
_MOST_POSES = 20  # A longer table whose rows are a second or more apart is not timed in seconds.
# Live Link Face's head angles have the opposite signs to its eye angles.
_ANGLE_SIGNS = {turned + axis: -1 if turned == "head" else 1 for turned in TURNED for axis in AXES}


def has_header(text: str) -> bool:
    return bool(_HEADER.search(text, 0, _HEADER_WITHIN))


def csv_text(take: Take) -> str:
    """Return the take as a CSV, with `time` in seconds and then every ARKit key."""
    weights, zeros = take.in_arkit_keys(), np.zeros(len(take.times))
    table = np.column_stack([take.times, *(weights.get(name, zeros).clip(0, 1) for name in ARKIT_NAMES)])
    row = ",".join(["%.4f"] * table.shape[1])
    return "\n".join([",".join(["time", *ARKIT_NAMES]), *(row % tuple(values.tolist()) for values in table), ""])


def parse(name: str, text: str, swap_sides: bool, rate: float | None) -> Take:
    header = _HEADER.search(text, 0, _HEADER_WITHIN)
    assert header
    first_line = text.count("\n", 0, header.start()) + 1
    top, *below = _tab_separated_lines(text[header.start() :], header["delimiter"])
    titles = top.split("\t")
    time_column, unit = _time_column(titles)
    columns = _key_columns(titles)
    rows: dict[int, str] = {}
    width = text[header.start() : header.start() + _HEADER_WITHIN].partition("\n")[0].count(header["delimiter"]) + 1
    short_rows, last = 0, max(time_column, *columns.values())
    for line, row in enumerate(below, first_line + 1):
        if (count := row.count("\t") + 1) > max(width, len(titles)):
            raise TransferError(
                f"line {line} has more values than the header has names. Are its decimals written with commas?"
            )
        if count > last and row != top:
            rows[line] = row
        elif row != top:  # A row with no weights at all is not damaged: the app saw no face in that frame.
            short_rows += count > min(columns.values())
    if not rows:
        raise TransferError("it has no rows with a weight under each key's name")
    cells = [row.split("\t", time_column + 1)[time_column].strip() for row in rows.values()]
    times, rate_notes = _times(cells, list(rows), unit, rate)
    weights = _weights(rows, columns)
    kept = np.r_[True, np.diff(times) > 0]
    curves = dict(zip(columns, weights[kept].T, strict=True))
    notes = [f"Left out {counted(short_rows, 'row')} that had too few values"] if short_rows else []
    if gaps := int((np.diff(times) > _LONG_GAP).sum()):
        notes.append(f"Blended across {counted(gaps, 'gap')} of over a second without a face")
    try:
        angles = {angle: values[kept] for angle, values in _angles(rows, titles).items()}
    except ValueError:  # Most imports do not use the angles, so they do not fail for them.
        angles = {}
        notes.append("Its head and eye angles were left out, as some are missing or are not plain numbers")
    return Take(name, times[kept], with_sides_matched(curves) if swap_sides else curves, (*notes, *rate_notes), angles)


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


def _time_column(titles: list[str]) -> tuple[int, str]:
    """Return the column that times the rows, and its unit: `s`, `ms` or `frame`."""
    found = []
    for column, title in enumerate(titles):
        if match := re.fullmatch(_TIME_TITLE, title.strip().lower()):
            kind = "timecode" if match[1].endswith("code") else re.sub("[ _]", "", match[1])
            unit = "frame" if kind == "frame" else "ms" if (match[2] or "").startswith("m") else "s"
            found.append((_TIME_TITLES.index(kind), column, unit))
    if not found:
        raise TransferError("none of its columns is named Time or Timecode")
    return min(found)[1:]


def _key_columns(titles: list[str]) -> dict[str, int]:
    columns: dict[str, int] = {}
    for column, title in enumerate(titles):
        if (key := arkit_name(title)) and columns.setdefault(key, column) != column:
            raise TransferError(f"it has two columns for {key}. Delete one")
    if not columns:
        raise TransferError("none of its columns is named for an ARKit key, such as EyeBlinkLeft")
    return columns


def _times(cells: list[str], lines: list[int], unit: str, rate: float | None) -> tuple[Floats, list[str]]:
    """Return each row's time in seconds from the first row, and a note if the frame rate had to be assumed."""
    form = next((form for cell in cells for form in (_TIMECODE, _NUMBER, _CLOCK) if form.fullmatch(cell)), _TIMECODE)
    matches = [form.fullmatch(cell) for cell in cells]
    if None in matches:
        row = matches.index(None)
        wanted = {_NUMBER: "a number", _CLOCK: "HH:MM:SS", _TIMECODE: "HH:MM:SS:FF"}[form]
        raise TransferError(
            f'line {lines[row]} has the timecode "{cells[row][:30]}", not {wanted}. '
            "If a spreadsheet has changed it, use the app's own file"
        )
    notes: list[str] = []
    slack = 0.0
    if form is _NUMBER:
        times = _seconds(np.array(cells, float), unit, rate)
    elif form is _CLOCK:
        times = _past_midnight(np.array([match.groups() for match in matches if match], float) @ (3600, 60, 1))
    else:
        times, slack, notes = _timecodes(np.array([match.groups() for match in matches if match], float), rate)
    if len(back := np.flatnonzero(np.diff(times) < -slack)):
        raise TransferError(f"its timecode goes back at line {lines[back[0] + 1]}. Sort the rows by their time")
    if not times[-1] - times[0] <= MAX_SECONDS:
        raise TransferError(f"its timecodes span more than {MAX_SECONDS // 3600} hours. Split the take")
    if form is not _TIMECODE and 2 * len(np.unique(times)) <= len(times):
        raise TransferError("most of its rows share their time with another. Save it again with more decimals")
    return np.maximum.accumulate(times) - times[0], notes


def _seconds(numbers: Floats, unit: str, rate: float | None) -> Floats:
    if unit == "frame":
        if not rate:
            raise TransferError("its rows are timed by frame numbers. Give its frame rate")
        return numbers / rate
    if unit == "s" and len(numbers) > _MOST_POSES and (step := np.median(np.diff(numbers))) >= 1:
        raise TransferError(f"its rows are {step:g} seconds apart. If they are not, name the column Time (ms) or Frame")
    return numbers / 1000 if unit == "ms" else numbers


def _past_midnight(seconds: Floats) -> Floats:
    """Return (n,) times of day that go on counting where the clock wraps."""
    return seconds + _DAY * np.cumsum(np.diff(seconds, prepend=seconds[0]) < -_DAY / 2)


def _timecodes(fields: Floats, given_rate: float | None) -> tuple[Floats, float, list[str]]:
    """Return the seconds of (n, 4) timecodes, the length of a frame, and a note if the frame rate had to be assumed."""
    whole, frames = _past_midnight(fields[:, :3] @ (3600, 60, 1)), fields[:, 3]
    measured_rate = _frame_rate(whole, frames) or given_rate
    rate = max(measured_rate or _APP_RATE, int(frames.max()) + 1)
    # Only the app writes fractions of a frame, and its rate is known.
    is_assumed = not measured_rate and np.ptp(frames) > 0 and not (frames % 1).any()
    notes = [f"The timecodes do not show their rate. They were read at {rate} frames a second"] if is_assumed else []
    return whole + frames / rate, 1 / rate, notes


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


def _angles(rows: dict[int, str], titles: list[str]) -> dict[str, Floats]:
    """Return each of the head's and the eyes' angles that the table has."""
    spelled = {plain_spelling(title): column for column, title in enumerate(titles)}
    columns = {name: spelled[name.lower()] for name in _ANGLE_SIGNS if name.lower() in spelled}
    angles = np.asarray_chkfinite(_numbers(rows, columns)).T if columns else ()
    return {name: _ANGLE_SIGNS[name] * values for name, values in zip(columns, angles, strict=True)}


def _numbers(rows: dict[int, str], columns: dict[str, int]) -> Floats:
    return np.loadtxt(list(rows.values()), delimiter="\t", usecols=list(columns.values()), comments=None, ndmin=2)


def _weights(rows: dict[int, str], columns: dict[str, int]) -> Floats:
    """Return (rows, keys) weights, clamped to 0..1. If parsing fails, the rows are searched for the cell to blame."""
    with suppress(ValueError):
        weights = _numbers(rows, columns)
        if weights.min() >= _MIN_WEIGHT and weights.max() <= _MAX_WEIGHT:
            return weights.clip(0, 1)
    for line, row in rows.items():
        cells = row.split("\t")
        for key, column in columns.items():
            if not _NUMBER.fullmatch(cell := cells[column].strip()) or not _MIN_WEIGHT <= float(cell) <= _MAX_WEIGHT:
                raise TransferError(f'line {line} has "{cell[:30]}" for {key}, which is not a weight from 0 to 1')
    raise TransferError("its weights are not plain numbers")

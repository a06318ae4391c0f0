"""Fills the review list with each key's measurements, and with a row for each mix that has a problem."""

from __future__ import annotations

import json
from collections.abc import Generator, Mapping, Sequence
from dataclasses import asdict

from ..pipeline.performances.takes import Take
from ..pipeline.report import Quality
from ..scene.transfer import measure_steps
from ..solver.model.result import Progress
from ..solver.review.mixes import MIXES, Mix
from .properties import Character, KeyRow, State, pack_spots
from .records import character_for, panel_job


def remember_take(target: Character, action: str, take: Take) -> None:
    """Store the take's most extreme frames, so that the review does not need its file."""
    target.use_take = True
    target.take_name, target.take_mixes = action, json.dumps([asdict(mix) for mix in take.mixes()])


def mixes_of(target: Character) -> Sequence[Mix]:
    return [Mix(**mix) for mix in json.loads(target.take_mixes)] if target.use_take and target.take_mixes else MIXES


def measuring(state: State, names: Sequence[str], *, with_mixes: bool = True) -> Generator[Progress, None, None]:
    """Measure these keys as they are now, yielding progress. The list is updated only at the end."""
    if not names:
        return
    job = panel_job(state, names)
    review = yield from measure_steps(job, names, mixes_of(character_for(state, job.target)) if with_mixes else ())
    target = character_for(state, job.target)
    if with_mixes:
        _list_mixes(target, review.quality, review.hardest.keys() & review.quality.keys())
    for name, quality in review.quality.items():
        if row := target.key_rows.get(name):
            _store(row, quality)


def _list_mixes(target: Character, quality: Mapping[str, Quality], found: set[str]) -> None:
    """Update the rows of mixes to those `found`.

    A mix is left out if its problems are all listed already, under keys of it that were not measured in this run.
    """
    rows, posed = target.key_rows, target.review_row()
    posed_name = posed.name if posed else ""
    for name in sorted(found):
        others = (rows[key] for key in quality[name].weights if key in rows and key not in quality)
        listed = {problem for row in others if row.is_measured for problem in row.problems.splitlines()}
        if listed.issuperset(quality[name].problems):
            found = found - {name}
        elif name not in rows:
            row = rows.add()
            row.name, row.is_mix, row.use = name, True, False
    for index in reversed([index for index, row in enumerate(rows) if row.is_mix and row.name not in found]):
        rows.remove(index)
    if posed_name and rows.find(posed_name) != target.review_index:
        target.review_index = rows.find(posed_name)


def _store(row: KeyRow, quality: Quality) -> None:
    for figure in ("lid_gap", "eye_showing", "lip_error", "folds"):
        value = getattr(quality, figure)
        setattr(row, figure, -1 if value is None else value)
    row.problems, row.spots, row.is_measured = "\n".join(quality.problems), pack_spots(quality.trouble), True
    # A key is posed alone, unless its problems appear only in combination with other keys.
    row.weights = json.dumps(quality.weights) if quality.problems else ""

"""Reads and writes mark files, which hold marks as JSON for formats that have no vertex groups."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..pipeline.names.mark_names import LOOP_MARKS, group_name
from ..pipeline.stores.outlines import SavedOutlines
from ..pipeline.topology import MeshMarks
from ..solver.model.arrays import Floats, Ints
from ..solver.model.errors import TransferError
from ..solver.model.names import GROUP_PREFIX, LIP_PAIR_PREFIX, NO_MOUTH, OUTLINE_PREFIX, POINT_PREFIX, PROTECT, Role
from .atomic import check_same_kind, write_text

VERSION = 1
FIXED_MARKS = (*LOOP_MARKS, PROTECT, NO_MOUTH, *(role.mark for role in Role))


def _is_known(mark: str) -> bool:
    return mark in FIXED_MARKS or mark.startswith((LIP_PAIR_PREFIX, POINT_PREFIX))


def check_mark_file_path(path: Path, force: bool = False) -> None:
    """Refuse to write a mark file over a file of another kind."""
    check_same_kind(path, "mark file", _is_mark_file, force)


def _is_mark_file(path: Path) -> bool:
    try:
        read_marks_and_outlines(path)
    except TransferError:
        return False
    return True


def write_mark_file(
    path: Path, saved: Sequence[MeshMarks], outlines: SavedOutlines | None = None, force: bool = False
) -> None:
    check_mark_file_path(path, force)
    data: dict[str, Any] = {"version": VERSION, "meshes": list(map(_to_data, saved))}
    if outlines:
        data["outlines"] = {name: points.tolist() for name, points in outlines.points.items()}
        data["bounds"] = None if outlines.bounds is None else outlines.bounds.tolist()
    text = json.dumps(data, indent=2, ensure_ascii=False)
    # One line for each list of numbers keeps the file short enough to read and edit.
    write_text(path, re.sub(r"\[\n[\d\s,.e-]+\]", lambda found: json.dumps(json.loads(found[0])), text) + "\n")


def _to_data(saved: MeshMarks) -> dict[str, Any]:
    marks = {mark: group for mark, group in saved.marks.items() if _is_known(mark)}
    return {
        "name": saved.name,
        "vertices": saved.vertices,
        "marks": {mark: vertices.tolist() for mark, (vertices, _) in marks.items()},
        "weights": {PROTECT: marks[PROTECT][1].astype(float).round(4).tolist()} if PROTECT in marks else {},
        "edges": saved.edges,
        "triangles": saved.triangles,
        "corners": saved.corners,
    }


def read_mark_file(path: Path) -> list[MeshMarks]:
    """Read and validate a mark file, and return its meshes."""
    return read_marks_and_outlines(path)[0]


def read_marks_and_outlines(path: Path) -> tuple[list[MeshMarks], SavedOutlines | None]:
    try:
        data = _table(json.loads(path.read_bytes(), object_pairs_hook=_without_repeats), "the file")
        if data.get("version") != VERSION:
            raise ValueError(f'"version" must be {VERSION}, not {data.get("version")!r}')
        _check_fields(data, "version", "meshes", "outlines", "bounds")
        meshes, outlines = data.get("meshes", []), _outlines_from(data)
        if not isinstance(meshes, list) or not (meshes or outlines):
            raise ValueError('"meshes" must be a list of at least one mesh')
        return [_from_data(_table(mesh, "each mesh")) for mesh in meshes], outlines
    except OSError as error:
        raise TransferError(f"Cannot read the mark file {path}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise TransferError(f"{path} is not a valid mark file: {error}") from error


def _outlines_from(data: dict[str, Any]) -> SavedOutlines | None:
    from ..solver.surgery.outlines import checked_outlines  # This loads scipy.

    given = _table(data.get("outlines", {}), '"outlines"')
    points = checked_outlines({name.removeprefix(OUTLINE_PREFIX): value for name, value in given.items()})
    bounds = data.get("bounds")
    if bounds is not None:
        bounds = np.array(bounds, object)
        is_box = bounds.shape == (2, 3) and all(
            type(value) in (int, float) and abs(value) < 1e30 for value in bounds.flat
        )
        if not is_box or not (bounds[1] > bounds[0]).any():
            raise ValueError('"bounds" must be the lowest and the highest corner of a box, each of three numbers')
        bounds = bounds.astype(float)
    return SavedOutlines(points, bounds) if points else None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for name, value in pairs:
        if name in table:
            raise ValueError(f'"{name}" is given twice')
        table[name] = value
    return table


def _table(value: Any, what: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError(f"{what} must be an object in braces")
    return value


def _check_fields(data: dict[str, Any], *known: str) -> None:
    if unknown := [name for name in data if name not in known]:
        raise ValueError(f'there is no field "{unknown[0]}"; the fields are {", ".join(known)}')


def _whole(value: Any, below: int, what: str) -> int:
    if type(value) not in (int, float) or not 0 <= value < below or value != int(value):
        raise ValueError(f"{what} has {value!r} where a whole number from 0 to {below - 1} belongs")
    return int(value)


def _indices(values: Any, below: int, what: str) -> list[int]:
    if not isinstance(values, list):
        raise ValueError(f"{what} must be a list of numbers in square brackets")
    return [_whole(value, below, what) for value in values]


def _group(mark: str, vertices: Any, weights: Any, count: int) -> tuple[Ints, Floats]:
    if not _is_known(mark):
        names = ", ".join([*FIXED_MARKS, f"{LIP_PAIR_PREFIX}<n>", f"{POINT_PREFIX}<name>"])
        raise ValueError(f'there is no mark "{mark}"; the marks are {names}')
    group_name(mark)
    indices = np.array(_indices(vertices, count, f'"{mark}"'), np.intp)
    if weights is None:
        return indices, np.ones(len(indices), np.float32)
    is_list = isinstance(weights, list) and len(weights) == len(indices)
    if not is_list or not all(type(weight) in (int, float) and 0 <= weight <= 1 for weight in weights):
        raise ValueError(f'the weights of "{mark}" must be one number from 0 to 1 for each of its vertices')
    return indices, np.array(weights, np.float32)


def _from_data(data: dict[str, Any]) -> MeshMarks:
    _check_fields(data, "name", "vertices", "marks", "weights", "edges", "triangles", "corners")
    count = _whole(data.get("vertices"), 2**31, '"vertices"')
    edges, triangles = (
        None if data.get(name) is None else _whole(data[name], 2**32, f'"{name}"') for name in ("edges", "triangles")
    )
    weights = _table(data.get("weights", {}), '"weights"')
    marks = {
        name.removeprefix(GROUP_PREFIX): _group(name.removeprefix(GROUP_PREFIX), vertices, weights.get(name), count)
        for name, vertices in _table(data.get("marks"), '"marks"').items()
    }
    corners = {
        int(vertex): _indices(values, 3 * (triangles or 0), '"corners"')
        for vertex, values in _table(data.get("corners", {}), '"corners"').items()
    }
    return MeshMarks(str(data.get("name") or ""), count, marks, edges, triangles, corners)

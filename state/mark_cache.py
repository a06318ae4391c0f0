"""Caches the vertices of each mark, for the panel and the overlay.

Reading vertex groups visits every vertex in Python, which is too slow for a redraw. So a timer reads them in short time
slices, once the mesh has stopped changing.
"""

from __future__ import annotations

import time
from collections.abc import Iterator
from dataclasses import dataclass

import bpy

from ..solver.model.names import GROUP_PREFIX
from .labels import OPENINGS
from .session import redraw

_QUIET_SECONDS = 0.25
_SLICE_SECONDS = 0.008
_PAUSE_SECONDS = 0.012
_VERTICES_AT_ONCE = 1000
# A mark is cut off at this many vertices. A larger one is a region, which is not drawn, or a mistake.
_MOST_MEMBERS = 2000


@dataclass(frozen=True)
class CachedMarks:
    """The marks of a mesh of `vertex_count` vertices, and the edges along its lids and lips."""

    vertex_count: int
    members: dict[str, list[int]]
    edges: list[tuple[int, int]]


# These are keyed by object name, since an undo invalidates references to objects.
_known: dict[str, CachedMarks] = {}
_up_to_date: set[str] = set()
_readers: dict[str, Iterator[None]] = {}
_changed_at: dict[str, float] = {}


def marks_of(obj: bpy.types.Object) -> CachedMarks | None:
    """Return the cached marks, or None before the first read. If they may be stale, a new read is scheduled."""
    if not bpy.app.background:  # Timers never run in background mode.
        request(obj.name)
    return _known.get(obj.name)


def request(name: str) -> None:
    if name not in _up_to_date and name not in _readers:
        _readers[name] = _read(name)
        if not bpy.app.timers.is_registered(work):
            bpy.app.timers.register(work)


def changed(name: str) -> None:
    """Note that the named object has changed, and postpone reading it until it stops changing."""
    _up_to_date.discard(name)
    _readers.pop(name, None)
    _changed_at[name] = time.monotonic()


def read_again() -> None:
    """Treat all cached marks as stale. They are still shown until the new ones have been read."""
    for store in (_up_to_date, _readers, _changed_at):
        store.clear()


def clear() -> None:
    read_again()
    _known.clear()
    if bpy.app.timers.is_registered(work):
        bpy.app.timers.unregister(work)


def work() -> float | None:
    """Continue reading for one time slice. Return the seconds until the timer's next call, or None when done."""
    now = time.monotonic()
    for name in list(_readers):
        if name in _known and now - _changed_at.get(name, 0) < _QUIET_SECONDS:
            continue
        for _ in _readers[name]:
            if time.monotonic() - now > _SLICE_SECONDS:
                return _PAUSE_SECONDS
        _readers.pop(name, None)
    return _PAUSE_SECONDS if _readers else None


def _read(name: str) -> Iterator[None]:
    from ..scene.editing import display

    def layout() -> tuple[int, dict[int, str]]:
        obj = bpy.data.objects.get(name)
        if obj is None or obj.type != "MESH":
            return 0, {}
        groups = [g for g in obj.vertex_groups if g.name.startswith(GROUP_PREFIX)]
        return display.vertex_count(obj), {group.index: group.name.removeprefix(GROUP_PREFIX) for group in groups}

    count, marks = layout()
    members: dict[str, list[int]] = {mark: [] for mark in marks.values()}
    for start in range(0, count if marks else 0, _VERTICES_AT_ONCE):
        for group, vertex in display.memberships(bpy.data.objects[name], start, start + _VERTICES_AT_ONCE):
            if group in marks and len(members[marks[group]]) < _MOST_MEMBERS:
                members[marks[group]].append(vertex)
        yield
        if layout() != (count, marks):
            redraw()  # The mesh changed during the read. The redraw requests a new one.
            return
    known = _known.get(name)
    if known is None or (known.vertex_count, known.members) != (count, members):
        loops = [vertex for _, halves in OPENINGS.values() for mark in halves for vertex in members.get(mark, ())]
        _known[name] = CachedMarks(count, members, display.marked_edges(bpy.data.objects[name], loops) if loops else [])
        redraw()
    _up_to_date.add(name)

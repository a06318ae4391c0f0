"""Which vertices the marks hold, for the panel and the overlay.

Finding that out means visiting every vertex in Python. So it is never done while drawing, but
from a timer, in slices too short to notice, once the mesh has been left alone for a moment.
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
_MOST_MEMBERS = 2000  # more is a region, which is not drawn, or a wrong mark


@dataclass(frozen=True)
class Marks:
    """The marks of a mesh of `vertex_count` vertices, and the edges along its lids and lips."""

    vertex_count: int
    members: dict[str, list[int]]
    edges: list[tuple[int, int]]


# All by object name, since objects do not outlive an undo.
_known: dict[str, Marks] = {}
_current: set[str] = set()
_readers: dict[str, Iterator[None]] = {}
_changed_at: dict[str, float] = {}


def marks_of(obj: bpy.types.Object) -> Marks | None:
    """The marks as last read, if ever. Asks for them to be read again if they may have changed."""
    if not bpy.app.background:  # where timers never run
        request(obj.name)
    return _known.get(obj.name)


def request(name: str) -> None:
    if name not in _current and name not in _readers:
        _readers[name] = _read(name)
        if not bpy.app.timers.is_registered(work):
            bpy.app.timers.register(work)


def changed(name: str) -> None:
    """The object of this name is being changed, and may go on changing."""
    _current.discard(name)
    _readers.pop(name, None)
    _changed_at[name] = time.monotonic()


def read_again() -> None:
    """Marks may have changed anywhere. The old ones are shown until the new are read."""
    for store in (_current, _readers, _changed_at):
        store.clear()


def clear() -> None:
    read_again()
    _known.clear()
    if bpy.app.timers.is_registered(work):
        bpy.app.timers.unregister(work)


def work() -> float | None:
    """Read on for one slice."""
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
            redraw()  # which asks again
            return
    known = _known.get(name)
    if known is None or (known.vertex_count, known.members) != (count, members):
        loops = [vertex for _, halves in OPENINGS.values() for mark in halves for vertex in members.get(mark, ())]
        _known[name] = Marks(count, members, display.marked_edges(bpy.data.objects[name], loops) if loops else [])
        redraw()
    _current.add(name)

"""The Transfer Expressions operator beside Surface Deform."""

from __future__ import annotations

from expression_transfer.scene.meshes import key_blocks, read_key, rest_positions, write_key

from ..heads import Head
from ..heads.objects import add_object, add_objects
from . import subjects, surface_deform
from .cost import Cost, cost_of, duration, megabytes, typical
from .report import Row

EDITED_KEY = "jawOpen"
BYTES_PER_POINT = 12


def _ours(source: Head, target: Head) -> tuple[Cost, Cost]:
    """A first transfer, with the new keys' own memory taken off, and another after one source key was halved."""
    subjects.start_afresh()
    donor, objects = add_object(source, "Source"), add_objects(target, "Target")
    first = cost_of(subjects.operators.transfer, source="Source", target="Target")
    stored = sum(len(key.points) for obj in objects.values() for key in key_blocks(obj).values()) * BYTES_PER_POINT

    edited, result = key_blocks(donor)[EDITED_KEY], key_blocks(objects["head"])[EDITED_KEY]
    before = abs(read_key(result) - rest_positions(objects["head"])).max()
    write_key(edited, (read_key(edited) + rest_positions(donor)) / 2)
    again = cost_of(subjects.operators.transfer, source="Source", target="Target")
    if not 0.3 * before < abs(read_key(result) - rest_positions(objects["head"])).max() < 0.7 * before:
        raise RuntimeError("The second transfer did not follow the edited key")
    return Cost(first.seconds, first.peak_bytes - stored), again


def rows(case: str) -> list[Row]:
    source, target = subjects.source(), subjects.target(case)
    rounds = subjects.rounds(case)
    first, again = map(typical, zip(*(_ours(source, target) for _ in rounds), strict=True))
    peer = typical(surface_deform.cost(source, target) for _ in rounds)
    return [
        {
            "Target": case,
            "Vertices": f"{len(target.vertices):,}",
            "Surface Deform": duration(peer.seconds),
            "First transfer": f"{duration(first.seconds)} ({first.seconds / peer.seconds:.2f}×)",
            "Again, one key edited": f"{duration(again.seconds)} ({again.seconds / peer.seconds:.2f}×)",
            "Peak memory beyond the keys": megabytes(first.peak_bytes),
        }
    ]

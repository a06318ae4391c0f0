"""The quality of keys as they are on the target now, hand fixes too."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace

from ..solver.model.result import Motion
from .faces import LoadedFace, Piece
from .keys import plan_keys
from .marking import tracing_marks, with_all_marks
from .options import Options
from .report import Quality
from .transfer import shared_solver


def measure_steps(
    options: Options,
    source: LoadedFace[Piece],
    target: LoadedFace[Piece],
    present: Collection[str],
    read_motion: Callable[[str], Motion],
    at_once: int,
) -> Iterator[tuple[str, Quality]]:
    """Those of the chosen keys that are `present` on the target, one by one.

    The solver looks over both faces again for each `at_once` keys, so shorter steps take longer in all.
    """
    plan = plan_keys(options, source, target)
    names = [name for name in plan.names if name in present]
    keys = plan.source.face.keys
    # A key at half strength is right if it does what the source's does at half its value.
    scaled = {name: strength * keys[name] for name, strength in plan.strengths.items() if name in keys}
    source = replace(plan.source, face=replace(plan.source.face, keys={**keys, **scaled}))
    source, target = with_all_marks(source, "source").loaded, with_all_marks(target, "target").loaded
    with tracing_marks(source=source, target=target):
        for start in range(0, len(names), at_once):
            motions = {name: read_motion(name) for name in names[start : start + at_once]}
            for name, q in shared_solver().measure(source.face, target.face, motions, options.settings).items():
                trouble = target.by_object(q.trouble)
                yield name, Quality(q.lid_gap, q.eye_showing, q.lip_error, q.folds, q.problems, trouble)

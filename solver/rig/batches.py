"""Groups the keys that must be solved together."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from ..geometry import mesh

# Independent keys are solved this many at a time, which bounds the memory.
_MOST_KEYS = 96


def batches(names: Sequence[str], wanted: Iterable[str], coupled: Iterable[Iterable[str]]) -> list[list[str]]:
    """Return batches of the `wanted` keys and of all that are `coupled` to them, so no key depends on the choice."""
    place: Mapping[str, int] = {name: index for index, name in enumerate(names)}
    sets = [[place[name] for name in keys] for keys in coupled]
    links = np.array([(keys[0], key) for keys in sets for key in keys], int).reshape(-1, 2)
    group = mesh.components(links[:, 0], links[:, 1], len(names))
    found: list[list[int]] = [[]]
    for number in np.unique(group[[place[name] for name in wanted]]):
        members = np.flatnonzero(group == number).tolist()
        if len(found[-1]) + len(members) > _MOST_KEYS:
            found.append([])
        found[-1] += members
    return [[names[index] for index in sorted(batch)] for batch in found if batch]

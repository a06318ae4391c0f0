"""The keys that shape a character, such as those of a character generator, and so are part of its face at rest."""

from __future__ import annotations

from collections.abc import Collection

import bpy

from ..pipeline.standing import can_stand
from .animation import is_played, key_driver, keys_read_by, reads_bones
from .fingerprints import Ledger
from .meshes import key_blocks, rest_positions


def standing_keys(obj: bpy.types.Object, expressions: Collection[str] = ()) -> dict[str, float]:
    """The object's keys that are up and stay so, with their values.

    Left out are `expressions`, others known by name, keys from a transfer, animated ones, and those that any of these
    or a bone drives.
    """
    raised = {name: block for name, block in key_blocks(obj).items() if block.value and not block.mute}
    names = [name for name in raised if can_stand(name) and name not in expressions]
    if not names:
        return {}
    passing = {*expressions, *Ledger(obj, rest_positions(obj)).names()}

    def stands(name: str) -> bool:
        return can_stand(name) and name not in passing and not is_played(obj, name)

    def is_posed(name: str) -> bool:
        driver = key_driver(obj, name)
        return driver is not None and (reads_bones(driver) or not all(stands(key) for _, key in keys_read_by(driver)))

    return {name: raised[name].value for name in names if stands(name) and not is_posed(name)}

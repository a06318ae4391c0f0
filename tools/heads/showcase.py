"""Two characters for people to look at: the sample scene's, and one of the demo's."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from expression_transfer.solver.model.names import Role

from .decimation import remeshed
from .head import Head
from .people import SKIN, person
from .texturing import Colour
from .warps import close_lids, move_eyes


def _character(mix: dict[str, float], skin: Colour) -> Head:
    """Targets for the left side are also applied to the right. Untextured, lower lashes look like bags, so they go."""
    head = person(mix | {name.replace("/l-", "/r-"): weight for name, weight in mix.items()})
    lower_lashes = (head.objects == "lashes") & (head.keys["eyeBlinkLeft"] + head.keys["eyeBlinkRight"] == 0).all(
        axis=1
    )
    head = head.only(~lower_lashes)
    tint = np.where(head.having(Role.SKIN)[:, None], np.divide(skin, SKIN), 1)
    return replace(head, colours=(head.colours * tint).astype(np.float32))


def cartoon() -> Head:
    mix = {
        **{f"macrodetails/{ancestry}-female-child": 1 / 3 for ancestry in ("african", "asian", "caucasian")},
        "head/head-round": 0.6,
        "head/head-scale-horiz-incr": 0.6,
        "nose/nose-point-up": 0.5,
        "mouth/mouth-angles-up": 0.5,
        "eyebrows/eyebrows-trans-up": 0.5,
        "ears/l-ear-flap-incr": 1,
    }
    head = replace(close_lids(_character(mix, (0.68, 0.38, 0.24)), -0.1), keys={})
    return remeshed(move_eyes(head, (1.45, 1.3, 1.7), (0.001, 0.005, 0), reach=0.06), 7000)


def woman() -> Head:
    mix = {f"macrodetails/{ancestry}-female-young": 1 / 3 for ancestry in ("african", "asian", "caucasian")}
    return remeshed(replace(_character(mix, (0.5, 0.27, 0.17)), keys={}), 9000)

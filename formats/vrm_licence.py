"""Warns of a VRM whose licence forbids changes. The file is not refused, since the user may be its author."""

from __future__ import annotations

_WARNING = "This VRM's licence forbids changing it ({}). Unless it is yours, ask its author before you use the result"


def vrm0_licence_warnings(licence_name: object) -> list[str]:
    """Check `meta.licenseName` of VRM 0.x."""
    return [_WARNING.format(licence_name)] if licence_name in ("CC_BY_ND", "CC_BY_NC_ND") else []


def vrm1_licence_warnings(modification: object) -> list[str]:
    """Check `meta.modification` of VRM 1.0, which prohibits changes if it is missing."""
    return [_WARNING.format("modification: prohibited")] if modification in (None, "prohibited") else []

"""A transfer's settings as Blender properties. They are generated, so a new setting needs no change here."""

# The stubs omit the return types of the property functions.
# mypy: disable-error-code="func-returns-value"

from __future__ import annotations

from dataclasses import Field, fields
from typing import Any

import bpy

from ..pipeline.settings import TransferSettings

NAMES = tuple(setting.name for setting in fields(TransferSettings))
PRESET_FOLDER = "expression_transfer"
_SOFT_MAX = 10.0  # A slider can be dragged up to this value. A larger one can be typed.


def as_property(setting: Field[Any], **more: Any) -> object:
    about = setting.metadata
    common: dict[str, Any] = {
        "name": about["label"],
        "description": about["description"],
        "default": setting.default,
        "options": set(),
        **more,
    }
    if "choices" in about:
        return bpy.props.EnumProperty(items=[(value, label, "") for value, label in about["choices"].items()], **common)
    if "min" in about:
        return bpy.props.FloatProperty(
            min=about["min"],
            max=about["max"],
            soft_max=about.get("usual_max", min(about["max"], _SOFT_MAX)),
            step=10,
            **common,
        )
    return bpy.props.BoolProperty(**common)


class SettingsProperties(bpy.types.PropertyGroup):
    def to_settings(self) -> TransferSettings:
        return TransferSettings(**{name: getattr(self, name) for name in NAMES})


SettingsProperties.__annotations__ = {setting.name: as_property(setting) for setting in fields(TransferSettings)}

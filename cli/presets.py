"""Reads the settings from a preset, and overrides them with those on the command line.

Blender saves a preset as a script of assignments. It is parsed here, and never run.
"""

from __future__ import annotations

import ast
from argparse import Namespace
from collections.abc import Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from ..pipeline.settings import TransferSettings
from ..solver.model.errors import TransferError

SETTING_NAMES = tuple(setting.name for setting in fields(TransferSettings))


def _plain(name: str) -> str:
    return name.casefold().replace("_", " ")


def find_preset(name: str, saved: Mapping[str, Path]) -> Path:
    """Return a preset's file, given its path or one of the names in `saved`."""
    if Path(name).is_file():
        return Path(name).absolute()
    for its_name, file in saved.items():
        if _plain(name) == _plain(its_name):
            return file
    names = ", ".join(dict.fromkeys(file.stem for file in saved.values())) or "none"
    raise TransferError(f'There is no preset or file "{name}". The saved presets are: {names}')


def _assignment(statement: ast.stmt) -> dict[str, Any]:
    match statement:
        case ast.Import() | ast.Expr(value=ast.Constant()):
            return {}
        case ast.Assign(targets=[ast.Name(id=name)], value=ast.Attribute()) if name not in SETTING_NAMES:
            return {}  # This is the line that looks up the panel's settings.
        case ast.Assign(targets=[ast.Attribute(attr=name) | ast.Name(id=name)], value=value):
            if name not in SETTING_NAMES:
                raise ValueError(f"there is no setting {name}; the settings are {', '.join(SETTING_NAMES)}")
            try:
                return {name: ast.literal_eval(value)}
            except (ValueError, TypeError):
                raise ValueError(f"{ast.unparse(value)} is not a number, True, False or a text in quotes") from None
    raise ValueError("only lines such as `settings.lid_gap = 2.0` are understood")


def read_preset(path: Path) -> TransferSettings:
    try:
        statements = ast.parse(path.read_bytes(), path.name).body
    except (OSError, SyntaxError, ValueError) as error:
        raise TransferError(f"Cannot read the preset {path}: {error}") from error
    values: dict[str, Any] = {}
    for statement in statements:
        try:
            values |= _assignment(statement)
            TransferSettings(**values)
        except ValueError as error:
            raise TransferError(f"Preset {path}, line {statement.lineno}: {error}") from error
    if not values:
        raise TransferError(f"The preset {path} holds no settings")
    return TransferSettings(**values)


def chosen_settings(options: Namespace, saved: Mapping[str, Path]) -> TransferSettings:
    settings = read_preset(find_preset(options.preset, saved)) if options.preset else TransferSettings()
    return replace(settings, **{name: value for name in SETTING_NAMES if (value := getattr(options, name)) is not None})

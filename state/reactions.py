"""The callbacks that run when the artist changes a property in the panel."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import bpy

from ..pipeline.names.platforms import mix_recipes
from ..pipeline.names.spellings import arkit_name
from ..pipeline.shaping.keys import jaw_and_closer
from ..scene.editing.modes import object_mode
from ..solver.model.errors import TransferError
from ..solver.model.stepping import finished
from . import posing, records, reviewing
from .cures import end_cure
from .properties import Character, KeyRow, State, is_in_scene, state_of
from .session import session


def react(reaction: Callable[[Any, State], None], owner: bpy.types.PropertyGroup, context: bpy.types.Context) -> None:
    """Run a reaction. An update callback cannot report errors, so they are shown in the panel."""
    if owner.id_data != context.scene:
        return
    try:
        reaction(owner, state_of(context))
    except TransferError as error:
        session.tell(str(error), is_error=True)


def step_changed(_: State, state: State) -> None:
    """Drop the last step's message, and end the review's pose, which would mix with the artist's animation."""
    session.tell()
    end_cure(state)
    if state.step != "REVIEW":
        posing.restore(state)


def faces_changed(_: State, state: State) -> None:
    session.tell()
    posing.restore(state)
    with object_mode():
        records.propose_parts(state)
    keys_changed(state, state)


def keys_changed(_: object, state: State) -> None:
    if is_in_scene(state.target):
        records.list_keys(state)


def review_key_changed(character: Character, state: State) -> None:
    if character.review_index < 0:
        posing.restore(state)
    elif row := character.review_row():
        end_cure(state)
        if state.amount:
            posing.pose(state, row.pose(), state.amount)
        else:
            state.amount = 1.0  # At 0, clicking a key would seem to do nothing.


def amount_changed(_: State, state: State) -> None:
    target = state.character(state.target)
    if target and (row := target.review_row()):
        posing.pose(state, row.pose(), state.amount)


def strength_changed(row: KeyRow, state: State) -> None:
    """Transfer the key again at its new strength, together with the keys that depend on it."""
    name, target = row.name, state.character(state.target)
    if target is None or name not in target.blocks() or target.key_rows.get(name) != row:
        return
    session.tell()
    pair = jaw_and_closer(key for key in records.source_keys(state) if key in target.blocks())
    names = list(pair) if pair and pair[0] == name else [name]
    recipes = mix_recipes(state.platforms.chosen(), [key for key in records.source_keys(state) if arkit_name(key)])[0]
    names += [key for key, recipe in recipes.items() if key in target.blocks() and not recipe.keys().isdisjoint(names)]
    records.transfer_now(state, names)
    finished(reviewing.measuring(state, names, with_mixes=False))

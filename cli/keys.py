"""Turns the parsed command line into the options of a transfer."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Sequence
from fnmatch import fnmatchcase

from ..pipeline.names.platforms import mix_recipes
from ..pipeline.options import SIMPLE_OPTIONS, Options
from ..pipeline.report import listed
from ..pipeline.settings import TransferSettings
from ..solver.model.errors import TransferError


def _matching(pattern: str, names: Sequence[str]) -> list[str]:
    found = [pattern] if pattern in names else [name for name in names if fnmatchcase(name, pattern)]
    if not found:
        raise TransferError(f'No key of the source matches "{pattern}". Its keys are {listed(names, 12)}')
    return found


def transfer_options(options: Namespace, settings: TransferSettings, source_keys: Sequence[str]) -> Options:
    keys, strengths = _keys_and_strengths(options, source_keys)
    return Options(
        settings=settings,
        keys=keys,
        strengths=strengths,
        platforms=options.platform or (),
        own_keys=dict(options.own_keys or ()),
        **{one.name: value for one in SIMPLE_OPTIONS if (value := getattr(options, one.name)) is not None},
    )


def _keys_and_strengths(options: Namespace, source_keys: Sequence[str]) -> tuple[list[str] | None, dict[str, float]]:
    """Return the keys to transfer, or None for all, and their strengths."""
    recipes, unmixed = mix_recipes(options.platform or (), source_keys)
    names = [*source_keys, *recipes, *unmixed]
    strengths = {name: factor for pattern, factor in options.strength or () for name in _matching(pattern, names)}
    if not options.keys and not options.skip_keys:
        return None, strengths
    wanted, skipped = (
        {name for pattern in patterns for name in _matching(pattern, names)}
        for patterns in (options.keys or ["*"], options.skip_keys or ())
    )
    # A platform's keys are added even if --keys names only keys of the source.
    if wanted.isdisjoint([*recipes, *unmixed]):
        wanted.update(recipes, unmixed)
    return [name for name in names if name in wanted - skipped], strengths

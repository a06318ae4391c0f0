"""What the extension costs a Blender that is not using it yet."""

from __future__ import annotations

import sys
from importlib import import_module

from ..workspace import EXTENSION_MODULE
from .cost import cost_of, duration, typical
from .report import Row

ROUNDS = 5


def rows(case: str) -> list[Row]:
    costs = []
    for _ in range(ROUNDS):
        import_module(EXTENSION_MODULE).unregister()
        for name in [name for name in sys.modules if name.startswith(EXTENSION_MODULE)]:
            del sys.modules[name]
        costs.append(cost_of(lambda: import_module(EXTENSION_MODULE).register()))
    if "scipy" in sys.modules:
        raise RuntimeError("Enabling loads scipy, whose cost the rounds above leave out")
    loading = cost_of(import_module, f"{EXTENSION_MODULE}.api")
    return [
        {"Enabling": duration(typical(costs).seconds), "Loading the solver on first use": duration(loading.seconds)}
    ]

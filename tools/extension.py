"""Makes the checkout importable as `expression_transfer`, whatever its folder is called."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

from .workspace import EXTENSION_ID, EXTENSION_MODULE, ROOT


class _EnabledExtension(MetaPathFinder, Loader):
    """Hands out the very modules that Blender runs, since second copies would have classes of their own."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name.partition(".")[0] == EXTENSION_ID else None

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__
        sys.modules[name] = importlib.import_module(EXTENSION_MODULE + name.removeprefix(EXTENSION_ID))


def make_importable() -> None:
    """Call again after `import bpy` in a plain Python."""
    if "bpy" in sys.modules:
        sys.modules.pop(EXTENSION_ID, None)
        sys.meta_path.insert(0, _EnabledExtension())
    elif EXTENSION_ID not in sys.modules:
        package = sys.modules[EXTENSION_ID] = ModuleType(EXTENSION_ID)
        package.__path__ = [str(ROOT)]

"""The sidebar tab, one module for each step of the work."""

from . import keys, main, marks, matching, opening, parts, review, settings

_MODULES = (main, review, opening, marks, parts, matching, keys, settings)
CLASSES: tuple[type, ...] = tuple(
    cls for module in _MODULES for name, cls in vars(module).items() if name.startswith("EXPRESSION_TRANSFER_")
)

"""The sidebar tab, one module for each step of the work."""

from . import keys, main, marks, matching, opening, parts, review, settings

CLASSES: tuple[type, ...] = tuple(
    cls for module in (main, review, opening, marks, parts, matching, keys, settings) for cls in module.CLASSES
)

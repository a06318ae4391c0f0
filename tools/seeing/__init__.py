"""Fits the weights with which `solver/seeing` reads the image network. Run `python -m tools.seeing --help`."""

from ..extension import make_importable

make_importable()

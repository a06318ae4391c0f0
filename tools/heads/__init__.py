"""Seeded heads with true marks and roles, made from CC0 data with numpy and scipy."""

from .catalogue import MESHES, SHAPES, SPLITS, make_head
from .decimation import decimated, remeshed
from .head import Head, joined
from .people import built_in
from .topology import flat_split, seam_split, shuffled, subdivided, triangulated
from .warps import turned

__all__ = [
    "MESHES", "SHAPES", "SPLITS", "Head", "built_in", "decimated", "flat_split", "joined", "make_head", "remeshed",
    "seam_split", "shuffled", "subdivided", "triangulated", "turned",
]  # fmt: skip

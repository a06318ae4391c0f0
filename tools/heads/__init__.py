"""Seeded heads with true marks and roles, made from CC0 data or modelled in code, with numpy and scipy."""

from .accessories import with_blush, with_glasses, with_outline
from .catalogue import MESHES, SHAPES, SPLITS, make_head
from .decimation import decimated, remeshed
from .head import Head, joined
from .modelled.anime import anime_head
from .modelled.cartoon import cartoon_head
from .modelled.game import game_head
from .people import built_in
from .topology import flat_split, seam_split, shuffled, subdivided, triangulated
from .warps import turned

__all__ = [
    "MESHES", "SHAPES", "SPLITS", "Head", "anime_head", "built_in", "cartoon_head", "decimated", "flat_split",
    "game_head", "joined", "make_head", "remeshed", "seam_split", "shuffled", "subdivided", "triangulated", "turned",
    "with_blush", "with_glasses", "with_outline",
]  # fmt: skip
